"""Batches, and the allocation of their arrays."""

from __future__ import annotations

import ctypes
import math
import struct
from collections import namedtuple
from functools import lru_cache, partial
from itertools import chain, groupby
from operator import itemgetter
from types import MappingProxyType
from typing import Any, Callable, Iterable, Mapping, Sequence, Tuple

import numpy as np

from ._arguments import choice
from ._arrays import Array, Arrays, Maker
from ._structs import rf_batch, rf_layer_array
from .errors import ArgumentError

Row = Tuple[str, Tuple[int, ...]]
"""The type of a field or a layer, and the shape of one ray's part of it."""

# In the order of rf_batch.
_VECTOR, _NUMBER = ("float32", (3,)), ("float32", ())
FIELDS: dict[str, Row] = {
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
    "time": _NUMBER,
    "image_number": ("int32", ()),
}
_STRUCT_BYTES = ctypes.sizeof(rf_batch)
_LAYER_BYTES = ctypes.sizeof(rf_layer_array)
_new_tuple = tuple.__new__


class PixelFields:
    """The arrays that batches and views may have. Only those that were asked for exist.

    The layers that were named are attributes too, each as [..., channels] in its own type.
    """

    origin: Array  # float32 [..., 3]
    direction: Array  # float32 [..., 3], of unit length
    color: Array  # float32 [..., 3], from 0 to 1 unless the image is HDR
    alpha: Array  # float32 [...], straight unless the image is_premultiplied
    pixel: Array  # int32 [..., 2], column and row
    pixel_area: Array  # float32 [...], as in nerfstudio
    direction_norm: Array  # float32 [...]: distance = depth * direction_norm
    depth: Array  # float32 [...], z-depth; 0 for unknown
    background: Array  # float32 [..., 3], what color was composited on
    mask: Array  # bool [...], False for a pixel that is ignored or has no ray

    __slots__ = ()

    def __getattr__(self, name: str) -> Array:
        remedy = "add it to `fields`" if name in FIELDS else "if it is a layer, name it in `layers`"
        raise AttributeError(f"this {type(self).__name__} has no {name!r}; {remedy}")


