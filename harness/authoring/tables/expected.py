"""Find the expected answer, the choices that it names, and other answers that are right too."""

from collections import defaultdict
from statistics import fmean
from string import ascii_uppercase as LETTERS

from harness.authoring.tables.column import TableColumn, listed
from harness.authoring.tables.infer import is_label_set
from harness.authoring.tables.names import SURE, answer_rank, is_called, plain, runs
from harness.authoring.tables.options import Options, answered_by, offered, options_in
from harness.authoring.tables.roles import Roles
from harness.base.errors import BadInput
from harness.core.values import fold

_ARGUMENT = "`expected=COLUMN`"


def find_expected(roles: Roles) -> list[TableColumn]:
    table, free = roles.table, roles.free()
    if fields := [column for column in roles.free_columns() if column.prefix == "expected"]:
        return fields
    choices = [roles.options] if roles.options else offered(free)
    if asserted := [column for column in free if is_called("assertion", column.name)]:
        return asserted
    found = _named(roles, choices)
    # Where the answers are withheld, as in a test split, no other column stands in for them.
    withheld = [c for c in table.columns if answer_rank(c.name) in SURE and not c.present]
    if withheld and not (found and answer_rank(found[0].key) in SURE):
        raise table.unsure(f"{listed(withheld[0])} is empty, so no answer is known", _ARGUMENT)
    found = found or _unnamed(roles, choices)
    if len({tuple(column.texts) for column in found}) == 1:
        return found[:1]
    among = f": it could be in {listed(*found)}" if found else ""
    raise table.unsure(f"it is not clear where the expected answer is{among}", _ARGUMENT)


def _named(roles: Roles, choices: list[Options]) -> list[TableColumn]:
    """Those with the surest name. A column is preferred to a key within one."""
    held = [name for _, run in runs(roles.table.names) for name in run]
    held += [column.name for options in choices if options.named for column in options.columns]
    ranks = defaultdict(list)
    for column in roles.free():
        closed = any(outer.is_called("choices") or outer.holds(list) for outer in column.around)
        rank = answer_rank(column.key)
        if rank is not None and column.name not in held and not closed:
            ranks[bool(column.around), rank].append(column)
    return ranks[min(ranks)] if ranks else []


def _unnamed(roles: Roles, choices: list[Options]) -> list[TableColumn]:
    free = roles.free_columns()
    if scored := [options.scores for options in choices if options.scores and options.named]:
        return scored
    if talks := list(filter(TableColumn.ends_in_a_reply, [*roles.inputs, *free])):
        return talks
    if roles.table.options.get("header") is False and not roles.options and len(free) > 3:
        # A question, its choices, and the letter of the right one.
        letters, marks = {text.upper() for text in free[-1].texts}, LETTERS[: len(free) - 2]
        if letters <= set(marks) and marks[-1] in letters:
            roles.options = Options(free[1:-1], named=True)
            return free[-1:]
    held = [column for o in choices if o.named or len(o.columns) > 2 for column in o.columns]
    rest = [c for c in free if not c.overlaps(*held)]
    rest = [column for column in rest if not column.is_called("rationale", "notes", "wrong")]
    found = _left_over(roles, rest)
    # The real answers may be deep within a column of objects, or not in the file at all.
    nested = any(c.holds_objects() and not (c.holds_messages() or c.is_input()) for c in rest)
    aside = len(found) == 1 and found[0].is_called("aside", "meta")
    return [] if nested or aside else found


def _left_over(roles: Roles, rest: list[TableColumn]) -> list[TableColumn]:
    if inputs := roles.inputs or list(filter(TableColumn.is_input, rest)):
        return [column for column in rest if column not in inputs]
    if len(rest) != 2:
        return []
    # Two columns with no telling names: the answers are labels, or are much the shorter.
    labels = [column for column in rest if is_label_set(column.texts, named=False)]
    first, second = (fmean(map(len, column.texts)) for column in rest)
    return labels if len(labels) == 1 else rest[1:] if 2 * second <= first else []


