import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firenet import load_settings
from firenet.fields import CORE
from firenet.training import TrainSettings
from firenet.training.curriculum import Curriculum, Stage, work
from firenet.training.schedule import Schedule
from firenet.training.split import split_scenes
from firenet.training.validation import validation_interval


def draws(curriculum, update, count=2000, frames=401):
    return [curriculum.draw(update, frames, np.random.default_rng(seed)) for seed in range(count)]


def test_the_presets_for_one_scene_and_for_many_are_the_default_recipe_on_another_budget():
    for preset in ("cpu", "cabin", "full"):
        own, default = load_settings(preset, {"curriculum.scale": 1}), TrainSettings()
        assert (own.curriculum, own.loss, own.optimiser) == (default.curriculum, default.loss, default.optimiser)


def test_the_specified_recipe_grows_its_windows_and_then_its_rollouts():
    curriculum = load_settings("spec").curriculum
    assert [curriculum.stage_at(u).steps for u in (0, 9999, 10_000, 13_000, 16_000, 19_000, 22_000, 25_000)] == [
        1,
        1,
        2,
        4,
        8,
        12,
        16,
        20,
    ]
    assert {window.kind for window in draws(curriculum, 27_999, 50)} == {"short"}
    for update, shape in zip((28_000, 31_000, 34_000, 39_999), ((20, 1), (60, 2), (200, 3), (396, 4)), strict=True):
        long = [window for window in draws(curriculum, update, 400) if window.kind == "long"]
        assert {(window.free_steps, window.steps) for window in long} == {shape}
        assert 160 < len(long) < 240


@pytest.mark.parametrize("share", [0.0, 0.35])
def test_starts_are_uniform_but_for_the_early_share(share):
    starts = np.array(
        [window.start for window in draws(Curriculum(early_share=share, early_s=22, cold_share=0), 0, 3000)]
    )
    assert (starts.min(), starts.max()) == (0, 399)
    assert (starts <= 44).mean() == pytest.approx(share + (1 - share) * 45 / 400, abs=0.025)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.integers(2, 50),
    st.integers(1, 30),
    st.integers(0, 60),
    st.lists(st.integers(1, 90), max_size=3),
    st.integers(0, 99),
)
def test_a_window_never_leaves_its_scene(frames, steps, free_steps, pushforward, update):
    stage = Stage(updates=100, steps=steps, free_steps=free_steps, gradient_steps=4, pushforward=pushforward)
    for window in draws(Curriculum(stages=[stage], early_share=0.3, cold_share=0), update, 5, frames):
        assert 0 <= window.start < window.targets[0] <= window.targets[-1] < frames


def test_cold_windows_go_deeper_than_short_ones_at_no_more_cost():
    for steps in (2, 4, 20):
        cold = draws(Curriculum(stages=[Stage(updates=1, steps=steps)], cold_share=1), 0)
        (depth,) = {window.free_steps + window.steps for window in cold}
        assert depth >= 2 * steps
        assert work(cold[0].free_steps, cold[0].steps) <= work(0, steps)
        assert np.mean([not window.carries_on for window in cold]) == pytest.approx(depth / 400, abs=0.02)


def test_the_windows_of_a_pushforward_rollout_follow_each_other(quick):
    run = quick(curriculum__stages=[{"updates": 12, "steps": 2, "pushforward": [2, 6]}])
    windows = Schedule(split_scenes(run), run, CORE)
    carried = [windows[update, 0].window for update in range(1, 12, 2)]
    assert [window.carries_on for window in carried] == [False, True, True] * 2
    assert [window.start - carried[0].start for window in carried[:3]] == [0, 2, 4]
    assert not any(windows[update, 0].window.carries_on for update in range(0, 12, 2))


def test_rollouts_of_one_length_are_staggered_and_each_still_follows_on(quick):
    stages = [{"updates": 5, "steps": 1}, {"updates": 36, "steps": 2, "pushforward": [12, 12, 12]}]
    run = quick(curriculum__stages=stages)
    schedule = Schedule(split_scenes(run), run, CORE)
    starts = np.reshape([schedule.window_at(update, 0)[1].start for update in range(5, 41)], (-1, 3))
    assert starts[0].tolist() == [0, 4, 8]
    assert (np.diff(starts, axis=0) % 12 == 2).all()
    assert min(run.curriculum.turn_at(update).first_update for update in range(5, 41)) == 5


def test_many_scenes_are_visited_a_few_at_a_time(quick):
    run = quick(data={"cached_scenes": 3, "updates_per_visit": 5})
    windows = Schedule(split_scenes(run)._replace(training=list("abcdefghij")), run, CORE)
    assert windows.scenes_at(0) == windows.scenes_at(4)
    assert windows.scenes_at(5)[1:] == windows.scenes_at(0)[1:] != windows.scenes_at(10)[1:]
    assert sorted(windows.scenes_at(5 * visit)[visit % 3] for visit in range(10)) == list(range(10))


@pytest.mark.parametrize("scale", [1, 20])
def test_by_default_every_stage_draws_from_every_one_of_280_scenes(scale, quick):
    run = load_settings("full", {"curriculum.scale": scale, "data.cached_scenes": 4})
    schedule, first = Schedule(split_scenes(quick())._replace(training=list(range(280))), run, CORE), 0
    for stage in run.curriculum.stages:
        updates = range(first, first := first + run.curriculum.scaled(stage.updates))
        assert len({scene for update in updates for scene in schedule.scenes_at(update)}) == 280


@pytest.mark.parametrize(("held_out", "validations"), [(1, 20), (100, 3), (10_000, 1)])
def test_validations_grow_rarer_as_they_grow_dearer(held_out, validations, quick):
    split, run = split_scenes(quick()), load_settings("full", {"curriculum.scale": 1, "validate_every": None})
    run = load_settings(run, {"curriculum.stages": [{"updates": 12_000, "steps": 1}]})
    split = split._replace(held_out=split.training * held_out)
    assert validation_interval(run, split, windows=2, ranks=1) == 12_000 / validations


def test_past_the_pointwise_depth_a_rollout_is_scored_as_a_long_one():
    curriculum = Curriculum(stages=[Stage(updates=9, steps=4, pushforward=[16])], pointwise_steps=8)
    assert [draws(curriculum, update, 1)[0].kind for update in range(5)] == ["short", "short", "long", "long", "short"]


def test_a_rollout_keeps_its_scene_while_the_others_change(quick):
    run = quick(
        data={"cached_scenes": 2, "updates_per_visit": 1},
        curriculum__stages=[{"updates": 12, "steps": 1, "pushforward": [1, 6]}],
    )
    split = split_scenes(run)
    schedule = Schedule(split._replace(training=split.training * 50), run, CORE)
    (scene,) = {schedule.window_at(update, 0)[0] for update in range(1, 12, 2)}
    assert scene not in schedule.scenes_at(11)
    assert all(scene in schedule.scenes_held(update, range(1)) for update in range(12))
