import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from copy import copy
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from firenet import (
    Domain,
    FireNetError,
    LossTerm,
    Runtime,
    Scene,
    Simulator,
    ablate,
    load_model,
    load_settings,
    register_loss,
    rollout,
    save_checkpoint,
    train,
)
from firenet.backends.conformance import relative_difference
from firenet.data.windows import read_stored
from firenet.fields import CORE, GAS, Field, FieldSet
from firenet.losses import LOSS_TERMS
from firenet.losses.targets import Targets
from firenet.model.checkpoint import average_models, read_checkpoint
from firenet.scene import write_scene
from firenet.training import hidden_faces
from firenet.training.curriculum import Window
from firenet.training.objective import Objective
from firenet.training.preparation import first_model
from firenet.training.schedule import Sample
from firenet.training.validation import one_step_errors, score
from tests.conftest import DATA
from tests.support import BACKENDS, narrow_model, require_backend

COMMAND = ["-m", "firenet", "train"]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def saved_state(folder):
    saved = read_checkpoint(Path(folder) / "last.safetensors")
    return saved.weights | saved.tensors, {key: value for key, value in saved.notes.items() if "seconds" not in key}


def assert_same_run(one, other):
    (tensors, notes), (other_tensors, other_notes) = saved_state(one), saved_state(other)
    torch.testing.assert_close(tensors, other_tensors, rtol=0, atol=0)
    assert notes == other_notes


def as_file(settings, path):
    path.write_text(yaml.safe_dump(settings.model_dump(mode="json")))
    return path


def outcome(model, scene, settings, window):
    objective = Objective(model, Targets(scene, Domain(scene.scenario, settings)), settings)
    frames = read_stored(scene, [window.start, *window.targets])
    return objective(Sample(0, 0, window, 0, frames), settings.loss.weights)


