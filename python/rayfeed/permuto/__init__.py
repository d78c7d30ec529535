"""Feeds PermutoSDF from a store.

`python -m rayfeed.permuto` runs its scripts unchanged. A training loop of your own takes a Reel in
place of its tensor reel, and calls this random_rays_from_reel in place of its own.
"""

from ._reel import Frame, Reel, random_rays_from_reel

__all__ = ["Frame", "Reel", "random_rays_from_reel"]
