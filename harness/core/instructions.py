"""The 25 kinds of instruction of IFEval (Zhou et al., 2023), under their published names.

Each takes a reply and then its arguments. An argument is text, never a pattern, and the time that
a check takes grows only as the reply does.
"""

import json
import re
from collections.abc import Callable
from itertools import accumulate

from harness.core.languages import Detector
from harness.core.prose import capital_words, has_word, lowered, sentence_count, settled, words_in

RELATIONS = ("at least", "less than")

_VERDICTS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}
_JSON_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_JSON_DEPTH = 200  # far below the depth at which any Python's parser gives up


def _within(count: int, relation: str, bound: int) -> bool:
    return count >= bound if relation == "at least" else count < bound


def _has_keywords(text: str, keywords: list[str]) -> bool:
    """Has each of them, in any case, even within a word."""
    lower = lowered(text)
    return all(lowered(keyword) in lower for keyword in keywords)


def _keyword_count(text: str, keyword: str, relation: str, frequency: int) -> bool:
    """Has the keyword so often, in any case, even within a word."""
    return _within(lowered(text).count(lowered(keyword)), relation, frequency)


def _avoids(text: str, forbidden_words: list[str]) -> bool:
    """Has none of them as a whole word, in any case."""
    lower = lowered(text)
    return not any(has_word(lower, lowered(word)) for word in forbidden_words)


