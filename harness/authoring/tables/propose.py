"""Propose a suite for a table: the role of each column, a schema and instructions.

All that a proposal assumes is written into its files and said aloud.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from harness.authoring.preview import first_case
from harness.authoring.starter import object_schema, schema_json, suite_name, suite_toml
from harness.authoring.tables.expected import find_accepted, find_choices, find_expected
from harness.authoring.tables.forms import form_of
from harness.authoring.tables.inputs import find_inputs, leaking, refuse_clashes, refuse_gaps
from harness.authoring.tables.names import field_for, is_called, prefix_of
from harness.authoring.tables.roles import Roles, Told
from harness.authoring.tables.survey import Survey, listed, survey
from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.core.values import fold
from harness.ingest.cells import Retyped
from harness.ingest.columns import PARTS
from harness.suite.config import SuiteConfig
from harness.suite.model import Suite
from harness.suite.rows import Rows


@dataclass
class Proposal:
    files: dict[str, str] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)


def propose(path: Path, name: str, file: str, told: Told) -> Proposal:
    """The files of a suite called `name`, in which the table at `path` will be `file`."""
    said: list[str] = []
    table = survey(path, told.header, told.sheet, said)
    roles = _roles(table, told)
    cases = {"file": file} | table.options | _mapping(table, roles, said)
    form = form_of(table, roles, said)
    cases |= form.cases
    if parsed := table.json_columns(roles.used):
        cases["json_columns"] = parsed
    if any(_has_dates(table.values(name)) for name in roles.used):
        cases["date_format"] = "%Y-%m-%d"
        said.append("Cells that the spreadsheet stores as dates are spelled YYYY-MM-DD.")
    if ignored := _left_out(table, roles, said):
        cases["ignore"] = ignored
    if how := next(leaking(roles), None):
        said.append(f"Beware: the model sees the answer, since {how}.")
    tables = {"prompt": form.prompt, "settings": form.settings, "grading": form.grading}
    config = {"name": suite_name(name), "cases": cases, **tables}
    rows = Rows(
        SuiteConfig.parse(config, f"The suite for {path}"),
        object_schema(form.fields) if form.fields else None,
    )
    said[:0] = _tried(path, rows, form.instructions or "")
    if mark := rows.seen.decimal_mark:
        cases["decimal_mark"] = mark
        said.append(f"The decimal mark is {brief(mark)}.")
    files = {"suite.toml": suite_toml(name, cases, **tables)}
    if form.instructions:
        files["instructions.md"] = form.instructions
    if form.fields:
        files["schema.json"] = schema_json(form.fields)
    return Proposal(files, said)


def _roles(table: Survey, told: Told) -> Roles:
    roles = Roles.as_told(table, told)
    roles.give_meta()
    roles.give("id", table.is_distinct)
    roles.give("pair")
    roles.expected = roles.expected or find_expected(roles)
    if not roles.has_assertions:
        find_choices(roles, told)
        find_accepted(roles)
    roles.give("rationale")
    roles.inputs = roles.inputs or find_inputs(roles)
    refuse_clashes(roles)
    roles.give("family")
    if not (told.inputs or roles.is_conversation):
        refuse_gaps(roles)
    return roles


def _mapping(table: Survey, roles: Roles, said: list[str]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for part in ("id", "input", "pair", "family", "rationale", "meta"):
        names = roles.inputs if part == "input" else roles.others[part]
        if not names or (part, names) == ("meta", ["meta"]):
            continue  # an object under its standard name
        whole = names[0] in table.parents or table.holds_messages(names[0])
        if len(names) == 1 and (whole or not prefix_of(names[0])):
            mapping[part] = names[0]
        else:
            keys = [field_for(table.key(name), part) for name in names]
            keys = keys if len(set(keys)) == len(keys) else [n.replace(".", "_") for n in names]
            mapping[part] = dict(zip(keys, names, strict=True))
        said.append(f"The {part} is in {listed(names)}.")
    if not roles.others["id"]:
        said.append("Cases are numbered in order, as no column holds distinct ids.")
    if roles.expected == roles.inputs:
        said.append("The expected answer is the last message of each case, which is not sent.")
    else:
        said.append(f"The expected answer is in {listed(roles.expected)}.")
    return mapping


def _left_out(table: Survey, roles: Roles, said: list[str]) -> list[str]:
    """Says which names have no role, and returns the columns that must be ignored by name."""
    used = roles.used

    def unused(name: str) -> Iterator[str]:
        if not any(table.overlaps(name, at) for at in used):
            yield name
        elif name not in used:
            yield from (inner for child in table.children(name) for inner in unused(child))

    reasons = {name: f"holds {kind}, which is not text" for name, kind in table.foreign.items()}
    names = [name for column in table.columns for name in unused(column)]
    for name in names:
        if name in roles.reasons:
            reasons[name] = roles.reasons[name]
        elif not table.present(name):
            reasons[name] = "is empty"
        elif is_called("wrong", table.key(name)) and not roles.options:
            reasons[name] = "is named as a wrong answer"
    if others := [name for name in names if name not in reasons]:
        said.append(f"Left out, and never shown to the model: {listed(others)}.")
    said += [f"Left out: {listed([name])}, since it {why}." for name, why in reasons.items()]
    columns = [name for name in table.columns if name in names]
    standard = [name for name in columns if fold(name.partition(".")[0]) in PARTS]
    return [*standard, *table.foreign]


def _tried(path: Path, rows: Rows, instructions: str) -> list[str]:
    """Reads the table as the suite will, and says what came of it. Some case must be sendable."""
    cases, faults = rows.sorted_out(rows.read([path], own=True))
    if not cases:
        raise BadInput.over(
            faults, f"No row of {path} is a case", "Mend it, or name other columns."
        )
    first_case(Suite(rows.config, instructions, rows.schema, cases))
    said = [f"There are {len(cases):,} cases, and the first is at {cases.places[0]}."]
    if len(cases) == 1:
        said = [f"There is one case, at {cases.places[0]}."]
    if faults:
        said.append(f"Of the rows, {len(faults):,} cannot be read. The first: {faults[0]}.")
    return said


def _has_dates(values: list[Any]) -> bool:
    return any(isinstance(value, Retyped) and isinstance(value.value, date) for value in values)
