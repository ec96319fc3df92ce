"""The time of a training step of every network in the catalogue: python -m benchmarks.steps [--json FILE].

It is the fast path without compiling, on made-up data. A GPU takes the papers' sizes, and a CPU smaller ones.
"""

import argparse
import gc
import json
from pathlib import Path
from typing import Any

import torch

from benchmarks.setting import setting, wait_for
from lightseg.atomic import write_text
from lightseg.evaluation.device import default_device
from lightseg.models.factory import PAPER_SIZE, build
from lightseg.study.networks import Network, catalogue
from lightseg.training.step_cost import COST_BATCH, measure_step

CPU_SIZE = {2: (64, 64), 3: (32, 32, 32)}
CHANNELS, CLASSES = {2: 3, 3: 4}, {2: 2, 3: 4}

ABLATIONS = ("superlightnet-", "simpleunet-64")


def measure(network: Network, device: torch.device) -> dict[str, Any]:
    axes = network.axes or 2
    size = (PAPER_SIZE if device.type == "cuda" else CPU_SIZE)[axes]
    row: dict[str, Any] = {"input": [COST_BATCH[axes], CHANNELS[axes], *size]}
    try:
        model = build(network, CHANNELS[axes], CLASSES[axes], size)
        timing, memory = measure_step(model, (CHANNELS[axes], *size), CLASSES[axes], device)
    except Exception as error:  # One network must not cost the others their figures.
        return row | {"error": repr(error)[:200]}
    return row | {"step_ms": timing.model_dump(), "memory_mb": memory}


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NETWORK", help="by default, all but the rows of ablations")
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument("--wait-for", type=Path, metavar="FILE", help="warm up, create FILE.ready, and wait for FILE")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - catalogue().keys():
        parser.error(f"the catalogue has no {', '.join(sorted(unknown))}")
    names = arguments.names or [name for name in catalogue() if not name.startswith(ABLATIONS)]
    networks, device = [catalogue()[name] for name in names], default_device()

    for network in networks if arguments.wait_for else ():  # cuDNN and Triton remember their kernels
        measure(network, device)
        free_memory()
    wait_for(arguments.wait_for)
    result: dict[str, Any] = setting(device.type) | {"networks": {}}
    for network in networks:
        row = result["networks"][network.name] = measure(network, device)
        free_memory()
        figure = row.get("error") or "{median:.1f} ms ({low:.1f}–{high:.1f})".format(**row["step_ms"])
        print(f"{network.name:32}{'×'.join(map(str, row['input'])):18}{figure}", flush=True)
        if arguments.json:
            write_text(arguments.json, json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
