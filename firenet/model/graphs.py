"""Steps as CUDA graphs. Launching a step's hundreds of kernels from Python takes longer than running them."""

import gc
import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils.hooks import RemovableHandle

from firenet.backends.dense import DenseBackend
from firenet.backends.operations import is_built_in
from firenet.data import Domain, Forcing, State
from firenet.fields import FieldSet

MOST_GRAPHED_NODES = 2**21
"""Beyond this the GPU is the slower of the two, and a graph would only hold memory."""

_capturing = threading.Lock()


def can_graph(model: nn.Module, domain: Domain) -> bool:
    """A replay runs no Python, so it is only for code that is known to do the same at every step."""
    return (
        domain.device.type == "cuda"
        and type(domain) is Domain
        and type(domain.nodes.backend) is DenseBackend
        and domain.runtime.scatter == "builtin"
        and sum(domain.node_counts) <= MOST_GRAPHED_NODES
        and is_built_in(model)
    )


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


class GraphPool:
    """Memory that several graphs share. Each replay may overwrite what the one before has left in it."""

    def __init__(self) -> None:
        self.holder: object = None
        """The step whose activations it holds."""
        self._latest: torch.cuda.CUDAGraph | None = None  # a pool lasts only as long as one of its graphs
        self._gradients: Tensor | None = None

    def capture(
        self, device: torch.device, warm_up: Callable[[], object], *jobs: Callable[[], object]
    ) -> list[torch.cuda.CUDAGraph]:
        """A graph of each job. `warm_up` must have built and compiled whatever they leave until their first use."""
        stream, graphs, collects = _capture_stream(device), [], gc.isenabled()
        with _capturing:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                warm_up()
            gc.disable()  # destroying an older graph would end the capture
            try:
                for job in jobs:
                    graphs.append(graph := torch.cuda.CUDAGraph())
                    with torch.cuda.graph(graph, self._latest and self._latest.pool(), stream, "thread_local"):
                        job()
                    self._latest = graph
            finally:
                if collects:
                    gc.enable()
        return graphs

    def gradients(self, weights: Sequence[Tensor]) -> Tensor:
        """One buffer for the weights' gradients, whichever scene they come from."""
        if self._gradients is None:
            self._gradients = weights[0].new_empty(sum(weight.numel() for weight in weights))
        return self._gradients


def _like(weights: Sequence[Tensor], flat: Tensor) -> list[Tensor]:
    starts = accumulate((weight.numel() for weight in weights), initial=0)
    return [flat.as_strided(w.shape, w.stride(), start) for w, start in zip(weights, starts, strict=False)]


class _Graphs:
    """The step's graph and, with gradients, that of its backward pass. They read and write tensors of their own."""

    def __init__(
        self, model: nn.Module, domain: Domain, fields: FieldSet, inputs: Sequence[Tensor], pool: GraphPool
    ) -> None:
        self.pool, learns = pool, torch.is_grad_enabled()
        self._inputs = [tensor.detach().clone(memory_format=torch.contiguous_format) for tensor in inputs]
        named = {name: weight for name, weight in model.named_parameters() if learns and weight.requires_grad}
        self.weights = list(named.values())
        # Stand-ins on the same memory, since autograd would tie the real weights to the stream of the capture.
        aliases = {name: weight.detach().requires_grad_() for name, weight in named.items()}
        gas, faces = (tensor.detach().requires_grad_(learns) for tensor in self._inputs[:2])
        self._given = [torch.zeros_like(gas), torch.zeros_like(faces)] if learns else []
        shared = _like(self.weights, pool.gradients(self.weights)) if learns else []

        def forward() -> None:
            state = functional_call(model, aliases, (State(gas, faces, fields), Forcing(*self._inputs[2:]), domain))
            self._outputs = [state.gas, state.faces]

        def backward() -> None:
            found = torch.autograd.grad(
                self._outputs, [gas, faces, *aliases.values()], self._given, materialize_grads=True
            )
            torch._foreach_copy_(shared, found[2:])
            self._outputs, self._found = [output.detach() for output in self._outputs], found[:2]

        jobs = [forward, backward] if learns else [forward]
        self._graphs = pool.capture(domain.device, lambda: [job() for job in jobs], *jobs)

    def _replay(self, inputs: Sequence[Tensor], holder: object) -> None:
        torch._foreach_copy_(self._inputs, list(inputs))
        self._graphs[0].replay()
        self.pool.holder = holder

    def forward(self, inputs: Sequence[Tensor], holder: object = None) -> tuple[Tensor, ...]:
        self._replay(inputs, holder)
        return tuple(output.clone() for output in self._outputs)

    def backward(self, inputs: Sequence[Tensor], holder: object, gradients: Sequence[Tensor]) -> list[Tensor | None]:
        """Takes the step again, unless it was the last one."""
        if self.pool.holder is not holder:
            self._replay(inputs, holder)
        torch._foreach_copy_(self._given, list(gradients))
        self._graphs[1].replay()
        self.pool.holder = None
        of_weights = _like(self.weights, self.pool.gradients(self.weights).clone())
        return [*(gradient.clone() for gradient in self._found), *[None] * len(Forcing._fields), *of_weights]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graphs: _Graphs, *tensors: Tensor) -> tuple[Tensor, ...]:
        inputs = tensors[: -len(graphs.weights)]
        ctx.graphs, ctx.holder = graphs, object()
        ctx.save_for_backward(*inputs)
        return graphs.forward(inputs, ctx.holder)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.graphs.backward(ctx.saved_tensors, ctx.holder, gradients)


class GraphedStep:
    """A model's step on one domain, replayed. It keeps only states for the backward pass, as `recompute` does.

    Weights may change in place, and nothing else may. The forcing has no gradient.
    """

    def __init__(self, model: nn.Module, pool: GraphPool | None = None) -> None:
        self.model, self._pool = model, pool or GraphPool()
        self._graphs: dict[bool, _Graphs] = {}
        self._hooks_so_far = RemovableHandle.next_id

    def __call__(self, state: State, forcing: Forcing, domain: Domain) -> State:
        if self._hooks_so_far != RemovableHandle.next_id:  # looking at every module would take longer than a replay
            if not is_built_in(self.model):
                return self.model(state, forcing, domain)
            self._hooks_so_far = RemovableHandle.next_id
        inputs, learns = [state.gas, state.faces, *forcing], torch.is_grad_enabled()
        if learns not in self._graphs:
            self._graphs[learns] = _Graphs(self.model, domain, state.fields, inputs, self._pool)
        graphs = self._graphs[learns]
        gas, faces = _Replay.apply(graphs, *inputs, *graphs.weights) if learns else graphs.forward(inputs)
        return State(gas, faces, state.fields)
