"""Whatever is done to a run's files, it is read or refused with a message."""

import contextlib
import random
import re

import pytest

from firenet.errors import FireNetError
from firenet.fds import read_scenario
from firenet.fds.case import Case

WORDS = ["", "0", "-1", "3", "1e11", "1e400", "nan", "0.3", "T", "'x'", "'OPEN'", "/", "&", "'", "(", "=", "9*1", "\n"]


def mangle(data, is_text, rng):
    if is_text:
        token = rng.choice(list(re.finditer(rb"[\w.+-]+|'[^'\n]*'", data)))
        return data[: token.start()] + rng.choice(WORDS).encode() + data[token.end() :]
    start = rng.randrange(rng.choice([400, len(data)]))
    return (
        data[:start]
        + rng.choice([b"", b"\xff\xff\xff\x7f", rng.randbytes(4)])
        + data[start + rng.choice([1, 4, 10**9]) :]
    )


def read_mangled(case, name, seed):
    """Whether it was read."""
    path = case / name
    original = path.read_bytes()
    path.write_bytes(mangle(original, path.suffix not in (".sf", ".bf"), random.Random(seed)))
    try:
        with contextlib.suppress(FireNetError):
            if path.suffix == ".fds":
                return bool(read_scenario(path))
            run = Case(case)
            return bool(run.read_gas(slice(None)) | run.read_walls(slice(None)))
        return False
    finally:
        path.write_bytes(original)


@pytest.mark.parametrize("name", ["tiny.fds", "tiny.smv", "tiny_hrr.csv", "tiny_1_1.sf", "tiny_2_1.bf"])
def test_damage_never_gives_a_traceback(case, name):
    assert False in {read_mangled(case, name, seed) for seed in range(16)}
