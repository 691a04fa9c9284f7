"""Ids as two 64-bit words: (0, id) for an integer, and a BLAKE2b hash, made odd, for text."""

from hashlib import blake2b

import numpy as np

from ctstore.arrays import Array, IntMatrix


def key_words(ids: Array) -> IntMatrix:
    keys = np.zeros((len(ids), 2), np.int64)
    if ids.dtype != object:
        keys[:, 1] = ids
        return keys
    values = ids.tolist()
    hashes = [blake2b(id.encode(), digest_size=16).digest() for id in values if type(id) is str]
    is_text = np.ones(len(ids), np.bool_)
    if len(hashes) < len(ids):
        is_text[:] = [type(id) is str for id in values]
        keys[~is_text, 1] = ids[~is_text]
    keys[is_text] = np.frombuffer(b"".join(hashes), "<i8").reshape(-1, 2) | [1, 0]
    return keys


def text_ids(ids: Array, keys: IntMatrix) -> list[str | None]:
    """Each id that its key does not spell out, else None."""
    return np.where(keys[:, 0] != 0, ids, None).tolist()  # type: ignore[no-any-return, call-overload]
