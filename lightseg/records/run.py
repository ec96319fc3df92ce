"""What a finished run stores. Every table comes from these alone."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

RECORD_FORMAT = 1
NO_DEVICE = "none"  # of another tool's masks, and of a cost that was counted but not timed

# The steps from the strict protocol to a paper's that need predictions of their own, in the order of application.
# The others (keeping related cases, scoring an empty reference as 0, pooling) follow from the counts.
Departure = Literal["test-checkpoint", "resized", "centre-crop", "untrained-background", "random-views"]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class RegionScores(Stored):
    """One value per case of the part, in its order. Surface scores are kept for the first and last scoring only."""

    tp: list[int]
    fp: list[int]
    fn: list[int]
    hd95: list[float] | None = None  # both masks empty: 0; one empty: the image's diagonal
    surface_dice: list[float] | None = None  # both masks empty: 1; one empty: 0


class Scoring(Stored):
    departures: tuple[Departure, ...] = ()
    regions: dict[str, RegionScores]


class Part(Stored):
    cases: list[str]
    groups: list[int]  # equal for the cases of one patient or near-duplicate group
    elements: list[int]  # pixels or voxels of each case at its original size
    related: list[str] = []  # cases with a relative among those trained on; `strict` leaves them out
    scorings: list[Scoring]  # the first is strict, each adds one departure, and the last is the published one


class Curves(Stored):
    loss: list[float] = []  # mean of each epoch
    val_epochs: list[int] = []  # from 1
    val_dice: list[float] = []  # the score that chooses the checkpoint
    val_dice_pooled: list[float] = []


class Training(Stored):
    epochs: int
    steps: int
    chosen_epoch: int  # from 1
    batch: int
    accumulate: int  # above the recipe's where memory ran out
    precision: str
    compiled: bool
    graphed: bool
    seconds: float  # compiling and validation included
    setup_seconds: float  # compiling and warming up
    step_ms: float
    data_wait: float  # share of the steps' time spent waiting for data
    peak_memory_mb: float
    alone: bool  # no other job used the device meanwhile, so the times can be compared
    soft_dice: float  # of the last epoch's training batches, as in SuperLightNet's Table 2


class Provenance(Stored):
    device: str
    versions: dict[str, str]
    commit: str | None
    finished: str  # UTC, ISO 8601


class Record(Stored):
    format: Literal[1]
    key: str
    settings: dict[str, Any]  # the configuration's identity
    labels: dict[str, str]  # dataset, model and recipe, as the study that trained it called them
    seed: int
    fold: int | None
    split_digest: str
    counts: dict[str, int]  # cases in train, val and test
    input_shape: tuple[int, ...]  # channels first, without the batch
    classes: int
    params: int | None  # None, like `training`, for another tool's predictions
    training: Training | None
    curves: Curves
    parts: dict[str, Part]  # "val" and "test" where they exist, and "external:<site>"
    provenance: Provenance
