"""A scene as a torch-geometric graph, for trying networks of your own."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from firenet.geometric import HeteroData
from firenet.grid.blocks import lattice_indices
from firenet.grid.levels import LEVEL_SIZES, Lattice
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import build_tables
from firenet.scene import SceneLike, open_scene


def _floats(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _weighted_edges(matrix: sparse.csr_array) -> dict[str, Tensor]:
    entries = matrix.tocoo()
    return {
        "edge_index": torch.tensor(np.stack([entries.col, entries.row])).long(),
        "edge_weight": _floats(entries.data),
    }


def to_hetero_data(scene: SceneLike, frame: int = 0) -> HeteroData:
    """One frame, in the scenario's own axes and in physical units. docs/backends.md lists the nodes and edges."""
    scene = open_scene(scene)
    scenario, grid, faces = scene.scenario, scene.scenario.grid, scene.scenario.faces
    scene.require_memory(per_corner=2000, per_face=1000, doing="A graph of")
    tables, graph = build_tables(grid, faces, Symmetry()), HeteroData()
    stencil, nodes = tables.stencil, len(tables.z)
    values = scene.frame(frame)
    gas, walls = (np.stack([values[f.name] for f in own], axis=1) for own in (scene.fields.gas, scene.fields.faces))
    graph["corner"].update(
        {
            "x": _floats(tables.merge @ gas),
            "pos": _floats(tables.merge @ (grid.corner_positions() - grid.low)),
            "cell_size": _floats(tables.cell_sizes),
            "volume": _floats(tables.volumes),
        }
    )
    graph["halo"].update({"num_nodes": len(stencil.halo_tier), "is_outside": torch.tensor(stencil.halo_padding >= 0)})
    graph["face"].update(
        {
            "x": _floats(walls),
            "pos": _floats(faces.centres(grid) - grid.low),
            "normal": _floats(faces.normals),
            "area": _floats(scenario.face_areas),
            "role": torch.tensor(faces.role).long(),
            "is_house": torch.tensor(faces.is_house),
        }
    )
    neighbours = stencil.neighbours()
    for kind, chosen, first in (("corner", neighbours < nodes, 0), ("halo", neighbours >= nodes, nodes)):
        target, tap = np.nonzero(chosen)
        edges = torch.tensor(np.stack([neighbours[target, tap] - first, target]))
        offsets = _floats(lattice_indices((3, 3, 3))[tap] - 1)
        graph[kind, "kernel", "corner"].update(
            {"edge_index": edges, "edge_type": torch.tensor(tap), "edge_attr": offsets}
        )
    graph["corner", "fills", "halo"].update(_weighted_edges(stencil.halo))
    graph["corner", "gather", "face"].update(_weighted_edges((tables.face_gather[::2] + tables.face_gather[1::2]) / 2))
    graph["face", "scatter", "corner"].update(_weighted_edges(tables.face_scatter))
    finer = "corner"
    for size, level in zip(LEVEL_SIZES, tables.levels, strict=True):
        name = f"level_{size:g}m"
        graph[name].update(
            {"pos": _floats(Lattice.over(grid, size).centres - grid.low), "volume": _floats(level.volumes)}
        )
        graph[finer, "pool", name].update(_weighted_edges(level.pool))
        graph[name, "unpool", finer].update(_weighted_edges(level.unpool))
        finer = name
    return graph
