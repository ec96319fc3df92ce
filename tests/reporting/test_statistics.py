import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests

from lightseg.reporting import statistics
from lightseg.reporting.statistics import Estimate, difference, estimate, holm, resample, verdict

TRIALS = 1000


def sample(scores, folds=None, groups=None):
    """`scores` are cases × runs, and NaN where a run did not score a case."""
    scored = ~np.isnan(scores)
    sums = [np.nan_to_num(scores), scored.astype(float)]
    if groups is not None:
        sums = [np.add.reduceat(values, np.unique(groups, return_index=True)[1]) for values in sums]
    return resample(sums[0][..., None], sums[1][..., None], folds or [None] * scores.shape[1])


def test_holm_equals_statsmodels():
    random = np.random.default_rng(0)
    for size in (1, 2, 5, 40):
        p = (random.random(size) ** 3).round(3)
        assert holm(p.tolist()) == pytest.approx(multipletests(p, method="holm")[1])


def test_implied_tests_count_as_p_values_of_one():
    assert holm([0.004, 0.02], family=6) == pytest.approx(
        multipletests([0.004, 0.02, 1, 1, 1, 1], method="holm")[1][:2]
    )


def test_where_only_seeds_differ_the_interval_is_students():
    seeds = np.array([0.80, 0.82, 0.79, 0.85, 0.81])
    expected = stats.ttest_1samp(seeds, 0).confidence_interval()
    assert estimate(sample(np.tile(seeds, (50, 1)))).interval == pytest.approx(expected)


def test_where_only_seeds_differ_the_test_is_welchs():
    first, second = np.array([0.80, 0.82, 0.79, 0.85, 0.81]), np.array([0.78, 0.80, 0.775, 0.79, 0.77])
    gap = difference(sample(np.tile(first, (50, 1))), sample(np.tile(second, (50, 1))))
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert gap.p == pytest.approx(expected.pvalue)
    assert gap.interval == pytest.approx(expected.confidence_interval())


def test_where_only_cases_differ_the_test_is_the_paired_one():
    random = np.random.default_rng(1)
    first = random.uniform(0.5, 0.9, 120)
    second = first - random.normal(0.005, 0.03, 120)
    gap = difference(sample(np.tile(first[:, None], 3)), sample(np.tile(second[:, None], 3)))
    expected = stats.ttest_rel(first, second)
    assert gap.freedom == pytest.approx(expected.df)
    assert gap.mean / gap.error == pytest.approx(expected.statistic, rel=0.06)


def test_folds_are_paired():
    first, second = np.array([0.70, 0.82, 0.79, 0.90, 0.61]), np.array([0.69, 0.80, 0.785, 0.88, 0.60])
    held_out = np.where(np.arange(100)[:, None] % 5 == np.arange(5), 1, np.nan)
    gap = difference(*(sample(held_out * scores, folds=[0, 1, 2, 3, 4]) for scores in (first, second)))
    assert gap.p == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_the_error_of_pooled_dice_equals_scipys_bootstrap():
    random = np.random.default_rng(2)
    sizes = random.lognormal(8, 0.8, 200)
    found = sizes * random.beta(6, 2, 200)
    ours = estimate(resample(found[:, None, None], sizes[:, None, None], [None]))
    theirs = stats.bootstrap(
        (found, sizes), lambda top, bottom, axis: top.sum(axis) / bottom.sum(axis), paired=True, method="basic", rng=0
    )
    assert ours.mean == pytest.approx(found.sum() / sizes.sum())
    assert ours.error == pytest.approx(theirs.standard_error, rel=0.06)


def test_the_error_by_patient_equals_statsmodels_clustered_one():
    random = np.random.default_rng(3)
    patients = np.repeat(np.arange(60), random.integers(1, 8, 60))
    scores = 0.8 + random.normal(0, 0.08, 60)[patients] + random.normal(0, 0.02, len(patients))
    clustered = OLS(scores, np.ones(len(scores))).fit(cov_type="cluster", cov_kwds={"groups": patients}).bse[0]
    assert estimate(sample(scores[:, None], groups=patients)).error == pytest.approx(clustered, rel=0.06)
    assert clustered > 1.8 * stats.sem(scores)


