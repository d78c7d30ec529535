"""Setting an attribute of an adapter either takes effect or is warned of."""

import pytest
from rayfeed import NoEffectWarning, gsplat, inria, permuto, pytorch3d

pytestmark = pytest.mark.filterwarnings("error::rayfeed.NoEffectWarning")


def test_attributes_that_would_do_nothing_are_warned_of(ball):
    parser = gsplat.Parser(ball.path)
    dataset = gsplat.Dataset(parser)
    for adapter, name in [
        (parser, "factor"),
        (dataset, "split"),
        (gsplat.Loader(dataset, device="cpu"), "on_device"),
        (pytorch3d.Loader(ball, device="cpu"), "crop"),
        (permuto.Reel(ball, device="cpu"), "transform"),
        (inria.Images([]), "cameras"),
    ]:
        with pytest.warns(NoEffectWarning, match=f"setting {name} has no effect"):
            setattr(adapter, name, 2)


def test_the_others_take_effect(ball):
    dataset = gsplat.Dataset(gsplat.Parser(ball.path))
    dataset.parser.points_rgb = dataset.parser.points_rgb[::2]
    dataset.patch_size = 4
    assert dataset[0]["image"].shape == (4, 4, 3)
    first, second = gsplat.Loader(dataset, device="cpu"), pytorch3d.Loader(ball, device="cpu")
    first.batch_size = second.batch_size = 2
    assert len(next(first)["image"]) == len(next(second).images) == 2
