"""index.html: the explorer's source files and the evidence, in one file that makes no request."""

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
from harness.publish.derived import derive
from harness.publish.evidence import Evidence

FILE = "index.html"

_STYLES = ("base.css", "frame.css", "overview.css", "grid.css", "detail.css")
_IMPORT = re.compile(r'^import {[^}]*} from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|function) (\w+))", re.MULTILINE)
_EVIDENCE = re.compile(r'id="evidence">(.*?)</script>', re.DOTALL)


def render_page(evidence: Evidence, *, signed: bool = False) -> str:
    script = "\n".join(_modules("main.js", set()))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    suites = dict.fromkeys(group["suite"] for group in evidence["groups"])
    return Template(_source("page.html")).substitute(
        title=html.escape(", ".join(suites)),
        style="\n".join(map(_source, _STYLES)),
        script=script,
        script_hash=f"sha256-{script_hash}",
        evidence=_embedded(evidence),
        derived=_embedded(derive(evidence) | {"signed": signed}),
    )


def shown_evidence(page: str) -> Any:
    """The data in a page from any release."""
    blocks = _EVIDENCE.findall(page)
    if len(blocks) != 1:
        raise BadInput(f"It holds {len(blocks)} blocks of evidence, not one.")
    return parse_json(blocks[0], "Its evidence")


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
