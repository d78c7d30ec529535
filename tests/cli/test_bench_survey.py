"""rayfeed-bench survey."""

import json
import resource
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def survey(run, tmp_path):
    """survey(views, size, *options) writes survey.rays, and returns what `info` says of it."""

    def make(views, size, *options):
        store = tmp_path / "survey.rays"
        run("rayfeed-bench", "survey", "-o", store, "--views", views, "--size", size, *options)
        return json.loads(run("rayfeed", "info", store, "--json").stdout)

    return make


@dataclass
class Pinhole:
    rotation: np.ndarray
    position: np.ndarray
    focal: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, image):
        camera = image["camera"]
        pose = np.array(camera["camera_to_world"])
        focal, centre = np.array([[camera["fx"], camera["fy"]], [camera["cx"], camera["cy"]]])
        return cls(pose[:, :3], pose[:, 3], focal, centre)

    def at_height(self, pixels, height):
        """Where the rays through the pixels [..., 2] cross the level planes `height` [...]."""
        plane = (pixels + 0.5 - self.centre) / self.focal
        directions = np.concatenate([plane, np.ones_like(plane[..., :1])], -1) @ self.rotation.T
        distance = (height - self.position[2]) / directions[..., 2]
        return self.position + distance[..., None] * directions

    def project(self, points):
        local = (points - self.position) @ self.rotation
        return local[..., :2] / local[..., 2:] * self.focal + self.centre - 0.5


def look_up(picture, pixels):
    """Bilinear, and NaN outside the picture."""
    inside = ((pixels >= 0) & (pixels < np.array(picture.shape[1::-1]) - 1)).all(-1, keepdims=True)
    share, corner = np.modf(np.where(inside, pixels, 0))
    x, y = np.moveaxis(corner.astype(int), -1, 0)
    across, down = share[..., :1], share[..., 1:]
    upper = picture[y, x] * (1 - across) + picture[y, x + 1] * across
    lower = picture[y + 1, x] * (1 - across) + picture[y + 1, x + 1] * across
    return np.where(inside, upper * (1 - down) + lower * down, np.nan)


def test_a_test_view_reprojects_into_a_training_view(run, survey, tmp_path):
    """Stereo: each patch has a height within the bounds at which both views show the same."""
    info = survey(1, "701x523", "--test-views", 1)
    run("rayfeed", "export", tmp_path / "survey.rays", "-o", tmp_path / "views")
    cameras = [Pinhole.of(image) for image in info["images"]]
    pictures = [
        np.asarray(Image.open(tmp_path / "views" / image["name"]), float)
        for image in info["images"]
    ]
    low, high = np.array(info["scene"]["bounds_min"]), np.array(info["scene"]["bounds_max"])
    heights = np.linspace(low[2], high[2], 200)

    window = np.mgrid[-3:4, -3:4].reshape(2, -1).T
    patches = np.mgrid[3:697:33, 3:519:33].reshape(2, -1).T[:, None] + window
    points = cameras[1].at_height(patches, heights[:, None, None])
    differences = look_up(pictures[0], cameras[0].project(points)) - look_up(pictures[1], patches)
    errors = np.sqrt((differences**2).mean(axis=(2, 3)))  # [height, patch]
    shared = ~np.isnan(errors).any(axis=0)
    errors, points = errors[:, shared], points[:, shared]

    assert shared.sum() > 100
    assert np.median(errors.min(axis=0)) < 3
    assert errors.min(axis=0).max() < 6
    assert np.median(errors, axis=1).min() > 6, "a level plane explains the views"
    found = points[errors.argmin(axis=0), np.arange(shared.sum())]
    assert np.ptp(found[..., 2]) > 0.5 * (high[2] - low[2])


def test_views_of_a_large_survey_overlap_and_fill_its_bounds(survey):
    info = survey(4000, "16x9")
    low, high = np.array(info["scene"]["bounds_min"]), np.array(info["scene"]["bounds_max"])
    cameras = [Pinhole.of(image) for image in info["images"]]
    corners = np.array([[0, 0], [15, 0], [0, 8], [15, 8]])
    # The ground lies somewhere between these two planes.
    reach = np.array([[c.at_height(corners, z)[:, :2] for z in (low[2], high[2])] for c in cameras])
    assert (reach.max(axis=1) > low[:2]).all()
    assert (reach.min(axis=1) < high[:2]).all()
    assert (reach.min(axis=(0, 1, 2)) < low[:2]).all()
    assert (reach.max(axis=(0, 1, 2)) > high[:2]).all()

    def sightings(points):
        pixels = np.array([camera.project(points) for camera in cameras[:4000]])
        return (np.abs(pixels - [7.5, 4]) < [8, 4.5]).all(axis=-1).sum(axis=0)

    anywhere = np.random.default_rng(0).uniform(low, high, (500, 3))
    assert 0.01 < sightings(anywhere).mean() / 4000 < 0.02
    tested = np.concatenate([camera.at_height(corners, 0) for camera in cameras[4000:]])
    assert sightings(tested).min() > 20

    tilts = np.degrees(np.arccos([-camera.rotation[2, 2] for camera in cameras]))
    assert tilts.min() < 2
    assert 18 < tilts.max() <= 20


