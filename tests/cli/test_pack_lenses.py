"""Every lens, from a dataset's files to the rays that a trainer gets, on each back end."""

import importlib
import os

import datasets as ds
import numpy as np
import pytest

WIDTH, HEIGHT = 64, 48
ONE_FOCAL = [50.0, 31.0, 25.5]
TWO_FOCALS = [50.0, 53.0, 31.0, 25.5]

# Each model's coefficients under COLMAP's names, in its order. No two are alike.
RADIAL = {"k1": 0.11, "k2": -0.07}
DECENTERED = RADIAL | {"p1": 0.013, "p2": -0.021}
TERMS = {
    "SIMPLE_PINHOLE": {},
    "PINHOLE": {},
    "SIMPLE_RADIAL": {"k1": -0.12},
    "RADIAL": RADIAL,
    "OPENCV": DECENTERED,
    "OPENCV_FISHEYE": RADIAL | {"k3": 0.05, "k4": -0.03},
    "FULL_OPENCV": DECENTERED | {"k3": 0.05, "k4": 0.2, "k5": -0.1, "k6": 0.15},
    "FOV": {"omega": 0.9},
    "SIMPLE_RADIAL_FISHEYE": {"k1": -0.09},
    "RADIAL_FISHEYE": RADIAL,
    "THIN_PRISM_FISHEYE": DECENTERED | {"k3": 0.05, "k4": -0.03, "sx1": 0.017, "sy1": -0.009},
    "RAD_TAN_THIN_PRISM_FISHEYE": RADIAL
    | {"k3": 0.05, "k4": -0.03, "k5": 0.06, "k6": -0.02, "p0": 0.013, "p1": -0.021}
    | {"s0": 0.017, "s1": -0.009, "s2": -0.015, "s3": 0.011},
    "SIMPLE_DIVISION": {"k": -0.2},
    "DIVISION": {"k": 0.15},
    "SIMPLE_FISHEYE": {},
    "FISHEYE": {},
    "EUCM": {"alpha": 0.6, "beta": 1.1},
    "EQUIRECTANGULAR": {},
}


@pytest.fixture(scope="session")
def pycolmap():
    if os.environ.get("RAYFEED_REQUIRE_PYCOLMAP"):
        return importlib.import_module("pycolmap")
    return pytest.importorskip("pycolmap", "4.1", reason="pycolmap is not installed")


def intrinsics_for(model):
    if model == "EQUIRECTANGULAR":
        return [WIDTH, HEIGHT]
    return ONE_FOCAL if model.startswith(("SIMPLE", "RADIAL")) else TWO_FOCALS


def parameters_for(model):
    return [*intrinsics_for(model), *TERMS[model].values()]


def pack_colmap(packer, folder, models, parameters, binary=True):
    views = ds.make_views(len(models), "{:02}.png", width=WIDTH, height=HEIGHT)
    ds.write_images(folder / "images", views)
    ds.write_colmap(folder / "sparse", views, binary, models, lens_parameters=parameters)
    assert packer.pack(folder).stderr == ""
    return views


def pack_every_colmap_lens(packer, folder, binary=True):
    parameters = [parameters_for(model) for model in TERMS]
    return pack_colmap(packer, folder, [*TERMS], parameters, binary)


def pack_transforms(packer, folder, **keys):
    """One view. Returns it and the warnings."""
    view = ds.make_view("a.png", WIDTH, HEIGHT)
    ds.write_images(folder, [view])
    ds.write_json(folder / "transforms.json", [ds.frame_of(view)], **keys)
    return view, packer.pack(folder).stderr


def in_camera(rays, view, index=0):
    """An image's pixel centres, and their directions in OpenCV's axes."""
    own = rays[rays["image"] == index]
    directions = own["direction"].astype(np.float64) @ view.camera_to_world[:3, :3]
    return np.c_[own["x"], own["y"]] + 0.5, directions


def all_pixels():
    return np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))) + 0.5


