"""Foresees the cameras that the training loop will pick, so that their images are fetched early.

The loop copies the list of cameras, and pops one at random.randint for each step. A copy of the
random generator's state therefore tells which come next. The loop's own generator is only read, and
a wrong forecast costs time but changes no result.
"""

from __future__ import annotations

import random
from itertools import groupby, islice
from typing import Any, Iterable, Iterator, SupportsIndex

from ._cameras import Source
from ._feed import Feed
from ._lock import LOCK
from ._pillow import Recipe

# A forecast must end even if none of the picks needs another image, as in a scene of one camera.
_MOST_PICKS = 256


class TrainingCameras(list):  # type: ignore[type-arg]
    def __init__(self, cameras: Iterable[Any], feed: Feed) -> None:
        super().__init__(cameras)
        self._feed = feed

    def copy(self) -> _Epoch:
        epoch = _Epoch(self)
        epoch.cameras, epoch.feed = self, self._feed
        return epoch


class _Epoch(list):  # type: ignore[type-arg]
    """The cameras that an epoch has yet to pick."""

    cameras: TrainingCameras
    feed: Feed

    def pop(self, index: SupportsIndex = -1) -> Any:
        camera = list.pop(self, index)
        with LOCK:
            if self.feed.wants_forecast():
                self.feed.expect(self._recipes_from(camera))
        return camera

    def _recipes_from(self, picked: Any) -> Iterator[Recipe]:
        """Leaves out the cameras that a fork has added from elsewhere."""
        picks = islice(self._from(picked), _MOST_PICKS)
        sources = (getattr(camera, "_source", None) for camera in picks)
        ours = (source for source in sources if isinstance(source, Source))
        # A camera that ends one epoch and begins the next is fetched once.
        return (source.recipe for source, _ in groupby(ours) if source.feed is self.feed)

    def _from(self, picked: Any) -> Iterator[Any]:
        """The camera that was just picked, and those that will be, through all further epochs."""
        yield picked
        generator, left = random.Random(0), list(self)
        generator.setstate(random.getstate())
        while left or self.cameras:
            left = left or list(self.cameras)
            yield left.pop(generator.randint(0, len(left) - 1))
