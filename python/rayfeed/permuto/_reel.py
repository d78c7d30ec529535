"""Stand-ins for PermutoSDF's tensor reel and its random_rays_from_reel."""

from __future__ import annotations

import random
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from .._arguments import PathLike, choice
from .._attributes import WatchedAttributes
from ..errors import ArgumentError
from ..store import Store
from ..streams import RayStream
from ._world import reel_world

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# What PermutoSDF holds out of DTU and BlendedMVS scenes, which come in IDR's layout.
_TEST_VIEWS = (8, 13, 16, 21, 26, 31, 34, 56)


class Frame(NamedTuple):
    """The rays of a whole view, row by row."""

    origins: Tensor  # [height * width, 3]
    directions: Tensor
    width: int
    height: int


class Reel(WatchedAttributes):
    """The images of a split, streamed. Its length is their number.

    `with_mask` uses their alpha. By default a store in IDR's layout gets PermutoSDF's own test
    views and world, and any other is fitted into its sphere with the cameras outside the ball that
    its surface starts as. `options` are those of RayStream.
    """

    def __init__(
        self,
        store: Store | PathLike,
        split: str = "train",
        *,
        with_mask: bool = False,
        transform: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        self.store = store if isinstance(store, Store) else Store(store)
        self.images = images_of(self.store, split)
        if not self.images:
            raise ArgumentError(
                f"{self.store.path} has no {split} images; pack it with --test-every"
            )
        if with_mask and not any(self.store.images[index].has_alpha for index in self.images):
            raise ArgumentError(
                f"{self.store.path} has no silhouettes; pack it with --silhouettes, or train "
                f"without a mask"
            )
        self.with_mask = with_mask
        self.transform = reel_world(self.store) if transform is None else transform
        self.stream = RayStream(
            self.store,
            images=self.images,
            fields=("origin", "direction", "color", "alpha", "image"),
            background="black" if with_mask else None,
            transform=self.transform,
            arrays="torch",
            **options,
        )
        self._sorted_images = torch.tensor(
            self.images, dtype=torch.int32, device=self.stream.device
        )

    @property
    def rgb_reel(self) -> Tensor:
        """Holds no pixels, but has a row for each image: that is how PermutoSDF counts them."""
        return torch.empty((len(self), 3, 0, 0), device="cpu")

    def __len__(self) -> int:
        return len(self.images)

    def random_frame(self, shorter_side: int = 400) -> Frame:
        """One of the views, downscaled so that its shorter side is at most that long."""
        camera = self.store.images[random.choice(self.images)].camera
        origins, directions = camera.rays(
            downscale=-(-min(camera.width, camera.height) // shorter_side),
            transform=self.transform,
            device=self.stream.device,
            arrays="torch",
        )
        height, width, _ = origins.shape
        return Frame(origins.view(-1, 3), directions.view(-1, 3), width, height)


def random_rays_from_reel(
    reel: Reel, nr_rays: int
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Origins, unit directions and colour x mask [N, 3]; mask [N, 1]; int32 reel index [N]."""
    origins, directions, colors, alpha, image = reel.stream.next(nr_rays)
    mask = alpha if reel.with_mask else alpha.fill_(1)
    in_reel = torch.searchsorted(reel._sorted_images, image, out_int32=True)
    return origins, directions, colors, mask[:, None], in_reel


def images_of(store: Store, split: str) -> list[int]:
    choice("split", split, ("train", "test", "all"))
    indices = store.indices(split)
    if store.scene.source == "idr" and split != "all" and not store.indices("test"):
        stems = (PurePosixPath(image.name).stem for image in store.images)
        held_out = (stem.isdecimal() and int(stem) in _TEST_VIEWS for stem in stems)
        indices = [index for index, held in enumerate(held_out) if held == (split == "test")]
    return indices
