import pytest
from reporting.invented_records import counted_part, invent, study_from, write_cost, write_record
from reporting.reading import forget, rows_of, table

from lightseg.errors import LightsegError
from lightseg.reporting.render import write_tables

KVASIR = {"datasets": {"kvasir": {"split": "paper"}}, "recipe": "simpleunet", "protocols": ["strict", "published"]}
POOLED = "Published protocol: Pooled Dice"
THREE = ["simpleunet-16", "unet-32", "lb-unet"]


def test_pooled_dice_hides_a_missed_small_lesion(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=1)
    write_record(store, study.runs[0], {"test": counted_part([(4900, 0, 0), (0, 0, 200)])})
    write_tables(study, store, tmp_path)
    means = {row["metric"]: float(row["mean"]) for row in rows_of(tmp_path / "summary.csv")}
    assert (means["dice"], means["dice_pooled"]) == (0.5, 0.98)
    assert [(row["tp"], row["fn"], row["dice"]) for row in rows_of(tmp_path / "cases.csv")] == [
        ("4900", "0", "1.0"),
        ("0", "200", "0.0"),
    ]


def test_the_tidy_files_have_their_public_columns(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"])
    write_tables(study, store, tmp_path)
    assert {name: (tmp_path / f"{name}.csv").read_text() for name in ("summary", "runs", "cases")} == {
        "summary": "dataset,model,recipe,protocol,part,region,metric,mean,std,ci_low,ci_high,runs,published\n",
        "runs": "dataset,model,recipe,seed,fold,train_seconds,device,weights\n",
        "cases": "dataset,model,recipe,protocol,seed,fold,case,region,tp,fp,fn,dice,iou,hd95,surface_dice\n",
    }


def test_a_cell_is_mean_and_deviation_and_says_when_runs_are_missing(tmp_path):
    study, store = study_from(tmp_path, models=THREE, **KVASIR)
    for run, found in zip(study.runs, (70, 80, 90), strict=False):
        write_record(store, run, {"test": counted_part([(found, 100 - found, 100 - found)] * 6)})
    rows, _ = table(study, store)
    ours, absent = rows[0][POOLED], rows[1][POOLED]
    assert (ours.text, ours.note, ours.published) == ("80.00 ± 10.00", "3 of 5 runs", "73.11 ± 0.62")
    assert (absent.text, absent.value, absent.published) == ("not run", None, "82.63 ± 0.48")
    assert not rows[0]["Strict protocol: Pooled Dice"].published


def test_best_and_second_best_follow_each_columns_direction(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=THREE, seeds=2)
    invent(study, store, dict(zip(THREE, (0.7, 0.9, 0.8), strict=True)), dict(zip(THREE, (10, 30, 20), strict=True)))
    rows, _ = table(study, store)
    ranks = {column: [row[column].rank for row in rows] for column in ("Dice", "HD95", "Params (M)")}
    assert ranks == {"Dice": [0, 1, 2], "HD95": [0, 1, 2], "Params (M)": [1, 0, 2]}


@pytest.mark.parametrize(
    ("recipe", "label"),
    [
        ("simpleunet", ""),
        ({"base": "simpleunet", "epochs": 20}, "shortened"),
        ({"base": "simpleunet", "epochs": 20, "name": "mine"}, "shortened"),
        ({"base": "simpleunet", "size": 128}, "other recipe"),
        ({"base": "simpleunet", "lr": 0.01}, "other recipe"),
    ],
)
def test_another_recipe_is_labelled_beside_the_published_value(tmp_path, recipe, label):
    study, store = study_from(tmp_path, **KVASIR | {"recipe": recipe}, models=["simpleunet-16"], seeds=1)
    invent(study, store)
    entry = table(study, store)[0][0][POOLED]
    assert (entry.note, entry.published) == (label, "73.11 ± 0.62")


def test_another_split_has_no_published_value(tmp_path):
    study, store = study_from(tmp_path, **KVASIR | {"datasets": "kvasir"}, models=["simpleunet-16"], seeds=1)
    invent(study, store)
    write_tables(study, store, tmp_path)
    assert not table(study, store)[0][0][POOLED].published
    assert {row["published"] for row in rows_of(tmp_path / "summary.csv")} == {""}


def test_each_step_between_the_protocols_is_shown(tmp_path):
    study, store = study_from(tmp_path, models=["unet-32"], seeds=1, **KVASIR)
    whole, resized = [(50, 50, 50), (300, 0, 0)], [(60, 40, 40), (300, 0, 0)]
    write_record(store, study.runs[0], {"test": counted_part(whole, resized, related=["case0001"])})
    (row,), notes = table(study, store, "protocols-kvasir")
    assert [entry.text for entry in row.values()] == ["unet-32", "50.00", "+25.00", "+5.00", "+10.00", "90.00"]
    assert "1 of 2 test cases have a relative" in notes


def test_the_3d_paper_scores_an_empty_reference_zero(tmp_path):
    settings = {"recipe": "superlightnet", "protocols": "published", "seeds": 1}
    study, store = study_from(
        tmp_path, datasets={"brats2021": {"split": "paper"}}, models=["superlightnet"], **settings
    )
    perfect = {"ET": [(0, 0, 0)], "TC": [(5, 0, 0)], "WT": [(9, 0, 0)]}
    write_record(store, study.runs[0], {"test": counted_part(perfect)})
    write_tables(study, store, tmp_path)
    rows = rows_of(tmp_path / "summary.csv", region="mean", metric="dice")
    assert {row["protocol"]: row["mean"] for row in rows} == {"strict": "1.0", "published": "0.666667"}


def test_scores_by_lesion_size(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=1)
    write_record(store, study.runs[0], {"test": counted_part([(0, 0, 10), (50, 50, 50), (1000, 0, 0)])})
    (row,), _ = table(study, store, "sizes-phantoms")
    assert [entry.text for entry in row.values()] == ["unet-32", "0.00", "50.00", "100.00", "33.33"]


def test_a_table_shows_its_change_from_another(tmp_path):
    tables = [
        {"title": "Plain", "model": "unet-32"},
        {"title": "Fused", "model": {"model": "unet-32", "options": {"aff": True}}, "layout": {"versus": "plain"}},
    ]
    study, store = study_from(tmp_path, datasets="phantoms", tables=tables, seeds=1)
    for run, found in zip(study.runs, (70, 75), strict=True):
        write_record(store, run, {"test": counted_part([(found, 100 - found, 100 - found)])})
    assert table(study, store, "fused")[0][0]["Dice"].gain == "+5.00"


def test_times_of_a_shared_device_are_not_compared(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=THREE[:2], seeds=2)
    part = {"test": counted_part([(1, 1, 1)])}
    for run, alone, seconds in zip(study.runs, (True, False, False, False), (120, 900, 60, 60), strict=True):
        write_record(store, run, part, alone=alone, seconds=seconds)
    rows, _ = table(study, store, "cost-phantoms")
    assert [row["Training (min)"].text for row in rows] == ["2.00", "shared"]


def test_a_column_has_one_kind_of_hardware(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=THREE)
    first, second, third = study.cells
    for cell, latency, device in ((first, 1, "Fast"), (second, 2, "Fast"), (second, 20, "Slow")):
        write_cost(store, cell, 1000, latency, device)
    write_cost(store, third, 1000, 30, "Slower")
    rows, notes = table(study, store, "cost-phantoms")
    assert [row["CPU (ms)"].text for row in rows] == ["1.00", "2.00", "other hardware"]
    assert "on Fast" in notes


def test_a_search_shows_validation_scores_only(tmp_path):
    settings = {"test": False, "sweep": {"lr": [0.001, 0.01]}, "seeds": 1}
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], **settings)
    for run, found in zip(study.runs, (70, 75), strict=True):
        write_record(store, run, {"val": counted_part([(found, 100 - found, 100 - found)])})
    (row,), notes = table(study, store)
    assert row["Dice"].text == "75.00"
    assert "Recipe: default lr=0.01." in notes
    assert "the test set was not scored" in notes
    assert [row["Chosen"].text for row in table(study, store, "sweep-phantoms")[0]] == ["–", "yes"]


