import numpy as np
import pytest
from astropy.table import QTable, Table, vstack
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, f1_score
from threadpoolctl import threadpool_limits

from analysis.debris import DebrisFinder
from halocore.columns import CARTESIAN
from halocore.errors import InputError
from halocore.potentials import integrals_of_motion, resolve_potential
from halocore.sun import Sun


def test_a_stream_and_a_satellite_are_found_through_the_errors(catalogue, fitted):
    assert fitted.bound_.tolist() == [False, True]
    assert f1_score(catalogue["part"] == 1, fitted.labels_ == 0) > 0.85
    assert f1_score(catalogue["part"] == 2, fitted.labels_ == 1) > 0.97
    assert fitted.significances_.min() > 8


def test_probabilities_add_up_to_the_true_number_of_members(catalogue, fitted):
    probabilities = fitted.predict_proba(catalogue)
    assert probabilities.sum(axis=0) == pytest.approx([150, 50], rel=0.12)
    members = np.flatnonzero(fitted.labels_ >= 0)
    assert fitted.probabilities_[members] == pytest.approx(probabilities[members, fitted.labels_[members]])
    assert np.all(fitted.probabilities_[fitted.labels_ < 0] == 0)


def test_row_order_repeats_and_threads_change_nothing(catalogue, fitted, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    rows = np.random.default_rng(0).permutation(np.r_[: len(catalogue), :300, :100])
    with threadpool_limits(2):
        again = clone(fitted).fit(catalogue[rows])
    np.testing.assert_array_equal(again.probabilities_, fitted.probabilities_[rows])
    np.testing.assert_array_equal(again.labels_, fitted.labels_[rows])


def test_the_seed_hardly_matters(catalogue, fitted):
    assert adjusted_rand_score(DebrisFinder(seed=5).fit(catalogue).labels_, fitted.labels_) > 0.97


def test_a_restored_finder_places_new_objects_alike(fitted, galaxy, tmp_path):
    objects = galaxy.observe(galaxy.smooth(40), galaxy.stream(40), galaxy.satellite(10), error=0.1)
    np.savez(tmp_path / "state.npz", **fitted.state())
    restored = DebrisFinder.from_state(dict(np.load(tmp_path / "state.npz", allow_pickle=False)))
    probabilities = restored.predict_proba(objects)
    np.testing.assert_array_equal(probabilities, fitted.predict_proba(objects))
    means = [probabilities[objects["part"] == part].mean(axis=0) for part in range(3)]
    np.testing.assert_allclose(means, [[0, 0], [1, 0], [0, 1]], atol=0.15)


def test_a_later_state_is_refused(fitted):
    with pytest.raises(InputError, match="later halosift"):
        DebrisFinder.from_state(fitted.state() | {"version": 2})


def test_units_are_converted_and_missing_rows_belong_nowhere(catalogue, fitted):
    objects = Table(catalogue[-60:], masked=True)
    objects["distance"] = objects["distance"] * 1000
    objects["distance"].unit = "pc"
    objects["pmra"].mask[-1] = True
    expected = fitted.predict_proba(catalogue[-60:])
    expected[-1] = 0
    np.testing.assert_allclose(fitted.predict_proba(QTable(objects)), expected, atol=1e-3)
    assert fitted.predict_proba(catalogue[:0]).shape == (0, 2)


@pytest.mark.parametrize("kind", ["radial", "footprint", "disk", "pencil beam"])
def test_a_smooth_galaxy_has_no_group(galaxy, kind):
    parts = {
        "radial": [galaxy.smooth(1500, radial=180, across=50)],
        "footprint": [galaxy.smooth(4000)],
        "disk": [galaxy.smooth(500), galaxy.disk(1500)],
        "pencil beam": [galaxy.smooth(1000), (galaxy.satellite(200)[0], galaxy.smooth(200, 110, 110)[1])],
    }
    stars = galaxy.observe(*parts[kind])
    if kind == "footprint":
        stars = stars[(stars["dec"] > -5) & (stars["ra"] % 60 < 45)]
    assert np.all(DebrisFinder().fit(stars).labels_ == -1)


def test_exact_cartesian_stars_with_wild_and_missing_rows(galaxy):
    stars = Table(
        np.hstack(np.concatenate([galaxy.stream(100), galaxy.smooth(800)], axis=1)), names=CARTESIAN
    )
    odd = [[0] * 6, [0, 0, 5, 0, 0, 100], [9, 0, 0, 3e4, 0, 0], [1e6, 0, 0, 0, 1e6, 0], [np.nan] * 6]
    labels = DebrisFinder().fit(vstack([stars, Table(np.array(odd), names=CARTESIAN)])).labels_
    assert f1_score(np.arange(905) < 100, labels == 0) > 0.95
    assert labels[900:].tolist() == [-1] * 5


def test_missing_errors_are_taken_as_typical(catalogue, fitted):
    patchy = catalogue.copy()
    for name in ("distance_error", "pmra_error", "radial_velocity_error"):
        patchy[name][::3] = np.nan
    np.testing.assert_allclose(fitted.predict_proba(patchy), fitted.predict_proba(catalogue), atol=1e-3)


def test_metallicity_sharpens_membership_but_not_significance(catalogue, fitted):
    stars = catalogue.copy()
    stars["fe_h"] = np.random.default_rng(0).normal(np.where(stars["part"] == 1, -2.3, -1.2), 0.2)
    stars["fe_h"][::10] = np.nan
    finder, truth = DebrisFinder().fit(stars), stars["part"] == 1
    assert np.sum(truth != (finder.labels_ == 0)) < 0.6 * np.sum(truth != (fitted.labels_ == 0))
    assert finder.significances_ == pytest.approx(fitted.significances_, rel=0.05)


def test_a_catalogue_of_one_cluster_is_one_group(galaxy):
    assert np.mean(DebrisFinder().fit(galaxy.observe(galaxy.satellite(80))).labels_ == 0) > 0.95


@pytest.mark.parametrize("count", [0, 1, 49, 50])
def test_a_handful_of_stars_has_no_group(catalogue, count):
    finder = DebrisFinder().fit(catalogue[:count])
    assert finder.labels_.tolist() == [-1] * count
    assert DebrisFinder.from_state(finder.state()).predict_proba(catalogue[:3]).shape == (3, 0)


def test_blobs_in_a_plain_array():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [300, 200, 100])
    points = np.array([[0, 0, 0], [9, 2, 0], [3, 9, 5]])[truth] + rng.normal(size=(600, 3))
    points = np.column_stack([points * (1, 1e4, 1e-3), np.ones(600)])
    finder = DebrisFinder().fit(points)
    assert np.mean(finder.labels_ == truth) > 0.9
    assert np.all((finder.labels_ == truth) | (finder.labels_ == -1))
    assert DebrisFinder.from_state(finder.state()).predict_proba(points[[0, -1]]).argmax(axis=1).tolist() == [
        0,
        2,
    ]


