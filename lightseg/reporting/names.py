"""What rows, datasets and files are called, so that no two things share a name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lightseg.study.base import slug
from lightseg.study.runs import PREDICTIONS, Configuration, Study


def is_trained(cell: Configuration) -> bool:
    return cell.network.family != PREDICTIONS


def recipe_of(cell: Configuration) -> str:
    return cell.recipe_name if is_trained(cell) else ""


def names_of(cells: Sequence[Configuration]) -> list[str]:
    """The models' labels, each with its recipe where these cells have several."""
    return _with_recipes(cells, [cell.model for cell in cells], "{} with recipe {}")


def titles_of(cells: Sequence[Configuration]) -> list[str]:
    """For figures: as a paper would print them, unless the study chose a label. One network needs no name."""
    if len({cell.model for cell in cells}) == 1 < len(cells):
        return [cell.recipe_name for cell in cells]
    titles = {cell.model: cell.network.title if cell.model == cell.network.name else cell.model for cell in cells}
    counts = Counter(titles.values())
    names = [titles[cell.model] if counts[titles[cell.model]] == 1 else cell.model for cell in cells]
    return _with_recipes(cells, names, "{}, {} recipe")


def _with_recipes(cells: Sequence[Configuration], names: list[str], form: str) -> list[str]:
    several = len(set(filter(None, map(recipe_of, cells)))) > 1
    pairs = zip(cells, names, strict=True)
    return [form.format(name, cell.recipe_name) if several and is_trained(cell) else name for cell, name in pairs]


def with_distinct_titles(study: Study) -> Study:
    """Two splits of one dataset share its title, so each also gets its name in the study."""
    datasets = {cell.dataset.name: cell.dataset for cell in study.cells}
    counts = Counter(dataset.title for dataset in datasets.values())
    if len(counts) == len(datasets):
        return study
    for name, dataset in datasets.items():
        if counts[dataset.title] > 1:
            datasets[name] = dataset.model_copy(update={"title": f"{dataset.title} ({name})"})
    tables = (
        replace(table, cells=tuple(replace(cell, dataset=datasets[cell.dataset.name]) for cell in table.cells))
        for table in study.tables
    )
    return replace(study, tables=tuple(tables))


def dataset_slugs(study: Study) -> dict[str, str]:
    return unique_slugs([cell.dataset.name for cell in study.cells])


def unique_slugs(names: list[str]) -> dict[str, str]:
    """Names that differ only in signs or script must not share a file."""
    slugs: dict[str, str] = {}
    for name in dict.fromkeys(names):
        slugs[name] = slug(name)
        while list(slugs.values()).count(slugs[name]) > 1:
            slugs[name] += f"-{len(slugs)}"
    return slugs
