import pytest
from small_studies import lightseg, plan_of, write_study

from lightseg.study.networks import catalogue


@pytest.mark.full
def test_every_2d_network_trains_through_the_dag_with_a_falling_loss(shared_data, tmp_path):
    names = [name for name, network in catalogue().items() if network.axes == 2]
    kvasir = {"path": str(shared_data / "kvasir-seg.zip"), "split": [96, 8, 896]}
    recipe = {"epochs": 3, "batch": 8, "size": 64, "lr": 0.001, "precision": "mixed"}
    study = write_study(tmp_path, recipe, datasets={"kvasir": kvasir}, models=names, test=False)
    status, output = lightseg("run", study, "--until", "train", cwd=tmp_path)
    assert status == 0, output
    plan = plan_of(study)
    losses = {run.configuration.model: plan.store.read(run).curves.loss for run in plan.study.runs}
    print(losses)
    assert len(losses) >= 17
    assert {name: loss for name, loss in losses.items() if loss[-1] >= loss[0]} == {}
