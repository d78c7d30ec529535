"""Writes the views of `datasets` as public captures and capture apps lay them out.

Each writer follows its project's own converter, and takes views that are named by PATTERNS.
"""

import json

import datasets as ds
import numpy as np
import torch_files as tf
from folder_formats import camera_matrix, matrix_text, stem_of

PATTERNS = {
    "meganerf": "train/rgbs/{:06}.png",
    "matrixcity": "{:04}.png",
    "eyeful": "images-jpeg/10/10_DSC{:04}.png",
    "sdfstudio": "{:06}_rgb.png",
    "neus2": "images/{:06}.png",
    "mvsnet": "blended_images/{:08}.png",
    "polycam": "keyframes/corrected_images/1700{}.png",
    "nerfies": "rgb/1x/left_{:06}.png",
}


def views_for(name, count=3, pattern=None, width=24, height=16, **camera):
    """With a lens that is neither square nor centred, but for MatrixCity, which has no such."""
    lens = {"fx": 30.0, "fy": 32.0, "cx": width / 2 + 0.75, "cy": height / 2 - 0.25}
    lens = {} if name == "matrixcity" else lens
    return ds.make_views(
        count, pattern or PATTERNS[name], width=width, height=height, **(lens | camera)
    )


def write_json(path, content):
    ds.write_file(path, json.dumps(content, indent=2))


def edit_json(path, **keys):
    """None removes a key."""
    content = json.loads(path.read_text()) | keys
    write_json(path, {key: value for key, value in content.items() if value is not None})


def opengl_pose(view):
    return view.camera_to_world @ ds.GL_TO_CV


def padded_matrix(view):
    matrix = np.eye(4)
    matrix[:3, :3] = camera_matrix(view)
    return matrix.tolist()


def opencv_terms(view):
    k1, k2, k3 = (*view.multiplying, 0, 0, 0)[:3]
    return [k1, k2, *view.tangential, k3]


def meganerf_camera(view, tensor=tf.tensor):
    return {
        "H": view.height,
        "W": view.width,
        "c2w": tensor(opengl_pose(view)[:3]),
        "intrinsics": tensor([view.fx, view.fy, view.cx, view.cy]),
        "distortion": tensor([0.2, 0, 0, 0]),
    }


def meganerf_path(folder, view):
    return folder / view.name.partition("/")[0] / "metadata" / f"{stem_of(view)}.pt"


def write_meganerf(folder, views):
    ds.write_images(folder, views)
    for view in views:
        ds.write_file(meganerf_path(folder, view), tf.saved(meganerf_camera(view)))
    coordinates = {"origin_drb": tf.tensor([-20, 3, 4.5]), "pose_scale_factor": 225.0}
    ds.write_file(folder / "coordinates.pt", tf.saved(coordinates))


def write_matrixcity(folder, views, shrinking=100):
    ds.write_images(folder, views)
    divisors = (shrinking, shrinking, shrinking, 1)
    frames = [
        {"frame_index": int(stem_of(view)), "rot_mat": (opengl_pose(view) / divisors).tolist()}
        for view in views
    ]
    angle = 2 * np.arctan(views[0].cx / views[0].fx)
    ds.write_json(folder / "transforms.json", frames, camera_angle_x=angle)


def eyeful_camera(view, enlargement=1):
    return {
        "cameraId": view.name.partition("/")[2].removesuffix(".png"),
        "width": view.width * enlargement,
        "height": view.height * enlargement,
        "K": (camera_matrix(view).T * (enlargement, enlargement, 1)).tolist(),
        "T": np.linalg.inv(view.camera_to_world).T.tolist(),
        "distortionModel": "RadialAndTangential",
        "distortion": opencv_terms(view),
        "frameId": 1,
        "sensorId": "10",
        "cameraMasterId": "13",
    }


def write_eyeful(folder, views, enlargement=1, **keys):
    ds.write_images(folder, views)
    cameras = [eyeful_camera(view, enlargement) | keys for view in views]
    write_json(folder / "cameras.json", {"KRT": cameras})


WORLD_TO_GT = [[2.5, 0, 0, 1], [0, 2.5, 0, -2], [0, 0, 2.5, 3], [0, 0, 0, 1]]


