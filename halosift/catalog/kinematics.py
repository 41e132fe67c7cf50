"""Positions and motions: the six sky columns, or else the six Galactocentric ones."""

import re
from dataclasses import dataclass

import numpy as np

from halocore.columns import CARTESIAN, MEASURED, SKY
from halocore.errors import InputError, require_range
from halosift.catalog.distances import DISTANCES, choose_distance, distance_candidates, read_distance
from halosift.catalog.labels import read_label
from halosift.catalog.matching import Matcher, list_columns
from halosift.catalog.numbers import as_floats, as_text
from halosift.catalog.plausible import check_galactocentric, check_sky
from halosift.catalog.rows import Reasons

_POSITION_PARTS = ("RAh", "RAm", "RAs", "DE-", "DEd", "DEm", "DEs")
"""A sexagesimal position, as the journals' tables give it."""
_MOTIONS = MEASURED[1:]
_WORDS = {
    "ra": "right ascension",
    "dec": "declination",
    "distance": "distance or parallax",
    "pmra": "proper motion in right ascension",
    "pmdec": "proper motion in declination",
    "radial_velocity": "line-of-sight (radial) velocity",
}
_OTHER_REST_FRAME = re.compile(
    r"(?<![a-z])(v|rv|vlos|vrad)?(lsrk?|gsr|grf)(?![a-z])|^r?v_?gal$|standard.of.rest|galactocentric"
)
_LARGEST = {"ra": 360, "dec": 90, "distance": 1e4, "pmra": 2e4, "pmdec": 2e4, "radial_velocity": 3e4}


@dataclass(frozen=True)
class Corrections:
    """Zero-point offsets, which are added, and the noisiest parallax that still gives a distance."""

    parallax_offset: float
    radial_velocity_offset: float
    min_parallax_snr: float

    def __post_init__(self) -> None:
        require_range("--parallax-offset (mas)", self.parallax_offset, -1, 1)
        require_range("--radial-velocity-offset (km/s)", self.radial_velocity_offset, -100, 100)
        require_range("--min-parallax-snr", self.min_parallax_snr, 0, 1000)


def choose_kinematics(matcher: Matcher) -> None:
    if _takes_cartesian(matcher):
        for name in CARTESIAN:
            matcher.choose(name)
        return
    _choose_position(matcher)
    choose_distance(matcher)
    for name in _MOTIONS:
        matcher.choose(name, with_error=True)
    matcher.choose("pmra_pmdec_corr")
    if "radial_velocity" in matcher.chosen:
        _require_heliocentric(matcher)


def _takes_cartesian(matcher: Matcher) -> bool:
    """Sky columns win, unless some are missing or the user named Cartesian ones."""
    if not all(map(matcher.has, CARTESIAN)) or any(name in matcher.named for name in (*SKY, *DISTANCES)):
        return False
    sky_is_whole = distance_candidates(matcher)[1] and all(map(matcher.has, ("ra", "dec", *_MOTIONS)))
    return not sky_is_whole or any(name in matcher.named for name in CARTESIAN)


def _choose_position(matcher: Matcher) -> None:
    if not matcher.has("ra") and set(_POSITION_PARTS) <= set(matcher.table.colnames):
        matcher.chosen |= {"ra": "RAh", "dec": "DEd"} | {part: part for part in _POSITION_PARTS}
    else:
        matcher.choose("ra")
        matcher.choose("dec")


def _read_position(matcher: Matcher) -> dict[str, np.ndarray]:
    if "RAh" not in matcher.chosen:
        return {name: matcher.numbers(name) for name in ("ra", "dec") if name in matcher.chosen}
    hours, degrees = (
        sum(as_floats(matcher.column(part)) / 60**i for i, part in enumerate(parts))
        for parts in (_POSITION_PARTS[:3], _POSITION_PARTS[4:])
    )
    sign = np.where(as_text(matcher.column("DE-")) == "-", -1, 1)
    matcher.sources |= {"ra": " ".join(_POSITION_PARTS[:3]), "dec": " ".join(_POSITION_PARTS[3:])}
    return {"ra": np.multiply(15, hours), "dec": sign * degrees}


def _require_heliocentric(matcher: Matcher) -> None:
    column = matcher.table[matcher.chosen["radial_velocity"]]
    described = f"{column.description or ''} {column.meta.get('ucd', '')}".lower()
    by_description = _OTHER_REST_FRAME.search(described) and not re.search("helio|barycent", described)
    if _OTHER_REST_FRAME.search(column.name.lower()) or by_description:
        raise _not_heliocentric(matcher, column.name)


