"""Comparing what the network cannot see, between scenarios and training runs."""

import re
import runpy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from firenet.fds import differing_parameters, fixed_parameters, read_scenario, unmatched_parameters
from firenet.scene import open_scene

ROOT = Path(__file__).parents[2]
CABIN = (ROOT / "examples" / "cabin.fds").read_text()
SECOND_PLANT = """&MATL ID='needle', DENSITY=500., CONDUCTIVITY=0.2, SPECIFIC_HEAT=1.5, A=2000., E=70000.,
      SPEC_ID='WOOD VAPOR', NU_SPEC=0.75, MATL_ID='char', NU_MATL=0.25, HEAT_OF_REACTION=418. /
"""


def edited(*pairs, text=CABIN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


TWO_PLANTS = edited("'BROWN', MATL_ID(1,1)='dry plant'", "'BROWN', MATL_ID(1,1)='needle'") + SECOND_PLANT


def union(parameters):
    parameters = list(parameters)
    labels = {label for each in parameters for label in each}
    return {label: sorted({value for each in parameters for value in each.get(label, ())}) for label in labels}


@pytest.fixture
def unmatched(scenario_of):
    def lines(text, *trained_on):
        trained = union(fixed_parameters(scenario_of(each)) for each in trained_on or [CABIN])
        return unmatched_parameters(trained, scenario_of(text))

    return lines


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("A=1040.", "A=10.4", "ground fuel, layer 1: A on &MATL is 10.4; in the training runs it is 1040$"),
        ("HEAT_OF_REACTION=418.", "HEAT_OF_REACTION=2000", "HEAT_OF_REACTION on &MATL is 2000; .* 418"),
        ("FRACTION=0.33", "FRACTION=0.1", "prescribed law, gas: RADIATIVE_FRACTION on &REAC is 0.1; .* 0.33"),
        ("FRACTION=0.35, RAMP_Q", "FRACTION=0, RAMP_Q", r"heat source: RADIATIVE_FRACTION .* not set \(0\); .* 0.35"),
        ("TMPA=20.", "HUMIDITY=90", r"HUMIDITY on &MISC is 90; .* not set \(40\)"),
        ("SOOT_YIELD=0.015", "SOOT_YIELD=0.015, AUTO_IGNITION_TEMPERATURE=300", "AUTO_IGNITION_TEMPERATURE .* 300"),
        (" BACKING='INSULATED',", "", r"BACKING on &SURF is not set \(EXPOSED\); .* INSULATED"),
        ("TMP_FRONT=696.", "TMP_FRONT=1400", "ignitor: TMP_FRONT on &SURF is 1400 ± 50; .* 700 ± 50"),
        ("SPEED=4.5", "SPEED=4.5, L=-100", "wind: L on &WIND is -100"),
        (
            "&INIT XB=2,4",
            "&SURF ID='b', HRRPUA=9 /\n&VENT XB=0,1,0,9,0,0, SURF_ID='b' /\n&INIT XB=2,4",
            "burner: .* any",
        ),
    ],
)
def test_a_changed_parameter_is_named_with_both_values(unmatched, old, new, line):
    (found,) = unmatched(edited(old, new))
    assert re.search(line, found)


@pytest.mark.parametrize(
    "edits",
    [
        ("'dry plant'", "'straw'", "'WOOD VAPOR'", "'fumes'", "'char'", "'ash'", "'shed'", "'hut'", "'MMA'", "'x'"),
        ("A=1040.", "a = 1.04D3", "STATIC=T", "STATIC=.true."),
        (
            "TMPA=20.",
            "HUMIDITY=40., SIMULATION_MODE='VLES', NOISE=.TRUE.",
            "E=61041.",
            "E=61041., N_S=1, N_REACTIONS=1",
        ),
        (", RADIATIVE_FRACTION=0.35 /\n&REAC", " /\n&REAC", " DRAG_COEFFICIENT=2.8,", ""),
        ("&SPEC ID='WOOD VAPOR', FORMULA='C3.4H6.2O2.5' /", "", "ID='wood',", "C=3.4, H=6.2, O=2.5,"),
        ("&TAIL", SECOND_PLANT + "&REAC FUEL='PROPANE' /\n&SURF ID='spare', BURN_AWAY=T /\n&SPEC ID='HELIUM' /\n&TAIL"),
        ("RADIUS=0.005, LENGTH=0.5", "RADIUS=0.01, LENGTH=0.1", "TMP_FRONT=696.", "TMP_FRONT=700"),
        ("MOISTURE_CONTENT(1)=0.05", "MOISTURE_FRACTION=0.08", "MASS_PER_VOLUME(1)=1.5", "MASS_PER_VOLUME=2"),
        ("T_END=200.", "T_END=60, DT=0.1", "TMPA=20.", "TMPA=30, RND_SEED=4", "XB=17,21", "XB=17,21.3"),
    ],
)
def test_names_spelling_defaults_unused_records_and_seen_values_change_nothing(scenario_of, edits):
    assert fixed_parameters(scenario_of(edited(*edits))) == fixed_parameters(scenario_of(CABIN))


