import json

import numpy as np
import pytest
from click.testing import CliRunner

from lotwatch.cli import lotwatch
from lotwatch.records.messages import Command
from lotwatch.store.sqlite import SqliteStore
from tests.plant import Plant as AnyPlant
from tests.simulated_milk import AXIS, band, composition, message, spectra


class Plant(AnyPlant):
    def __init__(self, store=None):
        super().__init__("milk", store=store)

    def send(self, messages):
        outputs = super().send(*messages)
        assert [alert for alert in outputs.alerts if alert.kind in ("failure", "training")] == []
        return [assessment.findings["adulteration"] for assessment in outputs.assessments]


def stream(count, seed=0, results=True, spectrum=True, axis=AXIS):
    rows = composition(count, seed)
    pairs = enumerate(zip(rows, spectra(rows, seed, axis), strict=True))
    return [
        message(f"{seed}-{at}", row if results else None, points if spectrum else None, axis)
        for at, (row, points) in pairs
    ]


def texts(finding):
    return " ".join(reason.text for reason in finding.reasons)


@pytest.fixture(scope="module")
def warm():
    plant = Plant()
    plant.send(stream(150))
    return plant


USUAL = np.array([3.9, 3.3, 4.7, 12.6, -0.529])
[USUAL_SPECTRUM] = spectra(USUAL[None], seed=5)


@pytest.mark.parametrize(("results", "spectrum"), [(True, False), (False, True), (True, True)])
def test_it_starts_by_itself_after_fifty_samples(results, spectrum):
    findings = Plant().send(stream(150, results=results, spectrum=spectrum))
    assert [texts(finding) for finding in findings[:50]] == [
        f"warming up: {n} of 50 samples" for n in range(1, 51)
    ]
    assert sum(finding.status == "typical" for finding in findings[50:]) >= 95
    assert findings[50].model == "rolling-1"


def test_batching_and_restarts_change_no_answer():
    messages = stream(130)
    for at in range(60, 130, 9):
        del messages[at]["spectrum"], messages[at + 1]["results"]
        messages[at + 2] = stream(1, seed=at, axis=AXIS[:-30])[0]
    store = SqliteStore()
    pieces = [Plant(store).send(messages[start : start + 7]) for start in range(0, 130, 7)]
    assert [finding for piece in pieces for finding in piece] == Plant().send(messages)


def test_reasons_name_the_analyte_or_the_band(warm):
    frozen, spiked = warm.send(
        [
            message("frozen", USUAL + np.array([0, 0, 0, 0, 0.05]), USUAL_SPECTRUM),
            message("spiked", USUAL, USUAL_SPECTRUM + 0.01 * band(1350, 15)),
        ]
    )
    assert frozen.status == spiked.status == "atypical"
    assert [(reason.analyte, reason.band) for reason in frozen.reasons] == [("freezing_point", None)]
    [reason] = spiked.reasons
    assert 1300 < reason.band[0] < 1350 < reason.band[1] < 1400


@pytest.mark.parametrize("order", [1, -1])
def test_results_and_spectrum_are_screened_on_arrival_and_then_together(warm, order):
    lean, rich = (USUAL + change * np.array([1, 0, 0, 1, 0]) for change in (-0.35, 0.35))
    parts = [message(f"swapped{order}", lean), message(f"swapped{order}", None, spectra(rich[None])[0])]
    [first], [second] = (warm.send([part]) for part in parts[::order])
    assert (first.status, second.status) == ("typical", "atypical")


def test_direction_and_scale_do_not_change_the_score():
    plant = Plant()
    plant.send(stream(60, results=False))
    transmittance = message("c", None, 10**-USUAL_SPECTRUM)
    transmittance["spectrum"]["scale"] = "transmittance"
    forms = [
        message("a", None, USUAL_SPECTRUM),
        message("b", None, USUAL_SPECTRUM[::-1], AXIS[::-1]),
        transmittance,
    ]
    scores = [finding.score for finding in plant.send(forms)]
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-3)