def test_it_compresses_like_photographs(survey):
    info = survey(2, "1920x1080", "--test-views", 0)
    assert 0.9 < info["file_bytes"] / info["pixel_count"] < 1.2


def test_a_jpeg_survey_is_the_lossless_one_through_libjpeg(run, tmp_path):
    summaries = {}
    for name, options in {"lossless": [], "jpeg": ["--jpeg", 92]}.items():
        store = tmp_path / f"{name}.rays"
        sizes = ["--views", 1, "--test-views", 0, "--size", "1920x1080"]
        summaries[name] = run("rayfeed-bench", "survey", "-o", store, *sizes, *options).stdout
        run("rayfeed", "export", store, "-o", tmp_path / name)
    (image,) = json.loads(run("rayfeed", "info", store, "--json").stdout)["images"]
    assert (image["name"], image["codec"]) == ("train/0000000.jpg", "jpeg")

    file = tmp_path / "view.jpg"
    Image.open(tmp_path / "lossless/train/0000000.png").save(file, quality=92, subsampling="4:2:0")
    assert np.array_equal(Image.open(tmp_path / "jpeg/train/0000000.png"), Image.open(file))
    pixel_bytes = file.stat().st_size / (1920 * 1080)
    assert f"JPEG files take {pixel_bytes:.3f} bytes a pixel" in summaries["jpeg"]
    assert "JPEG" not in summaries["lossless"]
    assert 0.27 < pixel_bytes < 0.33


@pytest.mark.parametrize("kind", [[], ["--jpeg", 50]], ids=str)
def test_the_bytes_follow_the_seed_and_not_the_threads(survey, tmp_path, kind):
    def contents(*options):
        survey(30, "96x54", *kind, *options)
        return (tmp_path / "survey.rays").read_bytes()

    assert contents("--threads", 1) == contents("--threads", 7) != contents("--seed", 1)


@pytest.mark.parametrize(
    ("width", "height", "test_views"), [(1, 1, 0), (1, 900, 1), (900, 1, 2), (65, 33, 5)]
)
def test_test_views_follow_the_training_views(run, survey, tmp_path, width, height, test_views):
    images = survey(3, f"{width}x{height}", "--test-views", test_views)["images"]
    assert [image["split"] for image in images] == ["train"] * 3 + ["test"] * test_views
    assert {(image["width"], image["height"]) for image in images} == {(width, height)}
    assert len({tuple(Pinhole.of(image).position) for image in images}) == len(images)
    run("rayfeed", "verify", tmp_path / "survey.rays")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "-o STORE is missing"),
        (["a.rays"], "'a.rays' belongs to no option"),
        (["-o", "a.rays", "--views", "0"], "--views takes"),
        (["-o", "a.rays", "--views", "4294967295"], "at most 4194304"),
        (["-o", "a.rays", "--size", "640"], "such as 1920x1080"),
        (["-o", "a.rays", "--size", "0x480"], "such as 1920x1080"),
        (["-o", "a.rays", "--size", "640x480x3"], "such as 1920x1080"),
        (["-o", "a.rays", "--size", "65536x1"], "at most 65535"),
        (["-o", "a.rays", "--size", "40000x40000"], "2^30"),
        (["-o", "a.rays", "--jpeg", "0"], "from 1 to 100"),
        (["-o", "a.rays", "--jpeg", "101"], "from 1 to 100"),
        (["-o", "a.rays", "--jpeg", "90", "--size", "65501x1"], "at most 65500"),
    ],
)
def test_bad_usage_is_refused(run, tmp_path, options, message):
    assert message in run("rayfeed-bench", "survey", *options, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_nothing_behind(run, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    options = ["-o", tmp_path / "a.rays", "--views", 100, "--size", "320x180"]
    result = run("rayfeed-bench", "survey", *options, status=1, preexec_fn=limit_file_size)
    assert "a.rays" in result.stderr
    assert not list(tmp_path.iterdir())
