"""A store's splits, cameras and points, placed as nerfstudio's own parser places them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Mapping

import numpy as np
import torch
from nerfstudio.cameras.camera_utils import auto_orient_and_center_poses
from nerfstudio.data.dataparsers.base_dataparser import (
    DataParser,
    DataParserConfig,
    DataparserOutputs,
)
from nerfstudio.data.scene_box import SceneBox
from nerfstudio.data.utils import dataparsers_utils
from nerfstudio.utils.rich_utils import CONSOLE

from .._calibration import recalibrated
from ..errors import ArgumentError
from ..store import Store
from ._cameras import is_expressible, is_undistorted_by_nerfstudio, opengl_poses, to_nerfstudio

if TYPE_CHECKING:
    from numpy.typing import NDArray


def warn(message: str) -> None:
    CONSOLE.print(message, style="bold yellow", markup=False)


@dataclass
class StoreParserConfig(DataParserConfig):  # type: ignore[misc]
    """How a store is read. Names and defaults are those of nerfstudio-data."""

    _target: type = field(default_factory=lambda: StoreParser)
    orientation_method: Literal["pca", "up", "vertical", "none"] = "up"
    """How the direction that becomes +z is found, unless the dataset overrides it."""
    center_method: Literal["poses", "focus", "none"] = "poses"
    """How the point that becomes the origin is found."""
    auto_scale_poses: bool = True
    """Scale the scene so that the cameras lie within 1 of the origin on each axis."""
    scale_factor: float = 1.0
    """A further factor on the scene's size."""
    scene_scale: float = 1.0
    """Half the side of the scene box."""
    eval_mode: Literal["fraction", "filename", "interval", "all"] = "fraction"
    """How evaluation images are chosen if the store has no val or test split."""
    train_split_fraction: float = 0.9
    """The part of the images that trains, with the eval mode 'fraction'."""
    eval_interval: int = 8
    """One image in so many is held out, with the eval mode 'interval'."""
    downscale_factor: int = 1
    """Shrink whole images so many times as they are read. Not for training on rays."""
    alpha_color: Literal["auto", "white", "black", "none"] = "auto"
    """The colour behind alpha; 'none' gives the model RGBA. 'auto' is the dataset's own colour,
    else white for Blender's format, else 'none'."""
    load_depth: bool = False
    """Give the model the store's depth maps."""
    load_3D_points: bool = False
    """Give the model the store's sparse points."""


