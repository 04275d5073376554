import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firenet.grid.blocks import Block, Cell, Grid
from firenet.grid.cache import cached_tables
from firenet.grid.levels import Lattice, gas_volumes
from firenet.grid.random_layout import random_grid
from firenet.grid.symmetry import SYMMETRIES, Symmetry
from firenet.grid.tables import build_tables, cells_to_nodes
from tests.support import no_faces


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(0, 10_000),
    st.sampled_from([(0.5, 1.0, 2.0), (0.8, 1.6), (1.5, 6.0), (5.0, 10.0)]),
    st.sampled_from(SYMMETRIES),
)
def test_merging_and_pooling_conserve_the_sum_over_gas_volume(seed, sizes, symmetry):
    grid = random_grid(seed, sizes)
    tables = build_tables(grid, no_faces(), symmetry)
    field = np.random.default_rng(seed).random(grid.corner_count)
    total, values = grid.corner_volumes @ field, tables.merge @ field
    assert grid.corner_volumes.sum() == pytest.approx(
        (grid.size_of_cells(np.flatnonzero(grid.cell_kind == 0)) ** 3).sum()
    )
    assert tables.volumes @ values == pytest.approx(total)
    finer_has_gas = tables.volumes > 0
    for level in tables.levels:
        values = level.pool @ values
        assert level.volumes @ values == pytest.approx(total)
        np.testing.assert_allclose(level.unpool.sum(axis=1), finer_has_gas)
        finer_has_gas = level.volumes > 0


def test_a_corner_is_split_among_lattice_cells_by_overlap():
    grid = Grid.of_gas([Block((0.3, 0, 0), (5, 1, 1), 1.6)])
    volumes = gas_volumes(grid, Lattice.over(grid, 4.0)).toarray()
    np.testing.assert_allclose(
        volumes[:, :6] / 0.8**2, [[0.8, 1.6, 1.6, 0, 0, 0], [0, 0, 0, 1.6, 1.6, 0.8]], atol=1e-12
    )
    grid = Grid.of_gas([Block((0, 0, 0), (2, 1, 1), 3.0)])
    volumes = gas_volumes(grid, Lattice.over(grid, 4.0)).toarray()
    np.testing.assert_allclose(volumes[:, :3] / 1.5**2, [[1.5, 2.5, 0], [0, 0.5, 1.5]])


def test_copies_of_a_corner_merge_by_their_gas_volume():
    grid = Grid.of_gas([Block((0, 0, 0), (1, 2, 1), 1.0), Block((1, 0, 0), (1, 2, 1), 1.0)])
    grid.cell_view(grid.cell_kind, 1)[0, 0, 0] = Cell.SOLID
    tables = build_tables(grid, no_faces(), Symmetry())
    merged = (tables.merge @ grid.per_corner(np.array([30.0, 60.0])))[tables.node_of_corner]
    assert grid.corner_view(merged, 0)[1, :, 0].tolist() == pytest.approx([30, 40, 45])


def test_faces_gather_from_their_gas_cell_and_scatter_their_whole_area(tiny_scene):
    scenario = tiny_scene.scenario
    grid, faces = scenario.grid, scenario.faces
    tables = build_tables(grid, faces, Symmetry(1, True))
    gathered = (tables.face_gather @ (tables.merge @ grid.corner_positions())).reshape(-1, 2, 3)
    np.testing.assert_allclose(gathered[:, 0], faces.centres(grid), atol=1e-9)
    np.testing.assert_allclose(
        gathered[:, 1] - gathered[:, 0], faces.normals * np.sqrt(scenario.face_areas)[:, None], atol=1e-9
    )
    np.testing.assert_allclose(tables.volumes @ tables.face_scatter, scenario.face_areas)
    fireline = scenario.sources[0].strength
    assert tables.volumes @ (cells_to_nodes(grid, tables, fireline.cells) @ fireline.values) == pytest.approx(
        900 * 3 * 6
    )


def test_height_is_measured_from_the_terrain(tiny_terrain_scene):
    grid = tiny_terrain_scene.scenario.grid
    tables = build_tables(grid, no_faces(), Symmetry(2))
    heights = grid.corner_view(tables.heights[tables.node_of_corner], 0)
    assert heights[[1, 3, 5, 8, 12], 4, 5].tolist() == [3, 3, 4, 5, 5]  # the last one is above the shed


def test_cached_tables_equal_fresh_ones_and_survive_a_damaged_cache(tiny_scene, tmp_path):
    arguments = tiny_scene.scenario.grid, tiny_scene.scenario.faces, Symmetry(1)
    fresh = cached_tables(*arguments, tmp_path)
    (path,) = tmp_path.iterdir()
    written = path.stat().st_mtime_ns
    cached = cached_tables(*arguments, tmp_path)
    assert path.stat().st_mtime_ns == written
    assert (cached.levels[1].pool != fresh.levels[1].pool).nnz == (cached.stencil.halo != fresh.stencil.halo).nnz == 0
    np.testing.assert_array_equal(cached.stencil.padded, fresh.stencil.padded)
    path.write_bytes(path.read_bytes()[:5000])
    np.testing.assert_array_equal(cached_tables(*arguments, tmp_path).heights, fresh.heights)
