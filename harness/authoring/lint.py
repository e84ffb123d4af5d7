"""What would make a suite's score unsound. One pass over the cases, with no model.

Anything that merely deserves a look is in `advice`, and stops nothing.
"""

from collections.abc import Iterator

from harness.base.cases import Case
from harness.base.errors import BadInput, Finding
from harness.core.digest import fingerprint
from harness.core.strict_json import as_text, brief, dumps
from harness.kinds.lint import is_blank
from harness.suite.model import Suite


def suite_errors(suite: Suite) -> Iterator[Finding]:
    """The errors that stop `freeze`, `run` and `grade`, and a warning for each that is allowed."""
    lint = suite.kind.lint(suite)
    places: dict[str, str] = {}
    askers: dict[bytes, str] = {}
    pairs: dict[str, list[str]] = {}
    for place, case in zip(suite.cases.places, suite.cases, strict=True):
        doubled = case.id in places
        if doubled:
            yield Finding(place, f"the id '{case.id}' is used twice, first in {places[case.id]}")
        places.setdefault(case.id, place)
        if case.pair is not None:
            pairs.setdefault(case.pair, []).append(case.id)
        where = f"{place} (case {case.id})"
        try:
            yield from lint.case(case, where)
            key = prompt_key(suite, case)
            if key in askers:
                yield from lint.contradiction(suite.cases[askers[key]], case, where)
            elif not doubled:
                askers[key] = case.id
        except BadInput as error:
            yield Finding(where, str(error).rstrip("."))
    for pair, members in pairs.items():
        if len(members) > 2 or (len(members) == 1 and suite.config.subset is None):
            yield Finding(
                f"{places[members[0]]} (pair {pair})",
                f"a pair needs exactly two cases, and this has {len(members)}: {brief(members)}",
            )
    if all(is_blank(case.input) for case in suite.cases):
        yield Finding("cases", "every input is empty")
    yield from lint.suite()


def prompt_key(suite: Suite, case: Case) -> bytes:
    """Equal for cases that a model cannot tell apart."""
    prompt = suite.config.prompt
    if prompt.fill_instructions or (suite.template is None and not prompt.conversation):
        text = as_text(case.input)
    else:
        text = dumps([message.plain() for message in suite.own_messages(case)])
    return fingerprint(dumps([text, case.choices]) if case.choices else text)
