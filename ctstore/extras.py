"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctstore.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into a message with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {error.name}: run pip install ".[{extra}]" in the ctstore checkout'
        ) from error
