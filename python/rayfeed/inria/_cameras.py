"""Turns one of the trainer's cameras into one that holds no pixels."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

import torch

from ._feed import Feed
from ._pillow import Recipe


class Source:
    """Fetches a camera's images. What the trainer made of a swatch shows how it treats alpha."""

    def __init__(
        self, feed: Feed, recipe: Recipe, camera: Any, load_depth: Callable[[], Any] | None
    ) -> None:
        self.feed, self.recipe, self._load_depth = feed, recipe, load_depth
        self._has_alpha = recipe.mode == "RGBA" and feed.has_alpha
        self._multiplies_alpha = self._has_alpha and bool(camera.original_image[0, 0, 0] < 1)
        self._is_plain = recipe.mode != "L" and recipe.background is None and not self._has_alpha
        self._is_reliable: bool | None = None
        self.attributes = ["original_image"]
        if getattr(camera, "alpha_mask", None) is not None:
            left, *_, right = map(bool, camera.alpha_mask[0, 0].tolist())
            self._halves = feed.halves(recipe.size, left, right)
            self._is_halved = not (left and right)
            self.attributes.append("alpha_mask")
        if load_depth:
            self.attributes += ["invdepthmap", "depth_mask", "depth_reliable"]

    def __deepcopy__(self, memo: object) -> Source:
        return self

    def original_image(self) -> torch.Tensor:
        if self._is_plain:
            return self.feed.get(self.recipe).color
        if self.recipe.background is not None:
            return self.feed.composited(self.recipe)
        if self._multiplies_alpha:
            view = self.feed.get(self.recipe)
            return view.color.mul_(view.alpha)
        if self._has_alpha:
            return self._one_of_two("color", "alpha")
        return self.feed.get(self.recipe).color[:1]

    def alpha_mask(self) -> torch.Tensor:
        if not self._has_alpha:
            return self._halves
        alpha = self._one_of_two("alpha", "color")[None]
        return alpha.mul_(self._halves) if self._is_halved else alpha

    def _one_of_two(self, wanted: str, other: str) -> torch.Tensor:
        unread = self.feed.unread.pop((self.recipe, wanted), None)
        if unread is not None:
            return unread
        view = self.feed.get(self.recipe)
        self.feed.unread[self.recipe, other] = getattr(view, other)
        return getattr(view, wanted)

    def invdepthmap(self) -> torch.Tensor:
        unread = self.feed.unread.pop((self.recipe, "depth"), None)
        if unread is not None:
            return unread
        assert self._load_depth
        camera = self._load_depth()
        self._is_reliable = camera.depth_reliable
        return camera.invdepthmap

    def depth_reliable(self) -> bool:
        if self._is_reliable is None:
            self.feed.unread = {(self.recipe, "depth"): self.invdepthmap()}
        return bool(self._is_reliable)

    def depth_mask(self) -> torch.Tensor:
        reliable = self.depth_reliable()
        return self.feed.halves(self.recipe.size, reliable, reliable)


class _Fetched:
    """Like a property, but what the trainer assigns to the attribute takes its place."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._fetch = name, getattr(Source, name)

    def __get__(self, camera: Any, owner: type | None = None) -> Any:
        if camera is None:
            return self
        if self._name not in camera._source.attributes:
            raise AttributeError(self._name)
        return self._fetch(camera._source)


class _Streamed:
    _source: Source

    original_image = _Fetched()
    alpha_mask = _Fetched()
    invdepthmap = _Fetched()
    depth_mask = _Fetched()
    depth_reliable = _Fetched()

    @property
    def FoVx(self) -> Any:
        """Rendering reads this first, so the image can be fetched while the GPU renders."""
        source = self._source
        source.feed.request(source.recipe)
        return self.__dict__["FoVx"]

    @FoVx.setter
    def FoVx(self, angle: float) -> None:
        self.__dict__["FoVx"] = angle


@lru_cache(maxsize=None)
def _streamed_class(own: type) -> type:
    return type(own.__name__, (_Streamed, own), {})


def stream_camera(camera: Any, source: Source) -> Any:
    """Changes a camera that was made from a stand-in for its image."""
    attributes = vars(camera)
    for name in source.attributes:
        attributes.pop(name, None)
    width, height = source.recipe.size
    attributes.update(_source=source, image_width=width, image_height=height)
    camera.__class__ = _streamed_class(camera.__class__)
    return camera
