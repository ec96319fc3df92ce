"""Users' layouts and the publishers', on generated copies."""

import json
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
from data_files import (
    lesion,
    organ,
    pictures,
    prepared,
    refusal,
    resolved,
    save,
    save_volume,
    texture,
    volumes,
    voxels,
    zipped,
)
from PIL import Image

from lightseg.errors import LightsegError
from lightseg.study import storage
from lightseg.study.datasets import resolve_dataset
from lightseg.study.sources import catalogue

OLD, NEW = ["_flair", "_t1ce", "_t1", "_t2"], ["-t2f", "-t1c", "-t1n", "-t2w"]
TUMOUR = {"ET": (3,), "TC": (1, 3), "WT": (1, 2, 3)}


def brats(root, names, endings, values, suffix=".nii.gz"):
    for number, name in enumerate(names):
        for channel, ending in enumerate(endings):
            save_volume(root / name / f"{name}{ending}{suffix}", voxels(10 * number + channel))
        if values:
            save_volume(root / name / f"{name}{endings[0][0]}seg{suffix}", organ(values))


def flat(root, image, mask, numbers):
    for number in numbers:
        save(root / image.format(number), texture(number))
        save(root / mask.format(number), Image.fromarray(lesion() > 0))
    return root


def busbra(root, patients=range(100, 110)):
    for side, offset in ("l", 0), ("r", 5000):
        for number in patients:
            save(root / f"BUSBRA/Images/bus_{number:04}-{side}.png", texture(number + offset))
            save(root / f"BUSBRA/Masks/mask_{number:04}-{side}.png", Image.fromarray(lesion() > 0))
    return root


@pytest.mark.parametrize(
    ("name", "endings", "enhancing", "title"),
    [
        ("BraTS19_TCIA01_{}_1", OLD, 4, "BraTS 2019, a different copy (3 of 335 cases)"),
        ("BraTS2021_{:05}", OLD, 4, "BraTS 2021, a different copy (3 of 1,251 cases)"),
        ("BraTS-GLI-{:05}-000", NEW, 3, "BraTS 2023 glioma, a different copy (3 of 1,251 cases)"),
        ("patient{}", OLD, 4, "own"),
    ],
)
def test_brats_folders_of_each_year(root, name, endings, enhancing, title):
    brats(root / "Training" / "HGG", map(name.format, (1, 2, 3)), endings, (1, 2, enhancing), ".nii")
    brats(root / "Validation" / "all", [name.format(9)], endings, None)
    data = prepared(root)
    assert (data.dataset.title, data.dataset.public, len(data.cache.placements)) == (title, False, 3)
    assert data.cache.preprocessing.regions == TUMOUR
    assert np.array_equal(data.cache.reference(name.format(1)), organ((1, 2, 3)))
    for channel, image in enumerate(data.cache.image(name.format(1))):
        assert np.corrcoef(image.ravel(), voxels(channel).ravel())[0, 1] > 0.999


def test_enhancing_tumour_as_3_where_4_was_declared_is_refused(root):
    brats(root, [f"BraTS2021_0000{number}" for number in range(3)], OLD, (1, 2, 3))
    assert "BraTS2021_00001_seg.nii.gz holds the value 3, but the labels are" in refusal(root)
    cache = prepared(root, labels={"necrosis": 1, "oedema": 2, "enhancing": 3}).cache
    assert cache.preprocessing.regions == TUMOUR


def test_a_missing_modality_or_label_is_refused(root):
    brats(root, "abcd", OLD, (1, 2, 4))
    (root / "a" / "a_t1.nii.gz").unlink()
    (root / "b" / "b_seg.nii.gz").unlink()
    assert "lacks its channel t1." in (message := refusal(root)) and "b_flair.nii.gz is an image without" in message


def test_the_decathlon_s_brain_task_from_its_tar(root):
    for number in range(1, 4):
        save_volume(root / f"imagesTr/BRATS_00{number}.nii.gz", voxels(number, (12, 14, 10, 4)))
        save_volume(root / f"labelsTr/BRATS_00{number}.nii.gz", organ((2, 1, 3)))
    (root / "imagesTr" / "._BRATS_001.nii.gz").write_bytes(b"litter")
    save_volume(root / "imagesTs/BRATS_485.nii.gz", voxels(0))
    with tarfile.open(path := root.with_name("Task01_BrainTumour.tar"), "w") as tar:
        tar.add(root, "Task01_BrainTumour")
    data = prepared(path)
    assert data.dataset.content["catalogue"] == "msd-brain" and data.cache.preprocessing.regions == TUMOUR
    assert np.array_equal(data.cache.reference("BRATS_002"), organ((1, 2, 3)))


