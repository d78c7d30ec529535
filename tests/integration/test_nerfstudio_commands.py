"""nerfstudio's commands on a store, on the CPU, with a tiny model.

Two things are stood in for: LPIPS's weights, which nerfstudio would download, and gsplat's
rasteriser, which needs CUDA.
"""

import importlib
import json
import os
import socket
import subprocess
import sys
import time
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pytest
import rayfeed

pytest.importorskip("nerfstudio")

import msgspec
import torch
from nerfstudio_captures import write_capture
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close
from torchvision.models import AlexNet_Weights, alexnet
from websockets.sync.client import connect

SIDE, TRAIN_VIEWS, RAYS, STEPS = 32, 10, 128, 6
TINY_MODEL = f"""
    --pipeline.datamanager.train-num-rays-per-batch {RAYS}
    --pipeline.datamanager.eval-num-rays-per-batch {RAYS}
    --pipeline.model.implementation torch --pipeline.model.log2-hashmap-size 8
    --pipeline.model.num-levels 2 --pipeline.model.num-nerf-samples-per-ray 4
    --pipeline.model.num-proposal-samples-per-ray 8 4 --pipeline.model.average-init-density 1
""".split()
TIMEOUT_SECONDS = 300


@pytest.fixture(scope="module", autouse=True)
def environment(tmp_path_factory):
    torch_home = tmp_path_factory.mktemp("torch")
    weights = torch_home / "hub/checkpoints" / Path(AlexNet_Weights.IMAGENET1K_V1.url).name
    weights.parent.mkdir(parents=True)
    with torch.device("meta"):
        layers = alexnet().state_dict()
    torch.save({name: torch.tensor(0.01).expand_as(each) for name, each in layers.items()}, weights)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_HOME", str(torch_home))
        patch.setenv("PYTHONPATH", str(Path(rayfeed.__file__).parents[1]))
        patch.setattr(torch.cuda, "is_available", lambda: False)
        if not entry_points(group="nerfstudio.method_configs", name="rayfeed-nerfacto"):
            methods = (
                f"rayfeed-{name}=rayfeed.nerfstudio.methods:{name.replace('-', '_')}"
                for name in ("nerfacto", "depth-nerfacto", "splatfacto")
            )
            patch.setenv("NERFSTUDIO_METHOD_CONFIGS", ",".join(methods))
        yield


