"""The data manager for methods that train on rays, such as nerfacto."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from nerfstudio.cameras.rays import RayBundle
from nerfstudio.data.datamanagers.base_datamanager import (
    VanillaDataManager,
    VanillaDataManagerConfig,
)
from nerfstudio.data.pixel_samplers import PixelSampler, PixelSamplerConfig
from tyro.conf import Suppress

from ..errors import ArgumentError
from ..streams import RayStream
from ._manager import StoreManager, StoreManagerConfig
from .dataset import StoreDataset

_GEOMETRY = ("origin", "direction", "pixel_area", "direction_norm", "image", "pixel")


@dataclass
class RayDataManagerConfig(StoreManagerConfig, VanillaDataManagerConfig):  # type: ignore[misc]
    """Streams rays from a rayfeed store."""

    _target: type = field(default_factory=lambda: RayDataManager)
    eval_budget: str = "64M"
    """The most device memory that the stream of evaluation rays takes, once it is used."""

    train_num_images_to_sample_from: Suppress[int] = -1
    train_num_times_to_repeat_images: Suppress[int] = -1
    cache_images_type: Suppress[None] = None
    pixel_sampler: Suppress[None] = None
    collate_fn: Suppress[None] = None


class _Bundles:
    """Turns the batches of one split into what a model takes, without waiting for the device."""

    def __init__(self, stream: RayStream, dataset: StoreDataset) -> None:
        self._stream, self._ground_truth = stream, dataset.parser.ground_truth
        places = torch.zeros((len(stream.store), 1), dtype=torch.int64)
        places[dataset.store_indices, 0] = torch.arange(len(dataset))
        self._place_in_split = places.to(stream.device)
        times = dataset.cameras.times
        self._times = None if times is None else times[places[:, 0]].to(stream.device)

    def next(self, count: int) -> tuple[RayBundle, dict[str, Any]]:
        patch = self._stream.patch_size**2
        rays = self._stream.next(max(count // patch, 1) * patch)
        cameras = self._place_in_split.index_select(0, rays.image)
        bundle = RayBundle(
            origins=rays.origin,
            directions=rays.direction,
            pixel_area=rays.pixel_area.unsqueeze(1),
            camera_indices=cameras,
            times=None if self._times is None else self._times.index_select(0, rays.image),
            metadata={"directions_norm": rays.direction_norm.unsqueeze(1)},
        )
        batch = self._ground_truth(rays)
        batch["indices"] = torch.cat((cameras, rays.pixel.flip(1)), dim=1)
        return bundle, batch


class RayDataManager(StoreManager, VanillaDataManager):  # type: ignore[misc]
    """A VanillaDataManager, as ns-render, ns-export and DynamicBatchPipeline require."""

    config: RayDataManagerConfig

    def __init__(self, config: RayDataManagerConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, *args, **kwargs)
        # These sample nothing. They exist because nerfstudio sets the batch size through them.
        self.train_pixel_sampler, self.eval_pixel_sampler = (
            PixelSampler(PixelSamplerConfig(num_rays_per_batch=count))
            for count in (config.train_num_rays_per_batch, config.eval_num_rays_per_batch)
        )

    def _open(self, dataset: StoreDataset, budget: str) -> RayStream:
        if self.config.dataparser.downscale_factor != 1 or self.config.camera_res_scale_factor != 1:
            raise ArgumentError(
                f"{self.get_datapath()}: rays come at the stored size; to train on smaller images, "
                "pack them with --downscale"
            )
        return RayStream(
            self.dataparser.store,
            self.config.patch_size**2,
            fields=_GEOMETRY + self.dataparser.ray_fields,
            patch_size=self.config.patch_size,
            **self._stream_options(dataset, budget),
        )

    @cached_property
    def train_stream(self) -> RayStream:  # type: ignore[override]
        return self._open(self.train_dataset, self.config.budget)

    @cached_property
    def _train_bundles(self) -> _Bundles:
        return _Bundles(self.train_stream, self.train_dataset)

    @cached_property
    def _eval_bundles(self) -> _Bundles:
        return _Bundles(self._open(self._held_out(), self.config.eval_budget), self.eval_dataset)

    def next_train(self, step: int) -> tuple[RayBundle, dict[str, Any]]:
        return self._train_bundles.next(self.train_pixel_sampler.num_rays_per_batch)

    def next_eval(self, step: int) -> tuple[RayBundle, dict[str, Any]]:
        return self._eval_bundles.next(self.eval_pixel_sampler.num_rays_per_batch)