def test_two_splits_of_one_dataset_are_told_apart_and_set_side_by_side(tmp_path):
    datasets = {"random": {"catalogue": "busi", "split": "paper"}, "grouped": {"catalogue": "busi"}}
    study, store = study_from(tmp_path, datasets=datasets, models=["unet-32"], seeds=1)
    write_record(store, study.runs[0], {"test": counted_part([(6, 4, 4), (9, 0, 0)], related=["case0001"])})
    write_record(store, study.runs[1], {"test": counted_part([(5, 5, 5)])})
    assert [row["Dataset"].text for row in table(study, store)[0]] == ["BUSI (random)", "BUSI (grouped)"]
    (row,), _ = table(study, store, "splits-random")
    assert [entry.text for entry in row.values()] == ["unet-32", "80.00", "60.00", "50.00", "50.00"]


def test_records_of_different_splits_are_not_compared(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=2)
    for run, digest in zip(study.runs, "ab", strict=True):
        write_record(store, run, {"test": counted_part([(1, 1, 1)])}, split_digest=digest)
    with pytest.raises(LightsegError, match="different splits"):
        table(study, store)


def test_a_failed_run_is_listed(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=2)
    invent(study, store)
    forget(store, study.runs[1:])
    store.failure(study.runs[1]).parent.mkdir()
    store.failure(study.runs[1]).write_text("The loss is NaN.")
    (row,), _ = table(study, store, "failed-runs")
    assert (row["Run"].text, row["Message"].text) == ("unet-32 on phantoms, seed 1", "The loss is NaN.")


