import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate

from lotwatch.readers import ReadOptions
from lotwatch.web import api
from lotwatch.web.bodies import MOST_RECORDS, as_messages, split_records
from lotwatch.web.intake import LARGEST_BODY_BYTES
from tests.served import milk, served

RECORDS = [milk("A"), milk("B", 2.5), milk("C", product="raw-milk/plant-b")]


def levels(receipt):
    return [(one["id"], one["level"]) for one in receipt["assessments"]]


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(map(json.dumps, RECORDS)),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)) + "\r\n",
    ],
    ids=["array", "indented", "lines", "windows"],
)
def test_each_form_of_body_gets_assessments_in_order(client, body):
    receipt = client.post("/v1/samples", content=body).json()
    assert levels(receipt) == [("A", "negligible"), ("B", "high"), ("C", "negligible")]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.dictionaries(st.text(), st.dictionaries(st.text(), st.text())), min_size=1, max_size=4))
def test_splitting_gives_back_the_records(records):
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    for body, expected in (
        (json.dumps(records), records),
        (lines, records),
        (json.dumps(records[0], indent=1), records[:1]),
    ):
        assert list(map(json.loads, split_records(body.encode(), ""))) == expected


def test_a_retry_gets_the_same_answer_even_after_a_restart(tmp_path):
    with served(tmp_path) as client:
        first = client.send_samples(RECORDS)["assessments"]
    with served(tmp_path) as client:
        again = client.send_samples([RECORDS[0], milk("D"), *RECORDS[1:]])
        assert again["assessments"].pop(1)["id"] == "D"
        assert (again["assessments"], again["duplicates"]) == (first, 3)
        assert client.send_samples(RECORDS[1])["assessments"] == [first[1]]
        assert (
            'lotwatch_assessments_total{level="high",product="raw-milk"} 1.0' in client.get("/metrics").text
        )


def test_records_without_ids_are_distinct_unless_they_share_a_key(client):
    def post(fat=3.9, **headers):
        answer = client.post("/v1/samples?product=Raw Milk", json={"results": {"fat": fat}}, headers=headers)
        return answer.json()["assessments"][0]["id"]

    assert post() != post()
    assert (
        post(**{"Idempotency-Key": "k"})
        == post(**{"Idempotency-Key": "k"})
        != post(4, **{"Idempotency-Key": "k"})
    )


def test_concurrent_senders_each_get_their_own_answer(client):
    proteins = [3.3, 2.5, "x"] * 8
    with ThreadPoolExecutor(20) as pool:
        receipts = list(
            pool.map(client.send_samples, (milk(f"S{n // 2}", p, revision=n) for n, p in enumerate(proteins)))
        )
    for n, (receipt, protein) in enumerate(zip(receipts, proteins, strict=True)):
        assert [one["id"] for one in receipt["assessments"]] == [f"S{n // 2}"]
        assert [json.loads(one["record"])["revision"] for one in receipt["rejected"]] == [n] * (
            protein == "x"
        )


def test_a_bad_record_costs_no_other(client):
    body = json.dumps([milk("A", float("nan")), 7, milk("B", 2.5)])
    receipt = client.post("/v1/samples", content=body).json()
    assert levels(receipt) == [("A", "medium"), ("B", "high")]
    assert sorted(one["source"][-8:] for one in receipt["rejected"]) == ["record 1", "record 2"]


@pytest.mark.parametrize("bad", [b"null", b"\xff\xfe", b'{"id": "cut', b"[1]"])
@pytest.mark.parametrize("first", [True, False])
def test_a_bad_line_costs_no_other(client, bad, first):
    lines = [json.dumps(milk("B", 2.5)).encode(), bad]
    receipt = client.post("/v1/samples", content=b"\n".join(lines[::-1] if first else lines)).json()
    assert (levels(receipt), len(receipt["rejected"])) == ([("B", "high")], 1)


