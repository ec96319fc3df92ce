"""A picture of a mask on its image."""

import cv2
import numpy as np

from lightseg.data.cache import Placement
from lightseg.data.masks import nearest

# Okabe and Ito's, which most colour-blind readers can tell apart.
_COLOURS = np.array([(86, 180, 233), (240, 228, 66), (213, 94, 0), (0, 158, 115), (204, 121, 167), (0, 114, 178)])
_SLICE_SIDE = 384


def flat_overlay(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """RGB, from bytes of channels × the mask's shape. Each class is tinted and outlined."""
    picture = np.stack(list(image) if len(image) == 3 else [image[0]] * 3, -1)
    width = 1 + 2 * max(round(max(mask.shape) / 500), 1)
    edge = cv2.erode(mask, kernel := np.ones((width, width), np.uint8)) != cv2.dilate(mask, kernel)
    inside = mask > 0
    opacity = np.where(edge[inside], 1, 0.2)[:, None]
    picture[inside] = (1 - opacity) * picture[inside] + opacity * _COLOURS[(mask[inside] - 1) % len(_COLOURS)]
    return picture


def solid_overlay(channel: np.ndarray, mask: np.ndarray, placement: Placement) -> np.ndarray:
    """The sagittal, coronal and axial slice that show most of the mask, on a channel as the network saw it."""
    mask = mask[tuple(slice(*sides) for sides in placement.box)]
    lengths = np.multiply(mask.shape, placement.original_spacing)
    pixels = np.maximum(np.rint(lengths * _SLICE_SIDE / lengths.max()), 1).astype(int).tolist()
    low, high = np.percentile(channel[::2, ::2, ::2].astype(np.float32), (0.5, 99.5))
    panels = []
    for axis, side in enumerate(mask.shape):
        across, up = (other for other in range(3) if other != axis)
        areas = np.count_nonzero(mask, (across, up))
        index = int(areas.argmax()) if areas.any() else side // 2
        values = channel.take((2 * index + 1) * channel.shape[axis] // (2 * side), axis).astype(np.float32)
        grey = cv2.resize((values - low) * (255 / (high - low or 1)), (pixels[up], pixels[across])).clip(0, 255)
        panel = np.rot90(flat_overlay(grey.astype(np.uint8)[None], nearest(mask.take(index, axis), grey.shape)))
        gap = max(pixels[1:]) - len(panel)
        panels.append(np.pad(panel, ((gap // 2, gap - gap // 2), (4, 4), (0, 0))))
    return np.concatenate(panels, 1)
