import subprocess
import sys
from pathlib import Path

import pytest
from small_studies import TINY, own_network, plan_of, write_study

from lightseg.errors import LightsegError
from lightseg.study.load import STUDIES, load_study

CLEAN = "datasets: [phantoms]\nmodels: [simpleunet-16]\nrecipe: {base: simpleunet, lr: 0.002}\nseeds: 2\n"


def keys(path):
    return [run.key for run in load_study(path, path.parent / "results").runs]


def written(folder, content):
    path = folder / "study.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("0.002", "2e-3"),
        CLEAN.replace("0.002", "'0.002'"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[simpleunet-16]", "simpleunet-16").replace("seeds: 2", "seeds: [0, 1]"),
    ],
)
def test_a_study_as_people_save_it_means_the_same_runs(tmp_path, saved):
    expected = keys(written(tmp_path, CLEAN))
    assert keys(written(tmp_path, saved)) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "Did you mean 'seeds'"),
        ("lr:", "epocs:", "Did you mean 'epochs'"),
        ("[simpleunet-16]", "[simpleunet16]", "Did you mean 'simpleunet-16'"),
        ("[simpleunet-16]", "[{name: simpleunet-16, options: {kernal: 5}}]", "Did you mean 'kernel'"),
        ("[simpleunet-16]", "[superlightnet]", "3D network, but no dataset is"),
        ("[phantoms]", "[kvasr]", "Did you mean 'kvasir'"),
        ("base: simpleunet", "base: simplunet", "Did you mean 'simpleunet'"),
        ("0.002", "-1", "lr: Input should be greater than 0"),
        ("seeds: 2", "seeds: 0", "from 1 to 1000"),
        ("seeds: 2", "seeds: 2\nseeds: 3", "'seeds' is given twice"),
        ("seeds: 2", "seeds: [", "not valid YAML"),
        ("seeds: 2", "name: ../elsewhere", "becomes a folder"),
        ("seeds: 2", "include: study.yaml", "includes itself"),
        ("seeds: 2", "figures: " + "[" * 50 + "]" * 50, "levels of nesting"),
        ("seeds: 2", f"seeds: 1000\nsweep: {{batch: {list(range(1, 99))}}}", "more than 50,000 runs"),
    ],
)
def test_a_mistake_names_the_file_or_entry_and_the_way_out(tmp_path, old, new, message):
    with pytest.raises(LightsegError, match=message):
        keys(written(tmp_path, CLEAN.replace(old, new)))


def test_names_and_spelt_out_defaults_do_not_identify_a_run_but_settings_do(tmp_path):
    first = keys(write_study(tmp_path))
    respelt = TINY | {"name": "other", "options": TINY["options"] | {"kernel": 3}}
    assert keys(write_study(tmp_path / "moved", {"weight_decay": 0.01}, name="other", models=[respelt])) == first
    changes = [
        {"recipe": {"lr": 0.02}},
        {"recipe": {"augment": {"scale": 0.1}}},
        {"models": ["simpleunet-16"]},
        {"datasets": {"phantoms": {"cases": 21}}},
        {"datasets": {"phantoms": {"cases": 20, "split": [6, 2, 2]}}},
        {"tolerance": 2},
    ]
    assert len({*first, *(keys(write_study(tmp_path, **change))[0] for change in changes)}) == len(changes) + 1


def test_editing_a_users_network_changes_its_runs_alone(tmp_path):
    before = keys(write_study(tmp_path, models=[TINY, own_network(tmp_path, "edited")]))
    after = keys(write_study(tmp_path, models=[TINY, own_network(tmp_path, "edited", "logits = 2 * logits")]))
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False]


def test_grids_sweeps_and_recipes_per_network_expand_equally(tmp_path):
    models = [{"name": "simpleunet-16", "grid": {"kernel": [3, 5]}}, {"name": "unext-s", "recipe": {"loss": "dice"}}]
    study = plan_of(write_study(tmp_path, models=models, sweep={"lr": [0.001, 0.003]})).study
    assert [(cell.model, cell.recipe.loss, cell.recipe.lr) for cell in study.cells] == [
        (model, loss, lr)
        for model, loss in [("simpleunet-16", "ce-dice"), ("simpleunet-16 kernel=5", "ce-dice"), ("unext-s", "dice")]
        for lr in (0.001, 0.003)
    ]


def test_two_networks_may_not_share_a_name(tmp_path):
    with pytest.raises(LightsegError, match="two different models are called 'tiny'"):
        keys(write_study(tmp_path, models=[TINY, {"name": "tiny", "model": "unext-s"}]))


def test_planning_every_shipped_study_imports_no_torch(tmp_path):
    program = (
        "import sys; from lightseg.jobs.wiring import Wiring; from lightseg.jobs.outlook import outlook\n"
        "for name in sys.argv[1:]: outlook(Wiring({'study': name}, False).plan)\n"
        "sys.exit('torch' in sys.modules)"
    )
    names = [path.stem for path in STUDIES.glob("*.yaml")]
    assert subprocess.run([sys.executable, "-c", program, *names], cwd=tmp_path).returncode == 0


def test_the_default_rate_falls_with_size_unless_the_study_names_one(tmp_path):
    recipes = [{}, {"lr": 0.03}, {"optimizer": "sgd"}]
    cells = plan_of(written(tmp_path, f"datasets: phantoms\nmodels: unet-32\nrecipes: {recipes}")).study.cells
    rates = {cell.recipe_name: cell.recipe.lr * cell.recipe.lr_factor(2_000_000) for cell in cells}
    assert rates == pytest.approx({"default": 0.003, "default lr=0.03": 0.03, "default optimizer=sgd": 0.03})


def test_the_changelogs_recipe_is_the_first_releases_default(tmp_path):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    [line] = [line.strip() for line in changelog.splitlines() if line.startswith("  recipe: ")]
    assert keys(written(tmp_path, f"datasets: kvasir\nmodels: simpleunet-16\nseeds: 1\n{line}")) == [
        "81b5408f89cf5f91-seed0"
    ]
