"""The data manager for methods that train on whole images, such as splatfacto."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
from tyro.conf import Suppress

from ..streams import ViewStream
from ._manager import StoreManager, StoreManagerConfig
from .parser import StoreParser, StoreParserConfig


@dataclass
class ViewDataManagerConfig(StoreManagerConfig, FullImageDatamanagerConfig):  # type: ignore[misc]
    """Streams shuffled, undistorted views from a rayfeed store."""

    _target: type = field(default_factory=lambda: ViewDataManager)
    dataparser: StoreParserConfig = field(
        default_factory=lambda: StoreParserConfig(load_3D_points=True)
    )
    camera_res_scale_factor: float = 1.0
    """Resize images by this factor as they are read, with Pillow's bilinear filter."""
    cache_images_type: Literal["uint8", "float32"] = "float32"
    """The type of the training images. None is cached."""

    cache_images: Suppress[None] = None
    max_thread_workers: Suppress[None] = None
    train_cameras_sampling_strategy: Suppress[None] = None
    train_cameras_sampling_seed: Suppress[None] = None
    fps_reset_every: Suppress[None] = None
    dataloader_num_workers: Suppress[None] = None
    prefetch_factor: Suppress[None] = None
    cache_compressed_images: Suppress[None] = None


class ViewDataManager(StoreManager):
    """Gives a pinhole camera and its image at each step, as FullImageDatamanager does."""

    def __init__(self, config: ViewDataManagerConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, *args, **kwargs)
        cameras, indices = self.train_dataset.cameras, self.train_dataset.store_indices
        self.train_cameras = cameras.to(self.device)
        self._mean_pixels = int((cameras.width * cameras.height).sum()) // len(indices)

        # Slicing Cameras takes a tenth of a fast step, so each camera's tensors are cut out once.
        self._one_camera = self.train_cameras[:1]
        columns = {
            name: tensor.split(1)
            for name, tensor in vars(self.train_cameras).items()
            if isinstance(tensor, torch.Tensor)
        }
        self._rows = {
            index: (place, {name: column[place] for name, column in columns.items()})
            for place, index in enumerate(indices)
        }

    def _make_parser(self) -> StoreParser:
        parser: StoreParser = self.config.dataparser.setup(
            undistort=True,
            dtype=self.config.cache_images_type or "float32",  # older runs saved None
            resolution_scale=self.config.camera_res_scale_factor,
        )
        return parser

    @cached_property
    def train_stream(self) -> ViewStream:  # type: ignore[override]
        parser = self.dataparser
        stream = ViewStream(
            parser.store,
            fields=parser.view_fields,
            dtype=parser.dtype,
            **parser.optics,
            **self._stream_options(self.train_dataset, self.config.budget),
        )
        stream.set_cameras(parser.cameras[index] for index in stream.images)
        return stream

    def next_train(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        view = self.train_stream.next()
        place, tensors = self._rows[view.image]
        camera = copy(self._one_camera)  # the model rescales the one that it is given
        vars(camera).update(tensors, metadata={"cam_idx": place})
        return camera, {"image_idx": place, **self.dataparser.ground_truth(view)}

    def next_eval(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        return self.next_eval_image(step)

    def get_train_rays_per_batch(self) -> int:
        return self._mean_pixels
