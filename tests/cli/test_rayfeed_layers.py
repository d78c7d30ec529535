"""What `rayfeed` shows and writes of a store with layers and an HDR image."""

import json

import datasets as ds
import numpy as np
import pytest
from pictures import npy_bytes, png
from PIL import Image

RANDOM = np.random.default_rng(0)
LAYERS = {
    "features": RANDOM.normal(size=(2, 4, 6, 40)).astype(np.float16),
    "label": RANDOM.integers(0, 2, (2, 2, 3, 1), np.uint8) * np.uint8(7),
    "normal": RANDOM.normal(size=(2, 16, 24, 3)).astype(np.float32),
}
HDR = np.full((16, 24, 3), [0.2158605, 9, -1], np.float32)
HDR[0, 0] = np.nan


@pytest.fixture(scope="module")
def store(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    ds.write_file(folder / "0.png", png(np.zeros((16, 24, 3), np.uint8)))
    ds.write_file(folder / "1.npy", npy_bytes(HDR))
    frames = [
        ds.frame_of(view, file_path=name, time=time)
        for view, name, time in zip(ds.make_views(2), ["0.png", "1.npy"], [0.25, 0.5], strict=True)
    ]
    ds.write_json(folder / "transforms.json", frames, camera_angle_x=0.7, keep_frame_order=True)
    for name, arrays in LAYERS.items():
        for index, array in enumerate(arrays):
            ds.write_file(folder / f"{name}/{index}.npy", npy_bytes(array))
    options = [f"--layer={name}={folder / name}" for name in LAYERS]
    run("packimages", folder, "-o", folder / "layers.rays", *options)
    return folder / "layers.rays"


def test_info_describes_each_layer(run, store):
    assert (
        "layer     features: 40 channels of f16, at 6x4, " in run("rayfeed", "info", store).stdout
    )
    info = json.loads(run("rayfeed", "info", store, "--json").stdout)
    assert info["layers"] == {
        "features": {"type": "f16", "channels": 40, "image_count": 2},
        "label": {"type": "u8", "channels": 1, "image_count": 2},
        "normal": {"type": "f32", "channels": 3, "image_count": 2},
    }
    sizes = [(each["width"], each["height"]) for each in info["images"][1]["layers"].values()]
    assert sizes == [(6, 4), (3, 2), (24, 16)]


def test_sample_gives_each_ray_its_own_pixels_layers(run, store, tmp_path, device):
    options = "--layer=normal", "--layer=label", "--time", "--image-number", "--device", device
    run("rayfeed", "sample", store, "-n", 767, "--batch", 100, "-o", tmp_path / "r.npy", *options)
    rays = np.load(tmp_path / "r.npy")
    image, x, y = rays["image"], rays["x"], rays["y"]
    assert rays.dtype.names[-4:] == ("time", "image_number", "normal", "label")
    assert rays["normal"].tobytes() == LAYERS["normal"][image, y, x].tobytes()
    assert rays["label"].tobytes() == LAYERS["label"][image, y // 8, x // 8].tobytes()
    np.testing.assert_array_equal(rays["time"], np.float32([0.25, 0.5])[image])
    np.testing.assert_array_equal(rays["image_number"], image)


@pytest.mark.parametrize("name", ["features", "nothing"])
def test_a_layer_that_rays_cannot_carry_is_named(run, store, tmp_path, name):
    command = "sample", store, "-n", 1, "-o", tmp_path / "rays.npy", "--layer", name
    assert name in run("rayfeed", *command, status=1).stderr
    assert not (tmp_path / "rays.npy").exists()


def test_plan_charges_only_for_the_layers_that_are_named(run, store):
    def record_bytes(*options):
        plan = run("rayfeed", "plan", store, "--json", "--device", "cpu", *options).stdout
        return json.loads(plan)["record_bytes"]

    assert record_bytes("--layer", "normal") == record_bytes() + 12


def test_verify_finds_damage_in_a_layer(run, store, tmp_path):
    assert "ok (2 images, 3 layers" in run("rayfeed", "verify", store).stdout
    content = bytearray(store.read_bytes())
    content[len(content) // 4] ^= 1  # the first image's layers take about half
    (tmp_path / "damaged.rays").write_bytes(content)
    message = run("rayfeed", "verify", tmp_path / "damaged.rays", status=1).stderr
    assert "0.png" in message
    assert "damage in 1 of 2 images" in message


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_an_export_packs_to_the_same_store(run, store, tmp_path):
    once, twice = tmp_path / "once", tmp_path / "twice"
    run("rayfeed", "export", store, "-o", once)
    assert np.load(once / "1.npy").tobytes() == HDR.tobytes()
    for name, arrays in LAYERS.items():
        assert np.load(once / f"layers/{name}/1.npy").tobytes() == arrays[1].tobytes()
    assert run("packimages", once, "-o", tmp_path / "again.rays").stderr == ""
    run("rayfeed", "export", tmp_path / "again.rays", "-o", twice)
    assert files_of(twice) == files_of(once)

    def rays_of(path):
        options = "-n", 767, "-o", tmp_path / "rays.npy", "--layer=normal", "--device=cpu"
        run("rayfeed", "sample", path, *options)
        return (tmp_path / "rays.npy").read_bytes()

    assert rays_of(tmp_path / "again.rays") == rays_of(store)


def test_a_datasets_own_layers_may_be_partial_or_left_out(run, packer, store, tmp_path):
    run("rayfeed", "export", store, "-o", tmp_path / "out")
    poses = json.loads((tmp_path / "out/transforms.json").read_text())
    del poses["frames"][0]["layer_paths"]["label"]
    (tmp_path / "out/transforms.json").write_text(json.dumps(poses))
    assert "such as 0.png, lack the layer label" in packer.pack(tmp_path / "out").stderr
    assert "in only 1 image" in run("rayfeed", "info", packer.store).stdout

    packer.store.unlink()
    (tmp_path / "out/layers/normal/1.npy").unlink()
    assert "--no-layers" in packer.refusal(tmp_path / "out")
    packer.pack(tmp_path / "out", "--no-layers")
    assert "layers" not in packer.info()


def large_areas(run, store, folder, *options):
    """The colours that cover a good part of a thumbnail on the contact sheet."""
    run("rayfeed", "preview", store, "-o", folder / "page.png", *options)
    page = Image.open(folder / "page.png")
    colors = page.crop((0, 740, *page.size)).getcolors(1 << 24)
    return {color for count, color in colors if count > 10_000}


def test_preview_shows_hdr_as_srgb_and_a_colour_for_each_label(run, store, tmp_path):
    plain = large_areas(run, store, tmp_path)
    assert {(0, 0, 0), (128, 255, 0)} <= plain
    labelled = large_areas(run, store, tmp_path, "--layer", "label")
    assert len(labelled - plain) == sum(len(np.unique(each)) for each in LAYERS["label"])
    command = "preview", store, "-o", tmp_path / "page.png", "--layer", "nothing"
    assert "no layer nothing" in run("rayfeed", *command, status=1).stderr
