"""The default search: the likelihood ratio of one kernel-shaped clump over a smooth background.

Real and injected clumps are judged alike: each against a background that was fitted without it. The
background is fitted together with the strongest real clumps, so that it cannot absorb them. A real clump is
then scored against the rest of that fit, and an injected cluster against all of it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import gammaln

from chemtag.kernel_sums import fit_clump
from chemtag.mixture import Mixture, MixtureFit
from chemtag.search import Clumps, GrowingCluster
from chemtag.space import distances_from, search_radius
from chemtag.ting import neighbour_counts
from halocore.threads import over_blocks

_STARS_PER_COMPONENT = 300
_MOST_COMPONENTS = 40
_PRIOR_STARS = 20
_BACKGROUND_STEPS = 60
_JOINT_STEPS = 20
_CLUMP_STEPS = 8
_SEEDS = 3000
_FEWEST_CLUMPS, _CLUMPS_PER_ROUND = 20, 40
_BEYOND_NOISE = 13.0
"""About the highest log likelihood ratio in a smooth survey."""
_STAR_ROUNDS, _ROUNDS = 300_000, (2, 6)
_DENSITY_FLOOR = 0.01
"""The background is taken as no emptier than around this share of the stars: its tails are unmeasured."""
_WEAKEST_MEMBERSHIP = 0.05
_STARS_AHEAD = 120


def significance_of(log_ratio: np.ndarray) -> np.ndarray:
    """sqrt(2 ln ratio): in standard deviations, had the clump's place been named in advance."""
    return np.sqrt(2 * np.maximum(log_ratio, 0))


