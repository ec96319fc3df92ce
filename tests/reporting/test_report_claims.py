import re

import pytest
from reporting.invented_records import invent, study_from, write_cost
from reporting.reading import forget, sheets_of

from lightseg.reporting.results import Results, View
from lightseg.reporting.scores import Rules

OURS, RIVAL = "simpleunet-16", "lb-unet"
BEATS, REACHES = "With 16 K parameters, SimpleUNet beats LB-UNet", "SimpleUNet-16 reaches its printed Dice"
PAPER = {"datasets": {"kvasir": {"split": "paper"}}, "recipe": "simpleunet", "claims": "simpleunet"}


def finding(study, store, says, dataset="KVASIR-SEG"):
    (audit,) = sheets_of(study, store).audits
    (found,) = (each for each in audit.findings if (each.claim.says, each.dataset) == (says, dataset))
    return found


def trained(folder, levels, **changes):
    study, store = study_from(folder, models=list(levels), **PAPER | changes)
    invent(study, store, levels)
    return study, store


@pytest.mark.parametrize(("level", "outcome"), [(0.8, "holds"), (0.6, "contradicted"), (0.7, "inconclusive")])
def test_a_claim_of_a_lead(tmp_path, level, outcome):
    found = finding(*trained(tmp_path, {OURS: level, RIVAL: 0.7}), BEATS)
    assert (found.outcome, found.strict) == (outcome, outcome)
    assert "paper +5.85" in found.evidence


@pytest.mark.parametrize(("level", "outcome"), [(0.8, "holds"), (0.6, "contradicted")])
def test_a_claim_of_a_score(tmp_path, level, outcome):
    found = finding(*trained(tmp_path, {OURS: level}), REACHES)
    assert found.outcome == outcome
    assert "against the printed 73.11" in found.evidence


def test_a_printed_score_from_other_test_cases_is_uncertain_too(tmp_path):
    study, store = trained(tmp_path, {OURS: 0.8})
    ours = Results(study, store).estimate(study.cells[0], View("dice_pooled", rules=Rules(-1, True)))
    low, high = map(float, re.findall(r"\(\+(\S+) to \+(\S+)\)", finding(study, store, REACHES).evidence)[0])
    assert high - low == pytest.approx(100 * 2**0.5 * (ours.interval[1] - ours.interval[0]), abs=0.02)


@pytest.mark.parametrize("changes", [{"recipe": {"base": "simpleunet", "epochs": 20}}, {"datasets": "kvasir"}])
def test_another_recipe_or_split_judges_nothing(tmp_path, changes):
    assert finding(*trained(tmp_path, {OURS: 0.9, RIVAL: 0.5}, **changes), BEATS).outcome == "not run"


def test_one_seed_judges_nothing_and_the_evidence_counts_runs(tmp_path):
    study, store = trained(tmp_path, {OURS: 0.9, RIVAL: 0.5})
    forget(store, study.runs[6:])
    found = finding(study, store, BEATS)
    assert found.outcome == "inconclusive"
    assert "from 5 of 5 and 1 of 5 runs" in found.evidence


@pytest.mark.parametrize(("level", "outcome"), [(0.5, "inconclusive"), (0.9, "contradicted")])
def test_a_claim_about_four_rivals_can_fail_on_one_but_not_hold(tmp_path, level, outcome):
    found = finding(*trained(tmp_path, {OURS: 0.7, "malunet": level}), "SimpleUNet-16 beats the other light networks")
    assert found.outcome == outcome
    assert "3 of 4 comparisons have not run" in found.evidence


@pytest.mark.parametrize(("params", "outcome"), [(16_244, "holds"), (17_000, "contradicted"), (None, "not run")])
def test_a_claim_of_a_cost_needs_no_training(tmp_path, params, outcome):
    study, store = study_from(tmp_path, models=[OURS], **PAPER)
    if params:
        write_cost(store, study.cells[0], params)
    assert finding(study, store, "SimpleUNet-16 has 16 K parameters", "").outcome == outcome
