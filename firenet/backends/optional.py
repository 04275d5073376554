"""Packages that only some settings need."""

from importlib import import_module
from types import ModuleType

from firenet.errors import FireNetError


class NotInstalledError(FireNetError):
    """A setting needs a package that is missing."""


def import_optional(module: str, needed_by: str, install_command: str) -> ModuleType:
    try:
        return import_module(module)
    except (ImportError, OSError) as error:
        raise NotInstalledError(
            f"{needed_by} needs {module}, which does not load ({error}). Install it with: {install_command}"
        ) from error
