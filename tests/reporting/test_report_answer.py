import numpy as np
import pytest
from reporting.invented_records import counted_part, invent, study_from, write_record
from reporting.reading import answer_of, forget, sheets_of, table

from lightseg.records.store import Store
from lightseg.reporting.comparison import compare
from lightseg.reporting.costs import Costs
from lightseg.reporting.results import Results

SMALL, LARGE = "simpleunet-16", "unet-32"
PARAMS = {SMALL: 16_000, LARGE: 8_000_000}


def pair(folder, small, large, cases=100, **settings):
    study, store = study_from(folder, **{"datasets": "phantoms", "models": [SMALL, LARGE]} | settings)
    invent(study, store, {SMALL: small, LARGE: large}, PARAMS, cases)
    return study, store


def test_a_clear_lead_names_the_network_its_certainty_and_its_cost(tmp_path):
    headline, details = answer_of(*pair(tmp_path, 0.7, 0.8))
    assert headline == "unet-32 is the best network"
    assert details["How sure"].startswith("Better than simpleunet-16 (+")
    assert details["Cost"].startswith("8.00 M parameters")
    assert "2 variants have been scored on this test set" in details["Method"]


def test_the_choice_is_made_on_validation(tmp_path):
    headline, _ = answer_of(*pair(tmp_path, (0.8, 0.7), (0.7, 0.8)))
    assert headline == "simpleunet-16 is the choice on validation, but the test set does not confirm it"


def test_a_leader_that_trails_on_test_is_not_said_to_score_highest_there(tmp_path):
    headline, _ = answer_of(*pair(tmp_path, (0.8, 0.7), (0.7, 0.8), seeds=1))
    assert headline == "simpleunet-16 scores highest on validation, but its lead is not proven"


def test_one_seed_gives_no_verdict(tmp_path):
    headline, details = answer_of(*pair(tmp_path, 0.5, 0.9, seeds=1))
    assert "not proven" in headline
    assert details["How sure"].startswith("No verdict")
    assert "interval" not in details["Score"]


@pytest.mark.parametrize(("cases", "expected"), [(400, "within the margin"), (12, "inconclusive")])
def test_a_small_test_set_does_not_read_as_a_tie(tmp_path, cases, expected):
    study, store = pair(tmp_path, (0.8, 0.8), (0.83, 0.8), cases, margin=0.05)
    assert sheets_of(study, store).comparisons[0].leads[0].verdict == expected
    assert answer_of(study, store)[1]["Smallest adequate"].startswith("simpleunet-16, with 16.0 K parameters")


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ({"params": 16_000}, "simpleunet-16 is the only network within the budget"),
        ({"params": 1e9}, "unet-32 is the best network"),
        ({"latency_ms": 20}, "simpleunet-16 is the only network within the budget"),
        ({"params": 100}, "No network is known to fit the budget"),
    ],
)
def test_a_budget_limits_the_answer(tmp_path, budget, expected):
    assert answer_of(*pair(tmp_path, 0.7, 0.8, budget=budget))[0] == expected


def test_the_answer_says_what_has_not_run(tmp_path):
    study, store = pair(tmp_path, 0.7, 0.8, models=[SMALL, LARGE, "lb-unet"])
    forget(store, study.runs[8:])
    headline, details = answer_of(study, store)
    assert headline == "unet-32 is the best among those that have run"
    assert "from 3 of 5 runs" in details["Score"]
    assert details["Not run"].startswith("1 of this study's 3")


def test_a_leader_with_one_run_does_not_silence_the_other_verdicts(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=[SMALL, LARGE, "lb-unet"])
    invent(study, store, {SMALL: 0.7, LARGE: 0.8, "lb-unet": 0.9})
    forget(store, study.runs[11:])
    headline, details = answer_of(study, store)
    assert headline == "lb-unet scores highest, but its lead is not proven"
    assert details["With several runs"].startswith("unet-32 is the choice. Better than simpleunet-16")
    assert [row["Network"].text for row in table(study, store, "repeated-phantoms")[0]] == [LARGE, SMALL]


def test_a_search_does_not_claim_a_test(tmp_path):
    headline, details = answer_of(*pair(tmp_path, 0.7, 0.8, test=False))
    assert headline == "unet-32 is the best network on validation"
    assert "the test set was not scored" in details["Method"]


def test_variants_of_other_studies_count_against_the_test_set(tmp_path):
    study, store = pair(tmp_path, 0.7, 0.8)
    pair(tmp_path, 0.7, 0.8, recipe={"epochs": 3})
    assert "4 variants" in answer_of(study, store)[1]["Method"]


def test_predicting_nothing_does_not_look_good(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=[SMALL, LARGE], seeds=2)
    silent, trying = [(0, 0, 0)] * 40 + [(0, 0, 100)] * 10, [(0, 5, 0)] * 20 + [(0, 0, 0)] * 20 + [(80, 20, 20)] * 10
    for run in study.runs:
        part = counted_part(silent if run.configuration.model == SMALL else trying)
        write_record(store, run, {"val": part, "test": part})
    headline, details = answer_of(study, store)
    assert headline == "unet-32 is the best network"
    assert "50.0% of the empty references" in details["False alarms"]
    row = table(study, store)[0][0]
    assert (row["Dice"].text, row["Dice"].rank, row["Missed"].text) == ("80.00 ± 0.00", 0, "100.00 ± 0.00")


def test_networks_are_compared_on_the_folds_that_both_have(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=[SMALL, LARGE], folds=3)
    for run in study.runs[:5]:  # the large network lacks the last fold, which is hard
        found = (90, 88, 30)[run.fold] - 5 * (run.configuration.model == LARGE)
        names = [f"{run.fold}-{index}" for index in range(20)]
        write_record(store, run, {"test": counted_part([(found, 100 - found, 100 - found)] * 20, names=names)})
    (comparison,) = sheets_of(study, store).comparisons
    assert (comparison.leader.model, comparison.leads[0].gap.mean) == (SMALL, pytest.approx(0.05))


def test_the_best_of_many_equal_networks_is_rarely_called_better(tmp_path, monkeypatch):
    """Without a validation part the leader is picked on the tested scores, which is the hardest case."""
    models = [{"name": f"net-{width}", "model": LARGE, "options": {"widths": [width] * 5}} for width in range(1, 7)]
    study, _ = study_from(tmp_path, datasets="phantoms", models=models, seeds=3, margin=0, recipe={"epochs": 1})
    random, records, winners = np.random.default_rng(0), {}, 0
    monkeypatch.setattr(Store, "write", lambda _, run, record: records.update({run.key: record}))
    monkeypatch.setattr(Store, "read", lambda _, run: records[run.key])
    store = Store(tmp_path)
    for _ in range(100):
        for cell in study.cells:
            own = random.normal(700, 30, 40)
            for run in cell.runs:
                found = (own + random.normal(0, 8) + random.normal(0, 30, 40)).astype(int)
                rows = np.stack([found, 1000 - found, 1000 - found], axis=1)
                write_record(store, run, {"test": counted_part(rows)})
        comparison = compare(list(study.cells), Costs(Results(study, store)))
        winners += any(lead.verdict == "better" for lead in comparison.leads)
    assert winners <= 5
