"""The space in which debris is sought: integrals of motion, seen against a smooth galaxy."""

from dataclasses import dataclass

import numpy as np

from analysis.debris.distances import DistancePrior, fit_distance_prior
from analysis.debris.draws import Draws, Stars, draw_errors, relative_distance_error, take
from analysis.debris.numerics import BLOCK, hinges, length, normalise, resample
from analysis.debris.smooth import SmoothGalaxy, fit_smooth_galaxy
from analysis.debris.tilts import Layout, SmoothSample, StarSample, with_products
from analysis.orbits import circular_speed
from halocore.potentials import Potential, potential_energy
from halocore.sun import Sun
from halocore.threads import over_items

SMOOTH_FIT_STARS = 16_000
SMOOTH_FIT_NODES = 8
KNOT_QUANTILES = (0.001, 0.05, 0.3, 0.7, 0.93, 0.999)
COHERENCE, TOLERANCE = (0.35, 0.65), (0.3, 0.04)
"""The gain per member that is no evidence, against |mean L| / rms L."""
MOMENTUM_KNOTS = np.array([0, 0.6, 1.2, 1.8, 2.6, 4])
SAME_PLANE = 0.22
"""In radians."""
FARTHEST = 8.0
GENTLE = 0.3
"""The background may drift by this share of its dispersion, as with a slightly wrong solar motion."""


