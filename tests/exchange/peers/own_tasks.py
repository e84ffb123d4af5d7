"""Kaggle tasks as people write them by hand, for the `sums` suite. The model's name picks one."""

from dataclasses import dataclass

import kaggle_benchmarks as kbench
import pandas as pd

INSTRUCTIONS = "Work out the sum, and say if it is even."
SUMS = ["2 + 2", "2 + 3", "7 - 6", "7 - 5", "0 + 0"]


@dataclass
class Answer:
    total: int
    even: bool


@kbench.task(name="row")
def row(llm, text) -> bool:
    return llm.prompt(f"{INSTRUCTIONS}\n\n{text}", schema=Answer).even


@kbench.task(name="table")
def table(llm) -> float:
    data = pd.DataFrame({"text": SUMS})
    return float(len(row.evaluate(llm=[llm], evaluation_data=data, on_failure="continue")))


@kbench.task(name="number")
def number(llm) -> bool:
    kbench.system.send(INSTRUCTIONS)
    return llm.prompt(SUMS[0], schema=int) == 4


kbench.llm.support_structured_outputs = False  # so that the SDK's own parser reads the text
(number if kbench.llm.name == "own-number" else table).run(kbench.llm)
