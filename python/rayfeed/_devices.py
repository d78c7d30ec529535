"""Chooses a device and an array library from the `device` and `arrays` arguments."""

from __future__ import annotations

import importlib.util
import re
import sys
from ctypes import byref
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, Optional, Union

from ._arguments import choice
from ._arrays import Array, Arrays, NumpyArrays
from ._caller import refuse_graph_capture, warn
from ._dlpack import DLPackArrays, gpu_of
from ._library import RF_DEVICE_AUTO, RF_DEVICE_CPU, RF_DEVICE_CUDA, RF_DEVICE_CUDA_0, check, lib
from ._structs import Struct, rf_device_info
from .errors import ArgumentError, CPUFallbackWarning, DeviceError

if TYPE_CHECKING:
    import torch

Device = Union[str, "torch.device", None]
ArrayKind = Optional[Literal["torch", "numpy", "dlpack"]]


def _query(device_id: int) -> Struct:
    info = rf_device_info()
    check(lib.rf_device_query(device_id, byref(info)))
    return info


@lru_cache(maxsize=None)
def _find_automatic_device(kind: ArrayKind) -> tuple[str, str]:
    """The device and, if that is the CPU although there is a GPU, the reason."""
    if kind == "numpy":
        return "cpu", ""
    info = _query(RF_DEVICE_AUTO)
    if info.device != RF_DEVICE_CPU:
        if kind == "dlpack" or _torch_has_gpu():
            return "cuda", ""
        return "cpu", (
            "this machine has a GPU: there is no PyTorch that can use it; install one, give "
            "arrays='dlpack' for JAX or CuPy, or ask for the CPU"
        )
    reason = info.fallback_reason.decode()
    # Importing PyTorch takes seconds, which a machine without a GPU should be spared.
    if (reason or "torch" in sys.modules) and _torch_has_gpu():
        reason = reason or "rayfeed runs only on NVIDIA's; ask for the CPU, and copy the batches"
        return "cpu", f"PyTorch has a GPU: {reason}"
    return "cpu", reason and f"this machine has a GPU: {reason}"


def _automatic_device(kind: ArrayKind) -> str:
    device, reason = _find_automatic_device(kind)
    if reason:
        arrays = "" if kind else ", with NumPy arrays,"
        warn(f"rayfeed is using the CPU{arrays} although {reason}", CPUFallbackWarning)
    return device


def _torch_has_gpu() -> bool:
    if importlib.util.find_spec("torch") is None:
        return False
    import torch

    return bool(torch.cuda.is_available())


def _current_gpu(kind: ArrayKind) -> int:
    if kind == "torch" and _torch_has_gpu():
        import torch

        return int(torch.cuda.current_device())
    return int(_query(RF_DEVICE_CUDA).device) - RF_DEVICE_CUDA_0


@lru_cache(maxsize=None)
def _arrays_on(kind: ArrayKind, ordinal: int | None) -> Arrays:
    if ordinal is not None:
        _query(RF_DEVICE_CUDA_0 + ordinal)
    if kind == "numpy":
        return NumpyArrays()
    if kind == "dlpack":
        return DLPackArrays(ordinal)
    if ordinal is not None and not _torch_has_gpu():
        raise DeviceError(
            "tensors on a GPU need a PyTorch that can use it; install one, or give arrays='dlpack'"
        )
    from ._torch import TorchArrays

    return TorchArrays(ordinal)


def choose_arrays(device: Device, kind: ArrayKind) -> Arrays:
    if kind is not None:
        choice("arrays", kind, ("torch", "numpy", "dlpack"))
    if device is None:
        device = _automatic_device(kind)
    match = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ArgumentError(f"device is {device!r}; give 'cpu', 'cuda' or 'cuda:N'")
    if match[0] == "cpu":
        return _arrays_on(kind or ("numpy" if isinstance(device, str) else "torch"), None)
    if kind == "numpy":
        raise ArgumentError(f"NumPy arrays cannot be on {device}; give arrays='torch' or 'dlpack'")
    refuse_graph_capture()
    kind = kind or "torch"
    return _arrays_on(kind, int(match[1]) if match[1] else _current_gpu(kind))


def arrays_like(array: Array) -> Arrays:
    """The library and device of a user's array."""
    if hasattr(array, "data_ptr"):
        return choose_arrays(array.device, "torch")
    if hasattr(array, "__array_interface__") or not hasattr(array, "__dlpack_device__"):
        return choose_arrays("cpu", "numpy")
    return _arrays_on("dlpack", gpu_of(array))
