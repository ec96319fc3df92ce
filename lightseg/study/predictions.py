"""Another tool's masks, as a row of a study."""

import hashlib
from pathlib import Path

from lightseg.errors import LightsegError
from lightseg.study.base import digest
from lightseg.study.networks import Network
from lightseg.study.runs import PREDICTIONS

MASK_ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".nii", ".nii.gz")


def resolve_predictions(name: str, folder: Path) -> Network:
    """Identified by the masks' content, so that new predictions are scored anew."""
    masks = [path for path in folder.rglob("[!.]*") if path.name.lower().endswith(MASK_ENDINGS)]
    if not masks:
        raise LightsegError(f"{name}: {folder} holds no masks. Put one there for each test case, named like its image.")
    hashes = {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in masks}
    return Network(name=name, title=name, family=PREDICTIONS, create="", folder=folder, source=digest(hashes))