@pytest.mark.parametrize(
    ("window", "names"),
    [
        (Window("short", 5, 0, 4), "gas faces rms overlap exceedance pooled_heat variance conservation"),
        (Window("long", 2, 5, 3), "dose time_above flux_distribution total_heat coarse_fields conservation"),
        (Window("cold", 0, 3, 1, slot=-1), "cold"),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_each_window_has_its_terms_and_checkpointed_gradients_equal_plain_ones(window, names, quick, tiny_scene):
    gradients = []
    for recompute in (True, False):
        model = narrow_model()
        terms = outcome(
            model, tiny_scene, quick(recompute_steps=recompute, loss__variance=1, loss__rms=1), window
        ).terms
        assert set(terms) == set(names.split())
        gradients.append(torch.autograd.grad(sum(terms.values()), list(model.parameters())))
    assert all(gradient.any() for gradient in gradients[0])
    assert max(map(relative_difference, *gradients)) < 1e-6


def test_a_cold_window_has_no_fire_in_its_free_steps_either(quick, tiny_scene):
    model, window = narrow_model(), Window("cold", 0, 3, 1, slot=-1)
    options = {"precision": "fp32", "extrapolate": True}
    *_, (_, expected) = Simulator(model, tiny_scene.scenario.without_fire(), **options).states(4)
    found = outcome(model, tiny_scene, quick(), window).last_state
    assert relative_difference(found.gas, expected.gas) < 1e-5
    assert relative_difference(found.faces, expected.faces) < 1e-5


def test_a_scene_without_fire_has_no_error_relative_to_its_heat(quick, tiny_scene):
    scene = copy(tiny_scene)
    scene.scenario = scene.scenario.without_fire()
    terms = outcome(narrow_model(), scene, quick(), Window("long", 2, 1, 1)).terms
    assert set(terms) == {"coarse_fields", "dose", "time_above", "flux_distribution"}


def test_a_long_window_is_the_free_rollout_and_then_takes_fds_own_steps_to_its_targets(quick, tiny_scene):
    model, settings, times = narrow_model(), quick(curriculum__long_share=1), tiny_scene.times
    window = settings.curriculum.draw(7, len(tiny_scene), np.random.default_rng(0))
    assert (window.kind, window.free_steps, window.steps) == ("long", 3, 2)
    simulator = Simulator(model, tiny_scene.scenario, device="cpu", precision="fp32")
    *_, (_, state) = simulator.states(3, tiny_scene.frame(window.start), times[window.start])
    for forcing in simulator.domain.forcing.between(times[window.start + 3 : window.start + 6]):
        state = model(state, forcing, simulator.domain)
    ours = outcome(model, tiny_scene, settings, window).last_state
    torch.testing.assert_close((ours.gas, ours.faces), (state.gas, state.faces))


@pytest.mark.parametrize(("bias", "tolerance", "carries_on"), [(0, 0.35, 1), (-9, 0.35, 0), (1, 0.35, 0), (-9, 1, 1)])
def test_a_pushforward_rollout_ends_where_its_fire_has_died_or_flared(bias, tolerance, carries_on, quick, cabin_scene):
    model = load_model("cabin")
    model.gas_head.output.bias.data[GAS["hrrpuv"]] += bias
    found = outcome(
        model, cabin_scene, quick(curriculum__pushforward_tolerance=tolerance), Window("short", 200, 0, 1, 0)
    )
    assert found.strayed != carries_on


def test_a_wider_face_head_starts_as_the_given_one_and_its_new_units_learn(quick, tiny_scene, tmp_path):
    given = narrow_model()
    save_checkpoint(tmp_path / "given.safetensors", given)
    width = given.settings.face_width
    settings = quick(initial_weights=tmp_path / "given.safetensors", model__face_width=width + 5)
    before, after = (
        Simulator(model, tiny_scene.scenario, device="cpu", precision="fp32").forecast(2, tiny_scene.frame(8))
        for model in (given, first_model(settings, CORE))
    )
    torch.testing.assert_close(after, before, rtol=1e-4, atol=1e-4)
    assert load_model(train(settings, until=2).weights).face_head.output.weight[:, width:].all()
    with pytest.raises(FireNetError, match=f"model.face_width={width}"):
        first_model(load_settings(settings, {"model.face_width": width - 1}), CORE)


@pytest.fixture(scope="module")
def without_ground(tiny_scene, tmp_path_factory):
    """`tiny` as import gives it where FDS wrote nothing for the ground."""
    path, faces = tmp_path_factory.mktemp("hidden") / "scene.h5", tiny_scene.scenario.faces
    scenario = replace(tiny_scene.scenario, faces=replace(faces, recorded=faces.obstruction >= 0))
    frames = {name: tiny_scene.read(name) for name in CORE.by_name}
    frames |= {n: np.where(scenario.faces.recorded, frames[n], v) for n, v in scenario.ambient_faces().items()}
    with write_scene(path, scenario, len(tiny_scene), "fds") as writer:
        writer.append(tiny_scene.times, frames)
    with Scene(path) as scene:
        yield scene


def test_faces_that_fds_did_not_write_carry_the_models_own_state(quick, without_ground):
    scene, model = without_ground, narrow_model()
    model.face_head.output.bias.data += 0.3
    hidden = ~scene.scenario.faces.recorded & (scene.scenario.face_properties.fuel_load > 0)
    early, late = (outcome(model, scene, quick(), Window("short", start, 0, 1)).last_state for start in (0, 5))
    assert hidden.any()
    assert late.face_fields["fuel"][hidden].sum() < 0.95 * early.face_fields["fuel"][hidden].sum()


@pytest.mark.parametrize(("refresh", "steps_taken"), [(100, 5 + 1 + 1), (1, 5 + 3 + 5)])
@torch.no_grad()
def test_hidden_faces_start_from_kept_states_until_those_are_stale(refresh, steps_taken, without_ground, monkeypatch):
    monkeypatch.setattr(hidden_faces, "KEPT_EVERY", 2)
    scene, model, steps = without_ground, narrow_model(), []
    model.register_forward_hook(lambda *_: steps.append(1))
    truth = Targets(scene, Domain(scene.scenario, Runtime(device="cpu")))
    hidden = hidden_faces.HiddenFaces(model, truth, refresh)
    replayed, _, again = (hidden.filled(truth.state(frame), frame) for frame in (5, 3, 5))
    assert torch.equal(replayed.faces, again.faces)
    assert len(steps) == steps_taken


def test_training_learns_and_leaves_config_curves_and_best_weights(quick, tiny_scene):
    stages = [{"updates": 120, "steps": 1}]
    settings = quick(
        curriculum={"stages": stages, "input_noise": 0},
        optimiser={"kind": "soap", "learning_rate": 0.02},
        validate_every=60,
    )
    result, folder = train(settings), Path(settings.output)
    assert (result.finished, result.weights) == (True, folder / "best.safetensors")
    assert load_settings(folder / "config.yaml") == settings
    curves = EventAccumulator(str(folder / "curves")).Reload()
    assert [event.step for event in curves.Scalars("loss/gas")] == list(range(20, 121, 20))
    errors = one_step_errors(folder / "last.safetensors", tiny_scene)
    assert all(errors[name] < 1 for name in ("temperature", "u", "v", "w"))
    best = min(curves.Scalars("validation/tiny/score"), key=lambda event: event.value)
    assert read_checkpoint(folder).notes["update"] == best.step
    assert [found["score"] for found in json.loads((folder / "validation.json").read_text()).values()] == [
        pytest.approx(best.value)
    ]


@pytest.mark.parametrize("kind", ["adamw", "soap"])
def test_a_resumed_run_equals_an_uninterrupted_one_bit_for_bit(kind, quick, tmp_path):
    optimiser = {"kind": kind, "averaged_share": 0.5}
    whole = train(quick(optimiser=optimiser, validate_every=4, output=tmp_path / "whole"))
    assert whole.progress.balance.ramp_start is not None
    for until in (1, 3, 6, None):
        resumed = train(quick(optimiser=optimiser, validate_every=4), until=until)
        assert resumed.finished == (until is None)
    assert_same_run(tmp_path / "whole", tmp_path / "run")


def test_signals_and_kills_lose_nothing(quick, tmp_path):
    """With a checkpoint after every update, so that a kill is likely to land in a write."""
    settings = quick(curriculum__scale=3, save_every_s=1e-9, data__workers=1)
    command, last = (
        [sys.executable, *COMMAND, as_file(settings, tmp_path / "run.yaml")],
        tmp_path / "run/last.safetensors",
    )
    whole = subprocess.Popen([*command, f"output={tmp_path / 'whole'}", "data.workers=0"], env=ONE_THREAD)
    for number, status in ((signal.SIGINT, 75), (signal.SIGKILL, -9), (signal.SIGTERM, 75)):
        reached = saved_state(last.parent)[1]["update"] if last.exists() else 0
        process = subprocess.Popen(command, env=ONE_THREAD, start_new_session=True, stderr=subprocess.PIPE, text=True)
        while process.poll() is None and not (last.exists() and saved_state(last.parent)[1]["update"] > reached + 1):
            time.sleep(0.02)
        os.killpg(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == status
    subprocess.run(command, env=ONE_THREAD, check=True)
    assert whole.wait() == 0
    assert_same_run(tmp_path / "whole", tmp_path / "run")
    assert not list(last.parent.glob(".*.partial"))


@pytest.mark.parametrize(("bias", "why"), [(float("nan"), "non-finite"), (60.0, "runaway")])
def test_a_bad_window_never_reaches_the_weights_and_is_counted(bias, why, quick, tmp_path):
    model = narrow_model()
    model.gas_head.output.bias.data[0] = bias
    save_checkpoint(tmp_path / "bad.safetensors", model)
    result = train(quick(initial_weights=tmp_path / "bad.safetensors"))
    assert result.progress.skipped[why] == sum(result.progress.skipped.values()) == 8
    torch.testing.assert_close(
        load_model(result.weights).state_dict(), model.state_dict(), rtol=0, atol=0, equal_nan=True
    )
    assert EventAccumulator(str(tmp_path / "run/curves")).Reload().Scalars(f"skipped/{why}")[-1].value == 8


def test_a_run_that_only_skips_gives_up(quick):
    with pytest.raises(FireNetError, match=r"last 3 updates .* were all skipped \(runaway\)"):
        train(quick(runaway_c=1, give_up_after=3))


def test_fine_tuning_never_replaces_the_weights_that_it_starts_from(quick):
    weights = train(quick(), until=1).weights
    before = weights.read_bytes()
    with pytest.raises(FireNetError, match="its own initial_weights"):
        train(quick(initial_weights=weights), overwrite=True)
    assert weights.read_bytes() == before


def test_a_worker_without_shared_memory_stops_the_run_with_a_mend_and_ends(quick, monkeypatch):
    def full(_tensor):
        raise RuntimeError("No space left on device")

    monkeypatch.setattr(torch.Tensor, "share_memory_", full)
    with pytest.raises(FireNetError, match="/dev/shm") as caught:
        train(quick(data__workers=2))
    assert not multiprocessing.active_children(), f"{caught.value!r}, while it is held, keeps the workers alive"


def test_a_rerun_with_another_fireline_is_no_twin(quick, tiny_scene, tmp_path):
    shutil.copy(tiny_scene.path, tmp_path / "stronger.h5")
    with h5py.File(tmp_path / "stronger.h5", "r+") as file:
        file["scenario/sources/0/values"][...] = 3 * file["scenario/sources/0/values"][...]
    with pytest.raises(FireNetError, match=r"stronger\.h5 is not a rerun"):
        train(quick(twins=tmp_path / "stronger.h5"))


def test_another_run_is_not_overwritten_unasked(quick, tmp_path):
    train(quick(), until=1)
    before = (tmp_path / "run/last.safetensors").read_bytes()
    with pytest.raises(FireNetError, match=r"other settings: seed, loss.gas"):
        train(quick(seed=1, loss__gas=2))
    assert (tmp_path / "run/last.safetensors").read_bytes() == before
    assert train(quick(seed=1), overwrite=True, until=0).progress.update == 0


@pytest.mark.parametrize(
    "changes",
    [{"scenes": ["nowhere.h5"]}, {"backend": "none"}, {"twins": ["cabin"]}, {"initial_weights": "none"}],
    ids=str,
)
def test_bad_input_leaves_no_run_folder(changes, quick, tmp_path):
    with pytest.raises(FireNetError, match=r"nowhere|none|cabin"):
        train(quick(**changes))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("backend", BACKENDS)
def test_weights_trained_on_one_backend_run_on_the_others(backend, quick, tiny_scene):
    for name in BACKENDS:
        require_backend(name)
    weights, start = train(quick(backend=backend), until=3).weights, tiny_scene.frame(8)
    steps = [
        torch.tensor(Simulator(weights, tiny_scene.scenario, name, precision="fp32").forecast(1, start)["w"])
        for name in BACKENDS
    ]
    assert load_model(weights).gas_head.output.weight.any()
    assert max(relative_difference(step, steps[0]) for step in steps) < 1e-5


def test_held_out_scenes_are_scored_and_do_not_touch_the_weights(quick, tiny_scene, tiny_terrain_scene, tmp_path):
    (tmp_path / "scenes").mkdir()
    for name, scene in (("a", tiny_scene), ("b", tiny_terrain_scene), ("c", tiny_scene)):
        shutil.copy(scene.path, tmp_path / f"scenes/{name}.h5")
    data = {"cached_scenes": 1, "updates_per_visit": 2}
    train(quick(scenes=tmp_path / "scenes", validation_scenes=tmp_path / "scenes/c.h5", validate_every=8, data=data))
    train(quick(scenes=tmp_path / "scenes/[ab].h5", output=tmp_path / "without", data=data))
    assert [Path(name).name for name in json.loads((tmp_path / "run/validation.json").read_text())] == ["c.h5"]
    torch.testing.assert_close(saved_state(tmp_path / "run")[0], saved_state(tmp_path / "without")[0], rtol=0, atol=0)
    assert len(list((tmp_path / "without/tables").iterdir())) == 2


def test_two_ranks_make_the_update_of_one_process_given_both_windows_and_resume(
    quick, tiny_scene, tiny_terrain_scene, tmp_path
):
    settings = quick(scenes=[tiny_scene.path, tiny_terrain_scene.path], windows_per_update=2, validate_every=8)
    script = tmp_path / "ranks.py"
    config = as_file(settings, tmp_path / "run.yaml")
    script.write_text(
        "import torch.distributed, firenet\ntorch.distributed.init_process_group('gloo')\n"
        f"for until in (3, None):\n    firenet.train({str(config)!r}, until=until)\n"
        "torch.distributed.destroy_process_group()\n"
    )
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run(
        [*launch, script],
        env=ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else ONE_THREAD,
        check=True,
        timeout=200,
    )
    train(settings, {"output": tmp_path / "one"})
    (two, two_notes), (one, one_notes) = saved_state(tmp_path / "run"), saved_state(tmp_path / "one")
    assert one["replay/0/0/place"][0] != one["replay/1/0/place"][0], "the two windows should come from different scenes"
    assert two_notes["update"] == one_notes["update"] == 8
    assert max(relative_difference(two[name], one[name]) for name in one if "lowest" not in name) < 1e-3


def test_an_ablation_gives_one_row_for_each_arm_and_seed_and_resumes(quick, tmp_path):
    arguments = quick(curriculum__stages=[{"updates": 2, "steps": 1}]), {"loss.faces": [0, 0.5]}, tmp_path / "study"
    first = ablate(*arguments, seeds=[0])
    rows = ablate(*arguments, seeds=[0, 1])
    assert rows[:2] == first
    assert [(row["loss.faces"], row["seed"]) for row in rows] == [(0, 0), (0.5, 0), (0, 1), (0.5, 1)]
    assert len({row["house_dose_ratio"] for row in rows}) == 4
    assert json.loads((tmp_path / "study/table.json").read_text()) == rows


def test_a_prediction_among_the_scenes_is_refused(quick, tiny_scene, tmp_path):
    rollout(tiny_scene, narrow_model(), tmp_path / "prediction.h5", steps=2).close()
    with pytest.raises(FireNetError, match=r"prediction\.h5 is a prediction"):
        train(quick(scenes=[tiny_scene.path, tmp_path]))


def test_a_config_that_lies_in_its_runs_folder_stays_as_written(quick, tmp_path):
    (tmp_path / "run").mkdir()
    config = as_file(quick(), tmp_path / "run/config.yaml")
    config.write_text(written := "# mine\n" + config.read_text())
    assert train(config, until=1).progress.update == 1
    assert config.read_text() == written


def curve(folder, name):
    return [event.value for event in EventAccumulator(str(Path(folder) / "curves")).Reload().Scalars(name)]


@pytest.fixture
def own_terms(monkeypatch):
    monkeypatch.setattr(LOSS_TERMS, "registered", dict(LOSS_TERMS.registered))


def test_a_term_of_ones_own_is_balanced_and_its_curve_is_the_mean_over_its_windows(own_terms, quick, tmp_path):
    seen = []

    def squared_w(predicted, true, context):
        seen.append((predicted.states[-1]["w"] - true.states[-1]["w"]).square().mean() + len(seen))
        return seen[-1]

    def weights(name, factor, **changes):
        register_loss(LossTerm("mine", lambda *given: factor * squared_w(*given), ["short"], 2.0, "window"))
        seen.clear()
        result = train(quick(windows_per_update=2, curriculum__long_share=1, output=tmp_path / name, **changes))
        return load_model(result.weights).gas_head.output.weight

    plain, rescaled = weights("a", 1.0), weights("b", 1024.0)
    assert len(seen) == 2 * 6, "the two long updates are not its kind"
    assert curve(tmp_path / "b", "loss/mine") == [pytest.approx(1024 * float(torch.stack(seen).mean().detach()))]
    torch.testing.assert_close(rescaled, plain)
    assert relative_difference(weights("c", 1.0, loss__mine=0), plain) > 1e-3
    assert not seen


def test_a_run_resumes_only_with_its_own_terms(own_terms, quick):
    train(quick(), until=1)
    register_loss(LossTerm("mine", lambda predicted, true, _: (predicted.gas - true.gas).mean(0)))
    with pytest.raises(FireNetError, match=r"other loss terms \(mine\)"):
        train(quick())
    with pytest.raises(FireNetError, match="'mine' did not give one number"):
        train(quick(), overwrite=True)
    with pytest.raises(FireNetError, match="serves 'short'"):
        register_loss(LossTerm("other", print, "short"))


def test_a_given_model_with_dropout_and_frozen_parts_trains_and_resumes_bit_for_bit(quick, tmp_path):
    def model():
        model = narrow_model()
        model.network.encoder[0][0].activation = torch.nn.Dropout(0.3)
        model.network.widen.requires_grad_(False)
        return model

    settings = quick(optimiser__kind="soap", validate_every=4, model__preset="full")
    train(settings, {"output": tmp_path / "whole"}, model=(trained := model()))
    train(settings, until=3, model=model())
    with pytest.raises(FireNetError, match="into=model"):
        train(settings, {"model": dict(trained.settings)})
    train(settings, model=model())
    assert_same_run(tmp_path / "whole", tmp_path / "run")
    assert torch.equal(trained.network.widen[0].weight, model().network.widen[0].weight)
    assert not torch.equal(trained.network.narrow[0].weight, model().network.narrow[0].weight)


def test_the_score_costs_a_false_fire_as_much_as_a_missed_one_and_a_tiny_miss_next_to_nothing():
    quiet = {"heat_released": 5e5, "house_dose": 900.0, "time_above_40": 0.0}
    fire, flicker = quiet | {"time_above_40": 2000.0}, quiet | {"time_above_40": 0.5}
    assert score(fire, quiet) == score(quiet, fire) > 100 * score(quiet, flicker) > score(quiet, quiet) == 0
    assert score(fire | {"time_above_40": 2200.0}, fire) == pytest.approx(np.log(1.1) / 3, rel=1e-3)
    assert score(fire | {"house_dose": np.nan}, fire) == pytest.approx(10 / 3)


def test_a_run_that_0_3_0_stopped_ends_where_0_3_0_ended_it(tmp_path, monkeypatch):
    shutil.unpack_archive(DATA / "run_0.3.0.tar.xz", tmp_path, filter="data")
    shutil.copy(DATA / "format_1.h5", tmp_path)
    monkeypatch.chdir(tmp_path)
    best = read_checkpoint("stopped/best.safetensors").weights
    result = train("stopped/config.yaml")
    (ours, _), (theirs, notes) = saved_state("stopped"), saved_state("whole")
    assert result.settings.loss.smallest_total_size == result.settings.loss.mean_heat == 0
    assert (result.finished, result.progress.best_update) == (True, notes["best_update"])
    assert result.progress.balance.sums == pytest.approx(notes["balance"]["sums"], rel=1e-2)
    assert {name for name in ours if not name.startswith("latest/")} == theirs.keys()
    assert relative_difference(ours["gas_head.output.weight"], theirs["gas_head.output.weight"]) < 1e-2
    torch.testing.assert_close(read_checkpoint(result.weights).weights, best)


def test_overwriting_keeps_the_old_run_until_every_frame_has_been_read(quick, tiny_scene, tmp_path):
    settings = quick(scenes=shutil.copy(tiny_scene.path, tmp_path / "scene.h5"))
    before = train(settings, until=1).weights.read_bytes()
    with h5py.File(tmp_path / "scene.h5", locking=False) as file:
        offset = file["frames/fuel"].id.get_chunk_info(11).byte_offset
    with (tmp_path / "scene.h5").open("r+b") as file:
        file.seek(offset)
        file.write(b"damage")
    with pytest.raises(FireNetError, match=r"scene\.h5 is damaged"):
        train(settings, overwrite=True)
    assert (tmp_path / "run/last.safetensors").read_bytes() == before


def test_a_scene_that_was_replaced_under_a_stopped_run_is_noticed(quick, tiny_scene, tiny_terrain_scene, tmp_path):
    settings = quick(scenes=shutil.copy(tiny_scene.path, tmp_path / "scene.h5"))
    train(settings, until=1)
    Path(shutil.copy(tiny_terrain_scene.path, tmp_path / "new.h5")).replace(tmp_path / "scene.h5")
    with pytest.raises(FireNetError, match=r"scene\.h5 is not the scene that .* was trained with"):
        train(settings)
    Path(shutil.copy(tiny_scene.path, tmp_path / "new.h5")).replace(tmp_path / "scene.h5")
    assert train(settings).finished


def test_a_model_that_cannot_fit_is_refused_before_anything_is_written(quick, tmp_path, monkeypatch):
    monkeypatch.setattr("firenet.memory.available_bytes", lambda: 8 * 10**9)
    with pytest.raises(FireNetError, match="The network needs about"):
        train(quick(model__widths=[1024], model__depths=[16]))
    with pytest.raises(FireNetError, match="windows of 20 steps, needs about"):
        train(quick(scenes="cabin", curriculum__stages=[{"updates": 1, "steps": 20}], windows_per_update=4000))
    assert not (tmp_path / "run").exists()


def test_one_ablation_compares_norms_activations_and_levels(quick, tmp_path):
    arms = [{}, {"model.norm": "group"}, {"model.activation": "relu"}, {"model.levels": [4, 16]}]
    rows = ablate(quick(curriculum__stages=[{"updates": 2, "steps": 1}]), arms, tmp_path / "study", seeds=[0])
    networks = [load_model(row["weights"]).network for row in rows]
    assert len({repr(network) for network in networks}) == len({row["score"] for row in rows}) == 4
    assert [len(network.encoder) for network in networks] == [4, 4, 4, 3]


def test_fields_beyond_the_core_ones_are_learned_where_the_scenes_hold_them(quick, tiny_scene, tmp_path):
    soot = Field("soot", "corner", "change", "Y_s", "kg/kg", "SOOT MASS FRACTION", "Y_soot", 1e-4, 2**-20, 0.0)
    char = Field("char", "face", "absolute", "m_c", "kg/m2", "SURFACE DENSITY", "dens", 0.1, 2**-12, 0.0)
    frames = {name: tiny_scene.read(name) for name in CORE.by_name}
    frames |= {"soot": 0.02 * frames["mixture_fraction"], "char": 3 * frames["burning_rate"]}
    fields = FieldSet.of([*CORE.gas, soot, *CORE.wall, char])
    with write_scene(sooty := tmp_path / "sooty.h5", tiny_scene.scenario, 13, "fds", fields=fields) as writer:
        writer.append(tiny_scene.times, frames)
    weights = train(quick(scenes=sooty, validate_every=8)).weights
    assert load_model(weights).fields == fields
    from_older_scene = rollout(tiny_scene, weights, tmp_path / "a.h5", steps=2)
    assert min(from_older_scene.read(name, 2).max() for name in ("soot", "char")) > 0
    assert rollout(sooty, "cabin", tmp_path / "b.h5", steps=1).fields == CORE
    for number, changes in enumerate([{"scenes": [sooty, tiny_scene.path]}, {"scenes": sooty, "extra_fields": []}]):
        assert load_model(train(quick(output=tmp_path / str(number), **changes), until=1).weights).fields == CORE
    with pytest.raises(FireNetError, match=r"tiny\.h5 lacks the field soot"):
        train(quick(initial_weights=weights, output=tmp_path / "tuned"))


def test_runs_that_differ_in_what_the_network_cannot_see_are_named_first(quick, tiny_scene, tmp_path, caplog):
    other = replace(tiny_scene.scenario, input_text=tiny_scene.scenario.input_text.replace("A=1040.", "A=104."))
    with write_scene(tmp_path / "slow.h5", other, 13, "fds") as writer:
        writer.append(tiny_scene.times, {name: tiny_scene.read(name) for name in CORE.by_name})
    train(quick(), until=0)
    assert not caplog.text
    train(quick(scenes=[tiny_scene.path, tmp_path / "slow.h5"], output=tmp_path / "both"), until=0)
    assert "cannot see" in caplog.text
    assert "slow.h5" in caplog.text


def test_local_ranks_train_as_one_process_does_and_pass_on_a_refusal(quick, tmp_path):
    settings = quick(windows_per_update=2, curriculum__pointwise_steps=2, curriculum__cold_share=0.3)
    two, one = train(settings, ranks=2), train(settings, {"output": tmp_path / "one"})
    assert two.finished
    assert relative_difference(*(load_model(run.weights).gas_head.output.weight for run in (two, one))) < 1e-3
    with pytest.raises(FireNetError, match="other settings: seed"):
        train(settings, {"seed": 1}, ranks=2)


def test_held_out_scenes_are_scored_even_without_validation_during_the_run(quick, tiny_terrain_scene, tmp_path):
    assert train(quick(validation_scenes=tiny_terrain_scene.path)).progress.best_update == 8
    assert list(json.loads((tmp_path / "run/validation.json").read_text())) == [str(tiny_terrain_scene.path)]


def test_fine_tuning_takes_the_shape_of_its_weights_and_says_when_it_did_harm(tiny_scene, tmp_path, capsys, caplog):
    held_out = shutil.copy(tiny_scene.path, tmp_path / "held_out.h5")
    changes = {"scenes": tiny_scene.path, "validation_scenes": held_out, "output": tmp_path / "run", "data.workers": 0}
    result = train("finetune", changes | {"curriculum.scale": 0.002, "optimiser.learning_rate": 0.05})
    assert result.settings.model == load_model("general").settings
    before, after = result.progress.initial["score"], result.progress.best_score
    assert f"score: {before:.3f} → {after:.3f}" in capsys.readouterr().err
    assert "made the score worse" in caplog.text


def test_the_weights_that_are_kept_are_the_mean_of_those_that_were_trained(quick, tmp_path):
    plain = [load_model(train(quick(output=tmp_path / "plain"), until=update).weights) for update in (1, 2, 3)]
    result = train(quick(optimiser__averaged_share=1), until=3)
    torch.testing.assert_close(load_model(result.weights).state_dict(), average_models(plain).state_dict())


def test_a_gpu_that_torch_cannot_use_is_not_passed_over_in_silence(quick, tmp_path, monkeypatch, capsys):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr("firenet.data.runtime.DEVICE_FILES", tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.raises(FireNetError, match=r"cannot use it.*device=cpu"):
        train(quick(device=None))
    train(quick(device="cpu"), until=0)
    assert "threads, in fp32" in capsys.readouterr().err
