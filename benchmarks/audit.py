"""Put honest runs, and forgeries made of them, to the audit.

Run it from the repository's root as `python -m benchmarks.audit RUNS...`.

The audit's bounds were set from runs of SmolLM2 at 135M, 360M and 1.7B, which llama.cpp's
arithmetic wrote with AVX2, and which were fed back on a Xeon with AVX-512. The last column is for a
forger who also recomputes the log-probabilities.

| answers from | largest gap | drift | audits that fail | recomputed |
|---|--:|--:|--:|--:|
| the same weights, in process | up to 0.20 | up to 0.045 | 0 of 9 | |
| the same, on Ollama and llama-server | up to 0.04 | | 0 of 2 | |
| another model | 2.05 to 5.53 | 0.24 to 0.52 | 10 of 10 | 10 of 10 |
| another level of 360M | 0 to 1.73 | 0.007 to 0.079 | 11 of 12 | 7 of 12 |
| three answers passed round among the cases | | | 130 of 131 | 102 of 103 |
"""

import random
import shelve
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import click

from harness.backends import open_backend
from harness.base.generation import Arithmetic, Generation, Identity, Request, RuntimeOptions
from harness.core.digest import digest_of
from harness.run.folder import Run, find_runs
from harness.run.record import Record
from harness.verify.rounding import Audit, audit
from harness.weights import ModelSpec, cached_models

SHUFFLES = 2  # each gives 8 swaps among 24 cases
FIGURES = ("largest_gap", "total_gap", "tolerance", "drift", "drift_tolerance")

Answers = Sequence[tuple[Request, Generation]]


class Judge:
    """Feeds each distinct answer back once, however many forgeries hold it."""

    def __init__(
        self, model: str, arithmetic: Arithmetic | None, kept: MutableMapping, threads: int = 0
    ) -> None:
        self._model, self._arithmetic, self._kept = model, arithmetic, kept
        self._options = RuntimeOptions(arithmetic=arithmetic, threads=threads or None)

    def retrace(self, answers: Answers, writer: Identity) -> list[Generation]:
        setting = [self._model, self._arithmetic, writer.arithmetic]
        keys = [digest_of([*setting, r.plain(), g.tokens, g.text]) for r, g in answers]
        if new := {k: one for k, one in zip(keys, answers, strict=True) if k not in self._kept}:
            with closing(open_backend(ModelSpec.parse(self._model), self._options)) as backend:
                found = backend.retrace(list(new.values()), writer)
            self._kept.update(zip(new, (generation.plain() for generation in found), strict=True))
        return [Generation(**self._kept[key]) for key in keys]


def with_answer(record: Record, other: Record) -> Record:
    prompt = record.generation.model_dump(include={"prompt_tokens", "prompt_digest"})
    return record.but(generation=other.generation.but(**prompt))


def swaps(records: list[Record]) -> Iterator[list[Record]]:
    """The run, with three different answers passed round among their cases."""
    draw = random.Random(0)
    for _ in range(SHUFFLES):
        left = draw.sample(range(len(records)), len(records))
        while len(three := list({records[n].generation.text: n for n in left}.values())[:3]) == 3:
            left = [n for n in left if n not in three]
            given = dict(zip(three, three[1:] + three[:1], strict=True))
            yield [with_answer(r, records[given.get(n, n)]) for n, r in enumerate(records)]


def trials(run: Run, runs: list[Run]) -> Iterator[tuple[str, list[list[Record]]]]:
    identity, records = run.info.identity, sorted(run.records(), key=lambda record: record.name)
    yield "the same", [records]
    if len(records) < 24 or any(record.earlier for record in records):
        return
    for other in runs:
        theirs = other.info.identity
        alike = (other.info.manifest, theirs.runtime) == (run.info.manifest, identity.runtime)
        if alike and theirs.weights != identity.weights:
            answers = sorted(other.records(), key=lambda record: record.name)
            yield _name(theirs), [list(map(with_answer, records, answers))]
    yield "three swapped", list(swaps(records))


def verdicts(run: Run, runs: list[Run], kept: MutableMapping) -> Iterator[list[object]]:
    writer, tried = run.info.identity, list(trials(run, runs))
    judge = partial(Judge, _weights(writer).name, kept=kept)

    def heard(records: list[Record]) -> Audit:
        return audit(writer, lambda arithmetic: nullcontext(judge(arithmetic)), lambda: records)

    def recomputed(records: list[Record]) -> list[Record]:
        found = judge("llama.cpp").retrace([(r.request, r.generation) for r in records], writer)
        return [
            record.but(generation=record.generation.but(logprobs=generation.logprobs))
            for record, generation in zip(records, found, strict=True)
        ]

    # All at once, so that each prompt is read once.
    turns = [t for _, forgeries in tried for one in forgeries for r in one for t in r.turns]
    for arithmetic in (None, "llama.cpp"):
        judge(arithmetic).retrace([(turn.request, turn.generation) for turn in turns], writer)
    for source, forgeries in tried:
        audits = [heard(records) for records in forgeries]
        careful = writer.arithmetic and source != "the same"
        again = [heard(recomputed(records)) for records in forgeries] if careful else []
        figures = audits[0].figures() if len(audits) == 1 else {}
        shown = [f"{figures[k]:.3f}" if k in figures else "" for k in FIGURES]
        yield [run.info.suite, _name(writer), source, *shown, _failed(audits), _failed(again)]


def _failed(audits: list[Audit]) -> str:
    return f"{sum(any(one.findings()) for one in audits)} of {len(audits)}" if audits else ""


def _weights(identity: Identity):
    return next(weights for weights in cached_models() if weights.digest == identity.weights)


def _name(identity: Identity) -> str:
    name = _weights(identity).name.rpartition("/")[2]
    return name if identity.arithmetic else f"{name} on {identity.runtime}"


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--keep", required=True, help="A file for what was fed back, which is not repeated.")
def main(folders, keep):
    runs = [Run(path) for folder in folders for path in find_runs(folder)]
    columns = ["suite", "weights", "answers from", *FIGURES, "failed", "if recomputed"]
    click.echo(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    with shelve.open(keep) as kept:
        for run in runs:
            for row in verdicts(run, runs, kept):
                click.echo(f"| {' | '.join(map(str, row))} |")


if __name__ == "__main__":
    main()
