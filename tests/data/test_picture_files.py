"""Images and masks as users really save them."""

import struct
import unicodedata
import zlib

import numpy as np
import pytest
from data_files import HEIGHT, WIDTH, lesion, pictures, prepared, refusal, save, texture, zipped
from PIL import Image

DISC = lesion()


def palette(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette([part for colour in colours for part in colour])
    return image


def painted(colours, indices=DISC):
    return np.array(colours, np.uint8)[indices]


BINARY = {
    "0 and 1.png": DISC,
    "0 and 255.png": DISC * 255,
    "one bit.png": Image.fromarray(DISC > 0),
    "one bit tiff.tif": Image.fromarray(DISC > 0),
    "palette.png": palette(DISC, [(0, 0, 0), (128, 0, 0)]),
    "palette white first.png": palette(1 - DISC, [(255, 255, 255), (0, 0, 0)]),
    "web palette.png": Image.fromarray(painted([(0, 0, 0), (255, 255, 255)])).convert("P"),
    "rgb.png": painted([(0, 0, 0), (255, 255, 255)]),
    "bitmap.bmp": painted([(0, 0, 0), (255, 255, 255)]),
    "opaque rgba.png": painted([(0, 0, 0, 255), (255, 255, 255, 255)]),
    "transparent ground.png": painted([(0, 0, 0, 0), (255, 255, 255, 255)]),
    "white under transparency.png": painted([(255, 255, 255, 0), (255, 255, 255, 255)]),
    "black on transparency.png": painted([(0, 0, 0, 0), (0, 0, 0, 255)]),
    "grey and alpha.png": painted([(0, 255), (255, 255)]),
    "dark red.png": painted([(0, 0, 0), (128, 0, 0)]),
    "16 bits.png": DISC.astype(np.uint16) * 65535,
    "16 bits of 1.png": DISC.astype(np.uint16),
    "floats.tif": DISC.astype(np.float32),
    "ringing.jpg": DISC * 255,
    "blue ringing.jpg": painted([(0, 0, 0), (0, 0, 255)]),
}
THREE = DISC + (np.indices(DISC.shape)[1] > 45).astype(np.uint8) * 2


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_mask_is_the_same_however_it_was_saved(root, name):
    for seed, case in enumerate("abc"):
        save(root / "images" / f"{case}.png", texture(seed))
        save(root / "masks" / (case + name[-4:]), BINARY[name])
    cache = prepared(root).cache
    assert len(cache.preprocessing.classes) == 2
    assert np.array_equal(cache.reference("a"), DISC) and np.array_equal(cache.label("a"), DISC)


def test_all_ways_to_save_a_binary_mask_mix_in_one_folder(root):
    for seed, (name, mask) in enumerate(BINARY.items()):
        save(root / "images" / f"{name[:-4]}.png", texture(seed))
        save(root / "masks" / name, mask)
    cache = prepared(root, group="none").cache
    assert len(cache.placements) == len(BINARY)
    assert all(np.array_equal(cache.reference(case), DISC) for case in cache.placements)


@pytest.mark.parametrize(
    "mask",
    [
        THREE,
        THREE.astype(np.uint16),
        np.dstack([THREE] * 3),
        palette(THREE, [(0, 0, 0), (255, 255, 255), (0, 128, 0)]),
        palette(THREE, [(0, 0, 0), (128, 128, 128), (255, 255, 255)]),
        palette(THREE, [(68, 1, 84), (33, 145, 140), (253, 231, 37)]),
        palette(np.array([0, 2, 1])[THREE], [(0, 0, 0), (2, 2, 2), (1, 1, 1)]),
    ],
    ids=["grey", "16 bits", "rgb", "palette", "grey palette", "coloured ground", "shrunk by an optimiser"],
)
def test_a_label_map_is_never_thresholded(root, mask):
    cache = prepared(pictures(root, mask=mask)).cache
    assert list(cache.preprocessing.regions.values()) == [(1,), (2,)]
    assert np.array_equal(cache.reference("b"), THREE)


def test_classes_that_never_share_a_mask_stay_apart(root):
    save(pictures(root, mask=DISC) / "masks" / "b.png", DISC * 2)
    cache = prepared(root).cache
    assert (cache.label("a").max(), cache.label("b").max(), cache.reference("b").max()) == (1, 2, 2)


@pytest.mark.parametrize(
    ("mask", "found", "labels"),
    [
        (painted([0, 128, 255], THREE), "0, 128, 255", {"rim": 128, "cup": 255}),
        (painted([0, 128, 255], THREE), "0, 128, 255", {128: "rim", 255: "cup"}),
        (painted([0, 128, 255], THREE), "0, 128, 255", {0: 0, 128: 1, 255: 2}),
        (
            painted([(0, 0, 0), (255, 0, 0), (0, 255, 0)], THREE),
            "0, #00ff00, #ff0000",
            {"artery": [255, 0, 0], "vein": "#00FF00"},
        ),
    ],
)
def test_shades_and_colours_need_a_declared_mapping(root, mask, found, labels):
    message = refusal(pictures(root, mask=mask))
    assert found in message and "`labels:" in message
    assert np.array_equal(prepared(root, labels=labels).cache.reference("a"), THREE)


def test_palettes_that_number_their_colours_differently_are_read_by_colour(root):
    pictures(root, mask=palette(THREE, [(0, 0, 0), (255, 0, 0), (0, 255, 0)]))
    save(root / "masks" / "b.png", palette(np.array([0, 2, 1])[THREE], [(0, 0, 0), (0, 255, 0), (255, 0, 0)]))
    assert "#00ff00, #ff0000" in refusal(root)
    cache = prepared(root, labels={"artery": "#ff0000", "vein": "#00ff00"}).cache
    assert np.array_equal(cache.reference("a"), THREE) and np.array_equal(cache.reference("b"), THREE)


def test_a_jpeg_with_several_shades_is_not_taken_for_binary(root):
    for seed, case in enumerate("abc"):
        save(root / "images" / f"{case}.png", texture(seed))
        save(root / "masks" / f"{case}.jpg", painted([0, 128, 255], THREE), quality=95)
    assert "masks/a.jpg is a JPEG" in refusal(root)
    assert np.array_equal(prepared(root, labels={"rim": 128, "cup": 255}).cache.reference("a"), THREE)


def test_soft_edges_need_threshold(root):
    pictures(root, mask=np.where(DISC, 250, 3).astype(np.uint8) + texture(0) % 5)
    assert "threshold: true" in refusal(root)
    assert np.array_equal(prepared(root, threshold=True).cache.reference("a"), DISC)


def test_empty_masks_alone_are_refused(root):
    assert "every mask is empty" in refusal(pictures(root, mask=DISC * 0))


def test_image_modes_mix_and_deep_values_are_scaled(root):
    grey = texture(0)
    image, wide = Image.fromarray(grey), grey.astype(np.uint16)
    copies = {
        "grey.png": image,
        "rgb.bmp": image.convert("RGB"),
        "rgba.png": np.dstack([grey] * 3 + [grey // 2]),
        "palette.png": image.convert("P"),
        "cmyk.tif": image.convert("CMYK"),
        "deep.png": wide * 257,
        "deeptiff.tiff": wide * 257,
        "twelve.png": np.rint(grey / 255 * 4095).astype(np.uint16),
        "floats.tif": grey.astype(np.float32) / 255,
    }
    for name, copy in copies.items():
        save(root / "images" / name, copy)
        save(root / "masks" / f"{name.partition('.')[0]}.png", DISC)
    cache = prepared(root, duplicates=False).cache
    for case in cache.placements:
        assert np.array_equal(cache.image(case), [grey] * 3), case


def test_a_tiff_s_pages_are_channels_only_when_declared(root):
    for seed, case in enumerate("abc"):
        first, *pages = (Image.fromarray(texture(10 * seed + page)) for page in range(5))
        save(root / "images" / f"{case}.tif", first, save_all=True, append_images=pages)
        save(root / "masks" / f"{case}.png", DISC)
    assert "`channels: 5`" in refusal(root)
    assert np.array_equal(prepared(root, channels=5).cache.image("a"), [texture(page) for page in range(5)])


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
def test_a_photo_is_turned_as_its_exif_data_says(root, ending):
    (pictures(root) / "images" / "a.png").unlink()
    exif = Image.Exif()
    exif[0x0112] = 6
    save(root / "images" / f"a.{ending}", np.rot90(DISC * 255), exif=exif)
    cache = prepared(root).cache
    assert np.array_equal(cache.image("a")[0] > 127, DISC)


def test_a_mask_that_ignores_the_exif_rotation_is_refused(root):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(pictures(root) / "images" / "a.png", texture(0), exif=exif)
    message = refusal(root)
    assert f"a.png is {WIDTH}×{HEIGHT}" in message and f"{HEIGHT}×{WIDTH} after its EXIF rotation" in message
    assert np.array_equal(prepared(root, exif=False).cache.image("a")[0], texture(0))


def test_a_large_jpeg_stays_aligned_when_it_is_decoded_small(root):
    large = np.kron(DISC, np.ones((40, 40), np.uint8))[:-3, :-5] * 255
    (pictures(root) / "images" / "a.png").unlink()
    save(root / "images" / "a.jpg", large)
    save(root / "masks" / "a.png", large)
    cache = prepared(root).cache
    assert np.array_equal(cache.image("a")[0] > 127, DISC) and np.array_equal(cache.label("a"), DISC)
    assert np.array_equal(cache.reference("a"), large // 255)


def test_files_pair_by_identifier(root):
    names = {
        "a.JPG": "a_mask.png",
        "b.jpeg": "b_segmentation.png",
        "c.png": "c.PNG",
        "scan (1).v2 [x].png": "scan (1).v2 [x]_mask.png",
        "café.png": unicodedata.normalize("NFD", "café.png"),
        "<b>&_%.png": "<b>&_%.png",
        "=1+1.png": "=1+1.png",
    }
    for number, (image, mask) in enumerate(names.items(), 1):
        save(root / "images" / image, texture(number))
        save(root / "masks" / mask, (np.arange(DISC.size) < number).astype(np.uint8).reshape(DISC.shape))
    cache = prepared(root).cache
    areas = {case: cache.reference(case).sum() for case in cache.placements}
    assert areas == {image.rpartition(".")[0]: number for number, image in enumerate(names, 1)}


def test_several_masks_give_their_union(root):
    shifted = np.roll(DISC, 6, 1)
    save(pictures(root) / "masks" / "a_mask_1.png", Image.fromarray(shifted > 0))
    assert np.array_equal(prepared(root).cache.reference("a"), DISC | shifted)


def test_every_bad_file_is_refused_by_name_at_once(root):
    pictures(root, "abcdefgh")
    (root / "images" / "a.png").unlink()
    (root / "masks" / "b.png").unlink()
    save(root / "images" / "c.jpg", texture(9))
    (root / "images" / "d.png").write_bytes((root / "images" / "d.png").read_bytes()[:300])
    save(root / "masks" / "e.png", DISC[:-1])
    (root / "masks" / "f.png").write_bytes(b"")
    (root / "images" / "i.dcm").write_bytes(b"DICM")
    message = refusal(root)
    for expected in (
        "masks/a.png is a mask without an image",
        "images/b.png is an image without a mask",
        "images/c.png have the same identifier",
        "images/d.png is damaged or cut short",
        "masks/e.png is 56×39",
        "masks/f.png is damaged",
        "images/i.dcm is in a format that is not read",
    ):
        assert expected in message
    assert len(message.splitlines()) == 7
    assert not list(root.with_name("results").glob("cache/*/*"))


def test_a_cut_jpeg_is_refused(root):
    (pictures(root) / "images" / "a.png").unlink()
    path = save(root / "images" / "a.jpg", texture(0))
    path.write_bytes(path.read_bytes()[:-200])
    assert "a.jpg is damaged or cut short" in refusal(root)


def test_litter_and_an_extra_top_folder_change_nothing(root):
    clean = prepared(pictures(root))
    for litter in ".DS_Store", "images/._a.png", "masks/Thumbs.db", "__MACOSX/images/a.png", "images/notes.txt":
        (root / litter).parent.mkdir(parents=True, exist_ok=True)
        (root / litter).write_bytes(b"litter")
    for place in root, zipped(root, root.with_name("copy.zip"), "extra/top/"):
        assert prepared(place).dataset.identity == clean.dataset.identity


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 100_000])
def test_an_image_past_the_limit_is_refused_from_its_header(root, side):
    path = pictures(root) / "images" / "a.png"
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    assert "a.png has over 80,000,000 pixels" in refusal(root)
