"""The fields of a record that say which run it is, and where it was made."""

from typing import Any

from lightseg.records.provenance import provenance
from lightseg.records.run import RECORD_FORMAT
from lightseg.records.split import Split
from lightseg.study.runs import Run


def stamp(run: Run, split: Split, device: str) -> dict[str, Any]:
    cell = run.configuration
    return {
        "format": RECORD_FORMAT,
        "key": run.key,
        "settings": cell.identity,
        "labels": {"dataset": cell.dataset.name, "model": cell.model, "recipe": cell.recipe_name},
        "seed": run.seed,
        "fold": run.fold,
        "split_digest": split.digest,
        "counts": {"train": len(split.train), "val": len(split.val), "test": len(split.test)},
        "provenance": provenance(device),
    }
