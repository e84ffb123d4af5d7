"""What `verify` prints. Whatever did not pass is told in full, and the rest in a few lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import wrap

from harness.base.arguments import as_flags
from harness.present import words
from harness.present.answers import listed
from harness.sweep.document import FILE as SWEEP
from harness.verify.result import Verification

_COLUMNS = 80
_MOST_NAMED = 3  # more passing results than this are counted
_HEADINGS = {
    "verified": "verified",
    "failed": "FAILED",
    "partial": "ONLY PARTLY CHECKED",
    "incomplete": "INCOMPLETE (no score)",
}
_DIGEST = re.compile(r"(?<= of sha256:[0-9a-f]{32})[0-9a-f]{32}")  # half is still beyond forging


def verification_lines(
    results: Sequence[Verification], *, details: bool = False, signed: bool = False
) -> Iterator[str]:
    """What `harness verify` prints of these results. `signed` says that a key was given.

    With `details` it names every result, and every field that is taken on trust.
    """
    for result in results:
        if details or not result.ok:
            yield from _in_full(result)
    if not details:
        yield from _passes([result for result in results if result.ok])
    sound = [result for result in results if not result.findings]
    fields = _on_trust(sound)
    if details and fields:
        yield "Taken on trust:"
        for file, names in fields.items():
            yield from wrap(f"  {file}: {', '.join(names)}", _COLUMNS, subsequent_indent="    ")
    if fields:
        opening = "The files agree. " if all(result.ok for result in results) else ""
        where = "" if details else " (`details=True` lists all)"
        trusted = listed(list(_in_words(sound, fields, signed)))
        sentence = as_flags(f"{opening}Taken on trust{where}: {trusted}.")
        yield from wrap(sentence, _COLUMNS, break_on_hyphens=False)


def _in_full(result: Verification) -> Iterator[str]:
    yield f"{_HEADINGS[result.status]}  {result.kind} {result.path}"
    for line in (*result.findings, *(f"not checked: {what}" for what in result.unchecked)):
        yield f"  - {line}"
    yield from (f"  {note}" for note in result.notes)


def _passes(passed: Sequence[Verification]) -> Iterator[str]:
    """A bundle or a sweep stands for what is in it."""
    holders = {result.path for result in passed if result.kind in ("bundle", "sweep")}
    outermost = [result for result in passed if holders.isdisjoint(result.path.parents)]
    if len(outermost) > _MOST_NAMED:
        yield f"verified  {_counted(passed)}"
        yield from _together(passed)
        return
    for result in outermost:
        heading = f"verified  {result.kind} "
        yield heading + words.ending(str(result.path), _COLUMNS - len(heading))
        if result.extent:
            yield "  " + _DIGEST.sub("...", result.extent)
        if inner := [each for each in passed if result.path in each.path.parents]:
            yield f"  with {_counted(inner)}"
        yield from _replays([result])
        yield from (f"  {note}" for note in result.remarks)
        yield from _together(inner)


def _counted(results: Sequence[Verification]) -> str:
    kinds = Counter(result.kind for result in results)
    return listed([words.count(amount, kind) for kind, amount in sorted(kinds.items())])


def _together(results: Sequence[Verification]) -> Iterator[str]:
    yield from _replays(results)
    whose = defaultdict(list)
    for result in results:
        for note in result.remarks:
            whose[note].append(result)
    for note, owners in whose.items():
        yield f"  {_counted(owners) if len(owners) > 1 else owners[0].path}: {note}"


def _replays(results: Sequence[Verification]) -> Iterator[str]:
    if replays := [result.replay for result in results if result.replay]:
        repeated, of = (sum(each[key] for each in replays) for key in ("repeated", "replayed"))
        identical = all(each["verdict"] == "identical" for each in replays)
        verdict = "identical" if identical else "consistent"
        yield f"  replay: {repeated} of {of} records repeated; verdict: {verdict}"


def _on_trust(results: Sequence[Verification]) -> dict[str, dict[str, None]]:
    """Once for all results: runs differ little in this, and the JSON has each one's own."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for file, names in (entry for result in results for entry in result.trusted.items()):
        files[file].update(dict.fromkeys(names))
    return files


def _in_words(
    results: Sequence[Verification], fields: dict[str, dict[str, None]], signed: bool
) -> Iterator[str]:
    yield from ("times", "versions")
    if any("divergence" in name for name in fields.get(SWEEP, ())):
        yield "KL figures"
    records = fields.get("records.jsonl", ())
    if "grade" in records:
        yield "grades from code"
    if not any(result.replay for result in results):
        if records:
            yield "that the model wrote the text (needs `replay=True`)"
    elif "generation.text" in records:
        yield "the answers that no replay repeated"
    if not signed:
        yield "who published it (needs a signature)"
