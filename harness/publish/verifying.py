"""Verify a bundle: its files, its runs, and that its page and README show what the runs hold.

The data is checked and the template is not, so a bundle still verifies when a later release draws
it differently. Only a signature covers the page's code, the README's prose and verify.py.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from harness.base import limits
from harness.base.documents import value_findings
from harness.base.errors import Finding
from harness.base.files import inside, read_text
from harness.publish import listing, page, readme, script, signing
from harness.publish.editions import in_page
from harness.publish.evidence import Evidence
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
            _check_shown(result, contents.evidence(folder))
        result.trust({listing.FILE: contents.on_trust(), readme.FILE: ["the prose"]})
        if contents.left_out:
            result.notes.append(f"Attempts that it says were left out: {len(contents.left_out)}")
    result.unchecked += dict.fromkeys(what for part in inner for what in part.unchecked)
    for part in inner:
        if part.kind == "run" and not part.complete:
            part.complete = True
            part.notes.append("It is published as unavailable, with no score.")
    return [result, *inner]


def _check_shown(result: Verification, evidence: Evidence) -> None:
    def text(name: str) -> str:
        return read_text(inside(result.path, name), limits.TABLE_FILE_BYTES)

    with result.reading(readme.FILE):
        due = readme.render_readme(evidence, signed=False)
        result.findings += _claim_findings(readme.claims(due), readme.claims(text(readme.FILE)))
    with result.reading(page.FILE):
        html = text(page.FILE)
        if (shown := page.shown_evidence(html)) != (held := in_page(evidence)):
            problem = "it does not show what the runs hold"
            result.findings += value_findings(page.FILE, problem, held, shown)
        elif not _is_ours(html, evidence) or text(script.FILE) != script.verify_script(result.path):
            result.trust({name: ["the code"] for name in (page.FILE, script.FILE)})
            result.notes.append(
                f"The code of {page.FILE} or {script.FILE} is not this release's. "
                "Only a signature covers it."
            )


def _is_ours(html: str, evidence: Evidence) -> bool:
    """With or without its word on a signature, which only --key can settle."""
    return any(html == page.render_page(evidence, signed=signed) for signed in (False, True))


def _claim_findings(due: list[str], stated: list[str]) -> Iterator[Finding]:
    for change, low, high, start, end in SequenceMatcher(None, due, stated).get_opcodes():
        if change != "equal":
            lines = (" ".join(x)[:400] or "nothing" for x in (due[low:high], stated[start:end]))
            problem = "its figures do not follow from the runs"
            yield Finding(readme.FILE, problem, next(lines), next(lines))


def _name(path: Path, bundle: Path) -> str:
    return path.relative_to(bundle).as_posix()
