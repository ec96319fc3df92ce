"""The manual's examples: all are parsed by the programs they call, and the marked ones are run."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import typer.main
import yaml
from snakemake.cli import get_argument_parser
from system.checkouts import ROOT, call, write_scans
from system.doc_blocks import BLOCKS, blocks_of, commands_in

from lightseg.cli.main import app
from lightseg.errors import LightsegError
from lightseg.study.base import validate
from lightseg.study.datasets import Given
from lightseg.study.load import load_study
from lightseg.study.networks import resolve_network
from lightseg.study.recipes import layered, resolve_recipe
from lightseg.study.schema import StudyFile

SHRUNKEN = {"epochs": 1, "size": 64, "batch": 4}
QUICK_PAGES = ("README.md", "deploy.md")
RUN_PAGES = sorted({block.page for block in BLOCKS if block.mark == "run"})


@cache
def targets_of(shipped_study):
    return {"all", *(f"table_{table.name}" for table in load_study(shipped_study).tables)}


def check_command(words):
    program, arguments = Path(words[0]).name, words[1:]
    if program == "lightseg" and "--help" not in arguments:
        context = typer.main.get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
        targets = get_argument_parser().parse_args(context.args).targets
        if re.fullmatch(r"[a-z-]+", context.params.get("study", "")):
            assert set(targets) <= targets_of(context.params["study"]), f"no such table: {targets}"
    elif program == "snakemake":
        get_argument_parser().parse_args(arguments)
    elif program == "make":
        call("make", "--dry-run", *arguments, cwd=ROOT)
    for word in words:
        if word.startswith(("benchmarks/", "tests/", "workflow/", ".ci/")):
            assert any(ROOT.glob(word.partition("::")[0].rstrip("/"))), f"there is no {word}"


def check_study(given):
    """A whole study or some of its lines. The user's files are not there, so their paths are not opened."""
    study = validate(StudyFile, {"datasets": ["phantoms"], "models": ["simpleunet-16"]} | given, "study")
    for name, dataset in study.datasets.items():
        if isinstance(dataset, dict):
            validate(Given, dataset, name)
    models = [*study.models, *(entry for table in study.tables for entry in table.model + table.models)]
    for entry in models:
        if not (entry.create or entry.predictions):
            resolve_network(entry.model or entry.name, entry.options)
    for recipe in (None, *study.recipes, *(entry.recipe for entry in (*models, *study.tables))):
        try:
            resolve_recipe(layered(study.recipe, recipe), 2, "recipe")
        except LightsegError:
            resolve_recipe(layered(study.recipe, recipe), 3, "recipe")


def as_study(block):
    given = yaml.safe_load(block.text) if block.language == "yaml" else None
    return given if isinstance(given, dict) and given.keys() & StudyFile.model_fields.keys() else None


def check(block):
    if block.language == "sh":
        call("bash", "-n", input=block.text)
        for words in commands_in(block.text):
            check_command(words)
    elif block.language == "python":
        compile(block.text, str(block), "exec")
    elif study := as_study(block):
        check_study(study)


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.language in ("sh", "python", "yaml")], ids=str)
def test_an_example_is_understood(block):
    check(block)


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "A=1 lightseg models --jsn > a.txt", "--jsn"),
        ("sh", "cd a && lightseg run kvasri  # a comment", "kvasri"),
        ("sh", "lightseg run kvasir \\\n  --coers 2", "2"),
        ("sh", "lightseg run kvasir table_none", "no such table"),
        ("sh", "make tset", "No rule"),
        ("sh", "python benchmarks/none.py", "there is no"),
        ("yaml", "models: [simpleunet-17]", "simpleunet-17"),
        ("yaml", "recipe: {epocs: 3}", "epocs"),
        ("yaml", "datasets: {a: {imgs: b}}", "imgs"),
    ],
)
def test_a_wrong_example_is_caught(language, text, complaint):
    (block,) = blocks_of("page", f"Text\n\n```{language}\n{text}\n```\n")
    with pytest.raises((Exception, SystemExit), match=complaint):
        check(block)


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.full] * (page not in QUICK_PAGES)) for page in RUN_PAGES]
)
def test_a_page_can_be_followed(page, tmp_path):
    write_scans(tmp_path / "scans", tmp_path / "labels")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in (block for block in BLOCKS if block.page == page):
        if block.mark.startswith("file: "):
            text = block.text
            if study := as_study(block):
                recipe = layered(validate(StudyFile, study, str(block)).recipe, SHRUNKEN)
                text = yaml.safe_dump(study | {"recipe": recipe, "seeds": 1}, sort_keys=False)
            (tmp_path / block.mark.removeprefix("file: ")).write_text(text, encoding="utf-8")
        elif block.mark == "run":
            shell = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable]}[block.language]
            call(*shell, "-c", block.text, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL)
