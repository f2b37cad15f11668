import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lotwatch.models import spectra

AXIS = np.arange(1000.0, 4000.0, 4.0)


def lacking(axis):
    return spectra.bands(AXIS, np.isnan(spectra.resample(axis, axis[None], AXIS)[0]))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(start=st.floats(900, 1000), step=st.floats(0.5, 16))
def test_any_covering_axis_interpolates_as_numpy_does(start, step):
    axis = np.arange(start, 4020, step)
    values = np.random.default_rng(0).normal(size=(2, len(axis)))
    result = spectra.resample(axis, values, AXIS)
    assert lacking(axis) == []
    np.testing.assert_allclose(result, [np.interp(AXIS, axis, row) for row in values], atol=1e-9)


def test_cut_ends_and_gaps_are_named_and_not_invented():
    axis = AXIS[(AXIS <= 3000) & ((AXIS < 1600) | (AXIS > 1700))]
    result = spectra.resample(axis, axis[None], AXIS)
    assert spectra.describe(lacking(axis)) == "1600-1700, 3004-3996 cm-1"
    np.testing.assert_array_equal(result[0], np.where(np.isin(AXIS, axis), AXIS, np.nan))


def test_a_rounded_or_widening_axis_lacks_nothing():
    for axis in (AXIS + 0.4, 1e7 / np.linspace(10_000, 2500, 400)):
        assert lacking(axis) == []


def test_no_overlap_lacks_everything():
    assert lacking(AXIS + 5000) == [(1000, 3996)]


def test_water_bands_go_only_when_they_are_noise():
    noise = np.random.default_rng(0).normal(size=(30, len(AXIS)))
    dry = spectra.outside_water(AXIS)
    outside_air = (AXIS < 2280) | ((AXIS > 2400) & (AXIS <= 3700))
    np.testing.assert_array_equal(spectra.informative(AXIS, noise), outside_air)
    np.testing.assert_array_equal(spectra.informative(AXIS, noise * np.where(dry, 1, 100)), dry & outside_air)


def test_baselines_take_out_a_different_cubic_on_each_side_of_a_gap_and_spare_a_band():
    axis = np.delete(AXIS, slice(300, 400))
    shapes = spectra.baselines(axis)
    drift = np.where(axis < 2400, (axis / 1000) ** 3, 1 - axis / 1000)
    np.testing.assert_allclose(drift @ shapes.T @ shapes, drift, atol=1e-9)
    assert np.abs(np.exp(-(((axis - 1500) / 15) ** 2)) @ shapes.T @ shapes).max() < 0.1
