"""Split files, which work with any format."""

import json

import datasets as ds
import folder_formats as ff
import pytest

VIEWS = ds.make_views(4, "images/{}.png")
HELD_OUT = ["train", "test", "train", "train"]


@pytest.fixture
def scene(tmp_path):
    ds.write_transforms(tmp_path / "scene", VIEWS)
    return tmp_path / "scene"


@pytest.mark.parametrize(
    "text",
    [
        "images/1.png",
        "1.png\n",
        "\ufeff1\r\n\r\n",
        " .\\Images\\1.PNG ",
        "/data/images/1.png",
        "1.jpg",
    ],
)
def test_a_list_may_spell_a_name_in_many_ways(packer, scene, text):
    ds.write_file(scene / "Test.TXT", text)
    result = packer.pack(scene)
    assert result.stderr == ""
    assert f"splits from {scene}/Test.TXT\n" in result.stdout
    assert packer.column("split") == HELD_OUT


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "0\n3", "val.txt": "2", "test.txt": "1"},
        {"val_list.txt": "2.png", "test_list.txt": "1.png"},
        {"splits.json": json.dumps({"val": ["2"], "test": ["1"]})},
        {"a.tsv": "split\tfilename\ntest\t1.png\nval\t2.png\ntrain\t0.png\ntrain\t3.png"},
    ],
    ids=" ".join,
)
def test_each_kind_of_file_on_a_format_without_names(packer, tmp_path, files):
    ff.write_llff(tmp_path, VIEWS)
    for name, text in files.items():
        ds.write_file(tmp_path / name, text)
    assert packer.pack(tmp_path).stderr == ""
    assert packer.column("split") == ["train", "test", "val", "train"]


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("test.txt", "1.png\n9.png", "no pose for 1 name in the splits, such as 9.png"),
        ("splits.json", '{"train": ["0", "2", "3"], "test": ["1", "2"]}', "overlap"),
    ],
)
def test_a_list_that_does_not_quite_fit(packer, scene, name, text, warning):
    ds.write_file(scene / name, text)
    assert warning in packer.pack(scene).stderr
    assert packer.column("split") == HELD_OUT


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("test.txt", "other/1.png"),
        ("splits.json", '{"test": [1]}'),
        ("splits.json", '{"held out": ["1.png"]}'),
        ("holdout.txt", "1.png"),
        ("transforms_eval.json", "{}"),
        ("splits/a.txt", "1.png"),
    ],
)
def test_a_file_that_gives_no_splits_is_named(packer, scene, name, text):
    ds.write_file(scene / name, text)
    assert f"{scene / name.split('/')[0]} is not used" in packer.pack(scene).stderr
    assert set(packer.column("split")) == {"train"}


def test_a_damaged_or_ambiguous_list_is_refused(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(2, "cam{}/a.png"))
    ds.write_file(tmp_path / "test.txt", "a.png")
    assert "a.png, which could be several images" in packer.refusal(tmp_path)
    ds.write_file(tmp_path / "test.txt", "cam1/a.png".encode("utf-16"))
    assert "UTF-8" in packer.refusal(tmp_path)


def test_the_formats_splits_come_first_and_options_before_them(packer, scene):
    scene = scene.rename(scene.with_name("my scene"))
    ds.write_transforms(scene, VIEWS, test_filenames=["images/0.png"])
    ds.write_file(scene / "test.txt", "0.png")
    assert packer.pack(scene).stderr == ""
    ds.write_file(scene / "test.txt", "1.png")
    assert f"add --splits '{scene}/test.txt'" in packer.pack(scene).stderr
    assert packer.column("split") == ["test", "train", "train", "train"]
    assert packer.pack(scene, "--splits", "test.txt").stderr == ""
    assert packer.column("split") == HELD_OUT
    assert "test.txt is not used; --test-every" in packer.pack(scene, "--test-every", 2).stderr
    assert packer.column("split") == ["test", "train"] * 2


def test_a_named_file_must_fit(packer, scene):
    assert "mine.txt is not a file" in packer.refusal(scene, "--splits", "mine.txt")
    ds.write_file(scene / "mine.txt", "9.png")
    assert "names none of the images" in packer.refusal(scene, "--splits", "mine.txt")


def test_a_held_out_split_may_lack_all_its_images_but_not_some(packer, scene):
    ds.write_file(scene / "test.txt", "2.png\n3.png")
    (scene / "images/2.png").unlink()
    assert "no such image" in packer.refusal(scene)
    (scene / "images/3.png").unlink()
    assert "left out the test split of 2 frames" in packer.pack(scene).stderr
    packer.assert_views(VIEWS[:2])


@pytest.mark.parametrize(
    "files",
    [
        {"images_train.txt": "0\n3", "images_val.txt": "2", "images_test.txt": "1"},
        {"myValid.lst": "2", "myTest.lst": "1"},
        {"val.json": '["2.png"]', "test.json": '["1.png"]'},
        {"mine.json": '{"i_val": ["2"], "testImages": ["1"], "latest": ["0"]}'},
        {"split.csv": "filename,split\r\n1.png,test\r\n2.png,val\r\n"},
        {"val.csv": "2.png", "test.csv": "1.png"},
    ],
    ids=" ".join,
)
def test_any_word_of_a_name_may_tell_the_split(packer, scene, files):
    for name, text in files.items():
        ds.write_file(scene / name, text)
    assert packer.pack(scene, "--splits", next(iter(files))).stderr == ""
    assert packer.column("split") == ["train", "test", "val", "train"]
