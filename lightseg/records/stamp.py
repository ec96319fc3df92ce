"""The fields of a record that say which run it is, and where it was made."""

from typing import Any

from lightseg.records.provenance import provenance
from lightseg.records.run import RECORD_FORMAT
from lightseg.records.split import Split
from lightseg.study.runs import Run


def stamp(run: Run, split: Split, device: str) -> dict[str, Any]:
    cell = run.configuration
    parts = {"train": split.train, "val": split.val, "test": split.test}
    # A merged dataset's ids start with their source, and the table of its parts counts each.
    for source in cell.dataset.sources if len(cell.dataset.sources) > 1 else ():
        for part in ("train", "val", "test"):
            parts[f"{part}/{source.name}"] = [case for case in parts[part] if case.startswith(f"{source.name}-")]
    return {
        "format": RECORD_FORMAT,
        "key": run.key,
        "settings": cell.identity,
        "labels": {"dataset": cell.dataset.name, "model": cell.model, "recipe": cell.recipe_name},
        "seed": run.seed,
        "fold": run.fold,
        "split_digest": split.digest,
        "counts": {part: len(cases) for part, cases in parts.items()},
        "provenance": provenance(device),
    }
