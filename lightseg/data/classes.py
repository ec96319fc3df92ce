"""Which class each value of a mask stands for."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from lightseg.data.masks import Shade
from lightseg.errors import LightsegError, suggestion
from lightseg.study.sources import MAX_CLASSES, Reading, Value

Labels = dict[str, tuple[Value, ...]]  # class → its values; the background first

MAX_PLAIN_LABEL = 31  # in a picture, sparse values above this are shades for the eye, not class numbers
_WHITES = {1, 255, 65535}
_SIDE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])", re.IGNORECASE)


def infer_labels(masks: Collection[tuple[Shade, ...]], axes: int) -> Labels:
    """The classes of masks that have these shades, or an error that lists the values where they are ambiguous."""
    shades = {shade for own in masks for shade in own if shade.value != 0}
    values = _ordered({shade.value for shade in shades})
    colours = {shade.colour for shade in shades} - {None}
    painted = {(shade.value, shade.colour) for shade in shades if shade.colour is not None}
    if not values:
        raise LightsegError("every mask is empty, so there is nothing to learn. Check how the masks were saved.")
    several = any(len({shade.value for shade in own} - {0}) > 1 for own in masks)
    others = [value for value in values if value not in _WHITES]
    # A mask of only 1s and one of only 2s are two classes; one of 1s and one of 255s are two ways to save one.
    one_colour = len(others) == 1 and not (1 in values and others[0] in range(MAX_PLAIN_LABEL + 1))
    if not several and (not others or one_colour) and len(colours - {255}) <= 1:
        return {"background": (0,), "foreground": tuple(sorted(values, key=lambda value: value != 255))}
    if len(painted) > len(dict(painted)):  # Each file numbers its colours in its own way.
        values = _ordered({shade.value if shade.colour is None else shade.colour for shade in shades})
    elif all(isinstance(value, int) and value > 0 for value in values) and len(values) < MAX_CLASSES:
        highest = int(values[-1])
        if axes == 3 or highest <= MAX_PLAIN_LABEL or highest <= min(2 * len(values), 254):
            return {"background": (0,)} | {f"class {value}": (value,) for value in values}
    example = ", ".join(f"class{number}: {value!r}" for number, value in enumerate(values[:3], 1))
    raise LightsegError(
        f"the masks hold the values {_listed([0, *values])}. Say what they mean, as in `labels: {{{example}}}`"
        + (", or set `threshold: true` if they are one class with soft edges." if axes == 2 else ".")
    )


def lookup(shades: Iterable[Shade], labels: Labels, name: object) -> np.ndarray:
    """The class index of each shade of the mask `name`."""
    classes = {value: index for index, own in enumerate(labels.values()) for value in own}
    by_colour = any(isinstance(value, str) for value in classes)
    found, unknown = [], []
    for shade in shades:
        keys = (shade.colour, shade.value) if by_colour else (shade.value, shade.colour)
        index = next((classes[key] for key in keys if key in classes), None)  # type: ignore[index]
        if index is None and shade.binary and len(labels) == 2:
            index = 1
        if index is None:
            unknown.append(shade.value)
        found.append(index)
    if unknown:
        known = ", ".join(f"{label}: {_listed(values)}" for label, values in labels.items())
        raise LightsegError(
            f"{name} holds the value {_listed(unknown)}, but the labels are {{{known}}}. Correct the mask, or `labels`."
        )
    return np.array(found, np.uint8)


def regions_of(labels: Labels, declared: dict[str, tuple[Value, ...]] | None) -> dict[str, tuple[int, ...]]:
    """Each declared region as class indices; without any, each class is a region."""
    if not declared:
        return {name: (index,) for index, name in enumerate(labels) if index}
    classes = {
        str(key): index for index, (name, values) in enumerate(labels.items()) for key in (*values, name) if index
    }
    for region, members in declared.items():
        for member in members:
            if str(member) not in classes:
                raise LightsegError(
                    f"the region {region} names '{member}', which is no class. {suggestion(str(member), classes)}"
                )
    return {region: tuple(sorted({classes[str(member)] for member in members})) for region, members in declared.items()}


def is_lateral(labels: Labels, reading: Reading) -> bool:
    """Classes without names may be a left and a right organ, so they count as such."""
    if reading.lateral is not None:
        return reading.lateral
    unnamed = len(labels) > 2 and not reading.labels
    return unnamed or any(_SIDE.search(name) for name in [*labels, *(reading.regions or ())])


def _ordered(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _listed(values: Collection[Value], shown: int = 12) -> str:
    rest = f" and {len(values) - shown} more" if len(values) > shown else ""
    return ", ".join(map(str, list(values)[:shown])) + rest
