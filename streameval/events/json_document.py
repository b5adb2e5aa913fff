"""JSON that runs over several lines, as an array of records or one object after another."""

import codecs
import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from streameval.events.rejects import Ints, Mask

_BLOCK = 1 << 20
_ENOUGH = 8 << 20
_NEWLINE = ord("\n")
_FIRST_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*([^\n]*)\s*([^\n]*)")


def is_json_lines(head: bytes) -> bool:
    """Whether JSON that starts like this has a record on each line, though its first be broken.

    >>> is_json_lines(b'{"a":\\n{"a": 1}'), is_json_lines(b'{\\n "a": 1\\n}')
    (True, False)
    """
    match = _FIRST_LINES.match(head)
    assert match
    first, second = match[1].rstrip(), match[2].rstrip()
    if first.startswith(b"["):
        return False
    if not second or not first.startswith(b"{"):
        return True
    return second.startswith(b"{") and not first.endswith(b"[")


def as_json_lines(
    blocks: Iterable[bytes], first_line: int, longest: int
) -> Iterator[tuple[bytes, Ints]]:
    """Pieces of JSON Lines, each with the line on which every record began in the input.

    Only brackets and quotes are followed, so that a record that is otherwise broken fails alone.
    Of a record that is longer than `longest`, only enough is kept to show that.
    """
    scanner = _Scanner(first_line)
    parts: list[bytes] = []
    lines: list[Ints] = []
    size = unfinished = 0
    for block in _bounded(blocks):
        text, starts = scanner.scan(block)
        end = text.rfind(b"\n") + 1
        if not end and unfinished > longest:
            continue
        unfinished = len(text) - end if end else unfinished + len(text)
        lines.append(starts)
        size += len(text)
        if end and size >= _ENOUGH:
            numbers = np.concatenate(lines)
            whole = len(numbers) - bool(unfinished)
            yield b"".join([*parts, text[:end]]), numbers[:whole]
            parts, lines, size, text = [], [numbers[whole:]], 0, text[end:]
        parts.append(text)
    if data := b"".join(parts):
        yield data, np.concatenate(lines)


def _bounded(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for number, block in enumerate(blocks):
        block = block if number else block.removeprefix(codecs.BOM_UTF8)
        for at in range(0, len(block), _BLOCK):
            yield block[at : at + _BLOCK]


class _Scanner:
    """Carries, from block to block, where in the document we are."""

    def __init__(self, line: int) -> None:
        self._line = line
        self._depth = 0
        self._in_array: bool | None = None
        self._in_string = self._escaping = self._in_record = False

    def scan(self, block: bytes) -> tuple[bytes, Ints]:
        """The block with a newline after each record and nowhere else; and where records began."""
        if self._in_array is None and (first := block.lstrip()[:1]):
            self._in_array = first == b"["
        view = np.frombuffer(block, np.uint8)
        breaks = np.flatnonzero(view == _NEWLINE)
        ends = self._ends(block)
        filled = view > ord(" ")
        if self._in_array:
            filled[ends] = False
        else:  # the end of an object is a part of it
            view = np.insert(view, ends + 1, 0)
            filled = np.insert(filled, ends + 1, False)
            breaks += ends.searchsorted(breaks)
            ends = ends + np.arange(1, len(ends) + 1)
        # A record runs from the first filled byte after an end to the next end.
        content = np.append(np.flatnonzero(filled), len(view))
        stops = np.append(ends, len(view))
        starts = content[content.searchsorted(np.append(0, ends))]
        if self._in_record:
            starts[0] = 0
        real = starts < stops
        real[0] |= self._in_record
        text = view.copy()
        text[breaks] = ord(" ")
        text[ends] = _NEWLINE
        edges = np.zeros(len(view) + 2, np.int8)
        edges[starts[real]] += 1
        edges[stops[real] + 1] -= 1
        lines = self._line + breaks.searchsorted(starts[real][self._in_record :])
        self._line += len(breaks)
        self._in_record = bool(real[-1])
        return text[edges.cumsum(dtype=np.int8)[:-2].view(np.bool_)].tobytes(), lines

    def _ends(self, block: bytes) -> Ints:
        """In an array, its brackets and the commas between; otherwise the closing braces."""
        view = self._without_escapes(block)
        folded = view | 0x20  # [ becomes {
        marks: Ints = np.flatnonzero(
            (view == ord('"')) | (view == ord(",")) | (folded == ord("{")) | (folded == ord("}"))
        )
        quotes = view[marks] == ord('"')
        inside = np.logical_xor.accumulate(np.append(self._in_string, quotes))
        self._in_string = bool(inside[-1])
        marks = marks[~quotes & ~inside[1:]]
        steps = (folded[marks] == ord("{")).astype(np.int64) - (folded[marks] == ord("}"))
        depth = np.append(self._depth, steps).cumsum()
        depth -= np.minimum.accumulate(depth).clip(max=0)  # a stray closing bracket counts for none
        self._depth, before, after = int(depth[-1]), depth[:-1], depth[1:]
        closes: Mask = (before == 1) & (after == 0)
        is_square = (view[marks] & 0x20) == 0
        outer = (closes | ((before == 0) & (after == 1))) & is_square
        commas = (steps == 0) & (after <= 1)
        ends: Ints = marks[outer | commas if self._in_array else closes]
        return ends

    def _without_escapes(self, block: bytes) -> NDArray[np.uint8]:
        if self._escaping:
            block = b"_" + block[1:]
        if b"\\" in block:
            block = block.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._escaping = block.endswith(b"\\")
        return np.frombuffer(block, np.uint8)
