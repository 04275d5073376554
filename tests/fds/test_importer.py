import subprocess
import sys

import numpy as np
import pytest

from firenet import physics
from firenet.errors import FireNetError
from firenet.fds import case as case_module
from firenet.fds import import_case, read_scenario
from firenet.fields import FIELDS, GAS_FIELDS
from firenet.grid.faces import Role
from firenet.scene import describe
from firenet.scene.surfaces import burning_curves
from tests.fds.helpers import assert_same, replace_text


def fds_total(scene, column):
    totals = scene.totals()
    return np.diff(totals["Time"]) @ totals[column][1:]


def over_time(scene, rates):
    return np.diff(scene.times) @ rates[1:]


def released(scene, burning_rate, role):
    return over_time(scene, burning_rate @ (scene.scenario.face_areas * (scene.scenario.faces.role == role)))


def test_cabin_has_its_known_figures(cabin_scene):
    figures = {"blocks": 6, "frames": 401, "gas_volume_m3": 48924, "house_area_m2": 152, "pmma_area_m2": 74}
    assert figures.items() <= describe(cabin_scene).items()
    assert cabin_scene.path.stat().st_size <= 20_000_000


def test_the_heat_in_cabins_corners_is_the_heat_in_its_table(cabin_scene):
    heat = over_time(cabin_scene, cabin_scene.read("hrrpuv") @ cabin_scene.scenario.grid.corner_volumes)
    assert heat == pytest.approx(fds_total(cabin_scene, "HRR"), rel=0.01)


def test_built_in_burning_fed_fds_fluxes_gives_fds_mass_loss(cabin_scene):
    scenario = cabin_scene.scenario
    properties, curves = scenario.face_properties, burning_curves(scenario.surfaces, scenario.faces.surface)
    # FDS's burning rate is left out, so that the law has to find the ignitions itself.
    walls = {name: cabin_scene.read(name) for name in ("wall_temperature", "incident_flux", "convective_flux")}
    memory, rates = physics.initial_memory(properties), np.zeros_like(walls["incident_flux"])
    for frame, step_s in enumerate(np.diff(cabin_scene.times), 1):
        memory = physics.advance_ignition(memory, {name: walls[name][frame] for name in walls}, properties, step_s)
        rates[frame] = physics.built_in_burning_rate(memory["energy_since_ignition"], memory["scaling_flux"], curves)
    assert released(cabin_scene, rates, Role.PMMA) == pytest.approx(fds_total(cabin_scene, "MLR_MMA"), rel=0.02)


def test_face_memory_holds_fds_totals(cabin_scene):
    areas, role = cabin_scene.scenario.face_areas, cabin_scene.scenario.faces.role
    burnt = areas * (cabin_scene.read("fuel", 0) - cabin_scene.read("fuel", -1))
    assert burnt[role == Role.PMMA].sum() == pytest.approx(fds_total(cabin_scene, "MLR_MMA"), rel=0.01)
    assert burnt[role == Role.GROUND_FUEL].sum() == pytest.approx(fds_total(cabin_scene, "MLR_WOOD VAPOR"), rel=0.02)
    assert (areas * cabin_scene.read("dose", -1))[role == Role.HOUSE].sum() == pytest.approx(391e3, rel=0.005)


def test_the_flux_identity_reproduces_fds_on_the_house(tiny_scene):
    house = tiny_scene.scenario.faces.role == Role.HOUSE
    wall = {name: tiny_scene.read(name) for name in ("wall_temperature", "incident_flux", "convective_flux")}
    derived = physics.derived_fluxes(wall, tiny_scene.scenario.face_properties.emissivity)
    for name, values in derived.items():
        written = tiny_scene.read(name)
        assert written[:, house].max() > 10
        np.testing.assert_allclose(values[:, house], written[:, house], atol=1e-4, rtol=1e-5)
        assert np.abs(values - written)[:, ~house].max() > 1  # so the scene holds FDS's values, not the identity's


