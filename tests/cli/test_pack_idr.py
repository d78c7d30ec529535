"""packimages on IDR, NeuS and DTU datasets."""

import dataclasses
import zipfile

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest


@pytest.fixture
def views():
    return [
        ds.make_view("image/000000.png", fy=33.0, cx=11.0),
        ds.make_view("image/000001.PNG", 9, 21, fx=20.0, cy=11.25),
        ds.make_view("image/000002.jpg"),
    ]


def write_entries(folder, views, entries):
    """A .npz in which some arrays are replaced by these bytes, or left out for None."""
    ds.write_images(folder, views)
    arrays = {key: ff.npy_bytes(array) for key, array in ff.idr_arrays(views).items()}
    with zipfile.ZipFile(folder / "cameras.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for key, data in (arrays | entries).items():
            if data is not None:
                archive.writestr(f"{key}.npy", data)


def test_rays_are_in_the_world_of_the_unit_sphere(packer, tmp_path, views):
    ff.write_idr(tmp_path, views)
    ff.write_strays(tmp_path)
    result = packer.pack(tmp_path)
    assert result.stderr == ""
    assert "radius 160 around (-28, 12, 640)" in result.stdout
    packer.assert_views(views)
    scene = packer.info()["scene"]
    assert (scene["source"], scene["bounds_min"], scene["bounds_max"]) == ("idr", [-1] * 3, [1] * 3)
    assert packer.column("split") == ["train"] * 3
    assert packer.column("near") == pytest.approx([view.translation[2] - 1 for view in views])
    distances = [np.linalg.norm(view.translation) for view in views]
    assert packer.column("far") == pytest.approx(np.add(distances, 1))


@pytest.mark.parametrize(("options", "center"), [((), 0), (("--pixel-center", 0.5), 0.5)])
def test_skew_and_pixel_centers(packer, tmp_path, views, options, center):
    arrays = ff.idr_arrays(views, skew=4.0)
    ff.write_idr(tmp_path, views, arrays)
    packer.pack(tmp_path, *options)
    rays = packer.rays()
    for index in range(3):
        own = rays[rays["image"] == index]
        projection = (arrays[f"world_mat_{index}"] @ ff.SPHERE_TO_WORLD)[:3, :3]
        pixels = np.c_[own["x"] + center, own["y"] + center, np.ones(len(own))]
        directions = np.linalg.solve(projection, pixels.T).T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        np.testing.assert_allclose(own["direction"], directions, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda matrix: matrix.astype(np.float32), id="float32"),
        pytest.param(lambda matrix: matrix.astype(">f8"), id="big-endian"),
        pytest.param(np.asfortranarray, id="Fortran"),
        pytest.param(lambda matrix: matrix[:3], id="3x4"),
        pytest.param(lambda matrix: matrix * -250, id="any factor"),
    ],
)
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_ways_to_save_a_projection(packer, tmp_path, views, respell, save):
    arrays = ff.idr_arrays(views)
    arrays["world_mat_1"] = respell(arrays["world_mat_1"])
    arrays["scale_mat_2"] = ff.SPHERE_TO_WORLD.astype(np.int32)
    ff.write_idr(tmp_path, views, arrays, "Cameras.NPZ", save)
    packer.pack(tmp_path)
    packer.assert_views(views)


def test_without_scale_mat_the_world_is_kept(packer, tmp_path, views):
    arrays = ff.idr_arrays(views)
    projections = {
        f"world_mat_{i}": arrays[f"world_mat_{i}"] @ ff.SPHERE_TO_WORLD for i in range(3)
    }
    ff.write_idr(tmp_path, views, projections)
    assert "no scale_mat" in packer.pack(tmp_path).stdout
    packer.assert_views(views)
    assert "bounds_min" not in packer.info()["scene"]


def test_the_sphere_file_comes_first_unless_another_is_named(packer, tmp_path, views):
    others = [dataclasses.replace(view, fx=50.0) for view in views]
    ff.write_idr(tmp_path, views)
    ff.write_idr(tmp_path, others, name="cameras.npz")
    assert "not cameras.npz" in packer.pack(tmp_path).stderr
    packer.assert_views(views)
    packer.pack(tmp_path / "cameras.npz")
    packer.assert_views(others)


def test_some_images_get_their_views_by_number(packer, tmp_path):
    views = ds.make_views(12, "image/{:03}.png")
    kept = [views[1], views[4], views[11]]
    ff.write_idr(tmp_path, kept, ff.idr_arrays(views))
    assert "left out 9 of 12 views" in packer.pack(tmp_path).stderr
    packer.assert_views(kept)


def test_views_with_gaps(packer, tmp_path):
    views = [ds.make_view(f"image/{number:02}.png") for number in (3, 10, 25)]
    ff.write_idr(tmp_path, views, ff.idr_arrays(views, numbers=[3, 10, 25]))
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)