class LikelihoodSearch:
    def __init__(self, stars: np.ndarray, rng: np.random.Generator) -> None:
        self.n_s = neighbour_counts(stars)
        self._reach = search_radius(stars.shape[1]) + 4.5
        # Sorted along the widest axis, the stars within reach of any point lie in one run.
        self._order = np.argsort(stars[:, 0], kind="stable")
        self._stars = stars[self._order]
        self._columns = np.ascontiguousarray(self._stars.T)
        self._fit_background(rng)
        self.clumps = self._judge_clumps()
        self.significance = np.append(self.clumps.significance, 0.0)[self.clumps.label]
        self.baseline = float(self.clumps.significance.max(initial=0))

    @property
    def population(self) -> Mixture:
        """The smooth part of the model."""
        return self._model[: self._smooth]

    def score(self, injected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The size and significance of the clump that grows from the most central star."""
        centre, cluster = injected.mean(axis=0), GrowingCluster(injected, np.array([len(injected)]))
        ((_, ratio, size),) = self._fits_as_it_grows(centre, self._stars_near(centre), cluster)
        return np.array([size]), significance_of(np.array([ratio]))

    def detect(self, centre: np.ndarray, clusters: Sequence[GrowingCluster]) -> np.ndarray:
        """More stars can only raise a clump's likelihood ratio, so the first detection settles the rest."""
        near, detected = self._stars_near(centre), np.zeros((len(clusters), len(clusters[0].sizes)), bool)
        for cluster, answers in zip(clusters, detected, strict=True):
            for step, ratio, _ in self._fits_as_it_grows(centre, near, cluster):
                if ratio > self.baseline**2 / 2:
                    answers[step:] = True
                    break
        return detected

    def _stars_near(self, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns and the rarity of the real stars that a clump here can reach."""
        start, stop = self._run_around(centre)
        near = start + np.flatnonzero(distances_from(centre, self._columns[:, start:stop]) < self._reach)
        return self._columns.take(near, axis=1), self._rarity[near]

    def _fits_as_it_grows(
        self, centre: np.ndarray, near: tuple[np.ndarray, np.ndarray], cluster: GrowingCluster
    ) -> Iterator[tuple[int, float, float]]:
        """Each size's index, log ratio and fitted size. One seed and the near stars can only err low."""
        (real, rarity), (stars, sizes) = near, cluster
        columns, offsets = np.ascontiguousarray(np.hstack([real, stars.T])), distances_from(centre, stars.T)
        for step in np.flatnonzero(sizes):
            stop = real.shape[1] + sizes[step]
            if stop > len(rarity):
                more = stars[len(rarity) - real.shape[1] : sizes[step] + _STARS_AHEAD]
                rarity = np.append(rarity, self._rarity_of(np.exp(self._model.log_density(more))))
            seed = stars[offsets[: sizes[step]].argmin()].copy()
            ratio, size = fit_clump(columns, rarity, 0, stop, seed, _CLUMP_STEPS)
            yield int(step), ratio, size

    def _fit_background(self, rng: np.random.Generator) -> None:
        """Fit the smooth mixture, then, in rounds, add the strongest clumps and fit everything together.

        A refit frees the smooth components from the clumps just added, which can uncover more.
        """
        stars, fit = self._stars, MixtureFit(self._stars, _PRIOR_STARS)
        self._smooth = count = int(np.clip(len(stars) // _STARS_PER_COMPONENT, 2, _MOST_COMPONENTS))
        means = rng.choice(stars, count, replace=False).astype(float)
        start = Mixture(np.ones(count), means, np.tile(fit.covariance, (count, 1, 1)))
        self._adopt(fit.improve(start, _BACKGROUND_STEPS))
        for turn in range(np.clip(_STAR_ROUNDS // len(stars), *_ROUNDS)):
            ratios, sizes, centres = self._new_clumps()
            taken = max((ratios > _BEYOND_NOISE).sum(), 0 if turn else _FEWEST_CLUMPS)
            if not taken:
                break
            model = self._model.with_clumps(sizes[:taken], centres[:taken])
            self._adopt(fit.improve(model, _JOINT_STEPS, free=count))

    def _adopt(self, model: Mixture) -> None:
        self._model = model
        self._smooth_density = np.exp(self.population.log_density(self._stars))
        self._density = np.exp(model.log_density(self._stars))
        self._floor = max(np.quantile(self._density, _DENSITY_FLOOR), 1e-25)
        self._rarity = self._rarity_of(self._density)

    def _rarity_of(self, density: np.ndarray) -> np.ndarray:
        return (1 / np.maximum(density, self._floor)).astype(np.float32)

    def _run_around(self, centre: np.ndarray) -> np.ndarray:
        return np.searchsorted(
            self._columns[0], centre[0] + np.array([-self._reach, self._reach], np.float32)
        )

    def _fit_real(self, seed: np.ndarray, rarity: np.ndarray, steps: int) -> np.ndarray:
        """The log ratio, the size and then the centre of the clump that grows from this point."""
        centre = seed.astype(np.float32)
        return np.append(fit_clump(self._columns, rarity, *self._run_around(centre), centre, steps), centre)

    def _new_clumps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log ratios, sizes and centres of the strongest distinct clumps that the model lacks."""
        seeds = self._stars[np.sort(np.argsort(-self._excess_neighbours(), kind="stable")[:_SEEDS])]

        def grow(block: slice) -> list[np.ndarray]:
            return [self._fit_real(seed, self._rarity, _CLUMP_STEPS) for seed in seeds[block]]

        fits = np.concatenate(list(over_blocks(grow, len(seeds), 100)))
        fits = fits[np.argsort(-fits[:, 0], kind="stable")]
        fits, kept = fits[fits[:, 0] > 0], 0
        while kept < min(len(fits), _CLUMPS_PER_ROUND):
            distinct = distances_from(fits[kept, 2:], fits[:, 2:].T) > search_radius(seeds.shape[1])
            distinct[kept] = True
            fits, kept = fits[distinct], kept + 1
        return fits[:kept, 0], fits[:kept, 1], fits[:kept, 2:]

    def _excess_neighbours(self) -> np.ndarray:
        """Roughly, each star's n_s over the model's, in Poisson errors. It only chooses the seeds."""
        model, dimensions = self._model, self._stars.shape[1]
        radius2 = search_radius(dimensions) ** 2
        blur = np.eye(dimensions) * radius2 / (dimensions + 2)
        log_density = Mixture(model.counts, model.means, model.covariances + blur).log_density(self._stars)
        expected = np.exp(log_density + dimensions / 2 * np.log(radius2 / 2) - gammaln(dimensions / 2 + 1))
        return (self.n_s[self._order] - expected) / np.sqrt(expected + 1)

    def _clump_density(self, size: float, centre: np.ndarray) -> np.ndarray:
        return size * np.exp(-(distances_from(centre, self._columns) ** 2) / 2)

    def _judge_clumps(self) -> Clumps:
        """Score each clump against the rest of the model. Its members are its likeliest stars."""
        clumps = self._model[self._smooth :]
        fits = np.zeros((len(clumps), 2 + self._stars.shape[1]))
        label, probability = np.full(len(self._stars), -1), np.zeros(len(self._stars))
        for number, (size, centre) in enumerate(zip(clumps.counts, clumps.means, strict=True)):
            rest = np.maximum(self._density - self._clump_density(size, centre), self._smooth_density)
            rarity = self._rarity_of(rest)
            fits[number] = fit = self._fit_real(centre, rarity, 2 * _CLUMP_STEPS)
            odds = self._clump_density(fit[1], fit[2:]) * rarity
            chance = odds / (1 + odds)
            members = np.argsort(-chance, kind="stable")[: max(round(fit[1]), 1)]
            members = members[chance[members] > np.maximum(probability[members], _WEAKEST_MEMBERSHIP)]
            label[members], probability[members] = number, chance[members]
        ranking = np.argsort(-fits[:, 0], kind="stable")
        fits, unsort = fits[ranking], self._order.argsort()
        label = np.append(ranking.argsort(), -1)[label]
        probability[label < 0] = np.nan
        return Clumps(
            fits[:, 2:], fits[:, 1], significance_of(fits[:, 0]), label[unsort], probability[unsort]
        )
