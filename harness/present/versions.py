"""A suite's versions in words: which is current, each model's scores, what changed and why."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.analysis.attempts import LeftOut
from harness.analysis.revision import Change, Frozen, Held, Revision, described, idle, revision
from harness.analysis.versions import History, Version, histories_around, later_places
from harness.core.errata import NO_ERRATUM, SEALED_REASON
from harness.core.strict_json import JsonObject
from harness.present import words
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.run.folder import Run
from harness.suite.versions import FIRST, outline

_WHAT = {
    "expected": "expected answer",
    "template": "prompt template",
    "shots": "worked examples",
    "grading": "[grading] table",
    "rules": "rules.py",
    "languages": "language tables",
}
_COLUMNS = ["Case", "Change", "Reason"]


def version_blocks(runs: Sequence[Run]) -> list[Block]:
    """Nothing, unless a suite has versions."""
    return [block for each in histories_around(runs) for block in history_blocks(each)]


def later_blocks(runs: Sequence[Run], shown: Sequence[History]) -> Iterator[Block]:
    """For the terminal only, since it names folders."""
    if places := later_places(runs, shown):
        yield Note(f"A later version has runs in {', '.join(map(str, places))}.")


def history_blocks(history: History, names: Mapping[Run, str] | None = None) -> list[Block]:
    if not (tables := history_tables(history, names)) and not history.earlier_missing:
        return []  # a first version
    return [Heading(history_title(history)), Note(history_lead(history)), *tables]


def versions_document(runs: Sequence[Run]) -> list[dict[str, Any]]:
    return list(map(history_document, histories_around(runs)))


def history_document(history: History) -> dict[str, Any]:
    """Facts and no wording: a bundle's data has it too."""
    changes = {"case", "was", "part", "what", "reasons"}
    versions = [
        {
            "name": version.name,
            "manifests": [runs[0].info.manifest for runs in version.manifests],
            "drafts": list(dict.fromkeys(run.info.manifest for run in version.drafts)),
            "changes": [each.model_dump(include=changes) for each in _changes(version)],
            "errata": idle(version.errata, []),
        }
        for version in history.versions
    ]
    return {
        "suite": history.suite,
        "current": history.current.name,
        "earlier_missing": history.earlier_missing,
        "corrected": [run.info.id for run in history.labels if run.corrected],
        "versions": versions,
        "scores": [
            {"model": _model(row), "runs": [run and run.info.id for run in row]}
            for row in history.scores
        ],
        "left_out": [each.plain() for each in history.left_out],
    }


def history_title(history: History) -> str:
    return f"Versions of {history.suite}"


def history_lead(history: History) -> str:
    return " ".join(_sentences(history))


def _sentences(history: History) -> Iterator[str]:
    name, left_out = history.current.name, history.left_out
    if any(each.later for each in left_out):
        yield f"Version {name} is the latest here, and a later one is left out."
    else:
        yield f"Version {name} is current."
    earlier = [run.info.started for each in history.versions[:-1] for run in each.runs]
    earlier += [each.started for each in left_out if not each.later]
    now = history.current.runs
    began = min(run.info.started for run in now)
    if any(started <= began for started in earlier) or not all(run.frozen_first for run in now):
        yield "It was made after models had answered, so its author could see their answers."
    changes = [change for version in history.versions for change in version.changes]
    if lacking := sum(not change.reasons for change in changes):
        yield f"{_lack(lacking)}."
    elif changes:
        yield "Every change has an erratum."
    if history.earlier_missing:
        yield "An earlier version is not included, so what changed since then cannot be checked."


def _lack(changes: int) -> str:
    return f"{words.count(changes, 'change')} {'has' if changes == 1 else 'have'} no erratum"


def history_tables(history: History, names: Mapping[Run, str] | None = None) -> list[Table]:
    columns = [
        f"Version {each.name}" + (", a subset" if each.suite.config.subset else "")
        for each in history.versions
    ]
    scores = [[_model(row, names), *map(_figure, row)] for row in history.scores]
    tables = [Table("", ["Model", *columns], scores if len(columns) > 1 else [])]
    for version in history.versions:
        title = f"Errata up to version {version.name}"
        if version.before:
            title = f"Changes from version {version.before.name} to {version.name}"
        rows = _rows(_changes(version), idle(version.errata, version.changes), _is_whole(version))
        tables.append(Table(title, _COLUMNS, rows, "lll"))
    rows = list(map(_left_out_row, history.left_out))
    columns = ["Model", "Version", "Started", "Run", "Since then"]
    tables.append(Table("Runs of other versions, left out", columns, rows, "lllrl"))
    return [table for table in tables if table.rows]


