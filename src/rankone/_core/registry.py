"""A table of the things that can be added to rankone, by name."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, TypeVar

Entry = TypeVar("Entry")


class Registry(Mapping[str, Entry]):
    """A mapping from names to entries, which can be added to.

    Built-in entries are given as "module.attribute" and imported on first use, so listing names is free.
    """

    def __init__(self, built_in: dict[str, str], package: str = "") -> None:
        self._package = package
        self._entries: dict[str, Any] = dict(built_in)

    def add(self, name: str, entry: Entry) -> None:
        if name in self._entries:
            raise ValueError(f"The name {name!r} is taken.")
        self._entries[name] = entry

    def remove(self, name: str) -> None:
        del self._entries[name]

    def __getitem__(self, name: str) -> Entry:
        entry = self._entries[name]
        if isinstance(entry, str):
            module, _, attribute = f"{self._package}.{entry}".lstrip(".").rpartition(".")
            entry = getattr(import_module(module), attribute)
            self._entries[name] = entry
        return entry  # type: ignore[no-any-return]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
