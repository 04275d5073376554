import csv
import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch

import firenet
from firenet import Design, FireNetError, Simulator, load_model, predict, predict_outcome, save_checkpoint
from firenet.data.calibration import Calibration, HeldOutRun, ignition_probability
from firenet.data.member import Member
from firenet.model.checkpoint import calibration_of
from firenet.prediction.designs import dose_change
from firenet.prediction.ensemble import MOST_MEMBERS, lattice_shift
from tests.support import knowing, narrow_model

DOSE, OPTIONS = "house_dose_mj", {"device": "cpu", "precision": "fp32"}


@pytest.fixture(scope="module")
def lot():
    return Design("examples/cabin.fds")


@pytest.fixture(scope="module")
def two(lot):
    designs = [lot, lot.move_fireline(12).named("<b>$near$")]
    return predict(designs, "general", members=2, steps=8, extrapolate=True, **OPTIONS)


def test_the_first_member_is_the_single_rollout_and_the_others_differ(two, lot, tmp_path):
    alone = predict_outcome(Simulator("general", lot.scenario, **OPTIONS), 8)
    assert alone.keys() <= two[0].keys()
    first, second = two[0]["members"][DOSE]
    assert first == alone[DOSE] != second
    assert two[0][DOSE] == pytest.approx((first + second) / 2)
    scene = firenet.rollout(lot, "general", tmp_path / "out.h5", 8, **OPTIONS)
    flux = scene.read("net_flux")[:, lot.scenario.faces.is_house].max(axis=1)
    assert (alone["peak_flux_kw_m2"], alone["peak_flux_s"]) == (pytest.approx(flux.max()), scene.times[flux.argmax()])


def test_the_walls_and_the_roof_share_out_the_dose(two):
    for row in two:
        assert sum(part["dose_mj"] for part in row["parts"]) == pytest.approx(row[DOSE])
    assert two[0]["dose_change"] is None
    assert two[1]["dose_change"]["ratio"] == pytest.approx(two[1][DOSE] / two[0][DOSE])


def test_a_batch_of_members_gives_what_they_give_alone(two, lot, monkeypatch):
    monkeypatch.setattr("firenet.prediction.outcomes.BATCH_CORNERS", {"cpu": 10**6})
    (batched,) = predict(lot, "general", members=2, steps=8, **OPTIONS)
    assert batched["members"][DOSE] == pytest.approx(two[0]["members"][DOSE], rel=1e-3)


def test_shifted_lattices_hold_all_the_gas_and_no_two_are_alike(tiny_scene):
    member = Member.of(tiny_scene.scenario)
    for level in member.shifted((5.0, 11.0)).tables.levels:
        assert level.volumes.sum() == pytest.approx(member.tables.volumes.sum())
    assert len({lattice_shift(number) for number in range(MOST_MEMBERS)}) == MOST_MEMBERS
    assert len({tuple(np.mod(lattice_shift(number), 4)) for number in range(16)}) == 16


