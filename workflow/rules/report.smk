localrules:
    render,
    render_after_table,
    verify,


rule render:
    """Aggregates the records, and renders every table and figure."""
    input:
        wiring.work("all"),
        wiring.report_sources(),
    output:
        report(wiring.page("all"), category="Report"),
        report(f"{wiring.folder}/summary.csv", category="Scores"),
    log:
        f"logs/render/{wiring.study.name}.log",
    retries: 0
    conda:
        ENVIRONMENT
    params:
        command=wiring.command("report"),
        settings=wiring.report_settings(),
    shell:
        "{params.command} 2>&1 | tee {log:q}"


rule render_after_table:
    """The same report, after one table's runs alone."""
    input:
        lambda wildcards: wiring.work(wildcards.name),
    output:
        temp(touch(marker("report"))),
    log:
        "logs/render/{name}.{call}.log",
    retries: 0
    conda:
        ENVIRONMENT
    params:
        command=wiring.command("report"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"


rule verify:
    """Fails if a run did, once the report shows the others."""
    input:
        lambda wildcards: wiring.page(wildcards.name),
    output:
        temp(touch(marker("verify"))),
    log:
        "logs/verify/{name}.{call}.log",
    retries: 0
    conda:
        ENVIRONMENT
    params:
        command=job("verify"),
    shell:
        "{params.command} 2>&1 | tee {log:q}"


for target in wiring.targets.keys() - {"all"}:

    rule:
        name:
            target
        input:
            wiring.page(target),
            wiring.goals(target),
        localrule: True
