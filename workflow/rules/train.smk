rule preflight:
    """Catches a wrong option or output shape before any training."""
    input:
        needs("preflight"),
    output:
        temp(touch(marker("preflight"))),
    log:
        "logs/preflight/{name}.{call}.log",
    conda:
        ENVIRONMENT
    priority: 40
    params:
        command=job("preflight"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"


rule train:
    """Trains and scores one long run, or several short ones of one configuration."""
    input:
        needs("train"),
    output:
        temp(touch(marker("train"))),
    log:
        "logs/train/{name}.{call}.log",
    conda:
        ENVIRONMENT
    priority: 20
    threads: training_threads(CORES)
    params:
        command=job("train"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"
