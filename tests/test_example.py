"""The mock that is shipped for a first try."""

from pathlib import Path

import numpy as np

import halosift

EXAMPLE = Path(__file__).parents[1] / "examples" / "paper_mock.fits"


def test_the_example_is_small_and_opens_as_a_mock():
    assert EXAMPLE.stat().st_size < 4e6
    mock = halosift.load(EXAMPLE)
    assert mock.summary["time"] == 12 and sum(mock.counts["in_source"]) == 315_000
    assert "The planes of the orbits" in mock.plot()


def test_group_needs_no_options_for_its_sun_and_potential():
    result = halosift.group(halosift.load(EXAMPLE).stars[::5], truth="progenitor")
    for name in ("E", "Lz"):
        true = result.stars[f"{name}_true"]
        assert abs(np.median(result.stars[name] - true)) < 0.1 * np.std(true)
    assert result.summary["f_tot"] > 0.2
