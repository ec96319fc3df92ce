localrules:
    preflight,


rule preflight:
    """Catches a wrong option or output shape before any training, and fetches pretrained weights for the nodes."""
    input:
        needs("preflight"),
    output:
        temp(touch(marker("preflight"))),
    log:
        "logs/preflight/{name}.{call}.log",
    priority: 40
    retries: 0
    conda:
        ENVIRONMENT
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
    priority: 20
    conda:
        ENVIRONMENT
    threads: training_threads(CORES)
    resources:
        gpu=1,
        mem_mb=32000,
        runtime=240,
    params:
        command=job("train"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"
