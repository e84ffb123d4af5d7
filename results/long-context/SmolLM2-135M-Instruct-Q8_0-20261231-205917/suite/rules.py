"""Generate diaries with facts at set depths, and read each answer back out of the text."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

LABELS = ("another_lockers_code", "invented_code")
QUESTION = "\n\nWhat is the code of the "

COLOURS = "red blue green white black brown yellow orange purple silver".split()  # noqa: SIM905
ANIMALS = "fox owl bear wolf deer frog horse tiger whale eagle".split()  # noqa: SIM905
FIRST = "Anna Ben Clara David Emma Frank Grace Henry Julia Mark".split()  # noqa: SIM905
LAST = "Adams Baker Clark Davis Evans Fisher Hall King Lewis Moore".split()  # noqa: SIM905
# A line of filler takes one of each. Nearly every word is one token, whatever the tokenizer.
FILLER = (
    "In the morning|At noon|After lunch|Before the match|Late at night|On Monday|On Friday",
    "the coach|a visitor|the cook|two students|the manager|our neighbor|a new member|the driver",
    "cleaned|painted|moved|checked|repaired|counted|ordered|carried|found|measured",
    "the old|the new|the small|the heavy|some wet|some broken|the spare|several",
    "chairs|nets|towels|lamps|boxes|flags|ropes|tables|boats|signs|shoes",
    "near the pool|in the hall|behind the office|by the gate|on the roof|beside the track",
)
LOCKER_TOKENS = 50  # of its two facts, with as much filler
OTHER_TOKENS = 256  # instructions, question, chat template and answer
MOST_DECOYS, LONGEST = 80, 1_000_000


def configure(params: Json) -> Json:
    if not _distinct(params["depths"], 0, 100):
        raise ValueError("depths must be different percentages, such as 0,50,100.")
    if not 0 <= params["decoys"] <= MOST_DECOYS:
        raise ValueError(f"decoys is a number of other lockers, from 0 to {MOST_DECOYS}.")
    if not _distinct(params["lengths"], least := LOCKER_TOKENS * (2 + params["decoys"]), LONGEST):
        raise ValueError(
            f"lengths must be different numbers of tokens from {least} (with these decoys) to "
            f"{LONGEST}, such as 4000,16000."
        )
    if params["seeds"] < 1:
        raise ValueError("seeds is the number of diaries of each length and depth: at least 1.")
    needed = max(params["lengths"]) * 9 // 8 + OTHER_TOKENS
    return {"settings": {"context": needed + -needed % 256}}


def generate(params: Json) -> Iterator[Json]:
    """A pair of questions on each diary. Both begin with it, so the engine reads it once."""
    seeds = range(1, params["seeds"] + 1)
    for length, depth, seed in product(params["lengths"], params["depths"], seeds):
        name = f"length-{length}-depth-{depth}-seed-{seed}"
        lockers = [" ".join(pair) for pair in _shuffled(product(COLOURS, ANIMALS), name)]
        people = [" ".join(pair) for pair in _shuffled(product(FIRST, LAST), name)]
        # Each has a hundred of its own, so no two are equal.
        codes = [100 * n + _draw(name, n) % 100 for n in _shuffled(range(10, 100), name, "code")]
        facts = []
        for n in range(2 + params["decoys"]):
            place = depth if n < 2 else _draw(name, "decoy", n) % 101
            facts.append((place, f"The code of the {lockers[n]} locker is {codes[n]}."))
            facts.append(((place + 50) % 100, f"{people[n]} uses the {lockers[n]} locker."))
        diary = _diary(name, length, facts)
        asked = {"find": f"{lockers[0]} locker", "combine": f"locker that {people[1]} uses"}
        for (family, locker), code in zip(asked.items(), codes, strict=False):
            yield {
                "id": f"{name}-{family}",
                "input": f"{diary}{QUESTION}{locker}?",
                "expected": {"code": code},
                "pair": name,
                "family": family,
                "meta": {"length": length, "depth": depth},
            }


def expected(case: Json) -> Json:
    diary, _, question = case["input"].rpartition(QUESTION)
    locker = question.removesuffix(" locker?")
    if asked := re.fullmatch(r"locker that (.+) uses\?", question):
        locker = dict(re.findall(r"(?m)^(.+) uses the (.+) locker\.$", diary))[asked[1]]
    return {"code": _codes(diary)[locker]}


def assess(case: Json, answer: Json) -> Json:
    if answer["code"] == case["expected"]["code"]:
        return {}
    known = answer["code"] in _codes(case["input"]).values()
    return {"labels": ["another_lockers_code" if known else "invented_code"]}


def _codes(diary: str) -> dict[str, int]:
    found = re.findall(r"(?m)^The code of the (.+) locker is (\d+)\.$", diary)
    return {locker: int(code) for locker, code in found}


def _diary(name: str, length: int, facts: list[tuple[int, str]]) -> str:
    lines: list[str] = []
    room = length - sum(_tokens(fact) for _, fact in facts)
    while room > 6:  # half a line
        parts = (part.split("|") for part in FILLER)
        words = (each[_draw(name, len(lines), n) % len(each)] for n, each in enumerate(parts))
        lines.append(" ".join(words) + ".")
        room -= _tokens(lines[-1])
    placed = [(depth * len(lines) / 100 - 0.5, fact) for depth, fact in _shuffled(facts, name)]
    return "\n".join(line for _, line in sorted([*enumerate(lines), *placed], key=lambda p: p[0]))


def _tokens(line: str) -> int:
    """A word, a digit, the space before a number, a full stop and the line's end are one each."""
    return len(re.findall(r"[A-Za-z]+|\S| (?=\d)", line)) + 1


def _distinct(numbers: list[int], least: int, most: int) -> bool:
    return 0 < len(numbers) == len(set(numbers)) and least <= min(numbers) <= max(numbers) <= most


def _shuffled(items: Iterable[T], *key: object) -> list[T]:
    return sorted(items, key=lambda item: _draw(*key, item))


def _draw(*key: object) -> int:
    # Python promises a stable sequence only for random.random(), not for choice or shuffle.
    return int.from_bytes(hashlib.sha256("/".join(map(str, key)).encode()).digest()[:8], "big")
