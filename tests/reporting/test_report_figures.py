from itertools import combinations

import numpy as np
import pytest
from reporting.invented_records import counted_part, invent, study_from, write_record

from lightseg.errors import LightsegError
from lightseg.reporting.figures.canvas import PAGE, canvas, style
from lightseg.reporting.figures.labelling import label_points
from lightseg.reporting.figures.plan import plan
from lightseg.reporting.figures.tradeoff import pareto_front
from lightseg.reporting.images.choice import choose_cases
from lightseg.reporting.render import render
from lightseg.reporting.results import Results


def test_the_front_holds_what_nothing_as_cheap_outscores():
    assert pareto_front([(10, 80), (1, 70), (5, 65), (1, 60), (20, 80), (30, 85)]) == [1, 0, 5]


def test_labels_of_crowded_points_do_not_overlap():
    points = [tuple(point) for point in np.random.default_rng(0).normal(0, 1, (20, 2))]
    with style():
        axes = canvas(PAGE, 3.6).subplots()
        axes.scatter(*zip(*points, strict=True))
        axes.margins(0.12)
        label_points(axes, points, [f"SimpleESKNet-{index}-AFF" for index in range(20)], np.array(points[:2]))
        boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) == 20
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_study_gets_each_figure_that_its_records_allow(tmp_path):
    tables = [{"title": "Kernels", "model": "simpleunet-16", "vary": {"kernel": [3, 5]}}]
    study, store = study_from(tmp_path, datasets="phantoms", tables=tables, seeds=2)
    invent(study, store)
    figures = render(study, store, tmp_path / "report").parent / "figures"
    names = ["ablation", *(f"{kind}-phantoms" for kind in ("parameters", "latency", "differences", "curves", "stages"))]
    starts = {"png": b"\x89PNG", "pdf": b"%PDF"}
    found = {path.name: path.read_bytes()[:4] for path in figures.iterdir()}
    assert found == {f"{name}.{ending}": start for name in names for ending, start in starts.items()}


def test_examples_are_the_median_and_the_worst_of_each_size(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=1)
    cases = {f"{size}-{share}": (size * share, 0, size * (10 - share)) for size in (1, 10, 100) for share in (9, 2, 6)}
    write_record(store, study.runs[0], {"test": counted_part(list(cases.values()), names=list(cases))})
    assert choose_cases(list(study.runs), "test", Results(study, store)) == [
        (f"{name}, {rank}", f"{size}-{share}")
        for name, size in (("Small", 1), ("Medium", 10), ("Large", 100))
        for rank, share in (("median", 6), ("worst", 2))
    ]


@pytest.mark.parametrize(
    ("figure", "message"), [({"kind": "pie"}, "curves"), ({"kind": "curves", "models": "unet-23"}, "unet-32")]
)
def test_a_wrong_figure_gets_a_message(tmp_path, figure, message):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], figures=[figure])
    with pytest.raises(LightsegError, match=message):
        plan(Results(study, store))
