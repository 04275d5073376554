"""The classes of torch-geometric, which 2.8 cannot load unaided beside torch 2.16."""

from contextlib import nullcontext
from unittest.mock import patch

import torch

# It scripts two dataclasses of its pooling as it loads, and torch has dropped TorchScript. They work unscripted.
with nullcontext() if hasattr(torch.jit, "script") else patch.object(torch.jit, "script", lambda cls: cls, create=True):
    from torch_geometric.data import HeteroData
    from torch_geometric.nn import MessagePassing

__all__ = ["HeteroData", "MessagePassing"]
