import pickle
import shutil

import fdsreader
import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure

import firenet
from firenet import FireNetError, faces_table, plot_house, plot_slice, to_xarray


def test_a_block_has_the_values_and_coordinates_that_fdsreader_finds(tiny_scene, tiny_case, monkeypatch):
    monkeypatch.setattr(fdsreader.settings, "ENABLE_CACHING", False)
    simulation = fdsreader.Simulation(str(tiny_case))
    (theirs,), mesh = simulation.slices.filter_by_quantity("TEMPERATURE"), simulation.meshes[1]
    ours = to_xarray(tiny_scene, "temperature", block=1)
    np.testing.assert_allclose(ours, theirs[mesh].data, atol=0.1)
    for axis in "xyz":
        np.testing.assert_allclose(ours[axis], mesh.coordinates[axis], atol=1e-5)
    assert (ours.units, ours.x.units, ours.dims) == ("°C", "m", ("time", "x", "y", "z"))


def test_a_resampled_field_keeps_its_total_and_is_nan_in_solids(cabin_scene):
    grid, found = cabin_scene.scenario.grid, to_xarray(cabin_scene, frames=slice(40, 42))
    assert float(found.hrrpuv[0].sum()) == pytest.approx(cabin_scene.read("hrrpuv", 40) @ grid.corner_volumes, rel=1e-4)
    assert int(found.w[0].isnull().sum()) == 60 + 144 + 24
    assert found.w.sel(x=26, y=8, z=2, method="nearest").isnull().all()
    with pytest.raises(FireNetError, match="needs about"):
        to_xarray(cabin_scene, cell_size_m=0.01)


def test_the_faces_table_sums_to_the_dose(tiny_scene):
    house = faces_table(tiny_scene, time_s=3).query("is_house")
    dose_mj = firenet.prediction.outcome(firenet.evaluation.measure(tiny_scene))["house_dose_mj"]
    assert (house.dose_kj_m2 * house.area_m2).sum() / 1e3 == pytest.approx(dose_mj, rel=1e-4)
    np.testing.assert_array_equal(house.net_flux, tiny_scene.read("net_flux", 6)[house.index])


def test_in_fds_the_wall_that_faces_the_shed_is_the_west_wall(cabin_scene):
    assert faces_table(cabin_scene).groupby("side").dose_kj_m2.mean().idxmax() == "west wall"


def test_a_slice_shows_the_house_where_it_stands_and_the_house_shows_every_face(cabin_scene):
    image = plot_slice(cabin_scene, time_s=20, y=10.5, ax=Figure().subplots()).images[0]
    rows, columns = np.nonzero(image.get_array().mask)
    assert np.array([columns.min(), columns.max() + 1, rows.max() + 1]) * 48 / 400 == pytest.approx(
        [23, 29, 5], abs=0.12
    )
    shown = plot_house(cabin_scene, "net_flux", 20, ax=Figure().subplots()).collections[0].get_array()
    assert sorted(shown) == sorted(cabin_scene.read("net_flux", 40)[cabin_scene.scenario.faces.is_house])
    for call in (lambda: plot_slice(cabin_scene, z=99), lambda: plot_house(cabin_scene, "temperature")):
        with pytest.raises(FireNetError, match="Give one of"):
            call()


def test_reprs_fit_a_screen_and_an_open_scene_pickles_and_locks_nobody_out(tiny_scene, tmp_path):
    evaluation = firenet.evaluate(tiny_scene, tiny_scene)
    for shown in (evaluation, evaluation.comparison, tiny_scene, tiny_scene.scenario, tiny_scene.scenario.faces):
        assert len(repr(shown)) < 1000
    assert pickle.loads(pickle.dumps(tiny_scene)).fingerprint == tiny_scene.fingerprint
    with firenet.Scene(shutil.copy(tiny_scene.path, tmp_path)) as scene:
        for mode in ("r", "r+"):
            with h5py.File(scene.path, mode) as file:
                assert len(file["times"]) == len(scene) == len(firenet.Scene(scene.path))
