"""packimages on the masks, depth maps and points that come with a transforms.json."""

import math
import struct

import datasets as ds
import numpy as np
import pytest
from PIL import Image

FISHEYE = {"camera_model": "OPENCV_FISHEYE"}


def write_frames(folder, frame_keys, **keys):
    """A view for each entry of frame_keys."""
    views = ds.make_views(len(frame_keys))
    ds.write_images(folder, views)
    frames = [ds.frame_of(view, **own) for view, own in zip(views, frame_keys, strict=True)]
    ds.write_json(folder / "transforms.json", frames, **ds.intrinsics_of(views[0]), **keys)
    return views


def test_mask_path(packer, tmp_path):
    masks = [ds.random_mask(seed=seed) for seed in range(2)]
    for index, mask in enumerate(masks):
        ds.write_mask(tmp_path / "masks" / f"m{index}.png", mask)
    listed = ["masks/m0.png", ".\\MASKS\\m1.PNG", "masks/m0", str(tmp_path / "masks/m1.png")]
    write_frames(tmp_path, [*({"mask_path": path} for path in listed), {}])
    result = packer.pack(tmp_path)
    assert "4 masks: black pixels are ignored" in result.stdout
    np.testing.assert_array_equal(packer.usable(), [*masks, *masks, np.ones((16, 24))])


def test_a_mask_saved_as_colour_jpeg(packer, tmp_path):
    mask = np.add.outer(np.arange(16), np.arange(24)) > 17
    Image.fromarray(mask).convert("RGB").save(tmp_path / "mask.jpg")
    write_frames(tmp_path, [{"mask_path": "mask.jpg"}])
    packer.pack(tmp_path)
    np.testing.assert_array_equal(packer.usable(), [mask])


def test_a_cropped_mask_is_refused(packer, tmp_path):
    ds.write_mask(tmp_path / "mask.png", ds.random_mask(20, 16))
    write_frames(tmp_path, [{"mask_path": "mask.png"}])
    assert "20x16" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    ("key", "flag"), [("mask_path", "--no-masks"), ("depth_file_path", "--no-depth")]
)
def test_a_listed_file_must_be_there(packer, tmp_path, key, flag):
    views = write_frames(tmp_path, [{}, {key: "gone/1.png"}])
    message = packer.refusal(tmp_path)
    assert all(part in message for part in ("frame 1", key, "gone/1.png", flag))
    packer.pack(tmp_path, "--skip-bad")
    packer.assert_views(views[:1])
    packer.pack(tmp_path, flag)
    packer.assert_views(views)


def test_masks_option_replaces_what_the_file_says(packer, tmp_path):
    write_frames(tmp_path, [{"mask_path": "gone/0.png"}], **FISHEYE, fisheye_crop_radius=7.0)
    ds.write_mask(tmp_path / "mine" / "0.png", ds.random_mask())
    packer.pack(tmp_path, "--masks", tmp_path / "mine")
    np.testing.assert_array_equal(packer.usable(), [ds.random_mask()])


def circle(width, height, radius):
    rows, columns = np.mgrid[:height, :width] + 0.5
    return np.hypot(columns - width / 2, rows - height / 2) <= radius


@pytest.mark.parametrize("model", ["OPENCV_FISHEYE", "FISHEYE624"])
def test_pixels_outside_a_fisheyes_circle_are_ignored(packer, tmp_path, model):
    mask, inside = ds.random_mask(), circle(24, 16, 9.3)
    ds.write_mask(tmp_path / "mask.png", mask)
    frames = [{}, {"mask_path": "mask.png"}]
    write_frames(tmp_path, frames, camera_model=model, fisheye_crop_radius=9.3)
    assert "2 images: pixels outside the fisheye's circle" in packer.pack(tmp_path).stdout
    np.testing.assert_array_equal(packer.usable(), [inside, inside & mask])
    packer.pack(tmp_path, "--invert-masks")
    np.testing.assert_array_equal(packer.usable(), [inside, inside & ~mask])
    packer.pack(tmp_path, "--no-masks")
    assert np.all(packer.usable())


def test_the_circle_shrinks_with_the_image(packer, tmp_path):
    write_frames(tmp_path, [{}], **FISHEYE, fisheye_crop_radius=9.3)
    packer.pack(tmp_path, "--downscale", 3)
    whole_blocks = circle(24, 16, 9.3)[:15].reshape(5, 3, 8, 3).all(axis=(1, 3))
    np.testing.assert_array_equal(packer.usable(), [whole_blocks])
    ds.write_images(tmp_path, ds.make_views(1, "images_2/{}.png", width=12, height=8))
    packer.pack(tmp_path, "--images", tmp_path / "images_2")
    np.testing.assert_array_equal(packer.usable(), [circle(12, 8, 9.3 / 2)])


