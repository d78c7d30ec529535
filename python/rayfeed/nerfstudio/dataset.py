"""Single images on demand, for evaluation, the viewer's thumbnails and ns-render."""

from __future__ import annotations

from typing import Any

import torch
from nerfstudio.data.datasets.base_dataset import InputDataset

from .parser import StoreParser


class StoreDataset(InputDataset):  # type: ignore[misc]
    """One split. An image is decoded on the host when it is asked for, and is not kept."""

    def __init__(self, parser: StoreParser, split: str) -> None:
        super().__init__(parser.get_dataparser_outputs(split))
        self.parser = parser
        self.store_indices = parser.splits[split]

    def get_data(self, image_idx: int, image_type: str = "float32") -> dict[str, Any]:
        parser, index = self.parser, self.store_indices[image_idx]
        view = parser.store.view(
            index,
            fields=parser.view_fields,
            dtype=parser.dtype,
            background=parser.library_background,
            device=torch.device("cpu"),
            **parser.view_options(index),
        )
        data = {"image_idx": image_idx, **parser.ground_truth(view)}
        if image_type == "uint8" and parser.dtype != "uint8":
            data["image"] = (data["image"] * 255).round().byte()
        elif image_type != "uint8" and parser.dtype == "uint8":
            data["image"] = data["image"] / 255
        return data

    def get_image_float32(self, image_idx: int) -> torch.Tensor:
        return self.get_data(image_idx)["image"]

    def get_image_uint8(self, image_idx: int) -> torch.Tensor:
        return self.get_data(image_idx, "uint8")["image"]

    def get_numpy_image(self, image_idx: int) -> Any:
        return self.get_image_uint8(image_idx).numpy()
