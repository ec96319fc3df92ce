"""What each rule of the DAG does, as plain calls that also run without Snakemake."""
