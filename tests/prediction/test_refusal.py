"""A prediction is right, or refused, or marked."""

import json
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import firenet
from firenet import ExtrapolationError, FireNetError, Simulator, load_model, predict_outcome, read_scenario, rollout
from firenet.cli import app
from firenet.data import ranges
from firenet.data.ranges import TrainedRanges
from firenet.fields import GAS
from firenet.prediction.watch import FireWatch
from firenet.scene.forcing import Ramp
from tests.conftest import DATA, SHARED_CASES

CABIN = Path("examples/cabin.fds").read_text()
HOUSE = "XB=23,29,5,11,0,4, SURF_ID='INERT'"
TREE = """&SURF ID='leaf', MATL_ID='dry plant', MOISTURE_CONTENT=0.9, SURFACE_VOLUME_RATIO=4000., LENGTH=0.05,
      GEOMETRY='CYLINDRICAL' /
&PART ID='leaf', SURF_ID='leaf', STATIC=T, DRAG_COEFFICIENT=2.8 /
&INIT PART_ID='leaf', XB=19,22,11,14,2,6, N_PARTICLES_PER_CELL=1, CELL_CENTERED=T, MASS_PER_VOLUME=3., DRY=T /
"""
GUST = "".join(f"&RAMP ID='gust', T={t}, F={f} /\n" for t, f in ((30, 1), (30.5, 3), (31, 1)))
SHEAR = "&RAMP ID='shear', Z=0, F=0.2 /\n&RAMP ID='shear', Z=10, F=1 /\n"


@pytest.fixture(scope="module")
def general():
    return load_model("general")


@pytest.fixture
def edited(tmp_path):
    def edit(old, new, added=""):
        assert old in CABIN
        (tmp_path / "edited.fds").write_text(added + CABIN.replace(old, new))
        return tmp_path / "edited.fds"

    return edit


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (("HRRPUV=900.", "HRRPUV=9000."), r"heat source: strength \(kW/m³\) is 9,000; .* trained on 717 to 1,119"),
        (("HRRPUV=900.", "HRRPUV=90."), r"heat source: strength \(kW/m³\) is 90;"),
        (("XB=2,4,1,15,0,1", "XB=2,12,1,15,0,1"), "peak power"),
        (("T=19., F=1. /\n&RAMP ID='fireline', T=20.", "T=59., F=1. /\n&RAMP ID='fireline', T=60."), "duration"),
        (("TMP_FRONT=696.", "TMP_FRONT=1200."), "ignitors: temperature"),
        (("&INIT PART_ID='ignitor'", "!"), r"ignitors: whole surface \(m²\) is 0"),
        (("&VENT XB=2,14,-4,20", "&VENT XB=10,14,-4,20"), "hold no fuel is 1"),
        (("SPEED=4.5", "SPEED=4.5, RAMP_SPEED_T='gust'", GUST), r"wind speed 10 m up \(m/s\) is 4.5 to 13.5"),
        (("SPEED=4.5", "SPEED=4.5, RAMP_SPEED_Z='shear'", SHEAR), "speed at other heights"),
        (("F=26", "F=8"), "angle to the line from the fire to the house"),
        (("T=140., F=261.3", "T=140., F=290"), "turn over the run"),
        (("&VENT DB='YMIN'", "!"), "not open"),
        (("TMPA=20.", "TMPA=-10."), "ambient temperature"),
        (("T_END=200.", "T_END=600."), r"length of the run \(s\) is 600; .* 30 to 200"),
        (("&TAIL", "", TREE), r"vegetation: largest density \(kg/m³\) is 3"),
        (("&TAIL", "&OBST XB=6,12,0,16,0,2, SURF_IDS='grass','INERT','INERT' /"), "height of the terrain"),
        ((HOUSE, HOUSE.replace(",4,", ",14,")), "tallest building"),
        (
            (HOUSE, HOUSE.replace("INERT", "w"), "&SURF ID='w', MATL_ID='soil', THICKNESS=.1 /\n"),
            "walls without fuel: den",
        ),
        ((HOUSE, HOUSE.replace("INERT", "w"), "&SURF ID='w', TMP_FRONT=200. /\n"), "held temperature above ambient"),
        ((HOUSE, HOUSE.replace("INERT", "w"), "&SURF ID='w', MATL_ID='dry plant', THICKNESS=.02 /\n"), "that pyrolyse"),
        (("(1)=0.05", "(1)=0.2"), r"ground fuel: moisture \(kg/kg\) is 0.2"),
        (("EMISSIVITY=0.95", "EMISSIVITY=0.5"), "burning buildings: emissivity"),
        (("HRRPUA=600.", "HRRPUA=200."), "burning buildings: peak release"),
        (("IGNITION_TEMPERATURE=371.", "IGNITION_TEMPERATURE=250."), "ignition temperature"),
        (("A=1040.", "A=104."), r"\bA\b.*104\b.*1040"),
        (("HEAT_OF_REACTION=418.", "HEAT_OF_REACTION=2000."), "HEAT_OF_REACTION.*2000"),
        (("17500., RADIATIVE_FRACTION=0.35", "17500., RADIATIVE_FRACTION=0.1"), r"RADIATIVE_FRACTION.*0\.1"),
    ],
    ids=lambda value: value[1][:30] if isinstance(value, tuple) else "",
)
def test_what_the_weights_never_met_is_refused_by_name(edit, says, edited, general):
    with pytest.raises(ExtrapolationError, match=says):
        predict_outcome(Simulator(general, read_scenario(edited(*edit))))


