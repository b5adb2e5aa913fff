"""Saying which field is missing, what was seen in its place, and what to set."""

from streameval.config import suggest
from streameval.events.layout import Layout, Reading
from streameval.events.paths import Path, spell
from streameval.events.records import Records
from streameval.events.rejects import quote, quote_all

_OPTIONS = ("score", "label", "timestamp")


def no_score(records: Records, reading: Reading) -> str:
    """Why a record is neither a prediction nor a label that can join one."""
    path = reading.roles["score"][0]
    what = f"no {quote(spell(path))} or prediction, nor a label with an id"
    if path in records.found:  # other records have it, so the config is right
        return f"this record has {what}"
    return _message(what, path, "score", records)


def absent_column(records: Records, reading: Reading, layout: Layout) -> str | None:
    """A message if the config names a column that the table lacks and could not do without.

    One config may describe two tables: predictions, and the labels that join them by id.
    """
    columns = records.columns
    if columns is None:
        return None
    lacking = {
        role: path
        for role, paths in reading.roles.items()
        for path in paths
        if not layout.has(path, columns)
    }
    scored = "score" not in lacking or "prediction" not in lacking
    if not scored:
        spared = set(lacking) if lacking.keys().isdisjoint(("id", "label")) else set()
    else:
        spared = {"id", "label"} if not {"id", "label"} <= lacking.keys() else {"id"}
    spared |= layout.optional
    seen = {name.casefold() for name in records.seen}
    for role in sorted(lacking, key=lambda role: (role not in _OPTIONS, role)):
        path = lacking[role]
        if path != (role,) and (role not in spared or role in seen):
            return _message(f"no column {quote(spell(path))}", path, role, records)
    return None


def absent_filter(records: Records, layout: Layout) -> str | None:
    """A message if `where` names a column that the table lacks, so that no row could pass."""
    for path in layout.where:
        if records.columns is not None and not layout.has(path, records.columns):
            seen = quote_all(records.seen)
            return f"no column {quote(spell(path))}, which `where` needs; the columns are {seen}"
    return None


def _message(what: str, path: Path, role: str, records: Records) -> str:
    place = "the first record has" if records.columns is None else "the columns are"
    option = f" (--{role})" if role in _OPTIONS else ""
    name = spell(path)
    hint = "" if name in records.seen else suggest(name, [s[:60] for s in records.seen[:200]])
    return f"{what}; {place} {quote_all(records.seen)}; set fields.{role}{option}{hint}"
