"""The solvers' questions, answered exactly for a union. No reply grows with a part's size."""

from collections.abc import Mapping

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.cluster.geometry import NO_KEYS, take
from ctstore.metric.space import Space
from ctstore.shards.challenge import Proposal
from ctstore.shards.members import Members
from ctstore.shards.part import Part
from ctstore.source import Found
from ctstore.tree.memory import from_coords
from ctstore.tree.source import joined

_LEAST_AHEAD = 256  # picks proposed in a round, which otherwise match the centers so far
_MOST_VALUES = 1 << 19  # coordinates proposed in a round
_LEAST_REPLY = 128


class UnionSource:
    """Implements `ctstore.source.Source`."""

    def __init__(self, members: Members, space: Space) -> None:
        self.members, self.space = members, space
        self._none = Found(NO_KEYS, np.empty((0, space.rank)), np.empty(0))

    def __len__(self) -> int:
        return int(self.members.sizes.sum())

    def _pooled(self, answers: Mapping[int, Found]) -> Found:
        keyed = (f._replace(keys=self.members.keys(part, f.keys)) for part, f in answers.items())
        return joined(self._none, *keyed)

    def farthest(self, centers: Matrix, taken: Ints, count: int) -> Found:
        members = self.members
        found = self._pooled(
            members.ask(Part.farthest, lambda part: (centers, members.own(part, taken), count))
        )
        return take(found, np.lexsort((found.keys, -found.distances))[:count])

    def weigh(self, centers: Matrix, slack: float = 0.0, cap: int | None = None) -> Ints:
        weights = np.zeros(len(centers), np.int64)
        for share in self.members.ask(Part.weigh, lambda part: (centers, slack, cap)).values():
            weights += share
        return weights if cap is None else np.minimum(weights, cap)

    def order(self, centers: Matrix, taken: Ints, count: int, radius: float = -1.0) -> Found:
        """Each round proposes the greedy order of a pool of points. The parts check it; the picks
        before the first that is beaten are final, and the points that beat any join the pool."""
        done = self._none if len(centers) or not count else self._oldest(taken)
        pool, ended = self._none, not len(centers) and not len(done.keys)
        while not ended and len(done.keys) < count:
            before, left = np.r_[centers, done.coords], count - len(done.keys)
            ahead = min(left, max(_LEAST_AHEAD, min(len(before), _MOST_VALUES // self.space.rank)))
            picks = self._greedy(pool, before, ahead, radius)
            claim = radius if len(picks.keys) < ahead else None
            most = min(ahead, _LEAST_REPLY + 2 * ahead // len(self.members.sizes))
            known = np.r_[taken, done.keys, pool.keys]
            rivals, sound = self._challenge(Proposal(before, picks, claim, most), known)
            done, ended = joined(done, take(picks, slice(sound))), sound > len(picks.keys)
            pool = joined(take(pool, ~np.isin(pool.keys, picks.keys[:sound])), rivals)
        return done

    def _oldest(self, taken: Ints) -> Found:
        members, none = self.members, self._none.coords
        firsts = self._pooled(
            members.ask(Part.order, lambda part: (none, members.own(part, taken), 1, -1.0))
        )
        return take(firsts, firsts.keys.argsort()[:1])

    def _greedy(self, pool: Found, centers: Matrix, count: int, radius: float) -> Found:
        if not len(pool.keys):
            return pool
        pool = take(pool, pool.keys.argsort())
        picks = from_coords(self.space, pool.coords).order(centers, NO_KEYS, count, radius)
        return picks._replace(keys=pool.keys[picks.keys])

    def _challenge(self, proposal: Proposal, known: Ints) -> tuple[Found, int]:
        """Points outside `known` that beat the proposal, and how many of its claims hold."""
        members, picks = self.members, proposal.picks

        def arguments(part: int) -> tuple[Ints, Proposal]:
            theirs = picks._replace(keys=members.own_from(part, picks.keys))
            return members.own(part, known), proposal._replace(picks=theirs)

        replies = members.ask(Part.challenge, arguments)
        claims = len(picks.keys) + (proposal.radius is not None)
        sound = min((sound for _, sound in replies.values()), default=claims)
        return self._pooled({part: found for part, (found, _) in replies.items()}), sound
