import os
import shutil

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from firenet import Domain, FireNetError, WindowDataset
from firenet.data.windows import read_stored
from firenet.fields import CORE, FACE, GAS


def test_windows_hold_the_scenes_own_frames(tiny_scene, tiny_terrain_scene):
    windows = WindowDataset([tiny_scene, tiny_terrain_scene.path], steps=3, stride=4)
    assert [(window["scene"], window["start"]) for window in windows] == [(0, 0), (0, 4), (0, 8), (1, 0)]
    np.testing.assert_array_equal(windows[2]["gas"][..., GAS["w"]], tiny_scene.read("w", slice(8, 12)))
    np.testing.assert_array_equal(windows[-1]["faces"][..., FACE["dose"]], tiny_terrain_scene.read("dose", slice(4)))
    np.testing.assert_array_equal(windows[1]["times"], tiny_scene.times[4:8])


def test_a_plain_loader_with_spawned_workers_gives_batches_that_a_domain_takes(tiny_scene):
    windows = WindowDataset(tiny_scene.path, steps=2, stride=3)
    windows[0]  # so that the parent has the file open
    batches = list(DataLoader(windows, batch_size=2, num_workers=2, multiprocessing_context="spawn"))
    assert [batch["start"].tolist() for batch in batches] == [[0, 3], [6, 9]]
    domain = Domain([tiny_scene.scenario] * 2)
    state = domain.state(batches[1]["gas"][:, 1], batches[1]["faces"][:, 1])
    assert torch.equal(state.gas, domain.state_of([tiny_scene.frame(7), tiny_scene.frame(10)]).gas)


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile], ids=["renamed over", "written in place"])
def test_a_scene_that_is_replaced_while_in_use_is_refused(replace, tiny_scene, tiny_terrain_scene, tmp_path):
    windows = WindowDataset(path := shutil.copy(tiny_scene.path, tmp_path / "scene.h5"))
    windows[0]
    replace(shutil.copy(tiny_scene.path, tmp_path / "same.h5"), path)
    assert windows[1]["start"] == 1
    replace(shutil.copy(tiny_terrain_scene.path, tmp_path / "other.h5"), path)
    with pytest.raises(FireNetError, match=r"scene\.h5 was replaced"):
        windows[1]


def test_a_window_longer_than_its_scene_is_refused(tiny_scene):
    with pytest.raises(FireNetError, match="has 12 steps, too few"):
        WindowDataset(tiny_scene, steps=13)


@pytest.mark.parametrize(("name", "dtype"), [("cabin_scene", torch.int16), ("tiny_scene", torch.float32)])
def test_gas_travels_as_it_is_stored_and_gives_the_scenes_own_values(name, dtype, request):
    scene = request.getfixturevalue(name)
    domain = Domain(scene.scenario)
    for number, stored in zip((9, 2), read_stored(scene, [9, 2]), strict=True):
        found, expected = stored.state(domain, CORE), domain.state_of(scene.frame(number))
        assert stored.gas.dtype == dtype
        assert torch.equal(found.gas, expected.gas)
        assert torch.equal(found.faces, expected.faces)
