"""Find what the model is shown: all that the question needs, and nothing that answers it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean
from string import ascii_uppercase as LETTERS

from harness.authoring.exposure import Exposed, giveaway, searchable, spread, texts_in
from harness.authoring.tables.column import TableColumn, listed, plain_data, text_of
from harness.authoring.tables.free_text import final_answers
from harness.authoring.tables.names import answer_rank, plain
from harness.authoring.tables.roles import Roles
from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.ingest.cells import is_empty
from harness.ingest.columns import is_standard

_ARGUMENT = "`inputs=[COLUMN]`, once for each"
_NO_INPUTS = ("wrong", "accept", "rationale", "notes", "meta", "choices")
_MOST = 0.8
_PROSE_WORDS = 8  # on average, in a column that may be a part of the question
_CONFLICTS = 0.2  # the share of cases with another's input and not its answer that shows a gap


def find_inputs(roles: Roles) -> list[TableColumn]:
    table, free = roles.table, [c for c in roles.free_columns() if not c.is_called("notes")]
    if roles.expected[0].holds_messages():
        return roles.expected[:1]
    if talks := [each for each in free if each.holds_messages() and not each.ends_in_a_reply()]:
        if len(talks) > 1 or _gives_away(roles, talks[0], talks):
            raise table.unsure("it is not clear which messages are the input", "`inputs=[COLUMN]`")
        return talks
    if roles.has_assertions:
        found = [c for c in free if c.name == "vars"] or [c for c in free if c.name[:2] != "__"]
    else:
        found = [column for column in free if column.prefix == "input"] or _named(roles)
    if not found:
        rest = [column for column in free if not column.is_called("wrong")]
        rest = [column for column in rest if not column.is_called("family")] or rest
        rest = [column for column in rest if not _gives_away(roles, column, rest)]
        found = [] if len(rest) > 1 else rest
    if kept := [part for column in found for part in _safe_parts(roles, column, found)]:
        # One field of several may rightly be a copy of an input, and only the user knows.
        standard = all(is_standard(column.name) for column in (*kept, *roles.expected))
        if not standard and (doubt := next(_copies(roles, kept), None)):
            raise table.unsure(doubt, _ARGUMENT)
        return kept
    why = next((f": {listed(column)} {how}" for column, how in roles.reasons.items()), "")
    raise table.unsure(f"it is not clear what the input is{why}", _ARGUMENT)


def refuse_clashes(roles: Roles) -> None:
    """No argument can put the expected answer's column into a request."""
    table = roles.table
    for column in roles.inputs:
        is_reply = roles.answers == [column] and column.ends_in_a_reply()
        if column.overlaps(*roles.answers) and not is_reply:
            raise BadInput(
                f"{table.path}: with {listed(column)} as input, the model would see the expected "
                f"answer, which is in {listed(*roles.answers)}. Name others with `inputs=` and "
                "`expected=`."
            )
        if column.ends_in_a_reply() and not is_reply:
            raise BadInput(
                f"{table.path}: {listed(column)} ends in the assistant's reply, which the model "
                f"must not see. To expect that reply, give it to `expected=` too."
            )
        if column.holds_messages() and len(roles.inputs) > 1:
            doubt = f"{listed(column)} holds messages, so it is the whole input"
            raise table.unsure(doubt, _ARGUMENT)


def refuse_turns(roles: Roles) -> None:
    """A list of turns is not one message, and a reference for each is no list of alternatives."""
    answers = roles.answers[-1]
    for column in roles.inputs:
        if column.holds(list) and not (column.holds_objects() or roles.options):
            pairs = zip(column.values, answers.values, strict=True)
            sizes = [(len(a), len(b)) for a, b in pairs if type(a) is type(b) is list]
            paired = roles.accept and sizes and all(a == b > 1 for a, b in sizes)
            if paired or (column.is_called("turns") and any(len(v) > 1 for v in column.present)):
                first = f"`inputs=['{column.name}.0']`"
                first += f" and `expected='{answers.name}.0'`" if sizes else ""
                raise BadInput(
                    f"{roles.table.path}: {listed(column)} holds several turns, and a case is "
                    f"graded on one reply. To test the first turn, add {first}. For a later one, "
                    "write the turns up to it, with the assistant's replies, as messages."
                )


def refuse_units(roles: Roles) -> None:
    """A second row of the header would be a case, and would make its columns text."""
    if len(roles.table.rows) > 1 and not roles.options:
        shown = [column.values[0] for column in roles.inputs]
        if all(map(is_empty, shown)):
            raise BadInput(
                f"{roles.table.path}: the first row has nothing in {listed(*roles.inputs)}. "
                "Fill it in; or, if it holds units or notes, delete it."
            )


def leaking(roles: Roles) -> Iterator[str]:
    """How the inputs give answers away, where the user has named them all the same."""
    if roles.inputs != roles.expected:
        for column in roles.table.by_name.values():
            if column.is_in(*roles.inputs) and _gives_away(roles, column, roles.inputs):
                yield f"{listed(column)} {roles.reasons[column]}"
        yield from _copies(roles, roles.inputs)


