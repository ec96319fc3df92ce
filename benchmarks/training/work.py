"""The rows of the training benchmark, and the work that every contender of one is given."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from lightseg.atomic import write_text
from lightseg.study.recipes import Recipe, resolve_recipe

LARGER_NETWORKS = ("simpleesknet-32x2-aff", "unext-s", "unet-32", "transunet")
LIGHT_NETWORKS = ("simpleunet-16", "unext-s")

# An epoch of 50 steps, without validation. For its own network, nnU-Net's optimiser.
PATCHES = {"base": "default", "epochs": 1000, "min_steps": 50_000, "size": 128}
NNUNET = PATCHES | {"optimizer": "sgd", "lr": 0.01, "weight_decay": 3e-5, "clip": 12}


@dataclass(frozen=True)
class Work:
    row: str
    network: str
    contenders: tuple[str, ...]
    device: str = "cuda"
    axes: int = 2
    cases: tuple[int, int, int] = (700, 100, 2)  # to train, to validate, and never read
    seeds: int = 1
    rounds: int = 3
    epochs: int = 1  # in a round
    alone: bool = False  # sets up with nothing beside it, and does not warm up
    options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=lambda: {"base": "simpleunet"})
    folder: Path = Path()

    @property
    def name(self) -> str:
        return f"{self.row}/{self.network}"

    @property
    def recipe(self) -> Recipe:
        return resolve_recipe(self.settings, self.axes, self.name)[1]

    @property
    def size(self) -> tuple[int, ...]:
        return self.recipe.size or ()

    @property
    def data(self) -> Path:
        return self.folder / f"data-{self.axes}d-{sum(self.cases)}"

    @property
    def home(self) -> Path:
        return self.folder / self.name

    def split(self) -> dict[str, list[str]]:
        names = iter(f"case{number:04}" for number in range(sum(self.cases)))
        parts = zip(("train", "val", "test"), self.cases, strict=True)
        return {part: [next(names) for _ in range(count)] for part, count in parts}

    def write_study(self) -> Path:
        """The same work, as a user would ask lightseg for it."""
        data: dict[str, Any] = {"images": str(self.data / "images"), "masks": str(self.data / "masks")}
        data |= {"split": {"file": "split.json", "validation": False}, "duplicates": False, "group": "none"}
        if self.axes == 2:
            data |= {"labels": {"polyp": 255}, "threshold": True}
        model = {"name": self.network, "options": self.options}
        study = {"datasets": {"benchmark": data}, "models": [model], "recipe": self.settings, "seeds": self.seeds}
        write_text(self.home / "split.json", json.dumps(self.split()))
        write_text(self.home / "study.yaml", yaml.safe_dump(study))
        return self.home / "study.yaml"

    def shrunk(self, device: str) -> "Work":
        """Too small to measure anything, but it runs every line."""
        smaller = {"size": 32, "batch": 2} if self.axes == 2 else {"size": 64, "batch": 1, "min_steps": 1000}
        cases = (5, 3, 2) if self.axes == 2 else (2, 0, 1)
        settings = self.settings | smaller
        lengths = {"seeds": min(self.seeds, 2), "rounds": 1, "epochs": min(self.epochs, 3)}
        return replace(self, device=device, cases=cases, settings=settings, **lengths)


def _all_work() -> list[Work]:
    three = ("plain", "monai", "lightseg")
    light = Work("gpu-light", "simpleunet-16", three, seeds=5, rounds=5)
    volumes = Work("gpu-3d", "nnunet-3d", ("nnunet", "lightseg"), axes=3, cases=(8, 0, 1))
    on_cpu = Work("cpu-light", "simpleunet-16", three, device="cpu", cases=(64, 9, 2))
    learning = replace(light, row="gpu-learning", contenders=("plain", "lightseg"), rounds=1, epochs=200, alone=True)
    short = {"base": "simpleunet", "size": 64, "epochs": 40, "lr": 0.01}
    return [
        light,
        *(Work("gpu-larger", network, ("monai", "lightseg")) for network in LARGER_NETWORKS),
        replace(volumes, options={"deep_supervision": True}, settings=NNUNET),
        replace(volumes, row="gpu-stream", network="superlightnet", contenders=("lightseg",), settings=PATCHES),
        replace(light, row="gpu-startup", contenders=("job",), rounds=1),
        replace(light, row="gpu-whole", rounds=1, alone=True),
        learning,
        *(replace(on_cpu, network=network) for network in LIGHT_NETWORKS),
        replace(on_cpu, row="cpu-startup", contenders=("job",)),
        replace(on_cpu, row="cpu-whole", rounds=1, epochs=3, alone=True),
        replace(learning, row="cpu-learning", device="cpu", cases=(128, 64, 2), epochs=40, settings=short),
    ]


WORK = _all_work()
