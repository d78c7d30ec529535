"""A whole download of MatrixCity: its top folder, and the maps and points beside its images."""

import re
import shlex
import subprocess

import datasets as ds
import numpy as np
import pictures
import pytest
from test_pack_layers import assert_stored, first, floats
from test_pack_several import write_block

BLOCKS = ["aerial/train/block_1", "aerial/train/block_2", "aerial/test/block_1_test"]
NORMALS = [floats(3, seed=seed) for seed in range(3)]
DEPTHS = [np.full((16, 24), centimetres, np.float32) for centimetres in (100, 200, 300)]


def write_city(city):
    return [view for seed, way in enumerate(BLOCKS) for view in write_block(city / way, seed)]


def write_papers_poses(city, views):
    paths = [f"../../{way.removeprefix('aerial/')}/0000.png" for way in BLOCKS]
    frames = [ds.frame_of(view, file_path=path) for view, path in zip(views, paths, strict=True)]
    for split, listed in (("train", frames[:2]), ("test", frames[2:])):
        poses = city / f"aerial/pose/block_all/transforms_{split}.json"
        ds.write_json(poses, listed, camera_angle_x=2 * np.arctan(12 / 30))


def write_maps(top, pattern, maps):
    for way, array in zip(BLOCKS, maps, strict=True):
        planes = first(array) if array.ndim == 3 else [array] * 3
        folder = top / pattern.format(way=way, block=way.split("/")[-1])
        content = pictures.exr_bytes(dict(zip("RGB", planes, strict=True)))
        ds.write_file(folder / "0000.exr", content)


def advice_in(warning, option):
    return shlex.split(warning[warning.index(option) :].replace(",", ""))[:2]


@pytest.mark.parametrize("named", [".", "MatrixCity", "MatrixCity/small_city"])
def test_the_folder_that_a_city_is_in_packs(packer, tmp_path, named):
    top = tmp_path / "downloads/MatrixCity"
    views = write_city(top / "small_city")
    write_papers_poses(top / "small_city", views)
    write_maps(top, "small_city_depth/{way}_depth", DEPTHS)
    assert packer.pack(top.parent / named).stderr == ""
    packer.assert_views(views)
    assert packer.column("split") == ["train", "train", "test"]
    assert set(packer.rays(depth=True)["depth"].round(4)) == {1, 2, 3}


@pytest.mark.parametrize("moved", ["*.png", "*.*"])
def test_a_tar_may_make_a_folder_inside_its_block(packer, tmp_path, moved):
    for seed, way in enumerate(["train/north", "test/south"]):
        block = tmp_path / "top/small_city/street" / way
        write_block(block, seed)
        (block / block.name).mkdir()
        for file in list(block.glob(moved)):
            file.rename(block / block.name / file.name)
    assert packer.pack(tmp_path / "top").stderr == ""
    assert packer.column("split") == ["train", "test"]


def test_a_small_dataset_beside_a_city_is_not_taken_for_it(packer, tmp_path):
    views = write_city(tmp_path / "top/small_city")
    ds.write_transforms(tmp_path / "top/aerial_street_fusion", ds.make_views(1))
    assert "aerial_street_fusion is not used" in packer.pack(tmp_path / "top").stderr
    packer.assert_views(views)


@pytest.mark.parametrize("name", ["Ann's", "$HOME;x", 'a"b*', "Zürich (1)"])
def test_a_shell_takes_the_names_in_an_advised_command_as_they_are(packer, tmp_path, name):
    top = tmp_path / name
    write_city(top / name)
    write_block(top / "big_city/street/train/top_area", 7)
    script = "packimages() { printf '%s\\n' \"$@\"; }; " + "; ".join(
        re.findall("`(.*?)`", packer.refusal(top))
    )
    words = subprocess.check_output(["sh", "-c", script], text=True, cwd=tmp_path).splitlines()
    expected = [[str(top / city), "-o", f"{city}.rays"] for city in (name, "big_city")]
    assert sorted([words[:3], words[3:]]) == sorted(expected)


def test_two_cities_are_refused_with_the_command_for_each(packer, tmp_path):
    top = tmp_path / "Matrix City"
    write_city(top / "small_city")
    write_block(top / "big_city/street/train/top_area", 7)
    commands = re.findall("`(.*?)`", packer.refusal(top))
    for command in commands:
        packer.run(*shlex.split(command), cwd=tmp_path)
    for store, count in (("big_city.rays", 1), ("small_city.rays", 3)):
        packer.store = tmp_path / store
        assert len(packer.column("name")) == count


@pytest.mark.parametrize("pattern", ["{way}_normal", "{way}_normal/{block}_normal", "{way}"])
@pytest.mark.parametrize("named", [".", "aerial", BLOCKS[0], "aerial/pose/block_all"])
def test_normals_are_named_once_with_the_option_that_reads_them(packer, tmp_path, named, pattern):
    tmp_path /= "my downloads"
    city = tmp_path / "small_city"
    write_papers_poses(city, write_city(city))
    write_maps(tmp_path / "small_city_normal", pattern, NORMALS)
    (warning,) = packer.pack(city / named).stderr.splitlines()
    assert f"{city}_normal is not used" in warning
    assert packer.pack(city / named, "--no-layers").stderr == ""
    assert packer.pack(city / named, *advice_in(warning, "--layer")).stderr == ""
    exported = {BLOCKS[0]: [0], "aerial/pose/block_all": [0, 1, 2]}.get(named, [0, 2, 1])
    assert_stored(packer, [NORMALS[i] for i in exported], "normal")


@pytest.mark.parametrize("pattern", ["city_depth_f32/{way}_depth", "city/{way}_depth"])
@pytest.mark.parametrize(("named", "unit"), [(".", 1), ("aerial/pose/block_all", 100)])
def test_depth_in_another_place_is_named_and_keeps_its_unit(packer, tmp_path, pattern, named, unit):
    city = tmp_path / "city"
    write_papers_poses(city, write_city(city))
    write_maps(tmp_path, pattern, DEPTHS)
    warning = packer.pack(city / named).stderr.splitlines()[0]
    assert packer.pack(city / named, "--no-depth").stderr == ""
    assert packer.pack(city / named, *advice_in(warning, "--depths")).stderr == ""
    assert set((packer.rays(depth=True)["depth"] * unit).round(4)) == {1, 2, 3}


def test_depth_that_is_not_unpacked_is_named(packer, tmp_path):
    write_city(tmp_path / "city")
    ds.write_file(tmp_path / f"city_depth/{BLOCKS[0]}_depth.tar", b"\0")
    (warning,) = packer.pack(tmp_path / "city").stderr.splitlines()
    assert "city_depth is not used; unpack" in warning


def test_the_point_clouds_are_offered_for_the_poses_of_their_unit(packer, tmp_path):
    tmp_path /= "my downloads"
    city = tmp_path / "city"
    write_papers_poses(city, write_city(city))
    ds.write_file(tmp_path / "city_pointcloud/aerial/Block_all.ply", "ply")
    result = packer.pack(city)
    assert result.stderr == ""
    assert result.stdout.count("city_pointcloud, whose unit is 100 m") == 1
    assert f"--points {shlex.quote(f'{city}_pointcloud/FILE')} fits" in result.stdout
    assert f"--points '{city}_pointcloud/" in packer.pack(city / "aerial/pose/block_all").stderr