def refuse_gaps(roles: Roles) -> None:
    """A column that is left out may be one without which the question cannot be answered."""
    rest = [c for c in roles.free_columns() if not (c in roles.reasons or c.is_called(*_NO_INPUTS))]
    rest = [c for c in rest if c.name[:2] != "__" and not _gives_away(roles, c, roles.inputs)]
    if not (roles.options or roles.has_assertions) and len(rest) > 1 and _names_one_of(roles, rest):
        doubt = f"the answers seem to name choices, which may be among {listed(*rest[:9])}"
        otherwise = f"or name the input with {_ARGUMENT}"
        raise roles.table.unsure(doubt, f"`choices=[COLUMN]`, once for each; {otherwise}")
    shown = [*roles.inputs, *(roles.options.columns if roles.options else ())]
    conflicts = _conflicts(roles, shown)
    for column in [*rest, *roles.others["family"]]:
        words = fmean(len(text.split()) for text in column.texts)
        if column in rest and words >= _PROSE_WORDS and not roles.has_assertions:
            why = "holds sentences"
        elif conflicts >= _CONFLICTS and _conflicts(roles, [*shown, column]) <= conflicts / 2:
            why = "tells apart cases that have the same input and other answers"
        else:
            continue
        doubt = f"beside {listed(*roles.inputs)}, the model may need {listed(column)}, which {why}"
        raise roles.table.unsure(doubt, _ARGUMENT)


def _copies(roles: Roles, inputs: list[TableColumn]) -> Iterator[str]:
    """Where an input gives away one field of the answer."""
    fields = [column for column in roles.table.by_name.values() if column.is_in(*roles.expected)]
    if roles.others["tools"]:
        return  # a call's arguments are drawn from the input
    shown = [column for column in roles.table.by_name.values() if column.is_in(*inputs)]
    for column, field in product(shown, fields if len(fields) > 1 else ()):
        pairs = zip(column.texts, field.texts, strict=True)
        if how := giveaway([Exposed(text, [answer]) for text, answer in pairs if answer]):
            yield f"{listed(column)} {how.replace('the answer', brief(field.name, 60))}"


def _names_one_of(roles: Roles, columns: list[TableColumn]) -> bool:
    """The answers are letters that the input does not explain, or each is in one of `columns`."""
    answers = [text.strip("().") for text in roles.expected[0].texts]
    rows = list(zip(answers, *(column.texts for column in columns), strict=True))
    if sum(answer in others for answer, *others in rows if answer) >= _MOST * len(rows):
        return True
    marks = set(answers)
    lettered = len(marks) > 1 and marks <= set(LETTERS[: len(columns)].lower())
    texts = (text for column in roles.inputs for text in column.texts)
    return lettered and not any(re.search(r"\bb[.):]", text) for text in texts)


def _named(roles: Roles) -> list[TableColumn]:
    found: list[TableColumn] = []

    def closes(outer: TableColumn) -> bool:
        apart = answer_rank(outer.key) is not None or outer.is_called(*_NO_INPUTS)
        return apart or outer in found or outer.holds(list)

    for column in filter(TableColumn.is_input, roles.free()):
        if not any(map(closes, column.around)):
            found.append(column)
    found = [column for column in found if not column.around] or found
    # Beside `ctx` are `ctx_a` and `ctx_b`, which are its two halves.
    for column in list(found):
        stem = plain(column.name).rpartition(" ")[0]
        whole = next((other for other in found if plain(other.name) == stem), None)
        if whole and all(map(str.__contains__, whole.texts, column.texts)):
            roles.reasons[column] = f"is a part of {listed(whole)}"
            found.remove(column)
    return found


def _safe_parts(
    roles: Roles, column: TableColumn, inputs: list[TableColumn]
) -> Iterator[TableColumn]:
    """`column`; or, if an answer or a choice is within it, the rest of it."""
    held = [*roles.answers, *(roles.options.used if roles.options else ())]
    if column in held:
        return
    within = [] if column.holds(list) else column.children
    parts = [part for child in within for part in _safe_parts(roles, child, inputs)]
    if column.overlaps(*held) or parts != within:
        yield from parts
    elif not _gives_away(roles, column, inputs):
        yield column


def _gives_away(roles: Roles, column: TableColumn, inputs: list[TableColumn]) -> bool:
    if column.ends_in_a_reply():
        roles.reasons[column] = "ends in the assistant's reply"
        return True
    if len(roles.expected) > 1:
        return False  # of several fields, one may well be a copy
    beside = [other.texts for other in inputs if not column.overlaps(other)]
    rows = []
    for n, (text, answers) in enumerate(zip(column.texts, _spellings(roles), strict=True)):
        choices = (roles.options.cases[n] or {}).get("choices", []) if roles.options else []
        rows.append(Exposed(text, answers, [*(b[n] for b in beside), *map(searchable, choices)]))
    copied = column.texts == roles.expected[0].texts
    if how := "equals the answer in every case" if copied else giveaway(rows):
        roles.reasons[column] = how
    return bool(how)


def _spellings(roles: Roles) -> Iterator[list[str]]:
    """For each row of the sample, the ways to write its answer."""
    values = spread(roles.expected[0].values)
    _, finals = final_answers([text_of(value) for value in values])
    whole = not roles.expected[0].children  # or else each field is judged by itself
    for n, value in enumerate(map(plain_data, values)):
        ways = [text for _, text in texts_in(value) if whole] or [value]
        ways += finals[n : n + 1]
        if roles.options and (case := roles.options.cases[n]):
            ways = [*LETTERS[case["expected"] :][:1], case["choices"][case["expected"]], *ways]
        yield list(filter(None, map(searchable, ways)))


def _conflicts(roles: Roles, shown: list[TableColumn]) -> float:
    """The share of rows that have another's input but not its answer."""
    groups = defaultdict(list)
    for answer, *parts in zip(*(c.values for c in [roles.expected[0], *shown]), strict=True):
        groups[str(parts)].append(str(answer))
    torn = sum(len(answers) for answers in groups.values() if len(set(answers)) > 1)
    return torn / len(roles.table.rows)
