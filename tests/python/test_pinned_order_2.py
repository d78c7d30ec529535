"""The patches and views of order 2, and regions, as literals. Saved checkpoints count on them."""

import numpy as np
import pytest
import rayfeed
from golden_files import LENSES, blocks, open_stream, picture, write_store
from test_pinned_order import TILES, digest

# For each stream: its options, and a digest of 2.25 epochs.
PATCHES = {
    "of all splits": ({"budget": "2M", "patch_size": 4, "split": "all"}, "40e9777d26d30c7f"),
    "of a rank": (
        {"budget": "8M", "patch_size": 7, "seed": 5, "rank": 1, "world_size": 2},
        "27eda7f44ad328ce",
    ),
    "at masks": ({"budget": "2M", "patch_size": 16, "images": [1, 4]}, "52d0af7336bb9d62"),
}

# Likewise, with 40 views.
VIEWS = {
    "alone": ({"crop": (50, 30), "seed": 4}, "931ba18a66ecae1f"),
    "of a rank": (
        {"crop": 9, "seed": 3, "split": "all", "rank": 2, "world_size": 3},
        "21bd1838871d833c",
    ),
}

# Likewise, with one epoch.
REGIONS = {
    "rays": ({"region": (1, -1, 3, 6, 0, 4)}, "1aab7e6fed5ef486"),
    "rays from too few tiles for some pages": ({"region": (4, 1, 1, 5, 2, 2)}, "e0217bf58c36a6e1"),
    "patches": ({"region": (0, 0, 4, 0.4, 0.4, 4.5), "patch_size": 16}, "1483734023a634ea"),
}

# For each lens, a digest of the checkpoints' selection_hash while a small box crosses the image.
SELECTIONS = {
    "pinhole": "d828b1b139376318",
    "opencv": "02abdd56f1ab9c1c",
    "polynomial": "02abdd56f1ab9c1c",
    "fisheye": "999434f868675dd9",
    "fisheye624": "4fc6717e1c7b6220",
    "fov": "5aed695cff515eb7",
    "division": "ee44ebaf1a67e290",
    "eucm": "32b8d32d8b69e134",
    "equirectangular": "9b1b3cacb2267ffb",
}


@pytest.mark.parametrize("name", PATCHES)
def test_patches(name, device):
    options, pinned = PATCHES[name]
    with open_stream(rayfeed.RayStream, TILES, **options, device=device, arrays="dlpack") as stream:
        group = stream.patch_size**2
        rays = stream.next(stream.plan.epoch_rays // group * 9 // 4 * group)
        assert digest(rays.image, rays.pixel) == pinned


@pytest.mark.parametrize("name", VIEWS)
def test_views(name):
    options, pinned = VIEWS[name]
    with open_stream(rayfeed.ViewStream, TILES, **options) as stream:
        views = [(view.image, view.rect) for view, _ in zip(stream, range(40))]
    assert digest(*map(np.array, zip(*views))) == pinned


@pytest.mark.parametrize("name", REGIONS)
def test_regions(name):
    options, pinned = REGIONS[name]
    with open_stream(rayfeed.RayStream, TILES, **options, budget="2M") as stream:
        assert digest(*stream.next(stream.plan.epoch_rays)) == pinned


@pytest.mark.parametrize("lens", LENSES)
def test_the_tiles_of_a_region(lens, tmp_path):
    path = write_store(tmp_path / "lens.rays", [picture(0, 1280, 768, blocks, 1, lens=lens)])
    hashes = []
    for x in np.linspace(-1, 1, 40):
        region = x, 0.6 * x - 0.5, 4, x + 0.02, 0.6 * x - 0.48, 4.02
        with open_stream(rayfeed.RayStream, path, region=region, threads=1) as stream:
            hashes.append(np.frombuffer(bytes.fromhex(stream.state_dict()["checkpoint"]), "<u4")[4])
    assert digest(np.array(hashes)) == SELECTIONS[lens]
