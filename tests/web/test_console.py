"""What the pages hold, and what their forms do."""

import re

import pytest

from lotwatch.errors import StoreError
from lotwatch.records.forecasts import Forecast, Predicted
from lotwatch.store.archive.parcel import Parcel
from lotwatch.web import upload
from tests import simulated_milk
from tests.served import BROWSER, herd, milk


def words(answer):
    return " ".join(re.sub("<[^>]*>", " ", answer.raise_for_status().text).split())


def form(client, path, action):
    seen = re.search(r'name="seen" value="(\d+)"', client.get(path).text)[1]
    return {"product": "raw-milk", "seen": seen, "by": "lab", "action": action}


def test_the_list_groups_filters_and_pages(client):
    client.send_samples([milk(f"A{n}", 2.5, lot="L1") for n in range(3)] + [milk("B", "x")])
    assert "Lot L1 3 alerts" in words(client.get("/?product=&level=&kind=&state="))
    assert "Lot L1" not in words(client.get("/?level=medium"))
    assert "No alert matches" in words(client.get("/?product=edible-oil"))
    client.send_samples([milk(f"C{n}", 2.5, product=f"raw-milk/{n % 3}") for n in range(60)])
    pages = [client.get(f"/?level=high&offset={offset}").text for offset in (0, 50)]
    assert [len(re.findall('href="/(?:alerts|groups)/', text)) for text in pages] == [50, 11]
    assert ['rel="next"' in text for text in pages] == [True, False]


def test_closing_a_lot_leaves_what_came_after_the_page_was_loaded(client):
    client.send_samples([milk(name, 2.5, lot="L1") for name in "AB"] + [milk("other", 2.5, lot="L2")])
    path = "/groups/" + next(one["group"] for one in client.alerts() if one["lot"] == "L1")
    shown = form(client, path, "close")
    client.send_samples(milk("late", 2.4, lot="L1"))
    answer = client.post(path, data=shown, headers=BROWSER)
    assert (answer.status_code, "1 of 3 alerts" in answer.text) == (409, True)
    assert {one["sample_id"] for one in client.alerts()} == {"late", "other"}
    assert client.post(path, data=form(client, path, "close")).status_code == 303
    assert [one["sample_id"] for one in client.alerts()] == ["other"]


def test_a_sample_is_shown_against_the_limits_of_its_day(client):
    for name, day, limit in [
        ("old", "2024-01-01", "12 to 18 cn"),
        ("new", "2026-01-01", "10 to 18 cn"),
        ("reset-clock", "2000-01-01", "10 to 18 cn"),
    ]:
        client.send_samples(milk(name, time=day, results={"acidity": 14.125}))
        assert f"acidity 14.125 °T {limit}" in words(client.get(f"/sample?product=raw-milk&id={name}"))


def test_a_sample_is_shown_with_usual_ranges_neighbours_and_the_normal_band(client):
    rows = simulated_milk.composition(81)
    spectra = simulated_milk.spectra(rows)
    spectra[-1] += 0.05 * simulated_milk.band(2200, 30)
    axis, records = simulated_milk.AXIS.tolist(), herd(81)
    for record, row, values in zip(records, rows.tolist(), spectra.tolist(), strict=True):
        record |= {
            "results": {"fat": row[0], "protein": row[1]},
            "spectrum": {"wavenumbers": axis, "values": values},
        }
    client.send_samples(records)
    answer = client.get("/sample?product=raw-milk&id=H80")
    low, high = map(float, re.search(r"≥ 2.8 cn (\S+) to (\S+)", words(answer)).groups())
    assert rows[:, 1].min() <= low < 3.3 < high <= rows[:, 1].max()
    assert re.search(r"Nearest normal H\d+ H\d+", words(answer))
    assert "normal band" in words(answer)
    assert 'fill="#b3261e" opacity' in answer.text  # The odd region.


def test_a_real_change_is_accepted_as_the_new_normal(client):
    client.send_samples(herd(100))
    changed = client.send_samples(herd(60, 100, protein=4.2))
    assert changed["assessments"][-1]["findings"]["contamination"]["status"] == "atypical"
    answer = client.post(
        "/accept", data={"product": "raw-milk", "by": "lab", "why": "new herd"}, follow_redirects=True
    )
    assert "lab new herd" in words(answer)
    after = client.send_samples(milk("after", 4.2))
    assert after["assessments"][0]["findings"]["contamination"]["status"] == "typical"


