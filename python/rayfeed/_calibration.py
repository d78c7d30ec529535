"""Gives a view a trainer's K, which is scaled by the nominal factor and not by the true one."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .camera import Camera

if TYPE_CHECKING:
    from numpy.typing import NDArray


def recalibrated(stored: Camera, resized: Camera, K: NDArray[Any]) -> Camera:
    """A camera in place of `stored`, with which a view the size of `resized` has this K."""
    growth = [[stored.width / resized.width], [stored.height / resized.height]]
    (fx, skew, cx), (_, fy, cy) = K[:2].astype(np.float64) * growth
    return replace(stored, fx=fx, fy=fy, cx=cx, cy=cy, skew=skew)
