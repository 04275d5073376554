"""Writing results so that a crash or a full disk leaves either the whole result or nothing."""

import errno
import os
import secrets
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from firenet.errors import FireNetError
from firenet.interrupts import never_swallowed

DATA = Path(__file__).parent / "shipped"
_SCRATCH, _LOCK = ".*.partial", "firenet.lock"
_RETRIES = 10


class _Claims(threading.local):
    """The outputs that this thread has claimed."""

    def __init__(self) -> None:
        self.paths: set[Path] = set()


_claims = _Claims()


def unreadable(path: Path | str, error: OSError) -> FireNetError:
    return FireNetError(f"Cannot read {path}: {error.strerror}. Check its name and its permissions.")


def readable(path: Path) -> Path:
    """The file or folder, if it may be read. HDF5, safetensors and `glob` would call it damaged or missing."""
    if not os.access(path, os.R_OK):
        raise unreadable(path, OSError(errno.EACCES, os.strerror(errno.EACCES)))
    return path


def missing(path: Path | str, what: str, mend: str) -> FireNetError:
    """The error for a path that was not found. Since Python 3.14, `is_file` finds none in a locked folder either."""
    try:
        Path(path).stat()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            return unreadable(path, error)
    return FireNetError(f"{path}: no such {what}. {mend}")


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Stop before any work is done if `path` holds a result that the user has not agreed to lose."""
    empty_folder = path.is_dir() and all(entry.match(_SCRATCH) for entry in path.iterdir())
    if path.exists() and not empty_folder and not overwrite:
        raise FireNetError(f"{path} already exists. Choose another name, or pass --overwrite to replace it.")


def refuse_own_input(output: Path | str, inputs: Iterable[Path | str]) -> None:
    """Stop if `output` is one of `inputs`, by whatever path or link. Inputs that name no file are passed over."""
    target = os.path.realpath(output)  # also through a folder that writing would create, as in `new/../input`
    for source in inputs if os.path.exists(target) else ():  # noqa: PTH110 (never raises)
        with suppress(OSError):
            if Path(source).samefile(target):
                raise FireNetError(f"Writing {output} would replace the input {source}. Choose another output.")


@contextmanager
def claim_output(path: Path | str, overwrite: bool = False, inputs: Iterable[Path | str] = ()) -> Iterator[None]:
    """Reserve a file or folder for the block, so that a second command on it is refused before it does any work.

    An output that exists, that is one of `inputs` or that cannot be written is refused too. Claims may be nested.
    """
    refuse_own_input(path, inputs)
    path = Path(path).resolve()
    with never_swallowed(), ExitStack() as stack:
        if path not in _claims.paths:
            with _writing(path):
                refuse_existing(path, overwrite)
                stack.enter_context(_scratch_folder(path, "claim"))
            _claims.paths.add(path)
            stack.callback(_claims.paths.remove, path)
        refuse_existing(path, overwrite)  # the last holder may have just finished
        yield


@contextmanager
def atomic_path(path: Path | str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path; the file or folder made there takes the name `path` once the block succeeds.

    A folder written over an existing one replaces the entries of the same name and keeps the others.
    With `overwrite`, several processes may write one path, such as a cache: `claim_output` forbids that.
    """
    path = Path(path).resolve()
    claim = nullcontext() if overwrite else claim_output(path)
    with never_swallowed(), claim, _writing(path), _scratch_folder(path, secrets.token_hex(4)) as folder:
        scratch = folder / "new" / path.name
        scratch.parent.mkdir()
        yield scratch
        refuse_existing(path, overwrite)  # another program may have written it meanwhile
        if scratch.is_dir() and path.is_dir():
            try:
                _merge(scratch, path, folder / "old")
            except (KeyboardInterrupt, SystemExit):  # half of each result would be worse than the whole new one
                _merge(scratch, path, folder / "old")
                raise
        else:
            scratch.replace(path)


def _merge(new: Path, folder: Path, discarded: Path) -> None:
    discarded.mkdir(exist_ok=True)
    for entry in new.iterdir():
        target = folder / entry.name
        if entry.is_dir() and target.is_dir():  # a folder cannot be renamed over a full one
            target.rename(discarded / entry.name)
        entry.replace(target)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise FireNetError(f"Another command is writing {path}. Wait for it, or choose another name.") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise FireNetError(f"Cannot write {path}: {cause}. Check the free space and the permissions there.") from error


@contextmanager
def _scratch_folder(output: Path, label: str) -> Iterator[Path]:
    """Beside `output`, or inside it if it is a folder, whose parent may be read-only or on another disk."""
    home = output if output.is_dir() else output.parent
    home.mkdir(parents=True, exist_ok=True)
    # The system frees the locks of a killed process, so a scratch folder that can be locked has been abandoned.
    for lock in home.glob(f"{_SCRATCH}/{_LOCK}"):
        with suppress(OSError), _locked_until_removed(lock.parent, wait_s=0):
            pass
    # The wait outlasts another process's look at whether this folder is abandoned.
    with _locked_until_removed(home / f".{output.name}.{label}.partial", wait_s=0.3) as folder:
        yield folder


@contextmanager
def _locked_until_removed(folder: Path, wait_s: float) -> Iterator[Path]:
    lock = FileLock(folder / _LOCK, timeout=wait_s)
    for _ in range(_RETRIES):
        # Until it is locked, another process can take the folder for an abandoned one and remove it.
        # `mkdir` reports a removal that falls between its own two looks as FileExistsError.
        with suppress(FileNotFoundError, FileExistsError):
            lock.acquire()
            if (folder / _LOCK).exists():
                break
            lock.release()
    else:
        lock.acquire()
    try:
        yield folder
    finally:
        for part in ("new", "old"):  # first, so that a removal that is cut short leaves the lock to be found
            shutil.rmtree(folder / part, ignore_errors=True)
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):  # after the release, since NFS keeps a file for as long as it is open
            folder.rmdir()


def require_free_space(path: Path, needed_bytes: int) -> None:
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    free = shutil.disk_usage(folder).free
    if free < needed_bytes:
        raise FireNetError(
            f"{path} needs about {needed_bytes / 1e9:.2f} GB, and {folder} has {free / 1e9:.2f} GB free. "
            "Free some space, or write elsewhere."
        )
