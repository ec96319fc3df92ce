localrules:
    missing,
    download,


rule missing:
    """Says where to get data that needs registration, before any other job starts."""
    input:
        needs("missing"),
    output:
        temp(touch(marker("missing"))),
    log:
        "logs/missing/{name}.{call}.log",
    priority: 100
    retries: 0
    conda:
        ENVIRONMENT
    threads: CORES
    params:
        command=job("missing"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"


rule download:
    """On the submitting machine, so that compute nodes need no internet."""
    input:
        needs("download"),
    output:
        temp(touch(marker("download"))),
    log:
        "logs/download/{name}.{call}.log",
    priority: 50
    conda:
        ENVIRONMENT
    params:
        command=job("download"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"


rule prepare:
    """Validates, splits and caches a dataset."""
    input:
        needs("prepare"),
    output:
        temp(touch(marker("prepare"))),
    log:
        "logs/prepare/{name}.{call}.log",
    priority: 50
    retries: 0
    conda:
        ENVIRONMENT
    threads: CORES
    resources:
        mem_mb=32000,
        runtime=240,
    params:
        command=job("prepare"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"
