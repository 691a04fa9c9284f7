"""Turns a batch of events into the points that it adds and removes."""

from dataclasses import asdict, replace

import numpy as np

from ctstore.arrays import Array, IntMatrix, Ints
from ctstore.engine.change import Change
from ctstore.engine.keys import key_words, text_ids
from ctstore.engine.ledger import KEY, NONE, TIME
from ctstore.engine.playing import ALIVE, DEAD, NEVER, Play
from ctstore.engine.state import State
from ctstore.events import DELETE, DELETE_AT, INSERT, REJECT, SKIP, Counts, Events
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.storage.sorting import in_order
from ctstore.tree.nearest import nearest

_NO_ARRIVALS = np.empty(0, np.int64)


def resolve(state: State, events: Events, schema: Schema | None) -> tuple[Change, Counts]:
    """`schema` is the store's, or the one that these events give it."""
    facts, kinds = state.facts, events.kinds
    plain = not kinds.any()
    offers = np.ones(len(kinds), np.bool_) if plain else (kinds != DELETE) & (kinds != DELETE_AT)
    numbers = np.cumsum(offers) + (facts.offered - 1)
    change = Change({"offered": int(numbers[-1]) + 1} if len(kinds) else {})
    if schema is None:
        return change, Counts(absent=int((~offers).sum()), skipped=int(offers.sum()))
    if facts.schema is None:
        settings = replace(facts.settings, dtype=schema.dtype)
        change.facts |= {"schema": asdict(schema), "settings": asdict(settings)}
    keys = None if events.ids is None else key_words(events.ids)
    windowed = facts.settings.keep is not None or facts.settings.max_age is not None
    kept: Ints | slice = slice(None)
    if plain and not windowed and not schema.own_ids:
        counts = Counts(inserted=len(kinds))
    else:
        kept, change.removed, counts = _Resolution(state, events, schema, keys, numbers).result()
    if events.times is not None and len(times := events.times[kinds == INSERT]):
        change.facts["clock"] = max(int(times.max()), NEVER if facts.clock is None else facts.clock)
    _add_points(change, events, schema, keys, numbers, kept)
    return change, counts


def _add_points(
    change: Change,
    events: Events,
    schema: Schema,
    keys: IntMatrix | None,
    numbers: Ints,
    kept: Ints | slice,
) -> None:
    if not len(arrivals := numbers[kept]):
        return
    if len(arrivals) == len(numbers):
        kept = slice(None)
    change.arrivals, change.points = arrivals, events.points[kept]
    texts = [
        c if isinstance(kept, slice) else [c[i] for i in kept.tolist()] for c in events.carried
    ]
    if schema.own_ids or schema.time_columns:
        change.labels = np.zeros((len(arrivals), 3), np.int64)
        if schema.time_columns and events.times is not None:
            change.labels[:, TIME] = events.times[kept]
        if schema.own_ids and events.ids is not None and keys is not None:
            change.labels[:, KEY] = keys[kept]
            if texts or change.labels[:, 0].any():
                texts.insert(0, text_ids(events.ids[kept], keys[kept]))
    change.texts = texts


def _groups(keys: IntMatrix) -> Ints:
    """A number for each distinct key, in place of each key."""
    rows = in_order(np.column_stack([keys, np.arange(len(keys))]), 2)
    differs = (rows[1:, 0] != rows[:-1, 0]) | (rows[1:, 1] != rows[:-1, 1])
    groups = np.empty(len(keys), np.int64)
    groups[rows[:, 2]] = np.r_[0, np.cumsum(differs)][: len(keys)]
    return groups


def _cutoff(clock: int | None, settings: Settings) -> int:
    if clock is None or settings.max_age is None:
        return NEVER
    return clock - round(settings.max_age * 1e6)


