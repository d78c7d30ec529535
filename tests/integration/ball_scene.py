"""A ball whose colour tells the place on it, so that a pixel and its camera check each other."""

import numpy as np
import rayfeed

CENTER, RADIUS = np.array([0.2, -0.1, 0.3]), 0.8
WIDTH, HEIGHT = 96, 64
K = np.array([[80, 0, 44.5], [0, 76, 35.25], [0, 0, 1]])
COUNT = 18
BEHIND = (51, 102, 153)  # the colour of transparent pixels


def pose(index):
    """On a wavy ring, and looking at the origin with z up."""
    angle = 2 * np.pi * index / COUNT
    position = np.array([3.5 * np.cos(angle), 3 * np.sin(angle), 1 + 1.5 * np.sin(2.3 * index)])
    forward = -position / np.linalg.norm(position)
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    axes = np.column_stack([right, np.cross(forward, right), forward, position])
    return np.vstack([axes, (0, 0, 0, 1)])


def color_at(points):
    return ((points - CENTER) / RADIUS + 1) / 2


def trace(origins, directions):
    """The colours that rays see, and whether they hit the ball."""
    directions = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    along = ((CENTER - origins) * directions).sum(-1, keepdims=True)
    inside = RADIUS**2 - ((CENTER - origins) ** 2).sum(-1, keepdims=True) + along**2
    points = origins + (along - np.sqrt(inside.clip(0))) * directions
    return np.where(inside > 0, color_at(points), np.divide(BEHIND, 255)), inside[..., 0] > 0


def picture(index, division=0.0):
    """RGBA, through a lens of the division model."""
    column, row = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
    x, y = (column - K[0, 2]) / K[0, 0], (row - K[1, 2]) / K[1, 1]
    directions = np.dstack([x, y, 1 + division * (x * x + y * y)]) @ pose(index)[:3, :3].T
    colors, hit = trace(pose(index)[:3, 3], directions)
    return np.rint(255 * np.dstack([colors, hit])).astype(np.uint8)


def sparse_points():
    """Points on the ball, most of them low, and [points, images]: which squarely face which."""
    normals = np.random.default_rng(0).normal((0, 0, -0.5), (1, 0.6, 0.5), (300, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    points = CENTER + RADIUS * normals
    back = np.array([pose(index)[:3, 3] for index in range(COUNT)]) - points[:, None]
    return points, (back * normals[:, None]).sum(-1) > 0.6 * np.linalg.norm(back, axis=-1)


def write_ball(path, *, division=0.0, test=(), masked=(), points=True, alpha=True, **scene):
    """The top ten rows of the `masked` images are ignored."""
    lens = {"lens": "division", "distortion": [division]} if division else {}
    with rayfeed.Writer(path) as writer:
        for index in range(COUNT):
            writer.add(
                picture(index, division)[..., : 4 if alpha else 3],
                rayfeed.Camera.from_matrix(K, pose(index), WIDTH, HEIGHT, **lens),
                name=f"image/{index}.png",
                split="test" if index in test else "train",
                mask=np.indices((HEIGHT, WIDTH))[0] >= 10 if index in masked else None,
            )
        writer.set_scene(**scene)
        if points:
            position, seen = sparse_points()
            colors = np.rint(255 * color_at(position)).astype(np.uint8)
            writer.set_points(position, colors, np.r_[0, seen.sum(1).cumsum()], seen.nonzero()[1])
    return rayfeed.Store(path)
