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
