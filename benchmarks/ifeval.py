"""Our verdicts on IFEval's instructions beside those of lm-eval's scorer.

    python -m benchmarks.ifeval ROWS.jsonl RECORDS.jsonl   a run's own answers
    python -m benchmarks.ifeval ROWS.jsonl RECORDS.jsonl --varied 3

With --varied, each prompt gets that many seeded texts instead: made-up prose and other prompts'
answers, reshaped. The scorer's language detector is random, so it is asked under several seeds, and
a verdict that changes with them is listed apart. To get the scorer:

    pip install --no-deps lm-eval==0.4.13 && pip install nltk langdetect immutabledict packaging
    python -m nltk.downloader punkt_tab
"""

import argparse
import importlib
import importlib.util
import json
import logging
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.core.following import follows, follows_loosely
from harness.core.ngrams import NgramDetector
from harness.kinds.instruction_cases import standard_instructions
from harness.suite.language_tables import published_tables

Row = dict[str, Any]
SEEDS = 5
_BY_CHANCE = ("response_language", "english_capital", "english_lowercase", "letter_frequency")
_SENTENCES = [
    "Dr. Okafor left the U.S. in May.",
    "It cost $3.50, or so we thought...",
    "Who would KNOW that?",
    'She said, "Mind the gap!"',
    "I'm sure it ISN'T a well-known fact.",
    "See part 2. It has more.",
    "The train leaves at 9 a.m. on weekdays.",
    "We met J. Alvarez (a baker) by the river.",
    "Bring fruit, e.g. figs.",
    "Send it to [name] at [address].",
    "This is *very* **important** now.",
    "My answer is maybe.",
    "NASA and the EU agree: it's fine.",
    "What a day! 🎉",
    "Café prices rose 4%.",
]
_OPENINGS = ("", "", "", "* ", "- ", "1. ", "## ", "Section 2\n", "SECTION 1: ", "P.S. ", "P.P.S ")
_GAPS = (" ", " ", "\n", "\n\n", "\n\n", "\n***\n", "\n\n******\n\n", "\r\n")


def reference() -> ModuleType:
    """The scorer alone: lm-eval's packages would import PyTorch's kin on the way to it."""
    found = importlib.util.find_spec("lm_eval")
    if found is None or found.origin is None:
        sys.exit("lm-eval is not installed. The top of this script says how to get its scorer.")
    root = Path(found.origin).parent
    for name, folder in (("lm_eval", root), ("lm_eval.tasks", root / "tasks")):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    logging.disable(logging.ERROR)
    return importlib.import_module("lm_eval.tasks.ifeval.utils")


def their_verdicts(scorer: ModuleType, row: Row, index: int, text: str) -> set[tuple[bool, bool]]:
    """Strict and loose, of one instruction, under each seed."""
    name, found = row["instruction_id_list"][index], set()
    alone = row | {"instruction_id_list": [name], "kwargs": [row["kwargs"][index]]}
    for seed in range(SEEDS if name.endswith(_BY_CHANCE) else 1):
        random.seed(seed)
        importlib.import_module("langdetect").DetectorFactory.seed = seed
        result = scorer.process_results(alone, [text])
        found.add((result["prompt_level_strict_acc"], result["prompt_level_loose_acc"]))
    return found


def varied_text(row: Row, answers: list[str], draw: random.Random) -> str:
    given = [value for each in row["kwargs"] for value in each.values()]
    words = [w for v in given for w in (v if isinstance(v, list) else [v]) if isinstance(w, str)]
    text = draw.choice(answers)
    if draw.random() < 0.6:
        pieces = draw.choices([*_SENTENCES, *words], k=draw.choice((2, 3, 5, 8, 20, 60)))
        text = "".join(draw.choice(_OPENINGS) + each + draw.choice(_GAPS) for each in pieces)
    shapes = [
        *(text, text, text.upper(), text.lower(), text.replace(",", ""), f'"{text.strip()}"'),
        *(f"Sure, here it is:\n{text}\nAnything else?", f"<<A Title>>\n\n{text}"),
        f"```json\n{json.dumps({'text': text})}\n```",
        *(f"{word} {text} {word}" for word in words[:2]),
    ]
    return draw.choice(shapes)


def pairs(rows: list[Row], answers: dict[str, str], varied: int) -> Iterator[tuple[Row, str]]:
    texts = [answers[key] for key in sorted(answers)]
    for row in rows:
        if not varied and str(row["key"]) in answers:
            yield row, answers[str(row["key"])]
        for n in range(varied):
            yield row, varied_text(row, texts, random.Random(f"{row['key']} {n}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("records", type=Path)
    parser.add_argument("--varied", type=int, default=0)
    options, scorer = parser.parse_args(), reference()
    rows, records = (
        list(map(json.loads, path.read_bytes().splitlines()))
        for path in (options.rows, options.records)
    )
    answers = {record["case"]: record["generation"]["text"] for record in records}
    counts, detect = Counter[str](), NgramDetector(published_tables(download=True))
    for row, text in pairs(rows, answers, options.varied):
        named = zip(row["instruction_id_list"], row["kwargs"], strict=True)
        asked = standard_instructions([{"name": n, "arguments": a} for n, a in named])
        counts["texts"] += 1
        for index, each in enumerate(asked):
            ours = follows(text, each, detect), follows_loosely(text, each, detect)
            theirs = their_verdicts(scorer, row, index, text)
            how = "random there" if len(theirs) > 1 else "same" if ours in theirs else "different"
            counts.update({"instructions": 1, "followed": ours[0], how: 1})
            if how != "same":
                print(f"{how}: {row['key']} {each} ours {ours} theirs {sorted(theirs)}")
                print(f"    {text[:200]!r}")
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
