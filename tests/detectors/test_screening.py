"""The rolling screens, on simulated milk."""

import numpy as np
import pytest

from lotwatch.errors import LotwatchError
from lotwatch.models.cutoffs import cutoffs
from lotwatch.records.messages import Command
from tests.plant import Plant, milk

SCREENS = ("contamination", "adulteration")


def atypical(outputs, screen="contamination"):
    return np.mean([assessment.findings[screen].status == "atypical" for assessment in outputs.assessments])


def warm(count=600, **settings):
    plant = Plant(**settings)
    plant.send(*milk(count))
    return plant


def test_the_first_score_comes_after_thirty_samples():
    findings = [assessment.findings["contamination"] for assessment in Plant().send(*milk(31)).assessments]
    assert findings[11].reasons[0].text == "warming up: 12 of 30 samples"
    assert [finding.score is None for finding in findings] == [True] * 30 + [False]
    assert findings[30].model == "rolling-1"


def test_the_reason_names_the_one_odd_analyte():
    [assessment] = warm().result(fat=3.9, protein=3.3, lactose=4.7, acidity=17.9).assessments
    finding = assessment.findings["contamination"]
    assert (assessment.findings["limits"].status, finding.status) == ("pass", "atypical")
    assert finding.reasons[0].analyte == "acidity"
    assert 13.5 < finding.reasons[0].usual[0] < 15 < finding.reasons[0].usual[1] < 16.5
    assert len(finding.nearest) == 3


def test_a_sample_far_beyond_the_normal_is_high():
    [assessment] = warm().result(fat=3.9, protein=3.3, lactose=6.5, acidity=15).assessments
    assert (assessment.level, assessment.findings["limits"].status) == ("high", "pass")


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_false_alarm_rate_is_about_the_chosen_one(rate):
    outputs = warm(1000, false_alarm_rate=rate).send(*milk(6000, start=1000))
    for screen in SCREENS:
        assert 0.5 * rate < atypical(outputs, screen) < 1.6 * rate


def test_a_run_cannot_vouch_for_itself_until_it_is_accepted():
    plant = warm()
    accept = Command("accept", "raw-milk", "quality manager", why="new recipe")
    with pytest.raises(LotwatchError, match="no run"):
        plant.monitor.command(accept)
    plant.send(*milk(3000, start=600, shift={"lactose": 6}))
    plant.restart()
    still = plant.send(*milk(200, start=3600, shift={"lactose": 6}))
    assert min(atypical(still, screen) for screen in SCREENS) > 0.9

    assert {alert.state for alert in plant.alerts("run")} == {"open"}

    *_, record = plant.committed(plant.monitor.command(accept)).alerts
    assert {alert.state for alert in plant.alerts("run")} == {"withdrawn"}
    assert (record.state, record.history[-1].why) == ("closed", "new recipe")
    assert atypical(plant.send(*milk(400, start=3800, shift={"lactose": 6}))) < 0.04
    assert atypical(plant.send(*milk(50, start=4200))) > 0.8


def test_a_few_odd_samples_cannot_be_accepted_in_place_of_the_reference():
    plant = warm()
    plant.send(*milk(6, start=600, shift={"lactose": 8}))
    with pytest.raises(LotwatchError, match="no run"):
        plant.monitor.command(Command("accept", "raw-milk", "quality manager"))
    assert atypical(plant.send(*milk(3, start=700, shift={"acidity": 8}))) == 1


def test_a_lone_result_is_screened_for_contamination_alone():
    plant = warm()
    [sample] = plant.result(lactose=6.0).assessments
    assert [sample.findings[screen].status for screen in SCREENS] == ["atypical", "not_evaluated"]
    assert [alert.kind for alert in plant.alerts() if alert.sample_id == "A"] == ["contamination"]


def test_a_trickle_of_bad_samples_does_not_raise_the_threshold():
    plant = warm(300)
    good, bad = milk(4000, start=300), milk(200, start=5000, shift={"lactose": 7})
    mixed = [message for at in range(200) for message in (*good[20 * at : 20 * at + 20], bad[at])]
    late = plant.send(*mixed).assessments[20::21][-50:]
    assert np.mean([assessment.level in ("medium", "high") for assessment in late]) > 0.95


def test_the_reference_follows_the_seasons():
    plant, shares = Plant(), []
    for week in range(52):
        time = str(np.datetime64("2026-01-05") + 7 * week)
        shares.append(atypical(plant.send(*milk(200, start=200 * week, shift={"fat": week / 20}, time=time))))
    assert np.mean(shares[-13:]) < 0.025


