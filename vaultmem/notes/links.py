"""Which file a link means, as Obsidian decides it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from vaultmem.base.names import caseless

_MOST_KEPT_LINKS = 50_000


class Resolver:
    """Finds links' targets among a list of paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._found: dict[tuple[str, str, bool], list[str]] = {}
        for path in paths:
            self._by_name[caseless(posixpath.basename(path))].append(path)

    def resolve(self, target: str, source: str = "", *, relative_first: bool = False) -> str | None:
        return next(iter(self.candidates(target, source, relative_first=relative_first)), None)

    def candidates(self, target: str, source: str = "", *, relative_first: bool = False) -> list[str]:
        """The files that a target written in `source` can mean, best first. More than one: it is ambiguous."""
        key = target, source, relative_first
        if (found := self._found.get(key)) is None:
            if len(self._found) > _MOST_KEPT_LINKS:
                self._found.clear()
            found = self._found[key] = self._search(*key)
        return list(found)

    def _search(self, target: str, source: str, relative_first: bool) -> list[str]:
        if not target:
            return [source] if source else []
        here = posixpath.dirname(source)
        for name in (target + ".md", target):
            named = self._by_name.get(caseless(posixpath.basename(name)), [])
            places = [posixpath.normpath(name).lstrip("/"), posixpath.normpath(posixpath.join(here, name))]
            if relative_first or name.startswith(("./", "../")):
                places.reverse()
            for place in places:
                if exact := [path for path in named if caseless(path) == caseless(place)]:
                    return [place] if place in exact else exact
            if ending := [path for path in named if caseless(path).endswith("/" + caseless(name))]:
                return sorted(ending, key=lambda path: (not path.startswith(here + "/"), path.count("/"), path))
        return []


def shared_resolver(paths: Iterable[str]) -> Resolver:
    """A watcher or a server keeps it, with what it has found, for as long as no file comes or goes."""
    return _kept_resolver(tuple(paths))


_kept_resolver = lru_cache(maxsize=4)(Resolver)
