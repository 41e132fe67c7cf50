"""A mixture of tilts, fitted through the stars' errors by expectation-maximisation.

The first is the background.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from analysis.debris.numerics import BLOCK, LOG_FLOOR
from analysis.debris.tilts import SmoothSample, StarSample
from halocore.threads import over_blocks, over_items

T = TypeVar("T")

STEPS = 6
BACKGROUND_PRIOR = 1.0
"""The width of a Gaussian prior on its coefficients, without which it runs wild on few stars."""
FEWEST_POINTS = 40
"""A tilt that rests on fewer points of the smooth sample is fitting their noise."""


@dataclass(frozen=True)
class Mixture:
    coefficients: np.ndarray
    log_norms: np.ndarray
    shares: np.ndarray

    def __len__(self) -> int:
        return len(self.shares)

    def select(self, rows: np.ndarray, shares: np.ndarray) -> "Mixture":
        return Mixture(self.coefficients[rows], self.log_norms[rows], shares / shares.sum())

    def normalised(self, smooth: SmoothSample) -> "Mixture":
        return Mixture(self.coefficients, smooth.log_norms(self.coefficients), self.shares)

    def over_draws(self, stars: StarSample, use: Callable[[slice, np.ndarray], T]) -> list[T]:
        """`use` each block's rows, and its draws' weights times each tilt: (draws, tilts, stars)."""
        log_norms = self.log_norms.astype(np.float32)

        def of_block(rows: slice) -> T:
            values = stars.layout.exponents(self.coefficients, stars.features[:, :, rows])
            values -= log_norms[:, None]
            values += stars.log_weight[:, None, rows]
            return use(rows, np.exp(np.clip(values, LOG_FLOOR, 20, out=values), out=values))

        return list(over_blocks(of_block, len(stars), BLOCK // len(stars.features)))

    def background_features(self, stars: StarSample) -> np.ndarray:
        """(its own features, stars): each star's expected values if it belongs to the background."""

        def expected(rows: slice, values: np.ndarray) -> np.ndarray:
            features = stars.features[:, stars.layout.group_size :, rows]
            return np.einsum("sn,sfn->fn", values[:, 0], features) / values.sum(axis=0)

        return np.hstack(self.select(np.array([0]), np.ones(1)).over_draws(stars, expected))

    def ratios(self, stars: StarSample) -> np.ndarray:
        """(tilts, stars): how much likelier each star's measurements are than under the smooth model."""
        return np.hstack(self.over_draws(stars, lambda _, values: values.sum(axis=0))).astype(float)


def memberships(shares: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    return shares[:, None] * ratios / (shares @ ratios)


def best_shares(shares: np.ndarray, ratios: np.ndarray, steps: int = 12) -> np.ndarray:
    for _ in range(steps):
        shares = shares * (ratios @ (1 / (shares @ ratios))) / ratios.shape[1]
    return np.maximum(shares, 1e-9)


def expectation(mixture: Mixture, stars: StarSample) -> tuple[np.ndarray, np.ndarray]:
    """The ratios, and the mean features of each tilt's stars."""
    ratios = np.empty((len(mixture), len(stars)))

    def feature_sums(rows: slice, values: np.ndarray) -> np.ndarray:
        ratios[:, rows] = values.sum(axis=0)
        values *= (1 / (mixture.shares @ ratios[:, rows])).astype(np.float32)
        return (values @ stars.features[:, :, rows].transpose(0, 2, 1)).sum(axis=0)

    sums = np.sum(mixture.over_draws(stars, feature_sums), axis=0, dtype=float)
    return ratios, sums / (ratios @ (1 / (mixture.shares @ ratios)))[:, None]


def refine(mixture: Mixture, stars: StarSample, smooth: SmoothSample, rounds: int) -> Mixture:
    """Climb on a thinned smooth sample, drawn again as the tilts move; the norms come from the whole."""
    for _ in range(rounds):
        thinned = smooth.thinned(
            mixture.coefficients, mixture.log_norms, 1000 + 3 * len(stars) * mixture.shares
        )
        coefficients, shares = _climb(mixture, stars, thinned)
        log_norms = smooth.log_norms(coefficients)
        # A tilt may have grown where the thinned sample has no points to tell of it.
        escaped = log_norms > thinned.log_norms(coefficients) + 1
        coefficients[escaped], log_norms[escaped] = mixture.coefficients[escaped], mixture.log_norms[escaped]
        mixture = Mixture(coefficients, log_norms, shares)
    return mixture


def _effective_points(weights: np.ndarray) -> np.ndarray:
    return 1 / np.einsum("kn,kn->k", weights, weights)


def _climb(mixture: Mixture, stars: StarSample, smooth: SmoothSample) -> tuple[np.ndarray, np.ndarray]:
    """Each step raises the likelihood: a Newton step that would lower it is cut short, or not taken."""
    coefficients, shares = mixture.coefficients.copy(), mixture.shares
    weights, log_norms = smooth.tilted(coefficients)
    for _ in range(STEPS):
        ratios, means = expectation(Mixture(coefficients, log_norms, shares), stars)
        shares = best_shares(shares, ratios, steps=2)
        ridge = BACKGROUND_PRIOR**-2 / max(shares[0] * len(stars), 1)
        means[0] -= ridge * coefficients[0]
        gaps = means - weights @ smooth.features.T
        waiting = np.arange(len(shares))
        moves = np.array(
            [smooth.newton_step(coefficients[k], weights[k], gaps[k], None if k else ridge) for k in waiting]
        )
        for stride in (1, 0.3, 0.1):
            trial = coefficients[waiting] + stride * moves[waiting]
            trial_weights, trial_norms = smooth.tilted(trial)
            better = stride * np.sum(moves * means, axis=1)[waiting] > trial_norms - log_norms[waiting] - 1e-4
            better &= _effective_points(trial_weights) >= np.minimum(
                _effective_points(weights[waiting]), FEWEST_POINTS
            )
            done, waiting = waiting[better], waiting[~better]
            coefficients[done], weights[done] = trial[better], trial_weights[better]
            log_norms[done] = trial_norms[better]
    return coefficients, shares


def gain_from(rows: np.ndarray | list[int], shares: np.ndarray, ratios: np.ndarray) -> float:
    """The log likelihood that is lost when the other tilts must take over from these."""
    others = shares.copy()
    others[0] += others[rows].sum() / 2
    others[rows] = 0
    others = best_shares(others, ratios)
    others[rows] = 0
    return float(np.log((shares @ ratios) / (others @ ratios)).sum())


def prune(mixture: Mixture, stars: StarSample, least_gain: float) -> Mixture:
    """Drop the weakest tilt until all that remain are needed."""
    ratios, kept = mixture.ratios(stars), np.ones(len(mixture), bool)
    shares = best_shares(mixture.shares, ratios)
    rows = range(1, len(mixture))
    gains = dict(zip(rows, over_items(lambda row: gain_from([row], shares, ratios), rows), strict=True))
    for row in sorted((row for row in gains if gains[row] < least_gain), key=gains.__getitem__):
        if gain_from([int(kept[:row].sum())], shares[kept], ratios[kept]) < least_gain:
            kept[row] = False
            shares[0] += shares[row] / 2
            shares[kept] = best_shares(shares[kept], ratios[kept])
    return mixture.select(kept, shares[kept])
