"""Every installed backend on one scene, with the same weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from firenet.backends import BACKENDS
from firenet.backends.conformance import relative_difference
from firenet.backends.linear_map import weighted_sum
from firenet.backends.optional import NotInstalledError
from firenet.benchmark.jobs import random_model
from firenet.data import Domain, Runtime
from firenet.meters import fastest, peak_bytes, timed
from firenet.model import FireNet, ModelSettings, load_model, run_freely
from firenet.model.checkpoint import Weights
from firenet.model.unroll import evaluating
from firenet.records import validated
from firenet.scene import Scene, SceneLike, open_scene


class Probe:
    """One step from the middle of a scene, and a fixed projection of its outputs to take gradients of."""

    def __init__(self, model: FireNet, scene: Scene, domain: Domain) -> None:
        frame = (len(scene) - 1) // 2
        self._model, self._domain = model, domain
        self._state = domain.state_of(scene.frame(frame), model.fields)
        self._forcing = domain.forcing.steps(1, float(scene.times[frame]))

    def forward(self) -> object:
        return next(run_freely(self._model, self._state, self._forcing, self._domain))

    def with_backward(self) -> dict[str, Tensor]:
        """Each field's change, and the gradient of every weight and of the state."""
        with self._domain.active(), evaluating(self._model):
            return self._outputs_and_gradients(self._model, self._domain)

    def _outputs_and_gradients(self, model: FireNet, domain: Domain) -> dict[str, Tensor]:
        start = replace(self._state, gas=self._state.gas.detach().requires_grad_())
        state = model(start, self._forcing[0], domain)
        outputs = {"gas": model.encode_gas(state, domain), "faces": model.encode_wall(state, domain)}
        inputs = dict(model.named_parameters()) | {"state": start.gas}
        gradients = torch.autograd.grad(sum(x.square().mean() for x in outputs.values()), list(inputs.values()))  # type: ignore[arg-type]
        return outputs | {f"gradient of {name}": gradient for name, gradient in zip(inputs, gradients, strict=True)}


def _measure(model: FireNet, scene: Scene, runtime: Runtime, rounds: int) -> tuple[dict[str, Tensor], dict[str, float]]:
    """The probe's results and its costs. Set-up takes in what a backend leaves until its first step."""
    device = runtime.torch_device()
    probe, built_s = timed(lambda: Probe(model, scene, Domain(scene.scenario, runtime)), device)
    _, first_s = timed(probe.forward, device)
    results = probe.with_backward()
    costs = fastest({"forward_s": probe.forward, "with_backward_s": probe.with_backward}, device, rounds)
    peak = peak_bytes(lambda: Probe(model, scene, Domain(scene.scenario, runtime)).with_backward(), device)
    return results, costs | {"peak_memory_mib": peak / 2**20, "setup_s": built_s + max(0, first_s - costs["forward_s"])}


def compare(
    scene: SceneLike,
    weights: Weights | None = None,
    preset: str = "small",
    device: str | None = None,
    backends: Sequence[str] = (),
    rounds: int = 3,
) -> list[dict[str, Any]]:
    """One row for dense and for each of `backends`, in fp32. By default all of them, and dense with torch-scatter.

    Without `weights` the model is the `preset` with random ones. A row that cannot run says why under `missing`.
    """
    scene = open_scene(scene)
    place = Runtime(device=device).torch_device()
    model = load_model(weights) if weights else random_model(validated(ModelSettings, {"preset": preset}, "the preset"))
    choices = [(name, "builtin") for name in dict.fromkeys(["dense", *(backends or BACKENDS.names())])]
    rows, reference = [], None
    for backend, scatter in choices if backends else [*choices, ("dense", "torch_scatter")]:
        row: dict[str, Any] = {"backend": backend, "scatter": scatter}
        rows.append(row)
        runtime = validated(Runtime, row | {"device": device, "precision": "fp32"}, "the comparison's options")
        try:
            BACKENDS[backend].require_device(place)
            weighted_sum(runtime.scatter)
        except NotInstalledError as error:
            row["missing"] = str(error)
            continue
        results, costs = _measure(load_model(model, place), scene, runtime, rounds)
        reference = reference or results
        differences = {name: relative_difference(results[name], reference[name]) for name in reference}
        row["output_difference"] = max(differences.pop("gas"), differences.pop("faces"))
        row |= {"gradient_difference": max(differences.values())} | costs
    return rows
