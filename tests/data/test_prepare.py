"""Preparing: the phantoms, and jobs that collide or are killed."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from data_files import lesion, pictures, prepared, resolved, results_beside

from lightseg.data import cache_writer
from lightseg.data.prepare import open_prepared, prepare
from lightseg.errors import LightsegError
from lightseg.study.datasets import is_prepared, resolve_dataset

JOB = """
import os, sys
from pathlib import Path
from lightseg.data.prepare import open_prepared, prepare
from lightseg.study.datasets import resolve_dataset
root = Path(sys.argv[1])
results = root.with_name("results")
dataset = resolve_dataset("own", str(root), root, None, results)
"""


def job(root, code):
    return subprocess.run([sys.executable, "-c", JOB + code, root], capture_output=True, text=True)


def test_a_job_that_is_killed_leaves_nothing_that_counts(root):
    killed = "from lightseg.data import cache_writer\ncache_writer._number_classes = lambda *_: os._exit(9)\n"
    assert job(pictures(root), killed + "prepare(dataset, (40, 56), results, 1)").returncode == 9
    assert not is_prepared(resolved(root), (40, 56), results_beside(root))
    with pytest.raises(LightsegError, match="not prepared"):
        open_prepared(resolved(root), (40, 56), results_beside(root))
    assert np.array_equal(prepared(root).cache.label("c"), lesion())
    assert not list(results_beside(root).glob("cache/*.partial"))


def test_jobs_at_once_read_the_files_once(root, monkeypatch):
    calls, survey = [], cache_writer.survey
    monkeypatch.setattr(cache_writer, "survey", lambda *given: calls.append(1) or survey(*given))
    pictures(root, "abcdef")
    with ThreadPoolExecutor(4) as pool:
        digests = set(pool.map(lambda _: prepared(root).split(None).digest, range(4)))
    assert len(digests) == len(calls) == 1


def test_opening_imports_no_reader(root):
    prepared(pictures(root))
    code = "print(open_prepared(dataset, (40, 56), results).cache.image('a').shape, "
    code += "{'nibabel', 'monai', 'torch', 'scipy'} & set(sys.modules))"
    assert job(root, code).stdout == "(3, 40, 56) set()\n"


@pytest.mark.parametrize(
    ("name", "given", "regions"),
    [
        ("phantoms", {}, ["lesion"]),
        ("phantoms-3d", {}, ["shell", "core"]),
        ("phantoms-3d", {"kind": "brats"}, ["ET", "TC", "WT"]),
    ],
)
def test_phantoms_show_every_class_and_no_threshold_solves_them(tmp_path, name, given, regions):
    dataset = resolve_dataset(name, given | {"cases": 6}, tmp_path, None, tmp_path)
    cache = prepare(dataset, (64, 64), tmp_path, 2).cache
    assert list(cache.preprocessing.regions) == regions and len(cache.preprocessing.classes) == dataset.classes
    assert all(len(np.unique(cache.label(case))) == dataset.classes for case in cache.placements)
    values = np.concatenate([cache.image(case)[0].ravel() for case in cache.placements]).astype(float)
    truth = np.concatenate([cache.label(case).ravel() > 0 for case in cache.placements])
    guesses = [values > level for level in np.percentile(values, range(50, 100))]
    assert 0.4 < max(2 * (guess & truth).sum() / (guess.sum() + truth.sum()) for guess in guesses) < 0.9


@pytest.mark.full
def test_30000_images_fit_in_2_gb():
    script = Path(__file__).parents[2] / "benchmarks" / "prepare.py"
    words = subprocess.run(
        [sys.executable, script, "scale", "30000"], capture_output=True, text=True, check=True
    ).stdout
    assert "300 of 300 copies found" in words and int(words.split("peak ")[1].split()[0]) < 2000
