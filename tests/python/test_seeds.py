"""What a seed changes, and what docs/order.md says that it does not."""

import numpy as np
import pytest
import rayfeed
from golden_files import noise, open_stream, write_store
from known_stores import places

SIDE = 256


def write_noise(path, count, **more):
    camera = rayfeed.Camera(SIDE, SIDE, 300, 300, SIDE / 2, SIDE / 2)
    colors = (noise((SIDE, SIDE, 1), key).astype(np.uint8) for key in range(count))
    return write_store(path, ({"color": color, "camera": camera, **more} for color in colors))


def first_places(store, share, **options):
    with open_stream(rayfeed.RayStream, store, budget="2M", **options) as stream:
        return set(places(stream.next(int(stream.plan.epoch_rays * share) // 4 * 4)))


@pytest.mark.parametrize(("patch_size", "least", "most"), [(None, 0.75, 1), (2, 0, 0.1)])
def test_two_seeds_share_their_first_rays_but_not_their_first_patches(
    tmp_path, patch_size, least, most
):
    store = write_noise(tmp_path / "noise.rays", 30)
    one, other = (first_places(store, 1 / 16, seed=seed, patch_size=patch_size) for seed in (0, 1))
    assert least <= len(one & other) / len(one) <= most


def test_a_mask_of_every_other_row_holds_some_images_back_until_the_finest_level(tmp_path):
    store = write_noise(tmp_path / "rows.rays", 40, mask=np.indices((SIDE, SIDE))[0] % 2 == 0)
    early, later = ({image for image, _, _ in first_places(store, share)} for share in (0.1, 0.4))
    assert 10 <= len(early) <= 30
    assert len(later) == 40
