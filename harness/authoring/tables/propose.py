"""Propose a suite for a table: the role of each column, a schema and instructions.

All that a proposal assumes is written into its files and said aloud.
"""

from collections.abc import Iterator
from datetime import date
from typing import Any

from harness.authoring.preview import first_case
from harness.authoring.starter import suite_files, suite_name
from harness.authoring.tables.column import TableColumn, json_columns, listed, text_of
from harness.authoring.tables.expected import find_accepted, find_choices, find_expected
from harness.authoring.tables.forms import form_of
from harness.authoring.tables.inputs import (
    find_inputs,
    leaking,
    refuse_clashes,
    refuse_gaps,
    refuse_turns,
    refuse_units,
)
from harness.authoring.tables.names import field_for
from harness.authoring.tables.roles import Roles
from harness.authoring.tables.survey import Survey
from harness.base.errors import BadInput
from harness.core.strict_json import brief, dumps
from harness.ingest.cells import Retyped
from harness.ingest.columns import is_standard
from harness.suite.config import SuiteConfig
from harness.suite.model import Suite
from harness.suite.rows import Rows


def propose(roles: Roles, spelling: str | None, name: str, file: str) -> dict[str, str]:
    """The files of a suite called `name`, in which the table will be `file`."""
    table, said = roles.table, roles.table.said
    _give_out(roles, spelling)
    cases = {"file": file} | table.options | _mapping(roles, said)
    form = form_of(roles, said)
    cases |= form.cases
    if parsed := sorted({*json_columns(roles.used), *cases.get("json_columns", ())}):
        cases["json_columns"] = parsed
    stored = (v.value for column in roles.used for v in column.values if isinstance(v, Retyped))
    if "date_format" in cases:
        said.append(f"Dates are written as {cases['date_format']}.")
    elif any(isinstance(value, date) for value in stored):
        cases["date_format"] = "%Y-%m-%d"
        said.append("Cells that the spreadsheet stores as dates are spelled YYYY-MM-DD.")
    if ignored := _left_out(roles, said):
        cases["ignore"] = ignored
    said += _public(roles)
    if how := next(leaking(roles), None):
        said.append(f"Beware: the model sees the answer, since {how}.")
    config = {"name": suite_name(name), "cases": cases, "prompt": form.prompt}
    config |= {"grading": form.grading}
    parsed_config = SuiteConfig.parse(config, f"The suite for {table.path}")
    rows = Rows(parsed_config, form.schema, encodings=table.encodings)
    _try_out(table, rows, form.instructions or "")
    if mark := cases.get("decimal_mark") or rows.seen.decimal_mark:
        cases["decimal_mark"] = mark
        said.append(f"The decimal mark is {brief(mark)}.")
    return suite_files(config, form.instructions, form.schema)


def _give_out(roles: Roles, spelling: str | None) -> None:
    told_inputs = roles.inputs
    roles.give_meta()
    roles.give("id", TableColumn.is_distinct)
    roles.give("pair")
    roles.expected = roles.expected or find_expected(roles)
    roles.give_tools()
    if not (roles.has_assertions or roles.others["tools"]):
        find_choices(roles, spelling)
        find_accepted(roles)
    roles.give("rationale")
    roles.inputs = told_inputs or find_inputs(roles)
    refuse_clashes(roles)
    refuse_turns(roles)
    refuse_units(roles)
    roles.give("family")
    if not (told_inputs or roles.inputs[0].holds_messages()):
        refuse_gaps(roles)
    roles.others["id"] = roles.others["id"] or list(filter(_counts_rows, roles.free_columns()))[:1]


def _counts_rows(column: TableColumn) -> bool:
    """Whatever it is called, it holds 1, 2, 3 and so on."""
    return all(text_of(value).strip() == str(n) for n, value in enumerate(column.values, 1))


def _mapping(roles: Roles, said: list[str]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for part in ("id", "input", "pair", "family", "rationale", "meta"):
        columns = roles.inputs if part == "input" else roles.others[part]
        names = [column.name for column in columns]
        if not names or (part, names) == ("meta", ["meta"]):
            continue  # an object under its standard name
        [first, *others] = columns
        if not others and (first.around or first.holds_messages() or not first.prefix):
            mapping[part] = first.name
        else:
            keys = [field_for(column.key, part) for column in columns]
            keys = keys if len(set(keys)) == len(keys) else [n.replace(".", "_") for n in names]
            mapping[part] = dict(zip(keys, names, strict=True))
        use = " A report scores each with `by='family'`." if part == "family" else ""
        said.append(f"The {part} is in {listed(*columns)}.{use}")
    if not roles.others["id"]:
        said.append("Cases are numbered in order. To name them by a column, set [cases] id.")
    if roles.expected == roles.inputs:
        said.append("The expected answer is the last message of each case, which is not sent.")
    else:
        said.append(f"The expected answer is in {listed(*roles.expected)}.")
    return mapping


def _left_out(roles: Roles, said: list[str]) -> list[str]:
    """Says which columns have no role, and returns the names that must be ignored."""
    table, used = roles.table, roles.used

    def unused(columns: list[TableColumn]) -> Iterator[TableColumn]:
        for column in columns:
            if not column.overlaps(*used):
                yield column
            elif column not in used:
                yield from unused(column.children)

    reasons = {
        TableColumn(n, []): f"holds {kind}, which is not text" for n, kind in table.foreign.items()
    }
    left = list(unused(table.columns))
    for column in left:
        if column in roles.reasons:
            reasons[column] = roles.reasons[column]
        elif not column.present:
            reasons[column] = "is empty"
        elif column.is_called("wrong") and not roles.options:
            reasons[column] = "is named as a wrong answer"
    if others := [column for column in left if column not in reasons]:
        said.append(f"Left out, and never shown to the model: {listed(*others)}.")
    said += [f"Left out: {listed(column)}, since it {why}." for column, why in reasons.items()]
    return [*(c.name for c in left if is_standard(c.name) and not c.around), *table.foreign]


def _public(roles: Roles) -> Iterator[str]:
    kept = listed(*dict.fromkeys(roles.used))
    yield f"If you publish a run, anyone can read {kept}. The rest of the file stays private."
    for column in roles.free_columns():
        if column.is_called("notes"):
            yield (
                f"If {listed(column)} explains the answers and may be public, set "
                f"rationale = {dumps(column.name)} under [cases]."
            )


def _try_out(table: Survey, rows: Rows, instructions: str) -> None:
    """Reads the table as the suite will, and says what came of it. Some case must be sendable."""
    cases, faults = rows.sorted_out(rows.read([table.path], own=True))
    if not cases:
        advice = "Mend it, or name other columns."
        raise BadInput.over(faults, f"No row of {table.path} is a case", advice)
    first_case(Suite(rows.config, instructions, rows.schema, cases))
    said = [f"There are {len(cases):,} cases, and the first is at {cases.places[0]}."]
    if len(cases) == 1:
        said = [f"There is one case, at {cases.places[0]}."]
    if faults:
        unread = table.size - len(cases)  # rows that lack the same column have one finding
        said.append(f"Of the rows, {unread:,} cannot be read. The first: {faults[0]}.")
    table.said[:0] = said
