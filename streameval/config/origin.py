"""Where a config's values came from, so that an error can name the place and hide the secrets."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from streameval.errors import UserError

Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_LONGEST_QUOTE = 120


class ConfigError(UserError):
    """A mistake in a config."""


@dataclass
class Origin:
    """Any two are equal: configs that say the same are the same, wherever they were written."""

    path: Path | None = field(default=None, compare=False)
    lines: dict[Location, int] = field(default_factory=dict, compare=False, repr=False)
    expanded: dict[Location, tuple[str, str]] = field(
        default_factory=dict, compare=False, repr=False
    )
    """The values that use `${VAR}`: as written, and as filled in."""

    def error(self, location: Location, message: str) -> ConfigError:
        """An error at the line of `location`, or of the nearest part of it that was written."""
        parents = (location[:size] for size in range(len(location), -1, -1))
        line = next((self.lines[parent] for parent in parents if parent in self.lines), 1)
        message = _QUOTED.sub(lambda quote: self._shown(quote[0], location), message)
        return self.error_on_line(line, f"{_spell(location)}: {message}" if location else message)

    def error_on_line(self, line: int, message: str) -> ConfigError:
        return ConfigError(f"{self.path}:{line}: {message}" if self.path else f"config: {message}")

    def _shown(self, quote: str, location: Location) -> str:
        """The environment holds secrets, so show what the file says in place of its values."""
        for place, (written, value) in self.expanded.items():
            # A message about this very value may quote just a part of it, with its spaces tidied.
            is_here = location[: len(place)] == place
            if quote == repr(value) or (is_here and _letters(quote) in _letters(repr(value))):
                quote = repr(written)
                break
        return quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}...{quote[0]}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message that names the choice nearest to `word`, if one is near.

    >>> suggest("Treshold", ["threshold", "slices"]), suggest("zzz", ["slices"])
    ("; did you mean 'threshold'?", '')
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word[:200].lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def _letters(text: str) -> str:
    return re.sub(r"\\.|\W", "", text)


def _spell(location: Location) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{_key(part)}" for part in location)
    return "".join(parts).removeprefix(".")


def _key(key: str) -> str:
    # A forgotten colon or space makes a key and its value, which may be a secret, into one key.
    name = re.split(r"[^\w.-]", key[:60])[0]
    return name if name == key else f"{name}..."
