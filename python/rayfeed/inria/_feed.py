"""The pixels of all of a scene's cameras, through one stream."""

from __future__ import annotations

from typing import Any

import numpy as np
import PIL.Image
import torch

from ..streams import ViewStream
from ._files import SceneFiles
from ._pillow import FILTERS, Recipe, composite


class Feed:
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
        self._resize: tuple[tuple[int, int], str] | None = None
        self._latest: Recipe | None = None
        self._rows: dict[tuple[Any, ...], torch.Tensor] = {}
        self._composites: dict[int, torch.Tensor] = {}
        # Tensors that came along with another of the same camera, until they too are read.
        self.unread: dict[tuple[Recipe, str], torch.Tensor] = {}

    def __deepcopy__(self, memo: object) -> Feed:
        return self

    def request(self, recipe: Recipe) -> None:
        if recipe is not self._latest:
            self._turn_to(recipe)
            self.stream.request(recipe.image)

    def get(self, recipe: Recipe) -> Any:
        """The view. If the recipe has a background, that is before it is composited or resized."""
        if recipe is not self._latest:
            self._turn_to(recipe)
        return self.stream.get(recipe.image)

    def _turn_to(self, recipe: Recipe) -> None:
        size = recipe.size if recipe.background is None else self._files.size(recipe.image)
        if (size, recipe.filter) != self._resize:
            self.stream.resize(size=size, filter=recipe.filter)
            self._resize = size, recipe.filter
        self._latest = recipe
        self.unread.clear()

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
