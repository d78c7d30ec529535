"""Views at other sizes, against Pillow itself."""

import dataclasses
import io

import numpy as np
import pytest
import rayfeed
from known_stores import camera_at, host

Image = pytest.importorskip("PIL.Image", reason="Pillow is not installed")

FILTERS = ("bicubic", "bilinear", "lanczos", "box")
WIDTH, HEIGHT = 531, 301  # three tiles by two
SIZES = [(133, 75), (443, 251), (800, 420), (531, 100), (177, 301), (700, 9), (3, 2), (1, 1)]
GREY, GREY_ALPHA, RGB, RGBA, JPEG, DEEP, MASKED = range(7)


def pillow(pixels, size, name="bicubic"):
    """As [height, width, channels]."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    return np.atleast_3d(image.resize(size, getattr(Image, name.upper())))


def color_of(pixels):
    return pixels[..., :3] if pixels.shape[-1] > 2 else pixels[..., [0, 0, 0]]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Noise with flat patches of the extremes, which make the filters overshoot."""
    random, path = np.random.RandomState(0), tmp_path_factory.mktemp("resize") / "kinds.rays"
    camera = dataclasses.replace(camera_at(0, WIDTH, HEIGHT), skew=0.5)

    def noise(channels, dtype=np.uint8):
        largest = np.iinfo(dtype).max
        pixels = random.randint(0, largest + 1, (HEIGHT, WIDTH, channels), dtype)
        pixels[40:90, 200:300], pixels[90:140, 230:330] = 0, largest
        return pixels

    with rayfeed.Writer(path) as writer:
        for channels in (1, 2, 3, 4):
            writer.add(noise(channels), camera)
        file = io.BytesIO()
        Image.fromarray(noise(3)).save(file, "JPEG")
        writer.add_jpeg(file.getvalue(), camera)
        writer.add(noise(3, np.uint16), camera)
        depth = random.uniform(1, 5, (HEIGHT, WIDTH)).astype(np.float32)
        writer.add(noise(3), camera, mask=random.rand(HEIGHT, WIDTH) > 0.002, depth=depth)
    return rayfeed.Store(path)


@pytest.fixture
def view(store, device):
    def read(index, **options):
        seen = store.view(index, device=device, arrays="dlpack", **options)
        return {name: host(array) for name, array in vars(seen).items() if hasattr(array, "shape")}

    return read


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("index", [GREY, GREY_ALPHA, RGB, RGBA, JPEG])
def test_8_bit_pixels_are_pillows(store, view, index, name):
    pixels = store.pixels(index).color
    for size in [*SIZES, (WIDTH, HEIGHT)]:
        ours, theirs = (
            view(index, size=size, filter=name, dtype="uint8"),
            pillow(pixels, size, name),
        )
        assert np.array_equal(ours["color"], color_of(theirs)), size
        assert np.all(ours["alpha"] == (theirs[..., -1] if store.images[index].has_alpha else 255))


def test_random_sizes_are_pillows_too(store, view):
    random, pixels = np.random.RandomState(1), store.pixels(RGB).color
    for name in FILTERS * 8:
        size = tuple(np.exp(random.uniform(0, 6.8, 2)).astype(int).tolist())
        ours = view(RGB, size=size, filter=name, dtype="uint8", fields=["color"])
        assert np.array_equal(ours["color"], pillow(pixels, size, name)), (size, name)


def test_floats_are_the_bytes_over_255(store, view):
    theirs = pillow(store.pixels(RGBA).color, (200, 100)).astype(np.float32) / np.float32(255)
    ours = view(RGBA, size=(200, 100))
    assert np.array_equal(np.dstack([ours["color"], ours["alpha"]]), theirs)


def test_without_premultiplying_the_colours_do_not_depend_on_alpha(store, view):
    pixels = store.pixels(RGBA).color
    ours = view(RGBA, size=(200, 100), premultiply=False, dtype="uint8")
    assert np.array_equal(ours["color"], pillow(pixels[..., :3], (200, 100)))
    assert np.array_equal(ours["alpha"], pillow(pixels, (200, 100))[..., 3])


