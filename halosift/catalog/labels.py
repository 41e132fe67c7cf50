"""Columns that are no measurements: names of stars and clusters, and quality flags."""

import numpy as np

from halosift.catalog.matching import Matcher
from halosift.catalog.names import key
from halosift.catalog.numbers import as_floats, as_text

_PLACEHOLDERS = ("nan", "NaN", "None", "none", "null", "NULL", "False", "-", "--", "-1", "-999", "-9999")
_FLAG_BITS = {"aspcapflag": (23, "STAR_BAD"), "extratarg": (4, "duplicate")}


def choose_label(matcher: Matcher, name: str) -> None:
    """Outside VizieR and APOGEE, `Source` is a survey's name and `MEMBER` is a yes or no."""
    column = matcher.find(name)
    if column is None:
        return
    is_text = matcher.table[column].dtype.kind in "SUO"
    misleading = {"source": is_text, "member": not (is_text and matcher.candidates(["APOGEE_ID"]))}
    if name in matcher.named or not misleading.get(key(column)):
        matcher.choose(name, column)


def read_label(matcher: Matcher, name: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Text, with "" for none."""
    column = matcher.column(name)[rows]
    matcher.sources[name] = matcher.chosen[name]
    text = as_text(column)
    text = text.astype(f"U{np.strings.str_len(text).max(initial=1)}")
    missing = np.isin(text, _PLACEHOLDERS)
    if name == "star_id":
        missing |= text == "0"
    if column.dtype.kind == "f":  # a long id stored as a float has lost its last digits
        missing |= (np.asarray(column) < 0) | (np.asarray(column) > 2.0 ** np.finfo(column.dtype).nmant)
    text[missing] = ""
    return text


def read_flag(matcher: Matcher, name: str) -> np.ndarray:
    """True where a flag is raised. Of APOGEE's bit masks, only the bit that matters counts."""
    column = matcher.column(name)
    matcher.sources[name] = matcher.chosen[name]
    flags = (
        np.nan_to_num(as_floats(column)) if column.dtype.kind not in "iu" else np.ma.filled(column.data, 0)
    )
    if key(matcher.chosen[name]) in _FLAG_BITS:
        bit, meaning = _FLAG_BITS[key(matcher.chosen[name])]
        matcher.sources[name] += f" (bit {bit}, {meaning})"
        return flags.astype(np.int64) >> bit & 1 == 1
    if column.dtype.kind in "SUO":
        return (flags != 0) | np.isin(np.strings.lower(as_text(column)), ("true", "t", "yes", "y"))
    return flags != 0
