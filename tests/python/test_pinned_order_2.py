"""The patches and views of order 2, as literals. Saved checkpoints count on them."""

import numpy as np
import pytest
import rayfeed
from golden_files import open_stream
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
