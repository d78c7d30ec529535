"""Setting an attribute either takes effect or is warned of."""

import dataclasses

import numpy as np
import pytest
import rayfeed

pytestmark = pytest.mark.filterwarnings("error::rayfeed.NoEffectWarning")

BOX = [-9, -9, -9, 9, 9, 9]


@pytest.fixture
def one_of_each(small, tmp_path):
    store, cpu = rayfeed.Store(small.path), {"device": "cpu"}
    rays, grid = rayfeed.RayStream(store, 8, **cpu), rayfeed.OccupancyGrid(BOX, 4, **cpu)
    camera = store.images[0].camera
    return [
        *(store, store.images[0], store.scene, store.points, store.pixels(0), camera),
        *(rays, rays.plan, rays.stats, *rays.march(grid, 1.0), grid, grid.info),
        rayfeed.ViewStream(store, **cpu),
        store.view(0, **cpu),
        rayfeed.Rig([camera], **cpu),
        rayfeed.Writer(tmp_path / "new.rays"),
        camera.rays(arrays="dlpack", **cpu).origin,
    ]


def test_no_public_class_is_silent_about_an_attribute_that_does_nothing(one_of_each):
    for each in one_of_each:
        with pytest.raises((AttributeError, rayfeed.NoEffectWarning)):
            each.downscale = 1
        if not isinstance(each, rayfeed.View):
            public = {name for name in dir(each) if name[0] != "_"} - {"batch_size"}
            for name in public:
                with pytest.raises((AttributeError, rayfeed.NoEffectWarning)):
                    setattr(each, name, 1)


def test_no_public_class_is_left_out(one_of_each):
    classes = [getattr(rayfeed, name) for name in rayfeed.__all__ if name != "Array"]
    for kind in filter(lambda each: isinstance(each, type), classes):
        is_frozen = dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen
        if not is_frozen and not issubclass(kind, (Exception, dict, tuple)):
            assert any(isinstance(each, kind) for each in one_of_each), kind


def test_what_takes_effect_may_be_set(small):
    class Counted(rayfeed.RayStream):
        def next(self):
            self.calls = getattr(self, "calls", 0) + 1
            return super().next()

    rays = Counted(small.path, device="cpu")
    rays.batch_size = 3
    assert (len(rays.next().color), rays.calls) == (3, 1)
    rays.next = lambda: "patched"
    assert rays.next() == "patched"
    view = rays.store.view(0, device="cpu")
    view.color = np.zeros(1)
    assert view.color.shape == (1,)
    with pytest.raises(rayfeed.NoEffectWarning, match=r"images has no effect on .* Counted"):
        rays.images = [1, 2]


def test_a_program_may_keep_its_own_values_on_an_object(small):
    rays = rayfeed.RayStream(small.path, device="cpu")
    with pytest.warns(rayfeed.NoEffectWarning) as caught:
        rays.purpose = "training"
    assert (rays.purpose, caught[0].filename) == ("training", __file__)
