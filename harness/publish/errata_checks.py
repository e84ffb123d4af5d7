"""That a bundle shows its suites' versions and errata as its runs hold them. It is in verify.py."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from harness.core.errata import (
    NO_ERRATUM,
    SEALED_REASON,
    Versioned,
    amendments,
    new_errata,
    version_order,
)
from harness.core.strict_json import JsonObject


def check_histories(runs: list[Versioned], histories: list[JsonObject]) -> Iterator[str]:
    """`histories` is what the page's data says of versions."""
    held = {run.info["manifest"]: run for run in runs}
    versions = [version for history in histories for version in history["versions"]]
    listed = {digest for each in versions for digest in each["manifests"] + each["drafts"]}
    for digest, run in held.items():
        if run.name and digest not in listed:
            yield f"index.html does not show version {run.name} of {run.info['suite']}"
    for history in histories:
        before: Versioned | None = None
        for version in history["versions"]:
            first, *others = (held[digest] for digest in version["manifests"])
            names = {run.name or "1" for run in (first, *others)}
            late = before and version_order(before.name) > version_order(first.name)
            drafts = (amendments(held[d].outline, first.outline) for d in version["drafts"])
            if late or any(drafts) or names != {version["name"].partition(" ")[0]}:
                yield f"index.html misplaces version {version['name']} of {history['suite']}"
            if any(version[key] != due for key, due in _since(before, first).items()):
                yield f"index.html misstates the changes or errata of version {version['name']}"
            before = first
        if history["current"] != history["versions"][-1]["name"]:
            yield f"index.html misstates which version of {history['suite']} is current"


def _since(before: Versioned | None, run: Versioned) -> JsonObject:
    changes = amendments(before.outline, run.outline) if before else []
    errata = new_errata(before.outline.errata if before else [], run.outline.errata)
    return {
        "changes": [{k: v for k, v in c._asdict().items() if k != "regrades"} for c in changes],
        "errata": [{k: e[k] for k in ("case", "part", "reason") if k in e} for e in errata],
    }


def check_overview(history: JsonObject, scores: dict[str, str], readme: str) -> Iterator[str]:
    """The README's word on which version is current, and its table of `scores`, given by run."""
    if len(history["versions"]) < 2:
        return
    text = readme.replace("\\", "")
    if f"\nVersion {history['current']} is " not in text:
        yield f"README.md does not say that version {history['current']} is current"
    # A figure that is no count of cases is left to `harness verify`.
    rows = (
        (re.escape(scores.get(id, "")) + "[^|]*" if id else "-" for id in row["runs"])
        for row in history["scores"]
    )
    if not re.search("".join(rf"\n\| .* \| {' [|] '.join(cells)} \|" for cells in rows), text):
        yield f"README.md does not show the scores of each version of {history['suite']}"


def check_reasons(histories: list[JsonObject], readme: str, wording: Any) -> Iterator[str]:
    """Whatever the words around them, the README's and the page's tables give each reason."""
    lines = (line for line in readme.split("\n") if line.startswith("| "))
    tables = (table for each in wording.get("versions", ()) for table in each["tables"])
    shown = {
        "README.md": _ends(line[2:-2].split(" | ") for line in lines),
        "index.html": _ends(row for table in tables for row in table["rows"]),
    }
    for version in (version for history in histories for version in history["versions"]):
        due = [(e.get("case"), e.get("part"), e.get("reason")) for e in version["errata"]]
        lacking = (each for each in version["changes"] if not each["reasons"])
        due += [(c["was"] or c["case"], c["part"], NO_ERRATUM) for c in lacking]
        for case, part, reason in due:
            about, said = case or f"({part})", reason or SEALED_REASON
            for file, ends in shown.items():
                if (_bare(about), _bare(said)) not in ends:
                    yield f"{file} does not give the erratum of {about} as: {said}"


def _ends(rows: Iterable[list[str]]) -> set[tuple[str, str]]:
    """Each row's case and its last cell. A case that has moved has two ids."""
    return {
        (_bare(case), _bare(row[-1])) for row in rows for case in (row[0], *row[0].split(", now "))
    }


def _bare(text: str) -> str:
    """The same with and without Markdown's escapes."""
    spelled = text.replace("\n", "n").replace("\t", "t")
    return "".join(filter(str.isprintable, re.sub(r"\\+(u[0-9a-f]{4})?", "", spelled))).strip()
