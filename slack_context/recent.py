"""A dictionary that stays small."""

import threading
from collections.abc import Iterator, MutableMapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(MutableMapping[K, V]):
    """Past `limit` entries, it forgets the one that was stored longest ago. Threads may share it."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._entries: dict[K, V] = {}
        self._lock = threading.Lock()

    def use(self, key: K) -> V | None:
        """Get a value, and keep it as if it had just been stored."""
        with self._lock:
            if key in self._entries:
                self._entries[key] = self._entries.pop(key)
            return self._entries.get(key)

    def copy(self) -> dict[K, V]:
        """The entries, oldest first, safe to loop over while others change them."""
        with self._lock:
            return dict(self._entries)

    def __setitem__(self, key: K, value: V) -> None:
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = value
            if len(self._entries) > self._limit:
                del self._entries[next(iter(self._entries))]

    def __getitem__(self, key: K) -> V:
        with self._lock:
            return self._entries[key]

    def __delitem__(self, key: K) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def __iter__(self) -> Iterator[K]:
        return iter(self.copy())

    def __len__(self) -> int:
        return len(self._entries)
