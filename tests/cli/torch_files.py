"""Writes files as torch.save does, with Python's own pickler and without PyTorch."""

import io
import pickle
import sys
import types
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from unittest import mock

import numpy as np

STORAGES = {"f2": "Half", "f4": "Float", "f8": "Double", "b1": "Bool", "u1": "Byte", "i8": "Long"}


def stand_in(module, name):
    """Something that the pickler knows by that name."""
    setattr(module, name, type(name, (), {"__module__": module.__name__}))
    return getattr(module, name)


TORCH, UTILS = types.ModuleType("torch"), types.ModuleType("torch._utils")
REBUILD = stand_in(UTILS, "_rebuild_tensor_v2")
STORAGE_TYPES = {code: stand_in(TORCH, f"{name}Storage") for code, name in STORAGES.items()}


@dataclass
class Tensor:
    """A view of a flat array, whose layout need not make sense."""

    storage: np.ndarray
    shape: tuple
    strides: tuple
    offset: int = 0

    def __reduce__(self):
        return REBUILD, (self.storage, self.offset, self.shape, self.strides, False, OrderedDict())


def tensor(values, dtype="f4"):
    array = np.array(values, dtype, order="C")
    return Tensor(array.ravel(), array.shape, tuple(s // array.itemsize for s in array.strides))


def entries(value, protocol=2):
    """The files of the archive."""
    storages = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, item):
            if not isinstance(item, np.ndarray):
                return None
            storages.append(item)
            kind = STORAGE_TYPES[item.dtype.str[1:]]
            return "storage", kind, str(len(storages) - 1), "cpu", item.size

    pickled = io.BytesIO()
    with mock.patch.dict(sys.modules, {"torch": TORCH, "torch._utils": UTILS}):
        Pickler(pickled, protocol).dump(value)
    data = {f"archive/data/{key}": storage.tobytes() for key, storage in enumerate(storages)}
    return {"archive/data.pkl": pickled.getvalue(), **data, "archive/version": b"3\n"}


def zipped(files, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def saved(value, protocol=2):
    return zipped(entries(value, protocol))


def wrapped(name, content):
    """Mega-NeRF zips a mask's file once more."""
    return zipped({name: content}, zipfile.ZIP_DEFLATED)
