# snakemake --cores all [--use-conda] [--config study=NAME_OR_FILE]


include: "workflow/Snakefile"