@pytest.mark.parametrize(
    ("endings", "described", "regions"),
    [
        (["_0000", "_0001"], {"labels": {"background": 0, "liver": 1, "tumour": 2}}, {"liver": (1,), "tumour": (2,)}),
        (["_0000"], {"labels": {"background": 0, "whole": [1, 2], "core": 2}}, {"whole": (1, 2), "core": (2,)}),
        ([""], {"labels": {"0": "background", "1": "liver", "2": "tumour"}}, {"liver": (1,), "tumour": (2,)}),
    ],
    ids=["nnU-Net", "nnU-Net with regions", "Decathlon"],
)
def test_nnunet_and_decathlon_layouts(root, endings, described, regions):
    home = root / "Dataset007_Liver"
    for number in range(3):
        for channel, ending in enumerate(endings):
            save_volume(home / "imagesTr" / f"my_liver_{number}{ending}.nii.gz", voxels(10 * number + channel))
        save_volume(home / "labelsTr" / f"my_liver_{number}.nii.gz", organ())
    save_volume(home / "imagesTs" / "my_liver_9_0000.nii.gz", voxels(9))
    (home / "dataset.json").write_text(json.dumps(described | {"channel_names": {"0": "CT"}}), encoding="utf-8-sig")
    cache = prepared(root).cache
    data = cache.preprocessing
    assert list(cache.placements) == ["my_liver_0", "my_liver_1", "my_liver_2"]
    assert (data.regions, data.channels, data.window, data.ct) == (regions, len(endings), (-1000, 1000), (0,))


def test_nnunet_s_pictures_with_a_file_for_each_channel(root):
    flat(root, "imagesTr/cell{}_0000.png", "labelsTr/cell{}.png", range(3))
    for number in range(3):
        save(root / f"imagesTr/cell{number}_0001.png", texture(number + 10))
    assert np.array_equal(prepared(root).cache.image("cell1"), [texture(1), texture(11)])
    (root / "imagesTr/cell1_0001.png").unlink()
    assert "lacks its channel cell1_0001" in refusal(root)


def test_named_folders_and_one_shared_folder(root):
    flat(root, "eins/{}.png", "zwei/{}.png", range(3))
    flat(root, "both/{}.png", "both/{}_mask.png", range(3))
    assert resolved(root, images="eins", masks="zwei").key == resolved(root / "both").key
    assert list(prepared(root, images="both", masks="both").cache.placements) == ["0", "1", "2"]


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-8")])
def test_a_manifest_gives_groups_and_parts(root, separator, encoding):
    pictures(root, "abcd")
    rows = [["Image", " Mask ", "Patient", "Split"], [""] * 4]
    rows += [[f"images\\{a}.png", f"masks/{a}.png", *b.split()] for a, b in zip("abcd", PARTS, strict=True)]
    (root / "list.csv").write_bytes("\r\n".join(map(separator.join, rows)).encode(encoding))
    split = prepared(root, manifest="list.csv").split(None)
    assert (split.train, split.val, split.test, split.related) == (["a"], ["b"], ["c", "d"], ["d"])


PARTS = ["p1 Train", "p2 validation", "p3 test", "p1 test"]


def test_a_manifest_as_typed_by_hand_still_keeps_patients_together(root):
    pictures(root, "abcdé")
    names, patients = ["a", "b", "c", "d", "é"], ["P1", "p1", "7", "7.0", "8"]
    rows = [f"images/{name}.png,masks/{name}.png,{patient}" for name, patient in zip(names, patients, strict=True)]
    text = "\n".join(["sep=,", "Our scans,,", "Image path,mask_file,Subject ID", *rows])
    (root / "list.csv").write_text(text, encoding="utf-8")
    assert prepared(root, manifest="list.csv").split(None).groups == {"a": 0, "b": 0, "c": 1, "d": 1, "é": 2}


def test_a_manifest_s_faults_are_named_by_line(root):
    pictures(root)
    rows = "image,mask,split", "images/a.png,masks/a.png,train", "images/x.png,masks/b.png,test"
    (root / "list.csv").write_text("\n".join([*rows, "images/c.png,masks/c.png,tset"]))
    message = refusal(root, manifest="list.csv")
    assert "line 3: images/x.png does not exist" in message and "line 4: 'tset'" in message


@pytest.mark.parametrize(
    ("name", "image", "mask"),
    [
        (
            "isic2017",
            "ISIC-2017_{}_Data/ISIC_{{:07}}.jpg",
            "ISIC-2017_{}_Part1_GroundTruth/ISIC_{{:07}}_Segmentation.png",
        ),
        (
            "isic2018",
            "ISIC2018_Task1-2_{}_Input/ISIC_{{:07}}.jpg",
            "ISIC2018_Task1_{}_GroundTruth/ISIC_{{:07}}_segmentation.png",
        ),
    ],
)
def test_isic_s_six_archives_keep_the_publisher_s_parts(root, name, image, mask):
    for part, numbers in ("Training", (0, 1, 2)), ("Validation", (3,)), ("Test_v2" if "7" in name else "Test", (4, 5)):
        flat(root, image.format(part), mask.format(part), numbers)
    save(root / image.format("Training").format(0).replace(".jpg", "_superpixels.png"), texture(0))
    (home := root.with_name("downloads")).mkdir()
    for folder in root.iterdir():
        zipped(folder, home / f"{folder.name}.zip", f"{folder.name}/")
    assert {path.name for path in home.iterdir()} == {archive.file for archive in catalogue()[name].archives}
    assert resolve_dataset(name, {"split": "paper"}, root, None, root).key == resolved(home, split="paper").key
    split = prepared(home, split="paper").split(None)
    assert (len(split.train), split.val, split.test) == (3, ["ISIC_0000003"], ["ISIC_0000004", "ISIC_0000005"])


