"""Parts that settings choose by name: the built-in ones, those of installed packages, and those registered here."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from firenet.errors import FireNetError

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """All the parts of one kind. A package adds its own through the entry points in `group`."""

    def __init__(self, kind: str, group: str, built_in: Mapping[str, Part | str]) -> None:
        """A built-in part may be given as `module:name`, and is then imported on first use."""
        self._kind, self._group, self._built_in = kind, group, set(built_in)
        self.registered = dict(built_in)

    def register(self, name: str, part: Part) -> None:
        if name in self._built_in:
            raise FireNetError(f"The {self._kind} name {name!r} is built in. Choose another.")
        self.registered[name] = part

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.registered, *(point.name for point in entry_points(group=self._group))]))

    def __contains__(self, name: str) -> bool:
        return name in self.registered or name in self.names()

    def __getitem__(self, name: str) -> Part:
        if name not in self:
            raise FireNetError(f"There is no {self._kind} {name!r}. Choose one of: {', '.join(self.names())}.")
        if name not in self.registered:
            return entry_points(group=self._group)[name].load()
        part = self.registered[name]
        return EntryPoint(name, part, self._group).load() if isinstance(part, str) else part