@pytest.mark.parametrize("results", [None, USUAL])
def test_a_lacking_band_is_named_and_never_passes(warm, results):
    kept, spiked = AXIS < 2700, USUAL_SPECTRUM + 0.01 * band(1350, 15)
    cut, cut_and_spiked, elsewhere = warm.send(
        [
            message(f"cut {results}", results, USUAL_SPECTRUM[kept], AXIS[kept]),
            message(f"cut and spiked {results}", results, spiked[kept], AXIS[kept]),
            message(f"elsewhere {results}", results, USUAL_SPECTRUM, AXIS + 5000),
        ]
    )
    assert (cut.status, texts(cut)) == ("not_evaluated", "the spectrum lacks 2702-2990 cm-1")
    assert cut_and_spiked.status == "atypical"
    assert elsewhere.status == "not_evaluated"
    assert "does not overlap" in texts(elsewhere)


def test_a_stray_first_spectrum_does_not_set_the_axis():
    messages = stream(1, seed=1, results=False, axis=AXIS + 5000) + stream(60, results=False)
    assert Plant().send(messages)[-1].status == "typical"


def test_an_operator_can_accept_a_new_axis():
    plant = Plant()
    plant.send(stream(60, results=False) + stream(12, seed=1, results=False, axis=AXIS[:-40]))
    plant.monitor.command(Command("accept", "milk", "ana"))
    assert plant.send(stream(60, seed=2, results=False, axis=AXIS[:-40]))[-1].status == "typical"


def test_the_normal_band_holds_a_usual_spectrum(warm):
    axis, low, high = warm.detector("adulteration").normal_band()
    np.testing.assert_array_equal(axis, AXIS)
    assert ((low <= USUAL_SPECTRUM) & (high >= USUAL_SPECTRUM)).mean() > 0.95
    assert (high - low).max() < 0.1


@pytest.mark.parametrize("trained", [True, False])
def test_a_spectrum_does_not_hide_an_analyte_that_the_joint_model_never_saw(tmp_path, trained):
    with_spectra = stream(80, seed=3)
    for one in with_spectra:
        del one["results"]["freezing_point"]
    if trained:
        file = tmp_path / "normal.jsonl"
        file.write_text(
            "".join(json.dumps(one) + "\n" for one in with_spectra + stream(80, 4, spectrum=False))
        )
        arguments = ["train", "adulteration", str(file), "--product", "milk", "--data", str(tmp_path)]
        assert CliRunner().invoke(lotwatch, [*arguments, "--no-validate"]).exit_code == 0
    plant = Plant(SqliteStore(tmp_path))
    if not trained:
        plant.send(with_spectra + stream(400, 4, spectrum=False))
    watered = USUAL + np.array([0, 0, 0, 0, 0.05])
    usual, alone, joined = plant.send(
        [message("a", USUAL, USUAL_SPECTRUM), message("b", watered), message("b", None, USUAL_SPECTRUM)]
    )
    assert (usual.status, alone.status, joined.status) == ("typical", "atypical", "atypical")
    assert joined.reasons[0].analyte == "freezing_point"


def test_a_running_monitor_takes_up_a_trained_model_and_rolls_the_rest(tmp_path):
    plant = Plant(SqliteStore(tmp_path))
    file = tmp_path / "normal.jsonl"
    file.write_text("".join(json.dumps(one) + "\n" for one in stream(60, seed=3, spectrum=False)))
    arguments = ["train", "adulteration", str(file), "--product", "milk", "--data", str(tmp_path)]
    assert plant.send([message("before", USUAL)])[0].status == "not_evaluated"
    assert CliRunner().invoke(lotwatch, arguments).exit_code == 0
    plant.monitor.models.refresh()
    after, both = plant.send([message("after", USUAL), message("both", USUAL, USUAL_SPECTRUM)])
    assert (after.status, after.model) == ("typical", "v1")
    assert texts(both) == "partly screened: warming up: 1 of 50 samples"
