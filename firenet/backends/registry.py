"""Backends by name: the built-in ones, those of installed packages, and those registered in this process."""

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points

from firenet.backends.interface import Backend
from firenet.errors import FireNetError

ENTRY_POINT_GROUP = "firenet.backends"

_BUILT_IN = {
    "dense": "firenet.backends.dense:DenseBackend",
    "sparse": "firenet.backends.sparse:SparseBackend",
    "graph": "firenet.backends.graph:GraphBackend",
}
_loaders: dict[str, Callable[[], type[Backend]]] = {
    name: EntryPoint(name, target, ENTRY_POINT_GROUP).load for name, target in _BUILT_IN.items()
}


def register_backend(name: str, backend: type[Backend]) -> None:
    """Make `backend=name` work in this process."""
    if name in _BUILT_IN:
        raise FireNetError(f"The backend name {name!r} is built in. Choose another.")
    _loaders[name] = lambda: backend


def backend_names() -> list[str]:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        _loaders.setdefault(entry_point.name, entry_point.load)
    return list(_loaders)


def load_backend(name: str) -> type[Backend]:
    if name not in _loaders and name not in backend_names():
        raise FireNetError(f"There is no backend {name!r}. Choose one of: {', '.join(backend_names())}.")
    return _loaders[name]()
