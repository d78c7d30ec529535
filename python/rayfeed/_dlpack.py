"""Exports arrays to other libraries through DLPack, and reads those libraries' arrays.

The capsules come from python/dlpack_exporter.c, since their deleters cannot be written in Python.
"""

from __future__ import annotations

import ctypes
import math
import threading
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Callable, Sequence

import numpy as np

from ._arguments import whole
from ._arrays import Array, Arrays, Description, Maker, device_name
from ._attributes import WatchedAttributes
from ._library import Handle, check, lib
from ._programs import dlpack_exporter_path
from .errors import ArgumentError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ALIGNMENT = 256
_CPU, _CUDA = 1, 2
_BOOL = 6
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": _BOOL}  # by NumPy's dtype.kind
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
_NO_WAIT, _LEGACY_STREAM = -1, 1

_capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


@lru_cache(maxsize=None)
def _exporter() -> Callable[[_DLTensor, object, bool], object]:
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, POINTER(_DLTensor), ctypes.py_object, ctypes.c_bool
    )
    return prototype(("rf_dlpack_export", ctypes.PyDLL(str(dlpack_exporter_path()))))


def _contiguous_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _tensor_in(capsule: object) -> _DLTensor:
    name = _capsule_name(capsule)
    return _DLTensor.from_address(_capsule_pointer(capsule, name) + _TENSOR_OFFSETS[name])


class DLPackArray(WatchedAttributes):
    """A contiguous array for `from_dlpack` of JAX, CuPy or another library, which shares it."""

    def __init__(
        self, arrays: DLPackArrays, memory: Handle, address: int, shape: tuple[int, ...], dtype: str
    ) -> None:
        self._arrays, self._memory, self._address = arrays, memory, address
        self.shape, self.dtype, self.device = shape, np.dtype(dtype), arrays.device

    def __repr__(self) -> str:
        return f"DLPackArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __len__(self) -> int:
        return self.shape[0]

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        copy = np.empty(self.shape, self.dtype)
        device = self._arrays.device_id
        check(lib.rf_device_copy(device, copy.ctypes.data, self._address, copy.nbytes, None))
        return copy

    def __dlpack_device__(self) -> tuple[int, int]:
        ordinal = self._arrays.ordinal
        return (_CPU, 0) if ordinal is None else (_CUDA, ordinal)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.__dlpack_device__()
        if copy or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError(f"this array can only be shared, on {self.device}; copy it after")
        if stream is not None and device[0] == _CPU:
            raise BufferError("an array on the CPU takes no stream")
        if stream not in (None, _NO_WAIT, _LEGACY_STREAM):
            self._arrays.finish()

        per_axis = c_int64 * len(self.shape)
        tensor = _DLTensor(
            data=self._address,
            device_type=device[0],
            device_id=device[1],
            ndim=len(self.shape),
            code=_TYPE_CODES[self.dtype.kind],
            bits=8 * self.dtype.itemsize,
            lanes=1,
            shape=per_axis(*self.shape),
            strides=per_axis(*_contiguous_strides(self.shape)),
        )
        owner = self._memory, tensor  # the tensor keeps its shape and strides alive
        return _exporter()(tensor, owner, max_version is not None and max_version[0] >= 1)


def gpu_of(array: Array) -> int | None:
    """The number of the GPU that holds another library's array; None for the CPU."""
    device_type, ordinal = array.__dlpack_device__()
    if device_type not in (_CPU, _CUDA):
        raise ArgumentError(f"DLPack's device type {device_type} is neither the CPU nor CUDA")
    return int(ordinal) if device_type == _CUDA else None


def _is_contiguous(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return 0 in shape or all(
        length == 1 or stride == contiguous
        for length, stride, contiguous in zip(shape, strides, _contiguous_strides(shape))
    )


class _Borrowed(threading.local):
    """A thread's borrowed capsules. If an exporter made a copy, only the capsule keeps it alive."""

    def __init__(self) -> None:
        self.capsules: list[object] = []


class DLPackArrays(Arrays):
    """Kernels run on the legacy default stream.

    A consumer does not say when its kernels are done with an array. cudaFree waits for them all.
    """

    kind = "dlpack"

    def __init__(self, ordinal: int | None) -> None:
        super().__init__(ordinal)
        self.address = lambda array: array._address
        self._borrowed = _Borrowed()

    def maker(self, count: int, shape: tuple[int, ...], dtype: str) -> Maker:
        return partial(self._allocate, count, shape, dtype)

    def _allocate(self, count: int, shape: tuple[int, ...], dtype: str) -> tuple[Array, ...]:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        stride = size + -size % _ALIGNMENT
        free = partial(lib.rf_device_free, self.device_id)
        total = whole("the size in bytes", count * stride + _ALIGNMENT, most=2**62)
        memory = Handle(lib.rf_device_alloc, free, self.device_id, total)
        start = memory.address + -memory.address % _ALIGNMENT
        starts = (start + index * stride for index in range(count))
        return tuple(DLPackArray(self, memory, address, shape, dtype) for address in starts)

    def head(self, array: Array, count: int) -> Array:
        if not isinstance(array, DLPackArray):
            return array[:count]
        shape = (count, *array.shape[1:])
        return DLPackArray(self, array._memory, array._address, shape, array.dtype.name)

    def describe(self, array: Array) -> Description | None:
        if not hasattr(array, "__dlpack__"):
            return None
        ordinal = gpu_of(array)
        capsule = array.__dlpack__(stream=None if ordinal is None else _LEGACY_STREAM)
        self._borrowed.capsules.append(capsule)
        tensor = _tensor_in(capsule)
        shape = tensor.shape[: tensor.ndim]
        kind = _TYPE_NAMES.get(tensor.code, "other")
        return Description(
            (tensor.data or 0) + tensor.byte_offset,
            device_name(ordinal),
            "bool" if tensor.code == _BOOL else f"{kind}{tensor.bits}",
            shape,
            not tensor.strides or _is_contiguous(shape, tensor.strides[: tensor.ndim]),
        )

    def finish(self) -> None:
        check(lib.rf_device_copy(self.device_id, None, None, 0, None))

    def give_back(self) -> None:
        self.finish()
        self._borrowed.capsules.clear()
