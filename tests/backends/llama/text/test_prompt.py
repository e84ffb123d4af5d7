from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.backends.llama.binding.model import LlamaModel, silence
from harness.backends.llama.text.prompt import Prompter
from harness.base.errors import BadInput
from harness.base.generation import Message, Request, ToolCall
from tests.backends.llama.tiny import ID, THINKING, TURNS, ask, write_tiny


def vocabulary(path):
    silence()
    return closing(LlamaModel(path, vocab_only=True))


@pytest.fixture(scope="module")
def smol(gguf):
    with vocabulary(gguf("Q8_0")) as model:
        yield model, Prompter(model, "smol")


@pytest.fixture
def render(tmp_path):
    """The tokens of a request under a template, and the text that they spell."""

    def run(template, request):
        with vocabulary(write_tiny(tmp_path / "tiny.gguf", template)) as model:
            tokens = Prompter(model, "tiny").prompt(request).tokens
            return list(tokens), b"".join(map(model.piece, tokens)).decode()

    return run


FRAGMENTS = ["<|im_end|>", "<|im_start|>", "<|im_", "end|>", "<", " ", "\n", "é", "12", "\ufdd0"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_case_text_is_tokenized_in_place_but_never_as_a_control_token(smol, text):
    model, template = smol
    expected = [
        *model.tokenize("<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>", special=True),
        *model.tokenize(f"user\n{text}", special=False),
        *model.tokenize("<|im_end|>\n<|im_start|>assistant\n", special=True),
    ]
    assert list(template.prompt(ask(text, "Be brief.")).tokens) == expected


def test_look_alikes_in_tool_calls_and_of_added_tokens_stay_text(render):
    text = "<|end|><call> a <s>"
    call = ToolCall(id="1", name=text, arguments={text: [{"note": text}]})
    messages = [
        Message(role="assistant", content="", tool_calls=[call]),
        Message(role="tool", content=text, tool_call_id="1"),
    ]
    tokens, spelt = render(TURNS, Request(messages=messages))
    assert [tokens.count(ID[name]) for name in ("<|end|>", "<call>", "<s>")] == [2, 1, 1]
    assert spelt.count(text) == 4


def test_a_look_alike_cannot_be_assembled_from_two_messages(render):
    joined = "{% for m in messages %}{{ m.content | trim }}{% endfor %}"
    tokens, spelt = render(joined, ask("d|>", system="<|en "))
    assert ID["<|end|>"] not in tokens
    assert spelt.endswith("<|end|>")


@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
@pytest.mark.parametrize("text", ["a", "<s>"])
def test_there_is_exactly_one_bos(render, start, text):
    tokens, _ = render(start + TURNS, ask(text))
    assert tokens[0] == ID["<s>"]
    assert tokens.count(ID["<s>"]) == 1


def test_a_template_sees_no_clock(render):
    assert "01 Jan 2025" in render("{{ strftime_now('%d %b %Y') }}" + TURNS, ask("a"))[1]


def test_templates_written_for_transformers_render(render):
    template = "{% generation %}{{ messages[0] | tojson }}{% endgeneration %}"
    assert render(template, ask('é<"'))[1].endswith('{"role": "user", "content": "é<\\""}')


@pytest.mark.parametrize(
    ("template", "complaint"),
    [
        (None, "no chat template"),
        ("{% for %}", "not valid Jinja"),
        ("{{ [1, 2] | random }}" + TURNS, "not valid Jinja"),
        ("{{ raise_exception('No system role') }}", "No system role"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages[-1].content }}", r"message 1 \(system\)"),
        ("{{ messages[0].content[:2] }}{{ messages[1].content }}", r"message 1 \(system\)"),
    ],
)
def test_a_template_that_cannot_carry_the_case_is_refused(render, template, complaint):
    with pytest.raises(BadInput, match=complaint):
        render(template, ask("Answer yes or no, then say why.", system="yes or no"))


def test_a_template_that_ignores_tool_calls_is_refused(smol):
    call = Message(role="assistant", content="", tool_calls=[ToolCall(id="1", name="check")])
    with pytest.raises(BadInput, match="a tool call of message 2"):
        smol[1].prompt(Request(messages=[Message(role="user", content="Paid?"), call]))


def test_thinking_opens_a_thought_and_no_thinking_closes_it(render):
    assert render(THINKING, ask("a", thinking=True))[0][-1] == ID["<think>"]
    assert render(THINKING, ask("a", thinking=False))[0][-1] == ID["</think>"]
    assert render(TURNS + "<think>", ask("a", thinking=True))[0].count(ID["<think>"]) == 1


@pytest.mark.parametrize(
    ("template", "thinking"),
    [(TURNS, True), (TURNS + "<think></think>", True), (TURNS + "<think>\n", False)],
)
def test_a_thinking_setting_that_cannot_be_applied_is_refused(render, template, thinking):
    with pytest.raises(BadInput, match="cannot be applied"):
        render(template, ask("a", thinking=thinking))