def _letter_count(text: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    """Has that character so often."""
    return _keyword_count(text, letter, let_relation, let_frequency)


def _in_language(text: str, language: str, *, detect: Detector) -> bool:
    """Is mostly in the language with that code, such as `de`. A few words may not tell."""
    return language in detect(text)


def _sentences(text: str, relation: str, num_sentences: int) -> bool:
    """Has so many sentences. A line break ends none, and a list's `1.` is one."""
    return _within(sentence_count(text), relation, num_sentences)


def _word_count(text: str, relation: str, num_words: int) -> bool:
    """Has so many runs of letters and digits. `It's` is two."""
    return _within(len(words_in(text)), relation, num_words)


def divided(text: str, divider: str) -> list[str]:
    """The parts between dividers; none at all if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def _paragraphs(text: str, num_paragraphs: int) -> bool:
    """Has exactly so many parts between `***`."""
    return len(divided(text, "***")) == num_paragraphs


def opening(text: str, nth_paragraph: int) -> tuple[int, str | None]:
    """How many paragraphs there are, and the first word of that one, if it is there."""
    parts = [part.strip() for part in text.split("\n\n")]
    if not any(parts[nth_paragraph - 1 : nth_paragraph]):
        return sum(map(bool, parts)), None
    word = parts[nth_paragraph - 1].split()[0].lstrip("'").lstrip('"')
    return sum(map(bool, parts)), re.split("[.,?!'\"]", word)[0]


def _paragraph_opens(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    """Has so many paragraphs between empty lines, and the nth opens with that word."""
    count, word = opening(text, nth_paragraph)
    return count == num_paragraphs and word is not None and lowered(word) == lowered(first_word)


def placeholder_count(text: str) -> int:
    return re.findall(r"\[[^\]\n]*+(\]?)", text).count("]")


def _placeholders(text: str, num_placeholders: int) -> bool:
    """Has at least so many `[placeholders]`."""
    return placeholder_count(text) >= num_placeholders


def _postscript(text: str, postscript_marker: str) -> bool:
    """Has that marker, such as `P.S.`."""
    pattern = _POSTSCRIPTS.get(postscript_marker) or re.escape(lowered(postscript_marker))
    return re.search(pattern, lowered(text)) is not None


def bullet_count(text: str) -> int:
    starts = (re.findall(rf"(?m)^[^\S\n]*+{mark}.*", text) for mark in (r"\*[^*]", "-"))
    return sum(map(len, starts))


def _bullets(text: str, num_bullets: int) -> bool:
    """Has exactly so many lines that open with `-` or a single `*`."""
    return bullet_count(text) == num_bullets


def _gives_verdict(text: str) -> bool:
    """Has `My answer is yes.`, or the same with `no` or `maybe`."""
    return any(verdict in text for verdict in _VERDICTS)


def highlight_count(text: str) -> int:
    spans = (re.findall(rf"{stars}([^\n*]*+){stars}", text) for stars in (r"\*", r"\*\*"))
    return sum(bool(span.strip()) for found in spans for span in found)


def _highlights(text: str, num_highlights: int) -> bool:
    """Has at least so many `*highlights*`."""
    return highlight_count(text) >= num_highlights


def section_count(text: str, heading: str) -> int:
    return len(re.findall(re.escape(settled(heading)) + r"\s?\d+", settled(text)))


def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    """Has at least so many headings of that word and a number, such as `Day 1`."""
    return section_count(text, section_spliter) >= num_sections


def unfenced(text: str) -> str:
    return re.sub(r"\A```(?:json|Json|JSON)?", "", text.strip()).removesuffix("```").strip()


def _is_all_json(text: str) -> bool:
    """Is all JSON, in a code fence or not."""
    text = unfenced(text)
    brackets = re.findall(r"[\[\]{}]", _JSON_TEXT.sub("", text))
    if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > _JSON_DEPTH:
        return False
    try:
        json.loads(text, parse_int=str, parse_constant=int)  # int() refuses NaN and Infinity
    except ValueError:
        return False
    return True


def _has_title(text: str) -> bool:
    """Has a `<<title>>`."""
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


def _two_responses(text: str) -> bool:
    """Is two different texts with `******` between them."""
    parts = divided(text, "******")
    return len(parts) == len(set(parts)) == 2


def _repeats(text: str, prompt_to_repeat: str) -> bool:
    """Starts with that text, in any case."""
    return lowered(text.strip()).startswith(lowered(prompt_to_repeat))


def _ends_with(text: str, end_phrase: str) -> bool:
    """Ends with that text, in any case."""
    return lowered(text.strip().strip('"')).endswith(lowered(end_phrase))


def _is_quoted(text: str) -> bool:
    """Is all within double quotes."""
    text = text.strip()
    return len(text) > 1 and text[0] == text[-1] == '"'


def _capitals(text: str, capital_relation: str, capital_frequency: int) -> bool:
    """Has so many words in capitals."""
    return _within(capital_words(text), capital_relation, capital_frequency)


def _upper_english(text: str, *, detect: Detector) -> bool:
    """Is in English, and all in capitals."""
    return settled(text).isupper() and "en" in detect(text)


def _lower_english(text: str, *, detect: Detector) -> bool:
    """Is in English, and all in lower case."""
    return settled(text).islower() and "en" in detect(text)


def _no_comma(text: str) -> bool:
    """Has no comma."""
    return "," not in text


BY_LANGUAGE = (_in_language, _upper_english, _lower_english)  # these take a detector too
INSTRUCTIONS: dict[str, Callable[..., bool]] = {
    "keywords:existence": _has_keywords,
    "keywords:frequency": _keyword_count,
    "keywords:forbidden_words": _avoids,
    "keywords:letter_frequency": _letter_count,
    "language:response_language": _in_language,
    "length_constraints:number_sentences": _sentences,
    "length_constraints:number_words": _word_count,
    "length_constraints:number_paragraphs": _paragraphs,
    "length_constraints:nth_paragraph_first_word": _paragraph_opens,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:constrained_response": _gives_verdict,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:json_format": _is_all_json,
    "detectable_format:title": _has_title,
    "combination:two_responses": _two_responses,
    "combination:repeat_prompt": _repeats,
    "startend:end_checker": _ends_with,
    "startend:quotation": _is_quoted,
    "change_case:capital_word_frequency": _capitals,
    "change_case:english_capital": _upper_english,
    "change_case:english_lowercase": _lower_english,
    "punctuation:no_comma": _no_comma,
}