@settings(derandomize=True, database=None, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.permutations(re.findall(r"^&(?:SPEC|REAC|MATL|SURF|PART|INIT)[^/]*/", TWO_PLANTS, re.MULTILINE)))
def test_the_order_of_records_changes_nothing(scenario_of, records):
    shuffled = "\n".join([edited(*(part for record in records for part in (record, "")), text=TWO_PLANTS), *records])
    assert fixed_parameters(scenario_of(shuffled)) == fixed_parameters(scenario_of(TWO_PLANTS))


def test_trained_values_in_an_untrained_combination_do_not_match(unmatched):
    other = edited("A=1040., E=61041.", "A=2000., E=70000.")
    assert unmatched(other, CABIN, other) == []
    (line,) = unmatched(edited("A=1040.", "A=2000."), CABIN, other)
    assert "together with its other properties" in line


def test_values_swapped_between_two_fuels_or_two_materials_do_not_match(unmatched):
    assert len(unmatched(edited("YIELD=0.015", "YIELD=X", "YIELD=0.022", "YIELD=0.015", "YIELD=X", "YIELD=0.022"))) == 2
    swapped = edited("'KHAKI', MATL_ID(1,1)='dry plant'", "'KHAKI', MATL_ID(1,1)='needle'") + SECOND_PLANT
    assert unmatched(edited("VOLUME(1)=1.5", "VOLUME(1)=1.6", text=TWO_PLANTS), TWO_PLANTS) == []
    assert len(unmatched(swapped, TWO_PLANTS)) == 4
    assert len(unmatched(CABIN, TWO_PLANTS)) == 2


def test_the_example_lots_agree_with_each_other_and_with_stored_scenes(scenario_of, tiny_scene):
    lots, scenarios = (runpy.run_path(str(ROOT / "examples" / f"write_{name}.py")) for name in ("lots", "scenarios"))
    texts = [lots["input_text"]("lot", lots["draw_lot"](number)) for number in range(12)]
    texts += [scenarios["Lot"](number).text("lot", 60) for number in (0, 1, 2, 9)]
    by_scene = {str(number): fixed_parameters(scenario_of(text)) for number, text in enumerate(texts)}
    assert differing_parameters(by_scene) == []
    for scene in (tiny_scene, open_scene("cabin"), open_scene(ROOT / "tests" / "data" / "format_1.h5")):
        assert unmatched_parameters(union(by_scene.values()), scene.scenario) == []
        assert "A on &MATL = 1040" in fixed_parameters(scene.scenario)["ground fuel"][0]


def test_training_is_told_where_runs_differ_unseen(scenario_of):
    texts = {"a": CABIN, "b": edited("&OBST ID='shed 1'", "no shed"), "c": edited("A=1040.", "A=10.4")}
    by_scene = {name: fixed_parameters(scenario_of(text)) for name, text in texts.items()}
    assert differing_parameters(by_scene) == ["ground fuel, layer 1: A on &MATL is 10.4 in c; 1040 in a, b"]
    assert differing_parameters({"told apart by their loads": fixed_parameters(scenario_of(TWO_PLANTS))}) == []


def test_weights_trained_with_unmodelled_physics_need_it_and_ignoring_it_is_not_asked_twice(scenario_of):
    plain, dark = scenario_of(CABIN), scenario_of(CABIN + "&RADI RADIATION=F /", ignore="RADIATION")
    assert unmatched_parameters(fixed_parameters(plain), dark) == []
    assert "RADIATION" in unmatched_parameters(fixed_parameters(dark), plain)[0]
    assert "RADIATION" in differing_parameters({"a": fixed_parameters(plain), "b": fixed_parameters(dark)})[0]


def test_included_files_are_part_of_the_scenario_up_to_their_tail(scenario_of, tmp_path):
    (tmp_path / "air.inc").write_text("&MISC HUMIDITY=80 /\n&TAIL /\n&MISC HUMIDITY=10 /")
    (tmp_path / "main.fds").write_text("&CATF OTHER_FILES='air.inc' /\n" + CABIN + "&MISC HUMIDITY=5 /")
    scenario = read_scenario(tmp_path / "main.fds")
    (tmp_path / "air.inc").unlink()
    assert fixed_parameters(scenario) == fixed_parameters(scenario_of(CABIN + "&MISC HUMIDITY=80 /"))
