"""How a new suite asks for its answers and grades them, by the form that the table gives them."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.authoring.starter import object_schema
from harness.authoring.tables.column import TableColumn, listed, plain_data, text_of
from harness.authoring.tables.infer import describe, infer_schema, is_number
from harness.authoring.tables.names import field_for
from harness.authoring.tables.roles import Roles
from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.core.values import fold
from harness.ingest import assertions, messages
from harness.ingest.cells import Unreadable
from harness.ingest.choices import SPELLINGS
from harness.ingest.formats import PARQUET

_ESSAY_WORDS = 12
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
    settings: dict[str, Any] = field(default_factory=dict)
    prompt: dict[str, Any] = field(default_factory=dict)


def form_of(roles: Roles, said: list[str]) -> Form:
    is_conversation = roles.inputs[0].holds_messages()
    if roles.options:
        form = _lettered(roles, said)
    elif roles.has_assertions:
        form = _asserted(roles.table.path, roles.expected[0], said)
    elif is_conversation and len(roles.expected) == 1:
        form = Form(None, {"expected": roles.expected[0].name}, grading={"compare": "text"})
        said.append(f"The reply is free text, {_LOOSELY}.")
    else:
        form = _worked(roles, said) or _structured(roles, said)
    if roles.accept:
        form.cases |= _accepted(roles.accept, roles.expected[0], said)
    if is_conversation:
        _converse(roles.inputs[0], form, said)
    if form.grading.get("compare", "text") == "text" and not (roles.options or form.settings):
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


def _asserted(path: Path, column: TableColumn, said: list[str]) -> Form:
    tests = []
    for value in column.values:
        with suppress(Unreadable):  # `check` lists the rows that assert nothing
            tests.append(assertions.assertions_in(plain_data(value)))
    kinds = Counter(kind for test in tests for kind, _ in test)
    if refused := [f"{k} ({n:,})" for k, n in kinds.items() if not assertions.is_mapped(k)]:
        raise BadInput(
            f"{path}: no rule here does what these assertions do: {', '.join(refused[:9])}. "
            "Take those tests out, or give them an answer that is text or a regular expression."
        )
    grading = {} if all(map(assertions.is_equality, tests)) else {"compare": "regex"}
    how = "each becomes a regular expression" if grading else "a reply must equal its value"
    said.append(f"The answers are promptfoo's assertions ({', '.join(kinds)}), and {how}.")
    cases = {"expected": column.name, "expected_as": "assertion"}
    return Form("Reply to the message with the answer alone.\n", cases, grading=grading)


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
    if _MARKED[place] == _BOXED:
        ending, extract = f"\\boxed{{{what}}}", _BOXED
    said.append(
        f"The answer is {place}. The model reasons in free text, and the result on its last "
        f"line is compared as {'a number' if numbers else 'text'}."
    )
    return Form(
        f"Solve the problem step by step. End with a line of the form\n{ending}\n",
        {"expected": column.name, "expected_pattern": _MARKED[place]},
        grading={"extract": extract, "compare": "number" if numbers else "text"},
        settings={"max_tokens": 512},
    )


def _structured(roles: Roles, said: list[str]) -> Form:
    keys = ["answer" if c.around else field_for(c.name, "expected") for c in roles.expected]
    if roles.accept == roles.expected[0]:
        keys = ["answer"]
    elif len(set(keys)) < len(keys):
        keys = [column.name.replace(".", "_") for column in roles.expected]
    columns = dict(zip(keys, roles.expected, strict=True))
    fields: dict[str, Any] = {
        key: {"type": "string"} if roles.accept else infer_schema(c.values, c.is_called("label"))
        for key, c in columns.items()
    }
    mapped: Any = {key: column.name for key, column in columns.items()}
    [only, *others] = fields.values()
    if not others and "properties" in only and only["type"] == "object":
        fields, mapped = only["properties"], roles.expected[0].name
    rules = {key: rule for key, schema in fields.items() if (rule := _rule_for(schema))}
    lines = ""
    for key, schema in fields.items():
        words = _meanings(roles.table.path, columns.get(key), schema, said) or describe(schema)
        lines += f'- "{key}": {words}\n'
        count = len(schema.get("enum", ()))
        words = f"one of {count} labels, which the instructions list" if count > 12 else words
        how = {"text": f", {_LOOSELY}", "set": ", in any order"}.get(rules.get(key, ""), "")
        said.append(f"The field {brief(key)} is {words[:400]}{how}.")
        if rules.get(key) == "text" and key in columns and columns[key].is_called("label"):
            _mention_spellings(columns[key], said)
    instructions = f"Read the message, and reply with a JSON object that has:\n{lines}"
    return Form(instructions, {"expected": mapped}, _nested(fields), {"fields": rules})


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
    for text in map(text_of, column.values):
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
    texts = set()
    for value in filter(messages.is_messages, column.values):
        with suppress(Unreadable):
            talk = list(map(messages.standard, value))
            asks = any(message["role"] == "user" for message in talk)
            texts.add(messages.system_text(talk) if asks else None)
    shared = next(iter(texts)) if len(texts) == 1 else None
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
