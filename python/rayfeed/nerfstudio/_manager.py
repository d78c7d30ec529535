"""What the data managers of rays and of views share: datasets, evaluation images and resume."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.datamanagers.base_datamanager import DataManager, DataManagerConfig
from nerfstudio.data.pixel_samplers import PixelSamplerConfig
from nerfstudio.data.utils.dataloaders import FixedIndicesEvalDataloader, RandIndicesEvalDataloader
from nerfstudio.data.utils.nerfstudio_collate import nerfstudio_collate
from tyro.conf import Suppress

from .._stream import Stream, StreamOptions
from ..errors import ArgumentError, MismatchError
from .dataset import StoreDataset
from .parser import StoreParser, StoreParserConfig, warn

# nerfstudio's settings that would change what is trained on, with the values that ask for nothing.
_NOT_FOLLOWED: dict[str, tuple[Any, ...]] = {
    "pixel_sampler": (None, PixelSamplerConfig()),
    "collate_fn": (None, nerfstudio_collate),
    "train_cameras_sampling_strategy": (None, "random"),
    "train_cameras_sampling_seed": (None,),
}


@dataclass
class StoreManagerConfig(DataManagerConfig):  # type: ignore[misc]
    dataparser: StoreParserConfig = field(default_factory=StoreParserConfig)
    # The default is a fixed size, as free memory varies and the budget decides the order of rays.
    budget: str = "512M"
    """The most device memory that the training stream takes, such as 64M, 2G or 10%."""
    seed: int = 0
    """Decides the order of the rays or views."""

    # These serve nerfstudio's cache of images, so they are kept off the command line.
    masks_on_gpu: Suppress[bool] = False
    images_on_gpu: Suppress[bool] = False
    camera_res_scale_factor: Suppress[float] = 1.0
    eval_num_images_to_sample_from: Suppress[int] = -1
    eval_num_times_to_repeat_images: Suppress[int] = -1
    eval_image_indices: Suppress[None] = None


class StoreManager(DataManager, torch.nn.Module):  # type: ignore[misc]
    """A Module, so that it gets into checkpoints. Newer nerfstudio's DataManager is not one."""

    train_stream: Stream  # opened at first use, so never by ns-render or ns-eval

    def __init__(
        self,
        config: StoreManagerConfig,
        device: torch.device | str = "cpu",
        test_mode: str = "val",
        world_size: int = 1,
        local_rank: int = 0,
        **kwargs: Any,
    ) -> None:
        self.config, self.device, self.test_mode = config, torch.device(device), test_mode
        self.world_size, self.local_rank = world_size, local_rank
        self.rank = torch.distributed.get_rank() if world_size > 1 else 0
        if world_size > 1 and self.device.type == "cuda":
            torch.cuda.set_device(self.device)  # or each rank would get a context on the first GPU

        for name, neutral in _NOT_FOLLOWED.items():
            if getattr(config, name, None) not in neutral:
                warn(f"{name} has no effect: the stream shuffles by itself, from `seed`.")

        config.dataparser.data = Path(config.data or config.dataparser.data)
        self.dataparser: StoreParser = self._make_parser()
        self.includes_time = self.dataparser.includes_time
        self.test_split = "val" if test_mode == "val" else "test"
        self.train_dataset = StoreDataset(self.dataparser, "train")
        self.eval_dataset = StoreDataset(self.dataparser, self.test_split)
        self.train_dataparser_outputs = self.train_dataset._dataparser_outputs
        # Not super(): that would be nerfstudio's own manager, which sets up its cache.
        DataManager.__init__(self)

    def _make_parser(self) -> StoreParser:
        parser: StoreParser = self.config.dataparser.setup()
        return parser

    @property
    def _is_training(self) -> bool:
        return self.test_mode == "val"

    def _stream_options(self, dataset: StoreDataset, budget: str) -> StreamOptions:
        shared = dataset is self.train_dataset
        return {
            "images": dataset.store_indices,
            "budget": budget,
            "transform": self.dataparser.transform,
            "background": self.dataparser.library_background,
            "seed": self.config.seed,
            "rank": self.rank if shared else 0,
            "world_size": self.world_size if shared else 1,
            "device": self.device,
        }

    def setup_train(self) -> None:
        if self._is_training:
            self.train_stream  # noqa: B018 (it prefetches while the model is built)

    def setup_eval(self) -> None:
        """Nothing is read until it is evaluated."""

    def _held_out(self) -> StoreDataset:
        if not self.eval_dataset:
            raise ArgumentError(
                f"{self.get_datapath()} has no image to evaluate on; pack it with --test-every, "
                "or train with another --pipeline.datamanager.dataparser.eval-mode"
            )
        return self.eval_dataset

    @cached_property
    def eval_dataloader(self) -> RandIndicesEvalDataloader:
        return RandIndicesEvalDataloader(self._held_out(), device=self.device)

    @cached_property
    def fixed_indices_eval_dataloader(self) -> FixedIndicesEvalDataloader:
        return FixedIndicesEvalDataloader(self._held_out(), device=self.device)

    def next_eval_image(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        camera, batch = next(self.eval_dataloader)
        return camera, batch

    def get_datapath(self) -> Path:
        return Path(self.config.dataparser.data)

    def get_param_groups(self) -> dict[str, Any]:
        return {}

    def _order_settings(self) -> list[int]:
        return [self.world_size, self.train_stream.plan.budget_bytes]

    def get_extra_state(self) -> dict[str, Any]:
        """PyTorch puts this into the pipeline's state_dict, and so into each checkpoint."""
        return {**self.train_stream.state_dict(), "settings": self._order_settings()}

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *others: Any) -> None:
        # nerfstudio does not load strictly, so nothing else would tell of a missing key.
        if self._is_training and f"{prefix}_extra_state" not in state:
            warn("The checkpoint does not hold a stream's place, so the stream starts anew.")
        super()._load_from_state_dict(state, prefix, *others)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        if not self._is_training:
            return
        try:
            self.train_stream.load_state_dict(state, approximate=True)  # exact where it can be
        except MismatchError:
            warn("The checkpoint was trained on other images, so the stream starts anew.")
            return
        if state["settings"] != self._order_settings():
            warn(
                "The budget or the ranks have changed: this epoch may repeat and miss some pixels."
            )
        elif self.rank > 0:
            self.train_stream.seek(state["position"])  # only rank 0 saves, and ranks keep in step
