"""As much of PermutoSDF's modules as its launcher touches, with the names that they have there."""

import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np


class Affine:
    def from_matrix(self, matrix):
        self.matrix = np.array(matrix)


class Frame:
    __slots__ = ("K", "frame_idx", "height", "is_shell", "tf_cam_world", "width")

    def create_frustum_mesh(self, scale_multiplier, show_texture):
        return self


def install(monkeypatch, data_folder):
    class SDF:
        def save(self, folder, experiment, step):
            models = Path(folder, experiment, str(step), "models")
            models.mkdir(parents=True)
            return str(models)

    scene = SimpleNamespace(show=lambda mesh, name: None)
    modules = {
        "easypbr": {"Frame": Frame, "Affine3f": Affine, "Affine3d": Affine, "Scene": scene},
        "dataloaders": {"MiscDataFuncs": type("MiscDataFuncs", (), {}), "DataLoaderDTU": Frame},
        "permuto_sdf": {"PermutoSDF": type("PermutoSDF", (), {})},
        "permuto_sdf_py": {},
        "permuto_sdf_py.models.models": {"SDF": SDF},
        "permuto_sdf_py.paths": {
            "data_paths": SimpleNamespace(data_paths={"comp_1": str(data_folder)}),
            "list_of_checkpoints": SimpleNamespace(ckpts={}),
            "list_of_training_scenes": SimpleNamespace(datasets={}),
        },
        "permuto_sdf_py.utils": {"common_utils": SimpleNamespace()},
    }
    for name, members in modules.items():
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        vars(sys.modules[name]).update(members)
    for name in "_launcher", "_loader":  # to import them anew, with these modules
        monkeypatch.delitem(sys.modules, f"rayfeed.permuto.{name}", raising=False)
