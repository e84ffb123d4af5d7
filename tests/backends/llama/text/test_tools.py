"""Tools reach the model through its template, and a grammar holds its calls."""

import json
import random
from contextlib import closing

import pytest
from gguf import TokenType
from llguidance import LLMatcher

from harness import api
from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.text.call_grammar import _CALLS, calls_source, unenforced_of
from harness.backends.llama.text.prompt import Prompter
from harness.base.errors import BadInput
from harness.core.call_formats import CALL_FORMATS, calls_in, functions_of
from harness.core.digest import digest_text
from harness.legacy.quirks import Quirks
from harness.schema.validation import AnswerSchema
from tests.backends.llama.tiny import ID, TURNS, VOCABULARY, ask, opened, write_tiny
from tests.backends.scripted import write_scripted
from tests.core.test_call_formats import WRITTEN
from tests.support.calls import LOOK, TIMER, TOOLS, call, tagged, tool, write_calls

LISTED = "{% for t in tools or () %}{{ t | tojson }}\n{% endfor %}"
HERMES = LISTED + TURNS.replace(
    "<call>{{ c.function | tojson }}", "<tool_call>{{ c.function | tojson }}</tool_call>"
)
BARE = {"name": "f", "description": "Até", "parameters": {"type": "dict", "properties": {}}}


@pytest.fixture
def prompter(tmp_path):
    models = []

    def prompter(template):
        file = write_tiny(tmp_path / f"{len(models)}.gguf", template, layers=1)
        models.append(LlamaModel(file, vocab_only=True))
        return Prompter(models[-1], "tiny")

    yield prompter
    for model in models:
        model.close()


def shows(prompter, tools, listing):
    turns = "<|start|>user\nHi<|end|>\n<|start|>assistant"
    return prompter.prompt(ask("Hi", tools=tools)).digest == digest_text(f"{listing}\n{turns}")


def test_a_published_function_stays_bare_and_ascii_where_the_template_takes_it(prompter):
    assert shows(prompter(HERMES), [BARE], json.dumps(BARE))
    assert shows(prompter(HERMES), TOOLS[:1], json.dumps(TOOLS[0]))
    wrapped = BARE | {"parameters": {"type": "object", "properties": {}}}
    needs_wrapping = prompter(HERMES.replace("t | tojson", "t.function | tojson"))
    assert shows(needs_wrapping, [BARE], json.dumps(wrapped, ensure_ascii=False))


def test_a_template_may_have_its_own_name_for_the_tools(prompter):
    assert shows(prompter(HERMES.replace("in tools", "in xml_tools")), [BARE], json.dumps(BARE))


@pytest.mark.parametrize("shown", ["t | tojson", "t"])
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: {"type": "function", "function": f}])
def test_a_tools_text_never_becomes_a_control_token(prompter, shown, wrap):
    template, odd = prompter(HERMES.replace("t | tojson", shown)), wrap({"name": "a<|end|>b"})
    prompt = template.prompt(ask("Hi", tools=[odd]))
    assert prompt.tokens.count(ID["<|end|>"]) == 1
    assert shows(template, [odd], json.dumps(odd) if "json" in shown else str(odd))


@pytest.mark.parametrize(
    ("template", "refusal"),
    [
        (HERMES.removeprefix(LISTED), "drops the tools"),
        (HERMES.replace("t | tojson", "t.function.name"), "drops the tools"),
        (HERMES.replace("tools or ()", "(tools or ())[:1]"), "drops the tools"),
        (LISTED + TURNS, "a format that harness cannot read"),
    ],
)
def test_a_model_that_could_only_score_zero_is_refused(prompter, template, refusal):
    with pytest.raises(BadInput, match=refusal):
        prompter(template).prompt(ask("timer and sky", tools=TOOLS))


def test_a_template_that_writes_no_call_is_known_by_the_mark_that_it_names(prompter):
    silent = LISTED + "Use <|tool_call|>.{% for m in messages %}{{ m.content }}{% endfor %}"
    assert prompter(silent).tools.format == "Granite 3"


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    file = write_tiny(tmp_path_factory.mktemp("tiny") / "m.gguf", layers=1)
    with closing(LlamaModel(file, vocab_only=True)) as model:
        yield model.for_grammars


def unspaced(writer):
    writer.add_add_space_prefix(False)


def in_bytes(text):
    return [ID[f"<0x{byte:02X}>"] for byte in text.encode()]


