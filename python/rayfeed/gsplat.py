"""Stand-ins for the Parser and Dataset of gsplat's example trainer, and a prefetching loader."""

from __future__ import annotations

import warnings
from collections import deque
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Mapping

import numpy as np
import torch

from ._arguments import Background, PathLike, Rect, choice, homogeneous, whole
from ._attributes import WatchedAttributes
from ._calibration import recalibrated
from ._view import View
from .camera import Camera, c_camera
from .errors import ArgumentError
from .store import Store
from .streams import ViewStream

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]

# The lenses that gsplat's own loader reads, each with at most four terms.
_GSPLAT_LENSES = ("pinhole", "opencv", "fisheye")


class Parser(WatchedAttributes):
    """The cameras and sparse points of the store at `data_dir`, as gsplat's own parser gives them.

    `test_every` counts only for a store that is all "train". A store holds no EXIF, so
    `load_exposure` has no effect. With a `background`, images with alpha are composited on it.
    `camera_model` is the trainer's: a fisheye stays one unless it is "pinhole".
    """

    _settable = ("points", "points_rgb", "scene_scale", "test_every")

    def __init__(
        self,
        data_dir: Store | PathLike,
        factor: int = 1,
        normalize: bool = False,
        test_every: int = 8,
        load_exposure: bool = False,
        *,
        background: Background = None,
        camera_model: str | None = None,
    ) -> None:
        self.store = data_dir if isinstance(data_dir, Store) else Store(data_dir)
        self.factor = whole("factor", factor, 1)
        self.test_every = whole("test_every", test_every, 1)
        images = self.store.images
        self.image_names = [image.name for image in images]
        poses = np.stack([image.camera.camera_to_world for image in images])
        self.transform = _normalizing(poses, self.store.points.position) if normalize else np.eye(4)

        # gsplat drops alpha before it resizes.
        resize = {"factor": factor, "filter": "bicubic", "premultiply": background is not None}
        self._resize: dict[str, Any] = resize if factor > 1 else {}
        undistort = self._undistortion(camera_model)
        stored = [image.camera for image in images]
        self._cameras = self._as_gsplat_calibrates() if undistort == "gsplat" else stored
        optics: dict[str, Any] = {
            **self._resize,
            "undistort": undistort,
            "transform": self.transform,
        }
        self._view_cameras = cameras = [
            self.store.camera(i, camera=one, **optics) for i, one in enumerate(self._cameras)
        ]

        # Items are collated, so either all have a mask or none has.
        masked = self.store.usable_pixels < self.store.pixel_count
        masked |= any(camera.lens == "fisheye" for camera in cameras)
        fields = ("color", "mask") if masked else ("color",)
        self._view_options = {**optics, "fields": fields, "background": background}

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

    def _undistortion(self, camera_model: str | None) -> bool | str:
        """gsplat's own way where it has one, or else to pinholes of the same size."""
        if camera_model is not None:
            choice("camera_model", camera_model, ("pinhole", "ortho", "fisheye"))
        cameras = [image.camera for image in self.store.images]
        known = all(
            one.lens in _GSPLAT_LENSES and len(one.distortion) <= 4 and not one.skew
            for one in cameras
        )
        fisheyes = sum(one.lens == "fisheye" for one in cameras)
        if camera_model == "fisheye" and not (known and fisheyes == len(cameras)):
            raise ArgumentError(
                f"not every lens in {self.store.path} is an OPENCV_FISHEYE; train with "
                f"--camera_model pinhole"
            )
        if not known or (fisheyes and camera_model in ("pinhole", "ortho")):
            return True
        if fisheyes and camera_model is None:
            warnings.warn(
                f"the fisheye views of {self.store.path} stay fisheyes, as in gsplat's own loader; "
                f'train with --camera_model fisheye, or give Parser camera_model="pinhole"',
                stacklevel=3,
            )
        return "gsplat"

    def _as_gsplat_calibrates(self) -> list[Camera]:
        """gsplat divides K by the factor, then scales it by how its first image was rounded."""
        images = self.store.images
        resized = [self.store.camera(image.index, **self._resize) for image in images]
        first = min(images, key=lambda image: image.name)
        across = resized[first.index].width / max(first.camera.width // self.factor, 1)
        down = resized[first.index].height / max(first.camera.height // self.factor, 1)
        scale = np.array([[across], [down], [self.factor]]) / self.factor
        return [
            recalibrated(image.camera, view, image.camera.K * scale)
            for image, view in zip(images, resized)
        ]

    @cached_property
    def points(self) -> NDArray[np.float32]:
        position = self.store.points.position
        if not len(position):
            raise ArgumentError(
                f"{self.store.path} has no sparse points; pack a COLMAP model, or train with "
                f"--init_type random and no depth loss"
            )
        return _apply(self.transform, position).astype(np.float32)

    @cached_property
    def points_rgb(self) -> NDArray[np.uint8]:
        return self.store.points.color

    def _indices(self, split: str) -> list[int]:
        choice("split", split, ("train", "val", "test"))
        train, held_out = self.store.indices(), self.store.indices("test")
        held_out = held_out or self.store.indices("val")
        if not held_out:
            held_out = sorted(train, key=self.image_names.__getitem__)[:: self.test_every]
        return sorted(set(train) - set(held_out) if split == "train" else held_out)


class Dataset(WatchedAttributes, torch.utils.data.Dataset):  # type: ignore[misc]
    """Decodes a view, or a random square of `patch_size`, on the CPU. Workers may share it."""

    _settable = ("indices", "patch_size", "load_depths")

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
        view = parser.store.view(index, camera=parser._cameras[index], rect=rect, **options)
        described = {
            name: value if isinstance(value, int) else torch.from_numpy(value)
            for name, value in self._description(view.image, view.camera).items()
        }
        return {**described, **_pixels(view)}

    def _random_rect(self, *size: int) -> Rect:
        width, height = (min(side, self.patch_size or side) for side in size)
        x, y = (int(torch.randint(spare + 1, ())) for spare in (size[0] - width, size[1] - height))
        return x, y, width, height

    def _description(self, image: int, camera: Camera) -> dict[str, Any]:
        """All of an item but its pixels, as numbers and NumPy's arrays."""
        item = {
            "K": camera.K.astype(np.float32),
            "camtoworld": camera.camera_to_world.astype(np.float32),
            "image_id": int(np.searchsorted(self.indices, image)),
            "camera_idx": self.parser.camera_indices[image],
        }
        if self.load_depths:
            points, depths = self._sparse_depths(image, camera)
            item.update(points=points.astype(np.float32), depths=depths.astype(np.float32))
        return item

    def _sparse_depths(self, image: int, camera: Camera) -> tuple[Floats, Floats]:
        """The pixel positions and z-depths of the sparse points that lie in the view."""
        seen = self.parser.points[self.parser.store.points.seen_by(image)]
        projected = _apply(camera.K @ np.linalg.inv(camera.camera_to_world)[:3], seen)
        projected = projected[projected[:, 2] > 0]
        pixels = projected[:, :2] / projected[:, 2:]
        inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        return pixels[inside], projected[inside, 2]


class Loader(WatchedAttributes):
    """In place of a DataLoader: endless shuffled batches, whose pixels are prefetched to the GPU.

    With `on_device` the cameras and numbers are there too, so that a step never waits for a copy.
    They are then made once, and must not be changed in place. `options` are those of ViewStream,
    such as device, budget and dtype.

    It takes `views_at_once` views from the stream in one go, which adds less time to each step than
    taking them one by one. They wait on the device, on top of the budget.
    """

    _settable = ("batch_size",)

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 1,
        *,
        on_device: bool = False,
        views_at_once: int = 1,
        **options: Any,
    ) -> None:
        self._views_at_once = whole("views_at_once", views_at_once, 1)
        self._waiting: deque[dict[str, torch.Tensor]] = deque()
        self.dataset, self.batch_size = dataset, whole("batch_size", batch_size, 1)
        parser = dataset.parser
        self.stream = ViewStream(
            parser.store,
            images=dataset.indices,
            crop=dataset.patch_size,
            arrays="torch",
            **parser._view_options,
            **options,
        )
        self.stream.set_cameras(parser._cameras[image] for image in dataset.indices)
        self._on_device = on_device
        varies = dataset.patch_size is not None or dataset.load_depths
        self._descriptions = {} if varies else self._describe_all()

    def _describe(self, views: list[tuple[int, Camera]]) -> dict[str, torch.Tensor]:
        items = [self.dataset._description(*view) for view in views]
        device = self.stream.device if self._on_device else "cpu"
        columns = {name: np.array([item[name] for item in items]) for name in items[0]}
        return {
            name: torch.from_numpy(column).to(device, non_blocking=True)
            for name, column in columns.items()
        }

    def _describe_all(self) -> dict[tuple[int, bytes], dict[str, torch.Tensor]]:
        """Each image's description as a batch of one, in views of tensors that hold them all.

        The key holds the camera too, since the stream may be resized or given other cameras.
        """
        views = [(image, self.dataset.parser._view_cameras[image]) for image in self.stream.images]
        columns = self._describe(views)
        rows = zip(*(column.split(1) for column in columns.values()))
        return {
            (image, bytes(c_camera(camera))): dict(zip(columns, row))
            for (image, camera), row in zip(views, rows)
        }

    def state_dict(self) -> dict[str, Any]:
        """The place of the next batch. The stream's own is ahead by the views that wait."""
        if self._waiting:
            self.stream.seek(self.stream.position - len(self._waiting))
            self._waiting.clear()
        return self.stream.state_dict()

    def load_state_dict(self, state: Mapping[str, Any], *, approximate: bool = False) -> None:
        self.stream.load_state_dict(state, approximate=approximate)
        self._waiting.clear()

    def _take_views(self) -> None:
        """Queues the next views, each as a batch of one. This runs at every step."""
        for view in islice(self.stream, self._views_at_once):
            ready = self._descriptions.get((view.image, bytes(view._info.camera)))
            if ready is None:
                batch = self._describe([(view.image, view.camera)])
            elif self._on_device:
                batch = ready.copy()
            else:
                batch = {name: each.clone() for name, each in ready.items()}
            for name, pixels in _pixels(view).items():
                batch[name] = pixels.unsqueeze(0)
            self._waiting.append(batch)

    def __iter__(self) -> Loader:
        return self

    def __next__(self) -> dict[str, torch.Tensor]:
        while len(self._waiting) < self.batch_size:
            self._take_views()
        if self.batch_size == 1:
            return self._waiting.popleft()
        views = [self._waiting.popleft() for _ in range(self.batch_size)]
        return {name: torch.cat([view[name] for view in views]) for name in views[0]}


def _pixels(view: View) -> dict[str, torch.Tensor]:
    """The image, from 0 to 255 in either type, and the mask if there is one."""
    color, mask = view.color, vars(view).get("mask")
    image = color if color.dtype is torch.uint8 else color.mul_(255)
    return {"image": image} if mask is None else {"image": image, "mask": mask}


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
