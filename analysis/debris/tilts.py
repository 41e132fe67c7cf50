"""A population as a tilt of the smooth model: the smooth density times exp(coefficients . features).

The smooth model supplies what a Gaussian in the integrals of motion lacks: the survey's footprint, the
density of states and the edge at circular orbits. A tilt is normalised on a sample of smooth stars.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.debris.numerics import BLOCK, LOG_FLOOR, normalise, resample
from halocore.threads import over_blocks

SHARPEST = 0.015
"""The least width of a group, in units of the catalogue's."""
TIGHTEST_ANGLE = 400.0
CURVATURE_POINTS = 1200
ANCHOR = 0.01
"""The weight of the stars' own draws in a smooth sample."""
_THREAD_BLOCK = 200_000
"""Values that one thread normalises at a time."""


def with_products(coordinates: list[np.ndarray]) -> list[np.ndarray]:
    pairs = zip(*np.triu_indices(len(coordinates)), strict=True)
    return coordinates + [coordinates[i] * coordinates[j] for i, j in pairs]


@dataclass(frozen=True)
class Layout:
    """The order of the features: coordinates, their products, angular terms, then the background's own."""

    dimensions: int
    angular: int
    background_limits: tuple[float, ...]
    """The largest size of each of the background's coefficients."""

    @property
    def products(self) -> slice:
        return slice(self.dimensions, self.dimensions * (self.dimensions + 3) // 2)

    @property
    def angles(self) -> slice:
        return slice(self.products.stop, self.group_size)

    @property
    def group_size(self) -> int:
        return self.products.stop + self.angular

    @property
    def size(self) -> int:
        return self.group_size + len(self.background_limits)

    @cached_property
    def _upper(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The products' places in a precision matrix, and the factor from an entry to a coefficient."""
        rows, columns = np.triu_indices(self.dimensions)
        return (rows, columns), np.where(rows == columns, -0.5, -1.0)

    def exponents(self, coefficients: np.ndarray, features: np.ndarray) -> np.ndarray:
        """coefficients @ (..., features, points), given that only the first tilt may be the background."""
        single, size = coefficients.astype(np.float32), self.group_size
        values = single[:, :size] @ features[..., :size, :]
        values[..., :1, :] += single[:1, size:] @ features[..., size:, :]
        return values

    def precision(self, coefficients: np.ndarray) -> np.ndarray:
        (rows, columns), factor = self._upper
        matrix = np.empty((self.dimensions, self.dimensions))
        matrix[rows, columns] = matrix[columns, rows] = coefficients[self.products] / factor
        return matrix

    def moments(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates' first and second moments, from the mean features."""
        rows, columns = self._upper[0]
        squares = np.empty((self.dimensions, self.dimensions))
        squares[rows, columns] = squares[columns, rows] = means[self.products]
        return means[: self.dimensions], squares

    def gaussian(self, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """The coefficients of a Gaussian in the coordinates."""
        precision = np.linalg.inv(covariance + SHARPEST**2 * np.eye(self.dimensions))
        coefficients = np.zeros(self.size)
        coefficients[: self.dimensions] = precision @ mean
        coefficients[self.products] = precision[self._upper[0]] * self._upper[1]
        return coefficients

    def confine_group(self, coefficients: np.ndarray) -> np.ndarray:
        """The nearest tilt with a single peak that is not too sharp."""
        values, vectors = np.linalg.eigh(self.precision(coefficients))
        confined, allowed = coefficients.copy(), np.clip(values, 0, SHARPEST**-2)
        if (allowed != values).any():
            confined[self.products] = (vectors * allowed @ vectors.T)[self._upper[0]] * self._upper[1]
        confined[self.angles] = np.clip(confined[self.angles], -TIGHTEST_ANGLE, TIGHTEST_ANGLE)
        return confined

    def confine_background(self, coefficients: np.ndarray) -> np.ndarray:
        limits = np.array(self.background_limits)
        return np.clip(coefficients, -limits, limits)


@dataclass(frozen=True)
class StarSample:
    """The stars' draws."""

    layout: Layout
    features: np.ndarray
    """(draws, features, stars)."""
    log_weight: np.ndarray
    """(draws, stars): the posterior under the smooth model."""

    def __len__(self) -> int:
        return self.features.shape[2]


@dataclass(frozen=True)
class SmoothSample:
    """Stars drawn from the smooth model."""

    layout: Layout
    features: np.ndarray
    """(features, points)."""
    log_weight: np.ndarray
    """Their exponentials sum to one."""

    @classmethod
    def anchored(cls, blocks: list[np.ndarray], weights: np.ndarray, stars: StarSample) -> "SmoothSample":
        """With the stars' own draws mixed in lightly, so that no tilt can hide in a gap of the sample."""
        of_stars = stars.log_weight.ravel() + np.log(ANCHOR / len(stars))
        of_sample = np.log(np.maximum(weights / weights.sum() * (1 - ANCHOR), 1e-20))
        log_weight = np.concatenate([of_sample, of_stars], dtype=np.float32)
        return cls(stars.layout, np.hstack([*blocks, *stars.features], dtype=np.float32), log_weight)

    def _over_exponents(
        self, coefficients: np.ndarray, use: Callable[[np.ndarray], np.ndarray]
    ) -> list[np.ndarray]:
        def of_block(points: slice) -> np.ndarray:
            exponents = self.layout.exponents(coefficients, self.features[:, points])
            exponents += self.log_weight[points]
            return use(exponents)

        return list(over_blocks(of_block, len(self.log_weight), BLOCK))

    def log_norms(self, coefficients: np.ndarray) -> np.ndarray:
        parts = self._over_exponents(coefficients, lambda exponents: normalise(exponents, axis=1)[1])
        return normalise(np.array(parts, float))[1]

    def thinned(self, coefficients: np.ndarray, log_norms: np.ndarray, counts: np.ndarray) -> "SmoothSample":
        """A much smaller sample that stands for this one, with about `counts` points under each tilt."""
        shift, wanted = log_norms.astype(np.float32)[:, None], counts.astype(np.float32)
        rates = self._over_exponents(
            coefficients, lambda exponents: wanted @ np.exp(np.maximum(exponents - shift, LOG_FLOOR))
        )
        chance = np.minimum(np.concatenate(rates), 1)
        kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chance, dtype=float) + 0.5), prepend=0))
        return SmoothSample(
            self.layout, self.features.take(kept, axis=1), self.log_weight[kept] - np.log(chance[kept])
        )

    def tilted(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each tilt's weights on the sample, and the logarithm of its norm."""
        weights = self.layout.exponents(coefficients, self.features)

        def normalise_in_place(tilts: slice) -> np.ndarray:
            weights[tilts], log_norms = normalise(weights[tilts] + self.log_weight, axis=1)
            return log_norms

        step = max(_THREAD_BLOCK // len(self.log_weight), 1)
        return weights, np.concatenate([weights[:0, 0], *over_blocks(normalise_in_place, len(weights), step)])

    def newton_step(
        self, coefficients: np.ndarray, weights: np.ndarray, gap: np.ndarray, ridge: float | None
    ) -> np.ndarray:
        """The change in one tilt that closes the gap between its mean features and its stars'.

        Only the background has a `ridge`, the curvature that its prior adds.
        """
        layout = self.layout
        own = slice(layout.group_size) if ridge is None else slice(layout.group_size, None)
        confine = layout.confine_group if ridge is None else layout.confine_background
        curvature = np.cov(self.features[own].take(resample(weights, CURVATURE_POINTS), axis=1))
        curvature += np.diag(1e-7 * curvature.diagonal() + (ridge or 1e-9))
        start, gap = coefficients[own], gap[own]
        step, held = np.zeros(len(start)), np.zeros(len(start), bool)
        for _ in range(3):  # what meets a limit stays there, and the rest is solved again
            free = ~held
            pull = gap[free] - curvature[np.ix_(free, held)] @ step[held]
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], pull)
            proposed = start + step
            confined = confine(proposed)
            if (confined == proposed).all():
                break
            held |= confined != proposed
            step = confined - start
        full = np.zeros_like(coefficients)
        full[own] = step / np.sqrt(np.maximum(1.0, step @ curvature @ step))
        return full
