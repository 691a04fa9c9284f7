"""How text stays text in CSV: by a leading ' that the writer adds and the reader takes off.

A cell is guarded if, after any quotes of its own, it starts as a formula does. A carried value is
also guarded if it is empty or would come back as a number or a truth value.
"""

import re
from typing import Any

FORMULA = r"^'*(?:[=+@\t\r]|-(?:$|[^0-9]|[0-9]+(?:\.[0-9]+)?[^0-9.]|[0-9]+\.(?:$|[^0-9]|[0-9]+\.)))"
LITERAL = r"^(?:true|false|-?[0-9][-+0-9.e]{0,24})$"  # all that `typed` may turn into a value
_FORMULA, _LITERAL = re.compile(FORMULA), re.compile(LITERAL)


def guarded_name(text: str) -> str:
    """An id or a heading, as it is written."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded_name(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def guarded_value(text: str) -> str:
    return "'" + text if _needs_guard(text) else text


def typed(cell: str) -> Any:
    """A carried cell's value. It is a number only if that number is written just so."""
    if cell.startswith("'"):
        return cell[1:] if _needs_guard(cell) else cell
    if not _LITERAL.match(cell):
        return cell
    if cell in ("true", "false"):
        return cell == "true"
    try:
        value = int(cell) if cell.lstrip("-").isdigit() else float(cell)
    except ValueError:
        return cell
    fits = isinstance(value, float) or -(2**63) <= value < 2**63
    return value if fits and repr(value) == cell else cell


def _needs_guard(text: str) -> bool:
    core = text.lstrip("'")
    return not core or bool(_FORMULA.match(core)) or not isinstance(typed(core), str)