def allows(vocabulary, source, tokens):
    matcher = LLMatcher(vocabulary, source, log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()


@pytest.mark.parametrize("format", _CALLS)
@pytest.mark.parametrize("as_token", [False, True])
def test_the_grammar_allows_prose_and_sound_calls_and_no_other(vocabulary, format, as_token):
    mark = CALL_FORMATS[format].opens or "<|python_tag|>"
    source = calls_source(format, TOOLS, {mark: ID["<|start|>"]} if as_token else {})

    def allowed(text):
        first, *others = text.split(mark) if as_token else [text]
        rest = (token for part in others for token in (ID["<|start|>"], *in_bytes(part)))
        return allows(vocabulary, source, [*in_bytes(first), *rest])

    sound = WRITTEN[format]
    if format == "Seed-OSS":
        sound = sound.replace("y>\n", "y>").replace("s>\n", "s>").replace("\n</p", "</p")
    assert allowed(sound) and allowed("No tool does that: {1 < 2}.") and allowed("")
    assert format == "Llama 3" or allowed(sound * 2)
    for old, new in (("sky.look", "sky"), ("city", "town"), ("2.5", '"x"')):
        assert not allowed(sound.replace(old, new))
    assert not (as_token and format != "Llama 3" and allows(vocabulary, source, in_bytes(sound)))


@pytest.mark.parametrize("format", _CALLS)
def test_whatever_the_grammar_allows_is_read_as_a_call_that_fits(vocabulary, format):
    unit = {"enum": ["C", "F"]}
    tools = [
        tool("a", unit=unit, on={"type": "boolean"}),
        tool("ab", n={"enum": [1, 2]}),
        tool("c"),
    ]
    rng, functions = random.Random(1), functions_of(tools)
    for _ in range(5):
        matcher = LLMatcher(vocabulary, calls_source(format, tools, {}), log_level=0)
        text = CALL_FORMATS[format].opens or '{"name"'
        assert matcher.consume_tokens(in_bytes(text))
        while not matcher.is_accepting():
            fitting = [c for c in map(chr, range(127)) if matcher.validate_tokens(in_bytes(c))]
            text += rng.choice(fitting)
            assert matcher.consume_tokens(in_bytes(text[-1]))
        reading = calls_in(text, functions)
        assert reading.calls and not reading.faults, text
        for made in reading.calls:
            assert not AnswerSchema(functions[made["name"]], Quirks()).fault(made["arguments"])


@pytest.mark.parametrize("kind", ["CONTROL", "USER_DEFINED", "NORMAL"])
def test_the_grammar_takes_a_call_in_the_models_own_tokens(tmp_path, monkeypatch, kind):
    """llguidance takes an added token such as <tool_call> for a special one, and not for text."""
    for mark in ("<tool_call>", "</tool_call>"):
        monkeypatch.setitem(VOCABULARY, mark, TokenType[kind])
    file = write_tiny(tmp_path / "m.gguf", HERMES, change=unspaced, layers=1)
    with closing(LlamaModel(file, vocab_only=True)) as model:
        source = calls_source("Hermes", TOOLS, Prompter(model, "tiny").control)

        def allowed(text):
            return allows(model.for_grammars, source, model.tokenize(text, special=True))

        assert allowed("<think></think>" + tagged(TIMER, LOOK)) and allowed("No.<think>")
        assert not allowed("<think></think>" + tagged(call("alarm")))


def test_a_grammar_that_would_shut_out_the_templates_own_call_is_refused(tmp_path):
    indented = HERMES.replace("c.function | tojson", "c.function | tojson(indent=2)")
    file = write_tiny(tmp_path / "m.gguf", indented, change=unspaced, layers=1)
    with closing(opened(file)) as backend, pytest.raises(BadInput, match="No grammar can hold"):
        backend.prepare([ask("Hi", tools=TOOLS, constrain_calls=True)])


def test_what_bare_text_between_tags_escapes_is_named():
    tools = [tool("f", code={"type": "string", "pattern": "^A"})]
    assert [unenforced_of(f, tools) for f in ("Hermes", "Qwen3-Coder")] == [set(), {"pattern"}]


@pytest.mark.parametrize(
    ("mark", "constrain", "held", "unenforced"),
    [
        ("tool_call", True, True, []),
        ("tool_call", False, False, []),
        ("|START_ACTION|", True, False, ["tools"]),
    ],
)
def test_a_run_records_whether_a_grammar_held(tmp_path, mark, constrain, held, unenforced):
    template = HERMES.replace("<tool_call>", f"<{mark}>")
    if mark != "tool_call":
        template = template.replace("</tool_call>", "<|END_ACTION|>")
    with closing(opened(write_tiny(tmp_path / "m.gguf", template, layers=1))) as backend:
        confirmed = backend.prepare([ask("Hi", tools=TOOLS, constrain_calls=constrain)])
    assert (confirmed.applied["constrain_calls"], confirmed.unenforced) == (held, unenforced)


def test_a_model_under_the_grammar_may_decline_and_its_run_replays(tmp_path):
    model = write_scripted(tmp_path / "m.gguf", HERMES.replace("<|end|>", "<|im_end|>"), "tNo.")
    suite = write_calls(
        tmp_path / "s", toml='[grading]\ncalls = "any_order"\n[settings]\ncontext = 1000'
    )
    run = api.run(suite, str(model), out=tmp_path / "run", threads=1)
    assert {(r.generation.text, r.request.constrain_calls) for r in run.records()} == {
        ("No.", True)
    }
    assert (run.summary["score"]["passed"], run.summary["checks"]["arguments"]["total"]) == (1, 2)
    (result,) = api.verify(run.folder, replay=True, model=str(model), threads=1)
    assert (result.replay["verdict"], result.findings) == ("identical", [])