def test_a_circle_counts_only_in_pixels_and_on_a_fisheye(packer, tmp_path):
    write_frames(tmp_path, [{}, {}], **FISHEYE, fisheye_crop_radius=0.45)
    (message,) = packer.pack(tmp_path).stderr.splitlines()
    assert '"fisheye_crop_radius" is 0.45, a fraction' in message
    assert np.all(packer.usable())
    write_frames(tmp_path, [{}], camera_model="OPENCV", fisheye_crop_radius=5)
    packer.pack(tmp_path)
    assert np.all(packer.usable())


def test_dynamic_masks_ignore_white(packer, tmp_path):
    write_frames(tmp_path, [{}, {}])
    mask = ds.random_mask()
    ds.write_mask(tmp_path / "images" / "dynamic_mask_1.png", mask)
    assert "1 mask: white pixels are ignored" in packer.pack(tmp_path).stdout
    np.testing.assert_array_equal(packer.usable(), [np.ones_like(mask), ~mask])
    packer.pack(tmp_path, "--invert-masks")
    np.testing.assert_array_equal(packer.usable()[1], mask)


def test_two_masks_for_one_image_are_refused(packer, tmp_path):
    write_frames(tmp_path, [{"mask_path": "mask.png"}])
    for name in ("mask.png", "images/dynamic_mask_0.png"):
        ds.write_mask(tmp_path / name, ds.random_mask())
    assert "two masks" in packer.refusal(tmp_path)


def test_masks_serve_smaller_copies_of_the_images(packer, tmp_path):
    write_frames(tmp_path, [{"mask_path": "masks/0.png"}, {}])
    ds.write_images(tmp_path, ds.make_views(2, "images_4/{}.png", width=6, height=4))
    mask = ds.random_mask(6, 4)
    for name in ("masks/0.png", "images/dynamic_mask_1.png"):
        ds.write_mask(tmp_path / name, mask.repeat(4, 0).repeat(4, 1))
    packer.pack(tmp_path, "--images", tmp_path / "images_4")
    np.testing.assert_array_equal(packer.usable(), [mask, ~mask])


@pytest.mark.parametrize("listed", ["images/0.png", "images/0"])
def test_alpha_beside_the_image(packer, tmp_path, listed):
    (view,) = write_frames(tmp_path, [{"file_path": listed}])
    alpha = ds.noise(24, 16, 1)
    ds.write_file(tmp_path / f"{listed}.alpha.png", ds.png_bytes(alpha))
    assert "sRGB" in packer.pack(tmp_path).stderr
    packer.assert_pixels([ds.as_rgba(np.dstack([view.pixels, alpha]))])


def assert_depth(packer, expected):
    rays = packer.rays(depth=True)
    wanted = np.array(expected)[rays["image"], rays["y"], rays["x"]]
    np.testing.assert_allclose(rays["depth"], wanted, rtol=1e-6)


def write_depth(path):
    steps = ds.noise(24, 16, 1, np.uint16)
    steps[0] = 0
    ds.write_file(path, ds.png_bytes(steps))
    return steps[..., 0].astype(float)


@pytest.mark.parametrize("keys", [{}, {"applied_scale": 0.25}])
def test_nerfstudio_depth_is_in_millimetres_before_applied_scale(packer, tmp_path, keys):
    steps = write_depth(tmp_path / "depth" / "0.png")
    floats = np.float32(steps / 7)
    np.save(tmp_path / "depth" / "1.npy", floats)
    frames = [
        {"depth_file_path": "depth\\0.PNG"},
        {"depth_file_path": "depth/1.npy"},
        {"depth_file_path": "depth/1.npy", "depth_unit_scale_factor": 2},
        {},
    ]
    write_frames(tmp_path, frames, camera_model="OPENCV", **keys)
    assert packer.pack(tmp_path).stderr == ""
    expected = np.array([steps / 1000, floats / 1000, 2 * floats, 0 * steps])
    assert_depth(packer, expected * keys.get("applied_scale", 1))


def test_instant_ngp_depth(packer, tmp_path):
    steps = write_depth(tmp_path / "0.depth.png")
    frames = [{"depth_path": "0.depth.png"}, {"depth_path": "1.depth.png"}]
    write_frames(tmp_path, frames, integer_depth_scale=0.02, scale=0.1)
    assert '"1.depth.png"' in packer.pack(tmp_path).stderr
    assert_depth(packer, [0.02 * steps, 0 * steps])

    write_frames(tmp_path, frames, integer_depth_scale=0.02, enable_depth_loading=False)
    assert "depth" not in packer.pack(tmp_path).stdout.replace(str(tmp_path), "")


