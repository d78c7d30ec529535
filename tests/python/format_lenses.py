"""The lenses of docs/format.md, as it states them."""

import numpy as np


def series(s, terms):
    return 1 + sum(k * s ** (power + 1) for power, k in enumerate(terms))


def bend(u, v, gain, p1, p2):
    s = u * u + v * v
    return (
        gain * u + 2 * p1 * u * v + p2 * (s + 2 * u * u),
        gain * v + 2 * p2 * u * v + p1 * (s + 2 * v * v),
    )


def through_lens(lens, c, X, Y, Z):
    """Where a direction in the camera's frame lands. `c` is the image's `distortion`."""
    r = np.hypot(X, Y)
    if lens <= 2:
        u, v, s = X / Z, Y / Z, (r / Z) ** 2
        if lens == 1:
            return bend(u, v, series(s, [c[0], c[1], c[4]]) / series(s, c[5:8]), c[2], c[3])
        return bend(u, v, series(s, c[:4]), c[4], c[5])
    if lens <= 4:
        angle = np.arctan2(r, Z)
        radius = angle if lens == 3 else angle * series(angle**2, c[:6])
        u, v, s = radius * X / r, radius * Y / r, radius**2
        if lens == 3:
            x, y = bend(u, v, series(s, c[:4]), c[4], c[5])
            return x + c[6] * s, y + c[7] * s
        x, y = bend(u, v, 1, c[7], c[6])
        return x + c[8] * s + c[9] * s * s, y + c[10] * s + c[11] * s * s
    if lens == 5:
        scale = np.arctan(2 * np.tan(c[0] / 2) * r / Z) / (c[0] * r) if c[0] else 1 / Z
    elif lens == 6:
        scale = 2 / (Z + np.sqrt(Z * Z - 4 * c[0] * r * r))
    elif lens == 7:
        scale = 1 / (c[0] * np.sqrt(c[1] * r * r + Z * Z) + (1 - c[0]) * Z)
    else:
        return np.arctan2(X, Z), np.arctan2(Y, np.hypot(X, Z))
    return scale * X, scale * Y


def project(image, direction):
    """The columns and rows on which [n, 3] directions in the world land, for an image's record."""
    axes = np.array(image["camera_to_world"])[:, :3]
    x, y = through_lens(image["lens"], image["distortion"], *np.linalg.solve(axes, direction.T))
    return image["fx"] * x + image["skew"] * y + image["cx"], image["fy"] * y + image["cy"]
