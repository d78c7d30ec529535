"""A store in the shape of PermutoSDF's data loaders, whose frames are EasyPBR's."""

from __future__ import annotations

import random
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, Sequence

import easypbr
import numpy as np

from ..store import Store

if TYPE_CHECKING:
    from ._world import Floats


class Loader(Sequence[Any]):
    """Some images of a store. Frames hold no pixels, since scripts only render from them."""

    def __init__(self, store: Store, images: Sequence[int], world: Floats, with_mask: bool) -> None:
        self.store, self.images, self.world, self.with_mask = store, images, world, with_mask

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, place: Any) -> Any:
        index = self.images[place]
        # EasyPBR knows only pinholes.
        camera = self.store.camera(index, undistort=True, transform=self.world)
        stem = PurePosixPath(self.store.images[index].name).stem
        numbered = self.store.scene.source == "idr" and stem.isdecimal()
        frame, to_camera = easypbr.Frame(), easypbr.Affine3f()
        to_camera.from_matrix(np.linalg.inv(camera.camera_to_world))
        frame.tf_cam_world, frame.K = to_camera, camera.K
        frame.width, frame.height = camera.width, camera.height
        frame.frame_idx = int(stem) if numbered else index  # rendered files are named by it
        frame.is_shell = False
        return frame

    nr_samples = __len__
    get_frame_at_idx = __getitem__

    def get_all_frames(self) -> Loader:
        return self

    def get_random_frame(self) -> Any:
        return random.choice(self)

    def get_tf_easypbr_dtu(self) -> Any:
        """From the capture's original world, to which create_my_meshes.py takes its meshes."""
        transform = easypbr.Affine3d()
        transform.from_matrix(self.world @ np.linalg.inv(self.store.to_original))
        return transform

    def spread(self, count: int) -> Loader:
        """At most so many of the images, evenly spaced."""
        count = min(count, len(self))
        images = [self.images[place * len(self) // count] for place in range(count)]
        return Loader(self.store, images, self.world, self.with_mask)