@dataclass(frozen=True)
class OrbitSpace:
    sun: Sun
    potential: Potential
    distances: DistancePrior
    galaxy: SmoothGalaxy
    scales: np.ndarray
    """The median and spread of E, and the typical L and speed."""
    energy_knots: np.ndarray
    radius_knots: np.ndarray
    finest_distance_error: float
    """Groups are known no more sharply than the catalogue's best stars, so no object counts as better."""

    layout = Layout(dimensions=3, angular=3, background_limits=(GENTLE,) * 9 + (6.0,) * 25)

    def features(self, position: np.ndarray, velocity: np.ndarray, disk: np.ndarray) -> np.ndarray:
        """(features, points), in the order of `layout`. The last is the probability of being in the disk."""
        middle, spread, typical_momentum, typical_speed = self.scales.tolist()
        radius, speed = length(position), length(velocity)
        energy = _depth(self.potential, position) + 0.5 * speed**2
        momentum = np.cross(position, velocity) / typical_momentum
        size, across = length(momentum), length(momentum[..., :2])
        # Far from the middle the scales turn logarithmic, so that distant and wild stars do not dominate.
        shrunk = np.minimum(2 * np.arcsinh(size / 2), FARTHEST)
        e = np.clip(2 * np.arcsinh((energy - middle) / (2 * spread)), -FARTHEST, FARTHEST)
        lz, lperp = momentum[..., 2] * shrunk / size, across * shrunk / size
        outward = np.einsum("...i,...i", position, velocity) / (radius * speed)
        azimuth = momentum[..., 0] / across, momentum[..., 1] / across
        of_groups = [*with_products([e, lz, lperp]), *azimuth, outward]

        # The background's: first the GENTLE ones, then those that any smooth halo may need. All are bounded.
        vx, vy, vz = np.moveaxis(3 * np.tanh(velocity / (3 * typical_speed)), -1, 0)
        around = momentum[..., 2] * typical_momentum / (3 * typical_speed * length(position[..., :2]))
        drifts = [vx, vy, vz, np.tanh(around) * 3, vx**2, vy**2, vz**2, vx * vz, outward]
        profiles = hinges(energy, self.energy_knots) + hinges(np.log(radius), self.radius_knots)
        profiles += hinges(shrunk, MOMENTUM_KNOTS)
        cusp, level = np.log(np.minimum(size, 4) + 0.03), np.tanh(e)
        anisotropy = [cusp, np.minimum(shrunk, 3) * level, level**2, outward**2]
        latitude = np.abs(position[..., 2]) / radius
        flattening = [
            (lz / shrunk) ** 2,
            *np.minimum([np.sqrt(lz**2 + 0.5), lperp], 3),
            latitude,
            latitude**2,
        ]
        return np.array([*of_groups, *drifts, *profiles, *anisotropy, *flattening, disk], np.float32)

    def _draws(self, stars: Stars, nodes: int) -> Draws:
        error = np.maximum(stars["distance_error"], self.finest_distance_error * stars["distance"])
        return draw_errors(stars | {"distance_error": error}, self.sun, nodes)

    def _weigh(self, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's log part in the likelihood of its star's motion, and its chance of being the disk's."""
        log_prior = draws.log_weight + self.distances.log_density(draws)
        log_density, disk = self.galaxy.evaluate(draws.position, draws.velocity)
        return log_prior - normalise(log_prior)[1] + draws.log_jacobian + log_density, disk

    def log_likelihood(self, stars: Stars, nodes: int) -> np.ndarray:
        """Of each star's motion under the smooth galaxy, per km/s (km/s/kpc)^2."""
        return normalise(self._weigh(self._draws(stars, nodes))[0])[1]

    def star_sample(self, stars: Stars, nodes: int) -> StarSample:
        draws = self._draws(stars, nodes)
        log_weight, disk = self._weigh(draws)
        features = np.empty((len(disk), self.layout.size, disk.shape[1]), np.float32)
        of_nodes = list(zip(draws.position, draws.velocity, disk, strict=True))
        for node, values in enumerate(over_items(lambda given: self.features(*given), of_nodes)):
            features[node] = values
        return StarSample(self.layout, features, log_weight - normalise(log_weight)[1])

    def smooth_sample(
        self, stars: Stars, sample: StarSample, count: int, rng: np.random.Generator
    ) -> SmoothSample:
        """Smooth stars at the places of the real ones."""
        places = self._draws(stars, len(sample.features)).position
        star, node = np.divmod(resample(np.exp(sample.log_weight).T, count), len(places))
        drawn, weights = [], []
        for position in np.array_split(places[node, star], 1 + count // BLOCK):
            velocity, weight, disk = self.galaxy.sample(position, rng)
            drawn.append((position, velocity, disk))
            weights.append(weight)
        blocks = list(over_items(lambda given: self.features(*given), drawn))
        return SmoothSample.anchored(blocks, np.concatenate(weights), sample)

    def is_disk(self, means: np.ndarray) -> bool:
        """Whether a tilt with these mean features is a wrinkle in the disk."""
        return bool(means[-1] > 0.5)

    def _mean_momentum(self, means: np.ndarray) -> np.ndarray:
        return np.append(means[2] * means[self.layout.angles][:2], means[1])

    def plane_distance(self, first: np.ndarray, second: np.ndarray) -> float:
        """Between two pieces that have kept their orbital planes. It is negative if they share one.

        A stream is spread widely in E and in the size of L, but not in the direction of L.
        """
        azimuths = first[self.layout.angles][:2], second[self.layout.angles][:2]
        kept = length(azimuths[0]) * length(azimuths[1])
        pole, other_pole = self._mean_momentum(first), self._mean_momentum(second)
        alike = np.exp((pole @ other_pole / length(pole) / length(other_pole) - 1) / SAME_PLANE**2)
        return float(min(kept, 2 * (kept - azimuths[0] @ azimuths[1])) - 2 * kept**3 * alike)

    def tolerance(self, means: np.ndarray) -> float:
        """A group with no common sense of rotation is like a smooth halo, so it must stand out more."""
        squares = self.layout.moments(means)[1]
        coherence = length(self._mean_momentum(means)) / np.sqrt(squares[1, 1] + squares[2, 2])
        return float(np.interp(coherence, COHERENCE, TOLERANCE))


def _depth(potential: Potential, position: np.ndarray) -> np.ndarray:
    """Shifted by a hair, since some potentials have no value at their very centre."""
    return potential_energy(potential, position.astype(float) + 1e-6).astype(np.float32)


def fit_orbit_space(stars: Stars, sun: Sun, potential: Potential) -> OrbitSpace:
    """The stars must come in random order, since the first few thousand speak for all."""
    draws = draw_errors(take(stars, slice(SMOOTH_FIT_STARS)), sun, SMOOTH_FIT_NODES)
    distances = fit_distance_prior(draws, sun)
    log_weight = draws.log_weight + distances.log_density(draws) + draws.log_jacobian
    speed = max(float(circular_speed(potential, sun.position)), 1.0)
    galaxy = fit_smooth_galaxy(draws.position, draws.velocity, log_weight, sun.distance, speed)

    position, velocity = sun.to_galactocentric(stars)
    energy = _depth(potential, position) + 0.5 * length(velocity) ** 2
    # Scales are the halo's, however many disk stars there are.
    halo = galaxy.evaluate(position, velocity)[1] < 0.5
    halo |= halo.sum() < 30
    low, middle, high = np.quantile(energy[halo], [0.16, 0.5, 0.84])
    momentum, speed = (np.median(length(part[halo])) for part in (np.cross(position, velocity), velocity))
    return OrbitSpace(
        sun,
        potential,
        distances,
        galaxy,
        np.array([middle, max((high - low) / 2, 1.0), max(momentum, 1.0), max(speed / 1.54, 1.0)]),
        np.quantile(energy[halo], KNOT_QUANTILES),
        np.quantile(np.log(length(position[halo])), KNOT_QUANTILES),
        float(np.quantile(relative_distance_error(stars), 0.01)),
    )
