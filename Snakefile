# snakemake --cores all [--use-conda] [--config study=NAME_OR_FILE]

import lightseg

# Finds lightseg.workflow in this checkout even where only Snakemake is installed, as is usual with --use-conda.
lightseg.__path__.append(str(workflow.basedir))


include: "workflow/Snakefile"


# An included file's default target does not count.
workflow.default_target = "all"
