"""Reading FDS's text files."""

from pathlib import Path

from firenet.errors import FireNetError
from firenet.fds import limits
from firenet.files import missing, unreadable


def require_file(path: Path, mend: str) -> None:
    if not path.is_file():
        raise missing(path, "file", mend)


def read_text(path: Path, mend: str) -> str:
    """`mend` tells the user what to do if the file is missing."""
    require_file(path, mend)
    if path.stat().st_size > limits.TEXT_BYTES:
        raise FireNetError(f"{path} is larger than the limit of {limits.TEXT_BYTES:,} bytes. Is it the right file?")
    try:
        # FDS reads bytes, so comments come in any encoding.
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise unreadable(path, error) from error
