"""From one input to drafts, holding rows back only until its columns are settled."""

from collections.abc import Callable, Generator, Iterator, Sequence

from ctstore.formats.columns.mapping import Mapper
from ctstore.formats.inputs import Input
from ctstore.formats.table import PATIENCE_SECONDS, Reader, Table, Unsettled

_MOST_HELD_BYTES = 32 << 20

Settle = Callable[[Sequence[Table], bool], Mapper]


def settled(input: Input, reader: Reader, settle: Settle) -> Iterator[tuple[Table, Mapper] | None]:
    """Each table with the mapper for it, and None now and then while a pipe is quiet."""
    tables = iter(reader)
    mapper = None
    while mapper is None or mapper.provisional:
        held: list[Table] = []
        mapper = yield from _sample(input, tables, settle, held)
        if mapper is None:
            return
        while held:
            yield held.pop(0), mapper
    reader.floats = [name for name in mapper.layout.coordinates if name not in mapper.layout.others]
    reader.carried = list(filter(None, mapper.layout.carry))
    for table in tables:
        yield None if table is None else (table, mapper)


def _sample(
    input: Input, tables: Iterator[Table | None], settle: Settle, held: list[Table]
) -> Generator[None, None, Mapper | None]:
    """Gather tables into `held` until they settle the columns."""
    since, doubt = input.waited, None
    for table in tables:
        if not held:
            since = input.waited
        if table is not None:
            held.append(table)
            if sum(t.frame.estimated_size() + 16 * len(t) for t in held) > _MOST_HELD_BYTES:
                break
            try:
                return settle(held, False)
            except Unsettled as error:
                doubt = error
        if doubt and input.waited - since > PATIENCE_SECONDS:
            raise doubt
        yield None
    return settle(held, True) if held else None
