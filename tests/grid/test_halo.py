import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firenet.grid.blocks import Block, Cell, Grid
from firenet.grid.halo import node_stencil
from firenet.grid.nodes import Nodes
from firenet.grid.random_layout import random_grid

SIZES = st.sampled_from([(0.5, 1.0, 2.0), (0.8, 1.6), (1.0, 4.0), (1.0, 3.0)])
SLOPE = np.array([0.3, -1.1, 2.0])


def halo_of(grid):
    nodes = Nodes.of(grid)
    stencil = node_stencil(nodes)
    origins, sizes = np.array([t.origin for t in nodes.tiers]), np.array([t.cell_size for t in nodes.tiers])
    size = sizes[stencil.halo_tier]
    return nodes, stencil, origins[stencil.halo_tier] + stencil.halo_index * size[:, None], size


def holds(block, points):
    return ((points > np.array(block.origin) - 1e-6) & (points < block.high + 1e-6)).all(axis=1)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), SIZES)
def test_halo_keeps_constant_fields_inside_and_takes_a_fill_outside(seed, sizes):
    grid = random_grid(seed, sizes)
    _, stencil, points, _ = halo_of(grid)
    inside = np.any([holds(block, points) for block in grid.blocks], axis=0)
    assert inside.any()
    np.testing.assert_allclose(stencil.halo.sum(axis=1), inside, atol=1e-12)
    np.testing.assert_array_equal(stencil.halo_padding >= 0, ~inside)
    np.testing.assert_allclose(stencil.padding_z[stencil.halo_padding[~inside]], points[~inside, 2], atol=1e-9)
    np.testing.assert_array_equal(
        stencil.padding_is_ground[stencil.halo_padding[~inside]], points[~inside, 2] < grid.low[2] - 1e-6
    )


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), SIZES)
def test_halo_keeps_linear_fields_wherever_its_rule_can(seed, sizes):
    """Interpolation always can. An average can where the point's box lies whole in one finer block."""
    grid = Grid.of_gas(random_grid(seed, sizes).blocks)
    nodes, stencil, points, size = halo_of(grid)
    in_finer = np.any([holds(b, points) & (b.cell_size < size) for b in grid.blocks], axis=0)
    half = size[:, None] / 2
    whole_box = np.any([holds(b, points - half) & holds(b, points + half) for b in grid.blocks], axis=0)
    exact = (stencil.halo_padding < 0) & (~in_finer | whole_box)
    assert (exact & ~in_finer).any()
    np.testing.assert_allclose((stencil.halo @ (nodes.positions @ SLOPE))[exact], points[exact] @ SLOPE, atol=1e-6)


@pytest.fixture
def coarse_beside_fine():
    return Grid.of_gas([Block((0, 0, 0), (4, 4, 4), 2.0), Block((8, 0, 0), (8, 8, 8), 1.0)])


def weights_at(grid, position, cell_size):
    nodes, stencil, points, size = halo_of(grid)
    (row,) = np.flatnonzero((points == position).all(axis=1) & (size == cell_size))
    weights = stencil.halo[[row]].toarray()[0]
    return {tuple(nodes.positions[node].tolist()): weights[node] for node in np.flatnonzero(weights > 1e-6)}


def test_a_finer_neighbour_is_averaged_by_the_volume_within_the_box(coarse_beside_fine):
    weights = weights_at(coarse_beside_fine, (10, 4, 4), 2.0)
    assert len(weights) == 27
    assert [weights[p] for p in ((10, 4, 4), (9, 4, 4), (9, 5, 4), (11, 3, 5))] == pytest.approx(
        [1 / 8, 1 / 16, 1 / 32, 1 / 64]
    )


def test_solid_is_left_out_of_that_average(coarse_beside_fine):
    coarse_beside_fine.cell_view(coarse_beside_fine.cell_kind, 1)[2:] = Cell.SOLID
    weights = weights_at(coarse_beside_fine, (10, 4, 4), 2.0)
    assert {x for x, _, _ in weights} == {9, 10}
    assert weights[9, 4, 4] == pytest.approx(1 / 8)


def test_a_coarser_neighbour_is_interpolated(coarse_beside_fine):
    assert weights_at(coarse_beside_fine, (7, 4, 4), 1.0) == {(6, 4, 4): 0.5, (8, 4, 4): 0.5}
    assert list(weights_at(coarse_beside_fine, (7, 3, 5), 1.0).values()) == [1 / 8] * 8


def test_a_block_that_touches_only_at_a_corner_still_fills_the_diagonal():
    grid = Grid.of_gas([Block((0, 0, 0), (4, 4, 4), 1.0), Block((4, 4, 4), (2, 2, 2), 2.0)])
    assert weights_at(grid, (5, 5, 5), 1.0) == {(x, y, z): 1 / 8 for x in (4, 6) for y in (4, 6) for z in (4, 6)}


def test_equal_cells_on_shifted_lattices_are_interpolated_and_not_copied():
    grid = Grid.of_gas([Block((0, 0, 0), (4, 4, 4), 1.0), Block((4, 0.5, 0), (4, 3, 4), 1.0)])
    assert weights_at(grid, (5, 2, 2), 1.0) == {(5, 1.5, 2): 0.5, (5, 2.5, 2): 0.5}
