"""Take generations from earlier runs, wherever request, weights and runtime are the same.

Invariants:
- A record is matched by its request, not by its case's id: rows of a table move.
- The first run that has a request gives it. No grade has a say, so nothing is picked best-of.
- A reused record names the record that first held its generation and how that one was graded, and
  a run lists every run behind it. So no chain of reuses hides an edit to the suite.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from harness.base.documents import value_findings
from harness.base.errors import BadInput
from harness.base.generation import FUNCTION, IN_PROCESS, Identity, Preflight, Request
from harness.core.digest import fingerprint
from harness.core.strict_json import brief
from harness.legacy.identity import as_recorded
from harness.run.caps import as_first_asked, with_more_room
from harness.run.folder import Run, find_runs, runs_in
from harness.run.info import Earlier
from harness.run.record import Reused, Turn
from harness.run.upgrades import Regrading
from harness.runner.errata import with_errata
from harness.runner.turns import CaseRepeat, all_jobs
from harness.suite.manifest import Manifest
from harness.suite.model import Suite

_WORDING = ("instructions", "template", "steps", "shots")
_LATEST = 8  # earlier runs of the model whose manifests are read for a hint


@dataclass
class Reusable:
    """What earlier runs have for one manifest and model."""

    # For each run that gives anything: its records, and the jobs that each one answers.
    given: list[tuple[Run, dict[CaseRepeat, list[CaseRepeat]]]] = field(default_factory=list)
    jobs: set[CaseRepeat] = field(default_factory=set)
    fitting: list[Run] = field(default_factory=list)  # those that have some of the requests
    refused: list[str] = field(default_factory=list)  # why each of the others gives nothing

    def conversations(
        self, suite: Suite, done: Container[CaseRepeat] = ()
    ) -> Iterator[tuple[CaseRepeat, list[Turn], Reused]]:
        for source, uses in self.given:
            regrading = Regrading(source, suite.grading_version)
            for record in source.records():
                for job in uses.get((record.case, record.repeat), ()):
                    if job not in done:
                        yield job, record.turns, regrading.original_of(record)

    def lineage(self, suite: Suite) -> list[Earlier] | None:
        """The runs that give something, and those that they took from."""
        if not self.given:
            return None
        counted = {case.question for case in suite.cases}
        runs = {}
        for source, uses in self.given:
            kept = {case for case, _ in uses}
            left = {record.case for record in source.records()} - kept
            dropped = {source.suite.cases[case].question for case in left} - counted
            counted |= dropped
            info = source.info
            runs[info.id] = Earlier(run=info.id, manifest=info.manifest, dropped=len(dropped))
        for source, _ in self.given:
            for earlier in source.info.reuse or ():
                known = runs.setdefault(earlier.run, earlier)
                runs[earlier.run] = max(known, earlier, key=lambda each: each.dropped)
        return with_errata(runs, self.fitting, suite)

    def with_caveats(self, confirmed: Preflight) -> Preflight:
        """A doubt about how an answer was made, such as that of concurrency, comes with it."""
        every = [confirmed, *(source.info.preflight for source, _ in self.given)]
        return confirmed.but(
            **{
                kind: list(dict.fromkeys(line for each in every for line in getattr(each, kind)))
                for kind in ("unenforced", "unconfirmed", "warnings")
            }
        )


def find_reuse(
    suite: Suite, manifest: Manifest, identity: Identity, sources: Sequence[Run]
) -> Reusable:
    """`sources` must have been verified."""
    reuse = Reusable()
    if not sources:
        return reuse
    wanted: dict[bytes, list[CaseRepeat]] = defaultdict(list)
    for case, repeat in all_jobs(suite):
        wanted[_key(suite.request(suite.cases[case], repeat))].append((case, repeat))
    refusals = []
    for source in sources:
        why = other_model(source.info.identity, identity)
        matches = {} if why else _matches(suite, source, wanted)
        uses: dict[CaseRepeat, list[CaseRepeat]] = defaultdict(list)
        for job, answered in matches.items():
            if job not in reuse.jobs:
                uses[answered].append(job)
        if matches:
            reuse.fitting.append(source)
        if uses:
            reuse.given.append((source, dict(uses)))
            reuse.jobs.update(matches)
        elif not matches:
            why = why or other_requests(source.manifest, manifest) or "it answered none of them"
            refusals.append((source, why))
    for source, why in refusals:
        # Where a whole folder of runs was named, nobody expects anything of another task or model.
        its = source.info.suite, source.manifest.variant, source.info.identity.model
        if its == (suite.name, manifest.variant, identity.model) or not reuse.jobs:
            reuse.refused.append(f"Nothing is reused from {source.folder}: {why}.")
    return reuse


def other_model(was: Identity, now: Identity) -> str | None:
    """Why `now` may answer otherwise than `was` did; None if they are the same."""
    now = as_recorded(now, was)
    if was.runtime != now.runtime:
        return f"its runtime is {was.runtime}, and this one's is {now.runtime}"
    if was.weights != now.weights:
        names = (f"{side.model}, {(side.weights or 'unknown')[:19]}" for side in (was, now))
        return "it has other weights ({}; this run has {})".format(*names)
    if was.arithmetic != now.arithmetic:
        return f"it has other arithmetic. To compute as it did, add `arithmetic='{was.arithmetic}'`"
    if was.cache_type != now.cache_type:
        its = was.cache_type or "f16"
        return f"it has another cache type. To use that one, add `cache_type='{its}'`"
    # In process the file's digest says all. A server's name for it may bring other defaults.
    moot = {"commit", "model"} if was.runtime == IN_PROCESS and was.weights else {"commit"}
    changes = value_findings("", "its model or runtime differs", was.plain(moot), now.plain(moot))
    if change := next(changes, None):
        return f"{change.problem} was {change.expected}, and is now {change.observed}"
    return None


def other_requests(was: Manifest, now: Manifest) -> str | None:
    """What makes every request of `was` another than those of `now`; None if some may be equal."""
    before, after = (
        m.settings.decoding() | {"constrain": m.settings.constrain} for m in (was, now)
    )
    if "schema" not in was.parts | now.parts:
        del before["constrain"], after["constrain"]
    for key in before | after:
        if before.get(key) != after.get(key):
            values = (brief(side[key]) if key in side else "unset" for side in (before, after))
            return "it has other settings ({} was {}, and is now {})".format(key, *values)
    if now.settings.constrain and was.parts.get("schema") != now.parts.get("schema"):
        return "it has another schema, which is a part of every request"
    if {case.request for case in was.cases}.isdisjoint(case.request for case in now.cases):
        changed = [part for part in _WORDING if was.parts.get(part) != now.parts.get(part)]
        cause = f" (other {' and '.join(changed)})" if changed else ""
        return f"none of its prompts is the same{cause}"
    return None


def reuse_hint(manifest: Manifest, identity: Identity, folder: Path) -> str | None:
    """Which run under results/ or beside `folder` has answered the most cases. None is verified.

    A run of the same manifest is a wanted repeat.
    """
    if identity.runtime == FUNCTION:
        return None
    near = list(runs_in(folder.parent))
    for found in find_runs(Path("results")):
        with suppress(BadInput, OSError):
            near.append(Run(found))
    fitting = {
        run.info.id: run
        for run in sorted(near, key=lambda run: run.info.started, reverse=True)
        if run.info.suite == manifest.suite
        and not manifest.same_content(run.info.manifest)
        and not other_model(run.info.identity, identity)
    }
    counts: Counter[Path] = Counter()
    for run in islice(fitting.values(), _LATEST):
        with suppress(BadInput, OSError):  # a damaged neighbour is no reason not to run
            counts[run.folder] = _answered(run, manifest)
    if not counts.total():
        return None
    [(best, count)] = counts.most_common(1)
    return (
        f"This model has already answered {count:,} of these {len(manifest.cases):,} cases. "
        f"To generate only the others, add: `reuse={str(best)!r}`"
    )


def _answered(run: Run, manifest: Manifest) -> int:
    if other_requests(run.manifest, manifest):
        return 0
    answered = None if run.info.status == "complete" else {r.case for r in run.records()}
    had = {c.request for c in run.manifest.cases if answered is None or c.id in answered}
    return sum(case.request in had for case in manifest.cases)


def _matches(
    suite: Suite, source: Run, wanted: dict[bytes, list[CaseRepeat]]
) -> dict[CaseRepeat, CaseRepeat]:
    """For each job, the record that answers it. Of two with one request, its own case's."""
    found: dict[CaseRepeat, CaseRepeat] = {}
    for record in source.records():
        turns, answered = record.turns, (record.case, record.repeat)
        if suite.settings.uncapped:
            if any(with_more_room(turn.request, turn.generation) for turn in turns):
                continue
            turns = [t.but(request=as_first_asked(t.request, source.suite.settings)) for t in turns]
        for job in wanted.get(_key(turns[0].request), ()):
            if (job == answered or job not in found) and _goes_on_alike(suite, job, turns):
                found[job] = answered
    return found


def _goes_on_alike(suite: Suite, job: CaseRepeat, turns: list[Turn]) -> bool:
    answers = [turn.generation.text for turn in turns]
    return len(turns) == len(suite.step_schemas) and all(
        _key(suite.request(suite.cases[job[0]], job[1], answers[:step])) == _key(turn.request)
        for step, turn in enumerate(turns[1:], 1)
    )


def _key(request: Request) -> bytes:
    # As text, because key order reaches the model and == does not see it.
    return fingerprint(request.model_dump_json())
