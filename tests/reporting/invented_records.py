"""Records with invented scores, for testing and timing the report without training."""

import zlib

import numpy as np
import yaml

from lightseg.records.cost import Cost, Stage, Timing
from lightseg.records.run import Curves, Part, Provenance, Record, RegionScores, Scoring, Training
from lightseg.records.store import Store, cost_key
from lightseg.study.load import load_study
from lightseg.study.runs import PREDICTIONS

PROVENANCE = Provenance(device="Test CPU", versions={"torch": "2.14"}, commit="abc", finished="2027-01-01T00:00:00Z")


def study_from(folder, **settings):
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
    return load_study(path, folder / "results"), Store(folder / "results")


def _random(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def counted_part(*scorings, names=None, groups=None, related=(), departures=("resized",), regions=("lesion",)):
    """Each scoring is a list of (tp, fp, fn) for each case, the same for every region, or a mapping from regions."""
    scorings = [each if isinstance(each, dict) else dict.fromkeys(regions, each) for each in scorings]
    count = len(next(iter(scorings[0].values())))

    def scores(rows):
        tp, fp, fn = np.array(rows).T
        dice = (2 * tp + 1e-9) / (2 * tp + fp + fn + 1e-9)
        surface = {"hd95": (40 * (1 - dice)).round(3).tolist(), "surface_dice": (dice**2).round(5).tolist()}
        return RegionScores(tp=tp.tolist(), fp=fp.tolist(), fn=fn.tolist(), **surface)

    return Part(
        cases=names or [f"case{index:04}" for index in range(count)],
        groups=groups or list(range(count)),
        elements=[65536] * count,
        related=list(related),
        scorings=[
            Scoring(departures=departures[:index], regions={name: scores(rows) for name, rows in scoring.items()})
            for index, scoring in enumerate(scorings)
        ],
    )


def invented_part(run, part, level, cases):
    """Cases differ in size and difficulty, networks in which cases they find hard, and seeds in luck."""
    cell, place = run.configuration, (run.configuration.dataset.name, part, run.fold)
    solid = cell.dataset.axes == 3
    sizes = _random(*place).lognormal(8, 0.8, cases).astype(int) + 50
    dice = level + _random(*place, "hard").normal(0, 0.06, cases) + _random(*place, cell.key).normal(0, 0.02, cases)
    dice += _random(run.key).normal(0, 0.004) + _random(run.key, part).normal(0, 0.02, cases)
    departures = ("centre-crop", "untrained-background") if solid else ("resized",)
    scorings = []
    for step in range(len(departures) + 1):
        tp = (sizes * (dice + 0.003 * step).clip(0, 1)).astype(int)
        rows = np.stack([tp, sizes - tp, sizes - tp], axis=1)
        rare = rows // 4 * (np.arange(cases) % 8 > 0)[:, None]
        scorings.append({"ET": rare, "TC": rows // 2, "WT": rows} if solid else rows)
    names = [f"{part}-{run.fold}-{index:04}" for index in range(cases)]
    return counted_part(*scorings, names=names, related=names[:1], departures=departures)


def write_record(store, run, parts, params=20_000, alone=True, seconds=60.0, **changes):
    cell = run.configuration
    epochs = np.arange(1, cell.recipe.epochs + 1)
    level = _random(cell.key).uniform(0.7, 0.85)
    rising = (level * (1 - np.exp(-6 * epochs / len(epochs))) + _random(run.key).normal(0, 0.01, len(epochs))).round(4)
    training = Training(
        epochs=len(epochs), steps=100, chosen_epoch=1, batch=16, accumulate=1, precision="float32", compiled=False,
        graphed=False, seconds=seconds, setup_seconds=1, step_ms=10, data_wait=0, peak_memory_mb=100, alone=alone,
        soft_dice=0.9,
    )  # fmt: skip
    curves = Curves(loss=(1 - rising).tolist(), val_epochs=epochs.tolist(), val_dice=rising.tolist())
    counts = {"train": 100} | {name: len(parts[name].cases) if name in parts else 0 for name in ("val", "test")}
    if len(cell.dataset.sources) > 1:
        counts |= {f"{part}/{source.name}": 10 for part in counts for source in cell.dataset.sources}
    trained = cell.network.family != PREDICTIONS
    fields = {
        "format": 1,
        "key": run.key,
        "settings": cell.identity,
        "labels": {},
        "seed": run.seed,
        "fold": run.fold,
        "split_digest": "split",
        "counts": counts,
        "input_shape": (cell.dataset.channels or 3, *(cell.recipe.size or (64, 64, 64))),
        "classes": cell.dataset.classes or 2,
        "params": params if trained else None,
        "training": training if trained else None,
        "curves": curves if trained else Curves(),
        "parts": parts,
        "provenance": PROVENANCE,
    }
    store.write(run, Record(**fields | changes))


def write_cost(store, cell, params, latency=5.0, device="Test CPU"):
    shape, classes = store.input_of(cell)
    macs = int(params**0.7 * _random(cell.model).uniform(1e5, 5e5))
    names = [*(f"encoder.{level}" for level in range(5)), "bottleneck", *(f"decoder.{level}" for level in range(4))]
    shares = _random(cell.model).dirichlet(np.ones(len(names)), 2)
    cost = Cost(
        format=1,
        key=cost_key(cell.network, shape, classes),
        network=cell.network.identity,
        input_shape=shape,
        classes=classes,
        params=params,
        macs=macs,
        macs_ptflops=macs,
        stages=[
            Stage(name=n, params=int(p * params), macs=int(m * macs)) for n, p, m in zip(names, *shares, strict=True)
        ],
        latency_ms={"cpu": Timing(median=latency, low=latency, high=latency, repeats=5)},
        hardware={"cpu": device},
        peak_memory_mb=50,
        provenance=PROVENANCE.model_copy(update={"device": device}),
    )
    store.write_cost(cell, cost)


def invent(study, store, levels=None, params=None, cases=60):
    """Every run and cost. `levels` gives a model's Dice, or its validation and test Dice."""
    for run in study.runs:
        cell = run.configuration
        size = (params or {}).get(cell.model) or int(10 ** _random(cell.network.identity).uniform(4, 8))
        level = (levels or {}).get(cell.model) or 0.62 + 0.025 * np.log10(size) + _random(cell.key).normal(0, 0.02)
        val, test = np.broadcast_to(level, 2)
        parts = {} if cell.dataset.folds else {"val": invented_part(run, "val", val, cases // 2)}
        parts |= {"test": invented_part(run, "test", test, cases)} if cell.test else {}
        write_record(store, run, parts, size)
        if run is cell.runs[0] and cell.network.family != PREDICTIONS:
            write_cost(store, cell, size, latency=size**0.3 * _random(cell.model, "time").uniform(0.2, 1))
