# Runs have their own locks and resume by themselves, so a killed or concurrent study needs no --unlock.
if workflow.execution_settings:
    workflow.execution_settings.lock = False
if workflow.dag_settings:
    workflow.dag_settings.force_incomplete = True
    workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME, RerunTrigger.PARAMS])

CORES = min(workflow.resource_settings.cores or 1, 1024)
ENVIRONMENT = str(Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parents[1] / "environment.yml")


wildcard_constraints:
    name=r"[\w.+-]+",
    call=r"[0-9a-f]+",


def needs(kind):
    return lambda wildcards: wiring.needs(kind, wildcards.call, wildcards.name)


def job(kind):
    return lambda wildcards: wiring.command("job", kind, wildcards.name)
