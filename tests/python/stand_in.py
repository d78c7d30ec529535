"""Controls the stand-in for CUDA, in a process that has loaded the library that is built on it."""

import ctypes
from contextlib import contextmanager

from rayfeed._library import lib

INSUFFICIENT_DRIVER, NO_DEVICE, OUT_OF_MEMORY = 35, 100, 2
resources = lib.stand_in_resources
lib.stand_in_first_touch.restype = ctypes.c_char_p


def reset(runtime_error=0, driver_error=0, context_error=0):
    lib.stand_in_reset((ctypes.c_int * 5)(runtime_error, driver_error, context_error))


def touched():
    return [gpu for gpu in range(4) if lib.stand_in_first_touch(gpu)]


@contextmanager
def capture_on_blocking_stream(gpu):
    """Fails if the block spoils the capture."""
    stream, graph = ctypes.c_void_p(), ctypes.c_void_p()
    assert lib.cudaSetDevice(gpu) == 0
    assert lib.cudaStreamCreateWithFlags(ctypes.byref(stream), 0) == 0
    assert lib.cudaStreamBeginCapture(stream, 0) == 0
    yield
    assert lib.cudaStreamEndCapture(stream, ctypes.byref(graph)) == 0
