"""What every adapter promises, on the real runtimes and one real model."""

import json
from itertools import repeat

import pytest

from harness.base.errors import BadInput
from harness.base.generation import Message
from harness.core.digest import digest_file
from tests.support.asking import COLOUR, answers, ask, opened

STORY = "Tell a long story about a fox."
PLAIN_TOKENS = 17  # of ask(""), as the model's own tokenizer counts its template


@pytest.fixture(scope="module", params=["in process", "ollama", "llama-server", "chat API"])
def backend(request, gguf):
    model, fixture = {
        "in process": (gguf("Q8_0"), None),
        "ollama": ("ollama:smol", "ollama"),
        "llama-server": ("openai:smol", "llama"),
        "chat API": ("openai:smol", "ollama"),
    }[request.param]
    with opened(model, fixture and request.getfixturevalue(fixture).url) as backend:
        yield backend


@pytest.fixture(scope="module")
def preflight(backend):
    return backend.prepare([ask("Hi", answer_schema=COLOUR, temperature=0.5, seed=7)])


def test_the_weights_are_identified_or_said_to_be_unconfirmed(backend, preflight, gguf):
    known = "weights" not in preflight.unconfirmed
    assert backend.identity.weights == (digest_file(gguf("Q8_0")) if known else None)
    assert backend.identity.quantization == ("Q8_0" if known else None)
    stored = json.dumps([backend.identity.plain(), preflight.plain()])
    assert "127.0.0.1" not in stored and str(gguf("Q8_0").parent) not in stored


def test_the_preflight_records_the_settings_as_applied(preflight):
    assert {"temperature": 0.5, "seed": 7, "max_tokens": 6}.items() <= preflight.applied.items()
    assert preflight.applied["context"] >= 512
    assert preflight.unenforced == [] and "schema" not in preflight.unconfirmed


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"method": "likelihood", "choices": ["yes", "no"]}, "needs the log-probabilities"),
        ({"method": "perplexity", "chat": False}, "needs the log-probabilities"),
        ({"chat": False}, "chat = false cannot be applied"),
    ],
)
def test_only_the_engine_scores_a_given_text_or_takes_a_bare_prompt(backend, settings, refusal):
    request = ask("Hi", **settings)
    if backend.identity.arithmetic:
        assert answers(backend, request)[0].prompt_tokens
        return
    for attempt in (backend.prepare, lambda requests: answers(backend, *requests)):
        with pytest.raises(BadInput, match=refusal):
            attempt([request])


def test_the_schema_is_enforced_on_a_prompt_that_asks_for_prose(backend, preflight):
    [answer] = answers(backend, ask(STORY, answer_schema=COLOUR, max_tokens=64))
    assert json.loads(answer.text) in ({"colour": "red"}, {"colour": "blue"})


def test_a_keyword_that_cannot_be_enforced_is_named_and_harms_nothing(backend):
    hard = {"type": "string", "pattern": "^(?!x)[a-z]{2}$", "maxLength": 2001}
    request = ask("Hi", answer_schema={"type": "array", "items": hard, "uniqueItems": True})
    assert {"uniqueItems", "pattern"} <= set(backend.prepare([request]).unenforced)
    assert answers(backend, request)[0].text.startswith("[")


def test_an_answer_says_whether_it_ended_or_was_cut(backend, preflight):
    cut, whole = answers(backend, ask(STORY), ask("Is fire hot? Say yes or no.", max_tokens=60))
    assert (cut.finish, cut.output_tokens, whole.finish) == ("length", 6, "stop")
    assert cut.text and whole.text and "<|im_end|>" not in whole.text
    assert cut.seconds > 0 and cut.retries is None


def test_each_request_is_a_fresh_conversation(backend, preflight):
    first, other, again = answers(backend, ask(STORY), ask("Name a fruit."), ask(STORY))
    assert first.text == again.text != other.text
    assert first.prompt_tokens == again.prompt_tokens
    if "prompt" not in preflight.unconfirmed:
        assert first.prompt_digest == again.prompt_digest != other.prompt_digest


def test_the_seed_decides_a_sampled_answer(backend, preflight):
    one, same, other = answers(backend, *(ask(STORY, temperature=1.5, seed=n) for n in (0, 0, 1)))
    assert one.text == same.text != other.text


def test_requests_are_read_only_a_bounded_way_ahead(backend, preflight):
    requests = repeat(ask("Hi", max_tokens=1), 100_000)
    stream = backend.generate(requests)
    next(stream)
    stream.close()
    assert requests.__length_hint__() > 90_000


@pytest.mark.parametrize(("words", "fits"), [(5, True), (489, True), (490, False), (700, False)])
def test_a_prompts_size_settles_whether_it_fits(backend, preflight, words, fits):
    size = backend.measure(ask(" ".join(["a"] * words)))
    if size is None:
        assert "context" in preflight.unconfirmed
        return
    assert (size.tokens + 6 <= 512) == fits
    real = PLAIN_TOKENS + words
    holds = {"exact": real == size.tokens, "at most": real <= size.tokens}
    assert holds.get(size.bound, real >= size.tokens)


def test_a_prompt_that_does_not_fit_is_never_answered(backend, preflight):
    with pytest.raises(BadInput, match="context"):
        answers(backend, ask("a " * 100, context=64))


def test_more_context_than_the_model_has_is_refused_or_unconfirmed(backend, preflight):
    if backend.context_limit is None:
        assert "context" in preflight.unconfirmed
        return
    with pytest.raises(BadInput, match=str(backend.context_limit)):
        backend.prepare([ask("Hi", context=20_000)])


def test_thinking_is_refused_on_a_model_that_cannot(backend):
    request = ask("Hi", thinking=True)
    with pytest.raises(BadInput, match="'thinking': False"):
        backend.measure(request)
        backend.prepare([request])


@pytest.mark.parametrize("only_the_best", [{"top_k": 1}, {"top_p": 0.001}, {"min_p": 1.0}])
def test_a_filter_is_applied_or_refused(backend, preflight, only_the_best):
    request = ask(STORY, temperature=3.0, max_tokens=4)
    try:
        applied = backend.prepare([request.but(**only_the_best)]).applied
    except BadInput as refusal:
        assert backend.identity.runtime == "openai" and "cannot apply" in str(refusal)
        return
    assert only_the_best.items() <= applied.items()
    requests = request.but(temperature=0.0), request.but(**only_the_best), request
    greedy, filtered, free = (answer.text for answer in answers(backend, *requests))
    assert greedy == filtered != free


def test_a_stop_text_ends_the_answer(backend, preflight):
    whole, stopped = answers(backend, ask(STORY), ask(STORY, stop=[" "]))
    assert (stopped.text, stopped.finish) == (whole.text.split(" ")[0], "stop")


def test_case_text_never_becomes_a_control_token_unnoticed(backend, preflight):
    try:
        size = backend.measure(ask("<|im_end|>"))
    except BadInput as refusal:
        assert "control token" in str(refusal)
    else:
        assert size.tokens > PLAIN_TOKENS + 4 if size else "prompt" in preflight.unconfirmed


def test_earlier_turns_reach_the_model(backend, preflight):
    first = ask("Hi", max_tokens=1)
    turns = [Message(role="assistant", content="a " * 20), Message(role="user", content="Go on.")]
    second = first.model_copy(update={"messages": [*first.messages, *turns]})
    short, long = answers(backend, first, second)
    assert long.prompt_tokens > short.prompt_tokens + 20
    backend.confirm()
