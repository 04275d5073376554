"""Keeping users' titles and IDs from being read as anything but text."""

import re

_LONGEST_LINE = 200  # bytes; Smokeview reads lines into buffers of 256


def file_stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:100] or "scene"


def one_line(text: str) -> str:
    """Without the line breaks that would start a record of their own, and short enough not to be split into two."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable.strip().encode()[:_LONGEST_LINE].decode(errors="ignore")
