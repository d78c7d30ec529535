"""rayfeed-train."""

import json
import os
import pty

import datasets as ds
import numpy as np
import pytest
from PIL import Image
from small_capture import View

SMALL = ["--samples", 4096, "--grid", 8, "--hash-resolution", 64, "--table-bits", 12]
ORDERS = ["stream", "uniform"]


@pytest.fixture(scope="module")
def train(run):
    def train_small(store, *options, steps=2, device="cpu", **keywords):
        arguments = [store, *SMALL, "--steps", steps, "--device", device, "--json", *options]
        return json.loads(run("rayfeed-train", *arguments, **keywords).stdout)

    return train_small


@pytest.fixture(scope="module")
def table(run, tmp_path_factory):
    """The store of the demo's scene, which has alpha. Its dataset is the folder of that name."""
    folder = tmp_path_factory.mktemp("train") / "table"
    run("rayfeed-demo-scene", folder, "--views", 72, "--size", 24)
    run("packimages", folder, "-o", folder.with_suffix(".rays"))
    return folder.with_suffix(".rays")


def read_on_white(path):
    rgba = np.asarray(Image.open(path).convert("RGBA")) / 255
    return rgba[..., :3] * rgba[..., 3:] + 1 - rgba[..., 3:]


def held_out_views(store):
    return [read_on_white(path) for path in sorted(store.with_suffix("").glob("test/*.png"))]


def psnr(picture, truth):
    return -10 * np.log10(np.mean((picture - truth) ** 2))


def psnr_of_best_constants(store):
    return np.mean([psnr(view.mean(axis=(0, 1)), view) for view in held_out_views(store)])


def test_gradients(run, device):
    """The CPU's against finite differences; a GPU's, in half precision, against the CPU's."""
    errors = json.loads(run("rayfeed-train-gradients", device).stdout)
    assert (len(errors["layers"]), len(errors["levels"])) == (5, 16)
    assert max(errors["layers"] + errors["levels"]) < (0.01 if device == "cpu" else 0.05)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.heavy
def test_learns_a_bounded_scene_and_scores_what_it_renders(train, table, device, order, tmp_path):
    result = train(table, "--order", order, "--renders", tmp_path, steps=200, device=device)
    assert (result["scene"], result["order"], result["test_views"]) == ("bounded", order, 12)
    assert result["psnr"] > psnr_of_best_constants(table) + 6
    assert 0 < result["occupied_share"] < 0.85  # 0.5 to 0.7, by seed and device
    assert 0.98 * 200 * 4096 < result["samples"] <= 200 * 4096

    renders = [read_on_white(path) for path in sorted(tmp_path.iterdir())]
    scores = [psnr(*pair) for pair in zip(renders, held_out_views(table), strict=True)]
    assert np.mean(scores) == pytest.approx(result["psnr"], abs=0.02)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.heavy
def test_learns_what_lies_beyond_the_box_of_an_unbounded_scene(train, table, device, order):
    """Most of the table, whose radius is 1.3, is in contracted space and in the outer grids."""
    options = ["--scene", "unbounded", "--bounds", "-.4,-.4,-.4,.4,.4,.4", "--grid", 16]
    result = train(table, *options, "--order", order, steps=600, device=device)
    assert result["scene"] == "unbounded"
    assert result["psnr"] > psnr_of_best_constants(table) + 6


@pytest.mark.heavy
def test_learns_in_a_box_that_is_no_cube(train, table, device):
    result = train(table, "--bounds", "-1.6,-1.4,-0.7,1.4,1.4,0.7", steps=200, device=device)
    assert (result["bounds_min"], result["bounds_max"]) == ([-1.6, -1.4, -0.7], [1.4, 1.4, 0.7])
    assert result["psnr"] > psnr_of_best_constants(table) + 6


