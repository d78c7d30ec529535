"""--downscale: colours, companions and rays of the smaller images."""

import datasets as ds
import numpy as np
import pytest
from pictures import kept, planes, png, write_files, write_with_companions
from PIL import Image


def blocks(pixels, factor):
    """The source pixels of each new one, along the first axis."""
    tall, wide = (min(factor, side) for side in pixels.shape[:2])
    height, width = pixels.shape[0] // tall * tall, pixels.shape[1] // wide * wide
    return np.stack([pixels[y:height:tall, x:width:wide] for y, x in np.ndindex(tall, wide)])


def averaged(pixels, factor):
    samples = blocks(pixels, factor).astype(np.float64)
    mean = samples.mean(axis=0)
    if pixels.shape[2] % 2 == 0:
        alpha = samples[..., -1:]
        weights = np.where(alpha.any(axis=0), alpha, 1)
        mean[..., :-1] = (samples[..., :-1] * weights).sum(axis=0) / weights.sum(axis=0)
    return np.floor(mean + 0.5).astype(pixels.dtype)


@pytest.mark.parametrize("factor", [2, 3, 8, 64])
def test_colour_is_the_area_average_weighted_by_alpha(packer, tmp_path, factor):
    images = [ds.noise(131, 50, n, dtype) for n in (1, 2, 3, 4) for dtype in (np.uint8, np.uint16)]
    for pixels in images:
        pixels[:20, :20, -1] = 0
    images += [ds.noise(1, 1), np.full((64, 64, 4), 65535, np.uint16)]
    write_files(tmp_path, [png(pixels) for pixels in images])
    assert packer.pack(tmp_path, "--downscale", factor).stderr == ""
    packer.assert_pixels([ds.as_rgba(averaged(pixels, factor)) for pixels in images])


def test_a_real_photograph_matches_pillow(packer, tmp_path, real_data):
    path = min((real_data / "drone").glob("*.[jJ][pP][gG]"))
    write_files(tmp_path, [path.read_bytes()])
    packer.pack(tmp_path, "--downscale", 8)
    expected = np.asarray(Image.open(path).reduce(8, (0, 0, 4000, 2248)))
    packer.assert_pixels([ds.as_rgba(expected)])


@pytest.mark.parametrize(("width", "height"), [(24, 16), (27, 17), (30, 3)])
def test_rays_pass_through_the_centres_of_their_blocks(packer, tmp_path, width, height):
    view = ds.make_view("a.png", width, height, fy=33.0, cx=11.3, multiplying=(0.1,))
    ds.write_transforms(tmp_path, [view], k1=0.1)
    packer.pack(tmp_path, "--downscale", 4)
    rays = packer.rays()
    centres = blocks(np.dstack(np.meshgrid(range(width), range(height))) + 0.5, 4).mean(axis=0)
    landed = view.project(view.camera_to_world[:3, 3] + rays["direction"].astype(np.float64))
    np.testing.assert_allclose(landed, centres[rays["y"], rays["x"]], atol=1e-3)


def test_skew_is_scaled_too(packer, tmp_path):
    ds.write_file(tmp_path / "image" / "0.png", png(ds.noise(25, 17)))
    projection = np.eye(4)
    projection[:3] = np.array([[30, 6, 12], [0, 33, 8], [0, 0, 1]]) @ np.c_[np.eye(3), [0, 0, 3]]
    np.savez(tmp_path / "cameras.npz", world_mat_0=projection, scale_mat_0=np.eye(4))
    packer.pack(tmp_path)
    (full,) = planes(packer, "direction")
    packer.pack(tmp_path, "--downscale", 3)
    np.testing.assert_allclose(planes(packer, "direction")[0], full[1:15:3, 1:24:3], atol=1e-6)


def test_a_pixel_is_ignored_if_any_of_its_sources_is(packer, tmp_path):
    mask = ds.noise(26, 17, 1)[..., 0] > 15
    write_with_companions(
        tmp_path, ds.make_view("a.png", 26, 17), mask_path=png(mask * np.uint8(255))
    )
    packer.pack(tmp_path, "--downscale", 3)
    np.testing.assert_array_equal(kept(packer)[0], blocks(mask, 3).all(axis=0))


def test_a_silhouette_keeps_the_background_out_of_the_edges(packer, tmp_path):
    view = ds.make_view("a.png", 26, 17)
    silhouette = (ds.noise(26, 17, 1) > 127) * np.uint8(255)
    ds.write_transforms(tmp_path, [view])
    ds.write_file(tmp_path / "shapes" / "a.png", png(silhouette))
    packer.pack(tmp_path, "--downscale", 2, "--silhouettes", tmp_path / "shapes")
    packer.assert_pixels([ds.as_rgba(averaged(np.dstack([view.pixels, silhouette]), 2))])


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_depth_is_the_known_sample_nearest_to_the_centre(packer, tmp_path, factor):
    depth = ds.noise(26, 17, 1, np.uint16)[..., 0]
    depth[depth < 50_000] = 0
    write_with_companions(tmp_path, ds.make_view("a.png", 26, 17), depth_file_path=png(depth))
    packer.pack(tmp_path, "--downscale", factor, "--depth-scale", 1)
    samples = blocks(depth, factor)
    offsets = np.array(list(np.ndindex(factor, factor))) - (factor - 1) / 2
    distance = np.where(samples > 0, (offsets**2).sum(axis=1)[:, None, None], np.inf)
    expected = np.take_along_axis(samples, distance.argmin(axis=0)[None], axis=0)[0]
    np.testing.assert_array_equal(planes(packer, "depth")[0], expected)
