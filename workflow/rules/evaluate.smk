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
    resources:
        gpu=1,
        mem_mb=32000,
        runtime=120,
    params:
        command=job("cost"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"
