"""Small input files, and edits to the files of a real run."""

import struct
from dataclasses import fields, is_dataclass

import numpy as np

MESH = "&MESH IJK=8,8,8, XB=0,8,0,8,0,8 /\n"
OPEN_SIDES = "".join(f"&VENT DB='{side}', SURF_ID='OPEN' /\n" for side in ("XMIN", "XMAX", "YMIN", "YMAX", "ZMAX"))
FUELS = """
&REAC FUEL='WOOD', HEAT_OF_COMBUSTION=20000 /
&MATL ID='plant', DENSITY=500, CONDUCTIVITY=0.2, SPECIFIC_HEAT=1.5, SPEC_ID='WOOD', NU_SPEC=0.8 /
&SURF ID='grass', MATL_ID='plant', THICKNESS=0.5, MASS_PER_VOLUME=2, SURFACE_VOLUME_RATIO=9000 /
&SURF ID='panel', HRRPUA=400, IGNITION_TEMPERATURE=300, RAMP_Q='peak' /
&RAMP ID='peak', T=0, F=0 /
&RAMP ID='peak', T=10, F=1 /
&RAMP ID='peak', T=100, F=0 /
"""


def assert_same(first, second, skip=()):
    """Two scenarios, or any of their parts, hold the same values."""
    if is_dataclass(first):
        for field in fields(first):
            if field.name not in skip:
                assert_same(getattr(first, field.name), getattr(second, field.name), skip)
    elif isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second)
    elif isinstance(first, tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair, skip)
    else:
        assert first == second


def replace_text(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def split_frames(path):
    """A slice or wall file as its header and its frames, by walking its records."""
    data, records, start = path.read_bytes(), [], 0
    while start < len(data):
        stop = start + struct.unpack_from("<i", data, start)[0] + 8
        records.append(data[start:stop])
        start = stop
    boxes = struct.unpack_from("<i", records[3], 4)[0] if path.suffix == ".bf" else 1
    header = 4 + boxes * (path.suffix == ".bf")
    frames = [b"".join(records[first : first + boxes + 1]) for first in range(header, len(records), boxes + 1)]
    return b"".join(records[:header]), frames


def edit_frames(case, pattern, edit):
    """Replace the frames of the matching files by `edit(frames)`."""
    paths = list(case.glob(pattern))
    assert paths
    for path in paths:
        header, frames = split_frames(path)
        path.write_bytes(header + b"".join(edit(frames)))


def spoiled(frame, later_by=0.0, value=777.0):
    """The frame with its time moved and its first value replaced."""
    time = struct.unpack_from("<f", frame, 4)[0] + later_by
    return frame[:4] + struct.pack("<f", time) + frame[8:16] + struct.pack("<f", value) + frame[20:]
