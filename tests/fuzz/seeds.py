"""Writes the first inputs of each fuzz target, with the writers of the other tests.

PYTHONPATH=tests/cli python tests/fuzz/seeds.py BUILD_DIR OUT_DIR
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import datasets as ds
import folder_formats as ff
import numpy as np
import pictures
import public_formats as pf
import small_capture
import torch_files as tf
from PIL import Image
from test_pack_transforms_files import PLY_FILES

STREAM_KINDS = 4  # as in store.c
POINTS = [((0.5, 1, 2), (1, 2, 3), [0, 1]), ((-1, 0, 3), (4, 5, 6), [])]


def views(pattern="images/{}.png"):
    """Few and small, so that most mutations land in the cameras."""
    return ds.make_views(2, pattern, width=3, height=2)


def write_nerfstudio(folder, lens):
    view = small_capture.View("a.png", 3, 2, keys=small_capture.LENSES[lens])
    ds.write_json(folder / "transforms.json", [view.write(folder, 0)], camera_model="OPENCV")


def write_companions(folder):
    companions = {"mask": ds.random_mask(3, 2), "depth": np.ones((2, 3), np.float32)}
    frames = [
        small_capture.View("a.png", 3, 2, keys={"time": 0.5}, **companions).write(folder, 0),
        small_capture.View("b.png", 3, 2, **companions).write(folder, 1),
    ]
    ds.write_file(folder / "points.ply", PLY_FILES["nerfstudio"])
    ds.write_json(
        folder / "transforms.json",
        frames,
        train_filenames=["a.png"],
        test_filenames=["b.png"],
        ply_file_path="points.ply",
        applied_transform=np.eye(4)[:3].tolist(),
        applied_scale=2,
        background_color=[1, 1, 1],
    )


def write_instant_ngp(folder):
    keys = {"aabb_scale": 4, "scale": 0.5, "offset": [0.5, 0.5, 0.5], "k1": 0.1}
    ds.write_transforms(folder, views(), **keys)


def write_blender(folder):
    ds.write_images(folder, views())
    for split, view in zip(("train", "test"), views(), strict=True):
        frame = ds.frame_of(view, file_path="./" + view.name.removesuffix(".png"))
        ds.write_json(folder / f"transforms_{split}.json", [frame], camera_angle_x=0.7)


def write_colmap(folder, binary, lens):
    ds.write_images(folder / "images", views("{}.png"))
    ds.write_colmap(folder / "sparse/0", views("{}.png"), binary, ["PINHOLE", lens], POINTS)


def write_nsvf(folder):
    ff.write_nsvf(folder, views("rgb/{0}_{0}.png"))


def write_nsvf_with_own_cameras(folder):
    ff.write_nsvf(folder, views("rgb/{}.png"))
    for index, view in enumerate(views()):
        ds.write_file(folder / f"intrinsic/{index}.txt", ff.matrix_text(ff.camera_matrix(view)))
        ff.write_silhouette(folder / f"mask/{index}.png", view, index)
    ds.write_file(folder / "near_and_far.txt", "2 6\n")
    ds.write_file(folder / "background_color.txt", "1 1 1\n")


def write_idr(folder, save):
    ff.write_idr(folder, views("image/{}.png"), save=save)


def write_idr_entries(folder):
    ds.write_images(folder, views("image/{}.png"))
    for name, array in ff.idr_arrays(views()).items():
        if "inv" not in name:
            ds.write_file(folder / f"cameras.npz/{name}.npy", ff.npy_bytes(array))


def write_llff(folder, convert):
    ff.write_llff(folder, views(), convert(ff.llff_rows(views())))


def write_nex(folder):
    ff.write_llff(folder, views(), np.delete(ff.llff_rows(views()), [4, 9, 14], axis=1))
    ds.write_file(folder / "hwf_cxcy.npy", ff.npy_bytes(np.array([2, 3, 30, 30, 1.5, 1])))


def write_public(folder, name):
    pf.WRITERS[name](folder, pf.views_for(name, 2, width=3, height=2))


def write_other_keys(folder):
    ds.write_images(folder, views())
    train, test = (ds.frame_of(view, K=ff.camera_matrix(view).tolist()) for view in views())
    ds.write_file(folder / "normal.npy", ff.npy_bytes(np.ones((3, 2, 3), np.float32)))
    train["normal_file_path"] = test["mono_normal_path"] = "normal.npy"
    bounds = {"aabb_range": [[-1, 1]] * 3, "sphere_center": [0, 0, 0], "sphere_radius": 1}
    keys = {"model": "OPENCV_FISHEYE", "has_mask": False, "lensShift": {"x": 1}, **bounds}
    ds.write_json(
        folder / "transforms.json", [train | {"split": "val"}], test_frames=[test], **keys
    )


def write_meganerf_entries(folder):
    (view,) = pf.views_for("meganerf", 1, width=3, height=2)
    ds.write_images(folder, [view])
    files = {
        pf.meganerf_path(folder, view): pf.meganerf_camera(view),
        folder / "masks/000000.pt": tf.tensor(ds.random_mask(3, 2), "b1"),
        folder / "coordinates.pt": {"origin_drb": tf.tensor([1, 2, 3]), "pose_scale_factor": 2.0},
    }
    for path, value in files.items():
        for name, content in tf.entries(value).items():
            ds.write_file(path / name, content)


def write_nerfies_with_points(folder):
    write_public(folder, "nerfies")
    ds.write_file(folder / "points.npy", ff.npy_bytes(np.eye(3)))


def write_split_files(folder):
    ds.write_images(folder / "images", views := ds.make_views(3, "a/{}.png", width=4, height=3))
    ds.write_colmap(folder / "sparse", views, binary=False)
    ds.write_file(folder / "sparse/test.txt", "a/1.png\n")
    ds.write_file(folder / "splits.json", '{"train": ["0", "2"], "test": ["1"]}')
    ds.write_file(folder / "a.tsv", "filename\tid\tsplit\n1.png\t4\ttest\n0.png\t\ttrain\n")


def colmap_writers(binary):
    return [partial(write_colmap, binary=binary, lens=lens) for lens in ("RADIAL", "OPENCV")]


DATASET_WRITERS = {
    "transforms": [
        *(partial(write_nerfstudio, lens=lens) for lens in small_capture.LENSES),
        write_companions,
        write_instant_ngp,
        write_blender,
        write_other_keys,
        partial(write_public, name="matrixcity"),
    ],
    "colmap-binary": colmap_writers(binary=True),
    "colmap-text": [*colmap_writers(binary=False), write_split_files],
    "nsvf": [write_nsvf, write_nsvf_with_own_cameras],
    "idr": [
        *(partial(write_idr, save=save) for save in (np.savez, np.savez_compressed)),
        write_idr_entries,
    ],
    "llff": [
        *(partial(write_llff, convert=c) for c in (np.array, np.float32, np.asfortranarray)),
        write_nex,
    ],
    "meganerf": [write_meganerf_entries, partial(write_public, name="meganerf")],
    "nerfies": [write_nerfies_with_points],
    **{
        name: [partial(write_public, name=name)]
        for name in ("eyeful", "sdfstudio", "neus2", "mvsnet", "polycam")
    },
}


def files_made_by(write):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder)
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in paths}


def bundle(files):
    """In the form that dataset.c unpacks."""
    return b"".join(b"\n==> %s\n%s" % (bytes(name), content) for name, content in files.items())


def written_by(program):
    return files_made_by(lambda folder: subprocess.run([program], cwd=folder, check=True)).values()


def store_seeds(build):
    stores = written_by(build / "fuzzers/write-store-seeds")
    return [store + bytes([kind]) for store in stores for kind in range(STREAM_KINDS)]


def jpeg_seeds():
    """Of every sampling, narrow and across a tile's edge, and one whose blocks are not kept."""
    images = [Image.fromarray(ds.noise(*size)) for size in [(19, 17), (4, 9), (259, 3)]]
    kinds = [("L", 0), ("RGB", 0), ("RGB", 1), ("RGB", 2)]
    settings = [{"quality": 100}, {"quality": 5, "progressive": True}, {"optimize": True}]
    return [
        *(
            pictures.encode(image.convert(mode), "JPEG", subsampling=subsampling, **options)
            for image in images
            for mode, subsampling in kinds
            for options in settings
        ),
        pictures.encode(images[0].convert("CMYK"), "JPEG"),
    ]


