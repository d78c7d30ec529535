"""PyTorch's tensors, from its own allocator and on its current CUDA stream."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, ContextManager

import torch

from ._arrays import Array, Arrays, Description, Maker
from .errors import ArgumentError


def _current_stream(ordinal: int) -> int:
    return int(torch.cuda.current_stream(ordinal).cuda_stream)


@lru_cache(maxsize=None)
def _name(device_or_dtype: object) -> str:
    return str(device_or_dtype).replace("torch.", "")


class TorchArrays(Arrays):
    kind = "torch"

    def __init__(self, ordinal: int | None) -> None:
        super().__init__(ordinal)
        self.address = torch.Tensor.data_ptr
        # new_empty saves parsing the type and the device at each call.
        self._new_empty = {
            dtype: torch.empty(0, dtype=getattr(torch, dtype), device=self.device).new_empty
            for dtype in ("float32", "float16", "int32", "int64", "uint8", "uint16", "bool")
            if hasattr(torch, dtype)
        }
        if ordinal is not None:
            # The public call builds a Stream object, which takes longer than the ray kernel.
            raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", _current_stream)
            self.cuda_stream = partial(raw_stream, ordinal)

    def maker(self, count: int, shape: tuple[int, ...], dtype: str) -> Maker:
        if dtype not in self._new_empty:
            raise ArgumentError(
                f"this PyTorch has no {dtype}; upgrade to 2.3, or use arrays='dlpack'"
            )
        new_empty, joined = self._new_empty[dtype], (count * shape[0], *shape[1:])
        if count == 1:
            return lambda: (new_empty(joined),)
        # Unlike chunk() or unbind(), this gives tensors that autograd holds to be independent, so
        # that each may be changed in place. It is safe because nothing else sees the joined tensor.
        return lambda: new_empty(joined).unsafe_chunk(count)

    def describe(self, array: Array) -> Description | None:
        if not isinstance(array, torch.Tensor):
            return None
        device, dtype = _name(array.device), _name(array.dtype)
        return Description(array.data_ptr(), device, dtype, array.shape, array.is_contiguous())

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._new_empty[dtype](shape)

    def as_float32(self, array: Array) -> Array:
        return array.float().contiguous() if isinstance(array, torch.Tensor) else array

    def from_host(self, array: Array) -> Array:
        return torch.from_numpy(array)

    def no_gradients(self) -> ContextManager[Any]:
        context: ContextManager[Any] = torch.no_grad()
        return context
