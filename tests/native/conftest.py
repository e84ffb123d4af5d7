import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builder import ROOT
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import write_suite
from tests.support.servers import free_port

RUN = "run", "suite", "-m", "tiny.gguf", "--threads", "1", "--out", "run"


@pytest.fixture
def installation(tmp_path):
    """A copy of the package to damage or add to, with a suite and a model beside it."""
    shutil.copytree(ROOT / "harness", tmp_path / "harness")
    write_suite(tmp_path / "suite", toml="[settings]\ncontext = 256\nmax_tokens = 4")
    write_tiny(tmp_path / "tiny.gguf")
    return tmp_path


def command(installation, *arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "harness", *arguments],
        cwd=installation,
        env=os.environ | {"PYTHONPATH": str(installation), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def engine_as_doctor_sees_it(installation, status=0):
    closed = f"127.0.0.1:{free_port()}"
    said = command(installation, "doctor", "--json", "--host", closed, status=status).stdout
    return next(part for part in json.loads(said)["parts"] if part["name"] == "in-process engine")


def refusal(installation):
    """The one line with which a run stops, seen to be doctor's too."""
    (line,) = command(installation, *RUN, status=2).stderr.splitlines()
    part = engine_as_doctor_sees_it(installation, status=1)
    assert (part["ok"], f"Error: {part['detail']}") == (False, line)
    assert not Path(installation, "run").exists()
    return line
