"""rayfeed sample, and through it the stream."""

import io
import json
import os
import resource
import signal

import numpy as np
import pytest
from PIL import Image

RECORD = np.dtype(
    [
        ("image", "<u4"),
        ("x", "<u4"),
        ("y", "<u4"),
        ("origin", "<f4", 3),
        ("direction", "<f4", 3),
        ("rgba", "<f4", 4),
    ]
)
EXACT_FIELDS = ("image", "x", "y", "rgba")


@pytest.fixture
def sample(run, tmp_path):
    """sample(store, count, *options) returns the rays."""

    def sample_rays(store, count, *options):
        run("rayfeed", "sample", store, "-n", count, "-o", tmp_path / "rays.npy", *options)
        rays = np.load(tmp_path / "rays.npy")
        assert (rays.dtype, rays.shape) == (RECORD, (count,))
        return rays

    return sample_rays


@pytest.fixture(params=["uring", "pread"])
def io_method(request, run, mixed_capture):
    """Each value for --io in turn."""
    if request.param == "uring":
        automatic = run("rayfeed", "sample", mixed_capture.store, "-n", 1, "-o", "/dev/null")
        if "(io_uring," not in automatic.stderr:
            pytest.skip("the system refuses io_uring")
    return request.param


def distinct_pixels(rays):
    return len(np.unique(rays["image"].astype("u8") << 32 | rays["y"] << 16 | rays["x"]))


@pytest.mark.parametrize("split", ["train", "val", "test", "all"])
def test_an_epoch_is_every_pixel_once_with_its_true_ray(sample, mixed_capture, device, split):
    count = mixed_capture.pixel_count(split)
    rays = sample(mixed_capture.store, count, "--split", split, "--device", device)
    assert distinct_pixels(rays) == count
    for index, view in enumerate(mixed_capture.views):
        own = rays[rays["image"] == index]
        assert len(own) == (view.width * view.height if split in ("all", view.split) else 0)
        assert np.allclose(own["rgba"], view.rgba()[own["y"], own["x"]], rtol=0, atol=1e-7)
        assert np.allclose(own["origin"], view.transform[:3, 3], rtol=0, atol=1e-6)
        assert np.allclose(own["direction"], view.directions(own["x"], own["y"]), rtol=0, atol=1e-6)


