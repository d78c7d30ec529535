"""Turns one of the trainer's cameras into one that holds no pixels."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, Callable

from ._feed import Feed
from ._lock import LOCK
from ._pillow import Recipe


class Source:
    """Fetches a camera's images. `camera`, made from a stand-in, shows how alpha is used."""

    def __init__(
        self, feed: Feed, recipe: Recipe, camera: Any, load_depth: Callable[[], Any] | None
    ) -> None:
        self.feed, self.recipe = feed, recipe
        self._has_alpha = recipe.mode == "RGBA" and feed.has_alpha
        self._multiplies_alpha = self._has_alpha and bool(camera.original_image[0, 0, 0] < 1)
        # What fetches each attribute, along with any others that come from the same read.
        self.fetchers = {"original_image": self._pixels}
        self.constants: dict[str, Any] = {}
        self._halves = None
        if getattr(camera, "alpha_mask", None) is not None:
            left, *_, right = map(bool, camera.alpha_mask[0, 0].tolist())
            self._halves = feed.halves(recipe.size, left, right)
            self._is_halved = not (left and right)
            if self._has_alpha:
                self.fetchers["alpha_mask"] = self._pixels
            else:
                self.constants["alpha_mask"] = self._halves
        if load_depth:
            depth_attributes = "invdepthmap", "depth_mask", "depth_reliable"
            self.fetchers.update(dict.fromkeys(depth_attributes, partial(self._depth, load_depth)))

    def __deepcopy__(self, memo: object) -> Source:
        return self

    def _pixels(self) -> dict[str, Any]:
        if self.recipe.background is not None:
            return {"original_image": self.feed.composited(self.recipe)}
        view = self.feed.get(self.recipe)
        if not self._has_alpha:
            return {"original_image": view.color[:1] if self.recipe.mode == "L" else view.color}
        color = view.color.mul_(view.alpha) if self._multiplies_alpha else view.color
        alpha = view.alpha[None]
        if self._halves is not None and self._is_halved:
            alpha.mul_(self._halves)
        return {"original_image": color, "alpha_mask": alpha}

    def _depth(self, load: Callable[[], Any]) -> dict[str, Any]:
        camera = load()
        reliable = bool(camera.depth_reliable)
        return {
            "invdepthmap": camera.invdepthmap,
            "depth_mask": self.feed.halves(self.recipe.size, reliable, reliable),
            "depth_reliable": reliable,
        }


class _Fetched:
    """Like a property, but what the trainer assigns to the attribute takes its place."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, camera: Any, owner: type | None = None) -> Any:
        if camera is None:
            return self
        name, source = self._name, camera._source
        feed = source.feed
        if name not in source.fetchers:
            raise AttributeError(name)
        with LOCK:
            if feed.latest_source is not source:
                feed.latest, feed.latest_source = {}, source
            if name not in feed.latest:
                feed.latest.update(source.fetchers[name]())
            return feed.latest[name]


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
        with LOCK:
            if source.feed.latest_source is not source:
                source.feed.hint(source.recipe)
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
    for name in source.fetchers:
        attributes.pop(name, None)
    width, height = source.recipe.size
    attributes.update(source.constants, _source=source, image_width=width, image_height=height)
    camera.__class__ = _streamed_class(camera.__class__)
    return camera
