"""Find the expected answer, the choices that it names, and other answers that are right too."""

from collections import defaultdict
from statistics import fmean
from string import ascii_uppercase as LETTERS

from harness.authoring.tables import options as choices
from harness.authoring.tables.infer import is_label_set, items_of, text_of
from harness.authoring.tables.names import SURE, answer_rank, is_called, plain, prefix_of, runs
from harness.authoring.tables.options import Options
from harness.authoring.tables.roles import Roles, Told
from harness.authoring.tables.survey import Survey, listed
from harness.base.errors import BadInput
from harness.core.values import fold

_ARGUMENT = "`expected=COLUMN`"


def find_expected(roles: Roles) -> list[str]:
    table, free = roles.table, roles.free()
    if fields := [name for name in roles.free_columns() if prefix_of(name) == "expected"]:
        return fields
    offered = [roles.options] if roles.options else choices.offered(table, free)
    found = [name for name in free if is_called("assertion", name)]
    found = found or _named(table, free, offered)
    # Where the answers are withheld, as in a test split, no other column stands in for them.
    withheld = [n for n in table.columns if answer_rank(n) in SURE and not table.present(n)]
    if withheld and not (found and answer_rank(table.key(found[0])) in SURE):
        raise table.unsure(f"{listed(withheld[:1])} is empty, so no answer is known", _ARGUMENT)
    found = found or _unnamed(roles, offered)
    if len({tuple(table.texts(name)) for name in found}) == 1:
        return found[:1]
    among = f": it could be in {listed(found)}" if found else ""
    raise table.unsure(f"it is not clear where the expected answer is{among}", _ARGUMENT)


def _named(table: Survey, free: list[str], offered: list[Options]) -> list[str]:
    """Those with the surest name. A column is preferred to a key within one."""
    held = [name for _, run in runs(table.columns) for name in run]
    held += [name for options in offered if options.named for name in options.columns]
    ranks = defaultdict(list)
    for name in free:
        around = table.lineage(name)[1:]
        closed = any(is_called("choices", table.key(at)) or table.is_list(at) for at in around)
        rank = answer_rank(table.key(name))
        if rank is not None and name not in held and not closed:
            ranks[bool(around), rank].append(name)
    return ranks[min(ranks)] if ranks else []


def _unnamed(roles: Roles, offered: list[Options]) -> list[str]:
    table, free = roles.table, roles.free_columns()
    if scored := [options.scores for options in offered if options.scores and options.named]:
        return scored
    if talks := list(filter(table.ends_in_a_reply, [*roles.inputs, *free])):
        return talks
    if table.options.get("header") is False and not roles.options and len(free) > 3:
        # A question, its choices, and the letter of the right one.
        letters, marks = {text.upper() for text in table.texts(free[-1])}, LETTERS[: len(free) - 2]
        if letters <= set(marks) and marks[-1] in letters:
            roles.options = Options(free[1:-1], named=True)
            return free[-1:]
    held = [name for o in offered if o.named or len(o.columns) > 2 for name in o.columns]
    rest = [name for name in free if not any(table.overlaps(name, at) for at in held)]
    rest = [name for name in rest if not (is_called("rationale", name) or is_called("wrong", name))]
    if inputs := roles.inputs or list(filter(table.is_input, rest)):
        return [name for name in rest if name not in inputs]
    if len(rest) != 2:
        return []
    # Two columns with no telling names: the answers are labels, or are much the shorter.
    labels = [name for name in rest if is_label_set(table.texts(name), named=False)]
    first, second = (fmean(map(len, table.texts(name))) for name in rest)
    return labels if len(labels) == 1 else rest[1:] if 2 * second <= first else []


def find_choices(roles: Roles, told: Told) -> None:
    table = roles.table
    offered = _candidates(roles)
    named = [options for options in offered if options.named]
    [expected, *fields] = roles.expected
    if named and all(isinstance(v, list) and len(v) == 1 for v in table.present(expected)):
        expected = table.add_item(expected, 0)
    tried = (choices.answered_by(table, o, expected, told.expected_as) for o in offered)
    found = [] if fields else [options for options in tried if options]
    # Any list has positions, and either of two sentences may be the answer to a question on them.
    found = [o for o in found if o.named or o.spelling == "letter" or len(o.columns) != 2]
    sure = [o for o in found if o.named] or [o for o in found if not o.by_position]
    if len(sure) == 1:
        roles.options, roles.expected = sure[0], [expected]
    elif doubted := sure or ([] if told.inputs else found):
        places = " or ".join(listed(options.columns) for options in doubted)
        arguments = (
            "`choices=[COLUMN]`; or, if there are none, name the input with `inputs=[COLUMN]`"
        )
        raise table.unsure(f"there may be choices in {places}", arguments)
    elif named:
        verb = "seems" if len(named[0].columns) == 1 else "seem"
        raise table.unsure(
            f"{listed(named[0].columns)} {verb} to hold choices, "
            f"and too few answers in {listed(roles.expected)} name just one of them",
            f"{_ARGUMENT} where the right choice is, or show them as they are with "
            "`inputs=[COLUMN]`",
        )
    elif told.expected_as:
        raise table.unsure(
            "`expected_as=` is for choices, and none are found", "`choices=[COLUMN]`"
        )


def _candidates(roles: Roles) -> list[Options]:
    table, given, [expected, *_] = roles.table, roles.options, roles.expected
    column = table.lineage(expected)[-1]
    own = given or choices.options_in(table, column, named=is_called("choices", column))
    if own.named and own.scores and table.overlaps(own.scores, expected):
        roles.expected = [own.scores]
        return [own]
    for name in given.columns if given else ():
        if any(table.overlaps(name, answer) for answer in roles.expected):
            raise BadInput(
                f"{table.path}: {listed([name])} holds the expected answer, so as one of "
                "`choices=` it would be the right one in every case. Leave it out."
            )
    if given:
        return [given]
    offered = choices.offered(table, roles.free())
    return [options for options in offered if options.named or not _is_answers(table, options)]


def _is_answers(table: Survey, options: Options) -> bool:
    """A list of right answers has the expected one in it too."""
    [name, *others] = options.columns
    keys = map(table.key, table.lineage(name))
    return not others and any(answer_rank(k) is not None or is_called("accept", k) for k in keys)


def find_accepted(roles: Roles) -> None:
    table, [name, *fields] = roles.table, roles.expected
    if roles.options or fields or table.holds_messages(name):
        return
    within = {plain(table.key(child)): child for child in table.children(name)}
    lists = [within[key] for key in ("text", "aliases", "spans") if key in within]
    if table.is_scalar(name):
        roles.accept = next((n for n in roles.free_columns() if is_called("accept", n)), None)
    elif fold(name) == "expected":
        pass  # under its standard name, a list or an object is the answer
    elif lists and _lists_texts(table, lists[0]):
        roles.expected, roles.accept = [within.get("value", lists[0])], lists[0]
    elif _lists_texts(table, name) and not _are_tags(table, name):
        roles.accept = name


def _lists_texts(table: Survey, name: str) -> bool:
    items = [item for value in table.present(name) for item in items_of(value)]
    return table.is_list(name) and bool(items) and all(isinstance(item, str) for item in items)


def _are_tags(table: Survey, name: str) -> bool:
    """Labels that come in changing company are all wanted. Spellings of one answer keep theirs."""
    lists = [list(map(text_of, items_of(value))) for value in table.present(name)]
    items = [item for texts in lists for item in texts]
    mixed = sum(map(len, set(map(frozenset, lists)))) >= 2 * len(set(items))
    return is_called("label", table.key(name)) or (mixed and is_label_set(items, named=False))
