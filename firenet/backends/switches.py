"""Torch's process-wide switches, set for a while and then put back exactly."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import torch

Precision = Literal["auto", "fp32", "tf32", "bf16"]
Value = TypeVar("Value")


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _older_switch(read: Callable[[], Value], default: Value) -> Value:
    """Torch refuses to read one once a program has set only the newer switches, which leaves it at its default."""
    try:
        return read()
    except RuntimeError:
        return default


@contextmanager
def arithmetic(precision: Precision) -> Iterator[None]:
    """Let fp32 products round to TF32 only where `precision` says so. Left alone, cuDNN always would.

    Torch has an older and a newer set of switches, and raises on reading them while they disagree. Both are set.
    """
    backends: Any = torch.backends
    newer = backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn.conv, backends.cudnn.rnn

    def switch(matmul: str, cudnn_tf32: bool, values: list[str]) -> None:
        torch.set_float32_matmul_precision(matmul)
        backends.cudnn.allow_tf32 = cudnn_tf32
        for operation, value in zip(newer, values, strict=True):
            operation.fp32_precision = value

    before = (
        _older_switch(torch.get_float32_matmul_precision, "highest"),
        _older_switch(lambda: backends.cudnn.allow_tf32, True),
        [operation.fp32_precision for operation in newer],
    )
    rounds = precision == "tf32"
    switch("high" if rounds else "highest", rounds, ["tf32" if rounds else "ieee"] * len(newer))
    summed_in_bf16 = backends.cuda.matmul.allow_bf16_reduced_precision_reduction
    backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False  # cuBLAS may otherwise add partial sums in bf16
    try:
        yield
    finally:
        switch(*before)
        backends.cuda.matmul.allow_bf16_reduced_precision_reduction = summed_in_bf16
