"""Which tokens a request scores, and after which.

The cuts are those of lm-eval 0.4.13, but for `own_start`. A model parks its spare attention on the
first token, and predicts badly if that is a control token which it was not trained to find there.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.schedule.scheduler import shared_length
from harness.backends.llama.text.prompt import Prompter
from harness.base.errors import BadInput
from harness.base.generation import Request
from harness.core.digest import digest_text
from harness.core.strict_json import brief

Tokens = tuple[int, ...]


class Passage(NamedTuple):
    """The log-probabilities of `scored` add to the request's score number `slot`."""

    slot: int
    context: Tokens
    scored: Tokens


@dataclass(frozen=True)
class Passages:
    parts: list[Passage]
    digest: str  # of the prompt
    size: int  # the context that the request needs
    is_text: bool = False
    scored_size: dict[str, int] | None = None  # in words and bytes, if it is a part of the text
    unscored: dict[str, int] | None = None  # the same of a first token that is only read

    @property
    def cells(self) -> int:
        """The most cache that one context and its continuations take."""
        if self.parts[-1].slot == 0:
            return self.size + 1
        return max(len(p.context) for p in self.parts) + sum(len(p.scored) for p in self.parts)

    def sample(self, most: int) -> list[Passage]:
        """Parts that a hash picks, with `most` scored tokens in all. Only one is cut short."""
        taken = {}
        for n in sorted(range(len(self.parts)), key=lambda n: digest_text(f"{self.digest} {n}")):
            if most > 0:
                taken[n] = self.parts[n]._replace(scored=self.parts[n].scored[:most])
            most -= len(self.parts[n].scored)
        return [taken[n] for n in sorted(taken)]


def passages_of(request: Request, prompter: Prompter) -> Passages:
    if request.method == "perplexity":
        return _text(request, prompter)
    if not request.choices:
        raise BadInput("method = likelihood needs choices to score.")
    if request.ending is None:
        digest, context, wholes = prompter.continued(request, request.choices)
        cuts = [(context, whole) for whole in wholes]
    else:
        filled = [prompter.continued(_with(request, c), [request.ending]) for c in request.choices]
        digest = digest_text(" ".join(digest for digest, _, _ in filled))
        cuts = [(context, whole) for _, context, (whole,) in filled]
    parts = [_cut(slot, *cut) for slot, cut in enumerate(cuts)]
    for part in parts:
        if not part.scored:
            raise BadInput(f"The choice {brief(request.choices[part.slot])} has no token to score.")
    start = _start(request, prompter)
    parts = [p._replace(context=start) if p.context == (prompter.start,) else p for p in parts]
    return Passages(parts, digest, max(len(part.context) + len(part.scored) for part in parts))


def _start(request: Request, prompter: Prompter) -> Tokens:
    """What stands before a token that must be scored, and has no text before it."""
    if request.own_start and not prompter.model.wants_bos:
        return tuple(prompter.plain_tokens("\n")[-1:])
    return (prompter.start,)


def _text(request: Request, prompter: Prompter) -> Passages:
    text, model, size = request.messages[-1].content, prompter.model, request.context
    tokens, digest = tuple(prompter.plain_tokens(text)), digest_text(text)
    if not tokens:
        raise BadInput("The text has no token to score.")
    if request.half_chunks:
        return _half_chunks(model, tokens, size, digest)
    if request.own_start and not model.wants_bos and len(tokens) > 1:
        first = model.piece(tokens[0])
        if not text.encode().startswith(first):  # SentencePiece adds a space
            first = first.removeprefix(b" ")
        unscored = {"words": len(first.split()), "bytes": len(first)}
        parts, size = list(_windows(tokens, size)), min(len(tokens) - 1, size)
        return Passages(parts, digest, size, is_text=True, unscored=unscored)
    start = _start(request, prompter)
    parts = list(_windows(start + tokens, size, start if request.own_start else ()))
    return Passages(parts, digest, min(len(tokens), size), is_text=True)


def _cut(slot: int, context: Tokens, whole: Tokens) -> Passage:
    """A choice that melts into the context's last token is scored from where the two part."""
    if len(whole) <= len(context):
        context = context[: max(1, shared_length(context, whole))]
    return Passage(slot, context, whole[len(context) :])


def _with(request: Request, choice: str) -> Request:
    *earlier, last = request.messages
    return request.but(messages=[*earlier, last.but(content=last.content + choice)])


def _half_chunks(model: LlamaModel, tokens: Tokens, size: int, digest: str) -> Passages:
    """As llama-perplexity b9222: a start token takes a chunk's first place, and no rest is used."""
    start = (model.bos,) if model.wants_bos else ()
    tokens, first = start + tokens, size // 2 + 1
    if len(tokens) < size:
        raise BadInput(
            f"The text has {len(tokens)} tokens, and half_chunks takes whole chunks of {size}. "
            "Give a longer text, or a smaller context."
        )
    parts, words, length, piece = [], 0, 0, cache(model.piece)
    for end in range(size, len(tokens) + 1, size):
        chunk = start + tokens[end - size + len(start) : end]
        parts.append(Passage(0, chunk[:first], chunk[first:]))
        # A word counts where it begins.
        before, text = piece(chunk[first - 1])[-1:], b"".join(map(piece, chunk[first:]))
        words += len((before + text).split()) - len(before.split())
        length += len(text)
    return Passages(parts, digest, size, True, {"words": max(1, words), "bytes": max(1, length)})


def _windows(tokens: Tokens, size: int, start: Tokens = ()) -> Iterator[Passage]:
    """Every token but the first is scored once, and `start` opens each later window.

    The last window is filled with the text before it.
    """
    yield Passage(0, tokens[:1], tokens[1 : size + 1])
    room = size - len(start)
    for first in range(size + 1, len(tokens), room):
        end = min(first + room, len(tokens))
        yield Passage(0, start + tokens[end - room - 1 : first], tokens[first:end])
