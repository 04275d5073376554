"""The `.smv` file: what FDS ran, and where it wrote the results."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fds import limits
from firenet.fds.text import read_text

_KEYWORD = re.compile(r"^(?!FDS\d*[- .])([A-Z][A-Z0-9_]*|HoC)\b(.*)$", re.MULTILINE)
"""The version, such as FDS-6.10.1, is the one value that starts in the first column."""
_FILE_NAME = re.compile(r"^ +(\S.*\.[a-z][a-z0-9]*) *$", re.MULTILINE)


class DataFile(NamedTuple):
    """A slice file or a wall file."""

    path: Path
    mesh: int  # from 0
    quantity: str
    cell_centred: bool
    nodes: tuple[int, ...] = ()
    """A slice's i1, i2, j1, j2, k1 and k2, where the `.smv` gives them."""


@dataclass
class SmvMesh:
    """A mesh with its obstructions and vents, as FDS snapped them."""

    cells: Float[np.ndarray, " 3"]
    bounds: Float[np.ndarray, "3 2"] = field(default_factory=lambda: np.zeros((3, 2)))
    nodes: dict[str, Float[np.ndarray, " node"]] = field(default_factory=dict)
    obstructions: Float[np.ndarray, "box 19"] = field(default_factory=lambda: np.zeros((0, 19)))
    """Six bounds, the record's number, six surfaces, six nodes."""
    vents: Float[np.ndarray, "vent 14"] = field(default_factory=lambda: np.zeros((0, 14)))
    """Six bounds, the vent's number, its surface, six nodes."""


class Smv:
    """The entries that import needs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.meshes: list[SmvMesh] = []
        self.slices: list[DataFile] = []
        self.walls: list[DataFile] = []
        self.tables: dict[str, Path] = {}
        self.names: dict[str, list[str]] = defaultdict(list)
        """The values of INPF, SURFDEF, SURFACE, FUEL and FDSVERSION."""
        self.duration_s: float | None = None
        """From T_BEGIN to T_END."""
        self.heat_of_combustion = 0.0
        """In kJ/kg, of FUEL: FDS lists only that of its first reaction."""
        self._text = read_text(path, "FDS writes it when the run starts.")
        for line, keyword, rest, lines in _entries(self._text):
            try:
                self._read(keyword, rest, lines)
            except (ValueError, IndexError, OverflowError) as error:
                raise self.damaged(f"its {keyword} entry on line {line} cannot be read") from error
        if not self.meshes or not self.names["INPF"]:
            raise self.damaged("it lists no mesh or no input file")
        if any(not 0 <= file.mesh < len(self.meshes) for file in self.slices + self.walls):
            raise self.damaged("it lists output for a mesh that it lacks")

    def listed_files(self) -> Iterator[Path]:
        """Of any entry, also those that FireNet does not read. A few may be other text that looks like a name."""
        return map(self._beside, _FILE_NAME.findall(self._text))

    def damaged(self, cause: str) -> FireNetError:
        return FireNetError(f"{self.path} is damaged: {cause}. Copy it again from the run.")

    def _read(self, keyword: str, rest: str, lines: list[str]) -> None:
        match keyword:
            case "INPF" | "SURFDEF" | "SURFACE":
                self.names[keyword].append(lines[0].strip())
            case "FUEL":
                self.names[keyword].append(lines[1].strip())
            case "FDSVERSION":
                self.names[keyword].append("".join(filter(str.isprintable, lines[0].strip()))[:100])
            case "HoC":
                self.heat_of_combustion = float(lines[1].replace("*" * 13, "0"))  # asterisks where it does not fit
            case "TIMES":
                self.duration_s = (
                    float(np.diff(np.array(lines[0].split()[:2], float))[0]) if "*" not in lines[0] else None
                )
            case "CSVF":
                self.tables[lines[0].strip()] = self._beside(lines[1])
            case "GRID":
                if len(self.meshes) == limits.MESHES:
                    raise FireNetError(f"{self.path} has more than the limit of {limits.MESHES:,} meshes. Use fewer.")
                self.meshes.append(SmvMesh(_table(lines, 0, 1, 3)[0]))
            case "PDIM":
                self.meshes[-1].bounds = _table(lines, 0, 1, 6).reshape(3, 2)
            case "TRNX" | "TRNY" | "TRNZ":
                mesh = self.meshes[-1]
                count = int(mesh.cells["XYZ".index(keyword[-1])]) + 1
                mesh.nodes[keyword] = _table(lines, 1 + int(lines[0]), count, 2)[:, 1]
            case "OBST":
                count = int(lines[0])
                self.meshes[-1].obstructions = np.hstack(
                    [_table(lines, 1, count, 13), _table(lines, 1 + count, count, 6)]
                )
            case "VENT":
                total, fillers = map(int, lines[0].split()[:2])
                real = total - fillers
                self.meshes[-1].vents = np.hstack([_table(lines, 1, real, 8), _table(lines, 1 + total, real, 6)])
            case "SLCF" | "SLCC" | "BNDF" | "BNDC":
                nodes = tuple(map(int, rest.rpartition("&")[2].split()[:6])) if "&" in rest else ()
                file = DataFile(
                    self._beside(lines[0]), int(rest.split()[0]) - 1, lines[1].strip(), keyword[3] == "C", nodes
                )
                (self.slices if keyword.startswith("SLC") else self.walls).append(file)

    def _beside(self, line: str) -> Path:
        return self.path.parent / line.strip().replace("\\", "/")


def _entries(text: str) -> Iterator[tuple[int, str, str, list[str]]]:
    """Each keyword's line number, the keyword, the rest of its line, and the lines up to the next keyword."""
    parts, line = _KEYWORD.split(text), 1
    for before, keyword, rest, body in zip(parts[::3], parts[1::3], parts[2::3], parts[3::3], strict=False):
        line += before.count("\n")
        yield line, keyword, rest, body.split("\n")[1:]


def _table(lines: list[str], start: int, rows: int, columns: int) -> Float[np.ndarray, "row column"]:
    """The leading numbers of some lines."""
    table = np.array([line.split()[:columns] for line in lines[start : start + rows]], float)
    if rows < 0 or not (np.abs(table) <= limits.MAGNITUDE).all():
        raise ValueError("out of range")
    return table.reshape(rows, columns)
