"""Which JPEG files keep their blocks in packimages, and that this changes no pixel."""

import json
import re

import datasets as ds
import numpy as np
import pytest
from pictures import encode, exif, jpeg, npy_bytes, planes, png, scenery, write_files

CMYK = encode(scenery(40, 30).convert("CMYK"), "JPEG")
# 4:2:0 and 4:1:1 both have six blocks in an MCU, and 32x32 pixels are four MCUs in either.
FOUR_ONE_ONE = jpeg(32, 32).replace(b"\x03\x01\x22\x00", b"\x03\x01\x41\x00", 1)


def notes(summary, label):
    return re.findall(rf"^  {label} +(.*)$", summary, re.MULTILINE)


@pytest.mark.parametrize("progressive", [False, True])
def test_ordinary_files_keep_their_blocks_and_pillows_pixels(packer, tmp_path, progressive):
    contents = [
        jpeg(*size, progressive=progressive, **kind)
        for size in [(1, 1), (3, 40), (45, 35), (290, 270)]
        for kind in [{"subsampling": name} for name in ("4:4:4", "4:2:2", "4:2:0")]
        + [{"mode": "L"}]
    ]
    paths = write_files(tmp_path, contents)
    result = packer.pack(tmp_path)
    assert result.stderr == ""
    assert notes(result.stdout, "codecs") == ["16 jpeg, 0 levels"]
    assert notes(result.stdout, "not kept") == []
    assert packer.column("codec") == ["jpeg"] * 16
    packer.assert_pixels([ds.read_rgba(path) for path in paths])


@pytest.mark.parametrize("options", [[], ["--dry-run"]], ids=str)
def test_the_summary_says_why_files_are_not_kept(packer, tmp_path, options):
    # So many that a dry run does not compress them all.
    contents = [jpeg(), png(ds.noise(9, 9))] * 15 + [CMYK] * 14 + [FOUR_ONE_ONE]
    write_files(tmp_path, [*contents, jpeg(exif=exif(3))])
    summary = packer.pack(tmp_path, "--exif-rotate", *options).stdout
    assert notes(summary, "codecs") == ["15 jpeg, 31 levels"]
    cmyk, subsampled, turned = notes(summary, "not kept")
    assert re.match(r"14 JPEG files, such as 30\.jpg: .*CMYK", cmyk)
    assert re.match(r"1 JPEG file, 44\.jpg: .*sampl", subsampled)
    assert turned == "1 JPEG file, 45.jpg: it is turned by its EXIF tag"


def test_files_of_both_codecs_share_a_store(packer, tmp_path):
    paths = write_files(tmp_path, [jpeg(), png(ds.noise(9, 9, 4)), CMYK, jpeg(), FOUR_ONE_ONE])
    assert packer.pack(tmp_path).stderr == ""
    assert packer.column("codec") == ["jpeg", "levels", "levels", "jpeg", "levels"]
    packer.assert_pixels([ds.read_rgba(path) for path in paths])


@pytest.mark.parametrize(
    ("options", "reason"),
    [(["--codec", "levels"], "--codec levels was given"), (["--downscale", 2], "it is downscaled")],
)
def test_options_that_take_the_levels_codec(packer, tmp_path, options, reason):
    write_files(tmp_path, [jpeg(), png(ds.noise(9, 9)), jpeg()])
    summary = packer.pack(tmp_path, *options).stdout
    assert notes(summary, "not kept") == [f"2 JPEG files, such as 0.jpg: {reason}"]
    assert packer.column("codec") == ["levels"] * 3


def test_downscaling_is_not_suggested_for_kept_blocks(packer, tmp_path):
    write_files(tmp_path, [jpeg(8000, 4)])
    assert "hint" not in packer.pack(tmp_path).stdout
    assert "--downscale 4" in packer.pack(tmp_path, "--codec", "levels").stdout


def test_auto_is_the_default_and_no_other_codec_is_taken(packer, tmp_path):
    write_files(tmp_path, [jpeg()])
    assert packer.bytes_of(tmp_path, "--codec", "auto") == packer.bytes_of(tmp_path)
    assert "auto or levels" in packer.pack(tmp_path, "--codec", "jpeg", status=2).stderr


@pytest.mark.parametrize("content", [jpeg(300, 40), jpeg(mode="L"), CMYK], ids=["RGB", "L", "CMYK"])
@pytest.mark.parametrize(("sample", "depth"), [(np.uint8, np.uint16), (np.uint16, np.float32)])
def test_masks_silhouettes_and_depth_are_those_of_the_levels_codec(
    packer, tmp_path, content, sample, depth
):
    (path,) = write_files(tmp_path, [content])
    height, width = ds.read_rgba(path).shape[:2]
    ds.write_mask(tmp_path / "masks/0.png", ds.random_mask(width, height))
    ds.write_file(tmp_path / "shapes/0.png", png(ds.noise(width, height, 1, sample, seed=1)))
    depths = ds.noise(width, height, 1, np.uint16, seed=2)[..., 0].astype(depth)
    ds.write_file(tmp_path / "depth.npy", npy_bytes(depths))
    poses = json.loads((tmp_path / "transforms.json").read_text())
    poses["frames"][0]["depth_file_path"] = "depth.npy"
    ds.write_file(tmp_path / "transforms.json", json.dumps(poses))

    def packed(codec):
        companions = "--masks", tmp_path / "masks", "--silhouettes", tmp_path / "shapes"
        packer.pack(tmp_path, *companions, "--codec", codec)
        return np.dstack([*planes(packer, "rgba"), *planes(packer, "depth")])

    expected = packed("levels")
    np.testing.assert_array_equal(packed("auto"), expected)
    assert packer.column("codec") == ["levels" if content is CMYK else "jpeg"]
    assert np.nanstd(expected, axis=(0, 1)).all()
    assert np.isnan(expected).any()


def test_both_codecs_warn_and_fail_in_the_same_words(packer, tmp_path):
    clean, progressive = jpeg(), jpeg(progressive=True)
    padded = clean[:-2] + bytes(64) + clean[-2:]
    write_files(tmp_path, [clean, padded, clean[:-60], clean[:-60] + clean[-2:], progressive[:-50]])
    for options, status in [([], 1), (["--skip-bad"], 0)]:
        messages = []
        for codec in ("auto", "levels"):
            messages.append(packer.pack(tmp_path, *options, "--codec", codec, status=status).stderr)
            for leftover in tmp_path.glob("packed.rays*"):
                leftover.unlink()
        assert messages[0] == messages[1]
        assert re.findall(r"(\d)\.jpg", messages[0]) == ["1", "2", "3", "4"]


@pytest.mark.parametrize("png_every", [2, 40])
def test_a_dry_run_estimates_a_store_of_both_codecs(packer, tmp_path, png_every):
    contents = [
        jpeg(400, 300, seed=i) if i % png_every else png(ds.noise(200, 100, seed=i))
        for i in range(1, 41)
    ]
    write_files(tmp_path, contents)
    assert packer.estimate(tmp_path) == pytest.approx(len(packer.bytes_of(tmp_path)), rel=0.07)
