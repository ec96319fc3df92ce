"""Reading and writing 2D images and masks."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from lightseg.atomic import replacing
from lightseg.data.classes import MAX_PLAIN_LABEL
from lightseg.data.masks import Mask, Shade, binary, distinct
from lightseg.errors import LightsegError
from lightseg.study.sources import Reading, Value, parse_value
from lightseg.study.storage import File

MAX_PIXELS = 80_000_000
THUMBNAIL = 64
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")  # The last two turn up under the others' endings.
_DRAFT_SIDE = 512
_GREY = ("1", "L", "LA")
_DEEP = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")


class Picture(NamedTuple):
    image: np.ndarray  # channels × size, uint8
    shape: tuple[int, int]  # of the original
    thumbnail: np.ndarray  # grey
    turned: bool  # by its EXIF data


@contextmanager
def _opened(file: File) -> Iterator[Image.Image]:
    too_large = LightsegError(f"{file} has over {MAX_PIXELS:,} pixels, the limit. Shrink it, or cut it into tiles.")
    try:
        with Image.open(io.BytesIO(file.read()), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise LightsegError(f"{file} is damaged, or is not an image that can be read. Save it again as PNG.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise LightsegError(f"{file} is damaged or cut short ({error}). Replace it with an intact copy.") from None


def _pages(image: Image.Image) -> int:
    return getattr(image, "n_frames", 1) if image.format == "TIFF" else 1


def is_grey(file: File) -> bool:
    with _opened(file) as image:
        return image.mode in _GREY + _DEEP


def read_picture(files: Sequence[File], channels: int, size: Sequence[int], exif: bool) -> Picture:
    """One file gives grey or RGB, or a channel for each page of a TIFF; several give one channel each."""
    layers = []
    for file in files:
        with _opened(file) as image:
            pages = _pages(image)
            if pages > 1 and pages != channels:
                raise LightsegError(
                    f"{file} has {pages} pages. If they are channels, set `channels: {pages}`; save a volume as NIfTI."
                )
            for page in range(pages):
                if page:
                    image.seek(page)
                layers.append(to_picture(image, file, channels if len(files) == pages == 1 else 1, size, exif))
        if layers[-1].shape != layers[0].shape:
            raise LightsegError(f"{file} and {files[0]} are channels of one case, but differ in size. Save them alike.")
    stack = np.concatenate([layer.image for layer in layers])
    if len(stack) != channels:
        raise LightsegError(
            f"{files[0]} has {len(stack)} channels where {channels} are expected. Save all cases alike."
        )
    return layers[0]._replace(image=stack)


def to_picture(image: Image.Image, file: object, channels: int, size: Sequence[int], exif: bool) -> Picture:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if exif and image.format != "TIFF" else 1
    width, height = image.size  # Pillow turns a TIFF by itself.
    turned, box = orientation in range(2, 9), None
    if turned:
        image = ImageOps.exif_transpose(image)
        width, height = image.size
    elif drafted := image.draft(None, (max(2 * size[1], _DRAFT_SIDE), max(2 * size[0], _DRAFT_SIDE))):
        box = drafted[1]  # A large JPEG decodes several times as fast at a fraction of its size.
    if image.mode in _DEEP:
        image = Image.fromarray(_to_bytes(np.asarray(image), file))
    if channels == 4 and image.mode in ("RGBA", "CMYK"):
        bands = list(image.split())
    else:
        mode = "L" if image.mode in _GREY or channels == 1 else "RGB"
        bands = [image if image.mode == mode else (image.convert("RGBA") if image.mode == "P" else image).convert(mode)]
    grey = bands[0] if bands[0].mode == "L" else bands[0].convert("L")
    thumbnail = np.asarray(grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX, box))
    resized = [band.resize((size[1], size[0]), Image.Resampling.BILINEAR, box) for band in bands]
    array = np.concatenate([np.atleast_3d(np.asarray(band)).transpose(2, 0, 1) for band in resized])
    return Picture(
        array.repeat(3, 0) if len(array) == 1 and channels == 3 else array, (height, width), thumbnail, turned
    )


def _to_bytes(array: np.ndarray, file: object) -> np.ndarray:
    """Scaled from the smallest usual range that holds the values, since 16-bit files often hold 12-bit data."""
    low, high = float(array.min()), float(array.max())
    if not np.isfinite([low, high]).all():
        raise LightsegError(f"{file} holds NaN or infinite values. Replace them, or remove the case.")
    if 0 <= low <= high <= 65535:
        tops = (1, 255, 4095, 65535) if array.dtype.kind == "f" else (255, 4095, 65535)
        low, high = 0, next(top for top in tops if high <= top)
    return np.rint((array.astype(np.float32) - low) * (255 / (high - low or 1))).astype(np.uint8)


def read_picture_mask(file: File, reading: Reading) -> Mask:
    with _opened(file) as image:
        if _pages(image) > 1:
            raise LightsegError(f"{file} has several pages. Save a mask as one page, and a volume as NIfTI.")
        lossy = image.format in ("JPEG", "MPO")
        classes = [value for own in (reading.labels or {}).values() for value in own]
        if lossy and len(classes) <= 2:
            image.draft("L", None)
        if reading.exif:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "1":
            return binary(np.asarray(image.convert("L")) > 0)
        if lossy and len(classes) > 2:
            return _snapped(image, classes)
        if lossy or reading.threshold:
            return _thresholded(image, file, doubt=not reading.threshold)
        if image.mode == "P":
            return _from_palette(image, file)
        array = _visible(image)
    if array.ndim == 2:
        indices, values = distinct(array, file)
        return Mask(indices, tuple(map(Shade, values)))
    indices, values = distinct(cv2.cvtColor(array, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0], file)
    return Mask(indices, tuple(Shade(parse_value(list(value.to_bytes(4, "little")[:3]))) for value in values))


def _visible(image: Image.Image) -> np.ndarray:
    """Grey or RGB, and black where transparent. Black on a transparent ground is drawn by its opacity."""
    if image.mode == "L" or image.mode in _DEEP:
        return np.asarray(image)
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    pixels = np.asarray(image.convert("RGBA"))
    colour, opacity = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), np.ascontiguousarray(pixels[..., 3])
    if not opacity.any() and (colour != colour[0, 0]).any():  # Some writers leave the fourth channel at 0.
        return colour
    colour = cv2.bitwise_and(colour, colour, mask=opacity)
    return colour if colour.any() or opacity.all() else opacity


def _thresholded(image: Image.Image, file: File, doubt: bool) -> Mask:
    """Cut at half of the foreground's level. `doubt` checks that a JPEG does show one class."""
    grey = _visible(image)
    grey = grey if grey.ndim == 2 else np.maximum(np.maximum(grey[..., 0], grey[..., 1]), grey[..., 2])
    level = float(grey.max())
    if doubt and level:
        level = float(np.median(grey[grey > level / 2]))
        between = ((grey > 0.15 * level) & (grey < 0.85 * level)).view(np.uint8)
        if level < 16 or cv2.erode(between, np.ones((5, 5), np.uint8)).any():
            raise LightsegError(
                f"{file} is a JPEG that is very faint or has several shades. "
                "Save masks as PNG, or give each shade in `labels`."
            )
    return binary(grey > (int(level) // 2 if grey.dtype.kind != "f" else level / 2))


def _snapped(image: Image.Image, values: list[Value]) -> Mask:
    """Each pixel of a JPEG as the nearest declared value."""
    pixels = np.asarray(image.convert("RGB"), np.int16)
    distances = [np.abs(pixels - np.array(_rgb(value), np.int32)).sum(2, dtype=np.uint16) for value in values]
    return Mask(np.argmin(distances, 0).astype(np.uint8), tuple(map(Shade, values)))


def _from_palette(image: Image.Image, file: File) -> Mask:
    """The indices are the values, unless the palette only serves to shrink the file."""
    indices, used = distinct(np.asarray(image), file)
    palette = [*(image.getpalette() or ()), *[0] * 768]
    colours = [parse_value(palette[3 * index : 3 * index + 3]) for index in used]
    shown = dict(zip(used, colours, strict=True))
    dark_greys = (
        all(colour in range(MAX_PLAIN_LABEL + 1) for colour in colours) and len(set(colours)) == len(colours) > 1
    )
    black_moved = 0 in colours and shown.get(0) != 0 and any(palette[:3])
    stray_white = set(colours) <= {0, 255} and 255 in colours and used[-1] > MAX_PLAIN_LABEL
    if dark_greys or black_moved or stray_white:
        return Mask(indices, tuple(map(Shade, colours)))
    return Mask(indices, tuple(Shade(index, colour if index and colour else None) for index, colour in shown.items()))


def _rgb(value: Value) -> tuple[int, ...]:
    return tuple(bytes.fromhex(value[1:])) if isinstance(value, str) else (value,) * 3


def write_picture_mask(path: Path, classes: np.ndarray, values: Sequence[Value]) -> None:
    if any(isinstance(value, str) for value in values):
        table = np.array([_rgb(value)[::-1] for value in values], np.uint8)  # OpenCV's order
    else:
        table = np.array(values, np.uint8 if max(map(int, values)) < 256 else np.uint16)
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(".png", table.take(classes, 0))[1].data)  # three times as fast as Pillow
