"""An input file as a whole: its records by group, with included files spliced in."""

from collections import defaultdict
from pathlib import Path

from firenet.errors import FireNetError
from firenet.fds import limits
from firenet.fds.input.namelist import parse
from firenet.fds.input.record import InputRecord
from firenet.fds.text import read_text


class Deck:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.texts: list[str] = []
        """Of the file itself, then of each one that it includes."""
        self._groups: dict[str, list[InputRecord]] = defaultdict(list)
        self._named: dict[str, dict[str, InputRecord]] = {}
        self._splice(self.path, (), "Give the path of an FDS input file.")
        self.start_s = self.settings("TIME").number("T_BEGIN", 0.0)
        self.end_s = self.settings("TIME").number("T_END", 1.0)

    def _splice(self, path: Path, parents: tuple[Path, ...], mend: str) -> None:
        self.texts.append(read_text(path, mend))
        if len(self.texts) > limits.INCLUDED_FILES or sum(map(len, self.texts)) > limits.TEXT_BYTES:
            raise FireNetError(
                f"{self.path} includes more than the limit of {limits.INCLUDED_FILES:,} files or "
                f"{limits.TEXT_BYTES:,} bytes. Include less."
            )
        includes = bool(parents)
        for record in parse(self.texts[-1], str(path)):
            if record.group == "TAIL" and includes:  # only &CATF makes FDS stop there
                return
            self._groups[record.group].append(record)
            for name in record.texts("OTHER_FILES") if record.group == "CATF" else ():
                includes = True
                self._include(record, self.path.parent / name, (*parents, path))

    def _include(self, record: InputRecord, path: Path, parents: tuple[Path, ...]) -> None:
        if path in parents:
            raise record.error(f"includes {path.name}, which is already being read. Break the cycle.")
        if len(parents) > limits.INCLUDE_DEPTH:
            raise record.error(f"nests files more than {limits.INCLUDE_DEPTH} deep. Is there a cycle?")
        self._splice(path, parents, f"{record.place} includes it: put it there.")

    def __getitem__(self, group: str) -> list[InputRecord]:
        return self._groups.get(group, [])

    def settings(self, group: str) -> InputRecord:
        """The records of a group such as &MISC, merged so that later ones win."""
        records = self[group]
        values = {name: value for record in records for name, value in record.values.items()}
        return InputRecord(group, records[0].place if records else str(self.path), values)

    def named(self, group: str) -> dict[str, InputRecord]:
        if group not in self._named:
            self._named[group] = {record.text("ID"): record for record in self[group]}
        return self._named[group]

    def find(self, group: str, name: str, user: InputRecord) -> InputRecord:
        if name not in self.named(group):
            raise user.error(f"names '{name}', and no &{group} has that ID. Add one, or mend the name.")
        return self.named(group)[name]
