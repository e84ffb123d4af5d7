"""promptfoo's assertions, such as `icontains: cat`, as expected answers.

A suite has one grading rule and its cases may assert different things, so each becomes a pattern.
"""

import re
from typing import Any

from harness.core.strict_json import as_text, brief
from harness.ingest.cells import Unreadable

Assertion = tuple[str, Any]  # its type and its value

_MAPPED = (
    *("equals", "starts-with", "regex", "contains", "contains-any", "contains-all"),
    *("icontains", "icontains-any", "icontains-all"),
)
# Other text before a colon is a part of a bare answer, as in `Note: none`.
_OTHERS = (
    r"(?:is|contains)-[a-z-]+|(?:llm|agent|search)-rubric|model-graded-[a-z]+|context-[a-z]+|"
    r"(?:answer|conversation)-relevance|similar|javascript|fn|eval|python|ruby|file|grade|g-eval|"
    r"factuality|classifier|moderation|webhook|levenshtein|rouge-n|bleu|gleu|meteor|latency|cost|"
    r"perplexity(?:-score)?|select-best|max-score|guardrails|finish-reason|word-count"
)
_CELL = re.compile(
    rf"((?:not-)?(?:{'|'.join(_MAPPED)}|{_OTHERS}))(?:\([\d.]+\))?:(.*)|((?:not-)?(?:is|contains)-[a-z-]+)",
    re.DOTALL,
)


def assertions_in(value: Any) -> list[Assertion]:
    """Those of a cell of `__expected`, or of a test's `assert` list."""
    if isinstance(value, list) and value:
        if all(isinstance(item, dict) and "type" in item for item in value):
            return list(map(_listed, value))
    elif value is not None and not isinstance(value, dict | list) and as_text(value).strip():
        found = _CELL.fullmatch(text := as_text(value).strip())
        return [(found[1] or found[3], (found[2] or "").strip()) if found else ("equals", text)]
    raise Unreadable("it holds no assertion")


def _listed(item: dict[str, Any]) -> Assertion:
    """A transform changes what is tested, and an assertion of no weight always passes."""
    kind = as_text(item["type"])
    if item.get("transform") or as_text(item.get("weight")) == "0":
        kind += " with a transform" if item.get("transform") else " with no weight"
    return kind, item.get("value")


def assertions_of(values: list[Any]) -> list[Assertion]:
    """All that a test must meet: those of `__expected1`, `__expected2` and so on."""
    filled = [value for value in values if value is not None and as_text(value).strip()]
    return [assertion for value in filled or [None] for assertion in assertions_in(value)]


def is_mapped(kind: str) -> bool:
    return kind.removeprefix("not-") in _MAPPED


def is_equality(assertions: list[Assertion]) -> bool:
    return [kind for kind, _ in assertions] == ["equals"]


def expected_of(values: list[Any], *, as_pattern: bool) -> str:
    """A pattern that matches the whole of each reply that passes; or else the one such reply."""
    assertions = assertions_of(values)
    conditions = "".join(_condition(*assertion) for assertion in assertions)
    if as_pattern:
        return rf"\A{conditions}(?s:.*)"
    if not is_equality(assertions):
        raise Unreadable(f'{brief(values[0], 60)} needs compare = "regex" under [grading]')
    return as_text(assertions[0][1])


def _condition(kind: str, value: Any) -> str:
    if not is_mapped(kind):
        raise Unreadable(
            f"the assertion {brief(kind, 60)} has no rule here. These have: {', '.join(_MAPPED)}"
        )
    name = kind.removeprefix("not-")
    items = [value]
    if name.endswith(("-any", "-all")):
        items = value if isinstance(value, list) else [v.strip() for v in as_text(value).split(",")]
    if not items or any(item in (None, "") or isinstance(item, dict | list) for item in items):
        raise Unreadable(f"the assertion {kind} needs text, and has {brief(value, 60)}")
    texts = [as_text(item) for item in items]
    for text in texts:
        if "{{" in text or text.startswith("file://"):
            raise Unreadable(f"{brief(text, 60)} is a template or a file. Write its value out")
    parts = texts if name == "regex" else [re.escape(text).replace("\\ ", " ") for text in texts]
    if name.startswith("i"):
        parts = [f"(?i:{part})" for part in parts]
    elif name.endswith(("regex", "-any")):
        parts = [f"(?:{part})" for part in parts]
    if name in ("equals", "starts-with"):
        test = parts[0] + (r"\Z" if name == "equals" else "")
    elif name.endswith("-all"):
        test = "".join(f"(?=(?s:.*){part})" for part in parts)
    else:
        test = "|".join(f"(?s:.*){part}" for part in parts)
    return f"(?{'=' if name == kind else '!'}{test})"
