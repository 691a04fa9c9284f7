"""A store as a dict, for comparison."""

import numpy as np

from ctstore.events import DELETE, DELETE_AT, INSERT, SKIP, Counts
from ctstore.metric.space import Space
from tests.naive import NaiveSource


class Oracle:
    """`points` maps each live id to (point, time, carried), oldest first."""

    def __init__(self, own_ids, metric="euclidean", keep=None, max_age=None):
        self.own_ids, self.metric, self.keep, self.max_age = own_ids, metric, keep, max_age
        self.points, self.offered, self.clock = {}, 0, None

    def apply(self, events):
        counts = Counts()
        for i, kind in enumerate(events.kinds):
            id = None if events.ids is None else events.ids.tolist()[i]
            if kind == DELETE_AT:
                point = tuple(events.points[i].tolist())
                id = next((id for id, held in self.points.items() if held[0] == point), None)
            if kind in (DELETE, DELETE_AT):
                found = self.points.pop(id, None) is not None
                counts.deleted += found
                counts.absent += not found
                continue
            id = id if self.own_ids else self.offered
            self.offered += 1
            if kind == INSERT:
                time = None if events.times is None else int(events.times[i])
                carried = [column[i] for column in events.carried]
                self._insert(id, (tuple(events.points[i].tolist()), time, carried), counts)
            else:
                counts.skipped += 1
                counts.deleted += kind == SKIP and self.points.pop(id, None) is not None
        return counts

    def _insert(self, id, held, counts):
        if held[1] is not None:
            self.clock = held[1] if self.clock is None else max(self.clock, held[1])
        counts.expired += self.expire_by_age()
        replaces = self.points.pop(id, None) is not None
        counts.replaced += replaces
        counts.inserted += not replaces
        self.points[id] = held
        counts.expired += self.expire_by_age() + self.expire_by_count()

    def expire_by_age(self):
        if self.max_age is None or self.clock is None:
            return 0
        old = [id for id, held in self.points.items() if held[1] < self.clock - self.max_age * 1e6]
        for id in old:
            del self.points[id]
        return len(old)

    def expire_by_count(self):
        old = list(self.points)[: -self.keep] if self.keep else []
        for id in old:
            del self.points[id]
        return len(old)

    def assert_held_by(self, store):
        blocks = list(store.blocks())
        assert len(store) == len(self.points)
        assert [id for block in blocks for id in block.ids.tolist()] == list(self.points)
        held = [
            (
                tuple(block.points[i].tolist()),
                None if block.times is None else int(block.times[i].astype(np.int64)),
                [column[i] for column in block.carried.values()],
            )
            for block in blocks
            for i in range(len(block))
        ]
        assert held == list(self.points.values())

    def assert_answered_by(self, store, k, z):
        if not self.points:
            assert (len(store.query(k, z).centers), store.query(k, z).radius) == (0, 0)
            return
        ids, points = list(self.points), np.array([held[0] for held in self.points.values()])
        space = Space(self.metric, points.shape[1])
        naive = NaiveSource(space, space.embed(points))
        order = naive.order(np.empty((0, space.rank)), np.empty(0, np.int64), k)
        sample = store.sample(k)
        assert sample.ids.tolist() == [ids[key] for key in order.keys]
        assert sample.distances[1:].tolist() == space.reported(order.distances[1:]).tolist()

        result = store.query(k, z, method="greedy", sizes=True)
        taken = np.array([ids.index(id) for id in result.center_ids.tolist()])
        centers = space.embed(result.centers)
        far = naive.farthest(centers, taken, z + 1)
        assert result.outlier_ids.tolist() == [ids[key] for key in far.keys[:z]]
        assert result.radius == (space.reported(far.distances[z]) if len(far.keys) > z else 0)
        assert result.sizes.sum() == len(ids) - len(result.outliers)
        assert (
            store.query(k, method="greedy", sizes=True).sizes.tolist()
            == naive.weigh(centers).tolist()
        )
        assert store.coreset(size=k).weights.sum() == len(ids)

        by_distance = naive.farthest(centers[:1], np.empty(0, np.int64), len(ids))
        nearest = by_distance.keys[np.lexsort((by_distance.keys, by_distance.distances))][:k]
        assert store.nearest(result.centers[:1], k).ids[0].tolist() == [ids[key] for key in nearest]