def test_retrained_runs_stand_beside_the_first(tmp_path):
    study, store = study_from(tmp_path, datasets="phantoms", models=["unet-32"], seeds=1)
    again = type(store)(store.root, retrain=True)
    for target, found in ((store, 70), (again, 72)):
        write_record(target, study.runs[0], {"test": counted_part([(found, 100 - found, 100 - found)])})
    (row,), _ = table(study, again, "retrained-runs")
    assert [row[title].text for title in ("Retrained", "First records", "Difference")] == ["72.00", "70.00", "+2.00"]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"columns": ["dise"]}, "dice"),
        ({"colums": []}, "columns"),
        ({"versus": "nothing"}, "no table 'nothing'"),
        ({"labels": {"A": "$nothing"}}, r"\$model"),
        ({"protocol": "published", "columns": ["dice"]}, "Add it to `protocols`"),
    ],
)
def test_a_wrong_layout_gets_a_message(tmp_path, layout, message):
    study, store = study_from(
        tmp_path, datasets="phantoms", models=["unet-32"], tables=[{"title": "T", "layout": layout}]
    )
    with pytest.raises(LightsegError, match=message):
        table(study, store, "t")


def test_a_column_says_when_it_is_validation_or_of_another_protocol_and_a_table_when_it_has_one_run(tmp_path):
    columns = ["params", {"show": "dice", "part": "val"}, "dice", {"show": "dice", "protocol": "published"}]
    declared = [{"name": "mixed", "title": "Mixed", "layout": {"columns": columns}}]
    study, store = study_from(tmp_path, models=THREE, seeds=1, tables=declared, **KVASIR)
    invent(study, store)
    rows, notes = table(study, store, "mixed")
    assert list(rows[0])[1:] == ["Params (M)", "Dice (validation, strict)", "Dice (strict)", "Dice (published)"]
    assert "from one run each" in notes and "deviation" not in notes


@pytest.mark.parametrize("test", [True, False])
def test_a_search_never_passes_its_scores_off_as_test_scores(tmp_path, test):
    study, store = study_from(tmp_path, datasets="phantoms", models=THREE, seeds=2, test=test)
    invent(study, store)
    for name in "comparison", "sizes-phantoms":
        assert ("validation scores" in table(study, store, name)[1]) != test
