"""How a new suite asks for its answers and grades them, by the form that the table gives them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.authoring.starter import object_schema
from harness.authoring.tables.column import TableColumn, listed, plain_data, text_of
from harness.authoring.tables.form import Form
from harness.authoring.tables.free_text import ALONE, free_text_form
from harness.authoring.tables.infer import are_numbers, describe, infer_schema, labels_in
from harness.authoring.tables.names import field_for, is_called
from harness.authoring.tables.notation import notation_of
from harness.authoring.tables.roles import Roles
from harness.base.errors import BadInput
from harness.core.strict_json import brief
from harness.core.values import fold, to_dates, to_number
from harness.ingest import assertions, messages
from harness.ingest.cells import Unreadable, as_labelled
from harness.ingest.choices import SPELLINGS
from harness.ingest.formats import PARQUET
from harness.kinds.instruction_cases import standard_instructions
from harness.schema.shape import Shape

_ESSAY_WORDS = 12
# Of promptfoo's. Each changes the prompt, or what passes.
_TEST_OPTIONS = ("__threshold", "threshold", "__prefix", "__suffix", "options")
_QUOTED = {"number": "a number in quotes", "date": "a date"}
_LOOSELY = "compared without regard to case and spacing"


def form_of(roles: Roles, said: list[str]) -> Form:
    is_conversation = roles.inputs[0].holds_messages()
    if roles.options:
        form = _lettered(roles, said)
    elif roles.others["tools"]:
        form = _called(roles.expected[0], said)
    elif roles.has_assertions:
        form = _asserted(roles, said)
    elif _lists_instructions(roles):
        roles.accept = None  # all of a list must be followed
        form = Form(None, {"expected": roles.expected[0].name}, prompt={"instructions": False})
        form.grading["compare"] = "instructions"
        said.append("The answers are instructions, and a reply is right if it follows them all.")
    elif is_conversation and len(roles.expected) == 1:
        form = Form(None, {"expected": roles.expected[0].name}, grading={"compare": "text"})
        said.append(f"The reply is free text, {_LOOSELY}.")
    else:
        form = free_text_form(roles, said) or _structured(roles, said)
    if roles.accept:
        form.cases |= _accepted(roles.accept, roles.expected[0], said)
    if is_conversation:
        _converse(roles.inputs[0], form, said)
    if form.grading.get("compare", "text") == "text" and not (
        roles.options or "extract" in form.grading
    ):
        _doubt_essays(roles, said)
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


def _called(column: TableColumn, said: list[str]) -> Form:
    said.append("Each case is offered its tools, and expects its calls in any order.")
    cases = {"expected": column.name, "json_columns": [column.name] if column.parsed else []}
    return Form(
        None,
        {key: value for key, value in cases.items() if value},
        grading={"calls": "any_order"},
        prompt={"instructions": False},
    )


def _lists_instructions(roles: Roles) -> bool:
    """Most cells do; `check` lists the others. A bare `title` or `quotation` may be a label."""
    [column, *others] = roles.expected
    read = []
    for value in column.present:
        with suppress(BadInput):
            standard_instructions(value)
            read.append(str(value))
    telling = any(":" in text or "_" in text for text in read)
    return not others and telling and 2 * len(read) >= len(column.present)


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
    return Form(ALONE, cases, grading=grading)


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
        columns = {child.key: child for child in roles.expected[0].children}
    rules = {key: rule for key, schema in fields.items() if (rule := _rule_for(schema))}
    rules |= {k: _rule_for_text(columns[k]) for k in columns if rules.get(k) == "text"}
    lines = ""
    for key, schema in fields.items():
        words = _meanings(roles.table.path, columns.get(key), schema, said) or describe(schema)
        words = words.replace("text", _QUOTED[rules[key]]) if rules.get(key) in _QUOTED else words
        if rules.get(key) == "text" and key in columns:
            words = _labels(columns[key]) or words
        lines += f'- "{key}": {words}\n'
        count = len(schema.get("enum", ()))
        words = f"one of {count} labels, which the instructions list" if count > 12 else words
        how = {"text": f", {_LOOSELY}", "set": ", in any order"}.get(rules.get(key, ""), "")
        said.append(f"The field {brief(key)} is {words[:400]}{how}.")
        if key in columns and (respelt := list(_respelt(columns[key], schema))):
            said.append(f"Case and blanks make no new label, so it reads {', '.join(respelt[:9])}.")
    instructions = f"Read the message, and reply with a JSON object that has:\n{lines}"
    return Form(instructions, {"expected": mapped} | notation, _nested(fields), {"fields": rules})


def _rule_for_text(column: TableColumn) -> str:
    """JSON may have numbers and dates as text, and a reply may spell them otherwise."""
    texts = [value for value in column.values if isinstance(value, str) and value.strip()]
    if are_numbers(texts) and all(to_number(text) is not None for text in texts):
        return "number"
    return "date" if texts and all(len(to_dates(text)) == 1 for text in texts) else "text"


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


def _labels(column: TableColumn) -> str:
    """For a field whose schema lists none, since other answers are accepted too."""
    labels = labels_in(_texts(column), named=column.is_called("label"))
    return describe({"enum": labels}) if labels else ""


def _texts(column: TableColumn) -> list[str]:
    return [text for value in column.values if (text := text_of(value).strip())]


def _respelt(column: TableColumn, schema: dict[str, Any]) -> Iterator[str]:
    shape = Shape(schema)
    for text in dict.fromkeys(_texts(column)):
        if (label := as_labelled(text, shape)) != text:
            yield f"{brief(text)} as {brief(label)}"


def _doubt_essays(roles: Roles, said: list[str]) -> None:
    column = roles.expected[0]
    texts = (messages.content_of(v[-1]) if messages.is_messages(v) else v for v in column.present)
    words = median(len(text.split()) if isinstance(text, str) else 0 for text in texts)
    if words >= _ESSAY_WORDS:
        why = (
            f"A typical answer has {words:.0f} words, and a right reply in other words is graded "
            "as wrong. Such answers need a rule of your own, in rules.py."
        )
        if not roles.told_expected:
            anyway = f"To start all the same, add `expected={column.name!r}`."
            raise BadInput(f"{roles.table.path}: {why} {anyway}")
        said.append(why)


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
    form.prompt.pop("instructions", None)
    if form.instructions is None:
        form.prompt["instructions"] = False


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    """Their schema, with dotted names as objects within objects."""
    groups: dict[str, dict[str, Any]] = {}
    for name, schema in fields.items():
        head, _, rest = name.partition(".")
        groups.setdefault(head, {})[rest] = schema
    return object_schema({head: inner.get("") or _nested(inner) for head, inner in groups.items()})
