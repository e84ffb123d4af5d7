"""How a new suite asks for its answers and grades them, by the form that the table gives them."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.authoring.exposure import occurrences, searchable, spread
from harness.authoring.starter import object_schema
from harness.authoring.tables.column import TableColumn, listed, plain_data, text_of
from harness.authoring.tables.infer import are_numbers, describe, infer_schema, is_number
from harness.authoring.tables.names import field_for, is_called
from harness.authoring.tables.notation import notation_of
from harness.authoring.tables.roles import Roles
from harness.base.errors import BadInput
from harness.core.formulas import looks_like_formula
from harness.core.strict_json import brief
from harness.core.values import fold, to_number
from harness.ingest import assertions, messages
from harness.ingest.cells import Unreadable
from harness.ingest.choices import SPELLINGS
from harness.ingest.formats import PARQUET

_ESSAY_WORDS = 12
_SHORT_WORDS = 4
_ECHOED = 0.05  # the share of answers that may stand in their question, as a few do in any quiz
# Of promptfoo's. Each changes the prompt, or what passes.
_TEST_OPTIONS = ("__threshold", "threshold", "__prefix", "__suffix", "options")
_ALONE = "Reply to the message with the answer alone.\n"
_STEPWISE = "Solve the problem step by step. End with a line of the form\n"
_FORMULAS = 0.1  # the share that marks a set of mathematics, where most answers are plain numbers
_LOOSELY = "compared without regard to case and spacing"
_MOST = 0.9  # of the solutions must mark their result; `check` lists the others
_BOXED = r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})+)\}"
_MARKED = {
    "what follows ####": r"####[ \t]*(\S.*)",
    "what is in \\boxed{}": _BOXED,
    "what follows 'The answer is'": r"[Tt]he answer is:?[ \t]+(\S.*?)\.?\s*$",
}
# Models put bold type, a currency sign or a unit around a result. A line with more on it, such as
# "1/2" or "12 or 13", is taken whole and is no number.
_NUMBER = (
    r"(?im)answer[*_]*:[\s*_$€£]*"
    r"(-?[\d,]*\.?\d+(?=[^\w\n]*(?: (?!hundred|thousand|\w+illion)[a-z]+[^\w\n]*)?$)|.+)"
)
_TEXT = r"(?im)answer[*_]*:[\s*]*(.*[^\s*.])"


@dataclass
class Form:
    """What the answers decide of a suite. The tables are those of suite.toml."""

    instructions: str | None
    cases: dict[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None  # None is free text
    grading: dict[str, Any] = field(default_factory=dict)
    prompt: dict[str, Any] = field(default_factory=dict)


def form_of(roles: Roles, said: list[str]) -> Form:
    is_conversation = roles.inputs[0].holds_messages()
    if roles.options:
        form = _lettered(roles, said)
    elif roles.has_assertions:
        form = _asserted(roles, said)
    elif is_conversation and len(roles.expected) == 1:
        form = Form(None, {"expected": roles.expected[0].name}, grading={"compare": "text"})
        said.append(f"The reply is free text, {_LOOSELY}.")
    else:
        form = (
            _worked(roles, said)
            or _formulas(roles, said)
            or _short(roles, said)
            or _structured(roles, said)
        )
    if roles.accept:
        form.cases |= _accepted(roles.accept, roles.expected[0], said)
    if is_conversation:
        _converse(roles.inputs[0], form, said)
    if form.grading.get("compare", "text") == "text" and not (
        roles.options or "extract" in form.grading
    ):
        _mention_essays(roles.expected[0], said)
    return form


def _lettered(roles: Roles, said: list[str]) -> Form:
    assert roles.options
    [expected], keys = roles.expected, roles.options.keys()
    read = filter(None, roles.options.tried(expected, roles.table.rows).cases)
    letters = list(LETTERS[: max(len(case["choices"]) for case in read)])
    said.append(
        f"The choices are in {listed(*roles.options.columns)}, and the file gives the right one as "
        f"{SPELLINGS[keys['expected_as']]}. The model sees them lettered, and answers with a "
        "letter."
    )
    instructions = (
        "Choose the best of the lettered options. Reply with a JSON object that has:\n"
        '- "answer": the letter of that option\n'
    )
    schema = object_schema({"answer": {"type": "string", "enum": letters}})
    return Form(instructions, {"expected": expected.name} | keys, schema)


def _asserted(roles: Roles, said: list[str]) -> Form:
    path, columns, tests = roles.table.path, roles.expected, []
    if others := [column for column in columns if not is_called("assertion", column.name)]:
        raise BadInput(f"{path}: beside assertions, {listed(*others)} cannot be expected too.")
    if options := [c for c in roles.table.columns if fold(c.name) in _TEST_OPTIONS and c.present]:
        raise BadInput(
            f"{path}: no rule here does what promptfoo does with {listed(*options)}. Take it out, "
            "and each test must meet all of its assertions."
        )
    for values in zip(*(column.values for column in columns), strict=True):
        with suppress(Unreadable):  # `check` lists the rows that assert nothing
            tests.append(assertions.assertions_of(list(map(plain_data, values))))
    kinds = Counter(kind for test in tests for kind, _ in test)
    if refused := [f"{k} ({n:,})" for k, n in kinds.items() if not assertions.is_mapped(k)]:
        raise BadInput(
            f"{path}: no rule here does what these assertions do: {', '.join(refused[:9])}. "
            "Take those tests out, or give them an answer that is text or a regular expression."
        )
    grading = {} if all(map(assertions.is_equality, tests)) else {"compare": "regex"}
    how = "each becomes a regular expression" if grading else "a reply must equal its value"
    said.append(f"The answers are promptfoo's assertions ({', '.join(kinds)}), and {how}.")
    names = [column.name for column in columns]
    cases = {"expected": names if len(names) > 1 else names[0], "expected_as": "assertion"}
    return Form(_ALONE, cases, grading=grading)


def final_answers(solutions: list[str]) -> tuple[str, list[str]]:
    """Which of _MARKED finds them, and each one's result; empty where it marks none."""
    for place, pattern in _MARKED.items():
        answers = [(re.findall(pattern, text) or [""])[-1].strip() for text in solutions]
        if sum(map(bool, answers)) >= _MOST * len(answers):
            return place, answers
    return "", []


