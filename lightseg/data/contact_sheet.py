"""A picture of some cases with their masks outlined, on which a shifted or inverted mask shows at a glance."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from lightseg.atomic import replacing
from lightseg.data.masks import nearest
from lightseg.data.survey import Sample

TILE, CAPTION, COLUMNS, CASES = 192, 16, 6, 24
_COLOURS = np.array([(0, 255, 128), (255, 224, 0), (0, 200, 255), (255, 64, 255), (255, 96, 32)], np.uint8)


class ContactSheet:
    """Keeps a fixed, arbitrary choice of the cases that pass by."""

    def __init__(self) -> None:
        self._tiles: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def add(self, case: str, sample: Sample) -> None:
        chosen = sorted([*self._tiles, case], key=lambda name: zlib.crc32(name.encode()))[:CASES]
        if case in chosen:
            self._tiles[case] = _tile(sample.image, sample.label)
            self._tiles = {name: self._tiles[name] for name in chosen}

    def save(self, path: Path, lookups: Mapping[str, np.ndarray]) -> None:
        rows = -(-len(self._tiles) // COLUMNS)
        sheet = Image.new("RGB", (TILE * min(len(self._tiles), COLUMNS), (TILE + CAPTION) * rows))
        for place, (case, (image, label)) in enumerate(sorted(self._tiles.items())):
            classes = lookups[case][label] if case in lookups else label
            edge = classes > cv2.erode(classes, np.ones((3, 3), np.uint8))
            tile = Image.new("RGB", (TILE, TILE + CAPTION))
            tile.paste(Image.fromarray(np.where(edge[..., None], _COLOURS[(classes - 1) % len(_COLOURS)], image)))
            ImageDraw.Draw(tile).text((3, TILE + 1), case)
            sheet.paste(tile, (place % COLUMNS * TILE, place // COLUMNS * (TILE + CAPTION)))
        with replacing(path) as partial:
            sheet.save(partial, compress_level=1)


def _tile(image: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if label.ndim == 3:
        level = np.count_nonzero(label, (0, 1)).argmax() if label.any() else label.shape[2] // 2
        grey = (np.rot90(image[0, ..., level]).astype(np.float32) * 48 + 112).clip(0, 255)
        image, label = grey.astype(np.uint8)[None], np.rot90(label[..., level])
    colour = image if len(image) == 3 else image[[0, 0, 0]]
    return cv2.resize(np.ascontiguousarray(colour.transpose(1, 2, 0)), (TILE, TILE)), nearest(label, (TILE, TILE))
