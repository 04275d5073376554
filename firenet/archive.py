"""Nested records of arrays in an `.npz` file, for caches and summaries. Reading one runs no code."""

import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from firenet.files import atomic_path


def save_archive(path: Path, value: Any, compress: bool = False) -> None:
    """`value` may nest dataclasses, tuples, dicts, arrays, sparse rows and JSON's scalars."""
    arrays: dict[str, Any] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if isinstance(value, sparse.csr_array):
            return {"rows": pack((value.data, value.indices, value.indptr)), "shape": pack(value.shape)}
        if is_dataclass(value):
            return {"record": type(value).__name__, "fields": [pack(getattr(value, f.name)) for f in fields(value)]}
        if isinstance(value, dict):
            return {"items": pack(tuple(value.items()))}
        return [pack(part) for part in value] if isinstance(value, tuple) else np.asarray(value).item()

    structure = json.dumps(pack(value))
    with atomic_path(path, overwrite=True) as scratch:
        (np.savez_compressed if compress else np.savez)(scratch, structure=structure, **arrays)


def load_archive(path: Path, records: Iterable[type]) -> Any:
    """`records` are the dataclasses that the file may name."""
    allowed = {record.__name__: record for record in records}

    def unpack(value: Any) -> Any:
        match value:
            case {"array": name}:
                return arrays[name]
            case {"rows": parts, "shape": shape}:
                return sparse.csr_array(unpack(parts), shape=unpack(shape))
            case {"record": name, "fields": parts}:
                return allowed[name](*unpack(parts))
            case {"items": items}:
                return dict(unpack(items))
        return tuple(map(unpack, value)) if isinstance(value, list) else value

    with np.load(path) as arrays:
        return unpack(json.loads(str(arrays["structure"])))