def test_ranks_with_unequal_budgets_share_an_epoch(sample, large_capture, device):
    count = large_capture.pixel_count()
    options = ["--device", device, "--world", 2]
    shares = [
        sample(large_capture.store, count // 2, *options, "--rank", rank, "--budget", budget)
        for rank, budget in enumerate(["6M", "64M"])
    ]
    assert distinct_pixels(np.concatenate(shares)) == count


def test_batch_threads_and_reads_do_not_change_the_rays(sample, large_capture, device, io_method):
    stream = [large_capture.store, 400_000, "--budget", "8M", "--device", device]
    expected = sample(*stream)
    for options in (["--batch", 999, "--threads", 1], ["--batch", 500_000, "--buffered"]):
        assert sample(*stream, "--io", io_method, *options).tobytes() == expected.tobytes()


def test_skip_starts_later_and_seed_reorders(sample, large_capture, device):
    options = ["--budget", "8M", "--device", device]
    rays = sample(large_capture.store, 400_000, *options)
    later = sample(large_capture.store, 1000, *options, "--skip", 399_000)
    assert later.tobytes() == rays[399_000:].tobytes()
    reseeded = sample(large_capture.store, 1000, *options, "--seed", 1)
    assert np.mean(reseeded["x"] == rays["x"][:1000]) < 0.1


def test_no_rays_make_an_empty_array(sample, mixed_capture):
    assert sample(mixed_capture.store, 0).size == 0


def test_statistics_go_to_standard_error(run, mixed_capture, device):
    options = ["--device", device, "--io", "pread", "--buffered"]
    result = run("rayfeed", "sample", mixed_capture.store, "-n", 9, "-o", "/dev/null", *options)
    lines = dict(line.split(maxsplit=1) for line in result.stderr.splitlines())
    assert list(lines) == ["device", "held", "read", "stalls"]
    assert lines["device"].startswith(device)
    assert lines["read"].endswith("(pread, buffered)")
    assert result.stdout == ""


def test_rays_can_go_down_a_pipe(run, sample, mixed_capture):
    arguments = ["sample", mixed_capture.store, "-n", 50, "-o", "/dev/stdout"]
    piped = run("rayfeed", *arguments, encoding=None, errors=None).stdout
    assert np.load(io.BytesIO(piped)).tobytes() == sample(mixed_capture.store, 50).tobytes()


@pytest.fixture
def old_output(tmp_path):
    """An output file that must still be there afterwards, unchanged and alone in its folder."""
    path = tmp_path / "output" / "rays.npy"
    path.parent.mkdir()
    path.write_text("old")
    yield path
    assert [file.read_bytes()[:9] for file in path.parent.iterdir()] == [b"old"]


def test_a_damaged_store_leaves_the_old_output(run, large_capture, tmp_path, old_output):
    content = bytearray(large_capture.store.read_bytes())
    content[len(content) // 4] ^= 1
    store = tmp_path / "damaged.rays"
    store.write_bytes(content)
    options = ["-n", large_capture.pixel_count(), "-o", old_output, "--budget", "8M"]
    assert str(store) in run("rayfeed", "sample", store, *options, status=1).stderr


def test_a_failed_write_leaves_the_old_output(run, mixed_capture, old_output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    arguments = ["sample", mixed_capture.store, "-n", 1000, "-o", old_output, "--device", "cpu"]
    result = run("rayfeed", *arguments, preexec_fn=limit_file_size, status=1)
    assert f"{old_output}: cannot write" in result.stderr


def test_a_missing_folder_has_a_remedy(run, mixed_capture, tmp_path):
    arguments = ["sample", mixed_capture.store, "-n", 1, "-o", tmp_path / "absent" / "rays.npy"]
    assert "make its folder first" in run("rayfeed", *arguments, status=1).stderr


def test_a_signal_leaves_the_old_output(signalled, mixed_capture, old_output):
    def output_is_begun():
        return any(old_output.parent.glob("*.partial"))

    arguments = ["sample", mixed_capture.store, "-o", old_output, "-n", 100_000_000, "--batch", 1]
    assert signalled(signal.SIGTERM, output_is_begun, "rayfeed", *arguments) == ""


def test_what_a_killed_run_left_is_in_no_later_runs_way(run, signalled, mixed_capture, tmp_path):
    output = tmp_path / "rays.npy"
    command = ["rayfeed", "sample", mixed_capture.store, "-o", output, "--device", "cpu"]
    endless = ["-n", 100_000_000, "--batch", 1]
    signalled(signal.SIGKILL, lambda: any(tmp_path.iterdir()), *command, *endless)
    (left,) = tmp_path.iterdir()

    def as_if_with_the_same_process_id():
        os.link(left, f"{output}.{os.getpid()}.partial")

    run(*command, "-n", 5, preexec_fn=as_if_with_the_same_process_id)
    assert len(np.load(output)) == 5


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o027, 0o640)])
def test_the_output_has_the_permissions_of_the_umask(run, mixed_capture, tmp_path, umask, mode):
    output = tmp_path / "rays.npy"
    run("rayfeed", "sample", mixed_capture.store, "-n", 1, "-o", output, umask=umask)
    assert output.stat().st_mode & 0o777 == mode


@pytest.fixture(scope="module")
def fox_store(run, real_data, tmp_path_factory):
    store = tmp_path_factory.mktemp("fox") / "fox.rays"
    run("packimages", real_data / "fox", "-o", store)
    yield store
    store.unlink()


def test_fox_streams_in_64_mib_as_pillow_decodes_it(
    run, sample, real_data, fox_store, device, io_method
):
    def coarse_and_fine_rays(*options):
        stream = [fox_store, 500_000, "--budget", "64M", *options]
        return np.concatenate([sample(*stream, "--skip", skip) for skip in (0, 60_000_000)])

    rays = coarse_and_fine_rays("--device", device, "--io", io_method)
    on_cpu = coarse_and_fine_rays("--device", "cpu", "--io", "pread", "--buffered")
    for name in EXACT_FIELDS:
        assert np.array_equal(rays[name], on_cpu[name]), name
    assert np.allclose(rays["direction"], on_cpu["direction"], rtol=0, atol=1e-5)
    assert distinct_pixels(rays) == len(rays)

    images = json.loads(run("rayfeed", "info", fox_store, "--json").stdout)["images"]
    assert len(np.unique(rays["image"])) == len(images) == 50
    for index, image in enumerate(images):
        decoded = np.asarray(Image.open(real_data / "fox" / image["name"]).convert("RGBA"))
        own = rays[rays["image"] == index]
        assert np.allclose(own["rgba"], decoded[own["y"], own["x"]] / 255, rtol=0, atol=1e-7)
