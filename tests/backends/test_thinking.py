"""Each thinking format in process and on a real llama-server, with a model that follows a script.

The templates are ours. Each has the marks, the switch and the habits of its namesake.
"""

import json
from contextlib import ExitStack

import pytest

from harness.base.errors import BadInput
from harness.base.thoughts import FAMILIES, marks_of
from tests.backends.scripted import END, TURNS, ids, write_scripted
from tests.support.asking import COLOUR, answers, ask, opened
from tests.support.servers import QUIET, llama_server, require_program


def unless(switch, closed, otherwise=""):
    return f"{{% if not {switch} %}}{closed}{{% else %}}{otherwise}{{% endif %}}"


def mentions(text):
    return f"{{% set marks = '{text}' %}}"


_COMMAND = "<|START_THINKING|><|END_THINKING|>"
# The family of its marks, the end of its template, and whether its thinking can be off.
FORMATS = {
    "Qwen3": ("think", unless("enable_thinking", "<think></think>"), True),
    "Qwen3.5": ("think", unless("enable_thinking", "<think></think>", "<think>"), True),
    "DeepSeek V3.1": ("think", unless("(thinking is defined and thinking)", "</think>"), True),
    "Nemotron Nano v2": ("think", mentions("/no_think") + "<think>", True),
    "R1": ("think", "<think>", False),
    "Kimi K2 Thinking": ("think", mentions("</think>"), False),
    "Granite 3.3": ("Granite 3.3", mentions("<think></think> <response></response>"), True),
    "Gemma 4": ("Gemma 4", unless("enable_thinking", "<|channel>thought<channel|>"), True),
    "gpt-oss": ("gpt-oss", mentions("<|channel|>analysis") + "{{ reasoning_effort }}", False),
    "Ministral 3": ("Ministral", mentions("[THINK]"), False),
    "Seed-OSS": ("Seed-OSS", unless("thinking_budget != 0", "<seed:think></seed:think>"), True),
    "K2-Horizon": ("K2-Horizon", "<ifm|think>", False),
    "MiniMax M3": (
        "MiniMax M3",
        unless("thinking_mode == 'enabled'", "</mm:think>", "<mm:think>"),
        True,
    ),
    "Command R7B": (
        "Command R",
        mentions("<|START_RESPONSE|>") + unless("enable_thinking", _COMMAND),
        True,
    ),
    "Cohere2 MoE": (
        "Cohere2 MoE",
        mentions("<|START_TEXT|>") + unless("reasoning", _COMMAND),
        True,
    ),
}
_UNPROMPTED = ("Kimi K2 Thinking", "Ministral 3")  # they open a thought by themselves


@pytest.fixture(params=["in process", "llama-server"])
def serve(request, tmp_path):
    """Opens a scripted model on this runtime."""
    with ExitStack() as stack:

        def serve(template, *chains):
            file = write_scripted(tmp_path / "scripted.gguf", template, *chains)
            if request.param == "in process":
                return stack.enter_context(opened(file, None))
            require_program("llama-server")
            server = llama_server(file, "-c", 512, "-np", 1, "-t", 1, "--jinja", env=QUIET)
            return stack.enter_context(opened("openai:scripted", stack.enter_context(server).url))

        yield serve


def answer(backend, **settings):
    request = ask("Hi", **{"max_tokens": 99} | settings)
    backend.measure(request)
    backend.prepare([request])
    return answers(backend, request)[0]


