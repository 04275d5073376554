"""What the scenario prescribes, step by step: fireline, ignitors, wind and the step's length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy import sparse
from torch import Tensor

from firenet.backends import LinearMap, Scatter
from firenet.data.member import Member
from firenet.data.scaling import compress
from firenet.fields import STEP_S
from firenet.grid.halo import joined
from firenet.grid.tables import cells_to_nodes

SOURCE_CHANNELS = ("heat", "vapour", "ignitor")
FORCING_CHANNELS = (*SOURCE_CHANNELS, "wind_u", "wind_v", "step")

TYPICAL_WIND = 5.0  # m/s
TYPICAL_HEAT = 300.0  # kW/m³
TYPICAL_IGNITOR = 0.2 * 676.0  # m²/m³ × K above ambient


class Forcing(NamedTuple):
    """What the scenario prescribes for one step. The time itself is not part of it."""

    sources: Float[Tensor, "source 1"]
    """Each source's share of its full strength."""
    wind: Float[Tensor, "height 2"]  # m/s, in the turned axes
    step_s: Float[Tensor, " member"]


def _source_matrix(member: Member) -> sparse.csr_array:
    """`[node × source channel, source]`, in typical strengths. A last, empty column serves a scenario without fire."""
    scenario, rows = member.scenario, len(member.tables.z) * len(SOURCE_CHANNELS)
    columns = []
    for source in scenario.sources:
        strength = cells_to_nodes(scenario.grid, member.tables, source.strength.cells) @ source.strength.values
        if source.law.temperature_c is None:
            strength /= TYPICAL_HEAT
        else:
            strength *= (source.law.temperature_c - scenario.ambient_c) / TYPICAL_IGNITOR
        node = np.flatnonzero(strength)
        row = node * len(SOURCE_CHANNELS) + SOURCE_CHANNELS.index(source.law.kind)
        columns.append(sparse.coo_array((strength[node], (row, 0 * row)), shape=(rows, 1)))
    return sparse.hstack([*columns, sparse.coo_array((rows, 1))], format="csr")


class ForcingTable:
    """Reads the members' forcing at given times, and spreads it over the nodes."""

    def __init__(self, members: Sequence[Member], device: torch.device, scatter: Scatter) -> None:
        self._members, self._device = members, device
        self._heights: list[Float[np.ndarray, " height"]] = []
        of_nodes, of_padding = [], []
        for tables in (member.tables for member in members):
            z, height = np.unique(np.concatenate([tables.z, tables.stencil.padding_z]), return_inverse=True)
            height += sum(map(len, self._heights))
            self._heights.append(z)
            of_nodes.append(height[: len(tables.z)])
            of_padding.append(height[len(tables.z) :])
        member_of_height = np.repeat(np.arange(len(members)), [len(z) for z in self._heights])
        self._node_height, self._padding_height, self._member_of_height = (
            torch.tensor(index, device=device) for index in (joined(of_nodes), joined(of_padding), member_of_height)
        )
        matrix = joined([_source_matrix(member) for member in members])
        rows = np.flatnonzero(np.diff(matrix.indptr))
        self._spread = LinearMap(matrix[rows], device, scatter)
        self._source_slots = tuple(torch.tensor(part, device=device) for part in np.divmod(rows, len(SOURCE_CHANNELS)))
        heated = rows[rows % len(SOURCE_CHANNELS) == SOURCE_CHANNELS.index("heat")]
        self._spread_heat = LinearMap(matrix[heated] * TYPICAL_HEAT, device, scatter)
        self.heated_nodes = torch.tensor(heated // len(SOURCE_CHANNELS), device=device)

    def between(self, times_s: Float[np.ndarray | Tensor, "*member frame"]) -> list[Forcing]:
        """The forcing of each step from one time to the next, read at the time that the step predicts."""
        times = torch.as_tensor(times_s, dtype=torch.float64).cpu().expand(len(self._members), -1).numpy()
        sources, winds = [], []
        for member, z, ends in zip(self._members, self._heights, times[:, 1:], strict=True):
            sources += [*(source.law.ramp(ends) for source in member.scenario.sources), 0 * ends]
            winds.append(member.symmetry.turn_vectors(member.scenario.wind.velocity(ends[:, None], z)))
        parts = np.stack(sources, axis=1)[..., None], np.concatenate(winds, axis=1), np.diff(times).T
        tensors = (torch.tensor(part, dtype=torch.float32).to(self._device, non_blocking=True) for part in parts)
        return [Forcing(*step) for step in zip(*tensors, strict=True)]

    def steps(self, count: int, start_s: float | None = None) -> list[Forcing]:
        """The forcing of a free rollout, whose steps last exactly 0.5 s. By default from each scenario's start."""
        starts = [member.scenario.start_s if start_s is None else start_s for member in self._members]
        return self.between(np.array(starts)[:, None] + STEP_S * np.arange(count + 1))

    def _by_height(self, forcing: Forcing) -> Float[Tensor, "height channel"]:
        step = (forcing.step_s / STEP_S - 1).index_select(0, self._member_of_height)[:, None]
        no_sources = forcing.wind.new_zeros(len(forcing.wind), len(SOURCE_CHANNELS))
        return torch.cat([no_sources, forcing.wind / TYPICAL_WIND, step], dim=1)

    def on_nodes(self, forcing: Forcing) -> Float[Tensor, "node channel"]:
        channels = self._by_height(forcing).index_select(0, self._node_height)
        return channels.index_put_(self._source_slots, compress(self._spread(forcing.sources)[:, 0]))

    def prescribed_heat(self, forcing: Forcing) -> Float[Tensor, " heated_node"]:
        """At `heated_nodes`, in kW/m³."""
        return self._spread_heat(forcing.sources)[:, 0]

    def on_padding(self, forcing: Forcing) -> Float[Tensor, "padding channel"]:
        return self._by_height(forcing)[self._padding_height]

    def padding_wind(self, forcing: Forcing) -> Float[Tensor, "padding 2"]:
        return forcing.wind[self._padding_height]
