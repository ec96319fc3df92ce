"""The methods text and the provenance table, from what the records and the catalogue say."""

from collections import defaultdict

from lightseg.records.run import Record
from lightseg.reporting import statistics
from lightseg.reporting.names import is_trained
from lightseg.reporting.results import Results
from lightseg.reporting.sheet import NOT_APPLICABLE, Entry, Header, Sheet, counted, labels, number
from lightseg.study.recipes import Recipe, spell
from lightseg.study.runs import Configuration

LOSSES = {
    "ce-dice": "cross-entropy plus soft Dice loss",
    "ce": "cross-entropy",
    "dice": "soft Dice loss",
    "sigmoid-bce-dice": "binary cross-entropy plus soft Dice loss on each class's sigmoid",
}


def methods(results: Results) -> list[str]:
    study = results.study
    recipes = {
        (cell.recipe_name, cell.dataset.axes): cell.recipe
        for cells in results.by_dataset.values()
        for cell in results.chosen(cells)
        if is_trained(cell)
    }
    paragraphs = [
        " ".join(_data(cells, results) for cells in results.by_dataset.values()),
        " ".join(_training(name, axes, recipe) for (name, axes), recipe in recipes.items()),
        "Under the strict protocol, the checkpoint is chosen on validation (or is the last, where there is no "
        "validation part), cases with a relative in training are left out, and masks are scored whole at their "
        "original size. Dice is the mean over cases and regions; an empty reference scores 1 if the prediction is "
        "empty too, and 0 otherwise. Where one mask is empty, HD95 is the image's diagonal. "
        f"Surface Dice has a tolerance of {study.cells[0].tolerance:g} mm or pixel.",
        f"95% intervals combine {statistics.RESAMPLES:,} bootstrap resamples of the cases, by patient or "
        "near-duplicate group, with the spread between trainings, through Student's t with Welch–Satterthwaite "
        "degrees of freedom. Differences are paired by case, and p-values have Holm's correction. A difference is "
        f"within the margin when its interval lies inside ±{100 * study.margin:g} Dice points.",
    ]
    if "published" in study.protocols:
        paragraphs[2] += " The published protocol scores the same runs as the papers do, related cases included."
    return list(filter(None, paragraphs))


def _data(cells: list[Configuration], results: Results) -> str:
    dataset, record = cells[0].dataset, results.finished(cells[0])[0]
    train, val, test = (record.counts.get(part, 0) for part in ("train", "val", "test"))
    text = f"{dataset.title} was split into {train} training, {val} validation and {test} test cases"
    text += f" in the first of {dataset.folds} folds" if dataset.folds else ""
    seeds = sorted({len(cell.seeds) for cell in cells})
    spread = counted(seeds[0], "seed") if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]} seeds"
    text += f"; the study trains each network with {spread}."
    if "test" in record.parts:
        empty = int((~results.cases(record, "test").has_lesion).any(axis=0).sum())
        text += f" Of the test cases, {len(record.parts['test'].related)} have a relative in training"
        text += f" and {empty} an empty reference."
    return text


def _training(name: str, axes: int, recipe: Recipe) -> str:
    size = f" at {'×'.join(map(str, recipe.size))}" if recipe.size else ""
    least = f" (at least {recipe.min_steps:,} steps)" if recipe.min_steps else ""
    strengths = recipe.augment.model_dump(exclude_defaults=True).items()
    augmentation = ", ".join(f"{key} {spell(value)}" for key, value in strengths) or "none"
    scaled = f", times √({recipe.lr_params:,} / parameters) for a larger network" if recipe.scales_lr else ""
    extras = (
        (recipe.warmup, f", warm-up over {100 * recipe.warmup:g}% of the steps"),
        (recipe.clip, f", gradient norm clipped at {recipe.clip or 0:g}"),
        (recipe.average, f", a moving average of the weights over {100 * recipe.average:g}% of the steps"),
    )
    return (
        f"The {axes}D recipe “{name}” trains for {counted(recipe.epochs, 'epoch')}{least}{size} with batch "
        f"{recipe.batch}, {LOSSES[recipe.loss]} and {'AdamW' if recipe.optimizer == 'adamw' else 'SGD'} (learning rate "
        f"{recipe.lr:g}{scaled}, {recipe.schedule} schedule, weight decay {recipe.weight_decay:g}"
        f"{''.join(text for used, text in extras if used)}); augmentation: {augmentation}."
    )


def provenance_sheet(results: Results) -> Sheet | None:
    origins: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in filter(None, map(results.record, results.study.runs)):
        made = record.provenance
        versions = ", ".join(f"{name} {version}" for name, version in made.versions.items())
        precision = record.training.precision if record.training else NOT_APPLICABLE
        origins[made.device, precision, made.commit or NOT_APPLICABLE, versions].append(record)
    rows = []
    for (*names, versions), records in sorted(origins.items()):
        hours = sum(record.training.seconds for record in records if record.training) / 3600
        shared = sum(not record.training.alone for record in records if record.training)
        rows.append([*map(Entry, names), number(len(records)), number(shared), number(hours), Entry(versions)])
    headers = [
        *labels("Hardware", "Precision", "Commit"),
        *map(Header, ("Runs", "Shared", "Hours")),
        *labels("Versions"),
    ]
    notes = ["Shared: runs that had other jobs on their device, which makes their hours longer."]
    return Sheet("run-provenance", "Where the runs were made", headers, rows, notes) if rows else None


def network_sheet(results: Results) -> Sheet | None:
    networks = {cell.network.name: cell.network for cell in results.cells if is_trained(cell)}
    described: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, network in networks.items():
        remarks = [network.reconstruction and f"Reconstruction. {network.reconstruction}", network.note]
        if network.credit or any(remarks):
            described[network.credit or NOT_APPLICABLE, " ".join(filter(None, remarks)) or NOT_APPLICABLE].append(name)
    rows = [[Entry(", ".join(names)), *map(Entry, facts)] for facts, names in described.items()]
    return Sheet("network-credits", "Networks", labels("Network", "Credit", "Notes"), rows) if rows else None


def failure_sheet(results: Results, share: bool) -> Sheet | None:
    # A message may name a case or a path.
    rows = [[Entry(str(run)), Entry("withheld" if share else message)] for run, message in results.failures()]
    notes = ["Means over the remaining runs flatter a network whose worst runs failed."]
    return Sheet("failed-runs", "Runs that failed", labels("Run", "Message"), rows, notes) if rows else None
