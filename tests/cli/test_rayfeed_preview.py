"""rayfeed preview, by the colours at places that follow from the dataset."""

import itertools

import numpy as np
import pytest
from PIL import Image
from small_capture import LENSES, View, write_ply

SPLIT_COLORS = {"train": (72, 168, 255), "val": (110, 225, 150), "test": (255, 166, 48)}
IGNORED = np.array([255, 0, 144])
BORDER = 3
PANEL_MIDDLE = np.array([384, 300])  # x and y
PANEL_ROOM = np.array([648, 480])  # what the scene may fill


class Page:
    def __init__(self, path):
        pixels = np.asarray(Image.open(path)).astype(int)
        self.above = pixels[96:696, 24:792]
        self.side = pixels[96:696, 808:1576]
        self.sheet = pixels[712:]

    def thumbnails(self):
        """(split, pixels) for each frame of the contact sheet, by rows and from the left."""
        found = []
        for split, color in SPLIT_COLORS.items():
            frame = (self.sheet == color).all(axis=2)
            corners = frame & ~np.roll(frame, 1, axis=0) & ~np.roll(frame, 1, axis=1)
            for top, left in np.argwhere(corners):
                bottom = top + frame[top:, left].argmin() - BORDER
                right = left + frame[top, left:].argmin() - BORDER
                inside = self.sheet[top + BORDER : bottom, left + BORDER : right]
                found.append(((bottom, left), split, inside))
        return [entry[1:] for entry in sorted(found, key=lambda entry: entry[0])]


@pytest.fixture
def preview(run, tmp_path):
    def draw(store, *options):
        run("rayfeed", "preview", store, "-o", tmp_path / "page.png", *options)
        return Page(tmp_path / "page.png")

    return draw


def color_at(panel, offset):
    """`offset` is in pixels from the panel's middle, to the right and upward."""
    x, y = np.floor(PANEL_MIDDLE + np.multiply(offset, (1, -1))).astype(int)
    return tuple(panel[y, x])


def blue_places(panel):
    """Where training cameras and their frustums are, as offsets."""
    y, x = np.nonzero(panel[..., 2] - panel[..., 0] > 50)
    return (np.c_[x, y] + 0.5 - PANEL_MIDDLE) * (1, -1)


def camera(name, position, forward, up=(0, 0, 1), world=None, **keywords):
    view = View(name, **keywords)
    back = -np.divide(forward, np.linalg.norm(forward))
    right = np.cross(up, back) / np.linalg.norm(np.cross(up, back))
    view.transform[:3] = np.c_[right, np.cross(back, right), back, position]
    view.transform = view.transform if world is None else world @ view.transform
    return view


# Four cameras that look down at the origin. They span 8 x 8 x 2, about (0, 0, 2).
RING = [("train", (4, 0, 1)), ("train", (0, 4, 1)), ("val", (-4, 0, 3)), ("test", (0, -4, 3))]
RING_SCALE = PANEL_ROOM[1] / 8


def ring(world=None):
    return [
        camera(f"{i}.png", position, np.negative(position), world=world, split=split)
        for i, (split, position) in enumerate(RING)
    ]


def assert_ring_from_above(page, scale=RING_SCALE):
    for split, (x, y, _) in RING:
        assert color_at(page.above, (scale * x, scale * y)) == SPLIT_COLORS[split]


