"""The datasets of a study, or of a bare folder, archive or manifest."""

from pathlib import Path

from lightseg.errors import LightsegError
from lightseg.study.base import read_yaml, validate
from lightseg.study.datasets import Dataset, resolve_dataset
from lightseg.study.load import STUDIES, find_study, load_study
from lightseg.study.schema import StudyFile


def datasets_of(target: str, results: Path, group: str | None = None) -> list[Dataset]:
    path = Path(target).expanduser()
    is_study = path.suffix.lower() in (".yaml", ".yml") or (not path.exists() and (STUDIES / f"{target}.yaml").exists())
    if not is_study:
        if not path.exists():
            raise LightsegError(f"There is no study, folder or archive '{target}'.")
        place = {"manifest" if path.suffix.lower() in (".csv", ".tsv") else "path": str(path)}
        name = path.resolve().name if path.is_dir() else path.stem
        return [resolve_dataset(name, place | {"group": group}, Path.cwd(), None, results)]
    if group:
        raise LightsegError("--group is for a folder. In a study, set `group` under the dataset.")
    path = find_study(target)
    draft = read_yaml(path)
    if isinstance(draft, dict) and "datasets" in draft and not draft.keys() & {"models", "tables", "include"}:
        # Data is checked before networks are chosen.
        file = validate(StudyFile, draft | {"models": "unchosen"}, str(path))
        return [resolve_dataset(name, given, path.parent, file.folds, results) for name, given in file.datasets.items()]
    return list({cell.dataset.name: cell.dataset for cell in load_study(path, results).cells}.values())
