"""The real archives, against facts that were counted without lightseg."""

import csv
import hashlib
import io
import zipfile
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

from lightseg.data.cache import Row
from lightseg.data.inspection import inspect
from lightseg.data.prepare import prepare
from lightseg.data.splitting import divide
from lightseg.study.base import slug
from lightseg.study.data_of import datasets_of
from lightseg.study.datasets import resolve_dataset
from lightseg.study.layouts import by_patterns
from lightseg.study.sources import catalogue
from lightseg.study.storage import File

KVASIR_TWINS = [
    ["cju30bmab08bi0835mvlr6e0r", "cju77k828z46w0871r0avuoo9"],
    ["cju5fydrud94708507vo6oy21", "cju7avvi51iox0817ym55y6tt"],
    ["cju76lsehyia10987u54vn8rb", "cju772304yw5t0818vbw8kkjf"],
    ["cju886ryxnsl50801r93jai7q", "cju8amfdtqi4x09871tygrgqe"],
]


def table(shared_data, name):
    with zipfile.ZipFile(shared_data / "metadata.zip") as archive:
        return list(csv.DictReader(io.StringIO(archive.read(name).decode())))


def ready(shared_data, results, name, archive, **given):
    dataset = resolve_dataset(name, given | {"path": f"{archive}.zip"}, shared_data, None, results)
    return prepare(dataset, (256, 256), results, 2)


@pytest.mark.parametrize(
    ("archive", "cases"),
    [
        pytest.param("kvasir-seg", 1000, marks=pytest.mark.full),
        pytest.param("isic2017-256x192", 2600, marks=pytest.mark.full),
        ("busi-256", 647),
        ("busi-sample", 17),
        ("breast-256", 252),
        ("breast-sample", 8),
        ("isic2017-sample", 3),
        ("hippocampus", 260),
        ("brats2021-sample", 1),
        ("brats-2mm", 21),
    ],
)
def test_every_archive_passes_the_check_as_a_known_copy(shared_data, tmp_path, archive, cases):
    (dataset,) = datasets_of(str(shared_data / f"{archive}.zip"), tmp_path)
    facts = inspect(dataset, tmp_path, 2).as_json()
    assert (facts["problems"], len(facts["cases"]), dataset.public) == ([], cases, True)


@pytest.mark.parametrize(
    ("name", "archive", "variant", "split", "pins"),
    [
        ("kvasir", "kvasir-seg", "original", "paper", "59afdf095fd837ff e0ab4a3b4a593806 b8d2963623f89b0b"),
        ("busi", "busi-256", "256x256", "default", "43ea1030701e43f4 c3f586d8144fce29 a3f494c1ab0dc5ea"),
        ("hippocampus", "hippocampus", "original", "default", "57110bfcc3ccac2a c7e11ef8537bfb4f a1447621774955c8"),
        ("brats2019", "brats-2mm", "2018-2mm", "default", "d3122251f3dbd588 4b78701bc338b2c5 bc27959e6cb3a257"),
        pytest.param(
            "isic2017",
            "isic2017-256x192",
            "256x192",
            "paper",
            "6e7140ef57af66e1 3663f6fba26f16fc 3f02c1b6e16cb351",
            marks=pytest.mark.full,
        ),
    ],
)
def test_identities_splits_and_labels_do_not_change(shared_data, root, name, archive, variant, split, pins):
    """Stored records rest on these. If one must change, raise READING_REVISION or SPLIT_REVISION."""
    data = ready(shared_data, root, name, archive, split=split)
    labels = hashlib.sha256((data.cache.folder / "labels.bin").read_bytes()).hexdigest()[:16]
    assert f"{data.dataset.key} {data.split(None).digest} {labels}" == pins
    assert resolve_dataset(name, {"variant": variant, "split": split}, root, None, root).key == data.dataset.key
    if name == "kvasir":
        stored, members = data.split(None), defaultdict(list)
        for case, group in stored.groups.items():
            members[group].append(case)
        assert (len(stored.train), len(stored.val), len(stored.test)) == (700, 100, 200)
        assert [cases for cases in members.values() if len(cases) > 1] == KVASIR_TWINS


@pytest.mark.parametrize(
    ("normal", "column", "count"), [(False, "group_lesion_647", 107), (True, "group_all_780", 134)]
)
def test_busi_s_duplicates_stay_together(shared_data, tmp_path, normal, column, count):
    split = ready(shared_data, tmp_path, "busi", "busi-256", normal=normal).split(None)
    ours = defaultdict(set)
    for row in table(shared_data, "BUSI/near_duplicate_groups.csv"):
        if row[column]:
            ours[row[column]].add(split.groups[slug(row["image"])])
    assert len(ours) == count and all(len(groups) == 1 for groups in ours.values())
    assert not split.related and len(split.groups) == (780 if normal else 647)


def test_bus_bra_s_real_patients_stay_together(shared_data, root):
    patients = {row["ID"]: row["Case"] for row in table(shared_data, "BUSBRA/bus_data.csv")}
    names = [name for case in patients for name in (f"Images/{case}", f"Masks/mask{case[3:]}")]
    cases = by_patterns(
        [File(f"BUSBRA/{name}.png", "", 0, 0) for name in names], catalogue()["busbra"].patterns, False
    ).cases
    rows = {case.id: Row(None, 0, (0, 0), "busbra", case.group, None) for case in cases}
    (parts,) = divide(resolve_dataset("busbra", None, root, None, root), rows, {case.id: case.group for case in cases})
    assert [len(part) for part in parts.values()] == [1312, 188, 375]
    assert sum(len({patients[case] for case in part}) for part in parts.values()) == 1064


def test_busi_s_masks_are_united_whatever_their_mode(shared_data, tmp_path):
    cache = ready(shared_data, tmp_path, "busi", "busi-sample").cache
    with zipfile.ZipFile(shared_data / "busi-sample.zip") as archive:
        for case in "benign (4)", "benign (195)", "malignant (53)":
            names = [name for name in archive.namelist() if f"/{case}_mask" in name]
            masks = [np.asarray(Image.open(archive.open(name)).convert("L")) > 127 for name in names]
            assert len(masks) > 1 and np.array_equal(cache.reference(slug(case)), np.any(masks, 0))
