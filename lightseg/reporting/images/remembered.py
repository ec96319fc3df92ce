"""Keeps what a network computed for a figure, so that rendering again needs no torch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lightseg.atomic import replacing
from lightseg.records.store import Store
from lightseg.study.base import digest
from lightseg.study.runs import Run


def remembered(
    run: Run, store: Store, about: Any, compute: Callable[[], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    weights = store.weights(run).stat()
    path = store.root / "cache" / "figures" / f"{digest([run.key, weights.st_mtime_ns, about])}.npz"
    if not path.is_file():
        arrays: dict[str, Any] = compute()
        with replacing(path) as partial:
            np.savez_compressed(partial, **arrays)
    with np.load(path) as stored:
        return dict(stored)