def torch_seeds():
    """Pickles alone: torch.c puts them into an archive."""
    camera = pf.meganerf_camera(views()[0])
    values = [camera, camera | {"more": [None, -1, 0.5, (True,)]}, tf.tensor(np.eye(3), "b1")]
    return [
        tf.entries(value, protocol)["archive/data.pkl"] for value in values for protocol in (2, 4)
    ]


def tiff_seeds(rgba):
    rgb, grey = Image.fromarray(rgba[..., :3]), rgba[..., 0]
    wide = ds.noise(7, 5, 4, np.uint16)
    by_pillow = [
        *((rgb, c) for c in ("raw", "tiff_lzw", "packbits", "jpeg")),
        (rgb.convert("YCbCr"), "jpeg"),
        *((rgb.convert("1"), c) for c in ("raw", "group3", "group4")),
        (rgb.quantize(16), "raw"),
        (Image.fromarray(rgba), "raw"),
        (rgb.convert("F"), "raw"),
    ]
    layouts = [{}, {"planar": True}, {"tile": 16}, {"order": ">", "big": True}]
    return [
        *(pictures.encode(image, "TIFF", compression=c) for image, c in by_pillow),
        *(pictures.tiff_bytes(pixels, **layout) for pixels in (rgba, wide) for layout in layouts),
        *(pictures.tiff_bytes(grey.astype(kind)) for kind in ("i2", "i4", "u4", "f8")),
        *(pictures.tiff_bytes(pixels, tags={338: [1], 274: [6]}) for pixels in (rgba, wide)),
        pictures.tiff_bytes(rgba[..., :2], tags={262: [0], 338: [0]}),
        pictures.tiff_bytes(grey, tags={256: [14], 258: [4], 262: [3], 320: list(range(48))}),
        pictures.tiff_bytes(grey, tags={317: [2]}),
    ]


