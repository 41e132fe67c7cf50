"""The smooth galaxy: the distribution of velocities at a given place, which no footprint can alter.

A mixture of Gaussians in (v_r, v_theta, v_phi), whose shares and widths vary gently with position: three
for a halo that may rotate slowly, one for wild measurements, and three for a disk.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from analysis.debris.numerics import length, normalise
from halocore.threads import over_blocks, over_items

HALO, WILD, DISK = slice(0, 3), 3, slice(4, 7)
PARTS = 7
TERMS = 5
"""1, ln r, its square, (z/r)^2 and |z|."""
FASTEST_HALO_ROTATION = 0.3
SLOWEST_DISK_ROTATION = 0.65
WIDEST_DISK = (0.35, 0.25, 0.28)
"""Like the two above, in units of the circular speed at the Sun."""
WIDENING = 1.8


def spherical_axes(position: np.ndarray) -> np.ndarray:
    """Unit vectors (3, ..., 3): outward, to the north, and the way the disk turns."""
    outward = position / length(position)[..., None]
    forward = np.stack([outward[..., 1], -outward[..., 0], np.zeros_like(outward[..., 0])], axis=-1)
    forward /= length(forward)[..., None]
    return np.array([outward, np.cross(forward, outward), forward])


@dataclass(frozen=True)
class SmoothGalaxy:
    radius: float
    """The Sun's."""
    speed: float
    """Of a circular orbit there."""
    coefficients: np.ndarray
    """(4, PARTS, TERMS): for the log share and the three log widths."""
    rotation: np.ndarray
    """(PARTS,) mean v_phi."""

    def basis(self, position: np.ndarray) -> np.ndarray:
        """(TERMS, points), from (points, 3)."""
        radius, height = length(position), np.abs(position[:, 2])
        outward = 2.5 * np.tanh(np.log(radius / self.radius) / 2.5)
        terms = [
            np.ones_like(radius),
            outward,
            outward**2 / 2,
            (height / radius) ** 2,
            np.minimum(height, 20) / 3,
        ]
        return np.array(terms, np.float32)

    def scaled_velocity(self, position: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """(3, points) spherical components."""
        return np.einsum("jni,ni->jn", spherical_axes(position), velocity / self.speed).astype(np.float32)

    def _shares_and_widths(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their logarithms: (PARTS, points) and (3, PARTS, points)."""
        values = np.tensordot(self.coefficients.astype(np.float32), basis, 1)
        return values[0] - normalise(values[0])[1], values[1:]

    def log_parts(
        self, basis: np.ndarray, scaled: np.ndarray, widening: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each part's log density, with what its gradient needs: log shares, residuals and 1 / width."""
        log_shares, log_widths = self._shares_and_widths(basis)
        log_widths += np.float32(np.log(widening))
        sharpness = np.exp(-log_widths)
        residuals = scaled[:, None] * sharpness
        residuals[2] -= self.rotation.astype(np.float32)[:, None] * sharpness[2]
        log_density = (
            log_shares - log_widths.sum(axis=0) - 0.5 * np.einsum("jkn,jkn->kn", residuals, residuals)
        )
        return log_density, log_shares, residuals, sharpness

    def evaluate(
        self, position: np.ndarray, velocity: np.ndarray, widening: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """ln p(v | x) per (km/s)^3, and the probability of belonging to the disk."""
        places, motions = position.reshape(-1, 3), velocity.reshape(-1, 3)

        def of_block(rows: slice) -> np.ndarray:
            scaled = self.scaled_velocity(places[rows], motions[rows])
            parts, total = normalise(self.log_parts(self.basis(places[rows]), scaled, widening)[0])
            return np.array([total - 1.5 * np.log(2 * np.pi * self.speed**2), parts[DISK].sum(axis=0)])

        blocks = [np.zeros((2, 0)), *over_blocks(of_block, len(places), 8192)]
        log_density, disk = np.hstack(blocks, dtype=np.float32).reshape(2, *position.shape[:-1])
        return log_density, disk

    def sample(
        self, position: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Velocities at (points, 3) positions, their weights and their probabilities of being in the disk.

        The tails, where debris shows, get more than their share.
        """
        points = np.arange(len(position))
        log_shares, log_widths = self._shares_and_widths(self.basis(position))
        part = (np.cumsum(np.exp(log_shares), axis=0)[:-1] < rng.random(len(points))).sum(axis=0)
        widths = np.exp(log_widths[:, part, points]) * np.where(rng.random(len(points)) < 0.3, WIDENING, 1)
        scaled = rng.standard_normal(widths.shape) * widths
        scaled[2] += self.rotation[part]
        velocity = np.einsum("jni,jn->ni", spherical_axes(position), scaled * self.speed).astype(np.float32)
        log_density, disk = self.evaluate(position, velocity)
        excess = self.evaluate(position, velocity, WIDENING)[0] - log_density
        return velocity, 1 / (0.7 + 0.3 * np.exp(np.minimum(excess, 30))), disk


def _start_and_bounds(dispersion: float) -> np.ndarray:
    """(3, parameters). The last four are the halo's rotation and each disk's."""
    # Indices are (log share or log width, part, term).
    start = np.zeros((4, PARTS, TERMS))
    start[0, :, 0] = 0, 0, 0, -6, -1, -1, -1
    start[0, DISK, 4] = -8, -5, -3
    start[1:, HALO, 0] = np.log(dispersion * np.array([[0.7, 1.2, 1.2], [0.7, 0.6, 1.2], [0.7, 0.6, 1.2]]))
    start[1:, WILD, 0] = np.log(4)
    start[1:, DISK, 0] = np.log(np.outer(WIDEST_DISK, [0.35, 0.6, 0.9]))

    reach = np.zeros_like(start)
    reach[0] = 12, 4, 4, 4, 0
    reach[1:, HALO] = 2, 1, 0.7, 1, 0
    reach[1:, DISK] = 3, 0.8, 0, 0, 0.3
    low, high = start - reach, start + reach
    low[0, DISK, 4], high[0, DISK, 4] = -30, -1.8
    high[1:, DISK, 0] = np.log(WIDEST_DISK)[:, None]

    rotation = [
        [0, 0.98, 0.9, 0.75],
        [-FASTEST_HALO_ROTATION, *[SLOWEST_DISK_ROTATION] * 3],
        [FASTEST_HALO_ROTATION, *[1.8] * 3],
    ]
    return np.hstack([np.reshape([start, low, high], (3, -1)), rotation])


def fit_smooth_galaxy(
    position: np.ndarray, velocity: np.ndarray, log_weight: np.ndarray, radius: float, speed: float
) -> SmoothGalaxy:
    """Maximum likelihood through each star's draws, which deconvolves the errors."""

    def unpack(parameters: np.ndarray) -> SmoothGalaxy:
        rotation = np.concatenate([np.repeat(parameters[-4], 3), [0], parameters[-3:]])
        return SmoothGalaxy(radius, speed, parameters[:-4].reshape(4, PARTS, TERMS), rotation)

    dispersion = np.clip(np.median(length(velocity)) / speed / 1.54, 0.2, 2)
    start, low, high = _start_and_bounds(float(dispersion))
    blocks = []
    for first in range(0, log_weight.shape[1], 1024):
        places, motions = (part[:, first : first + 1024].reshape(-1, 3) for part in (position, velocity))
        scaled = unpack(start).scaled_velocity(places, motions)
        blocks.append((unpack(start).basis(places), scaled, log_weight[:, first : first + 1024]))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        galaxy = unpack(parameters)
        values, slopes = zip(*over_items(lambda block: _log_likelihood(galaxy, *block), blocks), strict=True)
        ridge = 0.5 * (parameters - start)
        stars = log_weight.shape[1]
        return (0.5 * ridge @ (parameters - start) - sum(values)) / stars, (ridge - sum(slopes)) / stars

    options = {"maxfun": 80, "maxcor": 30, "ftol": 1e-6}
    best = minimize(loss, start, jac=True, bounds=np.c_[low, high], method="L-BFGS-B", options=options)
    return unpack(best.x)


def _log_likelihood(
    galaxy: SmoothGalaxy, basis: np.ndarray, scaled: np.ndarray, log_weight: np.ndarray
) -> tuple[float, np.ndarray]:
    """And its gradient."""
    log_density, log_shares, residuals, sharpness = galaxy.log_parts(basis, scaled)
    posterior, each_star = normalise((log_density + log_weight.ravel()).reshape(-1, log_weight.shape[1]))
    posterior = posterior.reshape(PARTS, -1)
    for_shares = (posterior - np.exp(np.maximum(log_shares, -30)) * posterior.sum(axis=0)) @ basis.T
    for_widths = (posterior * (residuals**2 - 1)) @ basis.T
    for_rotation = np.einsum("kn,kn,kn->k", posterior, residuals[2], sharpness[2])
    slope = np.concatenate(
        [for_shares.ravel(), for_widths.ravel(), [for_rotation[HALO].sum()], for_rotation[DISK]]
    )
    return float(each_star.sum(dtype=float)), slope.astype(float)
