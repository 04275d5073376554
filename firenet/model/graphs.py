"""Steps as CUDA graphs. Launching a step's hundreds of kernels from Python takes longer than running them."""

import gc
import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils.hooks import RemovableHandle

from firenet.backends.dense import DenseBackend
from firenet.backends.operations import is_built_in
from firenet.backends.self_check import passes
from firenet.data import Domain, Forcing, State

GRAPHED_DEVICE = "cuda"
MOST_GRAPHED_NODES = 2**21
"""Beyond this the GPU is the slower of the two, and a graph would only hold memory."""

_capturing = threading.Lock()


def can_graph(model: nn.Module, domain: Domain) -> bool:
    """A replay runs no Python, so it is only for code that is known to do the same at every step."""
    return (
        domain.device.type == GRAPHED_DEVICE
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
                    with torch.cuda.graph(graph, self._latest.pool() if self._latest else None, stream, "thread_local"):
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


class GraphedStep:
    """A model's step on one domain, as a graph that reads and writes tensors of its own.

    Made with gradients on, it has a second graph for the backward pass, and keeps only states for it, as `recompute`
    does. The forcing has no gradient. Weights may change in place, and nothing else may.
    """

    def __init__(self, model: nn.Module, pool: GraphPool) -> None:
        self._model, self._pool, self._hooks_so_far = model, pool, RemovableHandle.next_id
        self._learns = torch.is_grad_enabled()
        self._weights = {name: w for name, w in model.named_parameters() if self._learns and w.requires_grad}

    @classmethod
    def of(
        cls, model: nn.Module, state: State, forcing: Forcing, domain: Domain, pool: GraphPool | None = None
    ) -> Self | None:
        """None where the step cannot be a graph, or where its replay does not give the eager result."""
        if not can_graph(model, domain):
            return None
        step = cls(model, pool or GraphPool())
        with domain.active():
            return step if passes("replaying steps", lambda: step._capture(state, forcing, domain)) else None

    def _capture(self, state: State, forcing: Forcing, domain: Domain) -> list[list[Tensor]]:
        """Returns the results of a replay, and those of the eager step."""
        inputs, learns, weights = [state.gas, state.faces, *forcing], self._learns, list(self._weights.values())
        self._inputs = [tensor.detach().clone(memory_format=torch.contiguous_format) for tensor in inputs]
        # Stand-ins on the same memory, since autograd would tie the real weights to the stream of the capture.
        aliases: dict[str, Tensor] = {name: nn.Parameter(weight.detach()) for name, weight in self._weights.items()}
        gas, faces = (tensor.detach().requires_grad_(learns) for tensor in self._inputs[:2])
        arguments = State(gas, faces, state.fields), Forcing(*self._inputs[2:]), domain
        self._given = [torch.ones_like(gas), torch.ones_like(faces)] if learns else []
        shared = [self._pool.gradients(weights)] if learns else []
        self._found: Sequence[Tensor] = ()
        eager: list[Tensor] = []

        def forward() -> None:
            after = functional_call(self._model, aliases, arguments)
            self._outputs = [after.gas, after.faces]

        def backward() -> None:
            wanted = [gas, faces, *aliases.values()]
            found = torch.autograd.grad(self._outputs, wanted, self._given, materialize_grads=True)
            torch._foreach_copy_(_like(weights, shared[0]), found[2:])
            self._outputs, self._found = [output.detach() for output in self._outputs], found[:2]

        def warm_up() -> None:
            for job in jobs:
                job()
            eager.extend([*self._outputs, *self._found, *(gradients.clone() for gradients in shared)])

        jobs = [forward, backward] if learns else [forward]
        self._graphs = self._pool.capture(domain.device, warm_up, *jobs)
        for gradients in shared:
            gradients.zero_()
        self._graphs[0].replay()
        replayed = [output.clone() for output in self._outputs]
        for graph in self._graphs[1:]:
            graph.replay()
        self._pool.holder = None
        return [[*replayed, *self._found, *shared], eager]

    def is_current(self) -> bool:
        """False while the model has hooks that came later, which a replay would pass by."""
        if self._hooks_so_far != RemovableHandle.next_id and is_built_in(self._model):  # this takes as long as a step
            self._hooks_so_far = RemovableHandle.next_id
        return self._hooks_so_far == RemovableHandle.next_id

    def __call__(self, state: State, forcing: Forcing, domain: Domain) -> State:
        if not self.is_current():
            return self._model(state, forcing, domain)
        inputs = [state.gas, state.faces, *forcing]
        gas, faces = _Replay.apply(self, *inputs, *self._weights.values()) if self._learns else self.forward(inputs)
        return State(gas, faces, state.fields)

    def forward(self, inputs: Sequence[Tensor], holder: object = None) -> tuple[Tensor, ...]:
        torch._foreach_copy_(self._inputs, list(inputs))
        self._graphs[0].replay()
        self._pool.holder = holder
        return tuple(output.clone() for output in self._outputs)

    def backward(self, inputs: Sequence[Tensor], holder: object, gradients: Sequence[Tensor]) -> list[Tensor | None]:
        """Takes the step again, unless it was the last one."""
        if self._pool.holder is not holder:
            self.forward(inputs)
        torch._foreach_copy_(self._given, list(gradients))
        self._graphs[1].replay()
        self._pool.holder, weights = None, list(self._weights.values())
        of_weights = _like(weights, self._pool.gradients(weights).clone())
        return [*(gradient.clone() for gradient in self._found), *[None] * len(Forcing._fields), *of_weights]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step: GraphedStep, *inputs_and_weights: Tensor) -> tuple[Tensor, ...]:
        inputs = inputs_and_weights[: 2 + len(Forcing._fields)]
        ctx.step, ctx.holder = step, object()
        ctx.save_for_backward(*inputs)
        return step.forward(inputs, ctx.holder)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.step.backward(ctx.saved_tensors, ctx.holder, gradients)
