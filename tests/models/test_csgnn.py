"""The default scorer and its ablation, on simulated milk."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lotwatch.models.csgnn import Csgnn, fit
from lotwatch.models.cutoffs import cutoffs
from lotwatch.records.packing import pack, unpack

FAT, PROTEIN, LACTOSE, SOLIDS, ACIDITY, CELLS, AFLATOXIN, MELAMINE = range(8)
SPREADS = {FAT: 0.25, PROTEIN: 0.1, LACTOSE: 0.08, SOLIDS: 0.13, ACIDITY: 0.8}


def milk(count, seed):
    """Rounded and correlated, with a log-normal count, a mostly censored toxin and a constant one."""
    noise = np.random.default_rng(seed).normal(size=(7, count))
    protein = 3.25 + 0.06 * noise[0] + 0.08 * noise[1]
    lactose = 4.75 + 0.08 * noise[2]
    composition = [3.9 + 0.25 * noise[0], protein, lactose, protein + lactose + 0.72 + 0.02 * noise[3]]
    others = [15 + 0.8 * noise[4], np.exp(5 + noise[5]), np.exp(-2.4 + 0.8 * noise[6]).clip(min=0.2)]
    return np.column_stack([*composition, *others, np.full(count, 0.05)]).round(2)


@pytest.fixture(scope="module")
def fitted():
    model, scores = fit(milk(3000, 0), seed=0)
    return model, np.quantile(scores, 0.99)


def flagged(fitted, values):
    model, cutoff = fitted
    return np.mean(model.score(values) > cutoff)


def test_loading_and_scoring_need_no_torch(fitted, tmp_path):
    (tmp_path / "model").write_bytes(pack(fitted[0]))
    script = """
import pathlib, sys
from lotwatch.models.csgnn import Csgnn
from lotwatch.records.packing import unpack
assert "numba" not in sys.modules
model = unpack(pathlib.Path(sys.argv[1]).read_bytes(), Csgnn)
model.explain(model.usual_low[None])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)


@pytest.mark.parametrize(("count", "repeats"), [(30, 30), (300, 6), (4096, 1)])
def test_reference_scores_predict_the_rate_on_new_samples(count, repeats):
    rates = []
    for seed in range(repeats):
        model, scores = fit(milk(count, seed), seed)
        cutoff = np.sort(scores)[-round(0.1 * (count + 1))]
        rates.append(np.mean(model.score(milk(3000, 100 + seed)) > cutoff))
    assert 0.07 < np.mean(rates) < 0.125


def test_one_percent_means_one_percent(fitted):
    assert 0.006 < flagged(fitted, milk(20_000, 1)) < 0.015


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("analyte", SPREADS)
def test_one_analyte_five_deviations_off_is_caught_and_named(fitted, analyte, sign):
    values = milk(300, 2)
    values[:, analyte] = np.median(values[:, analyte]) + sign * 5 * SPREADS[analyte]
    assert flagged(fitted, values) > 0.95
    assert np.mean(fitted[0].explain(values).shares.argmax(axis=1) == analyte) > 0.9


def test_a_broken_correlation_is_caught(fitted):
    values = milk(300, 3)
    values[:, SOLIDS] += SPREADS[SOLIDS]
    assert flagged(fitted, values) > 0.9


def test_a_first_detect_stands_out(fitted):
    values = milk(100, 4)
    values[:, MELAMINE] = 0.051
    assert flagged(fitted, values) == 1
    assert np.mean(fitted[0].explain(values).shares.argmax(axis=1) == MELAMINE) > 0.95


def test_rounding_dust_is_no_detect(fitted):
    values = milk(100, 4)
    dusty = values.copy()
    dusty[:, MELAMINE] = np.nextafter(0.05, 1)
    assert np.array_equal(fitted[0].score(dusty), fitted[0].score(values))


def test_a_second_kind_of_milk_does_not_hide_faults():
    def two_breeds(count, seed):
        values = milk(count, seed)
        values[::8, [FAT, PROTEIN, SOLIDS]] += [1.3, 0.55, 0.55]
        return values

    model, scores = fit(two_breeds(2000, 0), 0)
    sour = two_breeds(400, 1)
    sour[:, ACIDITY] = 19
    assert flagged((model, np.quantile(scores, 0.99)), sour) > 0.9


def test_outliers_in_the_reference_do_not_vouch_for_their_like():
    reference, new = milk(1000, 0), milk(200, 1)
    reference[:50, ACIDITY] = new[:100, ACIDITY] = 22
    model, _ = fit(reference, 0)
    scores = model.score(new)
    assert scores[:100].min() > scores[100:].max()
    assert model.usual_high[ACIDITY] < 18
    assert model.explain(new).nearest.min() >= 50


def test_two_percent_of_bad_history_leaves_their_like_atypical():
    reference, new = milk(1000, 0), milk(200, 1)
    reference[:20, ACIDITY] = new[:100, ACIDITY] = 22
    model, held_out = fit(reference, 0)
    atypical = model.score(new) > cutoffs(held_out, 0.01).medium
    assert atypical[:100].all()
    assert atypical[100:].mean() < 0.05


