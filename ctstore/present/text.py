"""Words and numbers for people to read. Importing this loads neither numpy nor numba."""

import unicodedata

_SPACES_AND_JOINERS = "\u00a0\u3000\u200c\u200d"


def printable(text: str) -> str:
    """`text` with escapes for whatever could move the cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _SPACES_AND_JOINERS else repr(c)[1:-1] for c in text
    )


def width(text: str) -> int:
    """The terminal cells that printable text takes."""
    if text.isascii():
        return len(text)
    marks = sum(unicodedata.category(c) in ("Mn", "Me", "Cf") for c in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(c) in "WF" for c in text)


def clipped(text: str, most: int) -> str:
    """At most `most` cells. Both ends stay, since paths and URLs differ at the far one."""
    if width(text) <= most:
        return text
    head, tail = text[:most], text[-most:]
    while width(head) + width(tail) >= most:
        head, tail = (head[:-1], tail) if width(head) > width(tail) else (head, tail[1:])
    return f"{head}…{tail}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def length(distance: float, metric: str) -> str:
    return f"{distance:.6g}{' km' if metric == 'haversine' else ''}"


def size(count: float) -> str:
    """A number of bytes."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.2f} TB"
