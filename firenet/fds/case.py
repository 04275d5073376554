"""A finished FDS run, opened and checked, with its frames still on disk."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
from jaxtyping import Float

from firenet import physics
from firenet.errors import FireNetError
from firenet.fds.input.deck import Deck
from firenet.fds.input.unmodelled import find_unmodelled
from firenet.fds.output.as_run import walls_as_run
from firenet.fds.output.boundaries import Boundaries
from firenet.fds.output.smv import Smv
from firenet.fds.output.timeline import common_timeline, too_long_interval_s
from firenet.fds.output.totals import read_totals
from firenet.fds.output.volumes import Volumes
from firenet.fds.scenario import Names, build_scenario
from firenet.fds.text import require_file
from firenet.fields import STEP_S, FieldSet
from firenet.files import missing, readable
from firenet.memory import available_bytes, require_memory
from firenet.scene.scenario import Scenario

_BATCH_VALUES = 2**24
"""Of all fields together: 64 MB."""
_FEWEST_FRAMES, _MOST_VALUES = 16, 2**28
"""A large run has thousands of files, so it takes up to 1 GB to read several frames for each one that is opened."""
_BYTES_PER_VALUE = 16
"""Of memory for a batch, with its working copies."""
_BYTES_PER_CORNER = 130
"""Of memory for the geometry and a batch of one frame."""
_MEMORY_MEND = "Import fewer runs at once, or use a machine with more."
_FILE_PARAMETERS = ("OTHER_FILES", "BULK_DENSITY_FILE")
_FDS_SUFFIXES = {".fds", ".out", ".csv", ".txt", ".restart", ".bnd", ".sz", ".ini", ".binfo", ".sinfo", ".end"}


def find_smv(case: Path | str) -> Path:
    """The `.smv` file of a run that is given by its folder, or by that file or its input file."""
    path = Path(case)
    if path.is_file():
        return path.with_suffix(".smv")
    if not path.is_dir():
        raise missing(path, "folder", "Give the folder of a finished FDS run.")
    found = sorted(file for file in readable(path).glob("*.smv") if not file.name.startswith("."))
    if not found:
        raise FireNetError(f"{path} has no .smv file. Give the folder of a finished FDS run.")
    if len(found) > 1:
        names = ", ".join(file.name for file in found)
        raise FireNetError(f"{path} holds several runs ({names}). Give the path of one .smv file instead.")
    return found[0]


def _input_file(smv: Smv) -> Path:
    """Under &CATF, the joined file that FDS ran, which does not depend on where the included files were."""
    joined = smv.path.with_suffix(".fds")
    path = smv.path.parent / PureWindowsPath(smv.names["INPF"][0]).name
    if joined.stem.endswith("_cat") and joined.exists():
        return joined
    require_file(path, f"{smv.path.name} names it as the run's input: put it beside that file.")
    return path


def _interval_s(deck: Deck, kind: str) -> float | None:
    """At which the input asks for an output, such as `BNDF`. None where it follows a ramp."""
    dump, duration = deck.settings("DUMP"), deck.end_s - deck.start_s
    default = duration / (5 if kind == "SL3D" else dump.positive("NFRAMES", 1000))
    interval = dump.number(f"DT_{kind}", default)
    return interval if interval > 0 and f"RAMP_{kind}" not in dump else None


def _refuse_run_without_frames(smv: Smv, deck: Deck) -> None:
    if smv.duration_s is not None and smv.duration_s < STEP_S - 1e-3:
        raise FireNetError(
            f"{smv.path} cannot be imported: FDS ran with T_END={deck.start_s + smv.duration_s:g}, which leaves no "
            f"step of {STEP_S} s. Raise T_END on &TIME, and run FDS again."
        )
    if not (smv.walls or smv.slices) and deck["BNDF"] and deck["SLCF"]:
        raise FireNetError(
            f"{smv.path} lists none of the output that {deck.path.name} asks for: FDS stopped after its set-up, or "
            f"ran an earlier input. See {smv.path.stem}.out, and run FDS again."
        )


class Case:
    """A run's input, its scenario as FDS ran it, its totals, and readers for its frames."""

    def __init__(self, case: Path | str, house: Names = ()) -> None:
        self._smv = smv = Smv(find_smv(case))
        self.deck = deck = Deck(_input_file(smv))
        _refuse_run_without_frames(smv, deck)
        corners = sum(float(np.prod(mesh.cells + 1)) for mesh in smv.meshes)
        require_memory(corners * _BYTES_PER_CORNER, f"Importing {smv.path}", _MEMORY_MEND)
        self.log_path = smv.path.with_suffix(".out")
        self.fds_version = "".join(smv.names["FDSVERSION"][:1])
        self.first_fuel = "".join(smv.names["FUEL"][:1]) if smv.heat_of_combustion else "", smv.heat_of_combustion
        """Its name, and the kJ/kg with which FDS burnt it."""
        walls, notes = walls_as_run(deck, smv)
        unmodelled = find_unmodelled(deck)
        unmodelled.pop("INERT_Q_REF", None)  # import fits the flux instead
        scenario = build_scenario(deck, walls, house, unmodelled.values())
        self._volumes, self._boundaries = Volumes(smv, scenario.grid), Boundaries(smv, scenario)
        self._refuse_unusable_output(smv)
        files = self._volumes.files + self._boundaries.files
        self._timeline = common_timeline(files, deck.start_s, deck.end_s)
        self.times = self._timeline.times
        self.fields = FieldSet(self._volumes.fields, self._boundaries.fields)
        self.has_gas = bool(self.fields.gas)
        self.frame_interval_s, self.row_interval_s = (
            _interval_s(deck, "SL3D" if self.has_gas else "BNDF"),
            # The default follows T_END, which a restart may have moved.
            _interval_s(deck, "HRR") if "DT_HRR" in deck.settings("DUMP") else None,
        )
        self.totals_path = smv.tables.get("hrr", smv.path.with_name(f"{smv.path.stem}_hrr.csv"))
        self.totals = read_totals(self.totals_path, deck.start_s, self.times[-1])
        joined = deck.path.stem.endswith("_cat")  # FDS renames such a case, and the scene keeps the user's names
        self.scenario = replace(
            scenario,
            name=scenario.name.removesuffix("_cat") if joined else scenario.name,
            title=scenario.title.removeprefix("(Concatenated)").lstrip() if joined else scenario.title,
            faces=replace(scenario.faces, recorded=self._boundaries.recorded),
            notes=(*scenario.notes, *notes, *self._timeline.notes, *self._output_notes(scenario)),
        )

    def _refuse_unusable_output(self, smv: Smv) -> None:
        """With every cause at once, since each would otherwise cost the user another run of FDS."""
        if causes := "; ".join([*self._interval_problems(), *self._volumes.problems, *self._boundaries.problems]):
            raise FireNetError(
                f"{smv.path} cannot be imported: {causes}. "
                f"`firenet check {self.deck.path.name}` prints the lines to add before FDS is run again."
            )

    def _interval_problems(self) -> Iterator[str]:
        outputs = {("volumes", "SL3D"): self._volumes.files, ("walls", "BNDF"): self._boundaries.files}
        found = {key: too_long_interval_s(files[0], self.deck.start_s) for key, files in outputs.items() if files}
        on_time = {kind for _, kind in found if (_interval_s(self.deck, kind) or np.inf) <= STEP_S}
        # FDS writes at most once in a time step, which then holds back every output alike.
        if on_time and all(found.values()):
            yield (
                f"FDS's own time step is about {min(filter(None, found.values())):.2g} s, too long for a frame every "
                f"{STEP_S} s (set DT={STEP_S / 2} on &TIME)"
            )
            found = {key: interval for key, interval in found.items() if key[1] not in on_time}
        for (what, kind), interval in found.items():
            if interval:
                yield f"{what} are {interval:.2g} s apart, not {STEP_S} s (set DT_{kind}={STEP_S} on &DUMP)"

    def _output_notes(self, scenario: Scenario) -> Iterator[str]:
        if not self.has_gas:
            yield "The run has no 3-D slice files, so the scene holds wall data only."
        if self._boundaries.on_nodes:
            yield "Wall data was written on nodes, and the cells' values are estimated from it."
        if missing := int((~self._boundaries.recorded).sum()):
            total = len(self._boundaries.recorded)
            yield f"FDS wrote nothing for {missing:,} of {total:,} faces, which hold ambient values."
        if (last_s := self.totals["Time"][-1]) < self.times[-1] - STEP_S:
            yield f"The _hrr.csv file ends at {last_s:g} s. From there on, training sums the fuel's release over faces."
        for vapour in scenario.vapours:
            if f"MLR_{vapour}" not in self.totals:
                yield f"The _hrr.csv file has no column MLR_{vapour}, so training cannot hold that fuel's release."

    def files(self) -> Iterator[Path]:
        """What the run read and wrote, also the files that import has no use for."""
        smv = self._smv
        yield from (smv.path, self.deck.path, self.totals_path, *smv.listed_files())
        for record in (*self.deck["CATF"], *self.deck["INIT"]):
            yield from (smv.path.parent / name for key in _FILE_PARAMETERS for name in record.texts(key))
        own = (f"{smv.path.stem}.", f"{smv.path.stem}_")
        yield from (
            path for path in smv.path.parent.iterdir() if path.name.startswith(own) and path.suffix in _FDS_SUFFIXES
        )

    def batches(self) -> Iterator[slice]:
        """Ranges of frames that cover the run, each small enough to hold in memory."""
        grid, faces = self.scenario.grid, self.scenario.faces
        per_frame = grid.corner_count * len(self.fields.gas) + len(faces) * len(self.fields.faces)
        size = max(1, _BATCH_VALUES // per_frame, min(_FEWEST_FRAMES, _MOST_VALUES // per_frame))
        require_memory(_BYTES_PER_VALUE * per_frame, f"A frame of {self._smv.path}", _MEMORY_MEND)
        size = max(1, min(size, available_bytes() // (_BYTES_PER_VALUE * per_frame)))
        return (slice(start, start + size) for start in range(0, len(self.times), size))

    def read_gas(self, batch: slice) -> dict[str, Float[np.ndarray, "frame corner"]]:
        """The arrays are reused by the next call."""
        return self._volumes.read(self._timeline, batch)

    def read_walls(self, batch: slice) -> dict[str, Float[np.ndarray, "frame face"]]:
        return self._boundaries.read(self._timeline, batch)

    def face_frames(self, scenario: Scenario) -> Iterator[tuple[slice, dict[str, Float[np.ndarray, "frame face"]]]]:
        """Every face field, a batch at a time. Those that FDS does not write are integrated as the model does it."""
        properties = scenario.face_properties
        memory = physics.initial_memory(properties)
        steps = np.diff(self.times, prepend=self.times[0])
        for batch in self.batches():
            walls = self.read_walls(batch)
            history = {name: np.empty_like(walls["net_flux"]) for name in memory}
            for row, step_s in enumerate(steps[batch].tolist()):
                if step_s:
                    wall = {name: values[row] for name, values in walls.items()}
                    # The dose is the model's input, so it comes from the model's net flux. FDS's differs on fuel beds.
                    wall |= physics.derived_fluxes(wall, properties.emissivity)
                    ignition = physics.advance_ignition(memory, wall, properties, step_s)
                    memory = ignition | physics.advance_totals(memory, wall, step_s)
                for name, values in memory.items():
                    history[name][row] = values
            yield batch, walls | history
