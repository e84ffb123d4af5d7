"""The samples outlive the changes that releases bring. Each is made in a copy of the source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.digest import digest_text
from harness.files import read_text
from harness.suite.bundled import RELEASED_RULES, bundled_suites

ROOT = Path(__file__).parents[2]
SINCE = "from harness.stored import Since\nfrom harness.stored import"
GRADE = """
import json
from harness import api
suite = api.build_suite("s", "Say it.", [{"id": "a", "input": "q", "expected": "yes"}], **OPTIONS)
open("r.jsonl", "w").write('{"case": "a", "text": "Yes"}')
run = api.grade(suite, "r.jsonl", "m")
assert api.verify(run.folder)[0].ok
"""
# For each change: its edits as (file, old, new), and a program that shows that it took effect.
CHANGES = {
    "a comment in a bundled rules.py": (
        [("fixtures/payment-verification/rules.py", "\ndef assess(", "\n# More.\ndef assess(")],
        "from harness import api\n"
        "assert '# More.' in api.load_suite('payment-verification').rules_source",
    ),
    "a new summary key": (
        [
            ("harness/run/summary.py", "from harness.stored import", SINCE),
            (
                "harness/run/summary.py",
                "    stability: Stability",
                "    longest: Annotated[Recomputed[int | None], Since(9)] = None\n"
                "    stability: Stability",
            ),
            ("harness/run/counting.py", "usage=_usage(rows),", "usage=_usage(rows), longest=7,"),
        ],
        f"OPTIONS = {{}}{GRADE}assert (run.summary['format'], run.summary['longest']) == (9, 7)",
    ),
    "a new setting": (
        [
            ("harness/generation.py", "from harness.stored import", SINCE),
            (
                "harness/generation.py",
                "    thinking: Recomputed[bool] = False\n",
                "    thinking: Recomputed[bool] = False\n"
                "    warmth: Annotated[Recomputed[float], Since(9)] = 1.0\n",
            ),
        ],
        f"OPTIONS = {{'settings': {{'warmth': 0.5}}}}{GRADE}"
        "assert run.manifest.format == 9 and next(run.records()).request.warmth == 0.5",
    ),
    "a new grading version": (
        [
            ("harness/suite/versions.py", ",\n}", ",\n    9: lambda *_: True,\n}"),
            (
                "harness/grading/grader.py",
                "        wrong = self.differences(case, answer)\n",
                "        wrong = self.differences(case, answer)\n"
                "        wrong = [] if self._suite.grading_version >= 9 else wrong\n",
            ),
        ],
        f"OPTIONS = {{}}{GRADE}assert run.manifest.grading_version == 9 and run.rate == 1\n"
        f"(old,) = api.verify({str(ROOT / 'tests/samples/release-1/runs/brackets')!r})\n"
        "assert old.ok and 'Version 9 grades 1 of its records otherwise' in old.notes[-1]",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_samples_pass_all_their_tests_after(change, tmp_path):
    edits, proof = CHANGES[change]
    for name in ("harness", "fixtures"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name, old, new in edits:
        text = (tmp_path / name).read_text("utf-8")
        assert text.count(old) == 1, (name, old)
        (tmp_path / name).write_text(text.replace(old, new), "utf-8")
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    (tmp_path / "proof.py").write_text(proof, "utf-8")
    for arguments in (["proof.py"], ["-m", "pytest", "-q", "tests/releases/test_samples.py"]):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]


WITH_RULES = [folder for folder in bundled_suites().values() if (folder / "rules.py").exists()]


@pytest.mark.parametrize("folder", WITH_RULES, ids=lambda folder: folder.name)
def test_todays_bundled_rules_are_listed_so_that_later_releases_trust_them(folder):
    assert digest_text(read_text(folder / "rules.py")) in RELEASED_RULES