def ns(script, *arguments):
    """Runs a command in this process, which saves importing nerfstudio for each."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [script, *map(str, arguments)])
        importlib.import_module(f"nerfstudio.scripts.{script}").entrypoint()


def training(method, store, output, steps, *options):
    """The arguments of ns-train, and the folder that it will write."""
    arguments = [method, "--data", store, "--output-dir", output, "--timestamp", "run"]
    arguments += ["--machine.device-type", "cpu", "--max-num-iterations", steps]
    arguments += ["--vis", "tensorboard", "--viewer.quit-on-train-completion", "True", *options]
    return arguments, output / store.stem / method / "run"


def train(*settings):
    arguments, run = training(*settings)
    ns("train", *arguments)
    return run


def stream_state(run):
    (checkpoint,) = (run / "nerfstudio_models").iterdir()
    return torch.load(checkpoint, weights_only=False)["pipeline"]["datamanager._extra_state"]


def logged(run, tag):
    from nerfstudio.utils.writer import EVENT_WRITERS

    for writer in EVENT_WRITERS:
        if hasattr(writer, "tb_writer"):
            writer.tb_writer.flush()
    return [event.value for event in EventAccumulator(str(run)).Reload().Scalars(tag)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    programs = Path(os.environ.get("RAYFEED_BIN", Path(__file__).parents[2] / "build/bin"))
    options = ["--views", "12", "--size", str(SIDE)]
    subprocess.run([programs / "rayfeed-demo-scene", folder / "scene", *options], check=True)
    return rayfeed.pack(folder / "scene", folder / "demo.rays")


@pytest.fixture(scope="module")
def run(demo, tmp_path_factory):
    evaluation = [f"--steps-per-eval-{kind}=3" for kind in ("batch", "image", "all-images")]
    output = tmp_path_factory.mktemp("outputs")
    return train("rayfeed-nerfacto", demo.path, output, STEPS, *TINY_MODEL, *evaluation)


def test_training_evaluates_and_saves_the_streams_place(run):
    assert stream_state(run)["position"] == STEPS * RAYS
    for tag in (
        "Eval Loss",
        "Eval Images Metrics/psnr",
        "Eval Images Metrics Dict (all images)/psnr",
    ):
        assert 0 < logged(run, tag)[0] < 100


def test_a_resumed_run_gets_the_batches_of_an_unbroken_one(demo, run, tmp_path, monkeypatch):
    from rayfeed.nerfstudio import RayDataManager, RayDataManagerConfig

    config = RayDataManagerConfig(data=demo.path, train_num_rays_per_batch=(STEPS + 2) * RAYS)
    unbroken = config.setup().next_train(0)[1]["indices"]
    seen, next_train = [], RayDataManager.next_train

    def watched(manager, step):
        bundle, batch = next_train(manager, step)
        seen.append(batch["indices"])
        return bundle, batch

    monkeypatch.setattr(RayDataManager, "next_train", watched)
    resume = ("--load-dir", run / "nerfstudio_models")
    # The release takes so many steps more, and the main branch so many in all.
    train("rayfeed-nerfacto", demo.path, tmp_path, STEPS + 2, *TINY_MODEL, *resume)
    assert_close(torch.cat(seen[:2]), unbroken[STEPS * RAYS :])


def test_ns_eval(run, tmp_path):
    ns("eval", "--load-config", run / "config.yml", "--output-path", tmp_path / "metrics.json")
    assert 0 < json.loads((tmp_path / "metrics.json").read_text())["results"]["psnr"] < 100


@pytest.mark.parametrize("downscale", [1, 2])
def test_ns_render_dataset_writes_each_image_beside_its_truth(demo, run, tmp_path, downscale):
    options = ("--rendered-output-names", "rgb", "gt-rgb", "--image-format", "png")
    options += ("--downscale-factor", downscale, "--output-path", tmp_path)
    ns("render", "dataset", "--load-config", run / "config.yml", *options)
    for index in demo.indices("test"):
        name = Path(demo.images[index].name).name
        truth = demo.view(index, downscale=downscale, background="white", device="cpu").color
        written = np.array(Image.open(tmp_path / "test/gt-rgb" / name))
        np.testing.assert_allclose(written, truth * 255, atol=1)
        assert Image.open(tmp_path / "test/rgb" / name).size == (SIDE // downscale,) * 2


@pytest.mark.parametrize(
    "path", ["spiral --seconds 1 --frame-rate 2", "interpolate --interpolation-steps 2"]
)
def test_ns_render_paths(run, tmp_path, path):
    output = ("--output-format", "images", "--output-path", tmp_path / "frames")
    ns("render", *path.split(), "--load-config", run / "config.yml", *output)
    assert [Image.open(frame).size for frame in tmp_path.glob("frames/*")] == [(SIDE, SIDE)] * 2


def export(run, kind, folder, options=""):
    ns(
        "exporter",
        kind,
        "--load-config",
        run / "config.yml",
        "--output-dir",
        folder,
        *options.split(),
    )


def test_ns_export_pointcloud(run, tmp_path):
    import open3d

    options = "--num-points 300 --num-rays-per-batch 500 --normal-method open3d"
    export(run, "pointcloud", tmp_path, f"{options} --remove-outliers False")
    assert len(open3d.io.read_point_cloud(str(tmp_path / "point_cloud.ply")).points) >= 300


def test_ns_export_cameras(demo, run, tmp_path):
    export(run, "cameras", tmp_path)
    for file, split in (("transforms_train.json", "train"), ("transforms_eval.json", "test")):
        names = [frame["file_path"] for frame in json.loads((tmp_path / file).read_text())]
        assert names == [demo.images[index].name for index in demo.indices(split)]


def test_depth_nerfacto_trains_on_the_stores_depth(tmp_path):
    store = write_capture(tmp_path / "capture", layers=True)
    run = train("rayfeed-depth-nerfacto", store, tmp_path, 1, *TINY_MODEL)
    assert logged(run, "Train Loss Dict/depth_loss")[0] > 0


def connect_to(port, server):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return connect(f"ws://127.0.0.1:{port}", max_size=None)
        except OSError:
            time.sleep(0.2)
    return pytest.fail("the viewer did not start")


def test_the_viewer_shows_cameras_and_renders_while_training(demo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    viewer = ["--vis", "viewer", "--viewer.websocket-host", "127.0.0.1"]
    viewer += ["--viewer.websocket-port", port]
    arguments, _ = training("rayfeed-nerfacto", demo.path, tmp_path, 10**6, *TINY_MODEL, *viewer)
    program = (
        # The plugin before nerfstudio's methods, which is the order that ns-train never takes.
        "from rayfeed.nerfstudio.methods import nerfacto;"
        # Going by the times of its files, viser may otherwise download Node.js.
        "import viser._client_autobuild as client; client.ensure_client_is_built = lambda: None;"
        "from nerfstudio.scripts.train import entrypoint; entrypoint()"
    )
    camera = {"type": "ViewerCameraMessage", "wxyz": (1, 0, 0, 0), "position": (0, 0, -9)}
    camera |= {"fov": 1.0, "aspect": 1.0, "look_at": (0, 0, 0), "up_direction": (0, -1, 0)}
    thumbnails, renders = {}, 0
    with subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)]) as server:
        try:
            with connect_to(port, server) as browser:
                deadline = time.monotonic() + TIMEOUT_SECONDS
                while len(thumbnails) < TRAIN_VIEWS or not renders:
                    browser.send(msgspec.msgpack.encode(camera))
                    packet = browser.recv(timeout=max(deadline - time.monotonic(), 0))
                    for message in msgspec.msgpack.decode(packet):
                        renders += message["type"] == "BackgroundImageMessage"
                        if message["type"] == "CameraFrustumMessage":
                            thumbnails[message["name"]] = message["image_binary"]
            assert server.poll() is None
        finally:
            server.kill()
    assert len(set(thumbnails.values())) == TRAIN_VIEWS


def rasterize_densely(*, means, quats, scales, opacities, colors, viewmats, Ks, width, height, **_):
    """Every Gaussian at every pixel, in its base colour and with a last channel for depth."""
    from gsplat.cuda._torch_impl import _fully_fused_projection, _quat_scale_to_covar_preci

    covariances, _ = _quat_scale_to_covar_preci(quats, scales, compute_preci=False)
    radii, centres, depths, conics, _ = _fully_fused_projection(
        means, covariances, viewmats, Ks, width, height
    )
    order = depths[0].argsort()
    x = torch.arange(width)[None, :, None] + 0.5 - centres[0, order, 0]
    y = torch.arange(height)[:, None, None] + 0.5 - centres[0, order, 1]
    a, b, c = conics[0, order].T
    power = (a * x * x / 2 + b * x * y + c * y * y / 2).clamp(min=0)
    alpha = ((opacities * (radii[0] > 0))[order] * torch.exp(-power)).clamp(max=0.99)
    weights = alpha * torch.cumprod(1 - alpha, dim=-1) / (1 - alpha)
    channels = torch.cat((0.5 + 0.2821 * colors[:, 0], depths.T), dim=1)[order]
    info = {"means2d": centres, "radii": radii, "gaussian_ids": None, "n_cameras": 1}
    info |= {"width": width, "height": height}
    return (weights @ channels)[None], weights.sum(-1, keepdim=True)[None], info


def test_splatfacto_trains_from_the_sparse_points_and_exports(tmp_path, monkeypatch):
    from nerfstudio.models import splatfacto

    monkeypatch.setattr(splatfacto, "rasterization", rasterize_densely)
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor: tensor)
    monkeypatch.setattr(torch._dynamo.config, "disable", True)
    store = write_capture(tmp_path / "capture", channels=4, layers=True)
    options = ("--pipeline.model.use-absgrad", "False", "--pipeline.model.num-downscales", 0)
    run = train("rayfeed-splatfacto", store, tmp_path, STEPS, *options)
    assert stream_state(run)["position"] == STEPS
    assert logged(run, "Train Metrics Dict/gaussian_count") == [50]
    assert 0 < logged(run, "Train Loss")[0] < 1

    resume = ("--load-dir", run / "nerfstudio_models", *options)
    resumed = train("rayfeed-splatfacto", store, tmp_path / "resumed", STEPS + 1, *resume)
    (checkpoint,) = (resumed / "nerfstudio_models").iterdir()
    assert stream_state(resumed)["position"] == int(checkpoint.stem[5:]) + 1 > STEPS

    export(run, "gaussian-splat", tmp_path)
    assert b"element vertex 50\n" in (tmp_path / "splat.ply").read_bytes()
