# Runs have their own locks and resume by themselves, so a killed or concurrent study needs no --unlock.
if workflow.execution_settings:
    workflow.execution_settings.lock = False
if workflow.dag_settings:
    workflow.dag_settings.force_incomplete = True
    workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME, RerunTrigger.PARAMS])

CORES = min(workflow.resource_settings.cores or 1, 1024)
ENVIRONMENT = str(WORKFLOW.parent / "environment.yml")
os.environ.update(LIGHTSEG_HOME=str(WORKFLOW.parent))  # for environment.post-deploy.sh

# On a cluster's node, take what `preflight` fetched, and do not wait for a network that may not be there.
if workflow.exec_mode == ExecMode.REMOTE:
    os.environ.setdefault("HF_HUB_OFFLINE", "1")


wildcard_constraints:
    name=r"[\w.+-]+",
    call=r"[0-9a-f]+",


def needs(kind):
    return lambda wildcards: wiring.needs(kind, wildcards.call, wildcards.name)


def job(kind):
    return lambda wildcards: wiring.command("job", kind, wildcards.name)
