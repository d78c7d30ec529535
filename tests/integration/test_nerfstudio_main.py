"""Resuming where a DataManager is no torch.nn.Module, as on nerfstudio's main branch.

That branch is on no package index, so the release's class is given another base. This must happen
before rayfeed's managers derive from it, and so takes a process of its own: this file as a script.
"""

import subprocess
import sys

import pytest


def check_resuming(store):
    import torch
    from nerfstudio.data.datamanagers.base_datamanager import DataManager

    if issubclass(DataManager, torch.nn.Module):
        DataManager.__bases__ = (type("Plain", (), {}),)
    from rayfeed.nerfstudio import RayDataManagerConfig, ViewDataManagerConfig

    for config in RayDataManagerConfig, ViewDataManagerConfig:
        unbroken, resumed = torch.nn.Module(), torch.nn.Module()
        unbroken.datamanager, resumed.datamanager = (config(data=store).setup() for _ in range(2))
        for step in range(3):
            unbroken.datamanager.next_train(step)
        resumed.load_state_dict(unbroken.state_dict(), strict=False)
        torch.testing.assert_close(
            resumed.datamanager.next_train(3)[1], unbroken.datamanager.next_train(3)[1]
        )


def test_rays_and_views_go_on_with_the_next_batch(ball):
    pytest.importorskip("nerfstudio")
    subprocess.run([sys.executable, __file__, ball.path], check=True)


if __name__ == "__main__":
    check_resuming(sys.argv[1])