def find_choices(roles: Roles, spelling: str | None) -> None:
    """`spelling` is one that the user gave, and so are any inputs that `roles` has by now."""
    table, choices = roles.table, _candidates(roles)
    named = [options for options in choices if options.named]
    [expected, *fields] = roles.expected
    if named and all(isinstance(value, list) and len(value) == 1 for value in expected.present):
        expected = table.item(expected, 0)
    tried = (answered_by(table, options, expected, spelling) for options in choices)
    found = [] if fields else [options for options in tried if options]
    # Any list has positions, and either of two sentences may be the answer to a question on them.
    found = [o for o in found if o.named or o.spelling == "letter" or len(o.columns) != 2]
    sure = [o for o in found if o.named]
    sure = sure or [o for o in found if o.spelling not in ("index", "number")]
    if len(sure) == 1:
        roles.options, roles.expected = sure[0], [expected]
    elif doubted := sure or ([] if roles.inputs else found):
        places = " or ".join(listed(*options.columns) for options in doubted)
        otherwise = "or, if there are none, name the input with `inputs=[COLUMN]`"
        raise table.unsure(f"there may be choices in {places}", f"`choices=[COLUMN]`; {otherwise}")
    elif named:
        verb = "seems" if len(named[0].columns) == 1 else "seem"
        raise table.unsure(
            f"{listed(*named[0].columns)} {verb} to hold choices, "
            f"and too few answers in {listed(*roles.expected)} name just one of them",
            f"{_ARGUMENT} where the right choice is, or show them as they are with "
            "`inputs=[COLUMN]`",
        )
    elif spelling:
        doubt = "`expected_as=` is for choices, and none are found"
        raise table.unsure(doubt, "`choices=[COLUMN]`")


def _candidates(roles: Roles) -> list[Options]:
    given, outermost = roles.options, roles.expected[0].lineage[-1]
    own = given or options_in(outermost, outermost.is_called("choices"))
    if own.named and own.scores and own.scores.overlaps(roles.expected[0]):
        roles.expected = [own.scores]
        return [own]
    if not given:
        return [o for o in offered(roles.free()) if o.named or not _is_answers(*o.columns)]
    if clash := next((c for c in given.columns if c.overlaps(*roles.expected)), None):
        raise BadInput(
            f"{roles.table.path}: {listed(clash)} holds the expected answer, so as one of "
            "`choices=` it would be the right one in every case. Leave it out."
        )
    return [given]


def _is_answers(column: TableColumn, *others: TableColumn) -> bool:
    """A list of right answers has the expected one in it too."""
    named = (answer_rank(c.key) is not None or c.is_called("accept") for c in column.lineage)
    return not others and any(named)


def find_accepted(roles: Roles) -> None:
    [column, *fields] = roles.expected
    if roles.options or fields or column.holds_messages():
        return
    within = {plain(child.key): child for child in column.children}
    lists = [within[key] for key in ("text", "aliases", "spans") if key in within]
    if not column.holds(dict | list):
        roles.accept = next((c for c in roles.free_columns() if c.is_called("accept")), None)
    elif fold(column.name) == "expected":
        pass  # under its standard name, a list or an object is the answer
    elif lists and _lists_of_texts(lists[0]):
        roles.expected, roles.accept = [within.get("value", lists[0])], lists[0]
    elif (texts := _lists_of_texts(column)) and not (column.is_called("label") or _are_tags(texts)):
        roles.accept = column


def _lists_of_texts(column: TableColumn) -> list[list[str]]:
    """Empty unless that is what it holds."""
    lists = [value if isinstance(value, list) else [value] for value in column.present]
    texts = all(isinstance(item, str) for items in lists for item in items)
    return lists if column.holds(list) and any(lists) and texts else []


def _are_tags(lists: list[list[str]]) -> bool:
    """Labels that come in changing company are all wanted. Spellings of one answer keep theirs."""
    items = [item for texts in lists for item in texts]
    mixed = sum(map(len, set(map(frozenset, lists)))) >= 2 * len(set(items))
    return mixed and is_label_set(items, named=False)
