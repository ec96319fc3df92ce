"""How a network is trained.

Only values that differ from the defaults here identify a run. A new setting therefore orphans no record, as long as
its default keeps the old behaviour, and no default here may ever change.
"""

import math
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import WORKFLOW, Settings, read_yaml, validate

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=8, le=4096)]

# Setting → the one that adapts it to the data or the network. Whoever asks for a value must get just that.
ADAPTED_BY = {"epochs": "min_steps", "lr": "lr_params"}


class Augmentation(Settings):
    """Strengths are half-widths of uniform ranges, drawn for each image."""

    flip: tuple[Literal[0, 1, 2], ...] = ()  # spatial axes; in 2D, 1 is horizontal
    scale: Share = 0  # zoom by 1 ± this
    stretch: Share = 0  # each axis by a further 1 ± this
    rotate: Annotated[float, Field(ge=0, le=180)] = 0  # degrees
    shift: Share = 0  # of the side
    clahe: Share = 0  # probability; 2D
    brightness: Share = 0
    contrast: Share = 0
    saturation: Share = 0  # RGB
    hue: Annotated[float, Field(ge=0, le=0.5)] = 0  # of a turn; RGB
    noise: Share = 0  # largest standard deviation, in units of the network's input
    stripes: Share = 0  # SuperLightNet's gain and offset per channel and slice


class Recipe(Settings):
    epochs: PositiveInt = 200
    min_steps: NonNegativeInt = 0  # epochs are lengthened to reach this on a small dataset
    batch: PositiveInt = 16
    size: tuple[Side, ...] | None = None  # 2D: images are resized to it; 3D: the patch, or None to suit the data
    patches: Literal["random", "centre"] = "random"  # 3D
    foreground: Share = 0  # share of random patches that are centred on a labelled voxel
    reshuffle: bool = True  # False repeats the first epoch's order
    loss: Literal["ce-dice", "ce", "dice", "sigmoid-bce-dice"] = "ce-dice"
    optimizer: Literal["adamw", "sgd"] = "adamw"
    lr: PositiveFloat = 1e-3
    lr_params: PositiveInt | None = None  # with AdamW, a network with more parameters gets lr × √(this / its own)
    weight_decay: NonNegativeFloat = 1e-2
    schedule: Literal["cosine", "oscillating", "constant"] = "cosine"
    warmup: Share = 0  # of all steps
    clip: PositiveFloat | None = None  # largest gradient norm
    average: Annotated[float, Field(ge=0, lt=1)] = 0  # horizon of the weights' moving average, as a share of all steps
    validate_every: PositiveInt = 1  # epochs
    accumulate: PositiveInt = 1  # a batch is processed in this many parts
    recompute: bool = False  # activation checkpointing
    precision: Literal["mixed", "float32"] = "mixed"
    augment: Augmentation = Augmentation()

    @property
    def identity(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def scales_lr(self) -> bool:
        return self.lr_params is not None and self.optimizer == "adamw"

    def lr_factor(self, params: int) -> float:
        """Adam's best rate falls with a network's width, and parameters grow with its square."""
        return min(math.sqrt(self.lr_params / params), 1) if self.lr_params and self.scales_lr else 1

    @property
    def decoding(self) -> Literal["softmax", "sigmoid"]:
        """`sigmoid`: the background channel is never trained, so the others are compared with zero."""
        return "sigmoid" if self.loss == "sigmoid-bce-dice" else "softmax"


@cache
def catalogue() -> dict[str, dict[int, dict[str, Any]]]:
    """Recipe name → number of axes → settings."""
    return read_yaml(WORKFLOW / "catalogue" / "recipes.yaml")


def layered(*layers: str | dict[str, Any] | None) -> dict[str, Any]:
    """Recipes as users write them, each changing the one before. One that names a `base` starts anew."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = {"base": layer} if isinstance(layer, str) else layer or {}
        merged = dict(given) if "base" in given else _merge(merged, given)
    return merged


def resolve_recipe(given: dict[str, Any], axes: int, where: str) -> tuple[str, Recipe]:
    """The recipe, and a label that names every change to its base, such as `simpleunet epochs=20`."""
    changes = dict(given)
    base, name = str(changes.pop("base", "default")), changes.pop("name", None)
    if base not in catalogue():
        raise LightsegError(f"{where}: there is no recipe '{base}'. {suggestion(base, catalogue())}")
    if axes not in catalogue()[base]:
        raise LightsegError(f"{where}: the recipe '{base}' is not for {axes}D data. Use 'default'.")
    facts = catalogue()[base][axes]
    if isinstance(changes.get("size"), int):
        changes["size"] = [changes["size"]] * axes
    overruled = {key: rule for key, rule in ADAPTED_BY.items() if key in changes and rule in facts}
    kept = {key: value for key, value in facts.items() if key not in overruled.values()}
    recipe = validate(Recipe, _merge(kept, changes), where)
    if (recipe.size is None and axes == 2) or (recipe.size is not None and len(recipe.size) != axes):
        raise LightsegError(f"{where}: size needs {axes} sides for this {axes}D data.")
    if any(axis >= axes for axis in recipe.augment.flip):
        raise LightsegError(f"{where}: {axes}D data can only be flipped along axes 0 to {axes - 1}.")
    if recipe.batch % recipe.accumulate:
        raise LightsegError(f"{where}: accumulate ({recipe.accumulate}) must divide batch ({recipe.batch}).")
    before, after = _flat(Recipe.model_validate(facts)), _flat(recipe)
    asked = {*changes, *changes.get("augment", {})}
    differing = {key for key in after if after[key] != before[key]}
    differing |= {key for key, rule in overruled.items() if rule in differing}
    shown = [f"{key}={spell(value)}" for key, value in after.items() if key in asked & differing]
    return str(name or " ".join([base, *shown])), recipe


def spell(value: Any) -> str:
    """A setting's value as it appears in a label."""
    if isinstance(value, list | tuple):
        return "-".join(map(spell, value)) or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _flat(recipe: Recipe) -> dict[str, Any]:
    return recipe.model_dump(exclude={"augment"}) | recipe.augment.model_dump()


def _merge(recipe: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = recipe | changes
    if isinstance(recipe.get("augment"), dict) and isinstance(changes.get("augment"), dict):
        merged["augment"] = recipe["augment"] | changes["augment"]
    return merged
