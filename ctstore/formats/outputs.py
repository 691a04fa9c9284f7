"""Files that appear whole or not at all."""

import gzip
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from ctstore.formats.inputs import zstd
from ctstore.formats.options import Path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the path's place only if the block finishes."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".ctstore-{secrets.token_hex(6)}.part")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(target):
                open(target, "ab").close()  # a read-only file stays as it is
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, draft):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)


@contextmanager
def output(path: Path) -> Iterator[BinaryIO]:
    """As `replacing`, and compressed if the name ends in .gz or .zst."""
    suffix = os.path.splitext(path)[1].lower()
    with replacing(path) as file:
        if suffix not in (".gz", ".zst"):
            yield file
            return
        packed: Any = gzip.GzipFile("", "wb", 3, file) if suffix == ".gz" else zstd.open(file, "wb")
        with packed:
            yield packed