@pytest.mark.parametrize("absent", [[FAT], [SOLIDS], [MELAMINE], [CELLS, AFLATOXIN], [0, 1, 2, 3, 5, 6, 7]])
def test_missing_analytes_raise_no_extra_alarms_and_hide_no_fault(fitted, absent):
    values = milk(10_000, 5)
    full_rate = flagged(fitted, values)
    values[:, absent] = np.nan
    assert flagged(fitted, values) <= full_rate * 1.1
    values[:, ACIDITY] = 19
    assert flagged(fitted, values) > 0.95
    assert not fitted[0].explain(values[:50]).shares[:, absent].any()


def test_gaps_in_the_reference_leave_correlations_known():
    reference = milk(3000, 0)
    reference[np.random.default_rng(0).random(reference.shape) < 0.25] = np.nan
    model, scores = fit(reference, 0)
    values = milk(300, 3)
    values[:, SOLIDS] += 1.5 * SPREADS[SOLIDS]
    assert flagged((model, np.quantile(scores, 0.99)), values) > 0.9


def test_scores_keep_rising(fitted):
    values = np.repeat(milk(1, 6), 7, axis=0)
    values[:, FAT] = [6, 10, 100, 1e4, 1e8, 1e30, 1e200]
    scores = fitted[0].score(values)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def test_a_harmful_direction_counts_for_more():
    directions = np.zeros(8)
    directions[ACIDITY] = 1
    sour, mild = milk(200, 1), milk(200, 1)
    sour[:, ACIDITY], mild[:, ACIDITY] = 19, 11
    ratios = []
    for sign in (1, -1):
        model, _ = fit(milk(1000, 0), 0, directions=sign * directions)
        ratios.append(np.median(model.score(sour) / model.score(mild)))
    assert ratios[0] > 1.05 > 0.95 > ratios[1]


def test_a_normal_sample_is_its_own_nearest(fitted):
    rows = fitted[0].normal_rows[:50]
    assert np.array_equal(fitted[0].explain(milk(3000, 0)[rows]).nearest[:, 0], rows)


def test_training_moves_the_score_and_a_refit_carries_it_on(fitted):
    model, _ = fitted
    learned = model.views.fine.correction
    assert np.abs(learned - np.eye(8)).max() > 0.05
    warm, cold = (fit(milk(3000, 7), 1, start)[0].views.fine.correction for start in (model, None))
    assert np.linalg.norm(warm - learned) < np.linalg.norm(cold - learned)


def test_a_short_reference_is_fitted_without_torch():
    script = """
import sys
import numpy as np
from lotwatch.models.csgnn import FEWEST_TO_TRAIN, fit
rows = np.random.default_rng(0).normal(size=(FEWEST_TO_TRAIN, 3))
short, _ = fit(rows[1:], 0)
assert short.views.fine.groups is not None and "torch" not in sys.modules
trained, _ = fit(rows, 0, short)
assert np.array_equal(trained.views.fine.correction, fit(rows, 0)[0].views.fine.correction)
assert not np.allclose(trained.views.fine.correction, short.views.fine.correction)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_refits_on_tied_results_never_learn_to_ignore_an_analyte():
    reference, model = milk(2000, 0), None
    reference[::3] = reference.min(axis=0)
    for seed in range(8):
        model, _ = fit(reference, seed, model)
    for view in model.views.broad, model.views.fine:
        assert np.linalg.svd(view.correction)[1].min() > 0.66


@pytest.mark.parametrize("scorer", ["distance", "neighbours"])
def test_answers_repeat_across_fits_batches_and_storage(scorer):
    model, scores = fit(milk(4096, 0), 3, scorer=scorer)
    again, scores_again = fit(milk(4096, 0), 3, scorer=scorer)
    assert pack(model) == pack(again)
    assert len(pack(model)) < 300_000
    assert np.array_equal(scores, scores_again)
    values = milk(300, 8)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    stored = unpack(pack(model), Csgnn)
    assert np.array_equal(model.score(values), np.concatenate([stored.score(row[None]) for row in values]))
    alone = [stored.explain(row[None]) for row in values]
    assert np.array_equal(model.explain(values).shares, np.concatenate([one.shares for one in alone]))
    assert np.array_equal(model.explain(values).nearest, np.concatenate([one.nearest for one in alone]))


AWKWARD = st.sampled_from([0.0, 1.0, np.nan, 1e-300, -1e300, 1e12]) | st.floats(-100, 100)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 40).flatmap(lambda width: arrays(float, (45, width), elements=AWKWARD)))
def test_any_table_gets_finite_positive_scores(table):
    model, scores = fit(table[:30], 0)
    scores = np.concatenate([scores, model.score(table)])
    assert np.isfinite(scores).all()
    assert (scores > 0).all()
    explanation = model.explain(table)
    assert np.isin(explanation.shares.sum(axis=1).round(6), [0, 1]).all()
    assert explanation.nearest.max() < 30


def test_wrong_shapes_and_names_are_refused(fitted):
    with pytest.raises(ValueError, match="8 analytes"):
        fitted[0].score(np.zeros((2, 7)))
    with pytest.raises(ValueError, match="unknown scorer"):
        fit(milk(30, 0), 0, scorer="other")
    with pytest.raises(ValueError, match="at least"):
        fit(milk(5, 0), 0)