@pytest.mark.heavy
def test_both_orders_take_every_kind_of_pixel_and_only_usable_ones(train, pack_views, device):
    """Views of one grey in each format, through a lens that has no rays in their corners."""
    lens = {"fl_x": 10, "fl_y": 10, "cx": 10, "cy": 10, "k1": -0.25}
    views = [
        View(f"{channels}-{bits}.png", 20, 20, channels, bits, keys=lens)
        for channels in (1, 2, 3, 4)
        for bits in (8, 16)
    ]
    has_ray = np.hypot(*(np.indices((20, 20)) + 0.5 - 10)) < 7.7
    for view in views:
        view.samples[:] = 2**view.bits - 1
        grey = has_ray[..., None] * (64 << (view.bits - 8))
        view.samples[..., : 3 if view.channels > 2 else 1] = grey
    store = pack_views(views).store

    options = ["--scene", "unbounded", "--grid", 32, "--test-split", "train"]
    stream, uniform = (
        train(store, *options, "--order", order, steps=100, device=device) for order in ORDERS
    )
    assert min(stream["psnr"], uniform["psnr"]) > 30
    # A pixel without a ray takes no samples, so drawing those would double the count.
    assert uniform["rays"] == pytest.approx(stream["rays"], rel=0.25)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.heavy
