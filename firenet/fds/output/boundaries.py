"""The face fields, from wall files."""

import numpy as np
from jaxtyping import Bool, Float

from firenet import physics
from firenet.fds.output.binary import FrameFile
from firenet.fds.output.patch_map import PatchMap
from firenet.fds.output.smv import DataFile, Smv
from firenet.fds.output.timeline import Timeline
from firenet.fields import CORE, DERIVED_FIELDS, FIELDS, WALL_FIELDS, FieldSet
from firenet.scene.scenario import Scenario

FIELD_OF_QUANTITY = {field.quantity: field.name for field in WALL_FIELDS + DERIVED_FIELDS} | {
    "NET HEAT FLUX": "net_flux"  # its name in older versions
}


class Boundaries:
    """The wall files of a run, and the faces to which their patches belong."""

    def __init__(self, smv: Smv, scenario: Scenario) -> None:
        entries: dict[tuple[str, int], DataFile] = {}
        for entry in sorted(smv.walls, key=lambda entry: not entry.cell_centred):  # cells are exact, so they go first
            name = FIELD_OF_QUANTITY.get(entry.quantity)
            if name in CORE.by_name or (name and entry.path.exists()):
                entries.setdefault((str(name), entry.mesh), entry)
        meshes = {mesh for _, mesh in entries}
        self.fields = tuple(f for f in WALL_FIELDS if meshes and all((f.name, mesh) in entries for mesh in meshes))
        """The lines of the table that the run wrote on the walls of every mesh."""
        self.problems = [
            f"there is no {field.quantity} on the walls (add a &BNDF)"
            for field in CORE.wall
            if field not in self.fields
        ]
        kept = FieldSet((), self.fields).by_name
        entries = {(name, mesh): entry for (name, mesh), entry in entries.items() if name in kept}
        self._ambient = scenario.ambient_faces(FieldSet((), WALL_FIELDS))
        self._emissivity = scenario.face_properties.emissivity
        self.recorded: Bool[np.ndarray, " face"] = np.zeros(len(scenario.faces), bool)
        self._streams: dict[str, list[tuple[FrameFile, PatchMap, bool]]] = {
            name: [] for name in FIELD_OF_QUANTITY.values()
        }
        first_of_mesh: dict[int, tuple[FrameFile, PatchMap]] = {}
        file = None
        for (name, mesh), entry in entries.items():
            file = FrameFile(entry.path, True, scenario.grid.blocks[mesh].corners, like=file)
            if mesh not in first_of_mesh:
                first_of_mesh[mesh] = file, PatchMap(file, mesh, scenario)
            first, patches = first_of_mesh[mesh]
            if not np.array_equal(file.boxes, first.boxes):
                raise file.damaged(f"its patches are not those of {first.path.name}")
            if len(patches.faces):
                self._streams[name].append((file, patches, entry.cell_centred))
                self.recorded[patches.faces] = True
        if not self.problems and not self.recorded.any():
            self.problems.append("the wall files hold no face (set BNDF_OBST=T, or leave BNDF_DEFAULT on)")

    @property
    def files(self) -> list[FrameFile]:
        return [file for streams in self._streams.values() for file, _, _ in streams]

    @property
    def on_nodes(self) -> bool:
        return not all(centred for streams in self._streams.values() for _, _, centred in streams)

    def read(self, timeline: Timeline, batch: slice) -> dict[str, Float[np.ndarray, "frame face"]]:
        """The wall fields and the derived ones: FDS's own where it wrote them."""
        count = len(timeline.times[batch])
        wall = {field.name: np.tile(self._ambient[field.name], (count, 1)) for field in self.fields}
        self._fill(wall, timeline, batch)
        derived = physics.derived_fluxes(wall, self._emissivity)
        self._fill(derived, timeline, batch)
        return wall | derived

    def _fill(self, fields: dict[str, Float[np.ndarray, "frame face"]], timeline: Timeline, batch: slice) -> None:
        for name, values in fields.items():
            for file, patches, cell_centred in self._streams[name]:
                frames = timeline.frames[file][batch]
                words = file.read(frames)
                if not cell_centred:
                    file.require_finite(words, frames)
                own = patches.from_cells(words) if cell_centred else patches.from_nodes(words, FIELDS[name])
                file.require_finite(own, frames)
                values[:, patches.faces] = own
