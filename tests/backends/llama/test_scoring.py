"""Scoring given tokens: on the simulated cache, and on tiny models of each path."""

import random
from contextlib import closing
from math import fsum
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.backends.llama.binding.context import Context
from harness.backends.llama.schedule.scheduler import SPARE_CELLS, Scheduler
from harness.backends.llama.schedule.shapes import GRAINS
from harness.backends.llama.scoring import score
from harness.backends.llama.text.passages import Passage, Passages, passages_of
from harness.base.errors import BadInput
from harness.base.generation import Message, Request
from tests.backends.llama.arithmetic.families import write_family
from tests.backends.llama.schedule.test_scheduler import SimulatedCache, family
from tests.backends.llama.tiny import ID, TURNS, answers, ask, opened, write_tiny


class HashedRows:
    def log_probabilities(self, entry):
        return [-(hash((entry, token)) % 1000) for token in range(9)]


def simulated(requests, grain=1, extra=0, rewinds=True):
    """Each request's sums, and the cache that made them."""
    engine = SimpleNamespace(sampling=HashedRows(), rewinds=rewinds)

    def scheduler(longest, context, total):
        engine.cache = SimulatedCache(longest + SPARE_CELLS + extra, grain, tiled=False)
        return Scheduler(engine.cache, grain, tiled=False)

    engine.scheduler = scheduler
    steps = list(score(requests, engine, 4096))
    assert sorted(n for step in steps for n in step) == list(range(len(requests)))
    found = {n: generation for step in steps for n, generation in step.items()}
    return [[c.logprob for c in found[n].choices] for n in range(len(requests))], engine.cache


def choices(context, *continuations):
    parts = [Passage(n, tuple(context), tuple(c)) for n, c in enumerate(continuations)]
    return Passages(parts, "", 0)


def by_hand(context, scored):
    entry, total = 0, 0
    for place, token in enumerate([*context, *scored]):
        if place >= len(context):
            total += HashedRows().log_probabilities(entry)[token]
        entry = hash((entry, token, False))
    return total


@given(st.integers(0, 10**6), st.sampled_from(GRAINS), st.sampled_from([0, 900]), st.booleans())
def test_a_choice_scores_as_it_would_alone_whatever_its_company(seed, grain, extra, rewinds):
    rng = random.Random(seed)

    def continuation():
        return [rng.randrange(2) for _ in range(rng.choice([1, 1, 2, 3, 6, 70]))]

    requests = [
        choices(prompt, *(continuation() for _ in range(rng.randint(1, 5))))
        for prompt in family(rng, rng.randint(1, 6))
    ]
    expected = [[by_hand(part.context, part.scored) for part in r.parts] for r in requests]
    assert simulated(requests, grain, extra, rewinds)[0] == expected


def test_the_context_and_what_choices_share_are_evaluated_once_and_no_last_token_is():
    request = choices([8] * 21, [1, 2, 3, 4], [1, 2, 5, 6], [7], [1, 2])
    cache = simulated([request])[1]
    assert cache.reads == [20]  # with no output layer
    assert sum(cache.steps) == len([8, 1, 2, 3, 5])


def test_shots_are_read_once_for_all_their_cases_though_the_cache_fills():
    requests = [
        choices([shots] * 400 + [n] + [0] * 40, [1], [2]) for shots in (1, 2, 3) for n in range(9)
    ]
    cache = simulated(requests, extra=300)[1]
    assert sum(cache.reads) == 3 * (400 + 9 * 40)


def likelihood(text, *options, **settings):
    fields = {"method": "likelihood", "chat": False, "choices": list(options)} | settings
    return ask(text, **fields)


def perplexity(text, context):
    return ask(text, method="perplexity", chat=False, context=context)


REQUESTS = [
    likelihood("a rule " * 12 + f"case {n}", " u", " au", " aua", f" other {n}") for n in range(4)
] + [
    likelihood("The ", "cat", "big dog", ending=" ran off"),
    likelihood("Say it.", "yes", "no", chat=True),
    perplexity("a long text, " * 12, 64),
]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    path = write_tiny(tmp_path_factory.mktemp("tiny") / "tiny.gguf", TURNS + "\n")
    with closing(opened(path)) as backend:
        yield backend


def parts(backend, request):
    return passages_of(request, backend._template).parts


def tokens(text):
    return tuple(ID.get(mark) or ID[f"<0x{ord(mark):02X}>"] for mark in text.replace(" ", "▁"))


@pytest.mark.parametrize("kind", ["llama", "gemma3", "qwen35", "mamba"])
@pytest.mark.parametrize("arithmetic", [None, "llama.cpp"])
def test_each_path_scores_alike_alone_and_in_a_batch_and_as_it_would_write(
    kind, arithmetic, tmp_path
):
    path = tmp_path / "model.gguf"
    write_tiny(path, architecture=kind) if kind == "mamba" else write_family(path, kind)
    with closing(opened(path, arithmetic=arithmetic)) as backend:
        together = answers(backend, REQUESTS)
        assert [answers(backend, [request])[0] for request in REQUESTS] == together
        for request, generation in zip(REQUESTS, together, strict=True):
            rows, sums = backend.scored_distributions(request, 10**6), {}
            for slot, _, scored in parts(backend, request):
                sums.setdefault(slot, []).extend(float(next(rows)[token]) for token in scored)
            assert next(rows, None) is None
            assert [(round(fsum(found), 6), len(found)) for found in sums.values()] == [
                (each.logprob, each.tokens) for each in generation.choices
            ]


