"""Verify a bundle: its files, its runs, and that its data document is what the runs hold.

How that is drawn is no format, so a bundle still verifies when a later release words it otherwise.
The README must have each run's figure, and the tables that its page says it was published with.
Only a signature covers code or wording that is not this release's.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from harness.base import limits
from harness.base.documents import value_findings
from harness.base.errors import Finding
from harness.base.files import inside, read_text
from harness.legacy.pages import with_fewer_keys
from harness.legacy.readmes import checked_lines
from harness.present.escape import one_line
from harness.publish import listing, page, readme, script, signing
from harness.publish.evidence import Json, evidence_of
from harness.publish.publication import Publication
from harness.run import checksums
from harness.run.folder import Run
from harness.verify.contents import find_contents, verify_contents
from harness.verify.result import Verification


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
        result.trust({listing.FILE: contents.on_trust(), readme.FILE: ["the prose"]})
        if contents.left_out:
            result.notes.append(f"Attempts that it says were left out: {len(contents.left_out)}")
    result.unchecked += dict.fromkeys(what for part in inner for what in part.unchecked)
    for part in inner:
        if part.kind == "run" and not part.complete:
            part.complete = True
            part.notes.append("It is published as unavailable, with no score.")
    return [result, *inner]


def _check_shown(result: Verification, contents: listing.Listing) -> None:
    shown, quirks = contents.publication(result.path), contents.quirks
    evidence = evidence_of(shown, contents.edition)
    with result.reading(readme.FILE):
        text = _text(result, readme.FILE)
        if quirks.no_data_document:
            lines = checked_lines(evidence, quirks, lambda text: one_line(text).strip())
            due = readme.claims("\n".join(lines))
        else:
            due = page.stated_claims(_text(result, page.FILE))
        result.findings += list(_claim_findings(due, readme.claims(text))) or _row_findings(
            shown, text
        )
    with result.reading(page.FILE):
        html = _text(result, page.FILE)
        held = with_fewer_keys(evidence) if quirks.fewer_page_keys else evidence
        if (stated := page.embedded_in(html, "evidence")) != held:
            problem = "it does not show what the runs hold"
            result.findings += value_findings(page.FILE, problem, held, stated)
        elif quirks.no_data_document or not _is_ours(result, html, shown, evidence):
            result.trust({name: ["the code"] for name in (page.FILE, script.FILE)})
            result.notes.append(
                f"The code or wording of {page.FILE} or {script.FILE} is not this release's. "
                "Only a signature covers it."
            )


def _is_ours(result: Verification, html: str, shown: Publication, evidence: Json) -> bool:
    """With or without its word on a signature, which only a key can settle."""
    claims = readme.claims(readme.render_readme(shown, signed=False))
    if claims != page.stated_claims(html):
        result.trust({readme.FILE: ["the tables, but for each run's figure"]})
        result.notes.append(
            f"The tables of {readme.FILE} are not those that this release makes of the runs. "
            "`harness report` prints its own."
        )
    pages = (page.page_of(shown, evidence, signed=each, claims=claims) for each in (False, True))
    return html in pages and _text(result, script.FILE) == script.verify_script()


def _text(result: Verification, name: str) -> str:
    return read_text(inside(result.path, name), limits.TABLE_FILE_BYTES)


def _row_findings(shown: Publication, text: str) -> Iterator[Finding]:
    rows = readme.claims(text)
    for tab in shown.tabs:
        for run in tab.names:
            [start] = readme.claims(f"| {' | '.join(readme.row_start(shown, tab, run))} |")
            if not any(row.startswith(start) for row in rows):
                yield Finding(
                    readme.FILE, "its figures do not follow from the runs", start, "nothing"
                )


def _claim_findings(due: list[str], stated: list[str]) -> Iterator[Finding]:
    for change, low, high, start, end in SequenceMatcher(None, due, stated).get_opcodes():
        if change != "equal":
            lines = (" ".join(x)[:400] or "nothing" for x in (due[low:high], stated[start:end]))
            problem = "its figures do not follow from the runs"
            yield Finding(readme.FILE, problem, next(lines), next(lines))


def _name(path: Path, bundle: Path) -> str:
    return path.relative_to(bundle).as_posix()
