"""The methods that ns-train finds: nerfstudio's own, with a data manager that reads a store."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass

from nerfstudio.engine.trainer import TrainerConfig
from nerfstudio.plugins.types import MethodSpecification

from .parser import StoreParserConfig
from .rays import RayDataManagerConfig
from .views import ViewDataManagerConfig

# The viewer decodes a whole image for each thumbnail before training starts.
_THUMBNAILS = 100


@dataclass
class StoreTrainerConfig(TrainerConfig):  # type: ignore[misc]
    """Configuration for training from a rayfeed store."""

    experiment_name: str | None = None
    """By default, the store's name."""

    def set_experiment_name(self) -> None:
        # nerfstudio would take the name of the folder that holds the store.
        if self.experiment_name is None and self.pipeline.datamanager.data is not None:
            self.experiment_name = self.pipeline.datamanager.data.stem
        super().set_experiment_name()


def __getattr__(attribute: str) -> MethodSpecification:
    """Makes `nerfacto`, `depth_nerfacto` and `splatfacto` when they are asked for.

    Importing nerfstudio's methods loads its plugins, so this module must be fully imported first.
    """
    if attribute not in ("nerfacto", "depth_nerfacto", "splatfacto"):
        raise AttributeError(f"module {__name__!r} has no attribute {attribute!r}")
    from nerfstudio.configs.method_configs import method_configs

    name = attribute.replace("_", "-")
    config = StoreTrainerConfig(**vars(deepcopy(method_configs[name])))
    config.method_name = f"rayfeed-{name}"
    config.viewer.max_num_display_images = _THUMBNAILS
    replaced = config.pipeline.datamanager
    if name == "splatfacto":
        config.pipeline.datamanager = ViewDataManagerConfig(
            cache_images_type=replaced.cache_images_type
        )
    else:
        config.pipeline.datamanager = RayDataManagerConfig(
            dataparser=StoreParserConfig(load_depth=name == "depth-nerfacto"),
            train_num_rays_per_batch=replaced.train_num_rays_per_batch,
            eval_num_rays_per_batch=replaced.eval_num_rays_per_batch,
        )
    return MethodSpecification(config, f"{name} from a rayfeed store, in fixed memory.")
