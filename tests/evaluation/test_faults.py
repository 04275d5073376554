"""Each known way of being wrong fails the check that is meant to catch it."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from firenet.evaluation import evaluate
from firenet.evaluation.frames import Phase
from firenet.evaluation.model_checks import cold_start, short_windows
from firenet.evaluation.twins import measure_twins
from firenet.fields import FIELDS
from firenet.grid.faces import Role
from tests.evaluation.doctored import Doctored, NoChange, failed, failed_metrics, from_frame, saved

FIRST_MINUTE = 121
PHASES = [Phase(0, 40), Phase(40, 120)]


@pytest.fixture(scope="module")
def minute(cabin_scene):
    return Doctored(cabin_scene, FIRST_MINUTE)


@pytest.fixture(scope="module")
def twin(minute):
    """Stands in for a twin: the run itself, half a second late."""
    late = {name: lambda _, frames, name=name: minute.read(name)[frames[..., 0] - 1] for name in FIELDS}
    return Doctored(minute, FIRST_MINUTE, **late)


def test_the_run_itself_passes_all_that_can_be_measured_without_a_model(minute):
    statuses = {key: check.status for key, check in evaluate(minute, minute).checks.items()}
    assert statuses == dict.fromkeys([*"124567", "living_plume"], "passed") | dict.fromkeys(
        [*"389", "cold_start"], "not measured"
    )


def test_a_rollout_in_which_nothing_changes_fails_all_but_the_bounds(minute):
    still = {name: lambda values, _, name=name: np.broadcast_to(minute.read(name, 0), values.shape) for name in FIELDS}
    assert failed(evaluate(Doctored(minute, FIRST_MINUTE, **still), minute)) == {*"12456", "living_plume"}


def test_no_change_fails_the_short_windows_in_every_field(minute, twin):
    check = short_windows(NoChange(minute.scenario), minute, measure_twins([twin], minute, len(minute)), PHASES)
    assert [label[0] for label in failed_metrics(check)] == ["T", "U", "V", "W"]


def test_the_true_future_passes_the_short_windows_but_not_without_a_twin(minute, twin):
    starts = []

    class Oracle:
        def forecast(self, steps, start, start_s):
            starts.append(round(start_s))
            return {name: minute.read(name, list(minute.times).index(start_s) + steps) for name in start}

    assert short_windows(Oracle(), minute, measure_twins([twin], minute, len(minute)), PHASES).status == "passed"
    assert starts == list(range(0, 51, 5))
    assert short_windows(Oracle(), minute, [], PHASES).status == "not measured"


def test_the_short_windows_are_not_judged_where_fds_left_out_the_ground(minute):
    faces = minute.scenario.faces
    minute = copy(minute)
    minute.scenario = replace(minute.scenario, faces=replace(faces, recorded=faces.role != Role.GROUND_FUEL))
    check = short_windows(NoChange(minute.scenario), minute, [], PHASES)
    assert (check.figures, "ground" in check.note) == ((), True)


def test_a_fire_30_percent_too_strong_fails_the_totals_the_house_and_the_placement(minute):
    stronger = dict.fromkeys(("hrrpuv", "net_flux"), lambda values, _: 1.3 * values)
    stronger["temperature"] = lambda values, _: 20 + 1.3 * (values - 20)
    evaluation = evaluate(Doctored(minute, FIRST_MINUTE, **stronger), minute)
    assert failed(evaluation) >= {"1", "4", "5"}
    assert evaluation.ratios["heat_released_ratio"] == pytest.approx(1.3)
    assert evaluation.ratios["house_dose_ratio"] == pytest.approx(1.3)


def test_a_late_runaway_fails_only_its_own_check(cabin_scene):
    runaway = Doctored(cabin_scene, hrrpuv=lambda values, frames: values * (1 + (frames - 380).clip(0) / 40))
    evaluation = evaluate(runaway, cabin_scene)
    assert failed(evaluation) == {"2"}
    assert failed_metrics(evaluation.checks["2"]) == [
        "Heat released, 180–200 s",
        "Difference between its two halves' ratios",
        "Heat release at the last step",
    ]


def test_growing_false_fire_fails_the_runaway_check(minute):
    upwind = minute.scenario.grid.corner_positions()[:, 0] < 6
    spreading = Doctored(minute, FIRST_MINUTE, temperature=lambda t, frames: t + 100 * (frames > 110) * upwind)
    assert failed_metrics(evaluate(spreading, minute).checks["2"]) == ["Growth of false fire, over FDS's hot volume"]


@pytest.mark.parametrize("origin", ["fds", "prediction"])
def test_a_shed_that_burns_while_cold_fails_the_ignition_check_twice(minute, origin):
    shed = minute.scenario.faces.role == Role.PMMA
    early = Doctored(minute, 41, origin, burning_rate=lambda rate, frames: rate + 0.01 * shed * (frames >= 4))
    assert len(failed_metrics(evaluate(early, Doctored(minute, 41)).checks["6"])) == 2


def test_a_shed_that_is_hot_three_seconds_early_fails_on_its_first_ignition(minute):
    shed = minute.scenario.faces.role == Role.PMMA
    early = Doctored(minute, 41, wall_temperature=lambda t, frames: t + 400 * shed * (frames >= 20))
    evaluation = evaluate(early, Doctored(minute, 41))
    assert failed_metrics(evaluation.checks["6"]) == ["First ignition of shed 1, s after FDS's"]
    assert evaluation.ratios["first_ignition_error_s"] == -3


def test_a_blurred_plume_fails_only_the_living_plume(minute):
    assert failed(evaluate(Doctored(minute, FIRST_MINUTE, w=lambda w, _: 0.6 * w), minute)) == {"living_plume"}


@pytest.mark.parametrize("storage", ["lossless", "16-bit"])
@pytest.mark.parametrize(
    ("fault", "key", "label"),
    [
        ({"net_flux": lambda flux, _: flux + 0.5}, "4", "flux identity"),
        ({"fuel": lambda fuel, frames: fuel + 0.01 * (frames >= 3)}, "7", "rise of a face's fuel"),
        ({"fuel": from_frame(3, 0)}, "7", "empty face"),
        ({"mixture_fraction": lambda z, _: z - 1e-6}, "7", "Lowest Z"),
        ({"intensity": from_frame(5, np.nan)}, "7", "not finite"),
    ],
)
def test_broken_bookkeeping_fails_where_rounding_does_not(tiny_scene, tmp_path, storage, fault, key, label):
    sound = saved(tiny_scene, tmp_path / "sound.h5", storage=storage)
    assert not failed(evaluate(sound, Doctored(sound)))
    check = evaluate(Doctored(sound, origin="prediction", **fault), Doctored(sound)).checks[key]
    assert any(label in found for found in failed_metrics(check))


@pytest.mark.parametrize(
    ("field", "value", "label"),
    [
        ("temperature", 71.0, "Largest rise of the gas, K"),
        ("temperature", np.nan, "Largest rise of the gas, K"),
        ("wall_temperature", 71.0, "Largest rise of a wall, K"),
        ("burning_rate", 0.01, "Faces that ignite"),
    ],
)
def test_fire_from_nothing_fails_the_cold_start(tiny_scene, field, value, label):
    class Smouldering(NoChange):
        def run(self, steps):
            assert not self.scenario.sources
            for time_s, frame in super().run(steps):
                yield time_s, frame | ({field: np.full_like(frame[field], value)} if time_s == 2 else {})

    assert cold_start(NoChange(tiny_scene.scenario), tiny_scene.scenario, 12).status == "passed"
    assert failed_metrics(cold_start(Smouldering(tiny_scene.scenario), tiny_scene.scenario, 12)) == [label]


def test_two_fires_that_are_both_out_agree_whatever_their_embers(minute):
    def dying(ember):
        return Doctored(minute, FIRST_MINUTE, hrrpuv=lambda values, frames: values * np.where(frames > 40, ember, 1))

    both_out = evaluate(dying(1e-3), dying(1e-5))
    assert [metric.status for metric in both_out.checks["2"].figures] == ["passed"] * 4
    assert both_out.checks["2"].figures[0].note == "both fires are out"
    assert evaluate(dying(0.5), dying(1e-5)).checks["2"].status == "failed"
    assert [check.key for check in both_out.verdict if check.key in "89"] == []
