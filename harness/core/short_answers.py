"""Does a reply give a quiz's answer, and no other? docs/reference/settings.md has the rule."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from harness.core.answer_words import AnswerWord, answer_words
from harness.core.values import fold

# "near": the rule cannot tell it from a wrong reply, and a reader might accept it.
QuizVerdict = Literal["right", "near", "wrong"]

_QUIZ_REPLY_CHARS = 2000
_ITEM_WORDS = 3  # the most that an item of a list is taken to have
_LINKING_WORDS = re.compile(
    "the|an|and|i|it|its|this|that|there|they|he|she|is|are|was|were|be|has|have|had|do|does|did|"
    "would|of|in|on|at|by|to|for|from|as|with|so|called|named|known|answer|final|correct|think|"
    "believe|sure|course|certainly|well|ok|okay|boxed|text"
)
_DOUBTING_WORDS = re.compile(
    "no|not|never|cannot|neither|nor|or|either|maybe|perhaps|than|except|wrong|incorrect|"
    "nicht|oder|pas|ou|nao|ne|neni|nebo|nie|degil|veya|не|или"
)
_SENTENCE_GAP = re.compile(r"[.!?][\W_]*\s|[\n。।]")
_ITEM_GAP = re.compile(r"[,;/|(、•–—]| - ")


def quiz_verdict(want: str, got: str, question: str, decimal_mark: str) -> QuizVerdict:
    if fold(want) == fold(got):
        return "right"
    answer = answer_words(want, decimal_mark)
    reply = answer_words(got[:_QUIZ_REPLY_CHARS], decimal_mark)
    if not (answer and reply):
        return "right" if not answer and fold(want) == fold(got).removesuffix(".") else "wrong"
    asked = answer_words(question, decimal_mark)
    # A question that has the answer in it may have the wrong ones too.
    asked = [] if _span_of(answer, asked) else asked
    known = {_word_stem(word) for word in asked}
    # To "Which ocean?", `Pacific` is all of `Pacific Ocean`.
    nouns = {_word_stem(word) for word in asked if not word.is_capital}
    telling = [word for word in answer if word.is_number or _word_stem(word) not in nouns]
    if not _span_of(answer, reply) and not all(_word_stem(word) in known for word in telling):
        answer = telling
    verdict = _verdict_on(answer, reply, known)
    if verdict == "wrong" and len(answer) > 1:
        # A surname alone, or a number without its unit.
        part = answer[:1] if answer[0].is_number else answer[-1:]
        return "near" if _verdict_on(part, reply, known) == "right" else "wrong"
    return verdict


def _verdict_on(answer: list[AnswerWord], reply: list[AnswerWord], known: set[str]) -> QuizVerdict:
    """`known` has the stems of the question's words, which any reply may repeat."""
    if not (span := _span_of(answer, reply)):
        return "wrong"
    start, end = span
    stops = [n for n in range(end, len(reply)) if _opens_sentence(reply[n])]
    stop, next_stop, *_ = [*stops, len(reply), len(reply)]
    *earlier, left = _items_of(reply[: start + 1])
    right, *later = _items_of(reply[end - 1 : stop])
    left, right = left[:-1], right[1:]
    later = [item for item in later if item[0].key != "not"]  # "Canberra, not Sydney"
    beside = [word for item in (*earlier, left, right, *later) for word in item]
    following = reply[stop:next_stop]
    # What follows a plain No may well deny something.
    doubted = [*left, *right] if _doubts(answer[0]) else beside
    if any(map(_doubts, doubted)) or any(w.key == "or" for w in beside + following[:1]):
        return "wrong"

    def own(words: list[AnswerWord]) -> list[AnswerWord]:
        return [word for word in words if not (_links(word) or _word_stem(word) in known)]

    short = [item for item in (*earlier, *later, following) if len(item) <= _ITEM_WORDS]
    listed = [item for item in short if any(not _doubts(word) for word in own(item))]
    if len(listed) > 1:
        return "wrong"
    if any(word.is_number for word in answer):
        others = [word for word in own(beside) if word.is_number and word.key != answer[0].key]
        if others and all(word.is_number for word in answer):
            return "wrong"
        if answer[0].is_number:
            rivals = others or any(word.is_number for item in listed for word in own(item))
            return "near" if rivals else "right"
    is_common = len(answer) == 1 and (_doubts(answer[0]) or re.fullmatch("[a-z]", answer[0].key))
    if is_common and own(left + right):  # a letter or a "no" turns up in any sentence
        return "wrong"
    named = [word for word in own(beside) if word.is_capital and word.key != answer[0].key]
    # One more word makes another thing of it: carbon dioxide, sea lion.
    compound = any(len(side) == 1 and own(side) for side in (left, right))
    return "near" if listed or named or compound else "right"


def _span_of(part: list[AnswerWord], words: list[AnswerWord]) -> tuple[int, int] | None:
    """Where it first stands as whole words, however it is divided: `Spider-Man`, `Spiderman`."""
    wanted = _run_together(part)
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            if (so_far := _run_together(words[start:end])) == wanted:
                return start, end
            if not wanted.startswith(so_far):
                break
    return None


def _run_together(words: list[AnswerWord]) -> str:
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(word.key for word in words))


def _items_of(words: list[AnswerWord]) -> Iterator[list[AnswerWord]]:
    cuts = [
        n
        for n, word in enumerate(words)
        if n and (word.key == "and" or _ITEM_GAP.search(word.gap) or _opens_sentence(word))
    ]
    return (words[start:end] for start, end in pairwise([0, *cuts, len(words)]))


def _opens_sentence(word: AnswerWord) -> bool:
    """After a stop, a small letter shows that it ended an abbreviation."""
    goes_on = word.key.islower() and not word.is_capital and "\n" not in word.gap
    return not goes_on and bool(_SENTENCE_GAP.search(word.gap))


def _word_stem(word: AnswerWord) -> str:
    return word.key if word.is_number else word.key.removesuffix("s")[:5]


def _links(word: AnswerWord) -> bool:
    is_ending = word.gap in ("'", "’") and not word.is_capital
    return is_ending or bool(_LINKING_WORDS.fullmatch(word.key))


def _doubts(word: AnswerWord) -> bool:
    return bool(_DOUBTING_WORDS.fullmatch(word.key)) or word.gap + word.key in ("'t", "’t")
