"""FDS against itself, against figures taken from its unrounded output."""

import pytest

from firenet import FireNetError
from firenet.evaluation import evaluate, ratios
from firenet.evaluation.model_checks import short_windows
from firenet.evaluation.twins import measure_twins
from tests.evaluation.doctored import NoChange, failed

EXPECTED = {
    "heat_released_ratio": (0.993, 0.992),
    "heat_last_20s_ratio": (1.002, 0.985),
    "last_step_heat_ratio": (0.991, 0.898),
    "house_dose_ratio": (0.975, 0.973, 1.012, 0.954),
    "time_above_40_ratio": (0.961, 0.958, 1.026, 0.936),
    "hot_volume_4m_0_20s_ratio": (1.019, 1.008),
    "hot_volume_4m_20_60s_ratio": (0.893, 0.913),
    "hot_volume_4m_60_200s_ratio": (0.993, 0.991),
    "first_ignition_error_s": (0, 0, 0, 0),
}
"""Twins 1 to 4. The last two have wall data only."""


@pytest.fixture(scope="module")
def evaluation(shared_scene):
    twins = [shared_scene(f"cabin_twin{number}") for number in (1, 2, 3, 4)]
    return evaluate(twins[0], shared_scene("cabin"), twins)


@pytest.mark.parametrize("key", EXPECTED)
def test_the_twins_give_the_known_ratios(evaluation, key):
    found = [ratios(twin, evaluation.comparison.truth)[key] for twin in evaluation.comparison.twins]
    assert found == pytest.approx([*EXPECTED[key], None, None][:4], abs=0.01)


def test_a_twin_passes_once_the_twins_widen_the_placement_limit(evaluation):
    assert not failed(evaluation)
    (widened,) = [metric for metric in evaluation.checks["5"].figures if "widened" in metric.note]
    assert widened.label == "Hot volume at 4 m, 20–60 s"
    assert (widened.low, widened.high) == pytest.approx((0.893, 1.107), abs=0.01)


def test_the_fourth_twin_misses_only_the_house_by_a_hair(evaluation, shared_scene):
    checks = evaluate(shared_scene("cabin_twin4"), evaluation.truth).checks
    assert [checks[key].status for key in "1467"] == ["not measured", "failed", "passed", "not measured"]


def test_no_change_is_further_from_fds_than_the_twins_are(evaluation):
    check = short_windows(
        NoChange(None), evaluation.truth, evaluation.comparison.twin_summaries, evaluation.comparison.phases
    )
    assert check.status == "failed"
    assert check.figures[0].high == pytest.approx(6.8, rel=0.1)


def test_the_shipped_summary_judges_as_the_twins_themselves_do(evaluation):
    stored, fresh = measure_twins(["cabin_twins"], evaluation.truth, 401), evaluation.comparison.twin_summaries
    truth = evaluation.comparison.truth
    for ours, theirs in zip(stored, fresh, strict=True):
        assert ratios(ours.measurements, truth) == pytest.approx(ratios(theirs.measurements, truth))
    assert stored[1].window_distances == pytest.approx(fresh[1].window_distances)


def test_the_shipped_summary_refuses_another_truth(tiny_scene):
    with pytest.raises(FireNetError, match="cabin_twins serves only"):
        evaluate(tiny_scene, tiny_scene, ["cabin_twins"])
