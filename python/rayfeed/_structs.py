"""The structs of rayfeed.h, under their own names."""

from __future__ import annotations

import ctypes
from ctypes import (
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_size_t,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

from .errors import ArgumentError

_INTEGERS = (c_int32, c_uint32, c_uint64)
_set_fields = ctypes.Structure.__init__


class Struct(ctypes.Structure):
    """Sets `size` as RF_INIT does, and refuses the integers that ctypes would wrap around."""

    __slots__ = ()  # so that a misspelt field is an error
    _integers: frozenset[str]
    _preset: tuple[int, ...] = ()

    def __init__(self, **values: Any) -> None:
        _set_fields(self, *self._preset, **values)
        for name in self._integers.intersection(values):
            if getattr(self, name) != values[name]:
                raise ArgumentError(f"{name} is {values[name]}, which is negative or too large")


def _struct(struct_name: str, **types: Any) -> type[Struct]:
    integers = frozenset(name for name, ctype in types.items() if ctype in _INTEGERS)
    members = {"__slots__": (), "_fields_": list(types.items()), "_integers": integers}
    return type(struct_name, (Struct,), members)


def _sized(struct_name: str, **types: Any) -> type[Struct]:
    struct = _struct(struct_name, size=c_size_t, **types)
    struct._preset = (ctypes.sizeof(struct),)
    return struct


def _all(ctype: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), ctype)


