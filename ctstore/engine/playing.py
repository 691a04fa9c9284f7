"""Plays a batch of events in order, over the few points that it can touch.

Those points are entries, in order of arrival: stored ones, then one for each insert.
"""

import numpy as np

from ctstore.arrays import Bytes, Ints
from ctstore.events import DELETE, DELETE_AT, INSERT, SKIP, Counts
from ctstore.jit import Struct, helper, inline, kernel

NONE = -1
NEVER = -(2**62)  # earlier than any time
UNBORN, ALIVE, DEAD = range(3)


class Play(Struct):
    kinds: Bytes
    lives: Bytes  # of each entry
    stored: int  # entries that are not inserts
    count: int  # live points in the whole store

    groups: Ints  # of each event: its id's number or its site's, or NONE
    holders: Ints  # the latest entry under each id
    queues: Ints  # the entries at each site, oldest first, from its head to its end
    heads: Ints
    ends: Ints

    keep: int
    oldest: int
    times: Ints  # of each entry
    cutoffs: Ints  # of each insert: older points have expired by then; empty with no max_age
    by_time: Ints
    aged: int

    inserted: int
    replaced: int
    deleted: int
    absent: int
    expired: int

    def __init__(self, kinds: Bytes, stored: int, inserts: int, count: int) -> None:
        self.kinds, self.stored, self.count = np.ascontiguousarray(kinds), stored, count
        self.lives = np.zeros(stored + inserts, np.uint8)
        self.lives[:stored] = ALIVE
        self.groups, self.holders = np.full(len(kinds), NONE), np.full(len(kinds), NONE)

    def run(self) -> Counts:
        _play(self)
        return Counts(self.inserted, self.replaced, self.deleted, self.absent, self.expired)


@inline
def _kill(play: Play, entry: int) -> bool:
    if entry == NONE or play.lives[entry] != ALIVE:
        return False
    play.lives[entry] = DEAD
    play.count -= 1
    return True


@helper
def _insert(play: Play, entry: int, group: int) -> None:
    cutoff = play.cutoffs[entry - play.stored] if len(play.cutoffs) else NEVER
    while play.aged < len(play.by_time) and play.times[play.by_time[play.aged]] < cutoff:
        play.expired += _kill(play, play.by_time[play.aged])
        play.aged += 1
    replaces = group != NONE and _kill(play, play.holders[group])
    play.replaced += replaces
    play.inserted += not replaces
    if group != NONE:
        play.holders[group] = entry
    play.lives[entry] = ALIVE
    play.count += 1
    if len(play.cutoffs) and play.times[entry] < cutoff:
        play.expired += _kill(play, entry)
    while play.count > play.keep:
        play.expired += _kill(play, play.oldest)
        play.oldest += 1


@helper
def _oldest_at(play: Play, site: int) -> int:
    while play.heads[site] < play.ends[site]:
        entry: int = play.queues[play.heads[site]]
        if play.lives[entry] != DEAD:
            return entry
        play.heads[site] += 1
    return NONE


@kernel
def _play(play: Play) -> None:
    entry = play.stored
    for i in range(len(play.kinds)):
        kind, group = play.kinds[i], play.groups[i]
        if kind == INSERT:
            _insert(play, entry, group)
            entry += 1
        elif kind == SKIP:
            play.deleted += group != NONE and _kill(play, play.holders[group])
        elif kind in (DELETE, DELETE_AT):
            target = NONE
            if group != NONE:
                target = play.holders[group] if kind == DELETE else _oldest_at(play, group)
            found = _kill(play, target)
            play.deleted += found
            play.absent += not found
