"""Networks from outside the catalogue: segmentation-models-pytorch's, MONAI's and the user's own."""

import ast
import math
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import WORKFLOW, read_yaml, validate
from lightseg.study.networks import Network
from lightseg.study.user_source import find_source

STOCK = "lightseg.baselines.stock"
DEFAULT_ENCODER = "resnet34"


def resolve_outside(name: str, options: dict[str, Any], folder: Path) -> Network:
    """`smp:ARCHITECTURE/ENCODER`, `monai:NETWORK`, or `module:callable` in `folder` or installed."""
    library, _, rest = name.partition(":")
    if library == "smp":
        facts = _smp(rest, options)
    elif library == "monai":
        facts = _monai(rest, options)
    else:
        folder = folder.resolve()
        source = find_source(name, folder).digest
        facts = {"family": name, "create": name, "options": options, "folder": folder, "source": source}
    return validate(Network, {"name": name, "title": name} | facts, name)


@cache
def stock_networks() -> dict[str, dict[str, dict[str, Any]]]:
    return read_yaml(WORKFLOW / "catalogue" / "stock-networks.yaml")


@cache
def smp_encoders() -> frozenset[str]:
    """Read from the library's source, because importing it takes seconds and loads torch."""
    spec = find_spec("segmentation_models_pytorch")
    if spec is None or spec.origin is None:
        raise LightsegError("smp: networks need `pip install segmentation-models-pytorch`.")
    names = set()
    for path in Path(spec.origin).with_name("encoders").glob("*.py"):
        for statement in ast.parse(path.read_bytes()).body:
            match statement:
                case ast.Assign([ast.Name(table)], ast.Dict(keys)) if table.endswith("_encoders"):
                    names |= {str(key.value) for key in keys if isinstance(key, ast.Constant)}
    return frozenset(names)


def _smp(name: str, options: dict[str, Any]) -> dict[str, Any]:
    architecture, _, encoder = name.partition("/")
    architecture = _spelling(architecture, stock_networks()["smp"], "segmentation-models-pytorch has no architecture")
    if not encoder.startswith("tu-"):  # timm checks its own names
        encoder = _spelling(encoder or DEFAULT_ENCODER, smp_encoders(), "segmentation-models-pytorch has no encoder")
    facts = stock_networks()["smp"][architecture]
    return facts | {
        "family": f"smp:{architecture}",
        "create": f"{STOCK}:smp_network",
        "options": facts.get("options", {}) | options | {"architecture": architecture, "encoder_name": encoder},
        "axes": 2,
        "credit": "Iakubovskii, segmentation-models-pytorch",
    }


def _monai(name: str, options: dict[str, Any]) -> dict[str, Any]:
    name = _spelling(name, stock_networks()["monai"], "lightseg knows no MONAI segmentation network")
    facts = stock_networks()["monai"][name]
    options = facts.get("options", {}) | options | {"network": name}
    try:
        stride = facts.get("stride") or _stride(name, options)
    except (TypeError, ValueError):
        raise LightsegError(f"monai:{name}: strides and blocks_down must be lists of whole numbers.") from None
    return (
        {"needs": ["axes"], "min_side": 2 * stride}  # instance norms need more than one pixel on the deepest level
        | facts
        | {"family": f"monai:{name}", "create": f"{STOCK}:monai_network", "options": options, "stride": stride}
        | {"credit": "Cardoso et al., MONAI, 2022, arXiv:2211.02701"}
    )


def _stride(name: str, options: dict[str, Any]) -> int:
    """Of a MONAI network whose depth is an option."""
    if "strides" in options:
        return math.prod(
            math.lcm(*step) if isinstance(step, list | tuple) else int(step) for step in options["strides"]
        )
    levels = len(options["blocks_down"])
    return 2**levels if name == "MedNeXt" else 2 ** (levels - 1)  # MedNeXt lists its bottleneck apart


def _spelling(name: str, valid: Iterable[str], complaint: str) -> str:
    """The library's own spelling, so that upper and lower case name the same run."""
    spellings = {own.lower(): own for own in valid}
    if name.lower() not in spellings:
        raise LightsegError(f"{complaint} '{name}'. {suggestion(name, spellings.values())}")
    return spellings[name.lower()]
