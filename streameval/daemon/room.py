"""The bound on bytes that have been taken in and are not yet on disk."""

import threading

SMALL_BYTES = 64 << 10


class Room:
    """Room in the ingest queue. The last eighth is for small requests, so large ones cannot shut
    them out. What is alone always fits, or a body larger than the queue could never be sent.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self._lock = threading.Lock()

    def fits(self, more: int, held: int = 0) -> bool:
        """Whether something that holds `held` bytes could take `more`."""
        limit = self.limit if held + more <= SMALL_BYTES else self.limit - self.limit // 8
        return self.used + more <= limit or self.used == held

    def take(self, more: int, held: int = 0) -> bool:
        with self._lock:
            if fits := self.fits(more, held):
                self.used += more
            return fits

    def release(self, size: int) -> None:
        with self._lock:
            self.used -= size
