"""What the benchmarks share: a description of the machine, and waiting to have it alone."""

import time
from pathlib import Path
from typing import Any

import torch

from lightseg.evaluation.device import device_name
from lightseg.records.provenance import provenance
from lightseg.study.storage import cores


def setting(device: str) -> dict[str, Any]:
    facts = provenance(device_name(torch.device(device))).model_dump(mode="json")
    return facts | {"cpu": device_name(torch.device("cpu")), "cores": cores()}


def wait_for(signal: Path | None) -> None:
    """Create SIGNAL.ready, and wait until SIGNAL exists."""
    if signal:
        signal.with_name(f"{signal.name}.ready").touch()
        print(f"Ready, and waiting for {signal}", flush=True)
        while not signal.exists():
            time.sleep(0.1)
