"""Find what the model is shown: all that the question needs, and nothing that answers it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean
from string import ascii_uppercase as LETTERS

from harness.authoring.exposure import Exposed, giveaway, searchable, texts_in
from harness.authoring.tables.infer import plain_data, text_of
from harness.authoring.tables.names import answer_rank, is_called, plain, prefix_of
from harness.authoring.tables.roles import Roles
from harness.authoring.tables.survey import listed
from harness.authoring.tables.worked import final_answers
from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.core.values import fold
from harness.ingest.columns import PARTS

_ARGUMENT = "`inputs=[COLUMN]`, once for each"
_NO_INPUTS = ("wrong", "accept", "rationale", "meta", "choices")
_MOST = 0.8
_PROSE_WORDS = 8  # on average, in a column that may be a part of the question
_CONFLICTS = 0.2  # the share of cases with another's input and not its answer that shows a gap


def find_inputs(roles: Roles) -> list[str]:
    table, free = roles.table, roles.free_columns()
    if table.holds_messages(roles.expected[0]):
        return roles.expected[:1]
    if talks := [n for n in free if table.holds_messages(n) and not table.ends_in_a_reply(n)]:
        if len(talks) > 1 or _gives_away(roles, talks[0], talks):
            raise table.unsure("it is not clear which messages are the input", "`inputs=[COLUMN]`")
        return talks
    if roles.has_assertions:
        found = ["vars"] if "vars" in free else [name for name in free if name[:2] != "__"]
    else:
        found = [name for name in free if prefix_of(name) == "input"] or _named(roles)
    if not found:
        rest = [name for name in free if not is_called("wrong", name)]
        rest = [name for name in rest if not is_called("family", name)] or rest
        rest = [name for name in rest if not _gives_away(roles, name, rest)]
        found = [] if len(rest) > 1 else rest
    if kept := [part for name in found for part in _safe_parts(roles, name, found)]:
        # One field of several may rightly be a copy of an input, and only the user knows.
        standard = all(fold(n.partition(".")[0]) in PARTS for n in (*kept, *roles.expected))
        if not standard and (doubt := next(_copies(roles, kept), None)):
            raise table.unsure(doubt, _ARGUMENT)
        return kept
    why = "".join(f": {listed([name])} {how}" for name, how in list(roles.reasons.items())[:1])
    raise table.unsure(f"it is not clear what the input is{why}", _ARGUMENT)


def refuse_clashes(roles: Roles) -> None:
    """No argument can put the expected answer's column into a request."""
    table = roles.table
    for name in roles.inputs:
        is_reply = roles.answers == [name] and table.ends_in_a_reply(name)
        if not is_reply and any(table.overlaps(name, answer) for answer in roles.answers):
            raise BadInput(
                f"{table.path}: with {listed([name])} as input, the model would see the expected "
                f"answer, which is in {listed(roles.answers)}. Name others with `inputs=` and "
                "`expected=`."
            )
        if table.ends_in_a_reply(name) and not is_reply:
            raise BadInput(
                f"{table.path}: {listed([name])} ends in the assistant's reply, which the model "
                f"must not see. To expect that reply, give it to `expected=` too."
            )
        if table.holds_messages(name) and len(roles.inputs) > 1:
            raise table.unsure(
                f"{listed([name])} holds messages, so it is the whole input", _ARGUMENT
            )


def leaking(roles: Roles) -> Iterator[str]:
    """How the inputs give answers away, where the user has named them all the same."""
    table = roles.table
    if roles.inputs != roles.expected:
        for name in table.names:
            if set(table.lineage(name)) & set(roles.inputs) and _gives_away(
                roles, name, roles.inputs
            ):
                yield f"{listed([name])} {roles.reasons[name]}"
        yield from _copies(roles, roles.inputs)


def refuse_gaps(roles: Roles) -> None:
    """A column that is left out may be one without which the question cannot be answered."""
    table = roles.table
    rest = [name for name in roles.free_columns() if name not in roles.reasons]
    rest = [name for name in rest if not any(is_called(part, name) for part in _NO_INPUTS)]
    rest = [n for n in rest if n[:2] != "__" and not _gives_away(roles, n, roles.inputs)]
    if not (roles.options or roles.has_assertions) and len(rest) > 1 and _names_one_of(roles, rest):
        doubt = f"the answers seem to name choices, which may be among {listed(rest[:9])}"
        raise table.unsure(
            doubt, f"`choices=[COLUMN]`, once for each; or name the input with {_ARGUMENT}"
        )
    shown = [*roles.inputs, *(roles.options.columns if roles.options else ())]
    conflicts = _conflicts(roles, shown)
    for name in [*rest, *roles.others["family"]]:
        words = fmean(len(text.split()) for text in table.texts(name))
        if name in rest and words >= _PROSE_WORDS and not roles.has_assertions:
            why = "holds sentences"
        elif conflicts >= _CONFLICTS and _conflicts(roles, [*shown, name]) <= conflicts / 2:
            why = "tells apart cases that have the same input and other answers"
        else:
            continue
        doubt = f"beside {listed(roles.inputs)}, the model may need {listed([name])}, which {why}"
        raise table.unsure(doubt, _ARGUMENT)


