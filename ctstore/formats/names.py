"""Finding columns by name, and naming ours so that they never hide a user's."""

import unicodedata
from collections.abc import Iterable, Sequence

OURS = "ctstore_"  # goes before one of our column names where a user's column has that name
LATITUDES = ("latitude", "lat", "lat_deg", "latitude_deg", "decimallatitude")
LONGITUDES = ("longitude", "lon", "lng", "long", "lon_deg", "longitude_deg", "decimallongitude")


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Names:
    """An input's column names. An exact match wins over one in another case."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._index = {folded(name): name for name in reversed(self.all)}
        self._exact = set(self.all)

    def find(self, *wanted: str) -> str | None:
        """The column for the first of these names that has one."""
        for name in wanted:
            found = name if name in self._exact else self._index.get(folded(name))
            if found is not None:
                return found
        return None

    def ours(self, name: str) -> str | None:
        return self.find(OURS + name, name)


def our_name(name: str, users: Iterable[str]) -> str:
    """The heading for a column that ctstore adds beside the user's own."""
    taken = {folded(user) for user in users}
    while folded(name) in taken:
        name = OURS + name
    return name


def distinct(names: Iterable[str]) -> list[str]:
    """These names, with repeats numbered and blanks filled in as pandas does it."""
    seen: dict[str, None] = {}
    for position, given in enumerate(names):
        name = stem = given or f"Unnamed: {position}"
        repeat = 0
        while name in seen:
            repeat += 1
            name = f"{stem}.{repeat}"
        seen[name] = None
    return list(seen)


def positional(dim: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(dim))


def geographic(names: Sequence[str]) -> list[str] | None:
    """The latitude and the longitude, if one column is named like each."""
    index = Names(names)
    pair = []
    for words in (LATITUDES, LONGITUDES):
        partly = [n for n in names if set(folded(n).replace("_", " ").split()) & set(words)]
        pair.append(index.find(*words) or (partly[0] if len(partly) == 1 else ""))
    return pair if all(pair) and pair[0] != pair[1] else None


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a one-line message."""
    shown = [name if name.isprintable() else repr(name) for name in names[:most]]
    if len(names) > most:
        shown[-2:] = [f"... ({len(names):,} in all)"]
    return ", ".join(shown)