@pytest.mark.parametrize(
    ("draw", "features"), [("normal", 4), ("uniform", 2), ("laplace", 1), ("lognormal", 3), ("uniform", 1)]
)
def test_one_hill_in_a_plain_array_is_no_group(draw, features):
    points = getattr(np.random.default_rng(0), draw)(size=(10_000, features))
    assert np.all(DebrisFinder().fit_predict(points) == -1)


def test_a_smooth_halo_as_a_plain_array_is_no_group(galaxy):
    phase = Sun().to_galactocentric(galaxy.observe(galaxy.smooth(3000)))
    integrals = integrals_of_motion(resolve_potential("milky-way"), *phase)
    assert np.all(DebrisFinder().fit_predict(np.column_stack(list(integrals.values()))) == -1)


@pytest.mark.parametrize("place", [0.3, 1.8])
def test_a_clump_on_a_hill_is_the_only_group(place):
    rng = np.random.default_rng(0)
    labels = DebrisFinder().fit_predict(np.r_[rng.normal(place, 0.05, (100, 3)), rng.normal(size=(2000, 3))])
    assert f1_score(np.arange(2100) < 100, labels >= 0) > 0.9


def test_debris_is_found_behind_a_disk(galaxy):
    stars = galaxy.observe(galaxy.stream(100), galaxy.smooth(400), galaxy.disk(2000))
    assert f1_score(stars["part"] == 0, DebrisFinder().fit_predict(stars) >= 0) > 0.85


def test_bad_input_is_named(catalogue, fitted):
    with pytest.raises(InputError, match="needs the columns"):
        DebrisFinder().fit(catalogue["ra", "dec"])
    with pytest.raises(InputError, match="as a table"):
        fitted.predict_proba(np.zeros((3, 4)))