def test_fluxes_that_fds_did_not_write_are_derived(case, import_edited, tiny_scene):
    replace_text(case / "tiny.smv", " RADIATIVE HEAT FLUX", " GAUGE HEAT FLUX")
    replace_text(case / "tiny.smv", " TOTAL HEAT FLUX", " RADIOMETER")
    house = tiny_scene.scenario.faces.role == Role.HOUSE
    np.testing.assert_allclose(import_edited().read("dose")[:, house], tiny_scene.read("dose")[:, house], atol=1e-3)


def test_gas_values_are_those_that_fdsreader_finds(case, tiny_scene, monkeypatch):
    fdsreader = pytest.importorskip("fdsreader")
    monkeypatch.setattr(fdsreader.settings, "ENABLE_CACHING", False)
    simulation = fdsreader.Simulation(str(case))
    volumes = {volume.quantity.name: volume for volume in simulation.slices}
    for field in GAS_FIELDS:
        np.testing.assert_array_equal(volumes[field.quantity].times, tiny_scene.times)
        for block, mesh in enumerate(simulation.meshes):
            ours = [tiny_scene.scenario.grid.corner_view(frame, block) for frame in tiny_scene.read(field.name)]
            np.testing.assert_array_equal(ours, volumes[field.quantity][mesh].data)


def test_wall_data_on_nodes_gives_the_values_on_cells(bundled_case, imported, tiny_scene):
    on_nodes = imported(bundled_case("tiny_nodes"))
    for name in ("wall_temperature", "convective_flux", "incident_flux", "burning_rate", "net_flux"):
        truth = tiny_scene.read(name)
        assert np.linalg.norm(on_nodes.read(name) - truth) < 0.005 * np.linalg.norm(truth - truth[0])
    np.testing.assert_array_equal(on_nodes.read("ignited"), tiny_scene.read("ignited"))


def test_the_input_file_alone_gives_the_imported_scenario(bundled_case, imported):
    for name in ("tiny", "tiny_terrain"):
        case = bundled_case(name)
        assert_same(read_scenario(case / f"{name}.fds"), imported(case).scenario)


def test_batches_of_one_frame_give_the_same_scene(import_edited, tiny_scene, monkeypatch):
    monkeypatch.setattr(case_module, "_BATCH_VALUES", 1)
    monkeypatch.setattr(case_module, "_FEWEST_FRAMES", 1)
    progress = []
    scene = import_edited(on_progress=lambda *counts: progress.append(counts))
    assert progress == [(done, 13) for done in range(1, 14)]
    for name in FIELDS:
        np.testing.assert_array_equal(scene.read(name), tiny_scene.read(name))


def test_an_unknown_reference_flux_is_fitted(case, import_edited):
    replace_text(case / "tiny.fds", "REFERENCE_HEAT_FLUX=50., INERT_Q_REF=T", "REFERENCE_HEAT_FLUX=20.")
    scenario = import_edited().scenario
    (law,) = (surface.burning for surface in scenario.surfaces if surface.name == "shed")
    assert law.reference_flux == pytest.approx(50, rel=0.05)
    assert "was fitted" in scenario.notes[-1]
    with pytest.raises(FireNetError, match="--ignore INERT_Q_REF"):
        read_scenario(case / "tiny.fds")


def test_import_lists_physics_that_prediction_refuses(case, import_edited):
    replace_text(case / "tiny.fds", "&TAIL", "&ZONE XYZ=1,1,1 /\n&TAIL")
    assert import_edited().scenario.notes[0].startswith("Not modelled: ZONE")


def test_import_leaves_the_case_alone_and_torch_unloaded(case, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in (case, *case.iterdir())}
    script = "import sys, firenet.fds; firenet.fds.import_case(*sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, case, tmp_path / "scene.h5"], check=True)
    assert {path: path.stat().st_mtime_ns for path in (case, *case.iterdir())} == before


def test_a_scene_is_replaced_only_on_request(tiny_case, tmp_path):
    output = tmp_path / "scene.h5"
    output.write_text("precious")
    with pytest.raises(FireNetError, match="--overwrite"):
        import_case(tiny_case, output)
    assert output.read_text() == "precious"
    assert describe(import_case(tiny_case, output, overwrite=True))["frames"] == 13
