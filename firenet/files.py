"""Writing results so that a crash or a full disk leaves either the whole result or nothing."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firenet.errors import FireNetError

DATA = Path(__file__).parent / "data"


def unreadable(path: Path | str, error: OSError) -> FireNetError:
    return FireNetError(f"Cannot read {path}: {error.strerror}. Check its name and its permissions.")


def readable(path: Path) -> Path:
    """The file or folder, if it may be read. HDF5, safetensors and `glob` would call it damaged or missing."""
    if not os.access(path, os.R_OK):
        raise unreadable(path, OSError(errno.EACCES, os.strerror(errno.EACCES)))
    return path


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Stop before any work is done if `path` holds a result that the user has not agreed to lose."""
    empty_folder = path.is_dir() and not any(path.iterdir())
    if path.exists() and not empty_folder and not overwrite:
        raise FireNetError(f"{path} already exists. Choose another name, or pass --overwrite to replace it.")


@contextmanager
def atomic_path(path: Path | str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path; the file or folder made there takes the name `path` once the block succeeds.

    A folder written over an existing one replaces the files of the same name and keeps the others.
    """
    path = Path(path).resolve()
    refuse_existing(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", suffix=".partial", dir=path.parent) as folder:
            scratch = Path(folder) / path.name
            yield scratch
            if scratch.is_dir() and path.is_dir():
                for entry in scratch.iterdir():
                    entry.replace(path / entry.name)
            else:
                scratch.replace(path)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise FireNetError(f"Cannot write {path}: {cause}. Check the free space and the permissions there.") from error


def require_free_space(path: Path, needed_bytes: int) -> None:
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    free = shutil.disk_usage(folder).free
    if free < needed_bytes:
        raise FireNetError(
            f"{path} needs about {needed_bytes / 1e9:.2f} GB, and {folder} has {free / 1e9:.2f} GB free. "
            "Free some space, or write elsewhere."
        )
