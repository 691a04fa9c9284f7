import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SABOTAGE = {
    "the old log goes before the checkpoint": (
        """
from ctstore.engine.checkpoint import Log, drop_other_logs
create = Log.create
Log.create = lambda *where: (log := create(*where), drop_other_logs(log))[0]
""",
        "is missing",
    ),
    "a record is acknowledged before it is written": (
        """
from ctstore.storage.log import Log
put = Log._put
def late(log, start, record):
    if hasattr(log, "held"):
        put(log, start, log.held)
    log.held = record
Log._put = late
""",
        "were acknowledged",
    ),
}


def crash(kills, first=""):
    code = f"{first}\nfrom tools.crash import main\nmain()"
    command = [sys.executable, "-c", code, "--kills", str(kills), "--seed", "1"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60 + 5 * kills)


def test_a_kill_at_any_step_loses_nothing(thoroughness):
    done = crash(36 * thoroughness)
    assert done.returncode == 0, done.stderr
    sources = "".join(file.read_text() for file in (ROOT / "ctstore").rglob("*.py"))
    steps = re.findall(r'files\.step\("(.*)"\)', sources)
    assert steps and not [step for step in [*steps, "at random"] if step not in done.stdout]


@pytest.mark.parametrize("fault", SABOTAGE)
def test_the_tester_catches_a_wrong_order(fault):
    code, complaint = SABOTAGE[fault]
    done = crash(100, code)
    assert done.returncode == 1 and complaint in done.stderr
