"""Checks a proposed farthest-first order against one tree, and finds the points that beat it."""

from typing import NamedTuple

import numpy as np

from ctstore.arrays import Floats, Ints, Matrix
from ctstore.jit import Struct, helper, kernel
from ctstore.metric.distance import distance
from ctstore.source import Found
from ctstore.tree.farthest import Search, add_center, begin, best_of, find_farthest, take_best
from ctstore.tree.layout import NONE, Tree

_WORDS_A_CALL = 1 << 16


class Proposal(NamedTuple):
    """Picks that would follow `centers`. Of two points equally far, the lower key wins."""

    centers: Matrix
    picks: Found  # a key here is the least of this tree's keys that would lose a tie to the pick
    radius: float | None  # if given, the claim that no point is left beyond it
    most: int  # points wanted in reply


class Contest(Struct):
    coords: Matrix  # of the picks
    gaps: Floats  # theirs, and one more if the order claims to be complete
    floors: Floats  # the next number under each gap
    ties: Ints
    step: int
    sound: int  # picks before the first that was beaten
    found: int
    found_keys: Ints
    found_coords: Matrix
    found_gaps: Floats

    def __init__(self, proposal: Proposal) -> None:
        picks, most = proposal.picks, proposal.most
        end = [] if proposal.radius is None else [proposal.radius]
        self.coords = np.array(picks.coords, order="C")
        self.gaps, self.ties = np.r_[picks.distances, end], np.r_[picks.keys, 0]
        self.floors, self.sound = np.nextafter(self.gaps, -np.inf), len(self.gaps)
        self.found_keys, self.found_gaps = np.empty(most, np.int64), np.empty(most)
        self.found_coords = np.empty((most, picks.coords.shape[1]))


def challenge(tree: Tree, taken: Ints, proposal: Proposal) -> tuple[Found, int]:
    """Points that beat the proposal, and how many of its claims hold before the first does.

    Past that point it follows its own mended order, whose picks are only good guesses.
    """
    contest = Contest(proposal)
    search = Search(tree, proposal.centers, taken, len(contest.gaps) + proposal.most)
    while _contest(search, contest, max(_WORDS_A_CALL // tree.width, 16)):
        pass
    columns = contest.found_keys, contest.found_coords, contest.found_gaps
    return Found._make(column[: contest.found] for column in columns), contest.sound


@helper
def _beaten(search: Search, contest: Contest) -> bool:
    """Pick the tree's farthest point, if it comes before the present step's."""
    step, i = contest.step, contest.found
    at = find_farthest(search, contest.floors[step])
    if at == NONE:
        return False
    key, gap = best_of(search, at)
    if gap == contest.gaps[step] and key >= contest.ties[step]:
        return False
    contest.found_keys[i], contest.found_gaps[i] = key, gap
    take_best(search, at, contest.found_coords[i], True)
    contest.found, contest.sound = i + 1, min(contest.sound, step)
    return True


@helper
def _stands(norm: int, contest: Contest) -> bool:
    """Whether the present step's pick is as far as it was, despite the points that came first."""
    pick, gap = contest.coords[contest.step], contest.gaps[contest.step]
    clear = 0
    while clear < contest.found and distance(norm, contest.found_coords[clear], pick) >= gap:
        clear += 1
    return clear == contest.found


@kernel
def _contest(search: Search, contest: Contest, turns: int) -> bool:
    """Say whether there is more to do."""
    areas = search.areas
    begin(search)
    for _ in range(turns):
        if contest.step == len(contest.gaps) or contest.found == len(contest.found_keys):
            return False
        if not _beaten(search, contest):
            gap = contest.gaps[contest.step]
            if contest.step < len(contest.coords) and gap > 0:
                areas.ceiling = min(areas.ceiling, gap)
                if _stands(areas.tree.space.norm, contest):
                    add_center(search, contest.coords[contest.step])
            contest.step += 1
    return True