class StoreParser(DataParser):  # type: ignore[misc]
    """Reads no pixels, but knows how they are to be asked for and handed to a model.

    `undistort` is for methods that train on whole images. They get them as from nerfstudio's
    FullImageDatamanager, whose cache_images_type and camera_res_scale_factor are `dtype` and
    `resolution_scale` here.
    """

    config: StoreParserConfig

    def __init__(
        self,
        config: StoreParserConfig,
        undistort: bool = False,
        dtype: str = "float32",
        resolution_scale: float = 1.0,
    ) -> None:
        super().__init__(config)
        self.dtype = dtype
        self.store = Store(config.data)
        images = self.store.images
        self.splits = self._split()
        self.includes_time = all(image.time is not None for image in images)

        self._motion, self._scale = self._place()
        self.transform = self._scale * self._motion

        self.optics: dict[str, Any] = {}  # what all whole images share
        self.cameras = [image.camera for image in images]  # in place of the stored ones
        if undistort:
            self._frame_whole_images(resolution_scale)
        elif foreign := sum(not is_expressible(camera) for camera in self.cameras):
            warn(
                f"nerfstudio lacks the lens of {foreign} images. They train on their"
                " true rays, and are undistorted for evaluation and rendering."
            )
        if undistort and any(image.camera.lens == "equirectangular" for image in images):
            warn("This method takes pinhole views, so it sees only the front of each panorama.")

        self.background = self._background()
        self.ray_fields: tuple[str, ...] = ("color",)
        # nerfstudio rounds bytes down when it composites them, where the library would round off.
        self.library_background = None if dtype == "uint8" else self.background
        self._composites: dict[torch.device, tuple[torch.Tensor, torch.Tensor]] = {}
        if self.library_background is None and any(image.has_alpha for image in images):
            self.ray_fields += ("alpha",)
        if config.load_depth:
            if not any(image.has_depth for image in images):
                raise ArgumentError(
                    f"{self.store.path} has no depth; pack it with depth maps, or train without"
                )
            self.ray_fields += ("depth",)
        # Rays need no mask, since ignored pixels are never streamed.
        has_masks = any(image.has_mask for image in images)
        self.view_fields = (*self.ray_fields, "mask") if has_masks else self.ray_fields

    def _frame_whole_images(self, resolution_scale: float) -> None:
        resize, scale = self._resize(resolution_scale)
        as_nerfstudio = all(map(is_undistorted_by_nerfstudio, self.cameras))
        self.optics = {**resize, "undistort": "nerfstudio" if as_nerfstudio else True}
        if as_nerfstudio:
            self.cameras = [
                recalibrated(
                    camera,
                    self.store.camera(index, **resize),
                    camera.K.astype(np.float32) * np.float32(scale),
                )
                for index, camera in enumerate(self.cameras)
            ]

    def _resize(self, resolution_scale: float) -> tuple[dict[str, Any], float]:
        """The arguments that resize a view as nerfstudio does, and the factor that it puts on K."""
        factor = self.config.downscale_factor
        if not factor >= 1 or not resolution_scale > 0 or (factor != 1 and resolution_scale != 1):
            raise ArgumentError(
                f"downscale-factor is {factor} and camera-res-scale-factor {resolution_scale}; "
                "give either the first, from 1 up, or the second, above 0"
            )
        if factor != 1:
            return {"factor": factor, "rounding": "down", "filter": "bicubic"}, 1 / factor
        if resolution_scale == 1:
            return {}, 1
        sizes = {(camera.width, camera.height) for camera in self.cameras}
        if len(sizes) > 1:
            resize: dict[str, Any] = {"factor": 1 / resolution_scale, "rounding": "down"}
        else:
            resize = {"size": tuple(int(side * resolution_scale) for side in sizes.pop())}
        return {**resize, "filter": "bilinear"}, resolution_scale

    def _background(self) -> tuple[float, ...] | None:
        scene, white = self.store.scene, (1.0, 1.0, 1.0)
        auto = scene.background or (white if scene.source == "blender" else None)
        return {"auto": auto, "white": white, "black": (0.0, 0.0, 0.0)}.get(self.config.alpha_color)

    def _split(self) -> dict[str, list[int]]:
        train, val, test = (self.store.indices(split) for split in ("train", "val", "test"))
        if not val and not test:
            names = [Path(image.name) for image in self.store.images]
            train, test = (chosen.tolist() for chosen in self._hold_out(names))
        if not train:
            raise ArgumentError(f"{self.store.path} has no image to train on; hold out fewer")
        return {"train": train, "val": val or test, "test": test or val}

    def _hold_out(self, names: list[Path]) -> Any:
        config = self.config
        if config.eval_mode == "fraction":
            return dataparsers_utils.get_train_eval_split_fraction(
                names, config.train_split_fraction
            )
        if config.eval_mode == "interval":
            return dataparsers_utils.get_train_eval_split_interval(names, config.eval_interval)
        if config.eval_mode == "filename":
            return dataparsers_utils.get_train_eval_split_filename(names)
        return dataparsers_utils.get_train_eval_split_all(names)

    def _place(self) -> tuple[NDArray[np.float64], float]:
        """The rigid motion [3, 4], and the scale after it, that the cameras of all splits give."""
        config = self.config
        poses = opengl_poses([image.camera for image in self.store.images])
        # nerfstudio works in float32, in which map coordinates are too coarse unless centred first.
        shift = np.eye(4)
        if config.center_method != "none":
            shift[:3, 3] = -poses[:, :3, 3].mean(axis=0)
        orientation = self.store.orientation or config.orientation_method
        if orientation != config.orientation_method:
            warn(f"The dataset overrides the orientation method to {orientation}.")
        placed, motion = auto_orient_and_center_poses(
            torch.from_numpy(shift @ poses).float(), orientation, config.center_method
        )
        reach = float(placed[:, :3, 3].abs().max()) if config.auto_scale_poses else 1.0
        return motion.double().numpy() @ shift, config.scale_factor / (reach or 1.0)

    def _from_original(self) -> tuple[NDArray[np.float64], float]:
        """As _place(), but from the capture's original world, to which nerfstudio exports."""
        to_store = np.linalg.inv(self.store.to_original)
        scale = float(np.cbrt(abs(np.linalg.det(to_store))))
        return self._motion @ to_store / scale, self._scale * scale

    def view_options(self, index: int) -> dict[str, Any]:
        """The arguments for Store.camera and Store.view that give an image as the model sees it."""
        camera, factor = self.cameras[index], self.config.downscale_factor
        optics = self.optics or {
            "downscale": int(factor) if factor == int(factor) else factor,  # ns-render sets a float
            "undistort": not is_expressible(camera),
        }
        return {**optics, "camera": camera, "transform": self.transform}

    def _composite_bytes(self, color: torch.Tensor, alpha: torch.Tensor) -> torch.Tensor:
        """Looks up a table that is made on the CPU, so every device rounds as nerfstudio does."""
        if color.device not in self._composites:
            value = torch.arange(256.0)[:, None]
            opacity = value[:, None] / 255
            table = value * opacity + 255 * torch.Tensor(self.background) * (1 - opacity)
            channels = torch.arange(3, device=color.device)
            self._composites[color.device] = table.clamp(0, 255).byte().to(color.device), channels
        table, channels = self._composites[color.device]
        return table[alpha.long().unsqueeze(-1), color.long(), channels]

    def ground_truth(self, pixels: Any) -> dict[str, Any]:
        """A model's batch from a Batch of ray_fields or a View of view_fields."""
        color = pixels.color
        if "alpha" in self.ray_fields and self.background is not None:
            color = self._composite_bytes(color, pixels.alpha)
        elif "alpha" in self.ray_fields:
            color = torch.cat((color, pixels.alpha.unsqueeze(-1)), dim=-1)
        batch = {"image": color}
        if "depth" in self.ray_fields:
            batch["depth_image"] = pixels.depth.unsqueeze(-1)
        if "mask" in self.view_fields and color.ndim == 3:
            batch["mask"] = pixels.mask.unsqueeze(-1)
        return batch

    def _seed_points(self) -> Mapping[str, Any]:
        position, color, *_ = self.store.points
        if not len(position):
            warn(f"{self.store.path} has no sparse points, so the model starts from random ones.")
            return {}
        placed = position @ self.transform[:, :3].T + self.transform[:, 3]
        return {
            "points3D_xyz": torch.from_numpy(placed).float(),
            "points3D_rgb": torch.from_numpy(color),
        }

    def _generate_dataparser_outputs(self, split: str = "train") -> DataparserOutputs:
        images = [self.store.images[index] for index in self.splits[split]]
        cameras = [
            self.store.camera(each.index, **self.view_options(each.index)) for each in images
        ]
        times = [image.time for image in images] if self.includes_time else None
        corner = torch.full((3,), float(self.config.scene_scale))
        seeded = self.config.load_3D_points and split == "train"
        motion, scale = self._from_original()
        return DataparserOutputs(
            image_filenames=[Path(image.name) for image in images],
            cameras=to_nerfstudio(cameras, times),
            alpha_color=None if self.background is None else torch.Tensor(self.background),
            scene_box=SceneBox(aabb=torch.stack((-corner, corner))),
            metadata=self._seed_points() if seeded else {},
            dataparser_transform=torch.from_numpy(motion).float(),
            dataparser_scale=scale,
        )
