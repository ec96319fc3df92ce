# lightseg run STUDY --profile slurm. A flag on the command line replaces a whole entry of this file,
# so the GPU, memory and time requests stand in the rules, where --set-resources changes one at a time.
__use_yte__: true
__definitions__:
  - from subprocess import getstatusoutput

executor: slurm
jobs: 32
local-cores: 2
set-threads: {prepare: 8, train: 8, cost: 8}
keep-going: true
latency-wait: 60

# SLURM puts a pre-empted job back in the queue; Snakemake submits a timed-out or cancelled one again.
slurm-requeue: true
retries: 10

# The plugin takes sacct wherever it is installed, and would wait forever on a cluster without accounting.
slurm-status-command: ?"squeue" if getstatusoutput("sacct --jobs 1")[0] else "sacct"
# As a script, the command is not read twice by a shell, which would expand a `$` in a path.
slurm-pass-command-as-script: true
