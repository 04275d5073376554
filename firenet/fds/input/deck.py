"""An input file as a whole: its records by group, with included files spliced in."""

from collections import defaultdict
from pathlib import Path

from firenet.errors import FireNetError
from firenet.fds import limits
from firenet.fds.input.namelist import parse, parse_with_lines
from firenet.fds.input.record import InputRecord
from firenet.fds.text import read_text


class Deck:
    """The records of an input file, by group: `deck["OBST"]`."""

    def __init__(self, path: Path | str, text: str | None = None) -> None:
        """With `text`, which is that of an earlier deck, no file is read."""
        self.path = Path(path)
        self.texts: list[str] = [] if text is None else [text]
        """Of the file itself, then of each one that it includes."""
        self.files: list[Path] = []
        self._groups: dict[str, list[InputRecord]] = defaultdict(list)
        self._named: dict[str, dict[str, InputRecord]] = {}
        self.text = self._splice(self.path, (), "Give the path of an FDS input file.") if text is None else text
        """The whole input, with each included file in its place."""
        for record in parse(text or "", str(path)):
            self._groups[record.group].append(record)
        self._refuse_repeated_ids()
        self.start_s = self.settings("TIME").number("T_BEGIN", 0.0)
        self.end_s = self.settings("TIME").number("T_END", 1.0)

    def _splice(self, path: Path, parents: tuple[Path, ...], mend: str) -> str:
        self.texts.append(text := read_text(path, mend))
        self.files.append(path.absolute())
        if len(self.texts) > limits.INCLUDED_FILES or sum(map(len, self.texts)) > limits.TEXT_BYTES:
            raise FireNetError(
                f"{self.path} includes more than the limit of {limits.INCLUDED_FILES:,} files or "
                f"{limits.TEXT_BYTES:,} bytes. Include less."
            )
        parts, copied, end = [], 0, len(text)
        for record, lines in parse_with_lines(text, str(path)):
            if record.group == "TAIL" and (parents or copied):  # only &CATF makes FDS stop there
                end = lines.start
                break
            self._groups[record.group].append(record)
            if record.group == "CATF":
                parts.append(text[copied : lines.start])
                copied = lines.stop
                for name in record.texts("OTHER_FILES"):
                    parts += [self._include(record, self.path.parent / name, (*parents, path)), "\n"]
        return "".join([*parts, text[copied:end]])

    def _include(self, record: InputRecord, path: Path, parents: tuple[Path, ...]) -> str:
        if path in parents:
            raise record.error(f"includes {path.name}, which is already being read. Break the cycle.")
        if len(parents) > limits.INCLUDE_DEPTH:
            raise record.error(f"nests files more than {limits.INCLUDE_DEPTH} deep. Is there a cycle?")
        return self._splice(path, parents, f"{record.place} includes it: put it there.")

    def _refuse_repeated_ids(self) -> None:
        for record in (*self["SURF"], *self["MATL"]):
            if "ID" in record and (last := self.named(record.group)[record.text("ID")]) is not record:
                raise last.error(f"has the same ID as {record.place}, on which FDS stops. Rename or remove one.")

    def __getitem__(self, group: str) -> list[InputRecord]:
        return self._groups.get(group, [])

    def settings(self, group: str) -> InputRecord:
        """The records of a group such as &MISC, merged so that later ones win."""
        records = self[group]
        values = {name: value for record in records for name, value in record.values.items()}
        quoted = {name for record in records for name in record.quoted}
        return InputRecord(group, records[0].place if records else str(self.path), values, quoted)

    def named(self, group: str) -> dict[str, InputRecord]:
        if group not in self._named:
            self._named[group] = {record.text("ID"): record for record in self[group]}
        return self._named[group]

    def find(self, group: str, name: str, user: InputRecord) -> InputRecord:
        if name not in self.named(group):
            raise user.error(f"names '{name}', and no &{group} has that ID. Add one, or mend the name.")
        return self.named(group)[name]
