"""The FDS files, read by fdsreader."""

from dataclasses import replace

import fdsreader
import numpy as np
import pytest

from firenet.fds.export import export_scene
from firenet.fields import FACE_FIELDS, GAS_FIELDS
from firenet.scene import Scene


@pytest.fixture
def read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(fdsreader.settings, "ENABLE_CACHING", False)
    monkeypatch.setattr("firenet.scene.reader.BATCH_VALUES", 20_000)  # several batches

    def export_and_open(scene):
        (smv,) = export_scene(scene, "fds", tmp_path / "out")
        simulation = fdsreader.Simulation(str(smv))
        assert not simulation.load_errors
        return simulation

    return export_and_open


def test_slices_hold_every_gas_field_in_the_meshes_order(tiny_scene, read_back):
    simulation, grid = read_back(tiny_scene), tiny_scene.scenario.grid
    assert [found.quantity.name for found in simulation.slices] == [field.quantity for field in GAS_FIELDS]
    for field, found in zip(GAS_FIELDS, simulation.slices, strict=True):
        np.testing.assert_allclose(found.times, tiny_scene.times, rtol=1e-6)
        for number, mesh in enumerate(simulation.meshes):
            assert [mesh.coordinates[axis][0] for axis in "xyz"] == list(grid.origins[number])
            expected = [grid.corner_view(frame, number) for frame in tiny_scene.read(field.name)]
            np.testing.assert_array_equal(found[mesh.id].data, expected)


def wall_cells(simulation, quantity):
    """Each patch cell's history, by its centre and orientation."""
    boundaries = [
        part.get_data(quantity)
        for obstruction in simulation.obstructions
        for part in obstruction
        if part.has_boundary_data
    ]
    on_the_ground = [mesh for mesh in simulation.meshes if mesh.coordinates["z"][0] == 0]
    boundaries += [mesh.get_boundary_data(quantity) for mesh in on_the_ground]
    cells = {}
    for patch in (patch for boundary in boundaries for patch in boundary.data.values()):
        extents = np.reshape(patch.extent.as_list(reduced=False), (3, 2))
        along = [axis for axis in range(3) if axis != abs(patch.orientation) - 1]
        for index in np.ndindex(patch.data.shape[1:]):
            centre = extents[:, 0].astype(float)
            centre[along] += np.diff(extents)[along, 0] * (np.array(index) + 0.5) / patch.data.shape[1:]
            cells[(*centre.round(3), patch.orientation)] = patch.data[:, index[0], index[1]]
    return cells


@pytest.mark.parametrize("name", ["tiny_scene", "tiny_terrain_scene"])
def test_every_face_is_found_at_its_own_place_with_its_own_values(request, name, read_back):
    scene = request.getfixturevalue(name)
    simulation, faces = read_back(scene), scene.scenario.faces
    centres = faces.centres(scene.scenario.grid).round(3)
    places = [(*centres[face], faces.orientation[face]) for face in np.flatnonzero(faces.recorded)]
    for field in (field for field in FACE_FIELDS if field.quantity):
        cells = wall_cells(simulation, field.quantity)
        np.testing.assert_array_equal([cells[place] for place in places], scene.read(field.name).T[faces.recorded])


def test_titles_and_ids_start_no_records_and_leave_no_folder(tiny_scene, read_back, tmp_path):
    text = "a\nGRID x\n 1 1 1\r! " + "é" * 300
    scene = Scene(tiny_scene.path)
    scenario = scene.scenario
    scene.scenario = replace(
        scenario,
        name="../../elsewhere",
        title=text,
        surfaces=tuple(
            surface.model_copy(update={"name": f"{n}{text}"}) for n, surface in enumerate(scenario.surfaces)
        ),
        obstruction_names=tuple(f"{n}{text}" for n in range(len(scenario.obstruction_names))),
    )
    simulation = read_back(scene)
    assert len(simulation.meshes) == len(scenario.grid.blocks) and simulation.title.startswith("a GRID x")
    (smv,) = (tmp_path / "out").glob("*.smv")
    assert max(map(len, smv.read_bytes().splitlines())) < 255