def test_mbd_is_split_source_by_source_and_named_for_what_it_lacks(root):
    flat(root / "busi", "benign/benign ({}).png", "benign/benign ({})_mask.png", range(20))
    flat(root / "busi", "normal/normal ({}).png", "normal/normal ({})_mask.png", [20])
    flat(root / "breast", "case{:03}.png", "case{:03}_tumor.png", range(30, 40))
    save(root / "breast" / "case045.png", texture(45))
    save(root / "breast" / "case030_other1.png", texture(0) // 128)
    busbra(root / "busbra")
    absent = resolved(root, name="mbd")
    assert "helward.mmu.ac.uk" in absent.missing and str(root / "datasetb") in absent.missing
    rest = prepared(root, name="mbd", sources=["busi", "breast", "busbra"])
    assert "without DatasetB" in rest.dataset.title and rest.dataset.published_as is None
    assert np.array_equal(rest.cache.reference("breast-case030"), lesion())
    flat(root / "datasetb", "BUS/original/{:06}.png", "BUS/GT/{:06}.png", range(50, 60))
    whole = prepared(root, name="mbd", split="paper")
    sources = [case.partition("-")[0] for case in whole.split(None).test]
    assert sources == ["breast"] * 2 + ["busbra"] * 4 + ["busi"] * 4 + ["datasetb"] * 2
    with_normal = prepared(root, name="mbd", normal=True).cache
    assert len(with_normal.placements) == 62 and not with_normal.reference("breast-case045").any()


def test_bus_bra_s_patients_stay_together(root):
    split = prepared(busbra(root)).split(None)
    assert [len({case[:8] for case in part}) for part in (split.train, split.val, split.test)] == [7, 1, 2]


def test_a_dataset_resolves_without_its_files(root):
    def absent(name, **given):
        return resolve_dataset(name, given, root, None, root)

    assert absent("kvasir", split="paper").downloadable and absent("kvasir", split="paper").published_as
    assert "Register at" in absent("brats2019").missing and "downloads/brats2019" in absent("brats2019").missing
    derived = absent("busi", variant="256x256", split="paper")
    assert (derived.title, derived.public, derived.downloadable) == ("BUSI, 256×256 derived copy", True, False)
    assert derived.key != absent("busi", split="paper").key
    assert absent("isic2017", variant="256x192", split="paper").published_as is None
    with pytest.raises(LightsegError, match="modalities in another order"):
        absent("brats2021", test_on=["msd-brain"])
    with pytest.raises(LightsegError, match="Did you mean 'kvasir'"):
        absent("kvasri")


def test_a_user_s_data_is_known_by_its_content(root):
    first = resolved(pictures(root)).key
    assert resolved(shutil.copytree(root, root.with_name("moved"))).key == first
    save(root / "masks" / "a.png", np.roll(lesion(), 1) * 255)
    assert resolved(root).key != first


@pytest.mark.parametrize("member", ["../evil.png", "/etc/evil.png", "images/../../evil.png", "C:\\evil.png"])
def test_an_archive_member_that_points_outside_is_refused(root, member):
    with zipfile.ZipFile(path := zipped(pictures(root), root.with_name("data.zip")), "a") as archive:
        archive.writestr(member, b"x")
    assert "points outside its folder" in refusal(path)


def test_a_link_in_a_tar_is_refused(root):
    link = tarfile.TarInfo("images/a.png")
    link.type, link.linkname = tarfile.SYMTYPE, "../../a.png"
    with tarfile.open(path := root.with_name("data.tar"), "w") as tar:
        tar.addfile(link)
    assert "holds the link" in refusal(path)


@pytest.mark.parametrize(
    ("limit", "words"),
    [("MAX_FILES", "past the limits"), ("MAX_ARCHIVE_BYTES", "past the limits"), ("MAX_FILE_BYTES", "limit for one")],
)
def test_an_archive_past_a_limit_is_refused(root, monkeypatch, limit, words):
    monkeypatch.setattr(storage, limit, 5)
    assert words in refusal(zipped(pictures(root), root.with_name("data.zip")))


@pytest.mark.parametrize("ending", ["zip", "tar"])
def test_a_cut_or_false_archive_is_refused(root, ending):
    shutil.make_archive(root.with_name("data"), ending, volumes(root))
    path = root.with_name(f"data.{ending}")
    for content in path.read_bytes()[:12000], b"<html>Sign in</html>":
        path.write_bytes(content)
        assert "damaged, cut short or not an archive" in refusal(path)
