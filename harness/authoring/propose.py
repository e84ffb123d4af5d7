"""Propose a suite for a table: the role of each column, a schema and instructions.

A proposal is a guess, so each one is written into suite.toml or schema.json and said aloud.
"""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from harness import limits
from harness.authoring.encodings import misread
from harness.authoring.infer import describe, infer_schema, is_number, text_of
from harness.authoring.starter import object_schema, schema_json, suite_toml
from harness.documents import brief
from harness.errors import BadInput
from harness.files import WESTERN, encoding_of
from harness.suite.source import CaseSource
from harness.suite.readers import read_records
from harness.suite.readers.cells import Retyped
from harness.suite.readers.columns import PARTS, folded

# Other names for each part, the likeliest first.
_NAMES = {
    "id": ("id", "case id", "case", "uid", "idx", "task id", "question id", "#"),
    "pair": ("pair", "pair id"),
    "expected": (
        *("expected", "expected answer", "expected output", "correct answer", "answer", "label"),
        *("target", "gold", "ground truth", "output", "answers", "solution", "response"),
    ),
    "input": (
        *("instruction", "context", "passage", "premise", "hypothesis", "input", "question"),
        *("prompt", "problem", "query", "text", "sentence", "message", "choices", "options"),
    ),
    "rationale": ("rationale", "explanation", "reason", "solution", "notes", "note", "comment"),
    "family": ("family", "category", "subject", "topic", "group"),
}
_FINAL_ANSWER = r"####\s*(.+)"


@dataclass
class Proposal:
    files: dict[str, str] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)


def propose(table: Path, name: str, file: str) -> Proposal:
    """The files of a suite called `name`, in which `table` will be `file`."""
    proposal = Proposal()
    said = proposal.assumptions
    cases = {"file": file} | _reading_options(table, said)
    columns = _columns(table, CaseSource.parse(cases, str(table)), said)
    roles = _roles(columns, table)
    answers = {_key(column, "expected"): column for column in roles["expected"]}
    if len(answers) < len(roles["expected"]):
        answers = {column: column for column in roles["expected"]}
    cases |= _mapping(roles, columns, said)
    if any(_has_dates(values) for values in columns.values()):
        cases["date_format"] = "%Y-%m-%d"
        said.append("Cells that the spreadsheet stores as dates are spelled YYYY-MM-DD.")
    first = columns[roles["expected"][0]]
    if len(answers) == 1 and all(re.search(_FINAL_ANSWER, text_of(value)) for value in first):
        cases |= {"expected": roles["expected"][0], "expected_pattern": _FINAL_ANSWER}
        _worked_answers(proposal, name, cases, first)
    else:
        _structured_answers(proposal, name, cases, answers, columns)
    return proposal


def _reading_options(table: Path, said: list[str]) -> dict[str, Any]:
    if table.suffix.lower() in (".xlsx", ".xlsm"):
        from harness.suite.readers.workbook import likely_sheets

        for sheet in likely_sheets(table, _is_known)[:1]:
            said.append(f"The cases are on the sheet {brief(sheet)}.")
            return {"sheet": sheet}
    elif table.is_file() and encoding_of(table) == WESTERN:
        for finding in misread(table):
            raise BadInput(str(finding))
        said.append("The file is not UTF-8, and is read as Windows-1252.")
        return {"encoding": "windows-1252"}
    return {}


def _columns(table: Path, source: CaseSource, said: list[str]) -> dict[str, list[Any]]:
    """Each column's values, with None where a record lacks it."""
    rows = read_records(table, source, _is_known)
    read = list(islice(rows, limits.CASES))
    placed = [(place, row) for place, row in read if isinstance(row, dict)]
    columns = list({key: None for _, row in placed for key in row})
    if not columns or len(columns) > limits.COLUMNS:
        raise BadInput(f"{table} has no row that can be read. It needs a header and some cases.")
    said.append(f"There are {len(placed):,} cases, and the first is at {placed[0][0]}.")
    if len(placed) < len(read):
        said.append(f"Of the rows, {len(read) - len(placed):,} cannot be read: `check` says why.")
    return {column: [row.get(column) for _, row in placed] for column in columns}


def _roles(columns: dict[str, list[Any]], table: Path) -> dict[str, list[str]]:
    roles: dict[str, list[str]] = {part: [] for part in PARTS}
    free: list[str] = []
    for column in columns:
        if column == "meta" and all(isinstance(v, dict | None) for v in columns[column]):
            roles["meta"].append(column)
        elif not column.startswith("unnamed column") and any(map(text_of, columns[column])):
            prefix = _prefix(column)
            (roles[prefix] if prefix else free).append(column)
    for part, names in _NAMES.items():
        found = [column for name in names for column in free if _plain(column) == name]
        if part == "input":
            found = [column for column in free if column in found]
        elif part == "id":
            found = [column for column in found if _can_be_ids(columns[column])]
        if not roles[part]:
            roles[part] = found if part == "input" else found[:1]
            free = [column for column in free if column not in roles[part]]
    if not roles["expected"]:
        # The last column that is free; failing that, `category` and its like are the label.
        donor = free if len(free) > (not roles["input"]) else roles["family"] or roles["input"][1:]
        roles["expected"] = donor[-1:]
    for columns_of_part in (free, roles["family"], roles["input"]):
        columns_of_part[:] = [c for c in columns_of_part if c not in roles["expected"]]
    if not roles["input"] and free:
        roles["input"] = [max(free, key=lambda c: sum(len(text_of(v)) for v in columns[c]))]
    if not (roles["input"] and roles["expected"]):
        raise BadInput(
            f"{table} needs a column of inputs and a column of expected answers, below a header. "
            f"Its columns are {brief(list(columns), 200)}."
        )
    return roles


