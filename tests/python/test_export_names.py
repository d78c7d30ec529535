"""Any program may have written a store, so its names need not be those that packimages gives."""

import subprocess

import numpy as np
import pytest
import rayfeed
from known_stores import camera_at
from rayfeed._programs import program_path

NAMES = ["{root}/a.png", "../a.png", "a/../../a.png", "a/../../../b/a", "..", "../", "a/..", "."]


@pytest.mark.parametrize("name", NAMES)
def test_no_name_leads_an_export_out_of_its_folder(tmp_path, name):
    store, folder = tmp_path / "named.rays", tmp_path / "deep" / "down" / "out"
    folder.parent.mkdir(parents=True)
    with rayfeed.Writer(store) as writer:
        writer.add(
            np.zeros((2, 2), np.uint8),
            camera_at(0, 2, 2),
            name=name.format(root=tmp_path),
            mask=np.eye(2, dtype=bool),
            depth=np.ones((2, 2), np.float32),
        )
    before = set(tmp_path.rglob("*"))
    subprocess.run([program_path("rayfeed"), "export", store, "-o", folder], check=True)
    inside = {folder, *folder.rglob("*")}
    assert set(tmp_path.rglob("*")) == before | inside
    extensions = [path.name.split(".")[-1] for path in inside if path.is_file()]
    assert sorted(extensions) == ["json", "npy", "png", "png"]
