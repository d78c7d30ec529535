"""Several datasets in one store."""

from dataclasses import replace

import datasets as ds
import numpy as np
import pytest


def write_part(folder, seed):
    """Every part has the same names."""
    views = [ds.make_view(f"{i}.png", seed=10 * seed + i) for i in range(2)]
    ds.write_images(folder / "images", views)
    ds.write_colmap(folder / "sparse/0", views, True, points=[((seed, 0, 0), (1, 2, 3), [1])])
    return views


def labelled(label, views):
    return [replace(view, name=f"{label}/{view.name}") for view in views]


@pytest.mark.parametrize("labels", [("b", "a"), ("day/take", "night/take")])
def test_names_are_kept_apart_and_points_follow_their_images(packer, tmp_path, labels):
    views = [labelled(label, write_part(tmp_path / label, i)) for i, label in enumerate(labels)]
    ds.write_file(tmp_path / labels[1] / "sparse/0/test.txt", "0.png")
    assert packer.pack(tmp_path / labels[0], f"{tmp_path / labels[1]}/").stderr == ""
    packer.assert_views(views[0] + views[1])
    assert packer.column("split") == ["train", "train", "test", "train"]
    assert [(point[0][0], point[2]) for point in packer.points()] == [(0, [1]), (1, [3])]


@pytest.mark.parametrize(("pattern", "option"), [("{}/cut", "cut"), ("all/{}", "all")])
def test_each_part_has_its_own_share_of_a_folder(packer, tmp_path, pattern, option):
    masks = [ds.random_mask(seed=seed) for seed in range(4)]
    for part, label in enumerate("ab"):
        write_part(tmp_path / label, part)
        for i in range(2):
            ds.write_mask(tmp_path / pattern.format(label) / f"{i}.png", masks[2 * part + i])
    packer.pack("a", "b", "--masks", option, cwd=tmp_path)
    np.testing.assert_array_equal(packer.usable(), masks)


@pytest.mark.parametrize("option", ["--masks=", "--images=", "--layer=labels="])
def test_parts_cannot_share_a_file(packer, tmp_path, option):
    ds.write_images(tmp_path / "shared", write_part(tmp_path / "a", 0))
    write_part(tmp_path / "b", 1)
    message = packer.refusal(tmp_path / "a", tmp_path / "b", f"{option}{tmp_path}/shared")
    assert "could be its own or that of b/0.png" in message


def test_problems_name_their_part(packer, tmp_path):
    views = labelled("a", write_part(tmp_path / "a", 0)) + labelled(
        "b", write_part(tmp_path / "b", 1)
    )
    assert "the same dataset" in packer.refusal(tmp_path / "a", tmp_path / "a/sparse/0")
    assert "gone: No such file" in packer.refusal(tmp_path / "a", tmp_path / "gone")
    (tmp_path / "b/images/0.png").unlink()
    assert "b: 0.png" in packer.refusal(tmp_path / "a", tmp_path / "b")
    packer.pack(tmp_path / "a", tmp_path / "b", "--skip-bad")
    packer.assert_views(views[:2] + views[3:])


def test_bounds_are_joined_and_another_format_gets_a_warning(packer, tmp_path):
    ds.write_transforms(tmp_path / "a", ds.make_views(1), aabb=[[0, 0, 0], [1, 1, 1]])
    ds.write_transforms(tmp_path / "b", ds.make_views(1), aabb=[[-2, 0, 0], [0, 3, 1]])
    packer.pack(tmp_path / "a", tmp_path / "b")
    assert [packer.info()["scene"][key] for key in ("bounds_min", "bounds_max")] == [
        [-2, 0, 0],
        [1, 3, 1],
    ]
    write_part(tmp_path / "c", 0)
    assert "share a world" in packer.pack(tmp_path / "a", tmp_path / "c").stderr
    assert "bounds_min" not in packer.info()["scene"]


def write_block(folder, seed):
    view = ds.make_view("0000.png", seed=seed)
    matrix = view.camera_to_world @ ds.GL_TO_CV
    matrix[:3, :3] /= 100
    frames = [{"frame_index": 0, "rot_mat": matrix.tolist()}]
    ds.write_images(folder, [view])
    ds.write_json(folder / "transforms.json", frames, camera_angle_x=2 * np.arctan(12 / 30))
    return labelled(folder.name, [view])


def test_a_folder_of_matrixcity_blocks(packer, tmp_path):
    street = tmp_path / "city/street"
    ways = ["train/block_2", "train/block_10", "test/block_2_test"]
    views = [view for i, way in enumerate(ways) for view in write_block(street / way, i)]
    ds.write_transforms(street / "pose/block_A", ds.make_views(1))
    for named in ([street], [street.parent], [street / "train", street / ways[2]]):
        assert packer.pack(*named).stderr == ""
        assert packer.column("split") == ["train", "train", "test"]
    packer.assert_views(views)

    write_block(street / "train_dense/block_2_dense", 9)
    (street / ways[2] / "0000.png").unlink()
    warnings = packer.pack(street).stderr
    assert "train_dense is not used" in warnings
    assert "left out the test split" in warnings
    packer.assert_views(views[:2])


@pytest.mark.parametrize("pattern", ["{0}", "{0}/{0}"])
def test_a_blocks_own_name_holds_it_out(packer, tmp_path, pattern):
    for seed, name in enumerate(["block_1", "block_1_test"]):
        write_block(tmp_path / "city" / pattern.format(name), seed)
    assert packer.pack(tmp_path / "city").stderr == ""
    assert packer.column("split") == ["train", "test"]


@pytest.mark.parametrize(
    ("named", "split"),
    [("val", "val"), ("Test/sparse/0", "test"), ("hall_test", "test"), ("test_rig", "train")],
)
def test_the_folder_of_one_of_several_datasets_holds_it_out(packer, tmp_path, named, split):
    write_part(tmp_path / "train", 0)
    write_part(tmp_path / named.split("/")[0], 1)
    packer.pack(tmp_path / "train", tmp_path / named)
    assert packer.column("split") == ["train", "train", split, split]
    packer.pack(tmp_path / named)
    assert packer.column("split") == ["train", "train"]


def test_a_split_file_is_for_all_parts_or_lies_in_each(packer, tmp_path):
    for seed, label in enumerate("ab"):
        write_part(tmp_path / label, seed)
        ds.write_file(tmp_path / label / "own.txt", f"{seed}.png")
    lists = '{"train": ["a/1.png", "b/0.png"], "test": ["a/0.png", "b/1.png"]}'
    ds.write_file(tmp_path / "shared.json", lists)
    for name in ("own.txt", "shared.json"):
        assert packer.pack("a", "b", "--splits", name, cwd=tmp_path).stderr == ""
        assert packer.column("split") == ["test", "train", "train", "test"]