def _worked(roles: Roles, said: list[str]) -> Form | None:
    """Of worked solutions, only the result is graded."""
    [column, *others] = roles.expected
    place, answers = final_answers([v if isinstance(v, str) else "" for v in column.values])
    if others or roles.accept or not answers:
        return None
    numbers = all(is_number(answer.replace(",", "")) for answer in answers if answer)
    what = f"<the {'number' if numbers else 'answer'} alone>"
    ending, extract = f"Answer: {what}", _NUMBER if numbers else _TEXT
    formulas = _MARKED[place] == _BOXED or _are_formulas(answers)
    compare = "number" if numbers else "formula" if formulas else "text"
    if _MARKED[place] == _BOXED:
        ending, extract = f"\\boxed{{{what}}}", _BOXED
    said.append(
        f"The answer is {place}. The model reasons in free text, and the result on its last "
        f"line is compared as {'text' if compare == 'text' else 'a ' + compare}."
    )
    return Form(
        f"{_STEPWISE}{ending}\n",
        {"expected": column.name, "expected_pattern": _MARKED[place]},
        grading={"extract": extract, "compare": compare},
    )


def _are_formulas(answers: list[str]) -> bool:
    return sum(map(looks_like_formula, answers)) >= _FORMULAS * len(answers)


def _formulas(roles: Roles, said: list[str]) -> Form | None:
    [column, *others] = roles.expected
    if others or column.prefix or column.holds(dict | list):
        return None
    if not _are_formulas(list(map(text_of, column.present))):
        return None
    if infer_schema(column.values)["type"] not in ("string", ["string", "null"]):
        return None
    said.append("The model reasons in free text, and what it boxes is compared as a formula.")
    return Form(
        f"{_STEPWISE}\\boxed{{<the answer alone>}}\n",
        {"expected": column.name},
        grading={"extract": _BOXED, "compare": "formula"},
    )


def _short(roles: Roles, said: list[str]) -> Form | None:
    """A quiz. Held to JSON, a small model copies a word of the question, though it knows better."""
    [column, *others] = roles.expected
    if others or column.prefix or column.is_called("label"):
        return None
    if not roles.accept and infer_schema(column.values) != {"type": "string"}:
        return None
    firsts = [v[0] if v and isinstance(v, list) else v for v in spread(column.values)]
    answers = [searchable(plain_data(value)) for value in firsts]
    asked = map("\n".join, zip(*(each.texts for each in roles.inputs), strict=True))
    # A reply that repeats the input must not pass.
    echoed = sum(any(occurrences(*pair)) for pair in zip(answers, asked, strict=True))
    worded = sum(bool(re.search(r"[^\W\d_]{2}", answer)) for answer in answers)
    short = median(len(answer.split()) for answer in answers) <= _SHORT_WORDS
    if not short or echoed > _ECHOED * len(answers) or worded <= len(answers) / 2:
        return None
    said.append("The reply is free text, and is right if it has the answer's words in it.")
    return Form(_ALONE, {"expected": column.name}, grading={"compare": "contains"})


