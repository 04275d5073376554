"""How and where the model runs. None of this is part of the weights."""

import os
from pathlib import Path
from typing import Self

import torch

from firenet.backends import BACKENDS, Scatter
from firenet.backends.switches import Precision
from firenet.errors import FireNetError
from firenet.records import Record

DEVICE_FILES = Path("/dev")


class Runtime(Record):
    """The backend, the device and the precision."""

    backend: str = "dense"
    """What convolves over the corners: dense, sparse, graph, or the name of your own."""
    scatter: Scatter = "builtin"
    """What runs the halo, pooling and face coupling: builtin or torch_scatter."""
    device: str | None = None
    """cpu, cuda or cuda:N. By default the GPU, where there is one."""
    precision: Precision = "auto"
    """Of the hidden layers: fp32, tf32, bf16, or auto for the fastest that the hardware and the backend have."""

    def torch_device(self) -> torch.device:
        name = self.device or ("cuda" if torch.cuda.is_available() else "cpu")
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        known = ["cpu", *(["cuda", *gpus] if gpus else [])]
        if name not in known:
            raise FireNetError(f"There is no device {name!r} here. Choose one of: {', '.join(known)}.")
        if name != "cuda":
            return torch.device(name)
        if (index := int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))) >= len(gpus):
            raise FireNetError(f"There is no GPU for rank {index}. Start one rank for each GPU, or set device=cpu.")
        return torch.device("cuda", index)

    def refuse_idle_gpu(self) -> None:
        """Before long work, which would otherwise fall back on the CPU without a word."""
        is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        if (
            self.device is None
            and not is_hidden
            and not torch.cuda.is_available()
            and any(DEVICE_FILES.glob("nvidia[0-9]*"))
        ):
            build = f"needs a driver for CUDA {torch.version.cuda}" if torch.version.cuda else "is a CPU build"
            raise FireNetError(
                f"This machine has an NVIDIA GPU, and torch {torch.__version__} cannot use it: it {build}. Install a "
                "torch that fits the driver (`nvidia-smi` shows its CUDA version), or set device=cpu."
            )

    def on_this_device(self) -> Self:
        """With the GPU named by its index, because each thread has a current GPU of its own."""
        return self.model_copy(update={"device": str(self.torch_device())})

    def chosen_precision(self) -> Precision:
        on_gpu, backend_has_bf16 = self.torch_device().type == "cuda", BACKENDS[self.backend].supports_bf16
        BACKENDS[self.backend].require_device(self.torch_device())
        if self.precision == "bf16" and not backend_has_bf16:
            raise FireNetError(f"The {self.backend} backend has no bf16. Choose the precision fp32 or auto.")
        if self.precision == "tf32" and not on_gpu:
            raise FireNetError("The precision tf32 exists only on a GPU. Choose fp32, bf16 or auto.")
        if self.precision != "auto":
            return self.precision
        native = torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu.get_capabilities().get("avx512_bf16")
        return "bf16" if native and backend_has_bf16 else "tf32" if on_gpu else "fp32"
