"""What a study's `split` asks for."""

from pathlib import Path
from typing import Any

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import digest, validate
from lightseg.study.manifest import read_split_file
from lightseg.study.sources import PARTS, Entry, SplitRule

# Raise it when a change alters the parts or the groups that the same cases give.
SPLIT_REVISION = 1


def resolve_split(
    given: Any, entry: Entry | None, folds: int | None, folder: Path, where: str
) -> tuple[dict[str, Any], list[dict[str, list[str]]]]:
    """The split's identity and, for a split file, its parts. A split that is spelt out overrides the study's folds."""
    if isinstance(given, list):
        given = {"ratio": given}
    if isinstance(given, str) and given.lower().endswith((".csv", ".json", ".tsv")):
        given = {"file": given}
    if given in (None, "default"):
        rule = SplitRule(given=True, folds=folds)
    elif given == "publisher":
        rule = SplitRule(given=True)
    elif given == "paper":
        if not entry or not entry.paper:
            raise LightsegError(f"{where}: no paper's split is known for this data. Remove `split: paper`.")
        rule = entry.paper
    elif isinstance(given, dict):
        settings = {key: value for key, value in given.items() if key not in PARTS}
        if len(settings) < len(given):
            settings["ratio"] = [given.get(part, 0) for part in PARTS]
        if not settings.keys() & {"ratio", "file"}:
            settings = {"folds": folds, "given": "by" not in settings} | settings
        rule = validate(SplitRule, settings, f"{where}.split")
    else:
        raise LightsegError(
            f"{where}: there is no split '{given}'. {suggestion(str(given), ['default', 'paper', 'publisher'])} "
            "A ratio such as [7, 1, 2], or a .csv or .json file, will do too."
        )
    identity = rule.model_dump(mode="json", exclude_defaults=True) | {"revision": SPLIT_REVISION}
    if given == "publisher":
        identity["required"] = True
    if not rule.file:
        return identity, []
    parts = read_split_file(folder / Path(rule.file).expanduser())
    identity.pop("folds", None)
    return identity | {"file": digest(parts)} | ({"folds": len(parts)} if len(parts) > 1 else {}), parts
