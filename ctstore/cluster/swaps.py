"""Local search for a cover, by swapping centers under growing penalties.

Each step takes an uncovered demand and makes the best swap that covers it, unless that would
raise the sum of uncovered penalties. Whatever stays uncovered then has its penalty raised.
"""

from ctstore.cluster.cover import Cover, count_slot, signed
from ctstore.jit import helper, inline, kernel

_TRIES = 32  # candidates weighed in a step
_NEVER = 1 << 62


@inline
def _random_below(cover: Cover, bound: int) -> int:
    cover.random = cover.random * 6364136223846793005 + 1442695040888963407
    return ((cover.random >> 33) & 0x7FFFFFFF) * bound >> 31


@inline
def _is_free(cover: Cover, candidate: int) -> bool:
    """The last swap may not be undone at once."""
    return bool(cover.candidates[candidate].moved < cover.steps - 1)


@helper
def _cheapest_slot(cover: Cover) -> int:
    """The slot whose center is least missed, other than the newest; the oldest of equals."""
    best, least, oldest = 0, _NEVER, 0
    for slot in range(cover.k):
        loss = cover.slots[slot].loss
        if loss <= least:
            center = cover.slots[slot].center
            moved = cover.candidates[center].moved
            if _is_free(cover, center) and (loss < least or moved < oldest):
                best, least, oldest = slot, loss, moved
    cover.work += cover.k // 2
    return best


@inline
def _best_slot(cover: Cover, candidate: int, cheapest: int) -> tuple[int, int]:
    """The slot that a candidate had best take, and the penalty that the swap would save."""
    slots, owners, penalties, k = cover.slots, cover.owners, cover.penalties, cover.k
    served = cover.served[cover.candidates[candidate].first : cover.candidates[candidate].last]
    for at in served:
        slots[owners[at]].kept += penalties[at]
    gain, best, least = slots[k].kept, cheapest, slots[cheapest].loss
    slots[k].kept = slots[k + 1].kept = 0
    few = len(served) < k
    for i in range(min(len(served), k)):
        slot = signed(owners[served[i]]) if few else i
        if slots[slot].kept:
            loss, slots[slot].kept = slots[slot].loss - slots[slot].kept, 0
            if loss <= least and _is_free(cover, slots[slot].center):
                best, least = slot, loss
    cover.work += 16 + len(served) + min(len(served), k)
    return best, gain - least


@helper
def _step(cover: Cover) -> None:
    at = cover.uncovered[_random_below(cover, cover.uncovered_count)]
    demand, cheapest = cover.demands[at], _cheapest_slot(cover)
    stride = 1 + (demand.last - demand.first) // _TRIES
    best, slot, most, widest = 0, 0, -1, 0
    for i in range(demand.first + _random_below(cover, stride), demand.last, stride):
        option = signed(cover.options[i])
        if _is_free(cover, option):
            its_slot, saved = _best_slot(cover, option, cheapest)
            # Of equals, the one that serves most is likeliest to cover points not yet seen.
            width = cover.candidates[option].last - cover.candidates[option].first
            if saved > most or (saved == most and width > widest):
                best, slot, most, widest = option, its_slot, saved, width
    if most >= 0:
        count_slot(cover, slot, -1)
        cover.candidates[cover.slots[slot].center].moved = cover.steps
        cover.slots[slot].center, cover.candidates[best].moved = best, cover.steps
        count_slot(cover, slot, 1)
    cover.steps += 1


@helper
def _penalize(cover: Cover) -> None:
    """Raise the uncovered demands' penalties, up to a ceiling.

    Up to z points may rest at the ceiling as outliers. When more reach it, it rises.
    """
    resting = 0
    for i in range(cover.uncovered_count):
        at = cover.uncovered[i]
        weight = cover.demands[at].weight
        if cover.penalties[at] < cover.ceiling * weight:
            cover.penalties[at] += weight
        resting += weight * (cover.penalties[at] >= cover.ceiling * weight)
    cover.ceiling += resting > cover.z
    cover.work += 50 + 2 * cover.uncovered_count


@kernel
def swap(cover: Cover, until: int, last_step: int) -> bool:
    """Search until at most z weight is uncovered, the work done reaches `until`, or `last_step`."""
    while cover.uncovered_weight > cover.z and cover.work < until and cover.steps < last_step:
        _step(cover)
        _penalize(cover)
    return cover.uncovered_weight <= cover.z