def _is_whole(version: Version) -> bool:
    """Whether all its cases were compared with all those of the version before."""
    before = version.before
    return before is not None and not (before.suite.config.subset or version.suite.config.subset)


def _model(row: list[Run | None], names: Mapping[Run, str] | None = None) -> str:
    runs = [run for run in reversed(row) if run]
    identity, named = runs[0].info.identity, (names[run] for run in runs if names and run in names)
    cache = f" ({identity.cache_type} cache)" if identity.cache_type else ""
    return next(named, identity.model + cache)


def _figure(run: Run | None) -> str:
    return words.brief_figure(run.headline) if run and run.headline else words.NONE


def _left_out_row(each: LeftOut) -> list[str]:
    result = words.fraction(each.score) if each.score else each.status
    since = _lack(each.no_erratum) if each.no_erratum else ""
    return [each.model, each.version or "", each.started[:10], result, since]


def _changes(version: Version) -> list[Change]:
    if version.before is None:
        return []
    suites = version.before.suite, version.suite
    outlines = outline(suites[0]), outline(suites[1])
    return [described(change, *outlines, *suites) for change in version.changes]


def _rows(changes: list[Change], idle_errata: list[JsonObject], compared: bool) -> list[list[str]]:
    rows = []
    for change in changes:
        case = change.was or change.case or f"({change.part})"
        if change.case and change.was and change.case != change.was:
            case += f", now {change.case}"
        what = " and ".join(_WHAT.get(name, name) for name in change.what)
        if change.values:
            what += ": {}, then {}".format(*change.values)
        reasons = [reason or SEALED_REASON for reason in change.reasons] or [NO_ERRATUM]
        rows += [[case, what, reason] for reason in reasons]
    for erratum in idle_errata:
        about = erratum.get("case") or f"({erratum['part']})"
        what = "none found" if compared else "not checked"
        rows.append([about, what, erratum.get("reason", SEALED_REASON)])
    return rows


def changes_between(first: Run, second: Run) -> Iterator[Table]:
    """For a comparison of two runs that are of different versions."""
    found = revision(Held(first.manifest, first.suite), Held(second.manifest, second.suite))
    if rows := _revision_table(found):
        yield Table("What changed", _COLUMNS, rows, "lll")


def revision_blocks(found: Revision) -> Iterator[Block]:
    """What `compare` prints for two manifests."""
    sides = found.first, found.second
    suites = " and ".join(dict.fromkeys(side.suite for side in sides))
    yield Heading(f"{suites}: from A to B")
    yield Items("", [f"{name}: {_side(side)}" for name, side in zip("AB", sides, strict=True)])
    if rows := _revision_table(found):
        yield Table("", _COLUMNS, rows, "lll")
    renumbered = [f"cases with another id: {found.renumbered:,}"] if found.renumbered else []
    if other := [*renumbered, *found.other]:
        yield Items("Other differences", other)
    yield Note(" ".join(_conclusion(found)))


def _revision_table(found: Revision) -> list[list[str]]:
    whole = not (found.unknown or found.first.subset or found.second.subset)
    return _rows(found.changes, found.idle_errata, whole)


def _side(side: Frozen) -> str:
    cases = words.count(side.cases, "sealed case" if side.sealed else "case")
    cases = f"a subset of {cases}" if side.subset else cases
    return f"version {side.version or FIRST}, {cases}; manifest {words.short_digest(side.manifest)}"


def _conclusion(found: Revision) -> Iterator[str]:
    if lacking := sum(not change.reasons for change in found.changes):
        yield f"{_lack(lacking)}."
    elif found.changes:
        yield f"Every change {'that shows ' if found.unknown else ''}has an erratum."
    elif found.first.manifest == found.second.manifest:
        yield "They are the same."
    elif not found.unknown:
        yield "No case, prompt, setting or rule differs."
    if found.second.sealed and any(any(change.reasons) for change in found.changes):
        yield "B's manifest is sealed, and does not hold these reasons: they are its suite's."
    yield from found.unknown
    if found.unknown or any(None in change.reasons for change in found.changes):
        yield "Two runs, or a run and the suite's folder, tell more than their manifests."


def revision_rows(found: Revision) -> Iterator[dict[str, Any]]:
    for change in found.changes:
        before, after = change.values or (None, None)
        reason = " ".join(reason or SEALED_REASON for reason in change.reasons) or None
        yield change.model_dump(include={"case", "was", "part"}) | {
            "what": ", ".join(change.what),
            "before": before,
            "after": after,
            "reason": reason,
        }
