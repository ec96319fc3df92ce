"""Samples of a dataset, each network's masks on chosen cases, and a network's intermediate features."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib import colormaps
from PIL import Image

from lightseg.data.cache import Cache
from lightseg.data.prepare import Prepared, open_prepared
from lightseg.reporting.comparison import part_name
from lightseg.reporting.figures.canvas import Picture, finish
from lightseg.reporting.figures.plan import Job
from lightseg.reporting.images.choice import case_scores, choose_cases, runs_with_weights
from lightseg.reporting.images.mosaic import SIDE, mask_tile, mosaic, painted, scan_tile, shortened, showing_slice
from lightseg.reporting.images.remembered import remembered
from lightseg.reporting.names import titles_of
from lightseg.reporting.results import Results
from lightseg.study.runs import Run

SAMPLES, NETWORKS_A_PAGE, MAX_NETWORKS, FEATURES_A_ROW, MAX_FEATURES = 7, 8, 16, 6, 23


def draw(job: Job, results: Results) -> Iterator[Picture]:
    first = job.cells[0]
    prepared = open_prepared(first.dataset, first.recipe.size if first.dataset.axes == 2 else None, results.store.root)
    if job.kind == "samples":
        yield _samples(job, prepared)
        return
    # Networks trained at another size read another cache.
    cells = [cell for cell in job.cells if first.dataset.axes == 3 or cell.recipe.size == first.recipe.size]
    if runs := runs_with_weights(cells, results)[:MAX_NETWORKS]:
        part = results.ranking(first).part
        if chosen := choose_cases(runs, part, results):
            if job.kind == "examples":
                yield from _examples(job, runs, chosen, prepared.cache, results)
            elif first.dataset.axes == 2:
                yield from _features(job, runs[0], chosen[len(chosen) // 2 - 1][1], prepared.cache, results)


def _tiles(cache: Cache, case: str) -> tuple[np.ndarray, np.ndarray]:
    label = cache.label(case)
    where = showing_slice(label)
    return scan_tile(cache.image(case), where), mask_tile(label[where], label.ndim)


def _samples(job: Job, prepared: Prepared) -> Picture:
    dataset = job.cells[0].dataset
    train = prepared.split(job.cells[0].folds[0]).train
    sources = [[case for case in train if case.startswith(f"{source.name}-")] for source in dataset.sources]
    sources = list(filter(None, sources)) or [train]
    each = -(-SAMPLES // len(sources))
    cases = list(
        dict.fromkeys(ids[(2 * index + 1) * len(ids) // (2 * each)] for ids in sources for index in range(each))
    )
    scans, masks = zip(*(_tiles(prepared.cache, case) for case in cases), strict=True)
    tiles = [scans, [painted(scan, mask) for scan, mask in zip(scans, masks, strict=True)]]
    classes = prepared.cache.preprocessing.classes[1:]
    figure = mosaic(tiles, [shortened(case, 14) for case in cases], ["Image", "Reference"], classes=classes)
    caption = "Training cases at even steps through the sorted names of each source, as the networks see them."
    return finish(figure, job.name, f"Samples of {dataset.title}", caption)


def _examples(
    job: Job, runs: list[Run], chosen: list[tuple[str, str]], cache: Cache, results: Results
) -> Iterator[Picture]:
    cell, cases = runs[0].configuration, [case for _, case in chosen]
    part, axes = results.ranking(cell).part, cell.dataset.axes
    scans, references = zip(*(_tiles(cache, case) for case in cases), strict=True)
    names = titles_of([run.configuration for run in runs])
    rule = "the median and the worst case of each third" if axes == 2 else "the median of each third, and the worst,"
    caption = (
        f"From the {part_name(part)} cases by lesion size, {rule} by Dice averaged over these networks' first seeds. "
        "Colour is the prediction, the white line the reference's edge, and the number the whole case's Dice."
    )
    caption += " Each slice is the one with the most labelled voxels, on the first channel." if axes == 3 else ""
    a_page = math.ceil(len(runs) / math.ceil(len(runs) / NETWORKS_A_PAGE))
    for page, start in enumerate(range(0, len(runs), a_page), 1):
        shown = runs[start : start + a_page]
        tiles = [[painted(scan, reference) for scan, reference in zip(scans, references, strict=True)]]
        corners: list[list[str]] = [[]]
        for run in shown:
            planes = remembered(run, results.store, cases, partial(_predict, run, cases, cache, results)).values()
            tiles.append(list(map(painted, scans, (mask_tile(plane, axes) for plane in planes), references)))
            scores = case_scores(run, part, results)
            corners.append([f"{100 * scores[case]:.0f}" for case in cases])
        columns = [f"{title}\n{shortened(case, 18)}" for title, case in chosen]
        rows = ["Image", "Reference", *names[start : start + a_page]]
        figure = mosaic([scans, *tiles], columns, rows, [[], *corners], cache.preprocessing.classes[1:])
        name = job.name if page == 1 else f"{job.name}.{page}"
        yield finish(figure, name, f"Example masks on {cell.dataset.title}", caption)


def _predict(run: Run, cases: list[str], cache: Cache, results: Results) -> dict[str, np.ndarray]:
    from lightseg.reporting.images.network import masks

    found = masks(run.configuration.network, results.store.weights(run), list(map(cache.image, cases)))
    return {str(index): found[index][showing_slice(cache.label(case))] for index, case in enumerate(cases)}


def _features(job: Job, run: Run, case: str, cache: Cache, results: Results) -> Iterator[Picture]:
    def compute() -> dict[str, np.ndarray]:
        from lightseg.reporting.images.network import activations

        maps = activations(run.configuration.network, results.store.weights(run), cache.image(case))
        return {f"stage {name}": values for name, values in list(maps.items())[:MAX_FEATURES]}

    maps = remembered(run, results.store, ["features", case], compute)
    if not maps:
        return
    tiles, names = [_tiles(cache, case)[0]], ["input"]
    for name, values in maps.items():
        scaled = (values - values.min()) / max(float(np.ptp(values)), 1e-9)
        resized = Image.fromarray(scaled).resize((SIDE, SIDE), Image.Resampling.NEAREST)
        tiles.append(colormaps["viridis"](np.asarray(resized))[..., :3])
        names.append(shortened(name.removeprefix("stage "), 20))
    starts = range(0, len(tiles), FEATURES_A_ROW)
    grid = [tiles[start : start + FEATURES_A_ROW] for start in starts]
    corners = [names[start : start + FEATURES_A_ROW] for start in starts]
    caption = "The mean magnitude over each stage's channels, from low (dark) to high, for one of the example cases."
    title = f"Intermediate features of {run.configuration.model} on {run.configuration.dataset.title}"
    yield finish(mosaic(grid, corners=corners), job.name, title, caption)
