"""Verify a bundle: its files, its runs, and that its page and README show what the runs hold.

The page's data and every figure are recomputed, whichever release wrote the bundle. One of this
release must also be the same word for word. Of another, only a signature covers code and wording.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from harness import __version__
from harness.base import limits
from harness.base.documents import value_findings
from harness.base.errors import Finding
from harness.base.files import inside, read_text
from harness.legacy.pages import with_fewer_keys
from harness.legacy.readmes import checked_lines, claims
from harness.present.escape import one_line
from harness.publish import checking, listing, page, readme, script, signing
from harness.publish.errata_checks import check_reasons
from harness.publish.evidence import EDITION, evidence_of
from harness.publish.figures import PROBLEM, figure_findings, name_findings
from harness.publish.publication import NO_RUN, Publication
from harness.publish.wording import guidance_of, wording_of
from harness.run import checksums
from harness.run.folder import Run
from harness.verify.contents import find_contents, verify_contents
from harness.verify.result import Verification

_REWORDED = f"it is not what harness {__version__} writes for these runs"


def is_bundle(files: list[str]) -> bool:
    """Also without its bundle.json, so that removing that does not switch the checks off."""
    return listing.FILE in files or {page.FILE, script.FILE, checksums.FILE} <= set(files)


def verify_bundle(folder: Path, *, trust_code: bool = False) -> list[Verification]:
    """The bundle's own result, then those of its sweeps and runs."""
    result, inner = Verification(folder, "bundle"), []
    with result.reading(checksums.FILE):
        findings = checksums.check_checksums(folder)
        result.findings += (finding for finding in findings if finding.where != signing.FILE)
    with result.reading("the bundle"):
        sweeps, runs = find_contents([folder])
        inner = verify_contents(sweeps, runs, trust_code)
        contents = listing.Listing.load(inside(folder, listing.FILE))
        result.findings += (
            Finding(_name(part.path, folder), "it does not verify")
            for part in inner
            if part.findings or (part.kind == "sweep" and not part.complete)
        )
        ids = {_name(run, folder): Run(run).info.id for run in runs}
        here = {"runs": ids, "sweeps": sorted(_name(sweep, folder) for sweep in sweeps)}
        listed = {"runs": contents.runs, "sweeps": sorted(contents.sweeps)}
        if wrong := [*value_findings(listing.FILE, "it does not list what is here", here, listed)]:
            result.findings += wrong
        elif all(not part.findings and (part.complete or part.kind == "run") for part in inner):
            _check_shown(result, contents)
        result.trust({listing.FILE: contents.on_trust()})
        if attempts := sum(each.status != NO_RUN for each in contents.left_out):
            result.notes.append(f"Attempts that it says were left out: {attempts}")
    result.unchecked += dict.fromkeys(what for part in inner for what in part.unchecked)
    for part in inner:
        if part.kind == "run" and not part.complete:
            part.complete = True
            part.notes.append("It is published as unavailable, with no score.")
    return [result, *inner]


def _check_shown(result: Verification, contents: listing.Listing) -> None:
    shown, quirks = contents.publication(result.path), contents.quirks
    evidence = evidence_of(shown, contents.edition)
    for absent in () if quirks.missing_models_unsaid else listing.without_a_run([*shown.folders]):
        if absent not in contents.left_out:
            problem = f"it does not say that {absent.model} was chosen in advance and has no run"
            result.findings.append(Finding(listing.FILE, problem))
    ours = contents.harness == __version__ and contents.edition == EDITION
    with result.reading(readme.FILE):
        text = _text(result, readme.FILE)
        if quirks.no_data_document:
            lines = checked_lines(evidence, quirks, lambda text: one_line(text).strip())
            due = claims("\n".join(lines))
            result.findings += _line_findings(readme.FILE, PROBLEM, due, claims(text))
        else:
            result.findings += _readme_findings(shown, text, ours)
    with result.reading(page.FILE):
        html = _text(result, page.FILE)
        held = with_fewer_keys(evidence) if quirks.fewer_page_keys else evidence
        if (stated := page.embedded_in(html, "evidence")) != held:
            problem = "it does not show what the runs hold"
            result.findings += value_findings(page.FILE, problem, held, stated)
        elif not quirks.no_data_document:
            result.findings += _page_findings(shown, html, ours)
    if shown.histories:  # an erratum is no wording, whichever release wrote the bundle
        with result.reading("the errata"):
            wording = page.embedded_in(_text(result, page.FILE), "wording")
            edited = check_reasons(evidence["versions"], _text(result, readme.FILE), wording)
            result.findings += (Finding("the errata", problem) for problem in edited)
    if not ours:
        result.trust({readme.FILE: ["the prose"], page.FILE: ["the code"]})
    with result.reading(script.FILE):
        if not ours or _text(result, script.FILE) != script.verify_script():
            result.trust({script.FILE: ["the code"]})
            result.notes.append(
                f"The code or wording of {page.FILE} or {script.FILE} is not this release's. "
                "Only a signature covers it."
            )


def _readme_findings(shown: Publication, text: str, ours: bool) -> list[Finding]:
    # Only a key can settle its word on a signature.
    due = readme.render_readme(shown, signed=checking.SIGNED in text)
    results = readme.FILE, readme.results_in(due), readme.results_in(text)
    findings = [*figure_findings(*results)] or [*name_findings(*results)]
    for tab in shown.tabs:
        for run in tab.names:
            if (start := f"| {' | '.join(readme.row_start(shown, tab, run))} |") not in text:
                findings.append(Finding(readme.FILE, PROBLEM, start, "nothing"))
    if ours:
        problem = PROBLEM if findings else _REWORDED
        return list(_line_findings(readme.FILE, problem, due.split("\n"), text.split("\n")))
    return findings


def _page_findings(shown: Publication, html: str, ours: bool) -> Iterator[Finding]:
    due, stated = wording_of(shown), page.embedded_in(html, "wording")
    if not ours:
        yield from figure_findings(page.FILE, due, stated)
        return
    if isinstance(stated, dict):
        due["guidance"] = guidance_of(shown, signed=stated.get("signed") is True)
        stated = {key: stated[key] for key in due if key in stated}
    yield from value_findings(page.FILE, PROBLEM, due, stated)
    code = page.code_of(page.render_page(shown.title, {}, {}))
    yield from _line_findings(page.FILE, _REWORDED, code, page.code_of(html))


def _text(result: Verification, name: str) -> str:
    return read_text(inside(result.path, name), limits.TABLE_FILE_BYTES)


def _line_findings(
    where: str, problem: str, due: list[str], stated: list[str]
) -> Iterator[Finding]:
    for change, low, high, start, end in SequenceMatcher(None, due, stated).get_opcodes():
        if change != "equal":
            lines = (" ".join(x)[:400] or "nothing" for x in (due[low:high], stated[start:end]))
            yield Finding(where, problem, next(lines), next(lines))


def _name(path: Path, bundle: Path) -> str:
    return path.relative_to(bundle).as_posix()