def test_forecasts_show_their_intervals_the_riskiest_first(client):
    def line(region, week, mean, level):
        made = Predicted(mean=mean, low=mean / 2, high=2 * mean, level=level)
        names = {"product": "edible-oil", "analyte": "bap", "region": region, "week": week}
        return Forecast(forecast_id=region + week, **names, observed=None, forecast=made)

    lines = [
        line("East", "2026-W10", 1, "low"),
        line("West", "2026-W10", 4, "high"),
        line("West", "2026-W09", 9, "high"),
    ]
    client.monitor.archive.add(Parcel(forecasts=lines), {})
    assert re.search("high West .* 2026-W10 4 2 to 8 .* low East", words(client.get("/forecasts")))
    assert client.get("/forecasts?region=East").text.count('<svg class="chart"') == 1


def test_rejected_records_are_dismissed_only_once_seen(client):
    first, _ = client.send_samples([milk("A", "x"), milk("B", "x")])["rejected"]
    client.post("/rejected", data={"rejected_id": first["rejected_id"]})
    assert [one["sample_id"] for one in client.get("/v1/rejected").json()] == ["B"]
    until = re.search(r'name="until" value="(\d+)"', client.get("/rejected").text)[1]
    client.send_samples(milk("late", "x"))
    client.post("/rejected", data={"until": until})
    assert [one["sample_id"] for one in client.get("/v1/rejected").json()] == ["late"]


def test_an_upload_takes_the_readers_settings_and_counts_a_file_once(client):
    def send(**fields):
        table = b"time,protein\n03/04/2026,2.5\n"
        return client.post(
            "/upload", data={"product": "raw-milk", **fields}, files={"file": ("a.csv", table)}
        )

    assert "--date-order" in send().text
    assert "2026-04-03" in words(send(date_order="dmy"))
    assert "1 had come before" in words(send(date_order="dmy"))
    assert send(date_order="myd").status_code == 400


def test_an_upload_that_cannot_be_taken_says_why(client, monkeypatch):
    assert "choose a file" in client.post("/upload", files={"other": ("a", b"")}).text
    assert client.post("/upload", files={"file": ("a.xlsx", b"PK\x03\x04 broken")}).status_code == 422
    monkeypatch.setattr(upload, "LARGEST_FILE_BYTES", 1000)
    assert client.post("/upload", files={"file": ("a.csv", b"x" * 1000)}).status_code == 413


def test_an_upload_that_the_store_could_not_keep_is_to_be_sent_again(client, monkeypatch):
    def fail(parts):
        raise StoreError("the disk is full")

    monkeypatch.setattr(client.monitor, "submit", fail)
    answer = client.post("/upload", data={"product": "raw-milk"}, files={"file": ("a.csv", b"fat\n2.5\n")})
    assert (answer.status_code, "the disk is full" in answer.text) == (503, True)


def test_a_broken_form_is_refused(client):
    kinds = (
        "application/x-www-form-urlencoded; charset=none",
        "multipart/form-data",
        "multipart/form-data; boundary=b",
    )
    for path in "/alerts/x", "/accept", "/rejected", "/upload", "/v1/commands":
        for kind in kinds:
            for body in b"\xff=", b"--b\r\nbroken\r\n\r\n":
                assert client.post(path, content=body, headers={"Content-Type": kind}).status_code == 400
    assert client.post("/accept", content=b"plain", headers={"Content-Encoding": "gzip"}).status_code == 400


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 200) for path in ("/", "/samples", "/forecasts", "/rejected", "/upload", "/?kind=%ff%00")),
        *((path, 400) for path in ("/?level=x", "/?state=x", "/?offset=-1", "/v1/alerts?limit=1001")),
        *(
            (path, 404)
            for path in ("/alerts/%ff", "/groups/x", "/sample?id=%ed%a0%80", "/static/..%2fapi.py")
        ),
    ],
)
def test_an_empty_console_answers_odd_addresses(client, path, status):
    answer = client.get(path, headers=BROWSER)
    assert (answer.status_code, "<nav>" in answer.text) == (status, True)
