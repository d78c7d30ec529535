"""A loader with the names and habits of Inria's splatting trainer, written from its description.

With `args.year` 2023 it opens images as it reads the model, composites Blender's on a background,
and multiplies alpha into the image. Otherwise it has alpha_mask, inverse depth and half masks.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image


class CameraInfo(NamedTuple):
    image_path: str
    R: Any
    T: Any
    FovX: float
    FovY: float
    width: int
    height: int
    is_test: bool
    image: Any = None
    depth_path: str = ""
    depth_scale: float = 1.0


def read_extrinsics_binary(path):
    raise NotImplementedError("the stand-in reads its model as text")


def _angle(side, focal):
    return 2 * math.atan(side / 2 / focal)


def _rows(path):
    return [line.split() for line in path.read_text().splitlines() if line]


def _read_colmap(args):
    root = Path(args.source_path)
    ((_, _, *numbers),) = _rows(root / "sparse/0/cameras.txt")
    width, height, fx, fy, _, _ = map(float, numbers)
    for place, (_, *pose, _, name) in enumerate(_rows(root / "sparse/0/images.txt")):
        w, *axis = map(float, pose[:4])
        turn = cv2.Rodrigues(2 * math.acos(w) * np.array(axis) / np.linalg.norm(axis))[0]
        path = str(root / args.images / name)
        yield CameraInfo(
            path,
            turn.T,
            np.array(pose[4:], float),
            _angle(width, fx),
            _angle(height, fy),
            int(width),
            int(height),
            is_test=args.eval and place % 8 == 0,
            image=Image.open(path) if args.year == 2023 else None,
            depth_path=args.depths and str(root / args.depths / f"{Path(name).stem}.png"),
            depth_scale=place + 1.0,
        )


def _read_blender(args):
    for split in ("train", "test"):
        listed = json.loads(Path(args.source_path, f"transforms_{split}.json").read_text())
        for frame in listed["frames"]:
            path = f"{args.source_path}/{frame['file_path']}.png"
            color, alpha = np.split(np.array(Image.open(path).convert("RGBA")) / 255, [3], axis=2)
            mixed = color * alpha + args.white_background * (1 - alpha)
            image = Image.fromarray((mixed * 255).astype(np.uint8))
            pose = np.array(frame["transform_matrix"])[:3] * (1, -1, -1, 1)
            angle = listed["camera_angle_x"]
            yield CameraInfo(
                path,
                pose[:, :3],
                -pose[:, :3].T @ pose[:, 3],
                angle,
                _angle(image.height, image.width / 2 / math.tan(angle / 2)),
                *image.size,
                is_test=args.eval and split == "test",
                image=image if args.year == 2023 else None,
            )


sceneLoadTypeCallbacks = {"Colmap": _read_colmap, "Blender": _read_blender}


class Camera(torch.nn.Module):
    def __init__(self, args, info, planes, in_test_set):
        super().__init__()
        self.FoVx, self.R = info.FovX, info.R
        planes = planes.to(args.data_device)
        self.image_height, self.image_width = planes.shape[1:]
        alpha = planes[3:] if len(planes) == 4 else torch.ones_like(planes[:1])
        self.original_image = planes[:3] * alpha if args.year == 2023 else planes[:3]
        if args.year != 2023:
            self.alpha_mask, self.invdepthmap, self.depth_reliable = alpha, None, False
            if args.train_test_exp and info.is_test:
                middle = self.image_width // 2
                alpha[..., slice(middle) if in_test_set else slice(middle, None)] = 0
        args.fork(self)


def loadCam(args, uid, info, scale, in_test_set):
    image = info.image or Image.open(info.image_path)
    if args.resolution in (1, 2, 4, 8):
        size = tuple(round(side / (args.resolution * scale)) for side in image.size)
    else:
        size = tuple(int(side / (image.width / args.resolution * scale)) for side in image.size)
    samples = np.atleast_3d(np.array(args.resize(image, size)))
    camera = Camera(args, info, torch.from_numpy(samples).movedim(2, 0) / 255, in_test_set)
    if info.depth_path:
        stored = cv2.imread(info.depth_path, cv2.IMREAD_UNCHANGED).astype(np.float32)
        inverse = cv2.resize(stored / 65536, size) * info.depth_scale
        camera.invdepthmap = torch.from_numpy(inverse)[None].to(args.data_device)
        camera.depth_reliable = info.depth_scale < 5
        camera.depth_mask = torch.full_like(camera.alpha_mask, camera.depth_reliable)
    return camera


def cameraList_from_camInfos(infos, scale, args, in_test_set):
    return [loadCam(args, uid, info, scale, in_test_set) for uid, info in enumerate(infos)]


class Scene:
    def __init__(self, args, resolution_scales=(1.0,)):
        kind = "Colmap" if Path(args.source_path, "sparse").exists() else "Blender"
        infos = list(sceneLoadTypeCallbacks[kind](args))
        train = [info for info in infos if args.train_test_exp or not info.is_test]
        test = [info for info in infos if info.is_test]
        self.cameras, self.train_cameras = [], {}
        for scale in resolution_scales:
            self.train_cameras[scale] = cameraList_from_camInfos(train, scale, args, False)
            self.cameras += self.train_cameras[scale]
            self.cameras += cameraList_from_camInfos(test, scale, args, True)