class _Resolution:
    """Gathers every stored point that the events could touch, and plays the events over them."""

    def __init__(
        self, state: State, events: Events, schema: Schema, keys: IntMatrix | None, numbers: Ints
    ) -> None:
        self.state, self.events, self.schema, self.keys = state, events, schema, keys
        self.kinds, self.settings = events.kinds, state.facts.settings
        self.inserts = np.flatnonzero(self.kinds == INSERT)
        self.new = numbers[self.inserts]
        naming = (DELETE, INSERT, SKIP) if schema.own_ids else (DELETE,)
        self.named = (
            np.flatnonzero(np.isin(self.kinds, naming)) if keys is not None else _NO_ARRIVALS
        )
        self.placed = np.flatnonzero(self.kinds == DELETE_AT)

    def result(self) -> tuple[Ints, Ints, Counts]:
        """The events whose points survive, the arrival numbers removed, and the counts."""
        holders, aged = self._holders(), self._aged()
        others = np.concatenate([holders[holders != NONE], aged[:, 1], self._oldest()])
        places, sites, wanted = self._sites()
        while True:
            matches = self._matches(sites, wanted)
            old = np.sort(np.r_[others, matches[matches != NONE]])
            old = old[np.r_[True, old[1:] != old[:-1]][: len(old)]]
            play = Play(self.kinds, len(old), len(self.inserts), self.state.count)
            self._set_ids(play, old, holders)
            self._set_window(play, old, aged)
            site_of = np.repeat(np.arange(len(wanted)), wanted)
            self._set_places(play, old, places, site_of[matches != NONE], matches[matches != NONE])
            counts = play.run()
            # A site whose fetched points all went may have more, which a delete should have met.
            spent = (matches != NONE) & (
                np.r_[play.lives, DEAD][np.searchsorted(old, matches)] == DEAD
            )
            short = np.bincount(site_of, spent, len(wanted)) == wanted
            if not short.any():
                break
            wanted = np.where(short, 4 * wanted, wanted)
        counts.skipped = int(((self.kinds == SKIP) | (self.kinds == REJECT)).sum())
        survivors = self.inserts[play.lives[len(old) :] == ALIVE]
        return survivors, old[play.lives[: len(old)] == DEAD], counts

    def _holders(self) -> Ints:
        """The stored point, or NONE, under each id that an event names."""
        if self.keys is None or not self.state.count or not len(self.named):
            return np.full(len(self.named), NONE)
        if not self.schema.own_ids:
            self.state.settle()
        return self.state.ledger.arrivals_by_key(self.keys[self.named])

    def _set_ids(self, play: Play, old: Ints, holders: Ints) -> None:
        if self.keys is None or not len(self.named):
            return
        keys = self.keys[self.named]
        entries = np.where(holders == NONE, NONE, np.searchsorted(old, holders))
        if self.schema.own_ids:
            groups = _groups(keys)
        else:  # a delete may name a point of this batch by the number that it will get
            groups, at = np.arange(len(keys)), np.searchsorted(self.new, keys[:, 1])
            is_new = (
                (keys[:, 0] == 0) & (at < len(self.new)) & (np.r_[self.new, 0][at] == keys[:, 1])
            )
            entries[is_new] = len(old) + at[is_new]
        play.groups[self.named] = groups
        play.holders[groups] = entries

    def _oldest(self) -> Ints:
        excess = self.state.count + len(self.inserts) - (self.settings.keep or 2**62)
        if excess <= 0 or not self.state.count:
            return _NO_ARRIVALS
        self.state.settle()
        return self.state.ledger.oldest(excess)

    def _aged(self) -> IntMatrix:
        """The time and arrival number of each stored point that will be too old by the end."""
        clock = self.state.facts.clock
        if self.settings.max_age is None or clock is None or not self.state.count:
            return np.empty((0, 2), np.int64)
        times = self.events.times
        last = clock if times is None else int(times[self.inserts].max(initial=clock))
        return self.state.ledger.timed_between(
            _cutoff(clock, self.settings), _cutoff(last, self.settings)
        )

    def _set_window(self, play: Play, old: Ints, aged: IntMatrix) -> None:
        play.keep = self.settings.keep or 2**62
        if self.settings.max_age is None or self.events.times is None:
            return
        times, age = self.events.times[self.inserts], round(self.settings.max_age * 1e6)
        play.cutoffs = np.maximum(
            np.maximum.accumulate(times) - age, _cutoff(self.state.facts.clock, self.settings)
        )
        entries = np.r_[np.searchsorted(old, aged[:, 1]), len(old) + np.arange(len(times))]
        play.times = np.zeros(len(play.lives), np.int64)
        play.times[entries] = np.r_[aged[:, 0], times]
        play.by_time = entries[np.argsort(play.times[entries], kind="stable")]

    def _sites(self) -> tuple[Ints, Array, Ints]:
        """A site is the coordinates of some delete. Returns each event's site or NONE, the sites,
        and how many stored points to fetch at each."""
        points = self.events.points
        if not len(self.placed):
            return _NO_ARRIVALS, points[:0], _NO_ARRIVALS
        cells = (points + 0).view(f"V{points.shape[1] * points.itemsize}").ravel()  # -0 becomes 0
        sites, deletes = np.unique(cells[self.placed], return_counts=True)
        at = np.searchsorted(sites, cells).clip(max=len(sites) - 1)
        places = np.where(sites[at] == cells, at, NONE)
        return places, sites.view(points.dtype).reshape(len(sites), -1), deletes + 1

    def _matches(self, sites: Array, wanted: Ints) -> Ints:
        if not self.state.count or not len(sites):
            return np.full(wanted.sum(), NONE)
        self.state.settle()
        tree = self.state.tree
        return nearest(tree, tree.space.embed(sites), wanted, equals=tree.pack(wanted, sites))[0]

    def _set_places(self, play: Play, old: Ints, places: Ints, sites: Ints, matches: Ints) -> None:
        if not len(self.placed):
            return
        at_site = np.flatnonzero(places[self.inserts] != NONE)
        sites = np.r_[sites, places[self.inserts][at_site]]
        entries = np.r_[np.searchsorted(old, matches), len(old) + at_site]
        order = np.lexsort((entries, sites))
        bounds = np.searchsorted(sites[order], np.arange(places.max() + 2))
        play.groups[self.placed] = places[self.placed]
        play.queues, play.heads, play.ends = entries[order], bounds[:-1].copy(), bounds[1:].copy()


def trim(state: State, settings: Settings) -> Change:
    """The change that sets a new window, and removes what lies outside it."""
    change = Change({"settings": asdict(settings)}, _NO_ARRIVALS)
    if state.count:
        state.settle()
        aged = _NO_ARRIVALS
        if settings.max_age is not None:
            state.ledger.keep_ages()
            aged = state.ledger.timed_between(NEVER, _cutoff(state.facts.clock, settings))[:, 1]
        excess = state.count - (settings.keep or state.count)
        oldest = state.ledger.oldest(excess) if excess > len(aged) else _NO_ARRIVALS
        change.removed = np.union1d(aged, np.setdiff1d(oldest, aged)[: max(excess - len(aged), 0)])
    return change
