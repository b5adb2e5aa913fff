"""Text in columns."""

from collections.abc import Sequence

from streameval.logs import printable


def aligned(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A titled table with its first column to the left and the others to the right.

    >>> print(aligned("Ages", ["name", "age"], [["Io", "7"]]))
    Ages
      name  age
      Io      7
    """
    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = (
        "  ".join(["", row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in table
    )
    return "\n".join([title, *(line.rstrip() for line in lines)])