def test_atypical_samples_that_recur_for_one_supplier_become_high():
    plant = warm()
    normal = milk(40, start=700, supplier="north")
    odd = [
        {"id": f"S{n}", "supplier": "south", "results": {"fat": 3.9, "protein": 3.3, "lactose": 4.97}}
        for n in range(3)
    ]
    outputs = plant.send(odd[0], *normal[:20], odd[1], *normal[20:], odd[2])
    south = [assessment for assessment in outputs.assessments if assessment.supplier == "south"]
    assert [assessment.level for assessment in south] == ["medium", "medium", "high"]
    assert "supplier south" in south[2].findings["contamination"].reasons[-1].text


def test_an_analyte_that_the_model_lacks_is_named_and_later_learnt():
    plant = warm(100)
    first = plant.result("U", urea=20).assessments[0].findings["contamination"]
    assert (first.status, "urea" in first.reasons[0].text) == ("not_evaluated", True)
    later = plant.send(*({"id": f"U{n}", "results": {"urea": 20 + n % 7}} for n in range(120))).assessments
    assert later[-1].findings["contamination"].status == "typical"


@pytest.mark.parametrize("count", [30, 300, 5000])
def test_cutoffs_hold_their_rate_and_resist_outliers(count):
    rng = np.random.default_rng(count)
    draws = [np.sqrt(rng.chisquare(5, count)) for _ in range(60)]
    new = np.sqrt(rng.chisquare(5, 50_000))
    assert 0.0015 < np.mean([(new > cutoffs(draw, 0.01).medium).mean() for draw in draws]) < 0.025
    dirty = np.concatenate([draws[0], np.full(count // 25, 1e4)])
    assert cutoffs(dirty, 0.01).medium < 12


def test_a_plain_run_is_not_learnt_however_many_days_it_lasts():
    plant = warm(200)
    for day in range(150):
        outputs = plant.send(
            *milk(2, start=200 + 2 * day, shift={"lactose": 6}, time=str(np.datetime64("2026-01-01") + day))
        )
    assert atypical(outputs) == 1


def test_a_season_that_outruns_the_screen_is_learnt_in_the_end():
    plant, rng, shares = Plant("oil"), np.random.default_rng(0), []
    for week in range(60):
        season = 3 * min(max(week - 20, 0) / 10, 1)  # Four standard deviations in ten weeks.
        time = str(np.datetime64("2026-01-05") + 7 * week)
        values = rng.lognormal(season, 0.75, 100).round(3).tolist()
        shares.append(atypical(plant.send(*({"time": time, "results": {"bap": value}} for value in values))))
    assert max(shares) > 0.3
    assert np.mean(shares[-10:]) < 0.05


def test_rare_traces_are_learnt_and_a_first_one_asks_only_for_a_retest():
    plant, rng, messages = Plant(markets=("cn",)), np.random.default_rng(0), milk(3000)
    for number, message in enumerate(messages):
        detected = number >= 300 and number % 25 == 0
        message["results"]["aflatoxin_m1"] = round(0.01 + rng.exponential(0.004), 4) if detected else "<0.01"
    outputs = plant.send(*messages)
    assert outputs.assessments[300].level == "medium"
    assert (
        np.mean([one.findings["contamination"].status == "atypical" for one in outputs.assessments[2000:]])
        < 0.025
    )


def with_aflatoxin(messages, result):
    return [one | {"results": one["results"] | {"aflatoxin_m1": result}} for one in messages]


def test_a_finer_methods_traces_agree_with_a_reference_of_non_detects():
    plant = Plant(markets=("cn",))
    plant.send(*with_aflatoxin(milk(1), "<5"), *with_aflatoxin(milk(400, start=1), "<0.02"))
    plant.restart()
    traces = plant.send(*with_aflatoxin(milk(100, start=500), 0.005))
    assert max(atypical(traces, screen) for screen in SCREENS) < 0.05
    for start, result in ((600, 0.03), (700, ">0.01")):
        assert atypical(plant.send(*with_aflatoxin(milk(2, start=start), result))) == 1


@pytest.mark.parametrize("usual", ["ND", "negative", 0])
def test_one_diluted_sample_hides_nothing_among_non_detects_with_no_bound(usual):
    plant = Plant(markets=("cn",))
    plant.send(*with_aflatoxin(milk(1), "<5"), *with_aflatoxin(milk(400, start=1), usual))
    assert atypical(plant.send(*with_aflatoxin(milk(2, start=600), 0.3))) == 1


def test_one_non_detect_hides_nothing_among_measured_results():
    plant, rng = Plant(markets=("cn",)), np.random.default_rng(0)
    measured = [with_aflatoxin([one], round(rng.normal(0.005, 0.0005), 4))[0] for one in milk(400, start=1)]
    plant.send(*with_aflatoxin(milk(1), "<0.02"), *measured)
    assert atypical(plant.send(*with_aflatoxin(milk(3, start=600), 0.015))) == 1
