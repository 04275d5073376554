"""CUDA graphs on a CPU: a replay repeats the recorded operations on the same memory, and runs none of the Python."""

from contextlib import nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.stand_in_gpu import READ_BY_THE_HOST, is_launch


class RecordedGraph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self._calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket.__name__ not in READ_BY_THE_HOST, "a capture cannot wait for a value"
        result = operation(*args, **kwargs or {})
        if not operation.is_view:
            self._calls.append((operation, args, kwargs or {}, result))
        return result

    def pool(self):
        return None

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, result in self._calls:
            again = operation(*args, **kwargs)
            for kept, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(kept, torch.Tensor) and kept.data_ptr() != new.data_ptr():
                    kept.data.copy_(new)


class LaunchCounter(TorchDispatchMode):
    """Counts the operations that Python starts. A replay is one, whatever it holds."""

    launches = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.launches += is_launch(operation)
        return operation(*args, **kwargs or {})

    def count(self, job, monkeypatch):
        replay = RecordedGraph.replay

        def as_one(graph):
            before = self.launches
            replay(graph)
            self.launches = before + 1

        with monkeypatch.context() as patch, self:
            patch.setattr(RecordedGraph, "replay", as_one)
            job()
        return self.launches


def graph_on_the_cpu(monkeypatch):
    monkeypatch.setattr("firenet.model.graphs.GRAPHED_DEVICE", "cpu")
    monkeypatch.setattr("firenet.backends.dense.fp32_on_cpu", lambda _: False)  # Winograd's tiles compare kernels
    monkeypatch.setattr("firenet.model.graphs._capture_stream", Mock())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", RecordedGraph)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, *_: graph)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", Mock())
