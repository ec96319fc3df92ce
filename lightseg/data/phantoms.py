"""Generated cases: blobs on an uneven, noisy ground, among unlabelled streaks and spots."""

import numpy as np

from lightseg.data.normalising import linear

SPACING = (1.0, 1.0, 1.0)
# Of the brain, the oedema, the enhancing rim and the necrotic core, in FLAIR, T1 with contrast, T1 and T2.
_TUMOUR_CONTRASTS = ((0, 1.6, 1.0, 0.6), (0, -0.2, 2.0, -1.2), (0, -0.5, -0.3, -1.2), (0, 1.2, 0.7, 2.0))


def _field(random: np.random.Generator, shape: tuple[int, ...], cells: int) -> np.ndarray:
    return linear(random.standard_normal((cells,) * len(shape), np.float32), shape)


def _blob(random: np.random.Generator, shape: tuple[int, ...], radii: np.ndarray, margin: float) -> np.ndarray:
    """Below 1 inside a tilted ellipsoid, whose radii are shares of the sides."""
    centre = random.uniform(margin, 1 - margin, len(shape))
    places = np.stack(np.meshgrid(*(np.linspace(0, 1, side) for side in shape), indexing="ij"), -1) - centre
    tilt = np.linalg.qr(random.standard_normal((len(shape),) * 2))[0]
    return np.linalg.norm(places @ tilt / radii, axis=-1)


def flat_phantom(seed: int, number: int) -> tuple[np.ndarray, np.ndarray]:
    """An RGB image and a mask of 0 and 255. The streaks have the lesions' colour, so shape matters too."""
    random = np.random.default_rng([seed, number, 2])
    shape = tuple(random.integers(72, 113, 2).tolist())
    blobs = [_blob(random, shape, random.uniform(0.1, 0.24, 2), 0.22) for _ in range(random.integers(1, 3))]
    distance = np.minimum.reduce(blobs) + 0.1 * _field(random, shape, 8)
    streak = _blob(random, shape, np.array([0.3, 0.015]), 0.1) < 1
    spot = _blob(random, shape, random.uniform(0.05, 0.12, 2), 0.1) < 1
    drawn = np.maximum(((1 - distance) * 8 + 0.5).clip(0, 1), streak)[..., None]
    image = random.normal((140, 110, 100), 5) + 14 * _field(random, shape, 5)[..., None] + 35 * spot[..., None]
    image += drawn * random.uniform(0.7, 1.2) * np.array([35, -30, -15]) + random.normal(0, 14, (*shape, 3))
    return image.clip(0, 255).astype(np.uint8), (distance < 1).astype(np.uint8) * 255


def solid_phantom(seed: int, number: int, brats: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """Channels with zeros around a body, and labels: a shell 1 around a core 2, or BraTS's 2, 4 and 1."""
    random = np.random.default_rng([seed, number, 3])
    shape = tuple(random.integers(30, 37, 3).tolist())
    body = _blob(random, shape, np.full(3, 0.5), 0.5) < 0.96
    distance = _blob(random, shape, random.uniform(0.2, 0.3, 3), 0.39) + 0.06 * _field(random, shape, 5)
    layers = sum(distance < edge for edge in ((1, 0.72, 0.45) if brats else (1, 0.6))) * body
    streak = _blob(random, shape, np.array([0.3, 0.035, 0.035]), 0.3) < 1
    shown = np.where(layers > 0, layers, streak)
    channels = []
    for contrasts in _TUMOUR_CONTRASTS if brats else ((0, 1.5, -1.5),):
        values = 5 + np.array(contrasts)[shown] + 0.2 * _field(random, shape, 4) + random.normal(0, 0.35, shape)
        channels.append((values * body * random.uniform(50, 200)).astype(np.float32))
    return channels, np.array((0, 2, 4, 1) if brats else (0, 1, 2), np.uint8)[layers]
