"""A stream with a region, against every ray of the capture."""

import numpy as np
import pytest
import rayfeed
from golden_files import open_stream
from jpeg_pictures import through_jpeg, write_mixed_store
from known_stores import host

WIDTH, HEIGHT, COUNT = 1100, 12, 24

# Turns, mirrors, doubles and moves the world.
TRANSFORM = np.array([[0, 2, 0, 5], [2, 0, 0, -7], [0, 0, 2, 1]], float)
BOX = (13, -1, 2.5, 15.5, 1, 3.5)


def picture(index):
    """A low image of five tiles, from a row of cameras that look along z."""
    pose = np.eye(4)
    pose[:3, 3] = index / 2 - 3, 4.5, -5
    camera = rayfeed.Camera(WIDTH, HEIGHT, 900, 900, WIDTH / 2, HEIGHT / 2, camera_to_world=pose)
    color = np.indices((HEIGHT, WIDTH, 1))[1] // 8 + index
    mask = np.indices((HEIGHT, WIDTH))[1] % 300 > 20 if index % 4 == 0 else None
    return {"color": color.astype(np.uint8), "camera": camera, "mask": mask, "name": f"{index}.png"}


@pytest.fixture(scope="module", params=["levels", "jpeg"])
def store(request, tmp_path_factory):
    pictures = map(picture, range(COUNT))
    if request.param == "jpeg":
        pictures = (through_jpeg(each, quality=100) for each in pictures)
    return write_mixed_store(tmp_path_factory.mktemp("regions") / "row.rays", pictures)


def open_region(kind, store, region=BOX, **options):
    return open_stream(kind, store, region=region, **{"transform": TRANSFORM, **options})


def numbers(rays):
    pixel = host(rays.pixel).astype(int)
    return (host(rays.image).astype(int) * HEIGHT + pixel[:, 1]) * WIDTH + pixel[:, 0]


def tiles_of(pixels):
    return set(zip(pixels // (WIDTH * HEIGHT), pixels % WIDTH // 256))


@pytest.fixture(scope="module")
def hits(store):
    """The numbers of the usable pixels whose rays hit the box."""
    fields = ["origin", "direction", "image", "pixel"]
    with open_region(rayfeed.RayStream, store, None, fields=fields) as stream:
        rays = stream.next(stream.plan.epoch_rays)
    enter, leave = rayfeed.intersect_box(rays.origin, rays.direction, BOX)
    return numbers(rays)[leave > enter]


@pytest.mark.parametrize("order_version", [1, 2])
@pytest.mark.parametrize("ranks", [1, 3])
def test_every_ray_that_hits_comes_once_an_epoch(store, hits, order_version, ranks, device):
    options = {"order_version": order_version, "world_size": ranks, "budget": "2M", "seed": 3}
    options |= {"device": device, "arrays": "dlpack", "fields": ["image", "pixel", "color"]}
    epochs = [], []
    for rank in range(ranks):
        with open_region(rayfeed.RayStream, store, rank=rank, **options) as stream:
            for epoch in epochs:
                rays = stream.next(stream.plan.epoch_rays)
                epoch.append(numbers(rays))
                expected = host(rays.pixel)[:, 0] // 8 + host(rays.image)
                assert np.array_equal(np.rint(255 * host(rays.color)[:, 0]), expected)
    for epoch in map(np.concatenate, epochs):
        assert len(np.unique(epoch)) == len(epoch)
        assert np.isin(hits, epoch).all()
        assert len(tiles_of(hits)) <= len(tiles_of(epoch)) <= len(tiles_of(hits)) + 2 < 2 * COUNT


@pytest.mark.parametrize("order_version", [1, 2])
def test_patches_reach_every_pixel_that_hits(store, hits, order_version):
    options = {"patch_size": 3, "order_version": order_version}
    with open_region(rayfeed.RayStream, store, **options) as stream:
        found = numbers(stream.next(20 * stream.plan.epoch_rays))
    x, y = hits % WIDTH, hits // WIDTH % HEIGHT
    inside_the_rim = (y >= 2) & (y < HEIGHT - 2) & (x % 300 > 22) & (x % 300 < 298) & (x < 1098)
    assert np.isin(hits[inside_the_rim], found).all()
    assert len(tiles_of(found[::9])) <= len(tiles_of(hits)) + 3


def test_views_are_those_that_see_it_and_come_whole(store, hits):
    seeing = sorted({image for image, _ in tiles_of(hits)})
    with open_region(rayfeed.ViewStream, store) as stream:
        assert stream.images == seeing
        assert len(seeing) == stream.plan.image_count < COUNT
        views = [stream.next() for _ in seeing]
    assert sorted(view.image for view in views) == seeing
    assert {view.rect for view in views} == {(0, 0, WIDTH, HEIGHT)}


def test_it_narrows_the_images_that_were_listed(store):
    with open_region(rayfeed.ViewStream, store, images=[14, 0, 12], on_request=True) as stream:
        assert stream.images == [14, 12]
        with pytest.raises(rayfeed.ArgumentError, match=r"image 0 is not in this stream.*region"):
            stream.get(0)


def test_new_poses_move_the_rays_and_not_the_choice(store):
    fields = ["image", "pixel", "origin"]
    with open_region(rayfeed.RayStream, store, fields=fields) as stream:
        before = stream.next(5000)
        stream.seek(0)
        stream.set_poses(np.tile(np.eye(4), (len(stream.images), 1, 1)))
        after = stream.next(5000)
    assert np.array_equal(numbers(before), numbers(after))
    assert np.all(after.origin == TRANSFORM[:, 3])


@pytest.mark.parametrize(
    ("kind", "options"),
    [(rayfeed.RayStream, {}), (rayfeed.RayStream, {"patch_size": 4}), (rayfeed.ViewStream, {})],
)
def test_a_checkpoint_resumes_only_with_its_region(store, kind, options):
    with open_region(kind, store, **options) as stream:
        stream.next()
        state, expected = stream.state_dict(), stream.next()
    with open_region(kind, store, np.reshape(BOX, (2, 3)), **options) as stream:
        stream.load_state_dict(state)
        found = stream.next()
        assert np.array_equal(found.image, expected.image)
        assert np.array_equal(found.pixel, expected.pixel)
        images = stream.images
    moved = TRANSFORM + np.outer([0, 2, 0], [0, 0, 0, 1])
    for other in {"region": None}, {"region": (12.9, *BOX[1:])}, {"transform": moved}:
        refused = pytest.raises(rayfeed.MismatchError, match="another region")
        with open_region(kind, store, **other, **options, images=images) as stream, refused:
            stream.load_state_dict(state)


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ((13, -1, -30, 15, 1, -20), r"row.rays: no usable pixel .* sees the region from \(13, -1"),
        ((0, 0, 1, 1, 1, 0), "region: the box runs from 1 to 0 along z"),
        ((0, 0, 0, 0, 0, 0), "region: the box runs from 0 to 0 along x"),
        ((0, np.nan, 0, 1, 1, 1), "region: .* along y; it must be finite"),
        ((0, 0, 0, 1, 1, np.inf), "region: .* along z; it must be finite"),
        ((0, 0, 1, 1), "region"),
    ],
)
@pytest.mark.parametrize("kind", [rayfeed.RayStream, rayfeed.ViewStream])
def test_a_bad_or_unseen_box_is_refused(store, kind, region, message):
    with pytest.raises(rayfeed.ArgumentError, match=message):
        open_region(kind, store, region)