@pytest.mark.parametrize("binary", [True, False], ids=["binary", "text"])
def test_every_model_agrees_with_pycolmap(packer, tmp_path, device, pycolmap, binary):
    assert [*TERMS] == ds.COLMAP_LENSES
    views = pack_every_colmap_lens(packer, tmp_path, binary)
    rays = packer.rays(device=device)
    for index, model in enumerate(TERMS):
        camera = pycolmap.Camera(
            model=model, width=WIDTH, height=HEIGHT, params=parameters_for(model)
        )
        assert int(camera.model) == ds.COLMAP_LENS_IDS[model]
        pixels, directions = in_camera(rays, views[index], index)
        assert len(pixels) == WIDTH * HEIGHT, model
        assert np.abs(directions - camera.cam_ray_from_img(pixels)).max() < 5e-6, model
        assert np.abs(pixels - camera.img_from_cam(directions)).max() < 1e-3, model


def test_models_that_pycolmap_writes(packer, tmp_path, pycolmap):
    """With its rigs and frames beside them."""
    pack_every_colmap_lens(packer, tmp_path)
    expected = packer.rays()
    model = pycolmap.Reconstruction(tmp_path / "sparse")
    for write in (model.write_binary, model.write_text):
        folder = tmp_path / write.__name__
        folder.mkdir()
        write(folder)
        packer.pack(folder, "--images", tmp_path / "images")
        np.testing.assert_allclose(packer.rays()["direction"], expected["direction"], atol=1e-6)


def transforms_keys(model):
    if model == "EQUIRECTANGULAR":
        return {"camera_model": model, "fl_x": WIDTH / 2, "fl_y": HEIGHT}
    *focals, cx, cy = intrinsics_for(model)
    keys = {"camera_model": model, "fl_x": focals[0], "fl_y": focals[-1], "cx": cx, "cy": cy}
    if model == "RAD_TAN_THIN_PRISM_FISHEYE":
        return keys | {"camera_model": "FISHEYE624", "distortion_params": [*TERMS[model].values()]}
    return keys | TERMS[model]


def test_camera_model_means_what_it_does_in_colmap(packer, tmp_path, device):
    views = pack_every_colmap_lens(packer, tmp_path)
    expected = packer.rays(device="cpu")
    frames = [
        ds.frame_of(view, **transforms_keys(model))
        for view, model in zip(views, TERMS, strict=True)
    ]
    ds.write_json(tmp_path / "images" / "transforms.json", frames, camera_model="OPENCV")
    assert packer.pack(tmp_path / "images").stderr == ""
    actual = packer.rays(device=device)
    np.testing.assert_allclose(actual["direction"], expected["direction"], atol=1e-6)


def project_fisheye(directions, radial, tangential=(0, 0)):
    """To the plane of focal length 1, at any angle."""
    off_axis = np.hypot(*directions[:, :2].T)
    angle = np.arctan2(off_axis, directions[:, 2])
    u, v = directions[:, :2].T * angle / off_axis
    s = angle**2
    gain = np.polynomial.polynomial.polyval(s, (1, *radial))
    p1, p2 = tangential
    return np.c_[
        u * gain + 2 * p1 * u * v + p2 * (s + 2 * u * u),
        v * gain + 2 * p2 * u * v + p1 * (s + 2 * v * v),
    ]


@pytest.mark.parametrize(
    ("model", "radial", "last_radius"),
    [
        ("FISHEYE", (), np.pi),
        ("OPENCV_FISHEYE", (0.01, -0.001, 0, 0), np.pi * (1 + 0.01 * np.pi**2 - 0.001 * np.pi**4)),
        ("OPENCV_FISHEYE", (-1 / 12, 0, 0, 0), 4 / 3),  # folds back at 2 radians
        ("RAD_TAN_THIN_PRISM_FISHEYE", (-1 / 12, *[0] * 11), 4 / 3),
    ],
)
def test_fisheye_beyond_180_degrees(packer, tmp_path, device, model, radial, last_radius):
    focal, center = 22 / last_radius, (WIDTH / 2, HEIGHT / 2)
    (view,) = pack_colmap(packer, tmp_path, [model], [[focal, focal, *center, *radial]])
    pixels, directions = in_camera(packer.rays(device=device), view)
    assert np.abs(focal * project_fisheye(directions, radial) + center - pixels).max() < 1e-3
    assert (directions[:, 2] < -0.1).sum() > 50

    radius = np.linalg.norm(all_pixels() - center, axis=2)
    (usable,) = packer.usable()
    assert usable.sum() == len(pixels)
    assert usable[radius < 21.9].all()
    assert not usable[radius > 22].any()


