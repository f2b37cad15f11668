import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.plant import Plant


def measured(value, uncertainty=None, unit=None):
    return {"value": value, "uncertainty": uncertainty, "unit": unit}


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ({"fat": 3.1}, "pass"),
        ({"fat": 3.09}, "fail"),
        ({"fat": "31 g/kg"}, "pass"),
        ({"fat": "<3.1"}, "fail"),
        ({"fat": "<3.5"}, "inconclusive"),
        ({"fat": ">3.1"}, "pass"),
        ({"fat": "ND"}, "fail"),
        ({"fat": 3.9, "protein": None}, "pass"),
        ({"fat": 3.9, "protein": ""}, "pass"),
        ({"aflatoxin_m1": 0.05}, "pass"),
        ({"aflatoxin_m1": measured(50, unit="ng/kg")}, "pass"),
        ({"aflatoxin_m1 (ng/kg)": 51}, "fail"),
        ({"aflatoxin_m1": "<0.05"}, "pass"),
        ({"aflatoxin_m1": "<0.1"}, "inconclusive"),
        ({"aflatoxin_m1": ">0.05"}, "fail"),
        ({"aflatoxin_m1": ">0.01"}, "inconclusive"),
        ({"aflatoxin_m1": "未检出"}, "pass"),
        ({"aflatoxin_m1": "positive"}, "inconclusive"),
        ({"aflatoxin_m1": measured(0.07, 0.02)}, "inconclusive"),
        ({"aflatoxin_m1": measured(0.071, 0.02)}, "fail"),
        ({"aflatoxin_m1": measured(0.049, 0.02)}, "pass"),
        ({"freezing_point": -0.5}, "pass"),
        ({"freezing_point": -0.49}, "fail"),
        ({"freezing_point": "-520 m°C"}, "pass"),
        ({"Freezing point depression": -0.45}, "fail"),
        ({"Antibiotic residue": "positive"}, "fail"),
        ({"Density": 1.02}, "fail"),
        ({"Density (g/L)": 1027}, "pass"),
        ({"acidity": 18.1}, "fail"),
        ({"antibiotics": "Negative"}, "pass"),
        ({"antibiotics": "POSITIVE"}, "fail"),
        ({"antibiotics": 1}, "inconclusive"),
        ({"fat": 3.9, "salmonella": "positive"}, "inconclusive"),
        ({"lactose": 4.7}, "not_evaluated"),
        ({}, "not_evaluated"),
    ],
)
def test_raw_milk_verdicts(results, status):
    assert Plant().limits(**results).status == status


def test_each_market_is_reported_and_cited_by_itself():
    finding = Plant().limits(aflatoxin_m1=0.2)
    assert finding.markets == {"cn": "pass", "eu": "fail", "us": "pass"}
    cited = {reason.market: (reason.status, reason.standard) for reason in finding.reasons}
    assert cited["eu"] == ("fail", "Regulation (EU) 2023/915")
    assert cited["cn"] == ("pass", "GB 2761-2017")
    assert Plant(markets=("cn",)).limits(aflatoxin_m1=0.2).status == "pass"


def test_a_market_with_no_limit_has_no_say():
    finding = Plant(markets=("eu",)).limits(fat=1.0)
    assert finding.status == "not_evaluated"
    assert "no limit" in finding.reasons[0].text


def test_a_failure_reads_as_a_sentence():
    assert Plant().limits(protein=2.61).reasons[0].text == "protein 2.61 g/100 g is below the minimum of 2.8"


def test_the_limit_is_that_of_the_samples_date():
    plant = Plant()
    assert plant.limits("2025-03-15T23:00:00Z", acidity=11).status == "fail"
    assert plant.limits("2025-03-16", acidity=11).status == "pass"
    assert plant.limits(acidity=11).status == "pass"
    early = plant.limits("2009-01-01", fat=1.0)
    assert early.status == "not_evaluated"
    assert "date" in early.reasons[0].text


@pytest.mark.parametrize("reset", ["1970-01-01", "2000-01-01T00:07:00", "2001-03-02"])
def test_a_reset_clock_turns_no_limit_off(reset):
    plant = Plant(markets=("cn",))
    assert plant.limits(reset, antibiotics="positive").status == "fail"
    assert plant.limits(reset, acidity=11).status == "pass"


