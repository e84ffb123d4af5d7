"""Run the other tools in their own environment. The scripts beside this file run only there."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.runtimes import missing
from tests.support.servers import TOOLS

ENVIRONMENT = TOOLS / "peers"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run_peer(script, folder, orders):
    """Hand `orders` to a script as orders.json, and return the report.json that it writes."""
    if not PYTHON.exists():
        missing(f"{ENVIRONMENT} is missing; `make test-all` installs it from tests/peers.txt")
    (folder / "orders.json").write_text(json.dumps(orders, default=str), encoding="utf-8")
    # The script gets no key, proxy or setting of the developer's.
    env = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
    env |= dict.fromkeys(("HOME", "USERPROFILE", "CACHE_DIRECTORY"), str(folder))
    env |= {"DO_NOT_TRACK": "1", "PYTHON_DOTENV_DISABLED": "1", "INSPECT_DISPLAY": "none"}
    command = [PYTHON, "-I", "-X", "utf8", Path(__file__).with_name(script)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
    return json.loads((folder / "report.json").read_bytes())


def eee_schema(name):
    for path in ENVIRONMENT.glob(f"[Ll]ib/**/site-packages/every_eval_ever/schemas/{name}"):
        return json.loads(path.read_bytes())
    missing(f"every-eval-ever is not in {ENVIRONMENT}; `make test-all` installs it")
