PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALLED = $(VENV)/installed
REPORT = reports/smoke/index.html
WORKFLOW = Snakefile workflow/Snakefile workflow/rules

.PHONY: smoke install test test-full lint format pins reports

smoke: $(INSTALLED)
	$(BIN)/snakemake --cores all --quiet rules host
	@test -f $(REPORT) && echo "Open $(REPORT)"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -m 'not full' -n 2 --dist loadfile

test-full: test
	$(BIN)/python -m pytest -m full -rs

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check $(WORKFLOW)
	$(BIN)/snakemake --lint

format: $(INSTALLED)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	$(BIN)/snakefmt $(WORKFLOW)

pins:
	$(BIN)/python .ci/pins.py

# The tables that git holds, from the records that it holds.
reports: $(INSTALLED)
	git ls-files 'reports/*/summary.csv' | cut -d/ -f2 | xargs -n 1 $(BIN)/lightseg report