def float_seeds(rgba):
    colors = dict(zip("RGBA", np.moveaxis(rgba, 2, 0), strict=True))
    passes = {"a.Combined." + name: np.float16(plane) for name, plane in colors.items()}
    channels = [
        colors,
        passes | {"a.Depth.Z": colors["R"]},
        dict.fromkeys("RGB", np.float16(colors["R"])),
        {"id": np.uint32(colors["R"])},
    ]
    pages = [Image.fromarray(plane) for plane in colors.values()]
    return [
        *(pictures.exr_bytes(each, zipped=on) for each in channels for on in (False, True)),
        pictures.exr_bytes(colors, tile=4),
        pictures.colmap_map_bytes(rgba[..., :3]),
        pictures.pfm_bytes(rgba[..., 0]),
        pictures.pfm_bytes(rgba[..., :3], order=">"),
        pictures.tiff_bytes(np.float16(np.dstack([rgba, rgba]))),
        pictures.encode(pages[0], "TIFF", save_all=True, append_images=pages[1:]),
    ]


def image_seeds():
    """Small, so that most mutations land in the headers."""
    rgba = ds.noise(7, 5, 4)
    rgb, grey = Image.fromarray(rgba[..., :3]), rgba[..., 0]
    encode, turned = pictures.encode, {"exif": pictures.exif(6)}
    return [
        *(ds.png_bytes(ds.noise(7, 5, n, kind)) for n in (1, 4) for kind in (np.uint8, np.uint16)),
        ds.png_bytes(rgba[..., :2], interlaced=True),
        encode(rgb.quantize(16), "PNG", bits=4, transparency=bytes(range(16))),
        *(encode(rgb, kind, **turned) for kind in ("PNG", "JPEG", "WEBP")),
        *(encode(rgb.convert(mode), "JPEG") for mode in ("L", "CMYK")),
        encode(rgb, "JPEG", progressive=True),
        *(encode(image, "WEBP", lossless=on) for image in (rgb, rgba) for on in (False, True)),
        *(pictures.npy_bytes(grey.astype(t)) for t in ("?", "u1", ">u2", "i4", "f2", "f4", "f8")),
        pictures.npy_bytes(np.asfortranarray(grey[..., None], np.float32)),
        *(pictures.npy_bytes(np.resize(rgba, shape)) for shape in [(5, 7, 9), (1, 3, 5, 7)]),
        *tiff_seeds(rgba),
        tf.wrapped("0.pt", tf.saved(tf.tensor(grey, "u1"))),
        *float_seeds(np.float32(rgba) / 7),
    ]


def main(build, out):
    seeds = {
        "store": store_seeds(build),
        "tile": written_by(build / "fuzzers/write-tile-seeds"),
        "jpeg": jpeg_seeds(),
        "ply": PLY_FILES.values(),
        "torch": torch_seeds(),
        "image": image_seeds(),
    }
    for target, writers in DATASET_WRITERS.items():
        seeds[target] = [bundle(files_made_by(write)) for write in writers]
    for target, inputs in seeds.items():
        for number, content in enumerate(inputs):
            ds.write_file(out / target / f"seed-{number}", content)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