def test_an_old_edition_still_applies_to_its_own_years(tmp_path):
    editions = ("max = 9\nuntil = 1999-01-01", "max = 5\nsince = 1999-01-01")
    limits = "".join(f'[[limits]]\nanalyte = "hmf"\nstandard = "own"\n{one}\n' for one in editions)
    (tmp_path / "honey.toml").write_text(f"[analytes.hmf]\n{limits}")
    plant = Plant("honey", [tmp_path])
    assert [plant.limits(day, hmf=7).status for day in ("1995-06-01", "2000-06-01")] == ["pass", "fail"]


@pytest.mark.parametrize("name", ["aflatoxin_m1", "AFM1", "aflatoxin_m1 (µg/kg)"])
def test_an_analyte_beside_the_results_is_checked_and_other_fields_are_not(name):
    outputs = Plant().send({"id": "A", name: 0.9, "truck": 12, "note": None, "results": {"fat": 3.9}})
    [sample] = outputs.assessments
    assert (sample.level, sample.results) == ("high", {"aflatoxin_m1": 0.9, "fat": 3.9})
    assert not outputs.rejected


def test_an_analyte_both_beside_and_among_the_results_cannot_pass_on_one():
    outputs = Plant().send({"id": "A", "fat": 2.0, "results": {"fat": 3.9, "protein": 3.3}})
    assert "twice" in outputs.rejected[0].cause
    assert outputs.assessments[0].findings["limits"].status == "inconclusive"


@pytest.mark.parametrize("spelling", ["RawMilk", "rawmilk", "Raw_Milk"])
def test_a_retest_under_another_spelling_of_the_product_is_of_the_same_sample(spelling):
    plant = Plant()
    plant.result(fat=2.5)
    plant.send({"id": "A", "product": spelling, "revision": 2, "results": {"fat": 3.9}})
    assert [alert.state for alert in plant.alerts()] == ["withdrawn"]


@pytest.mark.parametrize(
    ("parts", "status", "total"),
    [
        ((1.9, 2.7, 2.7, 2.7), "pass", None),
        ((1.9, 2.7, 2.7, 2.8), "fail", 10.1),
        ((1.9, "<5", 4.0, 4.0), "pass", None),
        ((1.9, None, 4.5, 4.5), "fail", ">10.9"),
    ],
)
def test_pah4_is_summed_with_non_detects_as_zero(parts, status, total):
    names = ("bap", "benz[a]anthracene", "benzo[b]fluoranthene", "chrysene")
    finding = Plant("edible-oil").limits(**dict(zip(names, parts, strict=True)))
    assert finding.status == status
    assert [reason.value for reason in finding.reasons if reason.status == "fail"] == [total] * bool(total)


def test_a_product_with_no_profile_says_so_and_raises_one_alert():
    plant = Plant("honey")
    assert plant.limits(hmf=12).status == "not_evaluated"
    plant.restart()
    assert plant.result("B", hmf=13).alerts == []
    assert [alert.kind for alert in plant.alerts()] == ["profile"]


def test_a_plant_has_its_products_limits_and_state_of_its_own():
    plant = Plant("Raw Milk / Plant A")
    assert plant.result(fat=2.0).assessments[0].product == "raw-milk/plant-a"
    [other] = plant.send({"id": "A", "product": "raw_milk", "results": {"fat": 3.9}}).assessments
    assert (other.sequence, other.level) == (1, "negligible")


def test_a_required_analyte_holds_the_sample_until_it_comes(tmp_path):
    (tmp_path / "raw-milk.toml").write_text("[analytes.antibiotics]\nrequired = true\n")
    plant = Plant(profiles=[tmp_path])
    assert plant.result(fat=3.9).alerts[0].level == "medium"
    assert plant.result(antibiotics="negative").alerts[0].state == "withdrawn"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.integers(0, 2000), st.integers(0, 300), st.sampled_from([("ng/kg", 1), ("ug/kg", 1e3), ("mg/kg", 1e6)])
)
def test_the_verdict_is_that_of_exact_arithmetic_in_any_unit(nanograms, spread, unit):
    cell = measured(nanograms / unit[1], spread / unit[1], unit[0])
    expected = "pass" if nanograms <= 500 else "fail" if nanograms - spread > 500 else "inconclusive"
    assert Plant(markets=("cn",)).limits(aflatoxin_m1=cell).status == expected


def test_a_misspelt_product_is_pointed_to_its_profile():
    assert "did you mean raw-milk?" in Plant("raw-mlik").result(fat=2).alerts[0].reasons[0].text
