"""Tables for the terminal that can be pasted into the manual."""

from collections.abc import Mapping, Sequence


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Markdown, with the first row's keys as headings."""
    headings = list(rows[0])
    body = [[str(row[name]) for name in headings] for row in rows]
    for cells in (headings, ["---"] * len(headings), *body):
        print("|", " | ".join(cells), "|")
    print(flush=True)