def test_the_seed_alone_decides_a_run_on_the_cpu(train, table, order):
    def outcome(seed, **keywords):
        options = ["--order", order, "--seed", seed, "--test-views", 1]
        result = train(table, *options, steps=20, **keywords)
        return result["psnr"], result["rays"], result["samples"]

    one_core = {min(os.sched_getaffinity(0))}
    assert outcome(1) == outcome(1, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert outcome(1) != outcome(2)


@pytest.mark.parametrize(("half_side", "scene"), [(0.01, "bounded"), (100, "unbounded")])
def test_stored_bounds_end_the_scene_unless_they_hold_a_camera(train, pack_views, half_side, scene):
    box = [[-half_side] * 3, [half_side] * 3]
    result = train(pack_views([View("a.png"), View("b.png")], aabb=box).store)
    assert [result["bounds_min"], result["bounds_max"], result["scene"]] == [*box, scene]


@pytest.mark.parametrize("order", ORDERS)
def test_a_box_that_no_ray_meets_renders_white(train, table, device, order):
    result = train(table, "--bounds", "0,0,50,1,1,51", "--order", order, device=device)
    assert result["samples"] == 0
    assert result["psnr"] == pytest.approx(np.mean([psnr(1, v) for v in held_out_views(table)]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_only_a_stream_trains_on_floats(run, train, tmp_path, dtype):
    ds.write_transforms(tmp_path, ds.make_views(2, "{}.npy"))
    for index in range(2):
        np.save(tmp_path / f"{index}.npy", np.full((16, 24, 3), 0.5, dtype))
    store = tmp_path / "floats.rays"
    run("packimages", tmp_path, "-o", store)
    assert train(store)["rays"] > 0
    refused = run("rayfeed-train", store, *SMALL, "--order", "uniform", status=1)
    assert "0.npy: it is an HDR image" in refused.stderr


def test_reports_in_words(run, table, device, tmp_path):
    options = ["--steps", 3, "--test-views", 2, "--device", device, "--renders", tmp_path / "a/b"]
    text = run("rayfeed-train", table, *SMALL, *options).stdout
    for words in ("3 steps", "% of the time", "MiB at the peak", "dB on 2 views"):
        assert words in text
    assert sorted(path.name for path in (tmp_path / "a/b").iterdir()) == ["0060.png", "0066.png"]


@pytest.mark.heavy
def test_thinned_views_keep_every_nth_pixel(train, pack_views, device, tmp_path):
    """The stride, 7, divides neither the view nor its blocks, and misses the last block."""
    seen = View("a.png", 514, 300)
    seen.samples[:] = np.indices((300, 514, 3)).sum(axis=0) // 4
    store = pack_views([seen]).store
    options = ["--test-split", "train", "--scene", "bounded"]
    renders, results = {}, {}
    for size in (514, 257, 80):
        arguments = [*options, "--test-size", size, "--renders", tmp_path]
        results[size] = train(store, *arguments, steps=100, device=device)
        renders[size] = read_on_white(tmp_path / "0000.png")
    assert np.ptp(renders[514]) > 0.2
    for size, stride in [(514, 1), (257, 2), (80, 7)]:
        truth = seen.rgba()[::stride, ::stride, :3]
        assert results[size]["psnr"] == pytest.approx(psnr(renders[size], truth), abs=0.05)
        assert results[size]["test_pixel_share"] == pytest.approx(truth.size / seen.samples.size)
        if device == "cpu":  # a GPU's runs differ from one another
            assert np.array_equal(renders[size], renders[514][::stride, ::stride])


def test_the_cpu_thins_large_views_and_says_so(run, pack_views):
    store = pack_views([View("a.png"), View("b.png", 1024, 8, split="test")]).store
    screen, terminal = pty.openpty()
    result = run("rayfeed-train", store, *SMALL, "--steps", 1, "--device", "cpu", stderr=terminal)
    shown = os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert "on 1 view, from 6.25% of the pixels (--test-size 256)" in result.stdout
    assert b"scoring view 1 of 1" in shown
    assert shown.endswith(b"\r\033[K")


def test_a_view_with_no_usable_pixel_left_is_not_scored(run, pack_views):
    """Only the first pixel is rendered, and the lens has no ray for it."""
    lens = {"fl_x": 10, "fl_y": 10, "cx": 10, "cy": 10, "k1": -0.25}
    store = pack_views([View("a.png"), View("b.png", 20, 20, split="test", keys=lens)]).store
    result = run("rayfeed-train", store, *SMALL, "--steps", 1, "--test-size", 1, "--json")
    assert "b.png is not scored" in result.stderr
    assert (json.loads(result.stdout)["psnr"], json.loads(result.stdout)["test_views"]) == (None, 0)


def test_without_test_views_it_trains_and_says_so(run, pack_views, tmp_path):
    store = pack_views([View("a.png")]).store
    result = run("rayfeed-train", store, *SMALL, "--steps", 2, "--json")
    assert "no test views" in result.stderr
    assert "--test-every" in result.stderr
    assert json.loads(result.stdout)["psnr"] is None
    assert json.loads(result.stdout)["rays"] > 0

    refusal = run("rayfeed-train", store, "--renders", tmp_path, status=1)
    assert f"{store} has no test views to render" in refusal.stderr


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--steps", "0"),
        ("--order", "random"),
        ("--scene", "large"),
        ("--samples", "100"),
        ("--grid", "4096"),
        ("--hash-resolution", "1"),
        ("--table-bits", "32"),
        ("--test-size", "0"),
        ("--bounds", "0,0,0,1,1"),
        ("--bounds", "0,0,0,1,1,0"),
        ("--bounds", "0,0,0,1,1,nan"),
    ],
)
def test_bad_usage(run, table, option, value):
    assert option in run("rayfeed-train", table, option, value, status=2).stderr


def test_bad_input_fails_before_training(run, table, pack_views, tmp_path):
    text_file = tmp_path / "notes.txt"
    text_file.write_text("no store\n" * 1000)
    only_test = pack_views([View("a.png", split="test")]).store
    for arguments, words in [
        ([tmp_path / "missing.rays"], "missing.rays"),
        ([text_file], "notes.txt"),
        ([only_test], "no pixel to train on"),
        ([table, "--renders", text_file / "renders"], "notes.txt"),
        ([table, "--renders", text_file], "notes.txt"),
        ([table, "--budget", "1K"], "budget"),
        ([table, "--bounds", "-1e308,0,0,1e308,1,1"], "--bounds"),
    ]:
        result = run("rayfeed-train", *arguments, *SMALL, "--steps", 1, status=1)
        assert words in result.stderr
        assert "step 1" not in result.stderr
        assert not result.stdout


@pytest.mark.parametrize("order", ORDERS)
def test_damaged_pixels_end_the_run(run, table, order, tmp_path):
    data = bytearray(table.read_bytes())
    data[len(data) // 3] ^= 0xFF
    store = tmp_path / "damaged.rays"
    store.write_bytes(data)
    result = run("rayfeed-train", store, *SMALL, "--steps", 20, "--order", order, status=1)
    assert "damaged.rays" in result.stderr
    assert not result.stdout
