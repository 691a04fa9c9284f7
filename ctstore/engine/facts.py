"""What a store knows besides its points."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ctstore.schema import Schema
from ctstore.settings import Settings


@dataclass
class Facts:
    settings: Settings = field(default_factory=Settings)
    schema: Schema | None = None
    sources: dict[str, Any] = field(default_factory=dict)
    clock: int | None = None  # the newest event time
    offered: int = 0  # insert rows ever, so the next arrival number

    def plain(self) -> dict[str, Any]:
        return asdict(self)

    def update(self, plain: Mapping[str, Any]) -> None:
        for name, value in plain.items():
            if name == "settings":
                value = Settings(**value)
            elif name == "schema" and value is not None:
                lists = {k: tuple(v) for k, v in value.items() if isinstance(v, list)}
                value = Schema(**value | lists)
            elif name == "sources":
                value = self.sources | value
            setattr(self, name, value)
