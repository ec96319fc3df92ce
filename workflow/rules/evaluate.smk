rule cost:
    """Counts and times a network. It takes every core, so that nothing runs beside it."""
    input:
        needs("cost"),
    output:
        temp(touch(marker("cost"))),
    log:
        "logs/cost/{name}.{call}.log",
    conda:
        ENVIRONMENT
    threads: CORES
    params:
        command=job("cost"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"
