"""Canonical ids: an integer within int64, or text that does not spell one."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np

from ctstore.arrays import Array
from ctstore.errors import DataError
from ctstore.limits import MAX_ID_BYTES

TOO_LONG = f"an id may have at most {MAX_ID_BYTES} bytes"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def canonical(value: Any) -> int | str:
    """One id in its stored form. An integer beyond int64 is the text that spells it."""
    if isinstance(value, str):
        if _INTEGER.fullmatch(value) and -(2**63) <= int(value) < 2**63:
            return int(value)
        return _checked(str(value))
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value) if -(2**63) <= int(value) < 2**63 else _checked(str(value))
    if isinstance(value, float | np.floating) and abs(float(value)) <= 2**53 and value % 1 == 0:
        return int(value)
    if isinstance(value, UUID):
        return str(value)
    raise DataError(f"an id must be an integer or text, not {value!r:.60}")


def _checked(text: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise DataError(f"the id {text!r:.60} is not valid Unicode") from None
    if size > MAX_ID_BYTES:
        raise DataError(f"{TOO_LONG}, and {text[:20]!r}... has {size:,}")
    if not size:
        raise DataError("an id cannot be empty")
    return text


def id_array(ids: Any) -> Array:
    """One id or many, as int64 if all are integers and as objects otherwise."""
    if isinstance(ids, range):
        return np.arange(ids.start, ids.stop, ids.step, dtype=np.int64)
    if hasattr(ids, "__array__"):
        array = np.atleast_1d(np.asarray(ids))
        if array.ndim > 1:
            raise DataError(f"ids must be one id or a flat sequence, not of shape {array.shape}")
        if array.dtype.kind in "iu" and (np.can_cast(array.dtype, np.int64) or not array.size):
            return np.require(array, np.int64, ["C", "W"])
        values = list(array) if array.dtype.kind in "mM" else array.tolist()
    elif isinstance(ids, Iterable) and not isinstance(ids, str | bytes):
        values = list(ids)
    else:
        values = [ids]
    types = set(map(type, values))
    if types == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        return np.array(values, np.int64)
    values = [canonical(value) for value in values]
    return np.array(values, object if str in map(type, values) else np.int64)
