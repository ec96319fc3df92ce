"""Compare small medical segmentation networks: which is better, by how much, and at what cost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightseg.evaluation.segmenter import load
    from lightseg.models.factory import create_model

__all__ = ["create_model", "load"]
__version__ = "0.1.0"

_HOMES = {"create_model": "lightseg.models.factory", "load": "lightseg.evaluation.segmenter"}


def __getattr__(name: str) -> Any:
    # On first use, so that planning a study and printing help never pay for importing torch.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'lightseg' has no attribute {name!r}")
