#!/usr/bin/env bash
# Snakemake runs this in the new environment. It adds the lightseg that planned the jobs, which the Snakefile names.
set -euo pipefail

if [ -f "$LIGHTSEG_HOME/pyproject.toml" ]; then
    python -m pip install --no-deps --editable "$LIGHTSEG_HOME"
else
    ln -s "$LIGHTSEG_HOME" "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/lightseg"
fi