@pytest.mark.parametrize("stems", [("001", "002", "003"), ("B", "a", "c")])
def test_other_names_get_their_views_by_order(packer, tmp_path, stems):
    views = [ds.make_view(f"image/{stem}.png") for stem in stems]
    ff.write_idr(tmp_path, views)
    assert f"world_mat_0 goes with {stems[0]}.png" in packer.pack(tmp_path).stdout
    packer.assert_views(views)


def test_numbers_that_sort_otherwise_get_a_warning(packer, tmp_path):
    views = ds.make_views(11, "image/{}.png")
    ff.write_idr(tmp_path, views)
    assert "10.png sorts before 2.png" in packer.pack(tmp_path).stderr
    packer.assert_views(sorted(views, key=lambda view: view.name))


@pytest.mark.parametrize("stems", ["ab", "0123", ("0", "00")])
def test_counts_that_leave_the_pairing_open(packer, tmp_path, views, stems):
    ff.write_idr(
        tmp_path, [ds.make_view(f"image/{stem}.png") for stem in stems], ff.idr_arrays(views)
    )
    message = packer.refusal(tmp_path, "--skip-bad")
    assert "3 views" in message
    assert f"{len(stems)} images" in message


@pytest.mark.parametrize("pattern", ["{:03}.png", "mask_{}.png"])
def test_masks_are_silhouettes(packer, tmp_path, views, pattern):
    ff.write_idr(tmp_path, views)
    expected = [
        ff.write_silhouette(tmp_path / "mask" / pattern.format(index), view, index)
        for index, view in enumerate(views)
    ]
    ff.write_strays(tmp_path)
    assert "3 silhouettes" in packer.pack(tmp_path).stdout
    packer.assert_pixels(expected)


def test_a_missing_mask_shifts_no_other(packer, tmp_path, views):
    ff.write_idr(tmp_path, views)
    expected = [ff.write_silhouette(tmp_path / f"mask/{i:03}.png", views[i], i) for i in (0, 2)]
    assert "mask/000001.png" in packer.refusal(tmp_path)
    packer.pack(tmp_path, "--skip-bad")
    packer.assert_pixels(expected)
    packer.pack(tmp_path, "--no-masks")
    packer.assert_views(views)


EYE = ff.npy_bytes(np.eye(4))


@pytest.mark.parametrize(
    ("key", "data", "cause"),
    [
        ("world_mat_1", ff.npy_bytes(np.full((4, 4), np.nan)), "world_mat_1.npy holds nan"),
        ("scale_mat_1", ff.npy_bytes(np.full((4, 4), np.inf)), "scale_mat_1.npy holds inf"),
        ("world_mat_1", ff.npy_bytes(np.zeros((4, 4))), "singular"),
        ("scale_mat_1", ff.npy_bytes(np.diag([1.0, 1, 0, 1])), "singular"),
        ("world_mat_1", EYE, "no focal length"),
        ("scale_mat_1", ff.npy_bytes(ff.SPHERE_TO_WORLD.T), "transpose"),
        ("scale_mat_1", None, "scale_mat_1.npy"),
        ("world_mat_1", ff.npy_bytes(np.eye(3)), "not 4x4"),
        ("world_mat_1", ff.npy_bytes(np.eye(4).astype(object)), "real numbers"),
        ("world_mat_1", EYE[:-1], "cut short"),
        ("world_mat_1", EYE + bytes(1 << 20), "longer than its array"),
        ("world_mat_1", b"", "not a NumPy array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_matrix_is_named_and_can_be_skipped(packer, tmp_path, views, key, data, cause):
    write_entries(tmp_path, views, {key: data})
    message = packer.refusal(tmp_path)
    assert "cameras.npz, view 1" in message
    assert cause in message
    packer.pack(tmp_path, "--skip-bad")
    packer.assert_views(views[::2])


def test_damage_to_the_archive(packer, tmp_path, views):
    arrays = ff.idr_arrays(views)
    ff.write_idr(tmp_path, views, arrays)
    path = tmp_path / "cameras_sphere.npz"
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(arrays["world_mat_2"].tobytes())] ^= 1
    path.write_bytes(flipped)
    assert "world_mat_2.npy is damaged" in packer.refusal(tmp_path)
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert "cameras_sphere.npz" in packer.refusal(tmp_path)


def test_an_archive_of_something_else(packer, tmp_path, views):
    ff.write_idr(tmp_path, views, {"poses": np.eye(4)})
    assert "no world_mat_0" in packer.refusal(tmp_path)


def test_a_sphere_behind_the_cameras_gets_a_warning(packer, tmp_path, views):
    ff.write_idr(tmp_path, [dataclasses.replace(v, translation=-v.translation) for v in views])
    assert "3 of 3 cameras face away" in packer.pack(tmp_path).stderr