def test_thumbnails_show_colour_alpha_mask_and_split(pack_views, preview):
    columns = np.indices((600, 2400))[1]
    masked = View("a.png", 2400, 600, mask=columns < 2100)
    masked.samples[:300], masked.samples[300:] = (200, 0, 0), (0, 200, 0)
    clear = View("b.png", 40, 20, channels=4, bits=16, split="test")
    clear.samples[:, :20], clear.samples[:, 20:] = (0, 0, 65535, 65535), (65535, 0, 0, 0)
    grey = View("c.png", 1, 1, channels=2, split="val")
    grey.samples[:] = (255, 128)
    splits, (a, b, c) = zip(
        *preview(pack_views([masked, clear, grey]).store).thumbnails(), strict=True
    )

    assert splits == ("train", "test", "val")
    assert [x.shape[1] / x.shape[0] for x in (a, b, c)] == pytest.approx([4, 2, 1], rel=0.01)
    edge = a.shape[1] * 7 // 8
    assert np.all(a[:40, : edge - 1] == (200, 0, 0))
    assert np.all(a[-40:, : edge - 1] == (0, 200, 0))
    assert np.allclose(a[-40:, edge + 1 :], 0.45 * np.array([0, 200, 0]) + 0.55 * IGNORED, atol=1)
    assert np.all(b[:, : b.shape[1] // 2 - 1] == (0, 0, 255))
    assert set(np.unique(b[:, b.shape[1] // 2 + 1 :])) == {104, 144}
    assert set(np.unique(c)) == {180, 200}


@pytest.mark.parametrize(("options", "count"), [([], 48), (["--views", 12], 12)])
def test_many_views_are_spread_evenly_with_every_split(pack_views, preview, options, count):
    views = [View(f"{i:03}.png", channels=1) for i in range(200)]
    for index, view in enumerate(views):
        view.samples[:] = index
    views[77].split, views[78].split = "val", "test"
    shown = preview(pack_views(views).store, *options).thumbnails()
    indices = {split: [t[0, 0, 0] for s, t in shown if s == split] for split in SPLIT_COLORS}
    assert (indices["val"], indices["test"], len(shown)) == ([77], [78], count)
    gaps = np.diff([*indices["train"], 200])
    assert np.all(np.abs(gaps - 198 / (count - 2)) <= 3)


@pytest.mark.parametrize("origin", [(0, 0, 0), (512_345.5, 4_987_654.25, 300)], ids=["0", "UTM"])
def test_cameras_are_drawn_where_they_stand(pack_views, preview, origin):
    world = np.eye(4)
    world[:3, 3] = origin
    page = preview(pack_views(ring(world)).store)
    assert_ring_from_above(page)
    for split, (x, _, z) in RING:
        assert color_at(page.side, (RING_SCALE * x, RING_SCALE * (z - 2))) == SPLIT_COLORS[split]


@pytest.mark.parametrize("seed", range(4))
def test_up_is_found_in_a_turned_world(pack_views, preview, seed):
    page = preview(pack_views(ring(View(f"seed {seed}").transform)).store)
    heights = {
        split: 300 - np.nonzero((page.side == color).all(axis=2))[0].mean()
        for split, color in SPLIT_COLORS.items()
    }
    assert heights["val"] - heights["train"] > 2 * RING_SCALE - 10
    assert heights["val"] == pytest.approx(heights["test"], abs=12)


def test_a_survey_that_looks_straight_down_is_seen_from_above(pack_views, preview):
    """Its lines are flown there and back, in a world where y is up."""
    places = itertools.product([-4, 0, 4], [-4, 4])
    views = [
        camera(f"{i}.png", (x, 30, z), (0, -1, 0), up=(z, 0, 0)) for i, (x, z) in enumerate(places)
    ]
    page = preview(pack_views(views).store)
    assert color_at(page.above, (4 * RING_SCALE, 4 * RING_SCALE)) == SPLIT_COLORS["train"]
    assert -50 < blue_places(page.side)[:, 1].min() < -30
    assert blue_places(page.side)[:, 1].max() < 5


@pytest.mark.parametrize("lens", LENSES)
def test_a_lone_camera_with_any_lens_looks_to_the_right(pack_views, preview, lens):
    view = camera("a.png", (1e6, 2, 3), (0, 1, 0), width=40, height=20, keys=LENSES[lens])
    page = preview(pack_views([view]).store)
    for panel in (page.above, page.side):
        assert color_at(panel, (0, 0)) == SPLIT_COLORS["train"]
        low, high = blue_places(panel).min(axis=0), blue_places(panel).max(axis=0)
        assert -4 < low[0] < 0
        assert 15 < high[0] < 50
        assert low[1] < -4 < 4 < high[1]


def test_cameras_in_one_place_look_each_its_own_way(pack_views, preview):
    ways = [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)]
    views = [camera(f"{i}.png", (5, 5, 5), way) for i, way in enumerate(ways)]
    views[1].split = views[2].split = views[3].split = "test"
    places = blue_places(preview(pack_views(views).store).above)
    assert places[:, 0].min() > 0
    assert places[:, 0].max() > 40


def test_bounds_are_drawn_and_set_the_scale(pack_views, preview):
    page = preview(pack_views(ring(), aabb=[[-6, -8, -1], [6, 8, 5]]).store)
    assert_ring_from_above(page, scale=30)
    for panel, half_sides in ((page.above, (180, 240)), (page.side, (180, 90))):
        for edge in [*np.diag(half_sides), *-np.diag(half_sides)]:
            assert min(color_at(panel, edge)) > 90
        assert max(color_at(panel, np.add(half_sides, 5))) < 60


def test_huge_bounds_and_stray_points_do_not_shrink_the_map(pack_views, preview, tmp_path):
    positions = [(1, 2, 2)] * 10 + [(-2, -1, 2)] * 10 + [(1e9, 0, 0), (0, -1e30, 1e5)]
    colors = [(255, 0, 0)] * 10 + [(0, 255, 0)] * 12
    points = write_ply(tmp_path / "points.ply", positions, colors)
    capture = pack_views(ring(), aabb=[[-500] * 3, [500] * 3], ply_file_path=points)
    page = preview(capture.store)
    assert_ring_from_above(page)
    assert color_at(page.above, (60, 120)) == pytest.approx((250, 47, 48), abs=2)
    assert color_at(page.side, (-120, 0)) == pytest.approx((46, 251, 48), abs=2)


def test_a_stray_camera_is_left_off_the_map_with_a_note(pack_views, preview):
    views = [camera(f"{i}.png", (0, i % 9 - 4, 0), (1, 0, 0)) for i in range(18)]
    for strays in ([], [camera("stray.png", (0, 1e4, 0), (1, 0, 0))]):
        page = preview(pack_views(views + strays).store)
        assert color_at(page.above, (0, 4 * RING_SCALE)) == SPLIT_COLORS["train"]
        assert (page.above[:40] == IGNORED).all(axis=2).any() == bool(strays)


def test_the_scale_bar_is_two_units_long(pack_views, preview):
    bar = preview(pack_views(ring()).store).above[-16, 16:, 0] > 200
    assert bar.argmin() == 2 * RING_SCALE + 1


def test_any_name_can_be_drawn_on_any_number_of_threads(pack_views, preview):
    letters = "".join(chr(code) for code in range(1, 128) if chr(code) not in "/\\")
    names = [f"{letters[i : i + 16]}é🦊\udce9.png" for i in range(0, 128, 16)] + [
        "x" * 250 + ".png"
    ]
    store = pack_views([View(name) for name in names]).store
    page = preview(store, "--threads", 1)
    assert len(page.thumbnails()) == len(names)
    assert np.array_equal(page.sheet, preview(store, "--threads", 5).sheet)


def test_a_damaged_store_leaves_the_old_page(run, large_capture, tmp_path):
    content = bytearray(large_capture.store.read_bytes())
    content[len(content) // 4] ^= 1
    (tmp_path / "damaged.rays").write_bytes(content)
    page = tmp_path / "page.png"
    page.write_text("old")
    assert (
        "1.png" in run("rayfeed", "preview", tmp_path / "damaged.rays", "-o", page, status=1).stderr
    )
    assert page.read_text() == "old"
