"""The scripts in bench/, on the CPU and at small sizes. No test depends on how fast anything is."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rayfeed
import torch
from PIL import Image

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.path.insert(0, str(BENCH))
from common import report_of, run  # noqa: E402
from eager_torch import EagerLoader, Pinholes  # noqa: E402
from peer_loaders import DecodedBatches, stretches  # noqa: E402
from soak import checksum, faults_of  # noqa: E402

CPU = torch.device("cpu")
QUICK = ["--device", "cpu", "--seconds", 0.01]
TRAINING = [
    "--samples",
    4096,
    "--grid",
    8,
    "--hash-resolution",
    64,
    "--table-bits",
    12,
    "--steps",
    2,
]
TRAINING += ["--device", "cpu", "--test-size", 16]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bench")


@pytest.fixture(scope="module")
def script(folder):
    def run_script(name, *arguments, status=0):
        command = [sys.executable, BENCH / f"{name}.py", *map(str, arguments)]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run_script


@pytest.fixture(scope="module")
def measure(script, folder):
    """The printed text and the JSON, which stays in NAME.json."""

    def run_with_output(name, *arguments, output=None):
        path = folder / (output or f"{name}.json")
        return script(name, *arguments, "-o", path).stdout, json.loads(path.read_text())

    return run_with_output


@pytest.fixture(scope="module")
def survey(folder):
    store = folder / "survey.rays"
    sizes = "--views=20", "--size=32x24", "--test-views=1"
    run("rayfeed-bench", "survey", "-o", store, *sizes, "--jpeg=92")
    return store


@pytest.fixture(scope="module")
def orders(measure, survey):
    options = ["--seeds", 2, "--jobs", 2, "--budget", "8M,auto"]
    return measure("compare_orders", *TRAINING, survey, *options)


@pytest.fixture(scope="module")
def scaling(measure):
    return measure("scaling", "--views", "100,200", "--budget", "8M", *QUICK)


def test_the_eager_loader_makes_the_rays_that_rayfeed_does(tmp_path):
    random = np.random.default_rng(0)
    pixels = random.integers(256, size=(3, 5, 7, 3), dtype=np.uint8)
    poses = [np.column_stack([np.roll(np.eye(3), i, 0), random.random(3)]) for i in range(3)]
    cameras = [rayfeed.Camera(7, 5, 6, 8, 3, 2, pose) for pose in poses]
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        for color, camera in zip(pixels, cameras, strict=True):
            writer.add(color, camera)
    fields = "origin", "direction", "color", "image", "pixel"
    ours = rayfeed.RayStream(tmp_path / "a.rays", fields=fields, device=CPU).next(3 * 5 * 7)
    column, row = ours.pixel.long().T
    eager = EagerLoader(torch.from_numpy(pixels), Pinholes(cameras, CPU))
    torch.testing.assert_close(eager.rays(ours.image.long(), row, column), ours[:3])


def test_a_worker_gives_a_whole_batch_of_true_pixels(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(3, 5, 7, 3), dtype=np.uint8)
    files = [tmp_path / f"{index}.png" for index in range(3)]
    for color, file in zip(pixels, files, strict=True):
        Image.fromarray(color).save(file)
    places, colors = next(iter(DecodedBatches(files, images=4, rays=101)))
    assert colors.shape == (101, 3)
    np.testing.assert_array_equal(colors, pixels[tuple(places.numpy())])


def test_peers_are_set_against_rayfeed(measure, survey):
    text, report = measure("peers", survey, *QUICK, "--batch", "64,256")
    loaders = report["loaders"]
    for name in ("c", "python", "ram", "workers"):
        assert [row["batch_rays"] for row in loaders[name]["rows"]] == [64, 256], loaders[name]
        for ours, row in zip(loaders["c"]["rows"], loaders[name]["rows"], strict=True):
            assert row["c_ratio"] == pytest.approx(
                row["seconds_per_batch"] / ours["seconds_per_batch"]
            )
        small, large = (row["python_ratio"] for row in loaders[name]["rows"])
        assert f"| {small:,.2f} and {large:,.2f} |" in text
    assert "20 of 20 images" in text
    assert "in VRAM | - | - | - | - | not run: needs a GPU" in text
    assert "not run: load_from_disk came after 1.1.5" in text


def test_python_is_timed_on_every_level_that_is_long_enough():
    assert list(stretches(1024, 10)) == [(0, 16), (16, 64), (64, 256), (256, 1024)]
    assert list(stretches(1024, 2000)) == [(0, 1024)]


def test_a_peer_that_fails_leaves_the_others_results(measure, tmp_path):
    with rayfeed.Writer(tmp_path / "mixed.rays") as writer:
        for side in (8, 9):
            writer.add(np.zeros((side, side, 3), np.uint8), rayfeed.Camera(side, side, 9, 9, 4, 4))
    options = [*QUICK, "--only", "python,ram"]
    text, report = measure("peers", tmp_path / "mixed.rays", *options, output="mixed.json")
    assert "not run: the peers need 8-bit RGB images of one size" in text
    assert [len(loader["rows"]) for loader in report["loaders"].values()] == [2, 0]


@pytest.fixture
def photos(tmp_path):
    for name, size, mode in [("a.jpg", (300, 200), "RGB"), ("b c.JPEG", (64, 280), "L")]:
        Image.effect_noise(size, 20).convert(mode).save(tmp_path / name)
    return tmp_path


def test_views_are_set_against_the_faster_peer(measure, photos):
    options = ["--device", "cpu", "--seconds", 1, "--budget", "2M", "--images", 300]
    text, report = measure("peer_views", photos, *options, "--files-per-call", "4,1")
    assert "300 images from 2 files; 300 in the jpeg codec" in text
    (ours,), peers = report["rayfeed"], report["torchvision"]
    best = max(peer["pixels_per_second"] for peer in peers)
    assert f"| {ours['pixels_per_second'] / best:.2f} | {ours['cores']:.1f} |" in text
    assert [row["largest_error"] for row in (ours, *peers)] == [0, 0, 0]
    assert peers[0]["views"] % 4 == 0
    file_bytes = statistics.mean(path.stat().st_size for path in photos.iterdir())
    assert ours["read_bytes_per_view"] > file_bytes / 2


def test_codecs_are_set_against_the_faster_decoder(measure, photos):
    text, report = measure("codec_ratios", photos, *QUICK, "--images", 5, "--threads", 2)
    assert "5 images from 2 files" in text
    assert report["jpeg_bytes"] == sum(path.stat().st_size for path in photos.iterdir())
    assert (
        f"2 of which keep their JPEG blocks | {report['store_bytes'] / report['jpeg_bytes']:.3f} |"
        in text
    )
    views, (floats, alone) = report["views"]["cpu"], report["streams"].values()
    for kind in ("JPEG", "JPEG to floats", "PNG"):
        rate = max(1e9 / timing["cpu_ns_per_pixel"] for timing in report["decoders"][kind].values())
        assert floats["against"][kind] == pytest.approx(views["pixels_per_cpu_second"] / rate)
        background = views["pixels_per_background_cpu_second"]
        assert alone["against"][kind] == pytest.approx(background / rate)
    decoding = min(timing["seconds"] for timing in report["decoders"]["JPEG"].values())
    assert f"| decoding the files | {report['packing_seconds'] / decoding:.2f} |" in text


def test_scaling_streams_each_survey_and_leaves_no_store(scaling, folder):
    few, many = scaling[1]["surveys"]
    assert [few["epoch_rays"], many["epoch_rays"]] == [100 * 128 * 96, 200 * 128 * 96]
    assert few["index_bytes"] < many["index_bytes"]
    assert f"| {many['rays_per_second'] / few['rays_per_second']:.2f} |" in scaling[0]
    assert not list(folder.glob("surveys-*"))


def test_each_block_of_a_survey_has_its_row(measure, survey):
    text, rows = measure("region", survey, "--across", "1,40", "--device", "cpu")
    whole, block, speck = (row["rays"] for row in rows.values())
    assert whole == block >= speck > 0
    assert all(row["read_bytes"] > 0 for row in rows.values())
    assert "| 1 of 40 x 40 |" in text


def test_each_budget_is_paired_with_the_same_uniform_runs(orders, survey):
    text, report = orders

    def psnr(*options):
        runs = (report_of("rayfeed-train", survey, *TRAINING, *options, "--seed", s) for s in "01")
        return [run["psnr"] for run in runs]

    uniform = psnr("--order", "uniform")
    assert [run["psnr"] for run in report["uniform"]["runs"]] == uniform
    for stream, options in zip(report["streams"], [["--budget", "8M"], []], strict=True):
        ours = psnr(*options)
        gains = np.subtract(ours, uniform)
        spread = f"{np.mean(ours):.2f} ({statistics.stdev(ours):.2f})"
        gain = f"{gains.mean():+.3f} ({abs(gains[0] - gains[1]) / 2:.3f})"
        assert f" MiB | {spread} | {gain} |" in text
        pairs = zip(stream["runs"], report["uniform"]["runs"], strict=True)
        ratio = statistics.mean(own["seconds"] / other["seconds"] for own, other in pairs)
        assert stream["step_ratio"] == pytest.approx(ratio)
        rays = statistics.mean(run["rays"] for run in stream["runs"])
        assert stream["epoch_share"] == pytest.approx(rays / (20 * 32 * 24))
    assert "Scored on 25% of the test pixels" in text


@pytest.mark.usefixtures("orders", "scaling")
def test_plots_show_what_the_benchmarks_wrote(script, survey, folder):
    def texts(*options):
        script("plot", *options, "-o", "plot.svg")
        return {element.text for element in ElementTree.parse(folder / "plot.svg").iter()}

    sweep = ["--only=rate", "--budget=8M", "--batch=64,1024", "-o", folder / "sweep"]
    run("rayfeed-bench", survey, *QUICK, *sweep)
    budget = texts("--sweep", "sweep.json", "--orders", "compare_orders.json")
    assert {"8 MiB", "automatic", "Batches of 1,024", "Uniform, all in memory"} <= budget
    assert {"100", "200", "Images of 128x96", "Host, peak"} <= texts("--scaling", "scaling.json")
    wrong = script("plot", "--scaling", "sweep.json", "-o", "plot.svg", status=1)
    assert "sweep.json is not the JSON of scaling.py" in wrong.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["scaling", "--views", 2, *QUICK], "2 views fit the ring"),
        (["codec_ratios", "nowhere"], "nowhere has no JPEG files"),
        (["peer_views", "nowhere"], "nowhere has no JPEG files"),
        (["compare_orders", "missing.rays"], "missing.rays"),
    ],
)
def test_what_cannot_be_measured_is_refused(script, command, message):
    assert message in script(*command, status=1).stderr


@pytest.mark.parametrize("kind", [[], ["--jpeg", 90]], ids=str)
def test_a_soak_checks_every_epoch(measure, script, kind):
    options = ["--views", 2, "--device", "cpu", "--batch", 300_001, "--billions", 0.005, *kind]
    text, report = measure("soak", *options, "--budget", "8M")
    assert [epoch["matches"] for epoch in report["epochs"]] == [True, True]
    assert 5e6 <= report["rays"] < 2 * 2 * 1920 * 1080  # a mask takes some pixels away
    assert "2 of 2 epochs match" in text
    assert "fits the ring" in script("soak", *options, status=1).stderr


def test_a_soak_tells_a_leak_from_a_cache():
    def faults(megabytes, matches=True):
        steady = {"matches": matches, "vram_bytes": 0, "open_files": 9}
        return faults_of([{**steady, "host_bytes": size << 20} for size in megabytes])

    assert faults([100, *[300, 400] * 50]) == []
    assert faults(range(300, 400)) == ["Host, MiB: grew by 24"]
    assert "checksum" in faults([300], matches=False)[0]


def test_a_soaks_checksum_sees_any_change_but_of_order():
    rays = torch.tensor([[0, 5, 6, 10, 20, 30], [1, 7, 8, 40, 50, 60], [2, 0, 0, 0, 0, 0]])

    def checksum_of(rows):
        return int(checksum(rows[:, 0], rows[:, 1:3], rows[:, 3:]))

    assert checksum_of(rays.flip(0)) == checksum_of(rays) != checksum_of(rays[[0, 1, 1]])
    for column in range(6):
        swapped = rays.clone()
        swapped[:2, column] = rays[:2, column].flip(0)
        assert checksum_of(swapped) != checksum_of(rays)