def _not_heliocentric(matcher: Matcher, column: str) -> InputError:
    return InputError(
        f"{matcher.subject} has no heliocentric line-of-sight (radial) velocity: {column} is relative to the "
        "local standard of rest (LSR) or the Galaxy. Convert it, with the solar motion that its authors "
        "used, into a column radial_velocity."
    )


def missing_kinematics(matcher: Matcher) -> list[str]:
    if "x" in matcher.chosen:
        return []
    present = {"distance" if name in DISTANCES else name for name in matcher.chosen}
    return [name for name in SKY if name not in present]


def require_kinematics(matcher: Matcher) -> None:
    missing = missing_kinematics(matcher)
    other_frames = [column for column in matcher.table.colnames if _OTHER_REST_FRAME.search(column.lower())]
    if missing == ["radial_velocity"] and other_frames:
        raise _not_heliocentric(matcher, other_frames[0])
    if not missing:
        return
    lacks = ", no ".join(_WORDS[name] for name in missing)
    if sum(map(matcher.has, CARTESIAN)) > max(len(SKY) - len(missing), 2):
        missing = [name for name in CARTESIAN if not matcher.has(name)] or missing
        lacks = "Galactocentric " + ", ".join(missing)
    raise InputError(
        f"{matcher.subject} has no {lacks}. Its columns: {list_columns(matcher.table)}. Name "
        f"{'them' if missing[1:] else 'it'} with --columns {','.join(f'{name}=COLUMN' for name in missing)}"
    )


def read_kinematics(matcher: Matcher, corrections: Corrections) -> dict[str, np.ndarray]:
    _require_effect(matcher, corrections)
    if "x" in matcher.chosen:
        values = {name: matcher.numbers(name) for name in CARTESIAN}
        check_galactocentric(matcher, values)
        return values
    values = _read_position(matcher)
    values |= read_distance(matcher, corrections.parallax_offset, corrections.min_parallax_snr)
    for name in _MOTIONS:
        values |= matcher.measured(name)
    if "pmra_pmdec_corr" in matcher.chosen:
        correlation = matcher.numbers("pmra_pmdec_corr")
        values["pmra_pmdec_corr"] = np.where(abs(correlation) <= 1, correlation, 0.0)
    if corrections.radial_velocity_offset:
        values["radial_velocity"] += corrections.radial_velocity_offset
        matcher.sources["radial_velocity"] += f" {corrections.radial_velocity_offset:+g} km/s"
    check_sky(matcher, values)
    return values


def _require_effect(matcher: Matcher, corrections: Corrections) -> None:
    for name in DISTANCES:
        if f"{name}_error" in matcher.named and name not in (*matcher.chosen, *matcher.named):
            raise InputError(f"--columns names {name}_error, but no {name} is used. Add {name}=COLUMN to it.")
    if corrections.parallax_offset and "parallax" not in matcher.chosen:
        raise InputError(
            f"--parallax-offset would do nothing: no distance in {matcher.subject} comes from a parallax. "
            "Leave it out, or add --columns parallax=COLUMN"
        )
    if corrections.radial_velocity_offset and "radial_velocity" not in matcher.chosen:
        raise InputError(
            f"--radial-velocity-offset would do nothing: no such column of {matcher.subject} is used."
        )


def mark_kinematics(
    matcher: Matcher, values: dict[str, np.ndarray], reasons: Reasons, corrections: Corrections
) -> None:
    six = CARTESIAN if "x" in values else SKY
    for name in six:
        given = values.get("parallax", values[name]) if name == "distance" else values[name]
        reasons.add(np.isnan(given), f"no {_WORDS.get(name, name)}")
    if "parallax" in values:
        reasons.add(values["parallax"] <= 0, "parallax zero or negative")
        reasons.add(
            np.isnan(values["distance"]), f"parallax signal-to-noise under {corrections.min_parallax_snr:g}"
        )
    if six == SKY:
        reasons.add(values["distance"] <= 0, "distance zero or negative")
        values["distance"][values["distance"] <= 0] = np.nan
        for name in SKY:
            impossible = abs(values[name]) > _LARGEST[name]
            reasons.add(impossible, f"impossible {_WORDS[name]}")
            values[name][impossible] = np.nan
    reasons.add_repeats([values[name] for name in six])
    if six == SKY and "star_id" in matcher.chosen:  # one star, with a velocity from each of its spectra
        rows = reasons.sharing([values["pmra"], values["pmdec"]])  # turning every id into text is slow
        names = read_label(matcher, "star_id", rows)
        star = np.zeros(len(reasons.usable), names.dtype)
        star[rows] = names
        reasons.add_repeats([values["pmra"], values["pmdec"], star], among=star != "")
