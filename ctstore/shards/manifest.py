"""The file that makes a folder a sharded store. Reading it loads neither Dask nor numba."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ctstore.errors import StoreError
from ctstore.storage.files import FORMAT, damage, explained, sync_path

MAX_SHARDS = 4096

_NAME = "SHARDS"
_DRAFT = "CREATING"  # a folder with only this in it is still free for a store


@dataclass(frozen=True)
class Manifest:
    id: str  # tells this store's shards from others' in a worker's folder
    shards: int
    settings: dict[str, Any]  # as they were given
    complete: bool = False  # once every shard has been made, a missing one is never made again
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        with explained("read", folder):
            text = (folder / _NAME).read_bytes()
        try:
            fields = json.loads(text)
            if fields["format"] == FORMAT:
                return cls(**fields)
        except (ValueError, TypeError, KeyError):
            raise damage(f"{folder / _NAME} is not what was written") from None
        raise StoreError(f"{folder} has format {fields['format']}: upgrade ctstore")

    def write(self, folder: Path) -> None:
        with explained("write", folder):
            (folder / _DRAFT).write_text(json.dumps(asdict(self)) + "\n")
            sync_path(folder / _DRAFT)
            (folder / _DRAFT).replace(folder / _NAME)
            sync_path(folder)
            sync_path(folder.parent)

    @staticmethod
    def remove(folder: Path) -> None:
        with explained("write", folder):
            (folder / _NAME).unlink()


def is_sharded(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(os.path.join(os.path.expanduser(path), _NAME))