def test_16_bit_images_keep_their_bits(store, view):
    """Pillow's floating-point resize neither rounds nor clips, so the filter must not overshoot."""
    red = store.pixels(DEEP).color[..., :1].astype(np.float32)
    ours = view(DEEP, size=(400, 200), filter="bilinear")["color"][..., :1] * 65535.0
    assert np.abs(ours - pillow(red, (400, 200), "bilinear")).max() < 1.1


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", SIZES[:5])
def test_a_pixel_is_ignored_if_any_that_it_is_made_of_is(store, view, size, name):
    def made_of(stored, resized):
        weights = pillow(np.eye(stored, dtype=np.float32)[..., None], (stored, resized), name)
        return (np.abs(weights[..., 0]) >= 2.0**-23).astype(np.float32)

    ignored = made_of(HEIGHT, size[1]) @ ~store.pixels(MASKED).mask @ made_of(WIDTH, size[0]).T
    mask = view(MASKED, size=size, filter=name)["mask"]
    assert np.array_equal(mask, ignored == 0)
    assert 0 < mask.mean() < 1


@pytest.mark.parametrize("size", SIZES)
def test_depth_is_that_under_the_centre(store, view, size):
    columns = (2 * np.arange(size[0]) + 1) * WIDTH // (2 * size[0])
    rows = (2 * np.arange(size[1]) + 1) * HEIGHT // (2 * size[1])
    stored = store.pixels(MASKED).depth
    assert np.array_equal(view(MASKED, size=size)["depth"], stored[rows][:, columns])


def test_sizes_are_rounded_as_the_trainers_round_them(store):
    def size(**options):
        camera = store.camera(RGB, **options)
        return camera.width, camera.height

    for factor in (1, 2, 3, 4, 8, 1.5, 0.4):
        assert size(factor=factor) == (round(WIDTH / factor), round(HEIGHT / factor))
        assert size(factor=factor, rounding="down") == (int(WIDTH / factor), int(HEIGHT / factor))
    assert size(factor=2) == (266, 150)  # both are halves
    for width in range(2, 700):
        scale = WIDTH / width
        assert size(width=width) == (int(WIDTH / scale), int(HEIGHT / scale))
        assert size(max_width=width) == (size(width=width) if width < WIDTH else (WIDTH, HEIGHT))


def test_the_camera_scales_to_match(store):
    stored, resized = store.images[RGB].camera, store.camera(RGB, size=(100, 200))
    assert np.allclose(resized.K, np.diag([100 / WIDTH, 200 / HEIGHT, 1]) @ stored.K, rtol=1e-14)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": (0, 10)}, "width in size is 0"),
        ({"size": (10, 0)}, "height in size is 0"),
        ({"size": (70000, 10)}, "from 1 to 65535"),
        ({"size": (65535, 65535)}, "at most 1073741824 pixels"),
        ({"size": 10}, r"give \(width, height\)"),
        ({"size": (10.5, 10)}, "must be an integer"),
        ({"width": 0}, "width is 0"),
        ({"width": 1}, "image 2: its 531x301 pixels would be resized to 1x0"),
        ({"max_width": -1}, "max_width is -1"),
        ({"factor": 0}, "above 0"),
        ({"factor": float("nan")}, "above 0"),
        ({"factor": float("inf")}, "finite"),
        ({"factor": 1e-300}, "would be resized to 5.31e"),
        ({"factor": 2, "width": 10}, "factor and width are given together"),
        ({"factor": 2, "downscale": 2}, "two sizes"),
        ({"width": 10, "rounding": "down"}, "only to a factor"),
        ({"downscale": 2, "filter": "lanczos"}, "takes no filter"),
        ({"factor": 2, "filter": "cubic"}, "bicubic, bilinear, lanczos, box"),
        ({"undistort": "best"}, "optimal, fisheye"),
        ({"channels": "middle"}, "last, first"),
        ({"dtype": "float16"}, "float32, uint8"),
    ],
)
def test_bad_choices_are_refused(store, options, words):
    with pytest.raises(rayfeed.ArgumentError, match=words):
        store.view(RGB, device="cpu", **options)


def test_a_misspelt_keyword_is_refused(store):
    with pytest.raises(TypeError, match=r"'factr'; .* size, factor, .* downscale"):
        store.camera(RGB, factr=2)
