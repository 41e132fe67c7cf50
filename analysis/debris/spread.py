"""Debris that has spread along its orbit: a mixture of tilts, and which of them make up each group."""

from dataclasses import dataclass

import numpy as np

from analysis.debris.draws import Stars, count_stars
from analysis.debris.joining import Pieces
from analysis.debris.metallicity import fit_metallicities, metallicity_kernels
from analysis.debris.mixture import Mixture, expectation, memberships, prune, refine
from analysis.debris.orbits import OrbitSpace
from analysis.debris.search import grow_mixture, search_sequence
from analysis.debris.significance import LEAST_SIGNIFICANCE
from halocore.progress import Progress
from halocore.threads import over_items

SEARCH_NODES, FINAL_NODES = 14, 32
"""Draws per star. At 20% errors the central ones of the latter are 2% apart in distance."""
SMOOTH_PER_STAR = 25
SMOOTH_RANGE = (100_000, 1_200_000)


@dataclass(frozen=True)
class Debris:
    mixture: Mixture
    metallicities: np.ndarray
    """(tilts, grid)."""
    groups: np.ndarray
    """(groups, tilts): one where a tilt is part of a group."""

    def membership(self, space: OrbitSpace, stars: Stars) -> np.ndarray:
        """(groups, stars)."""
        ratios = self.mixture.ratios(space.star_sample(stars, FINAL_NODES))
        return self.groups @ memberships(
            self.mixture.shares, ratios * (self.metallicities @ metallicity_kernels(stars))
        )


def find_debris(space: OrbitSpace, stars: Stars, seed: int, progress: Progress) -> tuple[Debris, list[float]]:
    """And the significance of each group."""
    mixture, pieces = _fit_pieces(space, stars, seed, progress)
    candidates = [row for row in range(1, len(mixture)) if not space.is_disk(pieces.means[row])]
    groups, significances = [], []
    joined = pieces.join(candidates, space.plane_distance)
    sigmas = over_items(lambda rows: pieces.significance(rows, space.tolerance(pieces.mean(rows))), joined)
    for rows, sigma in zip(joined, sigmas, strict=True):
        if sigma >= LEAST_SIGNIFICANCE:
            groups.append(np.bincount(rows, minlength=len(mixture)))
            significances.append(sigma)
    return Debris(mixture, pieces.metallicities, np.reshape(groups, (-1, len(mixture)))), significances


def _fit_pieces(space: OrbitSpace, stars: Stars, seed: int, progress: Progress) -> tuple[Mixture, Pieces]:
    count, rng = int(np.clip(SMOOTH_PER_STAR * count_stars(stars), *SMOOTH_RANGE)), search_sequence()
    sample, judge = (space.star_sample(stars, nodes) for nodes in (SEARCH_NODES, FINAL_NODES))
    smooth = space.smooth_sample(stars, sample, count, rng)
    no_groups = refine(Mixture(np.zeros((1, space.layout.size)), np.zeros(1), np.ones(1)), sample, smooth, 2)
    mixture = grow_mixture(no_groups, sample, judge, smooth, rng, progress)
    del smooth

    # A fresh smooth sample, so that what the search gained by fitting its noise is no evidence.
    smooth = space.smooth_sample(stars, sample, count, np.random.default_rng(seed))
    mixture = prune(mixture.normalised(smooth), judge, space.layout.group_size)
    ratios, means = expectation(mixture, judge)
    return mixture, Pieces(
        space.layout,
        mixture.shares,
        ratios,
        means,
        mixture.background_features(judge),
        fit_metallicities(metallicity_kernels(stars), mixture.shares[:, None] * ratios),
        np.vstack([np.ones(len(judge)), no_groups.normalised(smooth).ratios(judge)]),
    )
