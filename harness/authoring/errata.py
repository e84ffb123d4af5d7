"""Tell an author who edits a suite that has runs about versions and errata."""

import logging
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from harness.analysis.attempts import runs_near
from harness.analysis.versions import readable
from harness.base.errors import BadInput, Finding
from harness.core.errata import Amendment, version_order
from harness.core.strict_json import dumps
from harness.run.folder import Run
from harness.suite.manifest import Manifest, freeze
from harness.suite.model import Suite
from harness.suite.versions import (
    FIRST,
    may_revise,
    outline,
    revises,
    skips_a_number,
    stray_errata,
    unexplained,
)

log = logging.getLogger(__name__)

_LATEST = 4  # manifests of a suite's runs that are read for advice
_NAMED = 3  # cases


def mind_errata(
    suite: Suite, manifest: Manifest, sources: Sequence[Run], out: str | Path | None
) -> None:
    """Before a run: refuse an erratum that fits none of `sources`, and warn of any that is due."""
    own = [run for run in sources if run.info.suite == suite.name]
    if strays := _strays(suite, own):
        raise BadInput(strays[0])
    if advice := _advice(suite, manifest, [*_near(suite, out), *own]):
        log.warning(advice)


def errata_findings(suite: Suite) -> Iterator[Finding]:
    if (runs := _near(suite, None)) and (advice := _advice(suite, freeze(suite), runs)):
        yield Finding("errata", advice.rstrip("."), severity="warning")
    elif not suite.config.subset:
        named = dict.fromkeys(each.case for each in suite.config.errata if each.case)
        gone = [case for case in named if case not in suite.cases]
        earlier = list(readable({run.info.manifest: run for run in runs}.values())) if gone else []
        for case in (c for c in gone if not any(c in run.suite.cases for run in earlier)):
            problem = f"the suite has no case '{case}', so it must have been removed"
            # A number is always near another.
            close = [] if case.isdigit() else get_close_matches(case, suite.cases.ids[:2000], 1)
            hint = f" (or did you mean '{close[0]}'?)" if close else ""
            yield Finding("errata", problem + hint, severity="note")


def _near(suite: Suite, out: str | Path | None) -> list[Run]:
    home = Path(out or Path("results", suite.name))  # of one run, or of several
    return runs_near({(home, suite.name), (home / "run", suite.name)})


def _advice(suite: Suite, manifest: Manifest, runs: list[Run]) -> str | None:
    """It is given until there is a run of the suite as it is now."""
    if suite.config.resolved or any(manifest.same_content(run.info.manifest) for run in runs):
        return None
    runs = sorted(runs, key=lambda run: run.info.started, reverse=True)
    latest = list(readable(list({run.info.manifest: run for run in runs}.values())[:_LATEST]))
    if strays := _strays(suite, latest):
        return strays[0]
    for run in (run for run in latest if may_revise(run.manifest, manifest)):
        edited = _is_before(run, suite) or revises(run.suite, suite)
        if edited and (changes := unexplained(run.suite, suite)):
            return _how_to_explain(changes, run, suite)
    return None


def _is_before(run: Run, suite: Suite) -> bool:
    return version_order(run.suite.config.version) < version_order(suite.config.version)


def _strays(suite: Suite, runs: Sequence[Run]) -> list[str]:
    if not suite.config.errata:
        return []
    manifests = {run.info.manifest: run for run in runs}
    earlier = [run.suite for run in manifests.values() if _is_before(run, suite)]
    if all(skips_a_number(each.config.version, suite.config.version) for each in earlier):
        return []  # the case may have come and gone in between
    return stray_errata(list(map(outline, earlier)), outline(suite))


def _how_to_explain(changes: list[Amendment], run: Run, suite: Suite) -> str:
    what, key = "The grading", 'part = "grading"'
    if cases := [change.was for change in changes if change.was]:
        more = f" and {len(cases) - _NAMED:,} more" if len(cases) > _NAMED else ""
        what = f"{'Cases' if len(cases) > 1 else 'Case'} {', '.join(cases[:_NAMED])}{more}"
        key = f"case = {dumps(cases[0])}"
    steps = f'add [[errata]] with {key} and reason = "..."'
    if not _is_before(run, suite):
        number = version_order(run.suite.config.version or FIRST)[0] + 1
        steps = f'put version = "{number}" in its first line, and {steps}'
    return f"{what} changed after a model had answered. To say why in suite.toml, {steps}."
