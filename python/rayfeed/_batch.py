"""Batches, and the making of their arrays."""

from __future__ import annotations

import ctypes
import math
import struct
from collections import namedtuple
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Callable, Iterable, Sequence, Tuple

import numpy as np

from ._arguments import choice
from ._arrays import Array, Arrays, Maker
from ._structs import rf_batch
from .errors import ArgumentError

# The type of each field and the shape of one ray's part of it, in the order of rf_batch.
_VECTOR, _NUMBER = ("float32", (3,)), ("float32", ())
FIELDS: dict[str, tuple[str, tuple[int, ...]]] = {
    "origin": _VECTOR,
    "direction": _VECTOR,
    "color": _VECTOR,
    "alpha": _NUMBER,
    "image": ("int32", ()),
    "pixel": ("int32", (2,)),
    "pixel_area": _NUMBER,
    "direction_norm": _NUMBER,
    "depth": _NUMBER,
    "background": _VECTOR,
    "mask": ("bool", ()),
}
_STRUCT_BYTES = ctypes.sizeof(rf_batch)
_new_tuple = tuple.__new__


class PixelFields:
    """The arrays that batches and views may have. Only those that were asked for exist."""

    origin: Array  # float32 [..., 3]
    direction: Array  # float32 [..., 3], of unit length
    color: Array  # float32 [..., 3], from 0 to 1
    alpha: Array  # float32 [...], straight
    pixel: Array  # int32 [..., 2], column and row
    pixel_area: Array  # float32 [...], as in nerfstudio
    direction_norm: Array  # float32 [...]: distance = depth * direction_norm
    depth: Array  # float32 [...], z-depth; 0 for unknown
    background: Array  # float32 [..., 3], what color was composited on
    mask: Array  # bool [...], False for a pixel that is ignored or has no ray

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            remedy = "; add it to `fields`" if name in FIELDS else ""
            raise AttributeError(f"this {type(self).__name__} has no {name!r}{remedy}")


class Batch(Tuple[Array, ...], PixelFields):
    """A named tuple of the fields that were asked for, in that order."""

    image: Array  # int32 [...], the index in the store
    _fields: tuple[str, ...]

    __slots__ = ()

    def _asdict(self) -> dict[str, Array]:
        return dict(zip(self._fields, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_batch, (self._fields, tuple(self))


@lru_cache(maxsize=None)
def _batch_type(fields: tuple[str, ...]) -> type[Batch]:
    named = namedtuple("Batch", fields)  # type: ignore[misc]
    return type("Batch", (named, Batch), {"__slots__": ()})


def _make_batch(fields: tuple[str, ...], arrays: Iterable[Array]) -> Batch:
    return _new_tuple(_batch_type(fields), arrays)


def checked_fields(fields: Sequence[str], allowed: Iterable[str]) -> tuple[str, ...]:
    if isinstance(fields, (set, frozenset)):
        raise ArgumentError("fields is a set, which has no order; give a tuple or a list")
    names, choices = (fields,) if isinstance(fields, str) else tuple(fields), tuple(allowed)
    for name in names:
        choice("a field", name, choices)
    if not names or len(set(names)) < len(names):
        raise ArgumentError(f"fields is {fields!r}; name at least one, and each only once")
    return names


def batch_packer(names: Sequence[str]) -> Callable[..., bytes]:
    """Makes an rf_batch from the addresses of these fields, given in the order of FIELDS.

    Packing bytes is several times as fast as filling a ctypes struct. The capacity stays 0, as the
    arrays are made or checked for the call.
    """
    pointers = "".join("P" if name in names else "8x" for name in FIELDS)
    rest = _STRUCT_BYTES - 8 * (2 + len(FIELDS))
    return partial(struct.Struct(f"N8x{pointers}{rest}x").pack, _STRUCT_BYTES)


class Layout:
    """All that can be worked out once about the batches with these fields."""

    def __init__(self, arrays: Arrays, fields: Sequence[str], allowed: Iterable[str] = FIELDS):
        self.arrays = arrays
        self.fields = checked_fields(fields, allowed)
        names = [name for name in FIELDS if name in self.fields]
        kinds = [FIELDS[name] for name in names]
        self._runs = [(len(list(run)), *kind) for kind, run in groupby(kinds)]
        self._row_bytes = [np.dtype(dtype).itemsize * math.prod(row) for dtype, row in kinds]
        in_order = tuple(names) == self.fields
        self._reorder = None if in_order else itemgetter(*map(names.index, self.fields))
        self._names, self._type, self._address = names, _batch_type(self.fields), arrays.address
        self._latest: tuple[tuple[int, ...], list[Maker]] = (), []
        self._pack = batch_packer(names)

    def allocate(self, shape: tuple[int, ...]) -> tuple[Batch, bytes]:
        """A new batch, and the rf_batch that points to its arrays. Each microsecond counts here."""
        latest_shape, makers = self._latest
        if shape != latest_shape:
            makers = [self.arrays.maker(n, shape + row, dtype) for n, dtype, row in self._runs]
            self._latest = shape, makers
        made: tuple[Array, ...] = ()
        for make in makers:
            made += make()
        batch = _new_tuple(self._type, self._reorder(made) if self._reorder else made)
        return batch, self._pack(*map(self._address, made))

    def from_row(self, batch: Batch, row: int) -> bytes:
        """The rf_batch that points to a batch's rows from this one on."""
        starts = (self._address(getattr(batch, name)) for name in self._names)
        return self._pack(*(a + row * n for a, n in zip(starts, self._row_bytes)))

    def head(self, batch: Batch, count: int) -> Batch:
        return _make_batch(self.fields, (self.arrays.head(array, count) for array in batch))
