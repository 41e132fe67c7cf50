import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from chemtag.false_alarms import false_alarm_rates, rates_above
from chemtag.injection import Clusters, half_detected_size, run_trials
from chemtag.kernel_sums import fit_clump
from chemtag.likelihood import LikelihoodSearch
from chemtag.mixture import Mixture, MixtureFit
from chemtag.outliers import density_outliers, smoothed_density
from chemtag.ting import SphereSearch
from halocore import threads

AXES = np.array([8, 3, 2.2, 1.7, 1.5, 1.3, 1.2, 1.1, 1, 1])
PLACE = np.array([6, -3, 2, 1, 0, 0, 0, 0, 0, 0])


def gaussian(count, seed, centre=0, widths=1):
    return (centre + widths * np.random.default_rng(seed).standard_normal((count, 10))).astype(np.float32)


def searched(*parts):
    return LikelihoodSearch(
        np.concatenate([gaussian(2000, 0, widths=AXES), *parts]), np.random.default_rng(0)
    )


@pytest.fixture(scope="module")
def smooth():
    return searched()


def test_the_mixture_matches_scipy_and_scikit_learn():
    stars = np.concatenate([gaussian(1500, 1, widths=AXES), gaussian(700, 2, PLACE, 1.5)]).astype(float)
    start = Mixture(np.ones(2), stars[[0, -1]], np.tile(9 * np.eye(10), (2, 1, 1)))
    ours = MixtureFit(stars, prior_stars=0).improve(start, 60)
    theirs = GaussianMixture(2, means_init=ours.means, tol=1e-8, random_state=0).fit(stars)
    assert ours.counts / 2200 == pytest.approx(theirs.weights_, abs=1e-3)
    assert ours.covariances == pytest.approx(theirs.covariances_, abs=0.02)
    parts = zip(ours.counts, ours.means, ours.covariances, strict=True)
    density = sum(count * multivariate_normal(mean, shape).pdf(stars) for count, mean, shape in parts)
    assert ours.log_density(stars) == pytest.approx(np.log(density * (2 * np.pi) ** 5), abs=1e-4)


def test_the_density_is_the_direct_sum_and_its_lowest_are_the_outliers():
    stars = gaussian(1200, 3, widths=AXES)
    direct = np.exp(-cdist(stars, stars, "sqeuclidean") / 2).sum(axis=1)
    assert smoothed_density(stars) == pytest.approx(direct, rel=1e-5)
    assert np.array_equal(np.flatnonzero(density_outliers(stars, 0.07)), np.sort(direct.argsort()[:84]))


def test_a_clump_reaches_the_maximum_that_a_general_optimiser_finds():
    stars = np.concatenate([gaussian(2000, 0, widths=AXES), gaussian(40, 4, PLACE)])
    rarity = AXES.prod() / 2000 * np.exp(np.square(stars / AXES).sum(axis=1) / 2)

    def loss(guess):
        kernel = np.exp(-np.square(stars - guess[1:]).sum(axis=1) / 2)
        return guess[0] - np.log1p(abs(guess[0]) * kernel * rarity).sum()

    best, centre = minimize(loss, np.append(40, PLACE)), stars[-1].copy()
    ratio, size = fit_clump(np.ascontiguousarray(stars.T), rarity.astype(np.float32), 0, 2040, centre, 16)
    assert (ratio, size) == pytest.approx((-best.fun, best.x[0]), rel=1e-3)
    assert centre == pytest.approx(best.x[1:], abs=0.01)


@pytest.mark.parametrize("size", [40, 150, 1000])
def test_a_real_cluster_scores_as_it_would_injected_and_is_not_absorbed(smooth, size):
    cluster = gaussian(size, size, PLACE)
    fresh = searched(cluster)
    assert fresh.baseline == pytest.approx(smooth.score(cluster)[1][0], rel=0.12)
    assert fresh.baseline > smooth.baseline
    assert fresh.clumps.sizes[0] == pytest.approx(size, rel=0.2)
    members = np.flatnonzero(fresh.clumps.label == 0)
    assert (members >= 2000).mean() == pytest.approx(
        fresh.clumps.probability[members].mean(), abs=1.2 / size**0.5
    )
    assert (members >= 2000).sum() > 0.6 * size
    assert (fresh.significance[members] == fresh.baseline).all()


def test_more_clusters_than_one_round_takes_are_all_found():
    centres = gaussian(50, 5, widths=1.5 * AXES)
    found = searched(*(gaussian(25, 10 + k, centre) for k, centre in enumerate(centres))).clumps.centres
    assert (cdist(centres, found).min(axis=1) < 1.5).sum() >= 48


def test_a_few_stars_added_to_the_strongest_clump_are_no_detection():
    search = searched(gaussian(60, 6, PLACE))
    assert search.score(gaussian(5, 7, PLACE))[1][0] < search.baseline / 3


def test_it_detects_far_lighter_clusters_than_the_paper(smooth):
    clusters, paper = Clusters(smooth.population), SphereSearch(gaussian(2000, 0, widths=AXES))
    ours, theirs = (
        half_detected_size(run_trials(search, clusters, 60, 0, (1.0,)).detected[:, 0].mean(axis=0))
        for search in (smooth, paper)
    )
    assert theirs > 2 * ours


def test_false_alarms_are_common_for_noise_and_rare_for_a_cluster():
    rates = false_alarm_rates(searched(gaussian(40, 8, PLACE)), outlier_share=0, seed=0)
    assert rates[0] < 1e-3 and 0.05 < rates[1] < 10 and (np.diff(rates) >= 0).all()


def test_false_alarm_rates_follow_a_known_exponential_tail():
    false = -2 * np.log((np.arange(400) + 0.5) / 400)
    ratios = np.array([2.0, 6.0, 10.0])
    assert rates_above(ratios, false) == pytest.approx(400 * np.exp(-ratios / 2), rel=0.15)


def test_an_extrapolated_false_alarm_rate_is_reached_as_often_as_it_says():
    rng, grid = np.random.default_rng(0), np.linspace(0, 100, 2000)
    thresholds = [grid[np.argmax(rates_above(grid, rng.exponential(3, 400)) < 0.01)] for _ in range(2000)]
    assert np.mean(400 * np.exp(-np.array(thresholds) / 3)) == pytest.approx(0.01, rel=0.25)


def test_the_search_does_not_depend_on_the_threads(monkeypatch):
    more = gaussian(3000, 9, widths=AXES)
    monkeypatch.setattr(threads.numba.config, "NUMBA_NUM_THREADS", 1)
    one = searched(more).significance
    monkeypatch.setattr(threads.numba.config, "NUMBA_NUM_THREADS", 3)
    assert np.array_equal(searched(more).significance, one)


def test_clusters_hide_where_the_survey_is_crowded(smooth):
    trials = run_trials(smooth, Clusters(smooth.population), 60, 0, (1.0,))
    assert trials.detected[trials.crowding < 30].mean() > trials.detected[trials.crowding > 70].mean() + 0.05