rf_device_info = _sized(
    "rf_device_info",
    **_all(c_uint64, "free_bytes total_bytes"),
    name=c_char * 124,
    device=c_int32,
    fallback_reason=c_char * 256,
)
rf_camera = _struct(
    "rf_camera",
    **_all(c_uint32, "width height lens reserved"),
    **_all(c_double, "fx fy cx cy skew"),
    distortion=c_double * 16,
    camera_to_world=c_double * 4 * 3,
)
rf_image = _sized(
    "rf_image",
    name=c_char_p,
    camera=rf_camera,
    **_all(c_uint32, "split channels bits depth_type"),
    source_tag=c_uint64,
    **_all(c_double, "depth_scale near far time"),
    **_all(c_uint32, "has_time has_mask"),
    **_all(c_uint64, "usable_pixels stored_bytes"),
    **_all(c_uint32, "codec is_float"),
    nonfinite_pixels=c_uint64,
    **_all(c_uint32, "is_premultiplied reserved"),
)
rf_layer = _sized(
    "rf_layer",
    name=c_char_p,
    **_all(c_uint32, "type channels width height"),
    **_all(c_uint64, "source_tag stored_bytes"),
    **_all(c_uint32, "image_count reserved"),
)
rf_pixels = _sized("rf_pixels", **_all(c_void_p, "color mask depth alpha"))
rf_encoded_info = _sized(
    "rf_encoded_info",
    **_all(c_char_p, "warning why_not_kept"),
    **_all(c_uint32, "codec reserved"),
    nonfinite_pixels=c_uint64,
)
rf_scene = _sized(
    "rf_scene",
    **_all(c_uint32, "has_bounds has_background"),
    **_all(c_double * 3, "bounds_min bounds_max background"),
    source=c_char * 32,
    **_all(c_uint32, "orientation has_to_original"),
    to_original=c_double * 4 * 3,
)
rf_points = _sized(
    "rf_points", count=c_uint64, **_all(c_void_p, "position color track_start track_image")
)
rf_store_info = _sized(
    "rf_store_info",
    **_all(c_uint32, "format_version image_count"),
    **_all(c_uint64, "id file_bytes pixel_count usable_pixels point_count"),
    normalizing_transform=c_double * 4 * 3,
    **_all(c_uint32, "layer_count reserved"),
)
rf_box = _struct("rf_box", **_all(c_float * 3, "min max"))
rf_rect = _struct("rf_rect", **_all(c_uint32, "x y width height"))
rf_layer_array = _struct("rf_layer_array", samples=c_void_p, bytes=c_size_t)
rf_batch = _sized(
    "rf_batch",
    capacity=c_size_t,
    **_all(c_void_p, "origin direction color alpha image pixel"),
    **_all(c_void_p, "pixel_area direction_norm depth background mask time image_number"),
    layers=ctypes.POINTER(rf_layer_array),
    layer_count=c_size_t,
)
rf_background = _struct("rf_background", kind=c_uint32, color=c_float * 3)
rf_stream_options = _sized(
    "rf_stream_options",
    device=c_int32,
    split=c_uint32,
    images=ctypes.POINTER(c_uint32),
    **_all(c_uint32, "image_count disregard_mask"),
    seed=c_uint64,
    **_all(c_uint32, "rank world_size"),
    budget_bytes=c_uint64,
    budget_fraction=c_double,
    host_budget_bytes=c_uint64,
    **_all(c_uint32, "threads local_ranks io buffered"),
    world_transform=ctypes.POINTER(c_double),
    background=rf_background,
    **_all(c_uint32, "patch_size max_reads_per_second"),
    max_read_bytes_per_second=c_uint64,
    **_all(c_uint32, "order_version reserved"),
    layers=ctypes.POINTER(c_char_p),
    **_all(c_uint32, "layer_count with_time"),
    region=ctypes.POINTER(rf_box),
)
rf_plan = _sized(
    "rf_plan",
    **_all(c_uint64, "budget_bytes min_budget_bytes device_bytes host_bytes index_bytes"),
    **_all(c_uint64, "epoch_rays segment_rays epoch_read_bytes"),
    **_all(c_uint32, "record_bytes resident passes image_count threads"),
    device=c_int32,
    **_all(c_uint64, "device_window_bytes host_window_bytes epoch_decoded_pixels"),
    **_all(c_uint32, "order_version reads_once"),
)
rf_stream_stats = _sized(
    "rf_stream_stats",
    **_all(c_uint64, "position epoch ready_rays device_bytes host_bytes"),
    **_all(c_uint64, "read_bytes read_count stall_count"),
    stall_seconds=c_double,
    **_all(c_uint32, "io direct pinned block_bytes"),
)
rf_checkpoint = _struct("rf_checkpoint", bytes=c_uint8 * 64)
rf_resize = _struct(
    "rf_resize",
    factor=c_double,
    **_all(c_uint32, "width height max_width filter rounding straight_alpha"),
    reserved=c_uint32 * 4,
)
_VIEW_STYLE = _all(c_uint32, "undistortion layout sample_type")
rf_view_options = _sized(
    "rf_view_options",
    **_all(c_uint32, "downscale undistort crop_width crop_height in_order reserved"),
    **_VIEW_STYLE,
    on_request=c_uint32,
    resize=rf_resize,
)
rf_view_info = _sized(
    "rf_view_info", camera=rf_camera, rect=rf_rect, **_all(c_uint32, "image reserved")
)
rf_view_request = _sized(
    "rf_view_request",
    device=c_int32,
    **_all(c_uint32, "downscale undistort reserved"),
    rect=rf_rect,
    world_transform=ctypes.POINTER(c_double),
    background=rf_background,
    camera=ctypes.POINTER(rf_camera),
    **_VIEW_STYLE,
    reserved2=c_uint32,
    resize=rf_resize,
    layers=ctypes.POINTER(c_char_p),
    **_all(c_uint32, "layer_count reserved3"),
)
rf_grid_options = _sized(
    "rf_grid_options",
    device=c_int32,
    box=rf_box,
    resolution=c_uint32 * 3,
    **_all(c_uint32, "levels bits_only"),
)
rf_grid_info = _sized(
    "rf_grid_info",
    **_all(c_uint64, "device_bytes saved_bytes cell_count occupied_cells unseen_cells"),
    invalid_densities=c_uint64,
    mean_value=c_double,
)
rf_grid_update_options = _sized(
    "rf_grid_update_options",
    **_all(c_uint64, "training_step seed"),
    warmup_steps=c_uint32,
    **_all(c_float, "step_size decay threshold"),
)
rf_rays = _sized(
    "rf_rays",
    **_all(c_void_p, "origin direction near far"),
    **_all(c_size_t, "count first"),
    first_number=c_uint64,
)
rf_march_options = _sized(
    "rf_march_options",
    **_all(c_float, "step_size cone_angle near far"),
    **_all(c_uint32, "jitter reserved"),
    seed=c_uint64,
)
rf_samples = _sized(
    "rf_samples",
    capacity=c_size_t,
    **_all(c_void_p, "ray_index t_start t_end position packed_info"),
)
rf_march_result = _sized("rf_march_result", **_all(c_uint64, "ray_count sample_count invalid_rays"))