def test_a_real_cache_gets_each_context_once(tiny, monkeypatch):
    rows, evaluate = [], Context._evaluate

    def counted(self, runs, logits):
        rows.append((logits, sum(len(run.tokens) for run in runs)))
        return evaluate(self, runs, logits)

    request = likelihood("x" * 39, "bcd", "efg", "hij")
    answers(tiny, [likelihood("warm", "b", "c")])
    monkeypatch.setattr(Context, "_evaluate", counted)
    [generation] = answers(tiny, [request])
    assert sum(count for logits, count in rows if logits) == 1 + 3 * 2
    assert sum(count for logits, count in rows if not logits) <= generation.prompt_tokens + 3


def test_closing_space_moves_onto_the_choice_and_is_scored(tiny):
    [first, _] = parts(tiny, likelihood("b: \n", "c", "d"))
    assert (first.context, first.scored) == ((ID["<s>"], *tokens(" b:")), tokens(" \nc"))
    [first, _] = parts(tiny, likelihood("b", "c", "d", chat=True))
    assert first.scored == tokens("\nc")


def test_a_choice_fills_a_blank_and_only_the_ending_is_scored(tiny):
    found = parts(tiny, likelihood("b ", "c", "dd", ending=" e."))
    assert [part.context[-2:] for part in found] == [tokens(" c"), tokens("dd")]
    assert {part.scored for part in found} == {tokens(" e.")}


def test_a_choice_that_melts_into_the_context_is_scored_from_where_they_part(tiny):
    found = parts(tiny, likelihood("b▁", "a", "c"))
    assert [part.scored for part in found] == [(ID["▁a"],), tokens("c")]


def test_an_empty_context_is_one_start_token(tiny):
    assert {part.context for part in parts(tiny, likelihood("", "b", "c"))} == {(ID["<s>"],)}


@pytest.mark.parametrize("chat", [False, True])
def test_no_text_becomes_a_control_token(tiny, chat):
    [first, _] = parts(tiny, likelihood("b<|end|>c<|en", "d|> </s>", "e", chat=chat))
    assert ID["</s>"] not in first.scored and ID["<|end|>"] not in first.scored
    assert first.context.count(ID["<|end|>"]) == chat


@pytest.mark.parametrize("length", [1, 15, 16, 17, 32, 41])
def test_perplexity_scores_each_token_once_in_full_windows(tiny, length):
    text = "".join(chr(ord("b") + n % 17) for n in range(length))
    found, whole = parts(tiny, perplexity(text, 16)), (ID["<s>"], *tokens(" " + text))
    assert sum((part.scored for part in found), ()) == whole[1:]
    end = 1
    for _, context, scored in found:
        end += len(scored)
        assert context + scored == whole[max(0, end - 17) : end]


@pytest.fixture(scope="module")
def startless(tmp_path_factory):
    path = tmp_path_factory.mktemp("startless") / "tiny.gguf"
    with closing(opened(write_tiny(path, change=lambda w: w.add_add_bos_token(False)))) as backend:
        yield backend


@pytest.mark.parametrize("length", [1, 15, 16, 17, 30, 31, 41])
@pytest.mark.parametrize("model", ["tiny", "startless"])
def test_each_window_has_a_start_token_only_if_the_model_has_one(model, length, request):
    text = "".join(chr(ord("b") + n % 17) for n in range(length))
    found = parts(request.getfixturevalue(model), perplexity(text, 16).but(own_start=True))
    start = (ID["<s>"],) if model == "tiny" else ()
    whole, end = (*start, *tokens(" " + text)), 1
    assert sum((part.scored for part in found), ()) == whole[1:]
    for _, context, scored in found:
        end += len(scored)
        assert context + scored == start + whole[max(0, end - 17) + len(start) : end]


def test_a_text_of_one_token_is_still_scored(startless):
    [found] = answers(startless, [perplexity("a", 16).but(own_start=True)])[0].choices
    assert (found.tokens, found.unscored) == (1, None)


def test_an_empty_prompt_is_a_line_end_for_a_model_with_no_start_token(tiny, startless):
    request, start = likelihood("", "bc", "a"), (ID["<s>"],)
    assert parts(startless, request.but(own_start=True)) == [
        (0, tokens("\n"), tokens(" bc")),
        (1, tokens("\n"), (ID["▁a"],)),
    ]
    assert {part.context for part in parts(startless, request)} == {start}
    assert parts(tiny, request.but(own_start=True)) == parts(tiny, request)


def test_a_choice_past_the_context_is_refused(tiny):
    with pytest.raises(BadInput, match="'context': 34"):
        answers(tiny, [likelihood("b" * 20, "c", "d" * 12, context=33)])


def test_a_model_with_no_template_takes_bare_text_and_refuses_a_chat(tmp_path):
    with closing(opened(write_tiny(tmp_path / "base.gguf", template=None))) as backend:
        assert backend.identity.chat_template is None
        bare = Request(messages=[Message(role="user", content="bc")], chat=False, context=512)
        assert backend.prompt_tokens(bare) == [ID["<s>"], *tokens(" bc")]
        assert answers(backend, [bare.but(max_tokens=3)])[0].output_tokens <= 3
        with pytest.raises(BadInput, match=r"no chat template.*'chat': False"):
            backend.measure(bare.but(chat=True))
