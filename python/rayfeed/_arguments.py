"""Turns what users pass into what the library takes, or says why it cannot."""

from __future__ import annotations

import ctypes
import operator
import os
import re
import sys
from typing import TYPE_CHECKING, Any, Sequence, Tuple, Union

import numpy as np

from ._caller import refuse_graph_capture, warn
from ._structs import Struct, rf_background, rf_box, rf_rect
from .errors import ArgumentError, NoEffectWarning

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

PathLike = Union[str, "os.PathLike[str]"]
Background = Union[str, Sequence[float], None]
Rect = Tuple[int, int, int, int]

SPLITS = ("train", "val", "test", "all")
IO_METHODS = ("auto", "uring", "pread")
_COLORS = {"black": (0, 0, 0), "white": (1, 1, 1)}


def choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ArgumentError(f"{name} is {value!r}; give one of {', '.join(choices)}")
    return choices.index(value)


def whole(name: str, value: int, least: int = 0, most: int = 2**32 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{name} is {value!r}; it must be an integer") from None
    if not least <= number <= most:
        raise ArgumentError(f"{name} is {number}; it must be from {least} to {most}")
    return number


def positive(name: str, value: float) -> float:
    """For the settings where the library would take 0 to mean its default."""
    if not ctypes.c_float(value).value > 0:
        raise ArgumentError(f"{name} is {value}; it must be above 0")
    return value


def sides(name: str, value: int | Sequence[int], count: int) -> tuple[int, ...]:
    """One length for all sides, or one for each."""
    lengths = on_host(value)
    if lengths.ndim == 0:
        lengths = lengths.repeat(count)
    return tuple(whole(name, length, 1) for length in integers(name, lengths, np.uint32, count))


def c_string(name: str, text: PathLike) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ArgumentError(f"the {name} {text!r} holds a NUL character; remove it")
    return encoded


def size_bytes(name: str, size: int | str | None) -> int:
    """Bytes from a number or from text such as "1.5G"; 0, the library's default, from None."""
    if size is None:
        return 0
    if isinstance(size, str):
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])i?)?B?", size, re.IGNORECASE)
        if not match:
            raise ArgumentError(f"{name} is {size!r}; give bytes, or a size such as '64M'")
        size = int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))
    return whole(name, size, 1, 2**63)


def budget_fields(budget: int | str | None) -> dict[str, float]:
    match = isinstance(budget, str) and re.fullmatch(r"(\d+\.?\d*|\.\d+)%", budget)
    if match:
        return {"budget_fraction": positive("budget", float(match[1])) / 100}
    return {"budget_bytes": size_bytes("budget", None if budget == "auto" else budget)}


def check_shape(name: str, shape: Sequence[int], wanted: Sequence[int | None]) -> None:
    """None in `wanted` stands for any length."""
    if shape == wanted:
        return
    fits = len(shape) == len(wanted)
    for found, length in zip(shape, wanted):
        fits &= length is None or length == found
    if not fits:
        text = ", ".join("n" if length is None else str(length) for length in wanted)
        raise ArgumentError(f"{name} has the shape {list(shape)}; it must be [{text}]")


def warn_of_gradient(values: Any) -> None:
    if getattr(values, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
        warn(
            "this tensor requires a gradient, but none flows back through rayfeed; pass "
            "tensor.detach(), and apply whatever is to be learnt to the result in PyTorch",
            NoEffectWarning,
        )


def on_host(values: Any) -> NDArray[Any]:
    """A NumPy array from any array-like, PyTorch's on a GPU or with a gradient included."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    if getattr(values, "is_cuda", False):
        refuse_graph_capture()
    warn_of_gradient(values)
    return np.asarray(values.detach().cpu())


def floats(name: str, values: ArrayLike, *shape: int | None) -> NDArray[np.float64]:
    array = np.array(on_host(values), np.float64, order="C")
    check_shape(name, array.shape, shape)
    return array


def integers(name: str, values: ArrayLike, dtype: type[Any], *shape: int | None) -> NDArray[Any]:
    array = on_host(values)
    check_shape(name, array.shape, shape)
    most = np.iinfo(dtype).max
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > most):
        raise ArgumentError(f"{name} must hold integers from 0 to {most}")
    return np.ascontiguousarray(array, dtype)


def affine(name: str, matrices: ArrayLike, *leading: int | None) -> NDArray[np.float64]:
    """The top three rows of matrices that are 3x4 or 4x4."""
    array = on_host(matrices)
    if array.shape[-2:] == (4, 4):
        if not np.allclose(array[..., 3, :], (0, 0, 0, 1), atol=1e-5):
            raise ArgumentError(f"the last row of {name} must be 0 0 0 1; is it transposed?")
        array = array[..., :3, :]
    return floats(name, array, *leading, 3, 4)


def homogeneous(rows: ArrayLike) -> NDArray[np.float64]:
    matrix = np.eye(4)
    matrix[:3] = rows
    return matrix


def c_transform(transform: ArrayLike | None) -> ctypes.Array[ctypes.c_double] | None:
    if transform is None:
        return None
    return (ctypes.c_double * 12)(*affine("transform", transform).ravel().tolist())


def rgb(name: str, color: ArrayLike) -> tuple[float, ...]:
    channels = tuple(floats(name, color, 3).tolist())
    if not all(0 <= channel <= 1 for channel in channels):
        raise ArgumentError(f"{name} is {channels}; give red, green and blue from 0 to 1")
    return channels


def c_background(background: Background) -> Struct:
    if background is None:
        return rf_background()
    if isinstance(background, str):
        choice("background", background, (*_COLORS, "random"))
        if background == "random":
            return rf_background(kind=2)
        background = _COLORS[background]
    return rf_background(kind=1, color=rgb("background", background))


def c_rect(rect: Rect | None) -> Struct:
    if rect is None:
        return rf_rect()
    x, y, width, height = integers("rect", rect, np.uint32, 4).tolist()
    return rf_rect(x=x, y=y, width=whole("width", width, 1), height=whole("height", height, 1))


def corners(name: str, box: ArrayLike) -> NDArray[np.float64]:
    """[2, 3] from that or from six numbers."""
    array = on_host(box)
    return floats(name, array.reshape(2, 3) if array.shape == (6,) else array, 2, 3)


def c_box(box: ArrayLike, name: str = "box") -> Struct:
    low, high = corners(name, box)
    return rf_box(min=tuple(low), max=tuple(high))
