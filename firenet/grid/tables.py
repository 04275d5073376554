"""Every fixed map of a scene's geometry, built once and shared by all backends."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from firenet.arrays import set_bits
from firenet.grid.blocks import Grid
from firenet.grid.faces import Faces
from firenet.grid.halo import Stencil, lattice_stencil, node_stencil
from firenet.grid.levels import LEVEL_SIZES, NO_SHIFT, Boxes, Lattice, Shift, row_means
from firenet.grid.nodes import Nodes, heights_above_ground
from firenet.grid.symmetry import Symmetry


@dataclass(frozen=True, eq=False)
class LevelTables:
    """One coarse level, and its link to the next finer one."""

    stencil: Stencil
    volumes: Float[np.ndarray, " cell"]
    """Of gas, in m³."""
    pool: sparse.csr_array
    """`[cell, finer]`: the mean by gas volume."""
    unpool: sparse.csr_array
    """`[finer, cell]`: a copy, or a mean by gas volume where a node's box lies across cells."""
    face_gather: sparse.csr_array | None
    """`[face, cell]`: the level at each face's gas cell. Only the first level has it."""


@dataclass(frozen=True, eq=False)
class Tables:
    """Nodes and levels are those of the turned grid; corners and faces keep the scene's own order."""

    node_of_corner: Int[np.ndarray, " corner"]
    merge: sparse.csr_array
    """`[node, corner]`: the mean of a node's copies by gas volume."""
    z: Float[np.ndarray, " node"]  # m
    heights: Float[np.ndarray, " node"]  # m above the ground
    cell_sizes: Float[np.ndarray, " node"]  # m
    gas_fractions: Float[np.ndarray, " node"]
    volumes: Float[np.ndarray, " node"]  # φV, m³
    stencil: Stencil
    levels: tuple[LevelTables, ...]
    """At `LEVEL_SIZES`, which the losses use whatever levels the network has."""
    face_gather: sparse.csr_array
    """`[face × 2, node]`: the mean of the gas cell's four corners on the wall, then of the four opposite."""
    face_scatter: sparse.csr_array
    """`[node, face]`: wall area per gas volume, in 1/m, which turns amounts per m² into amounts per m³."""


def _levels(
    grid: Grid, faces: Faces, nodes: Nodes, sizes_m: Sequence[float], shift_m: Shift = NO_SHIFT
) -> tuple[LevelTables, ...]:
    first = Lattice.over(grid, sizes_m[0], shift_m)
    lattices, levels = list(accumulate(sizes_m[1:], Lattice.coarser, initial=first)), []
    size = grid.size_of_cells(faces.cell)
    gas_cells = Boxes(np.arange(len(faces)), grid.cell_centres(faces.cell) - size[:, None] / 2, size)
    shared = lattices[0].volumes(nodes.gas_boxes(), len(nodes))
    at_faces = row_means(lattices[0].volumes(gas_cells, len(faces)).T.tocsr())
    for lattice, coarser in zip(lattices, [*lattices[1:], None], strict=True):
        volumes, pool, unpool = shared.sum(axis=1), row_means(shared), row_means(shared.T.tocsr())
        levels.append(LevelTables(lattice_stencil(lattice), volumes, pool, unpool, at_faces))
        if coarser:
            gas, at_faces = np.flatnonzero(volumes), None
            cells = Boxes(gas, lattice.centres[gas] - lattice.cell_size / 2, np.full(len(gas), lattice.cell_size))
            shared = coarser.volumes(cells, len(volumes)) @ sparse.diags_array(volumes / lattice.cell_size**3)
    return tuple(levels)


def build_levels(
    grid: Grid, faces: Faces, symmetry: Symmetry, sizes_m: Sequence[float], shift_m: Shift = NO_SHIFT
) -> tuple[LevelTables, ...]:
    """Levels of other sizes or places than those in `build_tables`, for the same nodes."""
    turned = symmetry.turn_grid(grid)
    return _levels(turned, symmetry.turn_faces(grid, faces), Nodes.of(turned), sizes_m, shift_m)


def _merge(grid: Grid, node_of_corner: Int[np.ndarray, " corner"], nodes: Nodes) -> sparse.csr_array:
    weight = np.where(nodes.gas_octants[node_of_corner] > 0, set_bits(grid.gas_octants), 1.0)
    corner = np.flatnonzero(weight)
    shape = len(nodes), grid.corner_count
    return row_means(sparse.csr_array((weight[corner], (node_of_corner[corner], corner)), shape=shape))


def build_tables(grid: Grid, faces: Faces, symmetry: Symmetry) -> Tables:
    turned, turned_faces = symmetry.turn_grid(grid), symmetry.turn_faces(grid, faces)
    nodes = Nodes.of(turned)
    node_of_corner = symmetry.inverse.turn_corners(turned, nodes.of_corner)
    volumes, face = nodes.volumes, np.arange(len(faces))
    face_nodes, size = nodes.of_corner[turned_faces.corners(turned)], turned.size_of_cells(turned_faces.cell)
    on_wall = face_nodes[:, 0].ravel()
    return Tables(
        node_of_corner=node_of_corner,
        merge=_merge(grid, node_of_corner, nodes),
        z=nodes.positions[:, 2].copy(),
        heights=heights_above_ground(turned, nodes.positions),
        cell_sizes=nodes.cell_sizes,
        gas_fractions=nodes.gas_fractions,
        volumes=volumes,
        stencil=node_stencil(nodes),
        levels=_levels(turned, turned_faces, nodes, LEVEL_SIZES),
        face_gather=sparse.csr_array(
            (np.full(face_nodes.size, 0.25), face_nodes.ravel(), np.arange(0, face_nodes.size + 1, 4)),
            shape=(2 * len(faces), len(nodes)),
        ),
        face_scatter=sparse.csr_array(
            (np.repeat(size**2 / 4, 4) / volumes[on_wall], (on_wall, np.repeat(face, 4))),
            shape=(len(nodes), len(faces)),
        ),
    )


def cells_to_nodes(grid: Grid, tables: Tables, cells: Int[np.ndarray, " n"]) -> sparse.csr_array:
    """`[node, n]`: turns amounts per m³ in gas cells into amounts per m³ at nodes, keeping the total."""
    node = tables.node_of_corner[grid.corners_of_cells(cells)].ravel()
    share = np.repeat(grid.size_of_cells(cells) ** 3 / 8, 8) / tables.volumes[node]
    return sparse.csr_array((share, (node, np.repeat(np.arange(len(cells)), 8))), shape=(len(tables.z), len(cells)))
