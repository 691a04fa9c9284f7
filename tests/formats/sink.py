"""A dict that takes events, and a short way to ingest into it."""

import io

from ctstore.events import DELETE, DELETE_AT, INSERT, REJECT, Counts
from ctstore.formats.ingest import ingest
from ctstore.formats.options import ReadOptions
from ctstore.settings import Settings


class DictSink:
    def __init__(self, **settings):
        self.settings = Settings(**Settings.given(**settings))
        self.schema, self.sources = None, {}
        self.points, self.times, self.carried = {}, {}, {}
        self.offered = self.idles = 0

    def __len__(self):
        return len(self.points)

    def idle(self):
        self.idles += 1

    def apply(self, events, schema, sources=None):
        assert self.schema in (None, schema)
        assert events.points.flags.c_contiguous and events.points.flags.writeable
        assert schema is None or events.points.dtype == schema.dtype
        self.schema = schema
        self.sources.update(sources or {})
        counts = Counts()
        ids = [None] * len(events) if events.ids is None else events.ids.tolist()
        for row, (kind, id) in enumerate(zip(events.kinds, ids, strict=True)):
            point = events.points[row].tolist()
            if kind == DELETE_AT:
                id = next((key for key, held in self.points.items() if held == point), None)
            elif kind != DELETE:
                id = id if schema.own_ids else self.offered
                self.offered += 1
            was_live = kind != REJECT and self.points.pop(id, None) is not None
            if kind == INSERT:
                self.points[id] = point
                self.times[id] = None if events.times is None else int(events.times[row])
                self.carried[id] = [values[row] for values in events.carried]
                name = "replaced" if was_live else "inserted"
            elif kind in (DELETE, DELETE_AT):
                name = "deleted" if was_live else "absent"
            else:
                name = "skipped"
            counts.add(Counts(**{name: 1}))
        return counts


def read(data, sink=None, **options):
    """The sink after ingesting this text, with the summary on it."""
    sink = DictSink() if sink is None else sink
    data = data.encode() if isinstance(data, str) else data
    sink.summary = ingest(sink, io.BytesIO(data), ReadOptions(**options))
    return sink
