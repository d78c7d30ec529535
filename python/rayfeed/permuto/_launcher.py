"""Runs a script of PermutoSDF's with stores behind its loaders and its tensor reel."""

from __future__ import annotations

import importlib.util
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import dataloaders
import easypbr
import numpy as np
import permuto_sdf
import torch
from permuto_sdf_py.models.models import SDF
from permuto_sdf_py.paths import data_paths, list_of_checkpoints, list_of_training_scenes
from permuto_sdf_py.utils import common_utils

from .._arguments import homogeneous
from ..errors import ArgumentError
from ..store import Store
from ._loader import Loader
from ._reel import Reel, images_of, random_rays_from_reel
from ._world import (
    SCENE_RADIUS,
    cameras_in_ball,
    default_world,
    has_idr_world,
    upright,
    world_of_camera_file,
)

if TYPE_CHECKING:
    from ._world import Floats

WORLD_FILE = "original_to_trained.txt"
_DATASET_FOLDERS = {"dtu": "data_DTU", "bmvs": "data_BlendedMVS"}
_MOST_FRUSTUMS = 100


@dataclass
class Launcher:
    """The fields are the options of `python -m rayfeed.permuto`."""

    stores: Path
    checkpoint: Path | None
    views: int | None
    budget: str

    def run(self, script: Path) -> None:
        """The script takes its own arguments from sys.argv."""
        self._replace_loading()
        self._replace_lists()
        spec = importlib.util.spec_from_file_location(script.stem, script)
        if spec is None or spec.loader is None:
            raise ArgumentError(f"{script} is no Python script; name one of PermutoSDF's")
        # A script imports as any module does, and does its work in main().
        module: Any = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(spec.name, module)
        spec.loader.exec_module(module)
        module.DataLoaderDTU = Loader  # only with that class do meshes go to the original world
        if hasattr(module, "create_custom_dataset"):
            module.create_custom_dataset = lambda: self._custom_frames(module.parser)
        module.main()

    def _replace_loading(self) -> None:
        common_utils.create_dataloader = self._create_dataloader
        dataloaders.MiscDataFuncs.frames2tensors = staticmethod(self._open_reel)
        permuto_sdf.PermutoSDF.random_rays_from_reel = staticmethod(random_rays_from_reel)
        own_save = SDF.save

        def save(model: Any, *place: Any) -> Any:
            folder = own_save(model, *place)
            np.savetxt(Path(folder, WORLD_FILE), self._original_to_trained)
            return folder

        SDF.save = save

    def _replace_lists(self) -> None:
        paths = sorted(self.stores.glob("*.rays")) if self.stores.is_dir() else [self.stores]
        scenes = [path.stem for path in paths]
        if not scenes:
            raise ArgumentError(f"{self.stores} has no file SCENE.rays; make one with packimages")
        list_of_training_scenes.datasets = defaultdict(lambda: scenes)
        if self.checkpoint is None:
            list_of_checkpoints.ckpts = defaultdict(_ask_for_checkpoint, list_of_checkpoints.ckpts)
        elif len(scenes) == 1 and (self.checkpoint / "models").is_dir():
            listed = {scenes[0]: str(self.checkpoint.resolve())}
            list_of_checkpoints.ckpts = defaultdict(lambda: listed)
        else:
            raise ArgumentError(
                f"--checkpoint is {self.checkpoint}; it must be the folder that holds 'models', "
                f"and goes with a single store"
            )

    def _open_reel(self, frames: Loader) -> Reel:
        if self.views or self.checkpoint:
            raise ArgumentError("--views and --checkpoint are not for training; leave them out")
        store, world = frames.store, frames.world
        self._original_to_trained = world @ np.linalg.inv(store.to_original)
        to_store = np.linalg.inv(world)
        radius = SCENE_RADIUS * np.linalg.norm(to_store[:3, 0])
        center = ", ".join(f"{value + 0:.9g}" for value in to_store[:3, 3].round(6))
        print(f"{store.path}: training on the sphere of radius {radius:.6g} around ({center})")
        if inside := cameras_in_ball(store, world):
            print(f"{inside} of {len(store)} cameras lie inside the ball that training starts from")
        # An explicit device makes a GPU that rayfeed cannot use an error, not a CPU fallback.
        device = "cuda" if torch.cuda.is_available() else "cpu"
        return Reel(
            store, with_mask=frames.with_mask, transform=world, budget=self.budget, device=device
        )

    def _create_dataloader(
        self, config: str, dataset: str, scene: str, low_res: bool, computer: str, with_mask: bool
    ) -> tuple[Loader, Loader]:
        if low_res:
            raise ArgumentError("in place of --low_res, pack the store with --downscale 4")
        store = Store(self.stores / f"{scene}.rays" if self.stores.is_dir() else self.stores)
        world = self._world(store, _own_camera_file(dataset, scene, computer))
        train, test = (
            Loader(store, images_of(store, split), world, with_mask) for split in ("train", "test")
        )
        if self.views is None:
            return train, test
        return train.spread(self.views), test.spread(self.views)

    def _world(self, store: Store, own_cameras: Path | None = None) -> Floats:
        if self.checkpoint and (saved := self.checkpoint / "models" / WORLD_FILE).exists():
            return np.loadtxt(saved) @ store.to_original
        if not has_idr_world(store):
            return upright(store) @ default_world(store)
        return world_of_camera_file(store, own_cameras) if own_cameras else default_world(store)

    def _custom_frames(self, parser: Any) -> Loader:
        parser.set_defaults(scene_scale=None, scene_translation=None)
        args = parser.parse_args()
        if args.img_subsample != 1:
            raise ArgumentError("in place of --img_subsample, pack the store with --downscale")
        store = Store(self.stores)
        if args.scene_scale is not None:
            shift = args.scene_translation or (0, 0, 0)
            world = homogeneous(np.column_stack((args.scene_scale * np.eye(3), shift)))
        elif args.scene_translation is not None:
            raise ArgumentError("--scene_translation needs --scene_scale; give both or neither")
        else:
            world = self._world(store)
        frames = Loader(store, images_of(store, "train"), world, args.with_mask)
        for place, frame in enumerate(frames.spread(_MOST_FRUSTUMS)):
            frustum = frame.create_frustum_mesh(scale_multiplier=0.06, show_texture=False)
            easypbr.Scene.show(frustum, f"frustum_{place}")
        return frames


def _ask_for_checkpoint() -> NoReturn:
    raise ArgumentError("PermutoSDF lists no checkpoint for this dataset; give --checkpoint")


def _own_camera_file(dataset: str, scene: str, computer: str) -> Path | None:
    """The cameras.npz that PermutoSDF's own loader would prefer, if the dataset is still there."""
    if dataset not in _DATASET_FOLDERS or computer not in data_paths.data_paths:
        return None
    path = Path(data_paths.data_paths[computer], _DATASET_FOLDERS[dataset], scene, "cameras.npz")
    return path if path.exists() else None