@pytest.mark.parametrize(
    "edit",
    [
        ("&TAIL", "&TAIL"),
        ("XB=2,14,-4,20", "XB=2.3,13.6,-3.4,19.5"),
        ("XB=17,21,5,10,0,3", "XB=17.2,20.6,5.3,9.7,0,2.7"),
        ("&OBST ID='shed 1'", "!"),
        ("'dry plant'", "'straw'"),
        ("&INIT", "!"),
        ("T_END=200.", "T_END=12."),
    ],
    ids=str,
)
def test_what_they_know_raises_no_alarm(edit, edited, general):
    scenario = read_scenario(edited(*edit))
    assert Simulator(general, scenario).beyond_training(scenario.steps) == [[]]


def test_the_shared_lots_and_designs_are_known(shared_case, general):
    inputs = [shared_case(name) / f"{name}.fds" for name in ("lot_a", "lot_b", "lot_c", "wide", "yard")]
    for scenario in map(read_scenario, [*inputs, *SHARED_CASES.parent.glob("what_if/*.fds")]):
        assert Simulator(general, scenario).beyond_training(scenario.steps) == [[]]


def test_an_input_channel_without_a_range_is_an_error(monkeypatch, tiny_scene):
    monkeypatch.setattr(ranges, "STATIC_CHANNELS", (*ranges.STATIC_CHANNELS, "slope"))
    with pytest.raises(KeyError, match="slope"):
        TrainedRanges.of(tiny_scene.scenario)


def test_a_wind_that_veers_counts_with_its_full_speed(tiny_scene):
    steady = tiny_scene.scenario.with_wind(6, 0)
    veering = replace(steady, wind=steady.wind.model_copy(update={"direction": Ramp(x=(0, 6), y=(0, 180))}))
    assert TrainedRanges.of(veering).spans["wind speed 10 m up (m/s)"] == pytest.approx((6, 6))