@pytest.mark.parametrize("name", FORMATS)
def test_the_thought_is_kept_apart_and_the_schema_binds_after_it(serve, name):
    family, ending, can_be_off = FORMATS[name]
    marks, template = FAMILIES[family], TURNS + ending
    assert marks_of(template) is marks
    chains = [f"{marks.opens[-1:] if family == 'Gemma 4' else marks.opens}Hm{marks.closes}"]
    chains += ["\n" + (marks.opens if name in _UNPROMPTED else "4")]
    chains += [f"{marks.lead or marks.closes}42{marks.trail}!"] if family != "gpt-oss" else []
    backend = serve(template, *chains)

    whole = answer(backend, thinking=True, answer_schema=COLOUR)
    assert (whole.thinking, whole.finish) == ("Hm", "stop")
    assert json.loads(whole.text).keys() == {"colour"}
    between = ids(marks.closes + marks.lead)
    assert whole.tokens[2 : 2 + len(between)] == between

    short = answer(backend, thinking=True, thinking_budget=1, answer_schema=COLOUR)
    assert (short.thinking, short.text) == ("H", whole.text)
    assert short.tokens == whole.tokens[:1] + whole.tokens[2:]
    cut = answer(backend, thinking=True, max_tokens=2)
    assert (cut.thinking, cut.text, cut.finish) == ("Hm", "", "length")

    free = "42" if marks.trail else "42!"
    if family != "gpt-oss":  # whose thought and answer follow the same token
        assert answer(backend, thinking=True).text == free
    if can_be_off:
        off = answer(backend)
        assert (off.thinking, off.text) == (None, free)
    else:
        with pytest.raises(BadInput, match=r"thinking = false cannot be applied.*'thinking': True"):
            answer(backend, answer_schema=COLOUR)


def test_a_template_that_only_mentions_the_marks_does_not_make_a_model_think(serve):
    backend = serve(TURNS + mentions("</think>"), "\n42")
    assert answer(backend).text == "42"
    with pytest.raises(BadInput, match="opens no thought by itself"):
        answer(backend, thinking=True)
    with pytest.raises(BadInput, match="ignores it"):
        answer(backend, thinking=True, reasoning_effort="low")


@pytest.mark.parametrize("thinking", [False, True])
def test_a_prompt_that_opens_a_thought_of_no_known_family_is_refused(thinking, tmp_path):
    file = write_scripted(tmp_path / "m.gguf", TURNS + "<heron:think>\n", "\n42")
    with opened(file, None) as backend, pytest.raises(BadInput, match="with <heron:think>"):
        answer(backend, thinking=thinking)


def test_choices_of_a_model_that_always_thinks_are_scored_as_the_error_advises(tmp_path):
    with opened(write_scripted(tmp_path / "m.gguf", TURNS + "<think>"), None) as backend:
        with pytest.raises(BadInput, match=r"always thinks.*\{'chat': False\}"):
            answer(backend, method="likelihood", choices=["a", "b"])
        assert (
            len(answer(backend, method="likelihood", choices=["a", "b"], chat=False).choices) == 2
        )


def test_the_reasoning_effort_reaches_the_template(serve):
    backend = serve(TURNS + FORMATS["gpt-oss"][1], "<|message|>Hm<|end|>")
    low, medium = (
        answer(backend, thinking=True, answer_schema=COLOUR, reasoning_effort=effort)
        for effort in ("low", "medium")
    )
    assert medium.prompt_tokens - low.prompt_tokens == len("medium") - len("low")


def test_a_template_that_rejects_a_system_message_names_the_setting(serve):
    picky = (
        "{% if messages[0].content == 'Be brief.' or messages[0].content == 'Use plain words.' %}"
    )
    backend = serve(picky + "{{ raise_exception('No system role') }}{% endif %}" + TURNS, "\n42")
    with pytest.raises(BadInput, match="'system_role': False"):
        answer(backend)


def test_a_stop_text_ends_the_answer_and_not_the_thought(serve):
    template = TURNS + FORMATS["Qwen3"][1]
    backend = serve(template, "<think>Hm</think>12345" + END)
    stopped = answer(backend, thinking=True, stop=["m", "5", "34"])
    assert (stopped.thinking, stopped.text, stopped.finish) == ("Hm", "12", "stop")


def test_the_tokens_that_a_file_suppresses_are_never_chosen(tmp_path):
    def suppress(writer):
        writer.add_array("tokenizer.ggml.suppress_tokens", ids("2"))

    file = write_scripted(tmp_path / "m.gguf", TURNS + mentions(""), "\n123", change=suppress)
    with opened(file, None) as backend:
        assert answer(backend).text == "1"
