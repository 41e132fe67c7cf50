"""Injecting clusters, to learn how often each size would stand out (Ting et al. 2016, 4.3.1).

A trial is one place in abundance space, and one cluster there that grows through all the sizes and is tried
at each width. Every size and width so gets independent trials of its own, while the work is shared.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from chemtag.search import GrowingCluster, Population, Search
from halocore.progress import Progress, silent
from halocore.threads import over_blocks

SIZES = np.round(10 ** np.linspace(0.4, 3, 14)).astype(int)
"""The mean numbers of injected stars: 3 to 1,000, in steps of 0.2 dex."""
WIDTHS = (1.0, 0.8, 1.2)
"""Of the injected clusters, in units of the kernel's."""
_BLOCK = 25


def _all_stars(stars: np.ndarray) -> np.ndarray:
    return np.ones(len(stars), bool)


@dataclass(frozen=True)
class Clusters:
    """How clusters are drawn."""

    population: Population
    selected: Callable[[np.ndarray], np.ndarray] = _all_stars
    """Which stars would pass the cuts that the real ones passed."""
    scatter: Callable[[np.random.Generator, tuple[int, int]], np.ndarray] = (
        np.random.Generator.standard_normal
    )
    """The stars' offsets from their cluster's centre, of a given shape."""

    def grow(
        self, centre: np.ndarray, sizes: np.ndarray, widths: tuple[float, ...], rng: np.random.Generator
    ) -> list[GrowingCluster]:
        """One cluster at each width. Sums of Poisson steps make each size's count a Poisson draw."""
        counts = rng.poisson(np.diff(sizes, prepend=0)).cumsum()
        offsets = self.scatter(rng, (counts[-1], len(centre)))
        clusters = []
        for width in widths:
            stars = (centre + width * offsets).astype(np.float32)
            kept = np.flatnonzero(self.selected(stars))
            clusters.append(GrowingCluster(stars[kept], np.searchsorted(kept, counts)))
        return clusters


@dataclass(frozen=True)
class Trials:
    detected: np.ndarray
    """[trial, width, size]: whether the cluster exceeded the baseline."""
    crowding: np.ndarray
    """The percentage of trials that lie where the survey is sparser (the paper's equation 5)."""


def run_trials(
    search: Search,
    clusters: Clusters,
    trials: int,
    seed: int,
    widths: tuple[float, ...] = WIDTHS,
    progress: Progress = silent,
) -> Trials:
    centres = clusters.population.draw_centres(trials, np.random.default_rng([seed, 1])).astype(np.float32)

    def run(block: slice) -> list[np.ndarray]:
        rng = np.random.default_rng([seed, 2, block.start])
        return [search.detect(centre, clusters.grow(centre, SIZES, widths, rng)) for centre in centres[block]]

    detected: list[np.ndarray] = []
    for answers in over_blocks(run, trials, _BLOCK):
        detected += answers
        progress("Injecting clusters", len(detected), trials)
    rank = clusters.population.log_density(centres).argsort().argsort()
    return Trials(np.array(detected), 100 * rank / trials)


def example_scores(search: Search, clusters: Clusters, size: int, trials: int, seed: int) -> np.ndarray:
    """Rows of (trial, size of the clump, significance) for clusters of this mean size, as in Figure 5."""
    rng = np.random.default_rng([seed, 3, size])
    rows = [np.empty((0, 3))]
    for trial, centre in enumerate(clusters.population.draw_centres(trials, rng)):
        stars = clusters.grow(centre, np.array([size]), WIDTHS[:1], rng)[0].stars
        if len(stars):
            sizes, significance = search.score(stars)
            rows.append(np.column_stack([np.full(len(sizes), trial), sizes, significance]))
    scores = np.concatenate(rows)
    return scores[np.isfinite(scores[:, 2])]


def half_detected_size(p_detect: np.ndarray) -> float:
    """The size at which the detection probability first reaches a half; NaN if not within the grid."""
    above = int(np.argmax(p_detect >= 0.5))
    if above == 0:
        return np.nan
    step = slice(above - 1, above + 1)
    return float(np.exp(np.interp(0.5, p_detect[step], np.log(SIZES[step]))))
