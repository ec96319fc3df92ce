"""The random numbers of augmentation, drawn on the host for a whole epoch at once.

They depend on the seed and the epoch alone, so a resumed run, or one on another device, sees the same images.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from lightseg.data.cache import Preprocessing
from lightseg.study.recipes import Augmentation

LUMA = np.array([0.299, 0.587, 0.114])
MAX_LATERAL_ROTATION = 30.0

# Columns of a row. The warp (axes × (axes + 1)) and the tone follow.
IMAGE, LABEL, CONTRAST, NOISE, WARP = range(5)


@dataclass(frozen=True)
class Draws:
    strengths: Augmentation
    data: Preprocessing
    size: tuple[int, ...]

    def __call__(self, count: int, random: np.random.Generator) -> np.ndarray:
        """A row for each of `count` images. The sampler fills in the columns IMAGE and LABEL."""
        head = np.zeros((count, WARP))
        head[:, CONTRAST] = 1 + _spread(random, self.strengths.contrast, count)
        head[:, NOISE] = random.uniform(0, self.strengths.noise, count)
        parts = [head, self._warp(count, random), self._tone(count, random)]
        return np.concatenate([part.reshape(count, -1) for part in parts], axis=1, dtype=np.float32)

    def _warp(self, count: int, random: np.random.Generator) -> np.ndarray:
        """From output to input coordinates, both from -1 to 1 and in the order of the tensor's axes."""
        strengths, axes, lateral = self.strengths, self.data.axes, self.data.lateral
        mirror = np.where(random.random((count, axes)) < 0.5, -1, 1)
        mirror[:, [axis for axis in range(axes) if lateral or axis not in strengths.flip]] = 1
        zoom = 1 + _spread(random, strengths.scale, (count, 1))
        zoom = np.maximum(zoom * (1 + _spread(random, strengths.stretch, (count, axes))), 0.1)
        angles = _spread(random, min(strengths.rotate, MAX_LATERAL_ROTATION if lateral else 180), (count, 3))
        angles[:, :2] *= axes == 3
        rotation = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()[:, :axes, :axes]
        # Rotate in physical space, or an oblong patch would be sheared.
        extent = np.multiply(self.size, self.data.spacing or 1.0)
        linear = rotation * (mirror / zoom * extent)[:, None, :] / extent[:, None]
        return np.concatenate([linear, _spread(random, 2 * strengths.shift, (count, axes, 1))], axis=2)

    def _tone(self, count: int, random: np.random.Generator) -> np.ndarray:
        """RGB: a colour matrix. Other pictures: one gain. Volumes: an offset for each channel."""
        strengths = self.strengths
        if self.data.axes == 3:
            return _spread(random, strengths.brightness, (count, self.data.channels))
        gain = 1 + _spread(random, strengths.brightness, (count, 1, 1))
        if self.data.channels != 3:
            return gain
        grey = np.tile(LUMA, (3, 1))
        saturation = 1 + _spread(random, strengths.saturation, (count, 1, 1))
        turns = _spread(random, strengths.hue, (count, 1))
        hue = Rotation.from_rotvec(2 * np.pi * turns * np.ones(3) / np.sqrt(3)).as_matrix()
        return gain * hue @ (grey + saturation * (np.eye(3) - grey))


def _spread(random: np.random.Generator, half_width: float, shape: int | tuple[int, ...]) -> np.ndarray:
    return random.uniform(-half_width, half_width, shape)
