"""Killed and restarted runs, alone and combined."""

import itertools

import numpy as np
import pytest

from tests.fds.helpers import edit_frames, spoiled


def assert_frames(scene, whole, count):
    np.testing.assert_array_equal(scene.times, whole.times[:count])
    for name in ("temperature", "hrrpuv", "incident_flux", "dose"):
        np.testing.assert_array_equal(scene.read(name), whole.read(name)[:count])


def test_a_killed_run_keeps_the_frames_complete_in_every_file(case, import_edited, tiny_scene):
    edit_frames(case, "tiny_2_1.sf", lambda frames: [*frames[:9], frames[9][:-1]])
    edit_frames(case, "tiny_1_3.bf", lambda frames: [*frames[:8], frames[8][:7]])
    table = case / "tiny_hrr.csv"
    table.write_text(table.read_text()[:-40])
    scene = import_edited()
    assert_frames(scene, tiny_scene, 8)
    assert "8 frames were kept" in scene.scenario.notes[0]
    assert len(scene.totals()["HRR"]) == 8


@pytest.mark.parametrize("last", [5, 8])
@pytest.mark.parametrize("lateness", [-0.002, 0.0, 0.002])
def test_a_restart_supersedes_earlier_frames(case, import_edited, tiny_scene, last, lateness):
    edit_frames(case, "*.?f", lambda f: [*f[:4], *(spoiled(frame, lateness) for frame in f[4:last]), *f[4:]])
    scene = import_edited()
    assert_frames(scene, tiny_scene, 13)
    assert "restarted" in scene.scenario.notes[0]


def test_a_run_killed_mid_frame_restarted_and_killed_again(case, import_edited, tiny_scene):
    cuts = itertools.cycle([3, 13, 21, 102, -5, -4, -1])
    edit_frames(case, "*.?f", lambda f: [*f[:4], spoiled(f[4]), f[5][: next(cuts)], *f[4:11], f[11][: next(cuts)]])
    assert_frames(import_edited(), tiny_scene, 11)


def test_walls_written_more_often_are_matched_by_time_across_a_restart(case, import_edited, tiny_scene):
    def doubled_and_restarted(frames):
        doubled = [each for frame in frames for each in (frame, spoiled(frame, 0.25))][:-1]
        return doubled[:12] + doubled[9:]

    edit_frames(case, "*.bf", doubled_and_restarted)
    assert_frames(import_edited(), tiny_scene, 13)


def test_an_off_schedule_volume_from_an_unstable_run_is_dropped(case, import_edited, tiny_scene):
    edit_frames(case, "*.sf", lambda frames: [*frames[:7], spoiled(frames[6], 0.3, np.nan)])
    edit_frames(case, "*.bf", lambda frames: frames[:7])
    assert_frames(import_edited(), tiny_scene, 7)


def test_zeros_left_by_a_crash_do_not_cost_the_last_frame(case, import_edited, tiny_scene):
    edit_frames(case, "*.?f", lambda frames: [*frames, bytes(3 * len(frames[0]))])
    assert_frames(import_edited(), tiny_scene, 13)


def test_a_frame_that_every_file_skips_is_reported(case, import_edited):
    edit_frames(case, "*.?f", lambda frames: frames[:3] + frames[4:])
    assert "skipped frames in 1 places" in import_edited().scenario.notes[0]


@pytest.mark.parametrize(
    ("pattern", "edit", "cause"),
    [
        ("*.sf", lambda frames: frames[::2], "volumes are 1 s apart, not 0.5 s (set DT_SL3D"),
        ("*.bf", lambda frames: frames[::4], "walls are 2 s apart, not 0.5 s (set DT_BNDF"),
        ("*.bf", lambda frames: [spoiled(frame, 0.1) for frame in frames], "Set DT_SL3D=0.5 and DT_BNDF=0.5"),
        ("tiny_3_2.sf", lambda frames: frames[:3] + frames[4:], "tiny_3_2.sf is damaged: it has no frame at 1.5 s"),
        ("tiny_3_2.sf", lambda frames: [], "tiny_3_2.sf is damaged: it has no complete frame"),
        ("tiny_3_2.sf", lambda frames: [*frames[:-1], spoiled(frames[-1], 0, np.nan)], "a NaN or an infinity at 6 s"),
    ],
)
def test_unusable_frames_are_refused(case, refusal, pattern, edit, cause):
    edit_frames(case, pattern, edit)
    assert cause in refusal()
