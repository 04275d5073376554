"""`make gpu-check`: the tests, each precision and fast path, the benchmarks and a short training, in one JSON file."""

import argparse
import json
import logging.handlers
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import torch

import firenet
from firenet.backends.conformance import relative_difference
from firenet.benchmark.jobs import random_model
from firenet.benchmark.layouts import generated_scenario
from firenet.data import Domain, Runtime
from firenet.files import atomic_path
from firenet.meters import hardware
from firenet.model import ModelSettings, unroll
from firenet.model.graphs import GraphedStep
from tests.support import stirred

DEVICE_TESTS = [
    "tests/backends",
    "tests/benchmark",
    "tests/losses",
    "tests/model",
    "tests/prediction",
    "tests/training",
]
LARGEST_DIFFERENCE = {"fp32": 1e-4, "tf32": 1e-2, "bf16": 5e-2}
"""From the CPU's fp32: about ten roundings of a value to the 10 bits of TF32, or to the 7 of bf16."""


def run_tests(on_gpu):
    workers = ["-n", str(max(1, len(os.sched_getaffinity(0)) * 3 // 4))] if on_gpu and find_spec("xdist") else []
    paths = DEVICE_TESTS if on_gpu else ["tests/training/test_off_the_cpu.py"]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *workers, *paths]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    if done.returncode:
        print(done.stdout)
    return {"passed": done.returncode == 0, "summary": done.stdout.splitlines()[-1]}


def two_steps(scenario, runtime, compiled=False, graphed=False):
    """What two steps change in the gas and on the walls, and the gradient of all the weights."""
    domain = Domain(scenario, runtime)
    model, domain.is_compiled = random_model(ModelSettings()).to(domain.device), compiled
    with domain.active():
        start = domain.state_of(stirred(scenario))
        forcing = domain.forcing.steps(2)
        step = GraphedStep.of(model, start, forcing[0], domain) if graphed else model
        *_, end = unroll(step or model, start, forcing, domain)
        changes = [encode(end, domain) - encode(start, domain) for encode in (model.encode_gas, model.encode_wall)]
        gradients = torch.autograd.grad(sum(change.square().mean() for change in changes), list(model.parameters()))
    return *changes, torch.cat([gradient.flatten() for gradient in gradients])


def compare_paths(on_gpu):
    scenario, rows = generated_scenario("100k" if on_gpu else "30k"), []
    truth = two_steps(scenario, Runtime(device="cpu", precision="fp32"))
    paths = [("bf16", False, False)]
    if on_gpu:
        paths = [(precision, False, graphed) for precision in LARGEST_DIFFERENCE for graphed in (False, True)]
        paths += [("fp32", True, False), ("bf16", True, False), ("bf16", True, True)]
    for precision, compiled, graphed in paths:
        found = two_steps(scenario, Runtime(device="cuda" if on_gpu else "cpu", precision=precision), compiled, graphed)
        differences = dict(zip(("gas", "walls", "gradient"), map(relative_difference, found, truth), strict=True))
        passed = all(difference < LARGEST_DIFFERENCE[precision] for difference in differences.values())
        rows.append({"precision": precision, "compiled": compiled, "graphed": graphed, "passed": passed} | differences)
    return {"passed": all(row["passed"] for row in rows), "paths": rows}


def benchmark(on_gpu):
    """Speeds are reported, and not judged."""
    return firenet.bench(device="cuda") if on_gpu else firenet.bench(["cabin"], quick=True, device="cpu")


def train_briefly(on_gpu):
    """The weights must then follow FDS for a step better than "no change" does."""
    size = (
        {"model.preset": "full", "curriculum.scale": 0.05}
        if on_gpu
        else {"curriculum.stages": [{"updates": 150, "steps": 1}]}
    )
    with tempfile.TemporaryDirectory() as folder, firenet.open_scene("cabin") as scene:
        device = "cuda" if on_gpu else "cpu"
        run = firenet.train("cabin", {"output": f"{folder}/run", "device": device} | size)
        simulator = firenet.Simulator(run.weights, scene.scenario, device=device)
        ours = still = 0.0
        for frame in range(20, len(scene) - 1, 40):
            start, true = scene.frame(frame), scene.read("temperature", frame + 1)
            ours += ((simulator.forecast(1, start, scene.times[frame])["temperature"] - true) ** 2).sum()
            still += ((start["temperature"] - true) ** 2).sum()
    error, progress = float(ours / still) ** 0.5, run.progress
    figures = {"updates": progress.update, "update_s": progress.seconds / progress.update}
    return {"passed": run.finished and error < 1, "error_over_no_change": error} | figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--output", type=Path, default=Path("runs/gpu_check.json"))
    options = parser.parse_args()
    device = Runtime(device=options.device).torch_device()
    report = {"device": hardware(device), "torch": torch.__version__, "python": sys.version.split()[0]}
    parts = {"tests": run_tests, "precision": compare_paths, "benchmark": benchmark, "training": train_briefly}
    logging.getLogger("firenet").addHandler(log := logging.handlers.BufferingHandler(capacity=10_000))
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        started = time.monotonic()
        report[name] = part(device.type == "cuda") | {"seconds": time.monotonic() - started}
        if turned_off := sorted({record.getMessage() for record in log.buffer if record.module == "self_check"}):
            report[name] |= {"passed": False, "turned_off": turned_off}
            print(*turned_off, sep="\n")
        log.flush()
        verdict = {True: "passed", False: "FAILED", None: "measured"}[report[name].get("passed")]
        print(f"{name}: {verdict}, in {report[name]['seconds']:.0f} s", flush=True)
        with atomic_path(options.output, overwrite=True) as scratch:  # after each part, in case the next one dies
            scratch.write_text(json.dumps(report, indent=2))
    print(f"Every figure: {options.output}")
    sys.exit(not all(report[name].get("passed", True) for name in parts))


if __name__ == "__main__":
    try:
        main()
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
