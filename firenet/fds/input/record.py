"""One record of an input file, with typed access to its parameters."""

import re
from dataclasses import dataclass, field

from firenet.errors import FireNetError
from firenet.fds import limits

Subscript = tuple[int, int]
"""A Fortran element, from 1. Scalars and lists have 1 for the indices that they lack."""
FIRST: Subscript = (1, 1)

_REAL = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[EDQ]([+-]?\d+)|([+-]\d+))?", re.IGNORECASE | re.ASCII)


def as_number(text: str) -> float | None:
    match = _REAL.fullmatch(text)
    return float(f"{match[1]}e{match[2] or match[3] or 0}") if match else None


@dataclass(frozen=True, eq=False)
class InputRecord:
    group: str
    place: str
    """The file and line, for messages."""
    values: dict[str, dict[Subscript, str]] = field(default_factory=dict)
    """By upper-case parameter name. Values stay text until their type is known."""
    quoted: set[str] = field(default_factory=set)
    """The parameters whose values were in quotes."""

    def __contains__(self, name: str) -> bool:
        return any(value != "null" for value in self.values.get(name, {}).values())

    @property
    def label(self) -> str:
        return f"&{self.group} '{self.text('ID')}'" if "ID" in self else f"&{self.group}"

    def error(self, cause_and_mend: str) -> FireNetError:
        return FireNetError(f"{self.place}: {self.label} {cause_and_mend}")

    def subscripts(self, name: str) -> list[Subscript]:
        return sorted(at for at in self.values.get(name, {}) if self.text(name, at=at))

    def text(self, name: str, default: str = "", at: Subscript = FIRST) -> str:
        value = self.values.get(name, {}).get(at, "null")
        return default if value == "null" else value

    def texts(self, name: str) -> list[str]:
        return [self.text(name, at=at) for at in self.subscripts(name)]

    def number(self, name: str, default: float | None = None, at: Subscript | None = None) -> float:
        """Without a default, the parameter is required. Without `at`, it is a single value."""
        given = self.values.get(name, {})
        if at is None and len(given) > 1:
            raise self.error(f"has {len(given)} values for {name}. Give one, with a point as the decimal mark.")
        text = given.get(at or FIRST)
        if text is None:
            if default is None:
                raise self.error(f"needs {name}. Add it.")
            return default
        if name in self.quoted:
            raise self.error(f"has {name} in quotes, on which FDS stops. Give a bare number.")
        value = as_number(text)
        if value is None or not abs(value) <= limits.MAGNITUDE:
            raise self.error(f"has {name}={text[:40]}. Give a number within ±{limits.MAGNITUDE:g}.")
        return value

    def positive(self, name: str, default: float | None = None, at: Subscript | None = None) -> float:
        value = self.number(name, default, at)
        if value < 1 / limits.MAGNITUDE:
            raise self.error(f"has {name}={value:g}. Give a positive number.")
        return value

    def numbers(self, name: str, count: int, default: float | None = None) -> list[float]:
        wanted = [(index + 1, 1) for index in range(count)]
        given = self.values.get(name, {}).keys()
        if given - wanted or (default is None and len(given) != count):
            raise self.error(f"has {len(given)} values for {name}. Give {count}, with a point as the decimal mark.")
        return [self.number(name, default, at) for at in wanted]

    def integer(self, name: str, default: int | None = None, at: Subscript | None = None) -> int:
        value = self.number(name, default, at)
        if value != int(value):
            raise self.error(f"has {name}={value:g}. Give a whole number.")
        return int(value)

    def flag(self, name: str, default: bool = False, at: Subscript = FIRST) -> bool:
        text = self.text(name, "T" if default else "F", at)
        letter = text.removeprefix(".")[:1].upper()
        if letter not in ("T", "F"):
            raise self.error(f"has {name}={text[:40]}. Give T or F.")
        return letter == "T"

    def canonical(self, name: str, at: Subscript = FIRST) -> str:
        """One spelling for each value: `1040.` and `1.04E3` agree, and so do `T` and `.true.`."""
        text = self.text(name, at=at)
        if name in self.quoted:
            return text
        value = as_number(text)
        return ("T" if self.flag(name, at=at) else "F") if value is None else f"{value + 0:.7g}"
