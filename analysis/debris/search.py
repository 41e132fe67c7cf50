"""Grow the mixture: propose tilts where stars outnumber the model, refine them all, and keep the needed."""

import numpy as np
from scipy.spatial import KDTree

from analysis.debris.mixture import Mixture, prune, refine
from analysis.debris.numerics import LOG_FLOOR, pick_draws, resample
from analysis.debris.tilts import Layout, SmoothSample, StarSample
from halocore.progress import Progress
from halocore.threads import over_blocks

ROUNDS = 8
NEWCOMERS = 6
CENTRES = 120
NEIGHBOURS = (12, 40, 150, 600)
PICKS = 3
"""Draws of each star on which proposals are ranked."""
GAIN_PER_PARAMETER = 2.0
ANGLE_WEIGHT = 0.3


def search_sequence() -> np.random.Generator:
    """The search always takes the same pseudo-random numbers, so that one catalogue has one answer.

    It is a stream that no seed gives, since the seed draws the independent sample that judges the groups.
    """
    return np.random.default_rng(np.random.SeedSequence(0, spawn_key=(1,)))


def grow_mixture(
    mixture: Mixture,
    stars: StarSample,
    judge: StarSample,
    smooth: SmoothSample,
    rng: np.random.Generator,
    progress: Progress,
) -> Mixture:
    """`judge` holds other draws of the same stars, on which a tilt gains nothing by fitting single draws."""
    barren = 0
    for done in range(ROUNDS):
        progress("Searching for groups", done, ROUNDS)
        before = len(mixture)
        mixture = refine(_with_newcomers(mixture, stars, smooth, rng), stars, smooth, 2)
        mixture = prune(mixture, judge, GAIN_PER_PARAMETER * smooth.layout.group_size)
        barren += len(mixture) <= before
        if barren == 2:
            break
    mixture = refine(mixture, stars, smooth, 1)
    progress("Searching for groups", ROUNDS, ROUNDS)
    return mixture


def _with_newcomers(
    mixture: Mixture, stars: StarSample, smooth: SmoothSample, rng: np.random.Generator
) -> Mixture:
    layout, size = smooth.layout, smooth.layout.group_size
    posterior = np.hstack(mixture.over_draws(stars, lambda _, values: mixture.shares @ values))
    picks = rng.permuted(pick_draws(posterior, min(PICKS, len(posterior)), rng), axis=0)
    seen = stars.features[picks, :size, np.arange(len(stars))]
    thinned = smooth.thinned(mixture.coefficients, mixture.log_norms, 8 * len(stars) * mixture.shares)
    weights = mixture.shares.astype(np.float32) @ thinned.tilted(mixture.coefficients)[0]
    expected = thinned.features[:size, resample(weights, 4 * len(stars))].T

    proposals = np.vstack(
        [_proposals(seen[0], expected, layout, weight, rng) for weight in (0, ANGLE_WEIGHT)]
    )
    chosen, excess = _most_promising(proposals[:, :size].astype(np.float32), seen, expected)
    coefficients = np.vstack([mixture.coefficients, proposals[chosen]])
    shares = np.concatenate([mixture.shares, 2 * excess / len(stars)])
    return Mixture(coefficients, smooth.log_norms(coefficients), shares / shares.sum())


def _proposals(
    seen: np.ndarray, expected: np.ndarray, layout: Layout, angle_weight: float, rng: np.random.Generator
) -> np.ndarray:
    """Tilts shaped like the neighbourhoods, small and large, of stars in crowded places."""

    def located(features: np.ndarray) -> np.ndarray:
        angles = [angle_weight * features[:, layout.angles]] if angle_weight else []
        return np.hstack([features[:, : layout.dimensions], *angles])

    points = located(seen)
    tree, sizes = KDTree(points), [size for size in NEIGHBOURS if size <= len(points)]
    probes = rng.permutation(points)[: max(3000, len(points) // 5)]
    due = KDTree(located(expected), balanced_tree=False).query(probes, [24], eps=1)[0]
    ranked = np.argsort((tree.query(probes, [sizes[0]], eps=1)[0] / (due + 1e-3))[:, 0], kind="stable")
    ranks = np.unique((len(probes) * rng.random(CENTRES) ** 3).astype(int))
    proposals = []
    for neighbours in tree.query(probes[ranked[ranks]], sizes[-1])[1]:
        for size in rng.permutation(sizes)[:2]:
            proposals.append(_shaped_like(seen[neighbours[:size]].astype(float), layout, angle_weight > 0))
    return np.array(proposals)


def _shaped_like(near: np.ndarray, layout: Layout, with_azimuth: bool) -> np.ndarray:
    coordinates, azimuths = near[:, : layout.dimensions], near[:, layout.angles][:, :2]
    covariance = np.cov(coordinates.T)
    tilt = layout.gaussian(coordinates.mean(axis=0), covariance + 0.15 * np.diag(covariance.diagonal()))
    if with_azimuth:
        tilt[layout.angles][:2] = azimuths.mean(axis=0) / (azimuths.var(axis=0).sum() + 0.01)
    return tilt


def _most_promising(
    proposals: np.ndarray, seen: np.ndarray, expected: np.ndarray
) -> tuple[list[int], np.ndarray]:
    """Those with the most significant excess of stars, unlike each other, and that excess."""
    excess = np.empty(len(proposals))
    everyone = seen.reshape(-1, seen.shape[2])

    def heights(rows: slice | int, features: np.ndarray, peak: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(proposals[rows] @ features.T - peak, LOG_FLOOR / 2, 0))

    peaks = np.empty((len(proposals), 1), np.float32)

    def rate(rows: slice) -> np.ndarray:
        peaks[rows, 0] = (proposals[rows] @ everyone.T).max(axis=1)
        each_star = heights(rows, everyone, peaks[rows]).reshape(-1, *seen.shape[:2]).mean(axis=1)
        found, due = each_star.sum(axis=1), heights(rows, expected, peaks[rows]).mean(axis=1) * seen.shape[1]
        excess[rows] = found - due
        variance = np.sum(each_star**2, axis=1) * (found + 2 * due) / (3 * found)
        return excess[rows] / np.sqrt(variance + 0.3)

    scores = np.concatenate(list(over_blocks(rate, len(proposals), 16)))

    chosen: list[int] = []
    shapes: list[np.ndarray] = []
    for row in np.argsort(-scores, kind="stable")[: np.sum(scores > 2)]:
        shape = np.sqrt(heights(row, everyone, peaks[row]))
        shape /= np.linalg.norm(shape)
        if all(shape @ other < 0.3 for other in shapes):
            chosen.append(row)
            shapes.append(shape)
        if len(chosen) == NEWCOMERS:
            break
    return chosen, excess[chosen]