def _copies(roles: Roles, inputs: list[str]) -> Iterator[str]:
    """Where an input gives away one field of the answer."""
    table = roles.table
    fields = [name for name in table.names if set(table.lineage(name)) & set(roles.expected)]
    shown = [name for name in table.names if set(table.lineage(name)) & set(inputs)]
    for name, field in product(shown, fields if len(fields) > 1 else ()):
        pairs = zip(table.texts(name), table.texts(field), strict=True)
        if how := giveaway([Exposed(text, [answer]) for text, answer in pairs if answer]):
            yield f"{listed([name])} {how.replace('the answer', brief(field, 60))}"


def _names_one_of(roles: Roles, columns: list[str]) -> bool:
    """The answers are letters that the input does not explain, or each is in one of `columns`."""
    table = roles.table
    answers = [text.strip("().") for text in table.texts(roles.expected[0])]
    rows = list(zip(answers, *map(table.texts, columns), strict=True))
    if sum(answer in others for answer, *others in rows if answer) >= _MOST * len(rows):
        return True
    marks = set(answers)
    lettered = len(marks) > 1 and marks <= set(LETTERS[: len(columns)].lower())
    texts = (text for name in roles.inputs for text in table.texts(name))
    return lettered and not any(re.search(r"\bb[.):]", text) for text in texts)


def _named(roles: Roles) -> list[str]:
    table = roles.table
    found: list[str] = []

    def closes(name: str) -> bool:
        key = table.key(name)
        apart = answer_rank(key) is not None or any(is_called(part, key) for part in _NO_INPUTS)
        return apart or name in found or table.is_list(name)

    for name in filter(table.is_input, roles.free()):
        if not any(map(closes, table.lineage(name)[1:])):
            found.append(name)
    found = [name for name in found if name not in table.parents] or found
    # Beside `ctx` are `ctx_a` and `ctx_b`, which are its two halves.
    for name in list(found):
        whole = next((n for n in found if plain(n) == plain(name).rpartition(" ")[0]), None)
        if whole and all(map(str.__contains__, table.texts(whole), table.texts(name))):
            roles.reasons[name] = f"is a part of {listed([whole])}"
            found.remove(name)
    return found


def _safe_parts(roles: Roles, name: str, inputs: list[str]) -> Iterator[str]:
    """`name`; or, if an answer or a choice is within it, the rest of it."""
    table = roles.table
    held = [*roles.answers, *(roles.options.names if roles.options else ())]
    if name in held:
        return
    tainted = any(table.overlaps(name, at) for at in held)
    within = [] if table.is_list(name) else table.children(name)
    parts = [part for child in within for part in _safe_parts(roles, child, inputs)]
    if tainted or parts != within:
        yield from parts
    elif not _gives_away(roles, name, inputs):
        yield name


def _gives_away(roles: Roles, name: str, inputs: list[str]) -> bool:
    table, options = roles.table, roles.options
    if table.ends_in_a_reply(name):
        roles.reasons[name] = "ends in the assistant's reply"
        return True
    if len(roles.expected) > 1:
        return False  # of several fields, one may well be a copy
    beside = [table.texts(other) for other in inputs if not table.overlaps(name, other)]
    rows = []
    for n, (text, answers) in enumerate(zip(table.texts(name), _spellings(roles), strict=True)):
        choices = (options.cases[n] or {}).get("choices", []) if options else []
        rows.append(Exposed(text, answers, [*(b[n] for b in beside), *map(searchable, choices)]))
    copied = table.texts(name) == table.texts(roles.expected[0])
    if how := "equals the answer in every case" if copied else giveaway(rows):
        roles.reasons[name] = how
    return bool(how)


def _spellings(roles: Roles) -> Iterator[list[str]]:
    """For each row of the sample, the ways to write its answer."""
    values = roles.table.sample(roles.expected[0])
    finals = final_answers([text_of(value) for value in values])
    whole = not roles.table.children(roles.expected[0])  # or else each field is judged by itself
    for n, value in enumerate(map(plain_data, values)):
        ways = [text for _, text in texts_in(value)] if whole else []
        ways = ways or [value]
        ways += finals.answers[n : n + 1] if finals else []
        if roles.options and (case := roles.options.cases[n]):
            ways = [*LETTERS[case["expected"] :][:1], case["choices"][case["expected"]], *ways]
        yield list(filter(None, map(searchable, ways)))


def _conflicts(roles: Roles, shown: list[str]) -> float:
    """The share of rows that have another's input but not its answer."""
    groups = defaultdict(list)
    columns = map(roles.table.values, [roles.expected[0], *shown])
    for answer, *parts in zip(*columns, strict=True):
        groups[str(parts)].append(str(answer))
    torn = sum(len(answers) for answers in groups.values() if len(set(answers)) > 1)
    return torn / len(roles.table.rows)
