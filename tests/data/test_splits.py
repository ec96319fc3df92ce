"""Splits: who stays together, what they depend on, and how they are stored."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from data_files import lesion, pictures, prepared, refusal, resolved, results_beside, save, texture, zipped
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lightseg.data.duplicates import duplicate_groups, signature
from lightseg.data.prepare import prepare, read_split
from lightseg.data.splits import write_for_nnunet
from lightseg.data.splitting import divide
from lightseg.errors import LightsegError
from lightseg.study.datasets import resolve_dataset, split_file

NAMES = [f"scan{number:02}" for number in range(20)]
VISITS = [f"p{patient:02}_{visit}" for patient in range(10) for visit in (1, 2)]

# As version 0.1 wrote it. Never edit it: a new format gets a new sample.
FORMAT_1 = (
    '{"format":1,"train":["a","b"],"val":["c"],"test":["d"],"external":{"site":["x"]},'
    '"groups":{"a":0,"b":1,"c":2,"d":0},"related":["d"],"external_groups":{"site":{"x":1}},'
    '"external_related":{"site":["x"]}}'
)


def parts(split):
    return split.train, split.val, split.test


def divided(groups, **rule):
    dataset = SimpleNamespace(split=rule, given_parts=(), content={}, sources=[SimpleNamespace(name="")])
    return divide(dataset, dict.fromkeys(groups, SimpleNamespace(part=None, source="")), groups)


def test_a_split_of_format_1_opens_whole(tmp_path):
    (path := tmp_path / "split.json").write_text(FORMAT_1)
    assert read_split(path).model_dump() == json.loads(FORMAT_1)
    assert read_split(path).digest == "65ea30ce6f67cdc5"
    for content, words in (FORMAT_1.replace('"format":1', '"format":2'), "newer"), (FORMAT_1[:40], "damaged"):
        path.write_text(content)
        with pytest.raises(LightsegError, match=words):
            read_split(path)


@pytest.mark.parametrize(
    ("name", "key", "digest"),
    [("phantoms", "df465d9c9d4617db", "88edb719aaeb9da4"), ("phantoms-3d", "b75bbb369e71948f", "a3ff3d76d3058cb5")],
)
def test_the_phantoms_splits_do_not_change(tmp_path, name, key, digest):
    """If they must, raise SPLIT_REVISION."""
    dataset = resolve_dataset(name, None, tmp_path, None, tmp_path)
    assert (dataset.key, prepare(dataset, (64, 64), tmp_path, 2).split(None).digest) == (key, digest)


def test_the_split_ignores_the_order_and_place_of_the_files(root):
    split = prepared(pictures(root, NAMES)).split(None)
    assert tuple(map(len, parts(split))) == (14, 2, 4)
    (root / "list.csv").write_text("\n".join(["image,mask", *(f"images/{n}.png,masks/{n}.png" for n in NAMES[::-1])]))
    shutil.rmtree(results_beside(root))
    assert prepared(root, manifest="list.csv").split(None) == split
    shutil.rmtree(results_beside(root))
    assert prepared(zipped(root, root.with_name("elsewhere.zip"), "deep/")).split(None) == split
    assert prepared(root, split={"seed": 1}).split(None).test != split.test


def test_the_split_and_the_other_cases_ignore_what_the_test_set_shows(root):
    before = prepared(pictures(root, NAMES))
    split = before.split(None)
    pictures(root, split.test, mask=texture(0) // 128, first=100)
    after = prepared(root)
    assert after.split(None) == split and after.cache.preprocessing == before.cache.preprocessing
    assert all(np.array_equal(after.cache.image(case), before.cache.image(case)) for case in split.train)


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["p07_1", "p07_2", "p08_1"], "^([^_]+)"),
        (["case_01_slice_3", "case_01_slice_4", "case_02_slice_3"], "^([^_]+(?:[_][^_]+){0,1})"),
        (["12-left", "12-right", "13-left", "14-left"], "^([^-]+)"),
    ],
)
def test_names_that_look_like_patients_need_a_decision(root, names, pattern):
    message = refusal(pictures(root, names))
    assert f"`group: '{pattern}'`" in message and "`group: none`" in message
    groups = prepared(root, group=pattern).split(None).groups
    assert groups[names[0]] == groups[names[1]] != groups[names[2]]
    assert len(set(prepared(root, group="none").split(None).groups.values())) == len(names)


@pytest.mark.parametrize("name", ["ISIC_{:07}", "benign_{}", "2021_scan_{}", "p{}_1", "{}"])
def test_plain_numbered_names_need_none(root, name):
    assert len(set(prepared(pictures(root, map(name.format, range(5)))).split(None).groups.values())) == 5


def test_numbered_folders_need_a_decision_too(root):
    for number, names in enumerate(["ab", "cd", "ef"]):
        pictures(root / f"patient {number}", names, first=2 * number)
    assert "such as patient 0" in (message := refusal(root)) and "`group: folder`" in message
    assert list(prepared(root, group="folder").split(None).groups.values()) == [0, 0, 1, 1, 2, 2]


def test_a_pattern_that_misses_a_name_is_refused(root):
    assert "such as other" in refusal(pictures(root, ["p1", "p2", "other"]), group=r"^(p\d+)")


def test_folds_test_every_case_once_and_keep_patients_together(root):
    data = prepared(pictures(root, VISITS), group=r"^p\d+", folds=5)
    splits = [data.split(fold) for fold in range(5)]
    assert sorted(case for split in splits for case in split.test) == VISITS
    for split in splits:
        assert [len({case[:3] for case in part}) for part in parts(split)] == [7, 1, 2] and not split.related


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(0, 30), min_size=3, max_size=80), st.integers(0, 5), st.sampled_from([None, 2, 3]))
def test_parts_hold_every_case_once_and_never_cut_a_group(numbers, seed, folds):
    groups = {f"case{index}": group for index, group in enumerate(numbers)}
    for fold in divided(groups, seed=seed, folds=folds):
        assert sorted(case for part in fold.values() for case in part) == sorted(groups)
        assert sum(len({groups[case] for case in part}) for part in fold.values()) == len(set(numbers))
        if len(set(numbers)) >= 3:
            assert fold["train"] and fold["test"] and (fold["val"] or folds)


def test_too_few_groups_are_refused(root):
    assert "3 cases in 1 groups" in refusal(pictures(root, ["p1_a", "p1_b", "p1_c"]), group="p1")


def copy_of(image, path):
    """Cropped a little, enlarged, darker and compressed."""
    changed = Image.fromarray((image * 0.8).astype(np.uint8)).resize((112, 80), box=(0.5, 0.5, 56, 39.5))
    save(path, changed, quality=70)
    save(path.parents[1] / "masks" / f"{path.stem}.png", lesion((80, 112)))


def test_near_duplicates_stay_together_unless_a_split_is_by_image(root):
    pictures(root, NAMES)
    for number, name in enumerate(NAMES):
        copy_of(texture(number), root / "images" / f"copy{name}.jpg")
    split = prepared(root).split(None)
    assert not split.related and len(set(split.groups.values())) == 20
    assert all({f"copy{case[-6:]}", case[-6:]} <= set(part) for part in parts(split) for case in part)
    leaky = prepared(root, split={"by": "image"}).split(None)
    earlier = {case[-6:] for case in leaky.train + leaky.val}
    assert [case for case in leaky.test if case in leaky.related] == [c for c in leaky.test if c[-6:] in earlier] != []


def test_a_shared_frame_is_no_duplicate_and_a_heap_of_copies_is_one_group():
    images = [texture(seed, (64, 64)).copy() for seed in range(30)] + [texture(99, (64, 64)).copy()] * 30
    for image in images:
        image[:, :22], image[:12] = 0, 0
    groups = duplicate_groups(np.array([*map(signature, images)]), 2)
    assert len(set(groups[:30])) == 30 and len(set(groups[30:])) == 1


def test_duplicates_are_found_across_blocks():
    vectors = np.random.default_rng(0).normal(size=(4200, 200))
    vectors[4100], vectors[2050] = vectors[3], vectors[3]
    groups = duplicate_groups(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), 2)
    assert groups[3] == groups[2050] == groups[4100] and len(set(groups)) == 4198


def test_folders_named_train_and_test_are_kept(root):
    pictures(root / "train", NAMES[:16])
    pictures(root / "test", NAMES[16:], first=16)
    split = prepared(root).split(None)
    assert (len(split.train), len(split.val), split.test) == (14, 2, NAMES[16:])
    folded = prepared(root, folds=4)
    assert sorted(case for fold in range(4) for case in folded.split(fold).val) == NAMES[:16]
    assert folded.split(3).test == NAMES[16:]
    assert len(prepared(root, split=[1, 0, 1]).split(None).test) == 10
    assert "no test part" in refusal(root / "train", split="publisher")


def test_a_split_file_is_followed_and_its_faults_are_named(root):
    pictures(root, "abcde")

    def written(*rows):
        (root / "split.csv").write_text("\n".join(["case,split", *rows]))
        return {"split": "split.csv"}

    split = prepared(root, **written("a.png,train", "b,train", "c,val", "d,test")).split(None)
    assert parts(split) == (["a", "b"], ["c"], ["d"])
    assert "names x, which is no case" in refusal(root, **written("a,train", "x,test"))
    assert "puts a in both train and test" in refusal(root, **written("a,train", "a,test"))


@pytest.mark.parametrize("validation", [True, False])
def test_folds_go_to_nnunet_and_come_back(root, validation):
    ours = prepared(pictures(root, NAMES), folds=3, split={"validation": validation})
    splits = [ours.split(fold) for fold in range(3)]
    write_for_nnunet(splits, root / "splits_final.json")
    first = json.loads((root / "splits_final.json").read_text())[0]
    assert (first["train"], first["val"]) == (splits[0].train, splits[0].val or splits[0].test)
    back = prepared(root, split={"file": "splits_final.json", "validation": validation})
    assert [back.split(fold) for fold in range(3)] == splits


def test_an_external_site_is_checked_for_overlap_and_leaves_the_split_alone(root):
    alone = prepared(pictures(root, NAMES)).split(None)
    site = pictures(root.with_name("site"), "xy", mask=lesion(), first=50)
    copy_of(texture(NAMES.index(alone.train[0])), site / "images" / "z.jpg")
    data = prepared(root, test_on={"north": str(site)})
    split = data.split(None)
    assert parts(split) == parts(alone)
    assert (split.external, split.external_related) == ({"north": ["x", "y", "z"]}, {"north": ["z"]})
    assert np.array_equal(data.external["north"].reference("x"), lesion())


def test_an_external_site_s_classes_are_matched_by_name(root):
    both = lesion() + 2 * np.roll(lesion(), 25, 1)
    pictures(root, mask=both)
    site = {"path": str(pictures(root.with_name("site"), "x", mask=np.uint8([0, 200, 100])[both], first=50))}
    labels = {"disc": 1, "cup": 2}
    assert "holds the value 100, 200" in refusal(root, labels=labels, test_on={"north": site})
    data = prepared(root, labels=labels, test_on={"north": site | {"labels": {"cup": 100, "disc": 200}}})
    assert np.array_equal(data.external["north"].reference("x"), both)


def test_a_stored_split_is_never_replaced(root):
    data = prepared(pictures(root, "abcd"))
    split_file(resolved(root), None, results_beside(root)).write_text(FORMAT_1)
    shutil.rmtree(data.cache.folder)
    assert prepared(root).split(None).test == ["d"]
