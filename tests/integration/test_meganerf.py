"""packimages reads Mega-NeRF's files as PyTorch itself writes them."""

import json
import subprocess
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image

WIDTH, HEIGHT, INTRINSICS = 24, 16, (30, 31, 12.5, 7.25)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def poses(tmp_path):
    """Of a dataset in tmp_path. The first is saved alone, and the others as views of them all."""
    turns = torch.linalg.qr(torch.randn(3, 3, 3, generator=torch.Generator().manual_seed(0))).Q
    by_columns = torch.cat([turns * turns.det()[:, None, None], torch.eye(3)[:, None] / 2], 1)
    for folder in ("train/metadata", "train/rgbs", "masks"):
        (tmp_path / folder).mkdir(parents=True)
    for index, columns in enumerate(by_columns):
        camera = {"H": HEIGHT, "W": WIDTH, "c2w": columns.T if index else columns.T.contiguous()}
        camera |= {"intrinsics": torch.FloatTensor(INTRINSICS), "distortion": torch.ones(4)}
        torch.save(camera, tmp_path / f"train/metadata/{index:06}.pt")
        Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / f"train/rgbs/{index:06}.jpg")
    return by_columns.mT.numpy()


@pytest.mark.parametrize("factor", [8.0, torch.tensor(8)])
def test_rays_mask_and_world(tmp_path, poses, factor):
    world = {"origin_drb": torch.tensor([1.0, 2, 3]), "pose_scale_factor": factor}
    torch.save(world, tmp_path / "coordinates.pt")
    keep = torch.arange(HEIGHT * WIDTH).view(HEIGHT, WIDTH) % 5 > 1
    with (
        zipfile.ZipFile(tmp_path / "masks/000001.pt", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("000001.pt", "w") as file,
    ):
        torch.save(keep, file)
    store, sample = tmp_path / "packed.rays", tmp_path / "rays.npy"
    assert run("packimages", tmp_path, "-o", store).stderr == ""

    info = json.loads(run("rayfeed", "info", store, "--json").stdout)
    assert info["scene"]["to_original"] == np.c_[8 * np.eye(3), (1, 2, 3)].tolist()
    assert info["usable_pixels"] == 2 * WIDTH * HEIGHT + keep.sum()
    run(
        "rayfeed",
        "sample",
        store,
        "-n",
        str(info["usable_pixels"]),
        "-o",
        sample,
        "--device",
        "cpu",
    )
    rays = np.load(sample)
    masked = rays[rays["image"] == 1]
    assert keep.numpy()[masked["y"], masked["x"]].all()

    fx, fy, cx, cy = INTRINSICS
    local = np.c_[(rays["x"] + 0.5 - cx) / fx, (cy - rays["y"] - 0.5) / fy, -np.ones(len(rays))]
    local /= np.linalg.norm(local, axis=1, keepdims=True)
    own = poses[rays["image"]]
    directions = np.einsum("nij,nj->ni", own[..., :3], local)
    np.testing.assert_allclose(rays["direction"], directions, atol=1e-5)
    np.testing.assert_allclose(rays["origin"], own[..., 3], atol=1e-6)


def test_the_form_of_old_releases_is_named(tmp_path, poses):
    torch.save({}, tmp_path / "coordinates.pt", _use_new_zipfile_serialization=False)
    assert "before 1.6" in run("packimages", tmp_path, "-o", tmp_path / "packed.rays").stderr
