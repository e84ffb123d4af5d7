"""A rule-based normalizer, and the kind of failure that a wrong answer shows."""

import re
from datetime import date
from decimal import Decimal
from typing import Any

Json = dict[str, Any]

BASELINE = "rule-based normalizer (given the convention in structured form)"
CHECKS = ("container",)
LABELS = (
    "unnecessary_abstention",
    "representation",
    "wrong_value",
    "guess",
    "invented_value",
    "wrong_status",
    "status_value_conflict",
)

INSTRUCTIONS = {"pt": "instructions.md", "en": "instructions.en.md"}
LOCALES = {"pt-BR": ["pt-BR"], "en-US": ["en-US"], "undeclared": ["pt-BR", "en-US"]}


def configure(params: Json) -> Json:
    if params["language"] not in INSTRUCTIONS:
        raise ValueError(f"language must be {' or '.join(INSTRUCTIONS)}.")
    return {"prompt": {"instructions": INSTRUCTIONS[params["language"]]}}


def expected(case: Json) -> Any:
    """A model reads the convention from `context`. This reads it from `meta`."""
    meta, kind, text = case.get("meta", {}), case["input"]["kind"], case["input"]["raw"].strip()
    if meta.get("convention") not in LOCALES or kind not in READERS:
        return NotImplemented
    if text in ("", meta.get("missing_marker")):
        return {"status": "missing", "value": None}
    values = _readings(kind, text, meta["convention"])
    if meta.get("digits") and not re.fullmatch(f"[0-9]{{{meta['digits']}}}", text):
        values = set()
    if len(values) == 1:
        return {"status": "ok", "value": values.pop()}
    return {"status": "ambiguous" if values else "invalid", "value": None}


def assess(case: Json, answer: Json) -> Json:
    # Only a bare object that fits the schema gets here; any other reply fails every check.
    truth = case["expected"]
    labels = [] if answer == truth else [_failure(case["input"]["kind"], truth, answer)]
    return {"checks": {"container": True}, "labels": labels}


def _failure(kind: str, truth: Json, answer: Json) -> str:
    if (answer["status"] == "ok") == (answer["value"] is None):
        return "status_value_conflict"
    if answer["status"] != "ok":
        return "unnecessary_abstention" if truth["status"] == "ok" else "wrong_status"
    if truth["status"] != "ok":
        return "guess" if truth["status"] == "ambiguous" else "invented_value"
    return "representation" if _means(kind, answer["value"], truth["value"]) else "wrong_value"


def _means(kind: str, written: str, canonical: str) -> bool:
    """Whether `written` is beyond doubt the same value, in another form."""
    text = written.strip()
    # In an answer a lone point is the decimal point, so "4.700" is 4.70 whatever the source was.
    if kind in ("money", "count") and re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", text):
        return Decimal(text) == Decimal(canonical)
    return kind in READERS and _readings(kind, text, "undeclared") == {canonical}


def _readings(kind: str, text: str, convention: str) -> set[str]:
    values = (READERS[kind](text, locale) for locale in LOCALES[convention])
    return {value for value in values if value is not None}


def _count(text: str, locale: str) -> str | None:
    group = "." if locale == "pt-BR" else ","
    if not re.fullmatch(f"[0-9]+|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+", text):
        return None
    return text.replace(group, "").lstrip("0") or "0"


def _money(text: str, locale: str) -> str | None:
    bare = re.sub(r"^(-?)(?:R|US)?\$\s?", r"\1", text)
    whole, mark, decimals = bare.removeprefix("-").partition("," if locale == "pt-BR" else ".")
    units = _count(whole, locale)
    if units is None or (mark and not re.fullmatch("[0-9]{1,2}0*", decimals)):
        return None
    amount = f"{units}.{decimals[:2]:0<2}"
    return f"-{amount}" if bare.startswith("-") and amount != "0.00" else amount


def _date(text: str, locale: str) -> str | None:
    if match := re.fullmatch("([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})", text):
        year, month, day = map(int, match.groups())
    elif match := re.fullmatch("([0-9]{1,2})[/.-]([0-9]{1,2})[/.-]([0-9]{4})", text):
        first, second, year = map(int, match.groups())
        day, month = (first, second) if locale == "pt-BR" else (second, first)
    else:
        return None
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def _identifier(text: str, locale: str) -> str:
    return text


READERS = {"money": _money, "count": _count, "date": _date, "identifier": _identifier}
