"""A device that is not the CPU, for machines that have no other. It computes on the CPU under the name `meta`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import pytest
import torch
from torch.utils import _pytree as trees
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from firenet.data import Runtime

DEVICE, HOST = torch.device("meta"), torch.device("cpu")
COPIES = {"_to_copy", "copy_"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
READ_BY_THE_HOST = {"_local_scalar_dense", "nonzero", "equal", "_linalg_eigh"}


def is_launch(operation):
    name = operation.overloadpacket.__name__
    return not (operation.is_view or "empty" in name or "record_function" in name or name == "_unsafe_view")


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, contents):
        layout = {"strides": contents.stride(), "storage_offset": contents.storage_offset(), "dtype": contents.dtype}
        tensor = cls._make_wrapper_subclass(cls, contents.shape, device=DEVICE, **layout)
        tensor.contents = contents
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return StandInGpu().__torch_dispatch__(operation, types, args, kwargs)

    def tolist(self):
        return self.cpu().tolist()

    def new_tensor(self, values):
        return torch.tensor(values, dtype=self.dtype).to(DEVICE)

    def __deepcopy__(self, _):
        twin = self.detach().clone()
        return torch.nn.Parameter(twin, self.requires_grad) if isinstance(self, torch.nn.Parameter) else twin


class StandInGpu(TorchDispatchMode):
    """Refuses to mix devices, as CUDA does, and counts operations and the host's waits for them by name."""

    def __init__(self):
        super().__init__()
        self.launches, self.waits = Counter(), Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.overloadpacket.__name__, kwargs or {}
        tensors = [leaf for leaf in trees.tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        from_host = [tensor for tensor in tensors if not isinstance(tensor, DeviceTensor)]
        target = args[0].device if name == "copy_" else kwargs.get("device")
        if len(from_host) == len(tensors) and target != DEVICE:
            return operation(*args, **kwargs)

        if name in COPIES:
            source = args[1] if name == "copy_" else args[0]
            is_queued = kwargs.get("non_blocking") or args[2:] == (True,)
            self.waits[name] += target not in (None, source.device) and not is_queued
        elif name in INDEXING and args[0].device == DEVICE:
            self.waits[name] += any(i is not None and (i.is_cpu or i.dtype == torch.bool) for i in args[1])
        elif len(from_host) < len(tensors) and any(tensor.dim() for tensor in from_host):
            raise RuntimeError(f"{operation} was given tensors on two devices")
        self.waits[name] += name in READ_BY_THE_HOST
        self.launches[name] += is_launch(operation)

        own_args, own_kwargs = trees.tree_map_only(DeviceTensor, lambda tensor: tensor.contents, (args, kwargs))
        result = operation(*own_args, **own_kwargs | ({"device": HOST} if "device" in kwargs else {}))
        if target == HOST or result is None:
            return result
        result = trees.tree_map_only(torch.Tensor, DeviceTensor, result)
        return (
            result if len(from_host) == len(tensors) else return_and_correct_aliasing(operation, args, kwargs, result)
        )


@contextmanager
def stand_in_gpu():
    """Within this, FireNet takes the stand-in unless it is told to use the CPU."""
    plain_tensor = torch.tensor

    def tensor(values, device=None, **options):  # on `meta`, torch would drop the values before any mode sees them
        return plain_tensor(values, **options).to(device)

    with pytest.MonkeyPatch.context() as patch, StandInGpu() as gpu:
        patch.setattr(torch, "tensor", tensor)
        patch.setattr(Runtime, "torch_device", lambda runtime: HOST if runtime.device == "cpu" else DEVICE)
        patch.setattr(import_module("torch.optim.adam"), "_device_dtype_check_for_fused", lambda *_, **__: None)
        in_the_mode = partial(ThreadPoolExecutor, initializer=lambda: StandInGpu().__enter__())
        patch.setattr("firenet.training.scene_cache.ThreadPoolExecutor", in_the_mode)
        with torch.autograd.set_multithreading_enabled(False):
            yield gpu
