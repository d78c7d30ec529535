"""Data managers that feed nerfstudio's methods from a store.

`ns-train rayfeed-nerfacto --data scene.rays` needs no code. To move a method of your own, give its
pipeline a RayDataManagerConfig or, if it trains on whole images, a ViewDataManagerConfig.
"""

from .dataset import StoreDataset
from .parser import StoreParser, StoreParserConfig
from .rays import RayDataManager, RayDataManagerConfig
from .views import ViewDataManager, ViewDataManagerConfig

__all__ = [
    "RayDataManager",
    "RayDataManagerConfig",
    "StoreDataset",
    "StoreParser",
    "StoreParserConfig",
    "ViewDataManager",
    "ViewDataManagerConfig",
]