def test_many_cases_are_resampled_in_blocks_with_the_same_error():
    scores = np.random.default_rng(4).beta(6, 2, 5 * statistics.MAX_BLOCKS)
    assert estimate(sample(scores[:, None])).error == pytest.approx(stats.sem(scores), rel=0.08)


def networks(random, count, cases, seeds, luck, per_patient=1, folds=None):
    """Equal networks whose true score is 0.8. Cases are skewed, as Dice is, and each network has its own hard ones."""
    patients = np.arange(cases) // per_patient
    hard = random.beta(4, 1, patients[-1] + 1)[patients, None]
    held_out = 1 if folds is None else np.where(np.arange(cases)[:, None] % seeds == np.arange(seeds), 1, np.nan)
    for _ in range(count):
        own = random.normal(0, 0.04, patients[-1] + 1)[patients, None]
        scores = hard + own + random.normal(0, luck, seeds) + random.normal(0, 0.05, (cases, seeds))
        yield sample(scores * held_out, folds, patients)


@pytest.mark.parametrize(
    "setting",
    [
        {"cases": 200, "seeds": 5, "luck": 0.006},
        {"cases": 200, "seeds": 5, "luck": 0.03},
        {"cases": 100, "seeds": 3, "luck": 0.01},
        {"cases": 40, "seeds": 5, "luck": 0.003},
        {"cases": 200, "seeds": 5, "luck": 0.006, "per_patient": 4},
        {"cases": 100, "seeds": 5, "luck": 0.01, "folds": [0, 1, 2, 3, 4]},
    ],
    ids=["usual", "seeds dominate", "three seeds", "few cases", "patients", "folds"],
)
def test_intervals_cover_the_truth_and_equal_networks_rarely_get_a_winner(setting):
    random = np.random.default_rng(5)
    scores = gaps = winners = 0
    for _ in range(TRIALS):
        first, second = networks(random, 2, **setting)
        low, high = estimate(first).interval
        gap = difference(first, second)
        scores += low <= 0.8 <= high
        gaps += gap.interval[0] <= 0 <= gap.interval[1]
        winners += verdict(gap, gap.p, margin=0) in ("better", "worse")
    assert 0.93 <= scores / TRIALS <= 0.98
    assert 0.93 <= gaps / TRIALS <= 0.98
    assert winners / TRIALS <= 0.06


@pytest.mark.parametrize("luck", [0.002, 0.03])
def test_two_seeds_do_not_invent_winners(luck):
    random = np.random.default_rng(6)
    gaps = [difference(*networks(random, 2, 60, 2, luck)) for _ in range(TRIALS)]
    assert np.mean([gap.p < 0.05 for gap in gaps]) <= 0.06


@pytest.mark.parametrize(
    ("mean", "error", "groups", "repeated", "expected"),
    [
        (0.03, 0.005, 100, True, "better"),
        (-0.03, 0.005, 100, True, "worse"),
        (0.005, 0.001, 100, True, "within the margin"),
        (0.005, 0.02, 100, True, "inconclusive"),
        (0.0, 0.0, 10, True, "inconclusive"),  # a small test set must not read as a tie
        (0.3, 0.001, 100, False, "no verdict"),
        (0.3, 0.001, 4, True, "no verdict"),
    ],
)
def test_verdicts(mean, error, groups, repeated, expected):
    gap = Estimate(mean, error, 20, groups, repeated)
    assert verdict(gap, gap.p, margin=0.01) == expected


def test_a_clear_leader_always_ranks_first_and_twins_share_the_next_ranks():
    scores = np.random.default_rng(7).uniform(0.5, 0.7, (50, 3))
    shares = statistics.rank_shares([sample(scores), sample(scores + 0.2), sample(scores)])
    assert shares[1].tolist() == [1, 0, 0]
    assert shares[0] == pytest.approx([0, 0.5, 0.5], abs=0.06)


def test_the_resamples_are_the_same_on_every_machine():
    # Stored reports depend on this stream.
    assert estimate(sample(np.linspace(0.5, 0.9, 40)[:, None])).error == pytest.approx(0.01947979, abs=1e-8)
