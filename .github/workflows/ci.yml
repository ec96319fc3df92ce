name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: smoke-report
          path: reports/smoke
      - name: Run the full tests, weekly and on request
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: |
          # The conda test installs a second copy of PyTorch.
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet
          sudo --preserve-env env "PATH=$PATH:$CONDA/condabin" bash .ci/run-full
