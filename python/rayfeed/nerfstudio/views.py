"""The data manager for methods that train on whole images, such as splatfacto."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
from tyro.conf import Suppress

from ..streams import ViewStream
from ._manager import StoreManager, StoreManagerConfig
from .parser import StoreParserConfig


@dataclass
class ViewDataManagerConfig(StoreManagerConfig, FullImageDatamanagerConfig):  # type: ignore[misc]
    """Streams shuffled, undistorted views from a rayfeed store."""

    _target: type = field(default_factory=lambda: ViewDataManager)
    dataparser: StoreParserConfig = field(
        default_factory=lambda: StoreParserConfig(load_3D_points=True)
    )

    cache_images: Suppress[None] = None
    cache_images_type: Suppress[None] = None
    max_thread_workers: Suppress[None] = None
    train_cameras_sampling_strategy: Suppress[None] = None
    train_cameras_sampling_seed: Suppress[None] = None
    fps_reset_every: Suppress[None] = None


class ViewDataManager(StoreManager):
    """Gives a pinhole camera and its image at each step, as FullImageDatamanager does."""

    undistort = True

    def __init__(self, config: ViewDataManagerConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, *args, **kwargs)
        cameras, indices = self.train_dataset.cameras, self.train_dataset.store_indices
        self.train_cameras = cameras.to(self.device)
        self._place_in_split = {index: place for place, index in enumerate(indices)}
        self._mean_pixels = int((cameras.width * cameras.height).sum()) // len(indices)

    @cached_property
    def train_stream(self) -> ViewStream:  # type: ignore[override]
        return ViewStream(
            self.dataparser.store,
            fields=self.dataparser.view_fields,
            downscale=self.config.dataparser.downscale_factor,
            undistort=True,
            **self._stream_options(self.train_dataset, self.config.budget),
        )

    def next_train(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        view = self.train_stream.next()
        place = self._place_in_split[view.image]
        camera = self.train_cameras[place : place + 1]
        camera.metadata = {"cam_idx": place}
        return camera, {"image_idx": place, **self.dataparser.ground_truth(view)}

    def next_eval(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        return self.next_eval_image(step)

    def get_train_rays_per_batch(self) -> int:
        return self._mean_pixels
