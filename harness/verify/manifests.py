"""Verify a manifest against its own digest and against its suite as it is today."""

import re
from pathlib import Path

from harness.base.errors import BadInput, Finding
from harness.base.files import inside
from harness.core.digest import digest_text
from harness.suite import rules
from harness.suite.bundled import is_bundled_code
from harness.suite.datasets import NotFetched
from harness.suite.load import load_source
from harness.suite.manifest import Manifest, drift, read_manifest, self_check, source_folder
from harness.suite.seal import NoSecret
from harness.verify.result import UNTRUSTED, Verification

_SHAPES_CASES = re.compile(r"\b(?:configure|generate|read_row|vary)\b")


def verify_manifest(path: Path, *, trust_code: bool = False) -> Verification:
    result = Verification(path, "manifest")
    with result.reading(path.name):
        manifest = read_manifest(path)
        result.findings += self_check(manifest, path.name)
        result.covers(f"{manifest.digest}, {len(manifest.cases)} cases")
        try:
            _verify_against_suite(result, manifest, trust_code)
        except (NoSecret, NotFetched) as absent:
            result.unchecked.append(f"The cases: {absent}")
    return result


def _verify_against_suite(result: Verification, manifest: Manifest, trust_code: bool) -> None:
    try:
        code = inside(source_folder(manifest, result.path), rules.FILE)
    except BadInput as error:
        if manifest.sealed:  # such a manifest is meant to be out before its suite
            early = "The manifest is sealed, and they may not be out yet."
            raise NoSecret(f"{early} {error}") from None
        raise
    source = manifest.reader().read(code) if code.exists() else None
    if source is None or trust_code or is_bundled_code(source):
        suite = load_source(manifest, result.path, trust_code=trust_code)
        result.findings += drift(manifest, suite)
    else:
        _verify_without_code(result, manifest, source)


def _verify_without_code(result: Verification, manifest: Manifest, source: str) -> None:
    if not _SHAPES_CASES.search(source):
        try:
            suite = load_source(manifest, result.path, trust_code=False)
        except BadInput:
            pass  # the code may be what supplies the expected answers
        else:
            # rules.py adds its checks and labels to [grading], so that part cannot be rebuilt.
            result.findings += (f for f in drift(manifest, suite) if "[grading]" not in f.where)
            result.unchecked.append(f"The [grading] table: {UNTRUSTED}")
            return
    frozen, today = manifest.parts.get("rules", "none"), digest_text(source)
    if frozen != today:
        result.findings.append(Finding(rules.FILE, "it has changed", frozen, today))
    result.unchecked.append(f"The cases, prompts and settings, which code can shape: {UNTRUSTED}")
