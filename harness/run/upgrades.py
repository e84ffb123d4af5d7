"""Runs of one suite from before and after an upgrade of the harness, or an edit to its notes.

A new grading version gives every suite a new digest, though it grades most answers as before.
Whether it does so for a run is never guessed from the suite: the run's answers are graded again.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from harness.base.errors import BadInput
from harness.core.strict_json import dumps
from harness.run.caps import was_cut
from harness.run.folder import Run
from harness.run.record import Record, Reused
from harness.schema.drafts import as_2020
from harness.suite.bundled import bundled_name
from harness.suite.load import load_suite
from harness.suite.manifest import Manifest, freeze
from harness.suite.model import Suite
from harness.suite.seal import unsalted


class Regrading:
    """What another grading version makes of a run's answers."""

    def __init__(self, run: Run, version: int, *, lifts_cap: bool = False) -> None:
        """`lifts_cap`: under that version its suite has none, so a cut answer would go on."""
        self._lifts_cap = lifts_cap
        self._suite = run.suite
        self._other = replace(run.suite, frozen_version=version)
        self._same = version == run.suite.grading_version

    def original_of(self, record: Record) -> Reused:
        """What a run of that version says of a record that it reuses.

        A version that gives the record the same grade is no change of rules after the fact.
        """
        case = self._suite.cases[record.case]
        graded_by = self._suite.grading_digest(case)
        original = record.reused or Reused(
            run=record.run,
            case=record.case,
            repeat=record.repeat,
            digest=record.digest,
            graded_by=graded_by,
        )
        if self._same or original.graded_by != graded_by or self.changes(record):
            return original
        return original.but(graded_by=self._other.grading_digest(case))

    def changes(self, record: Record) -> bool:
        """Whether it grades the record otherwise."""
        if self._same or record.grade is None or record.case not in self._suite.cases:
            return False
        case, said = self._suite.cases[record.case], record.generations
        if self._lifts_cap and any(was_cut(turn.request, turn.generation) for turn in record.turns):
            return True
        try:
            if not self._suite.lacks_rules:
                return self._other.grader.grade(case, said) != record.grade
            # The code that cannot be run here would see nothing but the case and the answer.
            graders = self._suite.grader, self._other.grader
            was, now = ((each.grade(case, said), each.answer(case, said)) for each in graders)
        except BadInput:  # that version cannot read a pattern, which is no fault of the run
            return True
        return was != now


def ranked_under(runs: Sequence[Run]) -> dict[Run, str]:
    """For each run, the digest of the manifest among whose runs it may be ranked.

    That is its own, unless one of the others differs from it only by a later grading version,
    and that version grades all the runs of its manifest as they were graded; or unless a later one
    differs only in the cases' rationales.
    """
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.info.manifest, []).append(run)
    firsts = [group[0] for group in groups.values()]
    digests = {digest: _latest_alike(group, firsts) for digest, group in groups.items()}
    lasts = [max(group, key=lambda run: run.info.started) for group in groups.values()]
    lasts.sort(key=lambda run: run.info.started, reverse=True)
    noted = {
        digest: next(last for last in lasts if same_but_notes(group[0], last)).info.manifest
        for digest, group in groups.items()
    }
    return {run: noted[digests[run.info.manifest]] for run in runs}


def same_but_notes(run: Run, other: Run, notes: Collection[str] = ("rationale",)) -> bool:
    """Whether their manifests differ at most in these keys of cases, which no model is shown."""
    if run.info.manifest == other.info.manifest:
        return True
    if run.info.suite != other.info.suite:
        return False
    manifests = run.manifest, other.manifest
    one, two = (m.plain({"format", "digest", "source", "encodings", "cases"}) for m in manifests)
    asked, asked_then = ([(case.id, case.request) for case in m.cases] for m in manifests)
    # rules.py sees all of a case.
    if one != two or asked != asked_then or "rules" in run.manifest.parts:
        return False
    cases = zip(run.suite.cases, other.suite.cases, strict=True)
    return all(dumps(a.plain(set(notes))) == dumps(b.plain(set(notes))) for a, b in cases)


def _latest_alike(group: list[Run], firsts: list[Run]) -> str:
    first = group[0]
    namesakes = [run for run in firsts if run.info.suite == first.info.suite]
    if len(namesakes) == 1:  # no suite need be read
        return first.info.manifest
    for other in sorted(namesakes, key=lambda run: run.suite.grading_version, reverse=True):
        version = other.suite.grading_version
        if version == first.suite.grading_version:
            break
        lifts = other.suite.settings.uncapped and not first.suite.settings.uncapped
        regradings = ((Regrading(run, version, lifts_cap=lifts), run) for run in group)
        changed = (any(map(each.changes, run.records())) for each, run in regradings)
        if same_task(first, other) and not any(changed):
            return other.info.manifest
    return first.info.manifest


def same_task(run: Run, other: Run) -> bool:
    """Whether their manifests are the same, or differ only in the grading version."""
    return run.info.manifest == other.info.manifest or (
        run.info.suite == other.info.suite and run.manifest.same_content(other.info.manifest)
    )


def as_begun(suite: Suite, manifest: Manifest, run: Run) -> tuple[Suite, Manifest]:
    """The suite as `run` began it, where only an upgrade of the harness lies between the two.

    That can bring a new grading version, another guess at an encoding, or other bundled code.
    """
    if run.info.manifest == manifest.digest or suite.frozen_version:
        return suite, manifest
    begun = run.suite
    earlier = replace(suite, frozen_version=begun.grading_version)
    if suite.folder and (suite.encodings or begun.grading_version != suite.grading_version):
        # Only what decides how cases are read and drawn is the run's: other changes must show.
        reading = {"grading_version": begun.grading_version, "encodings": run.manifest.encodings}
        how, trusted = manifest.but(**reading), not suite.lacks_rules
        earlier = load_suite(suite.folder, suite.selection, trust_code=trusted, frozen=how)
    if suite.sealed and not begun.sealed:  # it was frozen, and so sealed, since
        earlier = unsalted(earlier)
    stored, today = begun.schema, suite.schema
    if begun.quirks.ignores_draft and stored and as_2020(stored, "schema.json") == today:
        earlier = replace(earlier, schema=stored)
    if suite.folder and bundled_name(suite.folder) and not begun.lacks_rules:
        earlier = replace(earlier, rules=begun.rules, rules_source=begun.rules_source)
    frozen = freeze(earlier)
    return (earlier, frozen) if frozen.digest == run.info.manifest else (suite, manifest)
