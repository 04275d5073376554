"""Triton kernels. Import this only where `compiling.has_triton` says that they run."""

import torch
import triton
import triton.language as tl
from jaxtyping import Float, Int
from torch import Tensor

TILE_VALUES = 2048
LONG_ROW_EDGES = 32
"""How many edges are read at a time where rows are long, as in pooling. Short rows take one each."""


@triton.jit(do_not_specialize=["rows"])
def _weighted_sum(  # type: ignore[no-untyped-def]
    values, source, row_start, weight, base, base_row, out, rows,
    WIDTH: tl.constexpr, ROWS: tl.constexpr, EDGES: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    first, last = tl.load(row_start + row, row < rows, 0), tl.load(row_start + row + 1, row < rows, 0)
    parts = tl.zeros((EDGES, ROWS, CHANNELS), tl.float32)
    done, most = 0, tl.max(last - first)
    while done < most:
        edge = first[None, :] + done + tl.arange(0, EDGES)[:, None]
        exists = edge < last[None, :]
        at = tl.load(source + edge, exists, 0).to(tl.int64)[:, :, None] * WIDTH + channel[None, None, :]
        read = tl.load(values + at, exists[:, :, None] & (channel < WIDTH)[None, None, :], 0)
        parts += tl.load(weight + edge, exists, 0)[:, :, None] * read.to(tl.float32)
        done += EDGES
    total, inside = tl.sum(parts, 0), (row < rows)[:, None] & (channel < WIDTH)[None, :]
    if base is not None:
        own = row if base_row is None else tl.load(base_row + row, row < rows, -1)
        total += tl.load(base + own[:, None] * WIDTH + channel[None, :], inside & (own >= 0)[:, None], 0)
    tl.store(out + row[:, None] * WIDTH + channel[None, :], total, inside)


def weighted_sum(
    values: Float[Tensor, "source channel"],
    source: Int[Tensor, " edge"],
    row_start: Int[Tensor, " row+1"],
    weight: Float[Tensor, " edge"],
    base: Float[Tensor, "base channel"] | None = None,
    base_row: Int[Tensor, " row"] | None = None,
    dtype: torch.dtype | None = None,
) -> Float[Tensor, "row channel"]:
    """A matrix in compressed sparse rows times `values`, summed in fp32. It adds `base`, or its rows from 0 up."""
    rows, width = len(row_start) - 1, values.shape[1]
    out = values.new_empty(rows, width, dtype=dtype)
    if out.numel():
        channels = min(triton.next_power_of_2(width), 64)
        edges = LONG_ROW_EDGES if len(source) > LONG_ROW_EDGES // 2 * rows else 1
        tile_rows = min(256, TILE_VALUES // (channels * edges))
        with torch.cuda.device_of(values):
            _weighted_sum[triton.cdiv(rows, tile_rows), triton.cdiv(width, channels)](
                values, source, row_start, weight, base, base_row, out, rows, width, tile_rows, edges, channels
            )
    return out