def test_every_way_to_predict_refuses_by_default_and_marks_its_result_otherwise(edited, tmp_path):
    path, output = edited("SPEED=4.5", "SPEED=12"), tmp_path / "out.h5"
    simulator, line = Simulator("general", read_scenario(path)), "wind speed 10 m up (m/s) is 12; the weights were "
    ways = [
        lambda **given: rollout(path, "general", output, steps=1, **given).provenance.extrapolated,
        lambda **given: predict_outcome(simulator, 1, **given)["extrapolated"],
        lambda **given: firenet.sweep_wind("cabin", "general", [4, 12], [262], 1, **given)[1]["extrapolated"],
    ]
    for predict in (*ways, lambda: simulator.run(1), lambda: simulator.forecast(1)):
        with pytest.raises(ExtrapolationError, match=r"is 12; .* 2\.2 to 6\.6\n.*--extrapolate"):
            predict()
    assert not output.exists()
    assert [list(predict(extrapolate=True)) for predict in ways] == [[f"{line}trained on 2.2 to 6.6"]] * 3
    with pytest.raises(ExtrapolationError):  # a prediction is no truth to be judged by
        rollout(output, "general", tmp_path / "again.h5")


def test_an_fds_run_may_always_be_rolled_out_and_the_prediction_names_its_weights(tiny_scene, tmp_path):
    made_by = rollout(tiny_scene, "general", tmp_path / "out.h5", steps=1).provenance
    assert "domain height (m) is 8; the weights were trained on 25.6 to 64" in made_by.extrapolated
    assert (made_by.weights, made_by.firenet_version) == ("general", version("firenet"))
    checksums = [firenet.describe_weights(name)["checksum"] for name in ("general", "cabin")]
    assert made_by.weights_checksum == checksums[0] != checksums[1]


def test_weights_of_0_3_0_predict_once_their_ranges_are_recorded(tmp_path):
    scenario, old = firenet.open_scene(DATA / "format_1.h5").scenario, DATA / "format_2.safetensors"
    with pytest.raises(ExtrapolationError, match="firenet record-ranges"):
        predict_outcome(Simulator(old, scenario))
    new = firenet.record_ranges(old, DATA / "format_1.h5", tmp_path / "new.safetensors")
    ours, theirs = (
        predict_outcome(Simulator(new, scenario)),
        predict_outcome(Simulator(old, scenario), extrapolate=True),
    )
    assert ours["extrapolated"] == []
    assert (ours["house_dose_mj"], ours["weights_checksum"]) == (theirs["house_dose_mj"], theirs["weights_checksum"])


def test_info_shows_the_trained_ranges_and_an_inputs_forcing():
    def info(*arguments):
        return CliRunner().invoke(app, ["info", *arguments], catch_exceptions=False).stdout

    assert json.loads(info("general", "--json"))["trained_ranges"]["wind speed 10 m up (m/s)"] == [2.2, 6.6]
    assert "2.2 to 6.6" in info("general")
    both = json.loads(info("cabin", "--json"))
    assert (both["frames"], both["weights"]["model"]["network"]) == (401, "unet")
    assert json.loads(info("examples/cabin.fds", "--json"))["source_energy_mj"] == pytest.approx(0.9 * 28 * 19)
    assert "house 1" in info("examples/cabin.fds")


def test_a_prediction_ends_once_its_fire_is_out_and_its_walls_have_cooled(general, tmp_path):
    """In this wind FDS's fire dies too, and gives the house 2 MJ."""
    scenario = read_scenario("examples/cabin.fds").with_wind(6, 270)
    prediction, row = rollout(scenario, general, tmp_path / "out.h5"), predict_outcome(Simulator(general, scenario))
    assert (prediction.ended_early, prediction.provenance.extrapolated) == (True, ())
    assert 30 < prediction.times[-1] == row["fire_out_s"] < 100
    assert prediction.read("wall_temperature", -1).max() < 70
    assert prediction.read("burning_rate", slice(-20, None)).max() < 1e-3
    assert row["house_dose_mj"] == pytest.approx(2, abs=1)


def test_fds_own_fire_is_neither_over_nor_without_fuel(cabin_scene):
    watch = FireWatch(cabin_scene.scenario, 200)
    for number, time_s in enumerate(cabin_scene.times):
        watch.add(time_s, cabin_scene.frame(number))
        assert (watch.is_over, watch.faults) == (False, [])