class Batch(Tuple[Array, ...], PixelFields):
    """A named tuple of the fields that were asked for, in that order, and then of the layers."""

    image: Array  # int32 [...], the index in the store
    time: Array  # float32 [...], the image's
    image_number: Array  # int32 [...], the image's place in sorted(stream.images)
    _fields: tuple[str, ...]

    __slots__ = ()

    def _asdict(self) -> dict[str, Array]:
        return dict(zip(self._fields, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_batch, (self._fields, tuple(self))


@lru_cache(maxsize=None)
def _batch_type(fields: tuple[str, ...]) -> type[Batch]:
    named: Any = namedtuple("Batch", fields, rename=True)  # type: ignore[misc]
    # A layer may have a name that namedtuple refuses, such as "class".
    getters = dict(zip(fields, map(partial(getattr, named), named._fields)))
    return type("Batch", (named, Batch), {**getters, "_fields": fields, "__slots__": ()})


def _make_batch(fields: tuple[str, ...], arrays: Iterable[Array]) -> Batch:
    return _new_tuple(_batch_type(fields), arrays)


def checked_names(what: str, given: Sequence[str], allowed: Iterable[str]) -> tuple[str, ...]:
    """`what` is "field" or "layer"."""
    if isinstance(given, (set, frozenset)):
        raise ArgumentError(f"{what}s is a set, which has no order; give a tuple or a list")
    names, choices = (given,) if isinstance(given, str) else tuple(given), tuple(allowed)
    for name in names:
        choice(f"a {what}", name, choices)
    if len(set(names)) < len(names):
        raise ArgumentError(f"{what}s is {given!r}; name each only once")
    return names


def checked_fields(
    fields: Sequence[str], allowed: Iterable[str], layers: Iterable[str] = ()
) -> tuple[str, ...]:
    names = checked_names("field", fields, allowed)
    if not names and not layers:
        raise ArgumentError(f"fields is {fields!r}; name at least one, and each only once")
    return names


def check_out(out: Mapping[str, Array], names: Sequence[str]) -> None:
    if type(out) is not dict and not isinstance(out, Mapping):
        raise ArgumentError(
            f"out is a {type(out).__name__}; give a dict, such as {{'color': array}}"
        )
    for name in out:
        if name not in names:
            raise ArgumentError(f"out has {name!r}, which is not in fields or layers: {names}")


def array_bytes(dtype: str, shape: Sequence[int]) -> int:
    return np.dtype(dtype).itemsize * math.prod(shape)


@lru_cache(maxsize=256)
def batch_packer(names: tuple[str, ...], layer_bytes: tuple[int, ...]) -> Callable[..., Any]:
    """Makes an rf_batch from the addresses of these fields, given in the order of FIELDS, and then
    of layers of these sizes.

    Packing bytes is several times as fast as filling a ctypes struct. The capacity stays 0, as the
    arrays are made or checked for the call.
    """
    start = "N8x" + "".join("P" if name in names else "8x" for name in FIELDS)
    count, rest = len(layer_bytes), _STRUCT_BYTES - struct.calcsize(start)
    if not count:
        return partial(struct.Struct(f"{start}{rest}x").pack, _STRUCT_BYTES)

    # The table of layers lies right after the struct, so that one object keeps both alive.
    pack_into = struct.Struct(f"{start}PN{rest - 16}x" + "PN" * count).pack_into
    memory_type = ctypes.c_uint64 * ((_STRUCT_BYTES + count * _LAYER_BYTES) // 8)

    def pack(*addresses: int) -> Any:
        memory = memory_type()
        table = ctypes.addressof(memory) + _STRUCT_BYTES
        layers = chain.from_iterable(zip(addresses[-count:], layer_bytes))
        pack_into(memory, 0, _STRUCT_BYTES, *addresses[:-count], table, count, *layers)
        return memory

    return pack


class Layout:
    """All that can be worked out once about the batches with these fields and layers."""

    def __init__(
        self,
        arrays: Arrays,
        fields: Sequence[str],
        allowed: Iterable[str] = FIELDS,
        layers: Mapping[str, Row] = MappingProxyType({}),
    ) -> None:
        self.arrays, self.layers = arrays, layers
        self.fields = checked_fields(fields, allowed, layers)
        self.names = (*self.fields, *layers)
        # The arrays are made in the library's order, and then put in the user's.
        self._rows = {**{name: FIELDS[name] for name in FIELDS if name in self.fields}, **layers}
        self._runs = [(len(list(run)), *row) for row, run in groupby(self._rows.values())]
        made = tuple(self._rows)
        self._reorder = None if made == self.names else itemgetter(*map(made.index, self.names))
        self._type, self._address = _batch_type(self.names), arrays.address
        self._latest: tuple[tuple[int, ...], list[Maker], Callable[..., Any]] = (), [], bytes

    def _packer(self, shape: tuple[int, ...]) -> Callable[..., Any]:
        sizes = tuple(array_bytes(dtype, shape + row) for dtype, row in self.layers.values())
        return batch_packer(self.fields, sizes)

    def allocate(self, shape: tuple[int, ...]) -> tuple[Batch, Any]:
        """A new batch, and the rf_batch that points to its arrays. This runs at every step."""
        latest_shape, makers, pack = self._latest
        if shape != latest_shape:
            makers = [self.arrays.maker(n, shape + row, dtype) for n, dtype, row in self._runs]
            pack = self._packer(shape)
            self._latest = shape, makers, pack
        made: tuple[Array, ...] = ()
        for make in makers:
            made += make()
        batch = _new_tuple(self._type, self._reorder(made) if self._reorder else made)
        return batch, pack(*map(self._address, made))

    def gather(self, count: int, out: Batch | Mapping[str, Array]) -> tuple[Batch, list[int]]:
        """A batch of the arrays in `out` and of new ones for the rest, and their addresses.

        Call arrays.give_back() once the kernels are queued.
        """
        given = out._asdict() if isinstance(out, Batch) else out
        check_out(given, self.names)
        arrays, addresses = {}, []
        for name, (dtype, row) in self._rows.items():
            arrays[name], address = self.arrays.provide(name, dtype, (count, *row), given)
            addresses.append(address)
        return _new_tuple(self._type, map(arrays.get, self.names)), addresses

    def provide(self, count: int, out: Batch | Mapping[str, Array] | None) -> tuple[Batch, Any]:
        """As allocate(), but with the arrays of any `out`, as in gather()."""
        if out is None:
            return self.allocate((count,))
        batch, addresses = self.gather(count, out)
        return batch, self.point_to(addresses, 0, count)

    def addresses(self, batch: Batch) -> list[int]:
        """The addresses of a batch's arrays, in the order in which gather() gives them."""
        return [self._address(getattr(batch, name)) for name in self._rows]

    def point_to(self, addresses: Sequence[int], row: int, count: int) -> Any:
        """The rf_batch for `count` rows of these arrays, from this one on."""
        if row:
            steps = (array_bytes(*each) for each in self._rows.values())
            addresses = [address + row * step for address, step in zip(addresses, steps)]
        return self._packer((count,))(*addresses)

    def head(self, batch: Batch, count: int) -> Batch:
        return _make_batch(self.names, (self.arrays.head(array, count) for array in batch))
