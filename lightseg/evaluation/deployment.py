"""A weights file as an ONNX file that says how to use it."""

from functools import partial
from pathlib import Path

import numpy as np

from lightseg.atomic import replacing
from lightseg.data.cache import Preprocessing
from lightseg.data.normalising import MIN_BACKGROUND
from lightseg.errors import LightsegError
from lightseg.evaluation.inference import MEAN, STD
from lightseg.evaluation.onnx_export import export_onnx
from lightseg.evaluation.rebuild import rebuild
from lightseg.evaluation.timing import time_calls
from lightseg.evaluation.weights import Description


def export_weights(weights: Path, out: Path, create: str | None = None) -> list[str]:
    """Writes `out` only if it passes the check. Returns lines for the user."""
    if out.suffix != ".onnx" or out.resolve() == weights.resolve() or out.is_dir():
        raise LightsegError(f"--out {out} must name an .onnx file, and not the weights.")
    trained = rebuild(weights, create)
    usage = _usage(trained.description)
    try:
        notes = usage | {"lightseg": trained.description.model_dump_json()}
        exported = export_onnx(trained.model, trained.input_shape, notes)
    except LightsegError as error:
        raise LightsegError(f"{weights}: {error}. Nothing was written; `lightseg predict` can still run it.") from None
    with replacing(out) as partial_file:
        partial_file.write_bytes(exported.content)
    timing = time_calls(partial(exported.run, np.zeros((1, *trained.input_shape), np.float32)))
    return [
        f"Wrote {out}: {len(exported.content) / 2**20:.2f} MB.",
        f"On two inputs, its logits in ONNX Runtime are within {exported.difference:.1g} of PyTorch's.",
        f"Latency on one CPU thread: {timing.median:,.2f} ms (quartiles {timing.low:,.2f} to {timing.high:,.2f}).",
        *(f"{topic.capitalize()}: {text}" for topic, text in usage.items()),
    ]


def _usage(description: Description) -> dict[str, str]:
    data, sides = description.preprocessing, "×".join(map(str, description.size))
    if data.axes == 2:
        colours = {1: "grey", 3: "RGB"}.get(data.channels, f"{data.channels} channels")
        before = (
            f"Read as 8-bit {colours}{', turned by its EXIF data' * data.exif}; resize to {sides} (height × width) "
            f"with Pillow's bilinear filter, which antialiases; then (x / 255 − {MEAN}) / {STD}."
        )
        back = "Resize the logits bilinearly to the image's size"
    else:
        spacing = "×".join(f"{step:g}" for step in data.spacing or ())
        before = (
            f"Turn the axes to RAS; {_intensities(data)}; resample linearly to {spacing} mm; cut patches of {sides}."
        )
        back = "Blend patches that overlap by half, resample the logits linearly to the original voxels"
    background = ", set channel 0 to zero" if description.decoding == "sigmoid" else ""
    return {
        "input": f"'image', float32, 1×{data.channels}×{sides}. {before}",
        "output": f"'logits', a channel for each of {list(data.classes)}. {back}{background}, and take the argmax.",
    }


def _intensities(data: Preprocessing) -> str:
    share = f"{MIN_BACKGROUND:.0%}"
    z_score = f"z-score each, over its non-zero voxels alone if at least {share} are zero"
    if not data.window:
        return f"of the channels, {z_score}; if that holds for all, crop to the non-zero voxels"
    window = "clip {} to {:g}…{:g} and map that range to −2…2"
    if data.ct is None:
        return window.format("each channel", *data.window)
    return f"{window.format(f'the channels {list(data.ct)}', *data.window)}; of the others, {z_score}"