def test_instant_ngp_depth_needs_a_scale(packer, tmp_path):
    steps = write_depth(tmp_path / "depth.png")
    write_frames(tmp_path, [{"depth_path": "depth.png"}] * 2)
    assert packer.pack(tmp_path).stderr.count("--depth-scale") == 1
    assert_depth(packer, [0 * steps] * 2)
    packer.pack(tmp_path, "--depth-scale", 0.5)
    assert_depth(packer, [0.5 * steps] * 2)


POSITIONS = [[0.5, -2.0, 1024.125], [-3.0, 0.0, 7.0]]
COLORS = [[0, 51, 255], [10, 32, 13]]
XYZ = "property {0} x\nproperty {0} y\nproperty {0} z\n"
RGB = "property {0} red\nproperty {0} green\nproperty {0} blue\n"
NORMALS = "property float nx\nproperty float ny\nproperty float nz\n"
FACES = "element face 1\nproperty list uchar int vertex_indices\n"


def ply_header(encoding, properties, before="", after=""):
    lines = f"format {encoding} 1.0\ncomment a test\n{before}element vertex 2\n{properties}{after}"
    return f"ply\n{lines}end_header\n".encode()


def ply_rows(layout, arrange=lambda position, color: (*position, *color)):
    rows = map(arrange, POSITIONS, COLORS)
    return b"".join(
        struct.pack(layout, *row) if layout else ds.text_line(*row).encode() for row in rows
    )


ASCII = ply_header("ascii", XYZ.format("float") + RGB.format("uint8")) + ply_rows(None)
BINARY = ply_header("binary_little_endian", XYZ.format("double") + RGB.format("uchar"))
BINARY += ply_rows("<3d3B")
PLY_FILES = {
    "nerfstudio": ASCII,
    "Notepad": b"\xef\xbb\xbf" + ASCII.replace(b"\n", b" \r\n\r\n"),
    "Open3D": BINARY,
    "COLMAP": ply_header(
        "binary_little_endian", XYZ.format("float") + NORMALS + RGB.format("uchar"), after=FACES
    )
    + ply_rows("<6f3B", lambda position, color: (*position, 0, 0, 1, *color))
    + struct.pack("<B3i", 3, 0, 1, 0),
    "faces first": ply_header(
        "binary_big_endian", RGB.format("float") + XYZ.format("float"), before=FACES
    )
    + struct.pack(">B3i", 3, 0, 1, 0)
    + ply_rows(">6f", lambda position, color: (*np.divide(color, 255), *position)),
}


def write_points(folder, content, **keys):
    ds.write_file(folder / "sparse_pc.ply", content)
    ds.write_transforms(folder, ds.make_views(1), ply_file_path=".\\Sparse_PC.ply", **keys)


@pytest.mark.parametrize("writer", PLY_FILES)
def test_points_from_ply(packer, tmp_path, writer):
    already_applied = [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]]
    write_points(tmp_path, PLY_FILES[writer], applied_transform=already_applied)
    assert packer.pack(tmp_path).stderr == ""
    expected = [(*point, []) for point in zip(POSITIONS, COLORS, strict=True)]
    assert packer.points() == expected


def test_points_without_colours_or_positions(packer, tmp_path):
    header = ply_header("binary_little_endian", XYZ.format("short").replace("short x", "float x"))
    write_points(
        tmp_path, header + struct.pack("<fhhfhh", math.nan, 0, 0, 1, -2, 3), applied_scale=2
    )
    assert "not at a finite position (1)" in packer.pack(tmp_path).stderr
    assert packer.points() == [([2, -4, 6], [128] * 3, [])]


def test_a_missing_ply_gets_a_warning(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(1), ply_file_path="gone.ply")
    assert "gone.ply" in packer.pack(tmp_path).stderr
    assert packer.info()["point_count"] == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a PLY"),
        (ASCII[: ASCII.index(b"end_header")], "ends within its header"),
        (BINARY[:-1], "truncated"),
        (BINARY.replace(b"vertex 2", b"vertex %d" % 2**60), "past the limit"),
        (ASCII.replace(b"vertex 2", b"vertex 3"), "truncated"),
        (ASCII.replace(b"float z", b"float w"), "no vertices with x, y and z"),
        (ASCII.replace(b"float z", b"half z"), 'line 7: the type "half"'),
        (ASCII.replace(b"0.5", b"0,5"), '"0,5"'),
        (ASCII.replace(b"0.5", b"0.5 1"), "more values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_ply_is_refused(packer, tmp_path, content, cause):
    write_points(tmp_path, content)
    message = packer.refusal(tmp_path)
    assert "sparse_pc.ply" in message
    assert cause in message
