"""index.html: the explorer's source files and the evidence, in one file that makes no request."""

import base64
import hashlib
import html
import re
from importlib.resources import files
from string import Template
from typing import Any

from harness.documents import dumps, parse_json
from harness.errors import BadInput
from harness.publish.marks import pair_marks

FILE = "index.html"

_SCRIPTS = ("elements.js", "overview.js", "grid.js", "detail.js", "main.js")  # one module, in order
_EVIDENCE = re.compile(r'id="evidence">(.*?)</script>', re.DOTALL)


def render_page(evidence: dict[str, Any]) -> str:
    script = "\n".join(map(_source, _SCRIPTS))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    groups = evidence["groups"]
    return Template(_source("page.html")).substitute(
        title=html.escape(", ".join(dict.fromkeys(group["suite"] for group in groups))),
        style=_source("style.css"),
        script=script,
        script_hash=f"sha256-{script_hash}",
        evidence=_embedded(evidence),
        marks=_embedded([pair_marks(group["cases"]) for group in groups]),
    )


def shown_evidence(page: str) -> Any:
    """The data in a page from any release."""
    blocks = _EVIDENCE.findall(page)
    if len(blocks) != 1:
        raise BadInput(f"It holds {len(blocks)} blocks of evidence, not one.")
    return parse_json(blocks[0], "Its evidence")


def _embedded(value: Any) -> str:
    # With no `<` left, no text can end the script element or open a comment in it.
    return dumps(value).replace("<", "\\u003c")


def _source(name: str) -> str:
    return (files("harness.publish") / "explorer" / name).read_text(encoding="utf-8")