def _structured(roles: Roles, said: list[str]) -> Form:
    keys = ["answer" if c.around else field_for(c.name, "expected") for c in roles.expected]
    if roles.accept == roles.expected[0]:
        keys = ["answer"]
    elif len(set(keys)) < len(keys):
        keys = [column.name.replace(".", "_") for column in roles.expected]
    columns = dict(zip(keys, roles.expected, strict=True))
    notation = {} if roles.accept else notation_of(roles.table, roles.expected)
    fields: dict[str, Any] = {
        key: {"type": "string"}
        if roles.accept
        else infer_schema(c.values, c.is_called("label"), **notation)
        for key, c in columns.items()
    }
    mapped: Any = {key: column.name for key, column in columns.items()}
    [only, *others] = fields.values()
    if not others and "properties" in only and only["type"] == "object":
        fields, mapped = only["properties"], roles.expected[0].name
    rules = {key: rule for key, schema in fields.items() if (rule := _rule_for(schema))}
    rules |= {k: "number" for k in rules if k in columns and _are_quoted_numbers(columns[k])}
    lines = ""
    for key, schema in fields.items():
        words = _meanings(roles.table.path, columns.get(key), schema, said) or describe(schema)
        if rules.get(key) == "number":
            words = words.replace("text", "a number in quotes")
        lines += f'- "{key}": {words}\n'
        count = len(schema.get("enum", ()))
        words = f"one of {count} labels, which the instructions list" if count > 12 else words
        how = {"text": f", {_LOOSELY}", "set": ", in any order"}.get(rules.get(key, ""), "")
        said.append(f"The field {brief(key)} is {words[:400]}{how}.")
        if rules.get(key) == "text" and key in columns and columns[key].is_called("label"):
            _mention_spellings(columns[key], said)
    instructions = f"Read the message, and reply with a JSON object that has:\n{lines}"
    return Form(instructions, {"expected": mapped} | notation, _nested(fields), {"fields": rules})


def _are_quoted_numbers(column: TableColumn) -> bool:
    """JSON has them as text, which the schema must allow."""
    texts = [value for value in column.values if isinstance(value, str) and value.strip()]
    return are_numbers(texts) and all(to_number(text) is not None for text in texts)


def _rule_for(schema: dict[str, Any]) -> str | None:
    if "enum" in schema.get("items", ()):
        return "set"
    return "text" if "string" in schema.get("type", ()) and schema.keys() == {"type"} else None


def _meanings(
    path: Path, column: TableColumn | None, schema: dict[str, Any], said: list[str]
) -> str:
    """Labels that are numbers, with what each stands for if the file says so."""
    numbers = schema.get("enum", ())
    if not (column and numbers and all(type(number) is int for number in numbers)):
        return ""
    names: list[str] = []
    if path.suffix.lower() in PARQUET:
        from harness.ingest.parquet import label_names

        names = label_names(path, column.name)
    if not all(0 <= number < len(names) for number in numbers):
        said.append(
            f"The labels in {listed(column)} are numbers, and the file does not say what they "
            "mean. Write that into instructions.md."
        )
        return ""
    return "one of " + ", ".join(f"{number} for {brief(names[number])}" for number in numbers)


def _mention_spellings(column: TableColumn, said: list[str]) -> None:
    spellings: dict[str, str] = {}
    for text in (text_of(value).strip() for value in column.values):
        if (first := spellings.setdefault(fold(text), text)) != text:
            said.append(
                f"The model is not told the labels, since one is spelled {brief(first, 40)} "
                f"and {brief(text, 40)}. Mend that, or list them in instructions.md."
            )
            return


def _mention_essays(column: TableColumn, said: list[str]) -> None:
    texts = (messages.content_of(v[-1]) if messages.is_messages(v) else v for v in column.present)
    words = median(len(text.split()) if isinstance(text, str) else 0 for text in texts)
    if words >= _ESSAY_WORDS:
        said.append(
            f"A typical answer has {words:.0f} words, and a right reply in other words is graded "
            "as wrong. Such answers need a rule of your own, in rules.py."
        )


def _accepted(column: TableColumn, expected: TableColumn, said: list[str]) -> dict[str, Any]:
    cells = [value for value in column.values if isinstance(value, str) and value.strip()]
    keys = {"accept": column.name}
    if cells and column != expected:
        counts = {mark: sum(mark in cell for cell in cells) for mark in "\n;|"}
        keys["separator"] = max(counts, key=counts.__getitem__)
    parted = f", with {brief(keys['separator'])} between them," if "separator" in keys else ""
    said.append(f"Any one of the answers in {listed(column)}{parted} is accepted.")
    return keys


def _converse(column: TableColumn, form: Form, said: list[str]) -> None:
    """A system message that every case has is the suite's instructions."""
    talks = []
    for value in filter(messages.is_messages, column.values):
        with suppress(Unreadable):
            talks.append(list(map(messages.standard, value)))
    shared = messages.shared_system(talks)
    form.prompt["conversation"] = True
    form.cases["system"] = "user" if shared is None else "omit"
    if shared is None:
        said.append("The cases share no system message, so each one's opens the user's message.")
    elif shared.strip():
        form.instructions = f"{shared.strip()}\n\n{form.instructions or ''}".rstrip() + "\n"
        said.append("The system message that all cases share is now instructions.md.")
    if form.instructions is None:
        form.prompt["instructions"] = False


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    """Their schema, with dotted names as objects within objects."""
    groups: dict[str, dict[str, Any]] = {}
    for name, schema in fields.items():
        head, _, rest = name.partition(".")
        groups.setdefault(head, {})[rest] = schema
    return object_schema({head: inner.get("") or _nested(inner) for head, inner in groups.items()})
