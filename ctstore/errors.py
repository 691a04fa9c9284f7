"""Every error that ctstore raises on purpose. A message is one line and names the cause."""


class Error(Exception):
    """The base of all ctstore errors."""


class UsageError(Error, ValueError):
    """An option or argument that makes no sense."""


class DataError(Error, ValueError):
    """Input that cannot be read or stored."""


class UnknownIdError(Error, KeyError):
    """No live point has this id."""

    def __str__(self) -> str:
        return str(self.args[0])


class StoreError(Error):
    """The store cannot be opened, read or written."""


class BusyError(StoreError):
    """Another writer holds the store."""


class DamageError(StoreError):
    """The store's files are not what was written."""


class MissingExtraError(Error, ImportError):
    """An optional dependency is not installed."""
