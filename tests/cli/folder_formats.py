"""Writes the views of `datasets` as NSVF, IDR and LLFF datasets."""

import io

import datasets as ds
import numpy as np


def camera_matrix(view, pixel_center=0.5, skew=0.0):
    shift = pixel_center - 0.5
    return np.array([[view.fx, skew, view.cx + shift], [0, view.fy, view.cy + shift], [0, 0, 1]])


def matrix_text(matrix):
    return "".join(ds.text_line(*row) for row in np.atleast_2d(matrix).tolist())


def npy_bytes(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def turned_around(view):
    """The pose with OpenGL's axes, as when the convention is mistaken."""
    return view.camera_to_world @ ds.GL_TO_CV


def stem_of(view):
    return view.name.rpartition("/")[2].rpartition(".")[0]


def write_nsvf(folder, views):
    ds.write_images(folder, views)
    for view in views:
        ds.write_file(folder / "pose" / f"{stem_of(view)}.txt", matrix_text(view.camera_to_world))
    ds.write_file(folder / "intrinsics.txt", matrix_text(camera_matrix(views[0])))
    ds.write_file(folder / "bbox.txt", "-1 -0.5 -0.25 0.5 0.75 1 0.4\n")


# From the unit sphere, where the views are, to the world of the projections.
SPHERE_TO_WORLD = np.array([[160.0, 0, 0, -28], [0, 160, 0, 12], [0, 0, 160, 640], [0, 0, 0, 1]])


def idr_arrays(views, numbers=None, skew=0.0):
    arrays = {}
    for number, view in zip(numbers or range(len(views)), views, strict=True):
        intrinsics = np.eye(4)
        intrinsics[:3, :3] = camera_matrix(view, pixel_center=0, skew=skew)
        projection = intrinsics @ np.linalg.inv(SPHERE_TO_WORLD @ view.camera_to_world)
        arrays[f"world_mat_{number}"] = projection
        arrays[f"world_mat_inv_{number}"] = np.linalg.inv(projection)
        arrays[f"scale_mat_{number}"] = SPHERE_TO_WORLD
    return arrays


def write_idr(folder, views, arrays=None, name="cameras_sphere.npz", save=np.savez):
    ds.write_images(folder, views)
    with (folder / name).open("wb") as file:
        save(file, **(arrays or idr_arrays(views)))


def llff_rows(views):
    rows = []
    for index, view in enumerate(views):
        right, down, forward, position = view.camera_to_world[:3].T
        matrix = np.c_[down, right, -forward, position, (view.height, view.width, view.fx)]
        rows.append([*matrix.ravel(), 2 + index / 8, 6 + index])
    return np.array(rows)


def write_llff(folder, views, rows=None):
    ds.write_images(folder, views)
    ds.write_file(
        folder / "poses_bounds.npy", npy_bytes(llff_rows(views) if rows is None else rows)
    )


def write_strays(folder):
    """What file managers leave behind, in the folder and in each of its folders."""
    for place in [folder, *(path for path in folder.iterdir() if path.is_dir())]:
        for name in (".DS_Store", "._000.png", "._000.txt", "Thumbs.db", "@eaDir.png/thumb.png"):
            ds.write_file(place / name, b"\0\5\26\7")


def write_silhouette(path, view, seed):
    """Returns the RGBA values that the view has with it."""
    inside = ds.noise(view.width, view.height, 1, seed=seed) > 127
    ds.write_file(path, ds.png_bytes(np.repeat(inside, 3, axis=2).astype(np.uint8) * 255))
    return np.concatenate([view.pixels / 255, inside], axis=2)