def _mapping(
    roles: dict[str, list[str]], columns: dict[str, list[Any]], said: list[str]
) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for part in ("id", "input", "pair", "family", "rationale", "meta"):
        names = roles[part]
        if names == ["meta"]:
            continue  # an object under its standard name
        if len(names) == 1 and not _prefix(names[0]):
            mapping[part] = names[0]
        elif names:
            mapping[part] = {_key(name, part): name for name in names}
        if names:
            said.append(f"The {part} is in {_listed(names)}.")
    if not roles["id"]:
        said.append("Cases are numbered in order, as no column holds distinct ids.")
    said.append(f"The expected answer is in {_listed(roles['expected'])}.")
    if unused := [name for name in columns if not any(name in used for used in roles.values())]:
        said.append(f"Left out, and never shown to the model: {_listed(unused)}.")
        if named := [name for name in unused if folded(name.partition(".")[0]) in PARTS]:
            mapping["ignore"] = named
    return mapping


def _worked_answers(
    proposal: Proposal, name: str, cases: dict[str, Any], values: list[Any]
) -> None:
    finals = [re.findall(_FINAL_ANSWER, text_of(value))[-1].strip() for value in values]
    compare = "number" if all(is_number(final.replace(",", "")) for final in finals) else "text"
    proposal.assumptions.append(
        f"The answer is what follows ####. The model reasons in free text, and what follows its "
        f"last 'Answer:' is compared as {compare}."
    )
    grading = {"extract": r"Answer:\s*(.+)", "compare": compare}
    proposal.files = {
        "suite.toml": suite_toml(name, cases, grading, {"max_tokens": 512}),
        "instructions.md": "Solve the problem step by step. End with a line of the form\n"
        f"Answer: <the {'number' if compare == 'number' else 'answer'} alone>\n",
    }


def _structured_answers(
    proposal: Proposal,
    name: str,
    cases: dict[str, Any],
    answers: dict[str, str],
    columns: dict[str, list[Any]],
) -> None:
    fields = {key: infer_schema(columns[column]) for key, column in answers.items()}
    cases["expected"] = answers
    [only, *others] = fields.values()
    if not others and "properties" in only and only["type"] == "object":
        fields, cases["expected"] = only["properties"], next(iter(answers.values()))
    loose = {key: "text" for key, schema in fields.items() if _is_prose(schema)}
    for key, schema in fields.items():
        compared = ", compared without regard to case and spacing" if key in loose else ""
        proposal.assumptions.append(f"The field {brief(key)} is {describe(schema)}{compared}.")
    lines = "".join(f'- "{key}": {describe(schema)}\n' for key, schema in fields.items())
    proposal.files = {
        "suite.toml": suite_toml(name, cases, {"fields": loose}),
        "instructions.md": f"Read the message, and reply with a JSON object that has:\n{lines}",
        "schema.json": schema_json(_nested(fields)),
    }


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    """Dotted names as objects within objects."""
    groups: dict[str, dict[str, Any]] = {}
    for name, schema in fields.items():
        head, _, rest = name.partition(".")
        groups.setdefault(head, {})[rest] = schema
    return {head: inner.get("") or object_schema(_nested(inner)) for head, inner in groups.items()}


def _is_prose(schema: dict[str, Any]) -> bool:
    return "string" in schema.get("type", ()) and schema.keys() == {"type"}


def _can_be_ids(values: list[Any]) -> bool:
    texts = [text_of(value).strip() for value in values]
    return all(texts) and len(set(texts)) == len(texts)


def _has_dates(values: list[Any]) -> bool:
    return any(isinstance(value, Retyped) and isinstance(value.value, date) for value in values)


def _is_known(column: str) -> bool:
    return _prefix(column) is not None or any(_plain(column) in names for names in _NAMES.values())


def _plain(column: str) -> str:
    return folded(column.replace("_", " "))


def _prefix(column: str) -> str | None:
    prefix, dot, _ = column.partition(".")
    return folded(prefix) if dot and folded(prefix) in ("input", "expected", "meta") else None


def _key(column: str, part: str) -> str:
    if _prefix(column):
        prefix, _, key = column.partition(".")
        return key.strip() if prefix.strip().islower() else key.strip().lower()
    if part == "expected" and folded(column).startswith("expected"):
        return "answer"
    return re.sub(r"\W+", "_", folded(column)).strip("_") or part


def _listed(columns: list[str]) -> str:
    return ("the column " if len(columns) == 1 else "the columns ") + ", ".join(map(brief, columns))
