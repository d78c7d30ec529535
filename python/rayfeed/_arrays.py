"""The interface to an array library, and its implementation for NumPy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import nullcontext
from typing import Any, Callable, ContextManager, Mapping, NamedTuple, Sequence, Tuple

import numpy as np

from ._arguments import check_shape, warn_of_gradient
from ._caller import refuse_graph_capture
from ._library import RF_DEVICE_CPU, RF_DEVICE_CUDA_0
from .errors import ArgumentError

Array = Any
"""A PyTorch tensor, a NumPy array or a DLPackArray, as chosen with `arrays`."""

Maker = Callable[[], Tuple[Array, ...]]


class Description(NamedTuple):
    address: int
    device: str
    dtype: str
    shape: Sequence[int]
    contiguous: bool


def device_name(ordinal: int | None) -> str:
    return "cpu" if ordinal is None else f"cuda:{ordinal}"


class Arrays(ABC):
    """One library's arrays on one device: GPU number `ordinal`, or the CPU for None."""

    kind: str
    address: Callable[[Array], int]  # of an array that it made

    def __init__(self, ordinal: int | None) -> None:
        self.ordinal = ordinal
        self.device = device_name(ordinal)
        self.device_id = RF_DEVICE_CPU if ordinal is None else RF_DEVICE_CUDA_0 + ordinal
        self.cuda_stream: Callable[[], int | None] = lambda: None

    @abstractmethod
    def maker(self, count: int, shape: tuple[int, ...], dtype: str) -> Maker:
        """Prepares to make `count` arrays of one shape and type, which is cheaper together."""

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.maker(1, shape, dtype)()[0]

    def head(self, array: Array, count: int) -> Array:
        return array[:count]

    @abstractmethod
    def describe(self, array: Array) -> Description | None:
        """None for an object that is not one of this library's arrays."""

    def borrow(self, name: str, array: Array, dtype: str, *shape: int | None) -> Description:
        """Describes a user's array, after checking that a kernel may read it."""
        found = self._checked(name, array, dtype, shape)
        warn_of_gradient(array)
        return found

    def _checked(
        self, name: str, array: Array, dtype: str, shape: Sequence[int | None]
    ) -> Description:
        found = self.describe(array)
        if found is None:
            raise ArgumentError(
                f"{name} is a {type(array).__name__}; with arrays={self.kind!r} it must be an "
                f"array of that kind"
            )
        if found.device != self.device:
            raise ArgumentError(f"{name} is on {found.device}; move it to {self.device}")
        if found.dtype != dtype:
            raise ArgumentError(f"{name} is {found.dtype}; convert it to {dtype}")
        check_shape(name, found.shape, shape)
        if not found.contiguous:
            raise ArgumentError(f"{name} is not contiguous; make a contiguous copy")
        return found

    def borrow_to_write(self, name: str, array: Array, dtype: str, shape: tuple[int, ...]) -> int:
        """The address of a user's array, after checking that a kernel may fill it."""
        address = self._checked(name, array, dtype, shape).address
        if isinstance(array, np.ndarray) and not array.flags.writeable:
            raise ArgumentError(f"{name} is read-only; give an array that may be written")
        if getattr(array, "requires_grad", False):
            raise ArgumentError(f"{name} requires a gradient; give one that does not")
        return address

    def provide(
        self, name: str, dtype: str, shape: tuple[int, ...], out: Mapping[str, Array]
    ) -> tuple[Array, int]:
        """The array of this name in `out`, or else a new one; and its address."""
        if name in out:
            return out[name], self.borrow_to_write(f"out[{name!r}]", out[name], dtype, shape)
        array = self.empty(shape, dtype)
        return array, self.address(array)

    def refuse_graph_capture(self) -> None:
        if self.ordinal is not None:
            refuse_graph_capture()

    def give_back(self) -> None:  # noqa: B027
        """Makes it safe to free the borrowed arrays, though kernels that read them were queued."""

    def as_float32(self, array: Array) -> Array:
        """A contiguous float32 array with these values, where the library can convert."""
        return array

    def from_host(self, array: Array) -> Array:
        """A NumPy array, as this library's checkpoints hold it."""
        return array

    def no_gradients(self) -> ContextManager[Any]:
        return nullcontext()


class NumpyArrays(Arrays):
    kind = "numpy"

    def __init__(self) -> None:
        super().__init__(None)
        self.address = lambda array: array.ctypes.data

    def maker(self, count: int, shape: tuple[int, ...], dtype: str) -> Maker:
        return lambda: tuple(np.empty(shape, dtype) for _ in range(count))

    def describe(self, array: Array) -> Description | None:
        if not isinstance(array, np.ndarray):
            return None
        usable = array.flags.c_contiguous and array.flags.aligned
        return Description(array.ctypes.data, "cpu", str(array.dtype), array.shape, usable)

    def as_float32(self, array: Array) -> Array:
        return np.ascontiguousarray(array, np.float32)