@pytest.mark.parametrize(("ramp", "over_at_s"), [([0, 1, 0, 0, 0], 11.5), ([0, 1, 0, 0, 1], None), ([0] * 5, None)])
def test_a_fire_is_not_over_before_it_began_or_while_a_source_is_still_to_come(ramp, over_at_s, tiny_scene):
    scenario = tiny_scene.scenario
    heat = next(source for source in scenario.sources if source.law.kind == "heat")
    law = heat.law.model_copy(update={"ramp": Ramp(x=(0, 1, 2, 28, 29), y=ramp)})
    watch = FireWatch(replace(scenario, sources=(replace(heat, law=law),)), 30)
    ambient, times = scenario.ambient_gas() | scenario.ambient_faces(), np.arange(0, 30.5, 0.5)
    assert next((time_s for time_s in times if watch.add(time_s, ambient) or watch.is_over), None) == over_at_s


@pytest.mark.parametrize(("bias", "says"), [(3.0, "heat without fuel"), (np.nan, "ran away")])
def test_a_rollout_that_leaves_physics_is_refused_or_marked(bias, says, tmp_path):
    model, scenario = load_model("general"), read_scenario("examples/cabin.fds").without_fire()
    model.gas_head.output.bias.data[GAS["hrrpuv"]] += bias
    for predict in (
        lambda: rollout(scenario, model, tmp_path / "out.h5", 6),
        lambda: predict_outcome(Simulator(model, scenario), 6),
    ):
        with pytest.raises(ExtrapolationError, match=says):
            predict()
    assert not list(tmp_path.iterdir())
    assert says in rollout(scenario, model, tmp_path / "out.h5", 6, extrapolate=True).provenance.extrapolated[0]


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (("T_END=200.", "T_END=1e9"), "Cannot roll out 2,000,000,000 steps"),
        (("&TAIL", "&MESH IJK=4,4,4, XB=20000,20008,20000,20008,0,8 /"), "4 m level would need"),
    ],
)
def test_an_absurd_size_is_refused_before_any_table_is_built(edit, says, edited, general, monkeypatch):
    monkeypatch.setattr("firenet.data.member.build_tables", None)
    with pytest.raises(FireNetError, match=says):
        firenet.sweep_wind(edited(*edit), general, [4], [270], extrapolate=True)


def test_a_file_too_large_for_memory_is_refused_before_its_cells_are_read(tmp_path, monkeypatch):
    (tmp_path / "large.fds").write_text("&MESH IJK=500,500,240, XB=0,500,0,500,0,240 /")
    monkeypatch.setattr("firenet.memory.available_bytes", lambda: 8e9)
    monkeypatch.setattr("firenet.fds.scenario.read_walls", None)
    with pytest.raises(FireNetError, match=r"large.fds, with 60,491,241 corners, needs about 60.5 GB"):
        rollout(tmp_path / "large.fds", "general", tmp_path / "out.h5", extrapolate=True)


def test_a_mesh_of_millimetres_costs_only_its_cells(tmp_path, monkeypatch):
    text = CABIN.replace("&TAIL", "&MESH IJK=8,8,8, XB=48,48.008,0,0.008,0,0.008 /\n&TAIL")
    (tmp_path / "flat.fds").write_text(text)
    (tmp_path / "step.fds").write_text(text.replace("&TAIL", "&OBST XB=40,48,-8,24,0,2 /\n&TAIL"))
    monkeypatch.setattr("firenet.memory.available_bytes", lambda: 1e9)
    assert len(rollout(tmp_path / "flat.fds", "general", tmp_path / "flat.h5", 1, extrapolate=True)) == 2
    with pytest.raises(FireNetError, match=r"terrain in cells of 0.001 m needs about 12.3 GB"):
        rollout(tmp_path / "step.fds", "general", tmp_path / "step.h5", 1, extrapolate=True)


def test_a_rollout_never_replaces_its_weights(tiny_scene, tmp_path):
    weights = shutil.copy(DATA / "format_2.safetensors", tmp_path)
    with pytest.raises(FireNetError, match="would replace the input"):
        rollout(tiny_scene, weights, weights, steps=1, overwrite=True)