def test_the_report_shows_names_as_text_and_says_what_made_it(two, tmp_path):
    firenet.write_design_report(two, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;$near$" in page
    assert "<b>" not in page
    assert two[0]["weights_checksum"][:12] in page
    assert (page.count("data:image/png"), page.count("west wall")) == (3, 2)
    assert len(repr(two)) < 1500
    assert two[1:].ensembles == two.ensembles[1:]


def test_every_design_is_checked_before_any_is_run(lot, monkeypatch):
    monkeypatch.setattr(Simulator, "states", None)
    with pytest.raises(firenet.ExtrapolationError, match="in wind 20 m/s"):
        firenet.sweep_designs(lambda speed: lot.with_wind(speed, 270), {"speed": [4, 20]}, "general")


@pytest.mark.parametrize(
    ("doses", "agree", "resolved"),
    [
        ([30, 61, 89, 120], True, True),
        ([15, 31, 44, 60], True, False),
        ([300, 2, 900, 20], False, False),
        ([10, 20, 30, 40], False, False),
    ],
)
def test_a_change_is_resolved_beyond_the_members_scatter_and_their_known_error(doses, agree, resolved):
    twofold = HeldOutRun(name="", seconds=60, true={DOSE: 200}, members={DOSE: (100,) * 4})
    first, other = (
        {DOSE: np.mean(own), "members": {DOSE: own}, "house_dose_interval_mj": [0, 1]}
        for own in ([10, 20, 30, 40], doses)
    )
    change = dose_change(other, first, Calibration(weights_checksum="", members=4, runs=[twofold] * 9))
    assert (change["members_agree"], change["resolved"]) == (agree, resolved)
    assert dose_change(other, first, None)["resolved"] is None


def drawn_run(random):
    """An ensemble that is biased, and too sure of itself."""
    true = 10 ** random.uniform(0, 2.5)
    members = 1.3 * true * np.exp(0.4 * random.standard_t(3) + 0.1 * random.normal(size=4))
    return HeldOutRun(name="", seconds=60, true={DOSE: true}, members={DOSE: tuple(members)})


@pytest.mark.parametrize("members", [1, 4])
def test_intervals_hold_the_truth_nine_times_in_ten_however_wrong_the_ensemble(members):
    random, held = np.random.default_rng(0), []
    for _ in range(1500):
        *runs, new = (drawn_run(random) for _ in range(20))
        calibration = Calibration(weights_checksum="", members=4, runs=runs)
        low, high = calibration.interval(DOSE, new.members[DOSE][:members])
        held.append(low <= new.true[DOSE] <= high)
    assert np.mean(held) == pytest.approx(0.9, abs=0.025)
    assert Calibration(weights_checksum="", members=4, runs=runs[:8]).interval(DOSE, [1.0]) is None


def test_the_probability_of_ignition_is_how_often_fds_lit_where_the_members_said_the_same():
    def run(true, members):
        return HeldOutRun(name="", seconds=60, true={"ignites": true}, members={"ignites": members})

    runs = [run(1, (0, 0))] * 30 + [run(0, (0, 0))] * 70 + [run(1, (1, 1))] * 100
    calibration = Calibration(weights_checksum="", members=2, runs=runs)
    found = [ignition_probability(members, calibration) for members in ((0, 0), (0, 1), (1, 1))]
    assert found == pytest.approx([0.3, 0.5, 1], abs=0.01)


@pytest.fixture(scope="module")
def held_out(tiny_scene, tmp_path_factory):
    """Weights that another input trained, and nine runs whose fluxes are multiples of `tiny`'s."""
    folder = tmp_path_factory.mktemp("held_out")
    for number in range(9):
        with h5py.File(shutil.copy(tiny_scene.path, folder / f"={number}.h5"), "r+") as file:
            file["frames/net_flux"][...] = (number + 1) * file["frames/net_flux"][...]
    trained = replace(tiny_scene.scenario, input_text=tiny_scene.scenario.input_text + "another")
    save_checkpoint(folder / "plain.safetensors", knowing(narrow_model(head_size=0.01), trained))
    firenet.calibrate(folder / "plain.safetensors", folder, folder / "calibrated.safetensors", members=1)
    return folder


def test_only_calibrated_weights_give_intervals_and_only_where_the_calibration_holds(held_out, tiny_scene):
    def row(weights, **options):
        return predict(tiny_scene, held_out / f"{weights}.safetensors", members=2, **options)[0]

    largest = firenet.prediction.outcome(firenet.evaluation.measure(held_out / "=8.h5"))[DOSE]
    calibrated = row("calibrated")
    assert (calibrated["house_dose_interval_mj"][1], calibrated["warnings"]) == (pytest.approx(largest), [])
    for found, why in ((row("plain"), "not calibrated"), (row("calibrated", steps=3), "runs of 6 s, not of 1.5 s")):
        assert found["house_dose_interval_mj"] is None
        assert why in found["warnings"][0]


def test_a_calibration_is_lost_when_the_weights_change(held_out, tmp_path):
    model = load_model(held_out / "calibrated.safetensors")
    assert calibration_of(model)
    with torch.no_grad():
        model.gas_head.output.bias[0] += 1e-3
    save_checkpoint(tmp_path / "changed.safetensors", model)
    assert firenet.describe_weights(tmp_path / "changed.safetensors")["calibration"] is None


def test_runs_that_trained_the_weights_cannot_calibrate_them(held_out, tiny_scene, tmp_path, caplog):
    with pytest.raises(FireNetError, match="at least 9 held-out runs, and 0 of the 9"):
        firenet.calibrate(knowing(narrow_model(), tiny_scene.scenario), held_out, tmp_path / "out.safetensors")
    assert "it trained these weights" in caplog.text


def test_many_runs_give_a_table_a_plot_and_a_baseline(held_out, tiny_scene, tmp_path):
    errors = firenet.evaluate_weights(held_out / "calibrated.safetensors", held_out, tiny_scene.path, members=1)
    dose = firenet.prediction.outcome(firenet.evaluation.measure(tiny_scene))[DOSE]
    assert [row["fds_house_dose_mj"] for row in errors.rows] == pytest.approx(dose * np.arange(1, 10))
    assert [row["baseline_house_dose_mj"] for row in errors.rows] == pytest.approx([dose] * 9)
    assert errors.summary[0]["baseline_worst_factor"] == pytest.approx(np.exp(np.arcsinh(9 * dose) - np.arcsinh(dose)))
    assert errors.summary[0]["intervals"] == 0, "a run is never judged by an interval that it helped to set"
    json.dumps(errors.to_json())
    errors.write_csv(tmp_path / "errors.csv")
    assert next(csv.DictReader((tmp_path / "errors.csv").read_text().splitlines()))["scene"] == "'=0"
    firenet.write_parity_plot(errors, tmp_path / "parity.png")
    assert (tmp_path / "parity.png").read_bytes().startswith(b"\x89PNG")
