"""Writes the store in tests/frozen, which every later ctstore must open.

Run it once for each new format, into a new folder. Never rewrite a frozen store.
"""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click
import numpy as np

from ctstore.store.opening import open as open_store
from ctstore.store.store import Store

_KEEP, _MAX_AGE = 400, timedelta(minutes=500)
_START = datetime(2020, 1, 1)


class History:
    """Changes a store, and works out apart from it what it should hold. A row is a minute."""

    def __init__(self) -> None:
        self.rows: dict[str, dict[str, Any]] = {}
        self._dice, self._now = random.Random(0), _START

    def _row(self, number: int) -> dict[str, Any]:
        self._now += timedelta(minutes=1)
        x, y = (round(self._dice.gauss(10 * (number % 4), 1), 3) for _ in "xy")
        if number % 9 == 0:  # twins
            x = y = 5.0
        carried = {"note": f"née {number}" if number % 5 else None, "group": f"g{number % 4}"}
        return {"id": f"p{number}", "x": x, "y": y, "time": self._now.isoformat(), **carried}

    def insert(self, store: Store, numbers: range) -> None:
        rows = [self._row(number) for number in numbers]
        table: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
        table["time"] = np.array(table["time"], "M8[us]")
        store.insert(table, time_column="time", carry=["note", "group"])
        for row in rows:
            self.rows.pop(row["id"], None)
            self.rows[row["id"]] = row
            cutoff = (datetime.fromisoformat(row["time"]) - _MAX_AGE).isoformat()
            recent = [(id, held) for id, held in self.rows.items() if held["time"] >= cutoff]
            self.rows = dict(recent[-_KEEP:])

    def delete(self, store: Store, numbers: range) -> None:
        ids = [f"p{number}" for number in numbers]
        store.delete(ids)
        for id in ids:
            self.rows.pop(id, None)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    path, history = folder / "store", History()
    with open_store(path, leaf_size=16, keep=_KEEP, max_age=_MAX_AGE) as store:
        history.insert(store, range(450))
        history.insert(store, range(100, 200, 7))
        history.delete(store, range(201, 300, 5))
    with open_store(path) as store:
        history.insert(store, range(450, 490))
        history.insert(store, range(300, 330, 7))
        history.delete(store, range(331, 490, 20))
        store.hurry()  # so that closing leaves these changes in the log
    with open_store(path) as store:  # recovery trims the log's padding
        store.hurry()
    for scratch in (path / "LOCK", *path.glob("*/lock.mdb")):
        scratch.unlink()
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in history.rows.values()]
    (folder / "expected.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
