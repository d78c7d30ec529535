"""Undistorted views, against the OpenCV calls that the trainers make."""

import dataclasses

import cv2
import numpy as np
import pytest
import rayfeed
from PIL import Image

pytestmark = pytest.mark.skipif(
    not cv2.__version__.startswith("4."),
    reason="the trainers pin OpenCV 4, and later releases interpolate more finely",
)

WIDTH, HEIGHT = 801, 602
PERSPECTIVES = [
    (-0.2, 0.05),
    (0.11, -0.03, 0.002, -0.001),
    (-0.3, 0.1, 0.001, 0.002, -0.01, 0.02, 0.01, 0.003),
]
FISHEYES = [(-0.04, 0.003, 0, 0), (0.2, 0.05, -0.01, 0.002), (0.6, -0.5, 0, 0), (0, 0, 0, 0)]
FACTORS = [1, 3]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Noise, in which a sample taken 1/32 of a pixel off shows."""
    path = tmp_path_factory.mktemp("undistortion") / "noise.rays"
    pixels = np.random.RandomState(0).randint(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
    with rayfeed.Writer(path) as writer:
        writer.add(pixels, rayfeed.Camera(WIDTH, HEIGHT, 503.7, 498.2, 409.3, 295.6))
    return rayfeed.Store(path)


class Case:
    """The resized image with its K, and our undistorted view of it."""

    def __init__(self, store, device, lens, terms, factor, undistort):
        camera = dataclasses.replace(store.images[0].camera, lens=lens, distortion=terms)
        resized = store.camera(0, camera=camera, factor=factor)
        self.size, self.K = (resized.width, resized.height), resized.K
        self.terms = np.float32([*terms, 0, 0][: max(len(terms), 4)])
        self.image = np.array(Image.fromarray(store.pixels(0).color).resize(self.size))
        options = {"camera": camera, "factor": factor, "undistort": undistort, "dtype": "uint8"}
        self.view = store.view(0, device=device, arrays="torch", **options)
        self.color_alone = store.view(
            0, fields="color", device=device, arrays="torch", **options
        ).color

    def assert_view_is(self, image, K):
        assert np.array_equal(np.dstack([self.view.color.cpu(), self.view.alpha.cpu()]), image)
        assert np.array_equal(self.color_alone.cpu(), image[..., :3])
        assert np.allclose(self.view.camera.K, K, rtol=1e-11, atol=0)


def moved(K, x, y):
    return K + np.array([[0, 0, x], [0, 0, y], [0, 0, 0]], K.dtype)


@pytest.mark.parametrize("factor", FACTORS)
@pytest.mark.parametrize("terms", PERSPECTIVES)
@pytest.mark.parametrize("undistort", ["optimal", "fisheye", "gsplat", "nerfstudio"])
def test_a_perspective_lens_gets_the_optimal_camera(store, device, undistort, terms, factor):
    case = Case(store, device, "opencv", terms, factor, undistort)
    half = 0 if undistort == "gsplat" else 0.5
    K = moved(case.K.astype("f4" if undistort == "nerfstudio" else "f8"), -half, -half)
    new, (x, y, width, height) = cv2.getOptimalNewCameraMatrix(K, case.terms, case.size, 0)
    if undistort == "nerfstudio":
        image = cv2.undistort(case.image, K, case.terms, None, new)
    else:
        maps = cv2.initUndistortRectifyMap(K, case.terms, None, new, case.size, cv2.CV_32FC1)
        image = cv2.remap(case.image, *maps, cv2.INTER_LINEAR)
    case.assert_view_is(image[y : y + height, x : x + width], moved(new, half - x, half - y))


@pytest.mark.parametrize("factor", FACTORS)
@pytest.mark.parametrize("terms", FISHEYES[:2])
@pytest.mark.parametrize("undistort", ["optimal", "nerfstudio"])
def test_a_fisheye_gets_the_pinhole_of_balance_0(store, device, undistort, terms, factor):
    case = Case(store, device, "fisheye", terms, factor, undistort)
    K, same = (
        moved(case.K.astype("f4" if undistort == "nerfstudio" else "f8"), -0.5, -0.5),
        np.eye(3),
    )
    estimate = cv2.fisheye.estimateNewCameraMatrixForUndistortRectify
    new = estimate(K, case.terms, case.size, same, balance=0)
    maps = cv2.fisheye.initUndistortRectifyMap(K, case.terms, same, new, case.size, cv2.CV_32FC1)
    case.assert_view_is(cv2.remap(case.image, *maps, cv2.INTER_LINEAR), moved(new, 0.5, 0.5))
    assert case.view.camera.lens == "pinhole"


@pytest.mark.parametrize("factor", FACTORS)
@pytest.mark.parametrize("terms", FISHEYES)
@pytest.mark.parametrize("undistort", ["fisheye", "gsplat"])
def test_a_fisheye_becomes_an_ideal_one(store, device, undistort, terms, factor):
    case = Case(store, device, "fisheye", terms, factor, undistort)
    size, focal = np.array(case.size), case.K.diagonal()[:2]
    centre = case.K[:2, 2] - (0 if undistort == "gsplat" else 0.5)
    angles = (np.dstack(np.meshgrid(*map(np.arange, size))) - centre) / focal
    gain = np.polyval([*case.terms[::-1].tolist(), 1], (angles**2).sum(-1, keepdims=True))
    source = np.float32(angles * gain * focal + (size // 2 if undistort == "gsplat" else centre))
    mask = ((source > 0) & (source < size - 1)).all(-1)
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    kept = np.s_[y : y + height, x : x + width]
    image = cv2.remap(case.image, source, None, cv2.INTER_LINEAR)
    case.assert_view_is(image[kept], moved(case.K, -x, -y))
    assert (case.view.camera.lens, case.view.camera.distortion) == ("fisheye", ())
    assert np.array_equal(case.view.mask.cpu(), mask[kept])