def test_eucm_has_no_rays_outside_its_circle(packer, tmp_path, device):
    alpha, beta, focal, center = 0.7, 1.1, 14.0, (WIDTH / 2, HEIGHT / 2)
    (view,) = pack_colmap(packer, tmp_path, ["EUCM"], [[focal, focal, *center, alpha, beta]])
    pixels, directions = in_camera(packer.rays(device=device), view)
    x, y, z = directions.T
    distance = alpha * np.sqrt(beta * (x * x + y * y) + z * z) + (1 - alpha) * z
    assert np.abs(focal * np.c_[x, y] / distance[:, None] + center - pixels).max() < 1e-3
    assert z.min() < -0.2
    radius = np.linalg.norm(all_pixels() - center, axis=2) / focal
    assert len(pixels) == ((2 * alpha - 1) * beta * radius**2 <= 1).sum()


@pytest.mark.parametrize(
    ("keys", "tangential", "warning"),
    [
        ({"camera_model": "OPENCV_FISHEYE", "p1": 0.01, "p2": -0.02}, (0.01, -0.02), None),
        ({"is_fisheye": True}, (0, 0), None),
        ({"is_fisheye": True, "p1": 0, "p2": 0}, (0, 0), "takes p1 and p2 for k3 and k4"),
    ],
)
def test_fisheye_in_transforms(packer, tmp_path, device, keys, tangential, warning):
    terms = TERMS["OPENCV_FISHEYE"]
    view, warnings = pack_transforms(packer, tmp_path, fl_x=45, **terms, **keys)
    assert warning in warnings if warning else warnings == ""
    pixels, directions = in_camera(packer.rays(device=device), view)
    landed = 45 * project_fisheye(directions, terms.values(), tangential) + (32, 24)
    assert np.abs(landed - pixels).max() < 1e-3


def test_a_fisheye_without_distortion_is_no_pinhole(packer, tmp_path):
    view, warnings = pack_transforms(packer, tmp_path, fl_x=20, is_fisheye=True, k1=0)
    assert "for a pinhole" in warnings
    pixels, directions = in_camera(packer.rays(), view)
    assert np.abs(20 * project_fisheye(directions, ()) + (32, 24) - pixels).max() < 1e-3


@pytest.mark.parametrize(
    ("keys", "degrees_per_pixel", "center"),
    [
        ({"fl_x": 32, "fl_y": 48, "k1": 0.3}, (360 / 64, 180 / 48), (32, 24)),
        ({"fl_x": 90, "cx": 10, "cy": 30}, (2, 2), (10, 30)),
        ({"fl_x": 64, "fl_y": 96, "w": 128, "h": 96}, (360 / 64, 180 / 48), (32, 24)),
        ({}, (360 / 64, 180 / 48), (32, 24)),
        ({"latlong": True, "fl_x": 500, "cx": 3}, (360 / 64, 180 / 48), (32, 24)),
    ],
)
def test_panoramas(packer, tmp_path, device, keys, degrees_per_pixel, center):
    """In the pose's own axes the middle looks along -z, the right along +x and the top along +y."""
    model = {} if "latlong" in keys else {"camera_model": "EQUIRECTANGULAR"}
    view, _ = pack_transforms(packer, tmp_path, **model, **keys)
    rays = packer.rays(device=device)
    x, y, z = (rays["direction"] @ np.array(ds.frame_of(view)["transform_matrix"])[:3, :3]).T
    rightward, downward = np.degrees([np.arctan2(x, -z), -np.arctan2(y, np.hypot(x, z))])
    landed = np.c_[rightward, downward] / degrees_per_pixel + center
    assert len(rays) == WIDTH * HEIGHT
    assert np.abs(landed - np.c_[rays["x"], rays["y"]] - 0.5).max() < 1e-3


