"""The pixels of all of a scene's cameras, through one stream."""

from __future__ import annotations

from collections import deque
from itertools import chain, islice, takewhile
from typing import Any, Iterator, NamedTuple

import numpy as np
import PIL.Image
import torch

from ..streams import ViewStream
from ._files import SceneFiles
from ._pillow import FILTERS, Recipe, composite

_FORECAST_VIEWS = 64
_FEWEST_EXPECTED = 8  # as many as a stream prefetches
_LONGEST_PAUSE_STEPS = 1000
_MOST_HINTS = 8  # a trainer may render many cameras and read the image of none


class _Resize(NamedTuple):
    size: tuple[int, int]
    filter: str
    premultiply: bool


class Feed:
    """Once the scene is loaded, its callers hold LOCK."""

    def __init__(self, files: SceneFiles, device: str, options: dict[str, Any]) -> None:
        self._files = files
        self.has_alpha = any(image.channels == 4 for image in files.images)
        self.stream = ViewStream(
            files.store,
            split="all",
            on_request=True,
            fields=("color", "alpha") if self.has_alpha else ("color",),
            channels="first",
            disregard_mask=True,
            world_size=1,
            device=device,
            arrays="torch",
            **options,
        )
        self._resize: _Resize | None = None
        self._rows: dict[tuple[Any, ...], torch.Tensor] = {}
        self._composites: dict[int, torch.Tensor] = {}
        # The requests that wait in the stream come either all from a forecast or all from hints.
        self._expected: deque[Recipe] = deque()
        self._hinted: list[int] = []
        self._foreseen_count = 0  # views that came as expected, since the last that did not
        self._pause_steps = self._paused_for = 0
        # The tensors of the camera that was read last, by attribute, and that camera's source.
        self.latest: dict[str, Any] = {}
        self.latest_source: object = None

    def __deepcopy__(self, memo: object) -> Feed:
        return self

    def wants_forecast(self) -> bool:
        """Asked once for each camera that the loop picks."""
        if self._paused_for:
            self._paused_for -= 1
            return False
        return len(self._expected) <= _FEWEST_EXPECTED

    def expect(self, forecast: Iterator[Recipe]) -> None:
        """Requests what is new in a forecast, as far as the views have one size."""
        expected = self._expected
        if any(old is not new for old, new in zip(expected, forecast)):
            return
        if not expected:
            first = next(forecast, None)
            if first is None:
                return
            self._drop_requests()
            self._resize_for(first)
            forecast = chain([first], forecast)
        alike = takewhile(lambda recipe: self._resize_of(recipe) == self._resize, forecast)
        added = list(islice(alike, _FORECAST_VIEWS))
        if added:
            self.stream.request([recipe.image for recipe in added])
            expected.extend(added)

    def hint(self, recipe: Recipe) -> None:
        """Requests an image that may be read soon, unless a forecast says what comes next."""
        hinted = self._hinted
        if not self._expected and len(hinted) < _MOST_HINTS and recipe.image not in hinted:
            self._resize_for(recipe)
            self.stream.request(recipe.image)
            hinted.append(recipe.image)

    def get(self, recipe: Recipe) -> Any:
        """The view. If the recipe has a background, that is before it is composited or resized."""
        if self._expected and self._expected[0] is recipe:
            self._expected.popleft()
            self._foreseen_count += 1
            # This is quicker than get(), but an interrupted call may have left an older request.
            view = self.stream.next()
            if view.image == recipe.image:
                return view
        else:
            if self._expected:
                self._give_up_forecast()
            self._resize_for(recipe)
            while self._hinted and self._hinted.pop(0) != recipe.image:
                pass  # get() drops these
        return self.stream.get(recipe.image)

    def _give_up_forecast(self) -> None:
        """Backs off exponentially if the loop keeps picking other cameras than were forecast."""
        paid_off = self._foreseen_count >= _FEWEST_EXPECTED
        self._pause_steps = 0 if paid_off else min(2 * self._pause_steps + 1, _LONGEST_PAUSE_STEPS)
        self._paused_for, self._foreseen_count = self._pause_steps, 0
        self._drop_requests()

    def _drop_requests(self) -> None:
        waiting = len(self._expected) + len(self._hinted)
        self._expected.clear()
        self._hinted.clear()
        if waiting:
            self.stream.seek(self.stream.position + waiting)

    def _resize_of(self, recipe: Recipe) -> _Resize:
        size = recipe.size if recipe.background is None else self._files.size(recipe.image)
        drops_alpha = recipe.mode != "RGBA" and self._files.images[recipe.image].channels == 4
        return _Resize(size, recipe.filter, premultiply=not drops_alpha)

    def _resize_for(self, recipe: Recipe) -> None:
        resize = self._resize_of(recipe)
        if resize != self._resize:
            self.stream.resize(**resize._asdict())
            self._resize = resize

    def composited(self, recipe: Recipe) -> torch.Tensor:
        """The trainer rounds to bytes and then resizes, where a stream would composite last."""
        view = self.get(recipe)
        places = view.color.mul_(255).round_()
        alpha = view.alpha.mul_(255).round_() if self.has_alpha else 255
        image = self._composite_table(recipe.background).take(places.add_(alpha, alpha=256).long())
        if recipe.size == self._files.size(recipe.image):
            return image
        samples = image.mul_(255).round_().byte().permute(1, 2, 0).contiguous().cpu().numpy()
        resized = PIL.Image.fromarray(samples).resize(recipe.size, FILTERS[recipe.filter])
        return _unit_floats(resized).to(image.device).permute(2, 0, 1)

    def _composite_table(self, background: Any) -> torch.Tensor:
        """What each alpha and sample become, as [256, 256]."""
        if background not in self._composites:
            alpha, sample = np.indices((256, 256), np.uint8)
            table = composite(np.dstack([sample, sample, sample, alpha]), background)[..., 0]
            self._composites[background] = _unit_floats(table).to(self.stream.device)
        return self._composites[background]

    def halves(self, size: tuple[int, int], left: bool, right: bool) -> torch.Tensor:
        """A mask of [1, height, width] with 1 or 0 in each half. It takes the memory of one row."""
        key = size, left, right
        if key not in self._rows:
            width, height = size
            row = torch.full((width,), float(right), device=self.stream.device)
            row[: width // 2] = float(left)
            self._rows[key] = row.expand(1, height, width)
        return self._rows[key]


def _unit_floats(samples: Any) -> torch.Tensor:
    # On a GPU, PyTorch would multiply by the reciprocal, which rounds some samples differently.
    return torch.from_numpy(np.asarray(samples, np.float32) / np.float32(255))