def write_sdfstudio(folder, views, files=(), **keys):
    """`files` has, for each further key of a frame, what follows the number in its file's name."""
    ds.write_images(folder, views)
    frames = [
        {
            "rgb_path": view.name,
            "camtoworld": view.camera_to_world.tolist(),
            "intrinsics": padded_matrix(view),
            **{key: view.name.replace("rgb.png", end) for key, end in dict(files).items()},
        }
        for view in views
    ]
    box = {"aabb": [[-1, -1, -1], [1, 1, 0.5]], "near": 0.5, "far": 4.5, "radius": 1.0}
    top = {
        "camera_model": "OPENCV",
        "width": views[0].width,
        "height": views[0].height,
        "has_mono_prior": False,
        "pairs": None,
        "worldtogt": WORLD_TO_GT,
        "scene_box": box | {"collider_type": "near_far"},
    }
    ds.write_json(folder / "meta_data.json", frames, **(top | keys))


def write_neus2(folder, views, name="transform.json", **keys):
    ds.write_images(folder, views)
    frames = [
        {
            "file_path": view.name,
            "transform_matrix": view.camera_to_world.tolist(),
            "intrinsic_matrix": padded_matrix(view),
        }
        for view in views
    ]
    top = {"w": views[0].width, "h": views[0].height, "aabb_scale": 1.0, "from_na": True}
    ds.write_json(folder / name, frames, scale=0.5, offset=[0.5] * 3, **top, **keys)


def mvsnet_text(view, depths="2.5 0.03125 128 6.5"):
    extrinsic = matrix_text(np.linalg.inv(view.camera_to_world))
    return f"extrinsic\n{extrinsic}\nintrinsic\n{matrix_text(camera_matrix(view))}\n{depths}\n"


def write_mvsnet(folder, views):
    ds.write_images(folder, views)
    for view in views:
        ds.write_file(folder / f"cams/{stem_of(view)}_cam.txt", mvsnet_text(view))
    ds.write_file(folder / "cams/pair.txt", "1\n0\n1 1 1.0\n")


def write_polycam(folder, views):
    ds.write_images(folder, views)
    for view in views:
        pose = opengl_pose(view)
        camera = {f"t_{row}{column}": pose[row, column] for row, column in np.ndindex(3, 4)}
        camera |= {key: getattr(view, key) for key in ("fx", "fy", "cx", "cy", "width", "height")}
        camera |= {"blur_score": 90.5, "center_depth": 1.5, "timestamp": 1700, "neighbors": [1]}
        write_json(folder / view.name.replace("images", "cameras").replace("png", "json"), camera)


NERFIES_CENTER, NERFIES_SCALE = np.array([10.0, -20, 5]), 0.125


def write_nerfies(folder, views, enlargement=1, **lists):
    """The views are where the cameras come to lie once scene.json has been applied."""
    ds.write_images(folder, views)
    for view in views:
        k1, k2, p1, p2, k3 = opencv_terms(view)
        camera = {
            "orientation": ds.rotation_of(view.quaternion).tolist(),
            "position": (view.camera_to_world[:3, 3] / NERFIES_SCALE + NERFIES_CENTER).tolist(),
            "focal_length": view.fx * enlargement,
            "pixel_aspect_ratio": view.fy / view.fx,
            "principal_point": [view.cx * enlargement, view.cy * enlargement],
            "skew": 0.0,
            "radial_distortion": [k1, k2, k3],
            "tangential_distortion": [p1, p2],
            "image_size": [view.width * enlargement, view.height * enlargement],
        }
        write_json(folder / f"camera/{stem_of(view)}.json", camera)
    ids = [stem_of(view) for view in views]
    lists = {"ids": ids, "train_ids": ids, "val_ids": []} | lists
    write_json(folder / "dataset.json", {"count": len(ids), "num_exemplars": len(ids), **lists})
    scene = {"center": NERFIES_CENTER.tolist(), "scale": NERFIES_SCALE, "near": 0.25, "far": 7.0}
    write_json(folder / "scene.json", scene | {"bbox": [[2, -28, 1], [18, -12, 13]]})
    metadata = {name: {"warp_id": 2 * i, "appearance_id": i} for i, name in enumerate(ids)}
    write_json(folder / "metadata.json", metadata)


WRITERS = {
    "meganerf": write_meganerf,
    "matrixcity": write_matrixcity,
    "eyeful": write_eyeful,
    "sdfstudio": write_sdfstudio,
    "neus2": write_neus2,
    "mvsnet": write_mvsnet,
    "polycam": write_polycam,
    "nerfies": write_nerfies,
}
