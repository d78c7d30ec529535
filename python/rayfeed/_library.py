"""Loads the C library, and owns its handles. ctypes releases the GIL for every call."""

from __future__ import annotations

import ctypes
import os
import threading
import weakref
from ctypes import byref, c_char_p, c_double, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Callable, NoReturn, TypeVar

from ._attributes import WatchedAttributes
from ._caller import graph_capture_error
from ._programs import library_path
from .errors import (
    ArgumentError,
    BudgetError,
    ClosedError,
    DamagedError,
    DeviceError,
    Error,
    FileError,
    MismatchError,
    NotAStoreError,
    OutOfMemoryError,
    UnsupportedError,
)

RF_DEVICE_AUTO = 0
RF_DEVICE_CPU = 1
RF_DEVICE_CUDA = 2
RF_DEVICE_CUDA_0 = 256

_GRAPH_CAPTURE = 10
_ERRORS = {
    1: ArgumentError,
    2: FileError,
    3: NotAStoreError,
    4: DamagedError,
    5: UnsupportedError,
    6: OutOfMemoryError,
    7: BudgetError,
    8: DeviceError,
    9: MismatchError,
}

# Each function's result and parameters. A number's letter is its code in the struct module.
CTYPES = {
    "v": None,
    "s": c_char_p,
    "P": c_void_p,
    "i": c_int32,
    "I": c_uint32,
    "Q": c_uint64,
    "N": c_size_t,
    "d": c_double,
}
PROTOTYPES = {
    "rf_last_error": "s",
    "rf_version": "s",
    "rf_device_query": "iiP",
    "rf_device_alloc": "iiNP",
    "rf_device_free": "viP",
    "rf_device_copy": "iiPPNP",
    "rf_camera_check": "iP",
    "rf_lens_name": "si",
    "rf_store_open": "isP",
    "rf_store_close": "vP",
    "rf_store_get_info": "iPP",
    "rf_store_get_scene": "iPP",
    "rf_store_fit_box": "iPPP",
    "rf_store_fit_sphere": "iPPdP",
    "rf_store_get_image": "iPIP",
    "rf_store_get_points": "iPP",
    "rf_store_read_pixels": "iPIPP",
    "rf_layer_name_check": "is",
    "rf_store_get_layer": "iPIIP",
    "rf_store_read_layer": "iPIsiP",
    "rf_store_verify_image": "iPI",
    "rf_store_verify_shared": "iP",
    "rf_store_view_info": "iPIPP",
    "rf_store_view_rays": "iPIPPP",
    "rf_writer_open": "isPP",
    "rf_writer_append": "iPP",
    "rf_image_encode": "iPPP",
    "rf_image_encode_jpeg": "iPPNPP",
    "rf_encoded_image_add_layer": "iPPiP",
    "rf_encoded_image_get_info": "iPP",
    "rf_encoded_image_free": "vP",
    "rf_writer_set_scene": "iPP",
    "rf_writer_set_points": "iPP",
    "rf_writer_finish": "iP",
    "rf_writer_close": "vP",
    "rf_stream_open": "iPPP",
    "rf_stream_open_views": "iPPPP",
    "rf_stream_close": "vP",
    "rf_stream_next": "iPNPP",
    "rf_stream_resize_views": "iPP",
    "rf_stream_request_views": "iPPI",
    "rf_stream_select_view": "iPI",
    "rf_stream_peek_view": "iPP",
    "rf_stream_next_view": "iPPP",
    "rf_stream_wait": "iPNdP",
    "rf_stream_set_cameras": "iPPPIP",
    "rf_stream_seek": "iPQ",
    "rf_stream_get_images": "iPPP",
    "rf_stream_get_plan": "iPP",
    "rf_stream_get_stats": "iPP",
    "rf_stream_save": "iPP",
    "rf_stream_restore": "iPPI",
    "rf_stream_march": "iPPPPPPPP",
    "rf_camera_rays": "iPPPP",
    "rf_rig_open": "iiPIPP",
    "rf_rig_close": "vP",
    "rf_rig_rays": "iPNPP",
    "rf_grid_open": "iPP",
    "rf_grid_close": "vP",
    "rf_grid_get_info": "iPPP",
    "rf_grid_mark_unseen": "iPPIPP",
    "rf_grid_begin_update": "iPPPP",
    "rf_grid_get_points": "iPQNPP",
    "rf_grid_put_densities": "iPQNPP",
    "rf_grid_end_update": "iPP",
    "rf_grid_import": "iPPPP",
    "rf_grid_export": "iPPPP",
    "rf_grid_save": "iPPNP",
    "rf_grid_restore": "iPPNP",
    "rf_intersect_box": "iiPPPPP",
    "rf_marcher_open": "iiNP",
    "rf_marcher_close": "vP",
    "rf_march": "iPPPPPPP",
}


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_path()))
    for name, prototype in PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, *parameters = (CTYPES[letter] for letter in prototype)
        function.argtypes = parameters
    return library


lib: ctypes.CDLL = _load()


def fail(status: int) -> NoReturn:
    if status == _GRAPH_CAPTURE:
        raise graph_capture_error()
    message = lib.rf_last_error().decode(errors="backslashreplace")
    raise _ERRORS.get(status, Error)(message.replace("RF_RESTORE_APPROXIMATE", "approximate=True"))


def check(status: int) -> None:
    if status:
        fail(status)


class Handle:
    """A pointer from the library, freed with its last reference.

    A call holds a reference to its arguments, so nothing is freed while another thread uses it.
    """

    _as_parameter_ = c_void_p()
    parent: Handle  # one that this keeps alive

    def __init__(self, make: Callable[..., int], free: Callable[..., None], *arguments: Any):
        self._free, self._process = free, os.getpid()
        self._as_parameter_ = c_void_p()
        check(make(*arguments, byref(self._as_parameter_)))
        self.address = self._as_parameter_.value or 0

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        # What a forked child inherits, such as a writer's partial file, is still its parent's.
        if self._as_parameter_ and self._process == getpid():
            self._free(self._as_parameter_)


_R = TypeVar("_R", bound="Resource")


class Resource(WatchedAttributes):
    """An object with a handle, which is an error to use once it is closed or after a fork."""

    _survives_fork = False
    _state = "is closed"

    def __init__(self, handle: Handle) -> None:
        self._owned: Handle | None = handle
        # Reentrant, so that a signal handler can save a checkpoint while the loop waits for data.
        self._lock = threading.RLock()
        _RESOURCES.add(self)

    @property
    def _handle(self) -> Handle:
        handle = self._owned
        if handle is None:
            raise ClosedError(f"this {type(self).__name__} {self._state}; open a new one")
        return handle

    def close(self) -> None:
        """Frees its memory and threads, as dropping it also does. Its arrays stay valid."""
        with self._lock:
            self._owned = None

    def __getstate__(self) -> object:
        remedy = ", or use state_dict()" if hasattr(self, "state_dict") else ""
        raise TypeError(f"a {type(self).__name__} cannot be pickled; open another{remedy}")

    def __enter__(self: _R) -> _R:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


_RESOURCES: weakref.WeakSet[Resource] = weakref.WeakSet()


def _after_fork() -> None:
    for resource in _RESOURCES:
        resource._lock = threading.RLock()  # the thread that held the old one is gone
        if not resource._survives_fork:
            resource._owned, resource._state = None, "was opened before fork()"


os.register_at_fork(after_in_child=_after_fork)
