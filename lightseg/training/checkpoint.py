"""What an unfinished run keeps on disk, so that the same command resumes it exactly."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from lightseg.atomic import replacing
from lightseg.records.run import Curves

log = logging.getLogger("lightseg")


class Best(BaseModel):
    score: float
    epoch: int


class Progress(BaseModel):
    """A run so far, apart from its tensors. Random numbers need no state: they follow from the seed and the epoch."""

    epoch: int = 0
    curves: Curves = Curves()
    best: dict[str, Best] = {}  # by the part that chooses it
    soft_dice: float = 0.0
    seconds: float = 0.0
    setup_seconds: float = 0.0
    waited: float = 0.0
    accumulate: int
    recompute: bool
    alone: bool = True


class Checkpoint:
    """Writes in the background; a write that fails is raised by the next one, or by `wait`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def read(self) -> tuple[Progress, dict[str, Tensor]] | None:
        for partial in self.path.parent.glob(f".partial-*-{self.path.name}"):  # left by a kill
            partial.unlink()
        if not self.path.is_file():
            return None
        try:
            with safe_open(self.path, "pt") as file:
                progress = Progress.model_validate_json(file.metadata()["progress"])
                return progress, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, ValidationError):
            log.info("%s cannot be read, so the run starts again.", self.path)
            return None

    def write(self, progress: Progress, tensors: dict[str, Tensor]) -> None:
        self.wait()
        copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
        self._writing = self._writer.submit(self._write, copies, progress.model_dump_json())

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, tensors: dict[str, Tensor], progress: str) -> None:
        with replacing(self.path) as partial:
            partial.write_bytes(save(tensors, {"progress": progress}))
