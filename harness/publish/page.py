"""index.html: the explorer, its data and its wording, in one file that makes no request."""

import base64
import hashlib
import html
import re
from collections.abc import Iterator
from importlib.resources import files
from string import Template
from typing import Any

from harness.base.documents import parse_json
from harness.base.errors import BadInput
from harness.core.strict_json import dumps
from harness.publish.evidence import Json, evidence_of
from harness.publish.marks import pair_marks
from harness.publish.publication import Publication
from harness.publish.wording import guidance_of, wording_of

FILE = "index.html"

_STYLES = ("base.css", "frame.css", "overview.css", "across.css", "grid.css", "detail.css")
_IMPORT = re.compile(r'^import {[^}]*} from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function) (\w+))", re.MULTILINE)


def page_of(shown: Publication, *, signed: bool = False) -> str:
    # Neither is a figure, and where words end depends on the installed version of Unicode.
    unchecked = {"signed": signed, "marks": [pair_marks(tab.cases) for tab in shown.tabs]}
    wording = wording_of(shown) | {"guidance": guidance_of(shown, signed=signed)} | unchecked
    title = f"Not for sharing: {shown.title}" if shown.private else shown.title
    return render_page(title, evidence_of(shown), wording)


def render_page(title: str, evidence: Json, wording: Json) -> str:
    script = "\n".join(_modules("main.js", set()))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(_source("page.html")).substitute(
        title=html.escape(title),
        style="\n".join(map(_source, _STYLES)),
        script=script,
        script_hash=f"sha256-{script_hash}",
        evidence=_embedded(evidence),
        wording=_embedded(wording),
    )


def embedded_in(page: str, name: str) -> Any:
    """The evidence or the wording in a page from any release."""
    blocks = re.findall(f'id="{name}">(.*?)</script>', page, re.DOTALL)
    if len(blocks) != 1:
        raise BadInput(f"It holds {len(blocks)} blocks of {name}, not one.")
    return parse_json(blocks[0], f"Its {name}")


def code_of(page: str) -> list[str]:
    """The lines of a page, without its evidence and its wording."""
    return re.sub('(id="(?:evidence|wording)">)[^<]*', r"\1", page).split("\n")


def _modules(name: str, seen: set[str]) -> Iterator[str]:
    """A module after those that it imports, each in a scope of its own: file:// loads no other."""
    seen.add(name)
    source = _source(name)
    for imported in _IMPORT.findall(source):
        if imported not in seen:
            yield from _modules(imported, seen)
    exports = ", ".join(_EXPORT.findall(source))
    body = _EXPORT.sub("", _IMPORT.sub("", source))
    yield f"// {name}\nconst {{ {exports} }} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def _embedded(value: Any) -> str:
    # With no `<` left, no text can end the script element or open a comment in it.
    return dumps(value).replace("<", "\\u003c")


def _source(name: str) -> str:
    return (files("harness.publish") / "explorer" / name).read_text(encoding="utf-8")
