"""The larger and the awkward runs that are kept beside the repository."""

import json
import zipfile

import numpy as np
import pytest

from firenet.errors import FireNetError
from firenet.fds import import_case, read_scenario
from firenet.fds.input.deck import Deck
from firenet.fds.output.as_run import walls_as_run
from firenet.fds.output.smv import Smv
from firenet.fds.scenario import build_scenario
from firenet.fields import FIELDS
from firenet.grid.faces import Role
from firenet.scene import describe
from tests.conftest import SHARED_CASES
from tests.fds.helpers import assert_same

AWKWARD = ["catf", "clean", "extra", "hole", "killed", "mult", "noground", "restart", "typed"]


@pytest.mark.parametrize("name", [f"odd_{kind}" for kind in AWKWARD])
def test_an_awkward_run_imports_with_its_figures(name, shared_case, shared_scene):
    expected, scene = json.loads((shared_case(name) / "expected.json").read_text()), shared_scene(name)
    figures = describe(scene)
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert not any("differs" in note for note in scene.scenario.notes)
    from_input = read_scenario(shared_case(name) / f"{name}.fds")
    assert_same(from_input, scene.scenario, skip=("recorded", "notes", "input_text"))


@pytest.mark.parametrize(
    ("name", "cause"), [("odd_defaults", r"0\.6 s apart.*DT_SL3D.*no MIXTURE FRACTION"), ("odd_stretched", "not cubic")]
)
def test_an_unusable_run_is_refused_with_its_cause(name, cause, shared_case, tmp_path):
    with pytest.raises(FireNetError, match=cause):
        import_case(shared_case(name), tmp_path / "scene.h5")


def test_a_run_as_people_type_it_gives_the_scene_of_the_tidy_one(shared_scene):
    typed, clean = shared_scene("odd_typed"), shared_scene("odd_clean")
    assert_same(typed.scenario, clean.scenario, skip=("input_text", "name"))
    for name in FIELDS:
        np.testing.assert_array_equal(typed.read(name), clean.read(name))


def test_ground_that_fds_did_not_write_is_ambient_and_marked(shared_scene):
    scene = shared_scene("odd_noground")
    faces = scene.scenario.faces
    np.testing.assert_array_equal(faces.recorded, faces.obstruction >= 0)
    for name, ambient in scene.scenario.ambient_faces().items():
        np.testing.assert_allclose(scene.read(name, -1)[~faces.recorded], ambient[~faces.recorded], atol=1e-6)


@pytest.mark.parametrize("name", ["cabin", "cabin_twin1", "cabin_twin3", "yard", "lot_a", "lot_b", "lot_c", "wide"])
def test_each_input_file_gives_the_geometry_that_fds_ran(name, tmp_path):
    if not SHARED_CASES.is_dir():
        pytest.skip(f"the reference runs are not in {SHARED_CASES}")
    with zipfile.ZipFile(SHARED_CASES / f"{name}.zip") as archive:
        archive.extractall(tmp_path, [f"{name}.fds", f"{name}.smv"])
    deck = Deck(tmp_path / f"{name}.fds")
    walls, differences = walls_as_run(deck, Smv(tmp_path / f"{name}.smv"))
    assert not differences
    assert_same(read_scenario(deck.path), build_scenario(deck, walls, (), ()))


@pytest.mark.parametrize("name", ["lot_a", "lot_b"])
def test_a_fireline_of_vapour_and_the_ground_add_up_to_fds_total(name, shared_scene):
    scene = shared_scene(name)
    scenario, steps, totals = scene.scenario, np.diff(scene.times, prepend=0), scene.totals()
    (line,) = (source for source in scenario.sources if source.law.kind == "vapour")
    power = line.strength.values @ scenario.grid.size_of_cells(line.strength.cells) ** 3
    forced = steps @ line.law.ramp(scene.times) * power / line.law.heat_of_combustion
    ground = steps @ scene.read("burning_rate") @ (scenario.face_areas * (scenario.faces.role == Role.GROUND_FUEL))
    assert forced > 0.05 * ground
    assert forced + ground == pytest.approx(np.diff(totals["Time"], prepend=0) @ totals["MLR_WOOD VAPOR"], rel=0.005)


def test_a_run_without_slice_files_is_a_scene_without_gas(shared_scene):
    scene = shared_scene("cabin_twin3")
    assert (scene.has_gas, len(scene)) == (False, 401)
