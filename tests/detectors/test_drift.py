import numpy as np
import pytest

from lotwatch.models.drift import SAMPLES, Charts
from tests.plant import Plant
from tests.simulated_milk import band, composition, message, spectra


def run(messages, size=1000):
    """A new monitor for each batch, so that state must survive the store."""
    plant, alerts, assessments = Plant(), [], []
    for start in range(0, len(messages), size):
        outputs = plant.send(*messages[start : start + size])
        plant.restart()
        alerts += [alert for alert in outputs.alerts if alert.kind in ("drift", "failure")]
        assessments += outputs.assessments
    return alerts, assessments


def tankers(rows, suppliers=8):
    return [
        message(f"T{at}", row, supplier=f"farm {at // 2 % suppliers}", instrument="AB"[at % 2])
        for at, row in enumerate(rows)
    ]


def test_a_shift_across_suppliers_names_the_instrument_and_keeps_the_samples_verdicts():
    rows = composition(400)
    rows[301::2, 4] += 0.04
    [alert], assessments = run(tankers(rows))
    assert (alert.instrument, alert.sample_id, alert.reasons[0].analyte) == ("B", None, "freezing_point")
    assert all(one.findings["adulteration"].status == "atypical" for one in assessments[301::2])
    [again], _ = run(tankers(rows), size=23)
    assert again.reasons == alert.reasons


@pytest.mark.parametrize("suppliers", [1, 4])
def test_one_suppliers_shift_is_not_the_instruments(suppliers):
    rows = composition(600)
    rows[(np.arange(600) > 300) & (np.arange(600) // 2 % suppliers == 0)] *= 0.8
    assert run(tankers(rows, suppliers))[0] == []


def test_a_shift_in_spectra_names_the_band():
    points = spectra(composition(200))
    points[150:] += 0.01 * band(2100, 25)
    messages = [message(f"S{at}", None, one, instrument="A") for at, one in enumerate(points)]
    assert run(messages)[0][0].reasons[0].band == (2000, 2200)


def controls(shift, lot=None):
    rows = composition(1) + np.random.default_rng(0).normal(0, 0.005, (40, 5))
    rows[20, 1] += 1
    rows[30:, 0] += shift
    lots = [lot if at >= 30 else None for at in range(40)]
    return [message(f"C{at}", row, control=True, instrument="A", lot=lots[at]) for at, row in enumerate(rows)]


def test_two_shifted_controls_alert_but_one_wild_one_or_a_new_lot_does_not():
    [alert], _ = run(controls(0.1)[:32])
    assert [reason.analyte for reason in alert.reasons] == ["fat"]
    assert "control samples" in alert.reasons[0].text
    assert run(controls(0.0))[0] == run(controls(0.1, lot="new"))[0] == []


def test_steady_and_seasonal_results_stay_quiet_but_a_ramp_does_not():
    noise, steps = np.random.default_rng(0).normal(size=(20_000, 3)), np.arange(20_000)
    noise[:, 1] += np.sin(steps / 2000)
    noise[:, 2] += (steps - 19_500).clip(0) * 0.01
    charts = Charts.empty(SAMPLES)
    charts.add(["steady", "seasonal", "ramp"])
    changes = charts.follow(noise, np.full(len(noise), np.nan), SAMPLES)
    assert {change.column for change in changes} == {2}
    assert 19_500 < changes[0].row < 19_750
