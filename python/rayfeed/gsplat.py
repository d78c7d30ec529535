"""Stand-ins for the Parser and Dataset of gsplat's example trainer, and a prefetching loader."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ._arguments import Background, PathLike, Rect, choice, homogeneous, whole
from ._view import View
from .errors import ArgumentError
from .store import Store
from .streams import ViewStream

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]


class Parser:
    """The cameras and sparse points of the store at `data_dir`, undistorted and downscaled.

    `test_every` counts only for a store that is all "train". A store holds no EXIF, so
    `load_exposure` has no effect. With a `background`, images with alpha are composited on it.
    """

    def __init__(
        self,
        data_dir: Store | PathLike,
        factor: int = 1,
        normalize: bool = False,
        test_every: int = 8,
        load_exposure: bool = False,
        *,
        background: Background = None,
    ) -> None:
        self.store = data_dir if isinstance(data_dir, Store) else Store(data_dir)
        self.factor, self.test_every = factor, whole("test_every", test_every, 1)
        images = self.store.images
        self.image_names = [image.name for image in images]
        poses = np.stack([image.camera.camera_to_world for image in images])
        self.transform = _normalizing(poses, self.store.points.position) if normalize else np.eye(4)
        self._optics: dict[str, Any] = {
            "downscale": factor,
            "undistort": True,
            "transform": self.transform,
        }
        # Items are collated, so either all have a mask or none has.
        masked = self.store.usable_pixels < self.store.pixel_count
        fields = ("color", "mask") if masked else ("color",)
        self._view_options = {**self._optics, "fields": fields, "background": background}

        cameras = [self.store.camera(image.index, **self._optics) for image in images]
        self.camtoworlds = np.stack([camera.camera_to_world for camera in cameras])
        positions = self.camtoworlds[:, :3, 3]
        self.scene_scale = float(np.linalg.norm(positions - positions.mean(axis=0), axis=1).max())

        # Images with the same intrinsics count as taken by one camera.
        numbers: dict[tuple[float, ...], int] = {}
        keys = ((camera.width, camera.height, *camera.K.flat) for camera in cameras)
        self.camera_ids = self.camera_indices = [numbers.setdefault(k, len(numbers)) for k in keys]
        self.num_cameras = len(numbers)
        self.camera_id_to_idx = {number: number for number in numbers.values()}
        distinct = dict(zip(self.camera_ids, cameras))
        self.Ks_dict = {number: camera.K for number, camera in distinct.items()}
        self.imsize_dict = {number: (one.width, one.height) for number, one in distinct.items()}

        # These two shape the spiral path of the trainer's video.
        ranges = [(image.near, image.far) for image in images if image.near and image.far]
        self.bounds = np.array(ranges or (0.01, 1.0))
        self.extconf = {"spiral_radius_scale": 1.0}

    @cached_property
    def points(self) -> NDArray[np.float32]:
        position = self.store.points.position
        if not len(position):
            raise ArgumentError(
                f"{self.store.path} has no sparse points; pack a COLMAP model, or train with "
                f"--init_type random and no depth loss"
            )
        return _apply(self.transform, position).astype(np.float32)

    @property
    def points_rgb(self) -> NDArray[np.uint8]:
        return self.store.points.color

    def _indices(self, split: str) -> list[int]:
        choice("split", split, ("train", "val", "test"))
        train, held_out = self.store.indices(), self.store.indices("test")
        held_out = held_out or self.store.indices("val")
        if not held_out:
            held_out = sorted(train, key=self.image_names.__getitem__)[:: self.test_every]
        return sorted(set(train) - set(held_out) if split == "train" else held_out)


class Dataset(torch.utils.data.Dataset):  # type: ignore[misc]
    """Decodes a view, or a random square of `patch_size`, on the CPU. Workers may share it."""

    def __init__(
        self,
        parser: Parser,
        split: str = "train",
        patch_size: int | None = None,
        load_depths: bool = False,
    ) -> None:
        self.parser, self.split = parser, split
        self.patch_size, self.load_depths = patch_size, load_depths
        self.indices = np.array(parser._indices(split), np.int64)

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, item: int) -> dict[str, Any]:
        parser, index = self.parser, self.indices[item]
        rect = self._random_rect(*parser.imsize_dict[parser.camera_ids[index]])
        options = {**parser._view_options, "device": "cpu", "arrays": "torch"}
        return self._item(parser.store.view(index, rect=rect, **options))

    def _random_rect(self, *size: int) -> Rect:
        width, height = (min(side, self.patch_size or side) for side in size)
        x, y = (int(torch.randint(spare + 1, ())) for spare in (size[0] - width, size[1] - height))
        return x, y, width, height

    def _item(self, view: View) -> dict[str, Any]:
        item = {
            "K": _tensor(view.camera.K),
            "camtoworld": _tensor(view.camera.camera_to_world),
            "image": view.color.mul_(255),
            "image_id": int(np.searchsorted(self.indices, view.image)),
            "camera_idx": self.parser.camera_indices[view.image],
        }
        if hasattr(view, "mask"):
            item["mask"] = view.mask
        if self.load_depths:
            item["points"], item["depths"] = map(_tensor, self._sparse_depths(view))
        return item

    def _sparse_depths(self, view: View) -> tuple[Floats, Floats]:
        """The pixel positions and z-depths of the sparse points that lie in the view."""
        camera = view.camera
        seen = self.parser.points[self.parser.store.points.seen_by(view.image)]
        projected = _apply(camera.K @ np.linalg.inv(camera.camera_to_world)[:3], seen)
        projected = projected[projected[:, 2] > 0]
        pixels = projected[:, :2] / projected[:, 2:]
        inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        return pixels[inside], projected[inside, 2]


class Loader:
    """In place of a DataLoader: endless shuffled batches, whose pixels are prefetched to the GPU.

    `options` are those of ViewStream, such as device and budget.
    """

    def __init__(self, dataset: Dataset, batch_size: int = 1, **options: Any) -> None:
        self.dataset, self.batch_size = dataset, whole("batch_size", batch_size, 1)
        self.stream = ViewStream(
            dataset.parser.store,
            images=dataset.indices,
            crop=dataset.patch_size,
            arrays="torch",
            **dataset.parser._view_options,
            **options,
        )

    def __iter__(self) -> Loader:
        return self

    def __next__(self) -> dict[str, torch.Tensor]:
        items = [self.dataset._item(self.stream.next()) for _ in range(self.batch_size)]
        batch: dict[str, torch.Tensor] = torch.utils.data.default_collate(items)
        return batch


def _tensor(array: Floats) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.float32))


def _apply(matrix: Floats, points: NDArray[Any]) -> Floats:
    moved: Floats = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def _moved_then_turned(center: Floats, turn: Floats) -> Floats:
    return homogeneous(np.column_stack([turn, -turn @ center]))


def _half_turn(axis: Floats) -> Floats:
    turn: Floats = 2 * np.outer(axis, axis) / (axis @ axis) - np.eye(3)
    return turn


def _level(down: Floats) -> Floats:
    """The least rotation that points `down` along y."""
    x, y, _ = np.eye(3)
    between = down / (np.linalg.norm(down) or 1) + y
    return _half_turn(y) @ _half_turn(between if between.any() else x)


def _normalizing(poses: Floats, points: Floats) -> Floats:
    """The world that gsplat's example trains in, for which its learning rates are tuned.

    The cameras are about 1 from what they look at. The points are centred, their principal axes
    are x, y and z, and most of them lie low in z.
    """
    level = _level(poses[:, :3, 1].mean(axis=0))
    position, forward = poses[:, :3, 3] @ level.T, poses[:, :3, 2] @ level.T
    along = np.einsum("ij,ij->i", position, forward)
    focus = np.median(position - along[:, None] * forward, axis=0)
    distance = np.median(np.linalg.norm(position - focus, axis=1)) or 1
    by_cameras = _moved_then_turned(focus @ level, level / distance)
    if len(points) < 3:
        return by_cameras

    points = _apply(by_cameras, points)
    axes = np.linalg.eigh(np.cov(points.T))[1].T[::-1]
    axes[0] *= np.sign(np.linalg.det(axes))
    height = points @ axes[2]
    if np.median(height) > height.mean():
        axes[1:] *= -1
    return _moved_then_turned(np.median(points, axis=0), axes) @ by_cameras
