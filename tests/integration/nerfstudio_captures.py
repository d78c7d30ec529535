"""Small captures in nerfstudio's format, which both its own parser and packimages read."""

import json

import numpy as np
import rayfeed
from PIL import Image
from scipy.spatial.transform import Rotation

WIDTH, HEIGHT, COUNT = 40, 20, 12
PINHOLE = {"camera_model": "OPENCV", "fl_x": 35.0, "fl_y": 33.0, "cx": 20.7, "cy": 9.6}


def write_capture(folder, lens=PINHOLE, *, channels=3, layers=False, offset=0.0, count=COUNT):
    """Writes noise seen from tilted cameras, packs it, and returns the store's path.

    `lens` may hold any keys of the top level. `layers` adds masks, depth maps and sparse points.
    """
    random = np.random.default_rng(5)
    folder.mkdir(exist_ok=True)
    frames = []
    for index in range(count):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_rotvec(random.normal((0.4, 0.2, 0), 0.4)).as_matrix()
        pose[:3, 3] = random.normal((3, -2, 5), 2) + offset
        frame = {"transform_matrix": pose.tolist()}
        planes = {"file_path": random.integers(0, 256, (HEIGHT, WIDTH, channels), np.uint8)}
        if layers:
            planes["mask_path"] = np.full((HEIGHT, WIDTH), 255, np.uint8)
            planes["mask_path"][3:11, index : index + 15] = 0
            planes["depth_file_path"] = random.integers(500, 9000, (HEIGHT, WIDTH), np.uint16)
        for key, plane in planes.items():
            frame[key] = f"{key}_{index:02}.png"
            Image.fromarray(plane).save(folder / frame[key])
        frames.append(frame)

    transforms = {**lens, "w": WIDTH, "h": HEIGHT, "frames": frames}
    if layers:
        transforms["ply_file_path"] = "points.ply"
        write_points(folder / "points.ply", random)
    (folder / "transforms.json").write_text(json.dumps(transforms))
    return rayfeed.pack(folder, folder / "scene.rays").path


def write_points(path, random, count=50):
    lines = ["ply", "format ascii 1.0", f"element vertex {count}"]
    lines += [f"property float {name}" for name in "xyz"]
    lines += [f"property uchar {name}" for name in ("red", "green", "blue")]
    lines += ["end_header"]
    for _ in range(count):
        point = (*random.normal((3, 0, 0), 1), *random.integers(0, 256, 3))
        lines.append(" ".join(map(str, point)))
    path.write_text("\n".join(lines) + "\n")
