import random
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from firenet.errors import FireNetError
from firenet.fields import FIELDS
from firenet.scene import Provenance, Scene, write_scene
from tests.conftest import DATA
from tests.fds.helpers import assert_same


def copy(scene, path, storage, **replaced):
    with write_scene(path, scene.scenario, len(scene), "prediction", storage) as writer:
        writer.append(scene.times, {name: scene.read(name) for name in FIELDS} | replaced)
    return Scene(path)


def read_everything(path):
    with Scene(path) as scene:
        return scene.scenario, scene.times, scene.totals(), {name: scene.read(name) for name in FIELDS}


def test_lossless_storage_returns_what_was_written(tiny_terrain_scene, tmp_path):
    again = copy(tiny_terrain_scene, tmp_path / "copy.h5", "lossless")
    assert_same(again.scenario, tiny_terrain_scene.scenario)
    for name in FIELDS:
        np.testing.assert_array_equal(again.read(name), tiny_terrain_scene.read(name))


def test_16_bit_storage_is_within_half_a_step(tiny_scene, tmp_path):
    again = copy(tiny_scene, tmp_path / "copy.h5", "16-bit")
    for name, field in FIELDS.items():
        assert again.read(name).dtype == np.float32
        exact = tiny_scene.read(name)
        within_range = np.abs(exact).max(axis=1) <= 32639 * field.resolution
        assert np.abs(again.read(name) - exact)[within_range].max() <= field.resolution / 2


def test_16_bit_storage_takes_a_coarser_step_instead_of_clipping(tiny_scene, tmp_path):
    w = tiny_scene.read("w")
    w[3, :2], w[4, 0] = (1e7, -1e7), 32767 * FIELDS["w"].resolution
    again = copy(tiny_scene, tmp_path / "copy.h5", "16-bit", w=w).read("w")
    assert (np.abs(again - w).max(axis=1) <= np.maximum(np.abs(w).max(axis=1) / 30000, FIELDS["w"].resolution)).all()


def test_a_scene_of_format_1_still_opens():
    with Scene(DATA / "format_1.h5") as scene:
        assert (len(scene), scene.scenario.grid.corner_count, scene.read("temperature").max()) == (7, 3482, 1501.5)
        assert scene.scenario.vegetation.values.sum() == pytest.approx(1.2)


def test_a_scene_of_format_2_still_opens(tiny_scene):
    with Scene(DATA / "format_2.h5") as scene:
        assert (len(scene), scene.has_gas, scene.ended_early) == (3, False, True)
        assert scene.provenance == Provenance("cabin", "0123abcd", "0.4.0", ("a wind of 18 m/s",))
        assert (scene.fields.by_name["char"].unit, scene.read("char", 2).max()) == ("kg/m2", 2)
        np.testing.assert_array_equal(scene.scenario.faces.is_house, tiny_scene.scenario.faces.is_house)
        np.testing.assert_allclose(scene.read("incident_flux"), tiny_scene.read("incident_flux", slice(3)), atol=2**-6)


def test_a_disk_that_fills_up_gives_one_message_and_leaves_the_old_scene(tiny_case, tmp_path):
    path = tmp_path / "scene.h5"
    path.write_text("precious")
    script = "import resource as r, firenet.cli; r.setrlimit(r.RLIMIT_FSIZE, (500_000, 500_000)); firenet.cli.main()"
    command = [sys.executable, "-c", script, "import", tiny_case, "-o", path, "--overwrite"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "Check the free space" in result.stderr
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "precious")


def test_a_scene_too_large_for_the_disk_is_refused_first(tiny_scene, tmp_path):
    with (
        pytest.raises(FireNetError, match="GB free"),
        write_scene(tmp_path / "s.h5", tiny_scene.scenario, 10**12, "fds"),
    ):
        pass


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.attrs.modify("format_version", 99), "Upgrade FireNet"),
        (lambda file: file.attrs.pop("format"), "not a FireNet scene"),
        (lambda file: file.pop("frames/u"), "is damaged"),
        (lambda file: file["frames/dose"].resize(3, axis=0), "dose has the wrong shape"),
        (lambda file: file["times"].write_direct(np.zeros(13)), "times do not rise"),
        (lambda file: file["scenario/faces/cell"].write_direct(np.full(452, 10**9)), "faces/cell does not fit"),
        (lambda file: (file.pop("times"), file.create_dataset("times", (10**12,), float, chunks=True)), "times is not"),
    ],
)
def test_a_scene_that_breaks_the_format_is_refused_on_opening(tiny_scene, tmp_path, edit, cause):
    path = shutil.copy(tiny_scene.path, tmp_path)
    with h5py.File(path, "r+") as file:
        edit(file)
    with pytest.raises(FireNetError, match=cause):
        Scene(path)


def read_damaged(path, seed):
    """What is read from the format fixture with one byte changed, or None if it is refused."""
    data, rng = bytearray((DATA / "format_1.h5").read_bytes()), random.Random(seed)
    data[rng.randrange(rng.choice([20_000, len(data)]))] ^= rng.randrange(1, 256)
    path.write_bytes(data)
    try:
        return read_everything(path)
    except FireNetError:
        return None


def test_a_damaged_scene_is_refused_and_never_misread(tmp_path):
    scenario, *frames = read_everything(DATA / "format_1.h5")
    results = [read_damaged(tmp_path / f"{seed}.h5", seed) for seed in range(30)]
    assert None in results
    for damaged_scenario, *damaged_frames in filter(None, results):
        assert_same(damaged_scenario, scenario)
        np.testing.assert_equal(damaged_frames, frames)


def test_a_callers_mistake_is_not_called_damage(tiny_scene):
    with Scene(tiny_scene.path) as scene, pytest.raises(TypeError):
        scene.read("u", [3, 1])
    with pytest.raises(FireNetError, match="has been closed"):
        scene.read("u", 0)


def test_16_bit_frames_are_what_hdf5s_own_filters_give_also_in_a_repacked_file(cabin_scene, tmp_path):
    repacked = shutil.copy(cabin_scene.path, tmp_path / "repacked.h5")
    with h5py.File(repacked, "r+") as file:
        codes = {name: file["frames"][name][()] for name in cabin_scene.fields.by_name}
        expected = {name: (own - np.float32(128)) * file["steps"][name][()][:, None] for name, own in codes.items()}
        del file["frames/u"]
        file.create_dataset("frames/u", data=codes["u"], compression="lzf")
    with Scene(repacked) as scene:
        for name, values in expected.items():
            np.testing.assert_array_equal(scene.read(name), values)
        np.testing.assert_array_equal(scene.read("w", -2), expected["w"][-2])