def test_latlong_false_is_no_panorama(packer, tmp_path):
    view, warnings = pack_transforms(packer, tmp_path, fl_x=30, latlong=False)
    assert "even where it is false" in warnings
    packer.assert_views([view])


@pytest.mark.parametrize("key", ["skew", "sk_x"])
@pytest.mark.parametrize("shrink", [1, 2])
def test_skew(packer, tmp_path, device, key, shrink):
    stated = {"w": WIDTH, "h": HEIGHT, "fl_x": 50, "fl_y": 53, "cx": 31, "cy": 20, key: 4}
    view, _ = pack_transforms(
        packer, tmp_path, k1=0.1, **{name: shrink * value for name, value in stated.items()}
    )
    pixels, directions = in_camera(packer.rays(device=device), view)
    plane = directions[:, :2] / directions[:, 2:]
    plane *= 1 + 0.1 * (plane**2).sum(axis=1, keepdims=True)
    assert np.abs(plane @ np.array([[50, 4], [0, 53]]).T + (31, 20) - pixels).max() < 1e-3


@pytest.mark.parametrize(("model", "key"), [("FOV", "omega"), ("DIVISION", "k"), ("EUCM", "beta")])
def test_a_lens_needs_its_parameters(packer, tmp_path, model, key):
    ds.write_transforms(tmp_path, ds.make_views(1), camera_model=model, alpha=0.5)
    assert f'has no "{key}"' in packer.refusal(tmp_path)


def rays_through(rays, size, points):
    """Origin and directions at any points of one image, interpolated between its pixels."""
    grid = np.full((size[1], size[0], 3), np.nan)
    grid[rays["y"], rays["x"]] = rays["direction"]
    corner = np.clip(np.floor(points - 0.5), 0, np.subtract(size, 2)).astype(int)
    (x, y), (right, down) = corner.T, (points - 0.5 - corner).T[..., None]
    upper = grid[y, x] * (1 - right) + grid[y, x + 1] * right
    lower = grid[y + 1, x] * (1 - right) + grid[y + 1, x + 1] * right
    return rays["origin"][0], upper * (1 - down) + lower * down


@pytest.mark.parametrize(
    ("dataset", "model", "images"),
    [
        ("colmap_llff_71", "sparse/0", "images"),
        ("colmap_opencv_bin_txt", "colmap_sparse/0", "fotos"),
        ("colmap_opencv_bin_txt", "colmap_text", "fotos"),
    ],
)
def test_the_ray_through_a_keypoint_passes_its_point(
    packer, real_data, tmp_path, device, pycolmap, dataset, model, images
):
    """It misses by no more than the model's own reprojection error."""
    reconstruction = pycolmap.Reconstruction(real_data / dataset / model)
    registered = sorted(reconstruction.images.values(), key=lambda image: image.name)
    chosen = registered[:: len(registered) // 3][:3]
    (tmp_path / "few").mkdir()
    for image in chosen:
        (tmp_path / "few" / image.name).symlink_to(real_data / dataset / images / image.name)
    packer.pack(real_data / dataset / model, "--images", tmp_path / "few", "--skip-bad")
    rays = packer.rays(device=device)

    for index, (image, stored) in enumerate(zip(chosen, packer.info()["images"], strict=True)):
        seen = [point for point in image.points2D if point.has_point3D()]
        keypoints = np.array([point.xy for point in seen])
        points = np.array([reconstruction.points3D[point.point3D_id].xyz for point in seen])
        size = (stored["width"], stored["height"])
        scale = np.divide(size, (image.camera.width, image.camera.height))
        origin, directions = rays_through(rays[rays["image"] == index], size, keypoints * scale)
        sight = (points - origin) / np.linalg.norm(points - origin, axis=1, keepdims=True)
        miss_px = np.linalg.norm(directions - sight, axis=1) * image.camera.focal_length_x
        reprojected = np.array([image.project_point(point) for point in points])
        own_error_px = np.linalg.norm(reprojected - keypoints, axis=1)
        print(f"{image.name}: {len(seen)} keypoints, median miss {np.median(miss_px):.2f} px")
        assert (miss_px <= 1.05 * own_error_px + 0.02).all(), image.name
        assert np.median(miss_px) < 2
