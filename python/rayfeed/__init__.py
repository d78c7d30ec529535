"""Streams the rays or views of a posed-image capture to a trainer, in a fixed amount of memory.

for origin, direction, color in rayfeed.RayStream("fox.rays", batch_size=4096, arrays="torch"):
    ...
"""

from ._arrays import Array
from ._batch import Batch
from ._dlpack import DLPackArray
from ._layers import Layer
from ._library import lib as _lib
from ._reports import GridInfo, Plan, Stats
from ._stream import Stream, StreamOptions
from ._view import View
from .camera import Camera, Rig
from .errors import (
    ArgumentError,
    BudgetError,
    ClosedError,
    CPUFallbackWarning,
    DamagedError,
    DeviceError,
    Error,
    FileError,
    GraphCaptureError,
    MismatchError,
    NoEffectWarning,
    NotAStoreError,
    OutOfMemoryError,
    PackError,
    UnsupportedError,
)
from .grid import OccupancyGrid
from .marching import Samples, intersect_box
from .store import Image, Pixels, Points, Scene, Store
from .streams import RayStream, ViewStream
from .writing import Writer, pack

__version__: str = _lib.rf_version().decode()

__all__ = [
    "ArgumentError",
    "Array",
    "Batch",
    "BudgetError",
    "CPUFallbackWarning",
    "Camera",
    "ClosedError",
    "DLPackArray",
    "DamagedError",
    "DeviceError",
    "Error",
    "FileError",
    "GraphCaptureError",
    "GridInfo",
    "Image",
    "Layer",
    "MismatchError",
    "NoEffectWarning",
    "NotAStoreError",
    "OccupancyGrid",
    "OutOfMemoryError",
    "PackError",
    "Pixels",
    "Plan",
    "Points",
    "RayStream",
    "Rig",
    "Samples",
    "Scene",
    "Stats",
    "Store",
    "Stream",
    "StreamOptions",
    "UnsupportedError",
    "View",
    "ViewStream",
    "Writer",
    "intersect_box",
    "pack",
]