def test_a_document_with_an_object_on_one_of_its_lines_is_one_record():
    body = b'{"id": "A", "results":\n{"fat": NaN}\n}'
    assert split_records(body, "") == [body]


def test_flat_records_are_read_as_in_a_file(client):
    flat = {"Sample ID": "F", "product": "raw-milk", "Protein (g/kg)": 25, "operator": "night shift"}
    receipt = client.send_samples(flat | {"Snap": "two lines"})
    assert ['"Snap"' in note for note in receipt["notes"]] == [True]
    [one] = receipt["assessments"]
    assert (one["id"], one["level"], one["results"]) == ("F", "high", {"protein": 2.5})
    records = [
        {"fat": 3.9},
        {"fat": 3.9},
        {"id": "X", "fat": "3.8.1"},
        {"id": "Y", "result": {"fat": 3}},
        milk("M"),
    ]
    receipt = client.post("/v1/samples?product=raw-milk", json=records).json()
    assert [one["results"]["fat"] for one in receipt["assessments"][:2]] == [3.9, 3.9]
    assert (levels(receipt)[-1], receipt["duplicates"]) == (("M", "negligible"), 0)
    assert sorted(one["sample_id"] for one in receipt["rejected"]) == ["X", "Y"]
    assert "no product is named" in client.post("/v1/samples", json={"id": "Z", "fat": 3.9}).text


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from(["id", "product", "time", "fat", "analyte", "value", "revision", "1000"]) | st.text(),
        st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.lists(st.integers()),
    )
)
def test_any_flat_record_becomes_one_message(fields):
    [message] = as_messages([json.dumps(fields).encode()], ReadOptions(product="raw-milk"))
    assert isinstance(json.loads(message), dict)


def test_bad_bodies_get_a_status_and_a_cause(client):
    packed = {"Content-Encoding": "gzip"}
    for body, headers, status, cause in [
        (b" ", {}, 400, "empty"),
        (b'[{"id": 1},', {}, 400, "not JSON"),
        (b"[" * 100_000, {}, 400, "nested too deeply"),
        (b"[\xff]", {}, 400, "not JSON"),
        (b"\xff\x00", {}, 422, "not JSON"),
        (b'{"id": "A", "results": {"fat": 3}}', {}, 422, "no product"),
        (b"{}\n" * (MOST_RECORDS + 1), {}, 413, "20,000"),
        (b" " * (LARGEST_BODY_BYTES + 1), {}, 413, "16,000,000"),
        (gzip.compress(b" " * (LARGEST_BODY_BYTES + 1)), packed, 413, "16000000"),
    ]:
        answer = client.post("/v1/samples", content=body, headers=headers)
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    assert client.post(
        "/v1/samples", content=gzip.compress(json.dumps(RECORDS).encode()), headers=packed
    ).is_success
    assert client.get("/healthz").json() == {"status": "ok"}


def test_commands_change_an_alert_or_say_why_not(client):
    client.send_samples(milk("A", 2.5))
    command = {"product": "raw-milk", "alert_id": client.alerts()[0]["alert_id"], "by": "lab"}
    for change, status, said in [
        ({"action": "close", "by": " "}, 400, "your name"),
        ({"action": "delete"}, 400, "delete"),
        ({"action": "close", "alert_id": "x"}, 409, "has no alert"),
        ({"action": "accept"}, 409, "no run of atypical samples"),
        ({"action": "close"}, 200, '"state":"closed"'),
        ({"action": "acknowledge"}, 409, "is closed"),
    ]:
        answer = client.post("/v1/commands", json=command | change)
        assert (answer.status_code, said in answer.text) == (status, True), answer.text
    assert client.monitor.fault() is None


def test_the_openapi_document_is_valid_and_has_every_route(client):
    document = client.get("/openapi.json").json()
    validate(document)
    described = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    assert described == {(route.method, route.path) for route in api.routes}
