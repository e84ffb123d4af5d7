"""What is found out once about a model on a machine, and kept in the cache folder."""

import contextlib
import random
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from harness import __version__
from harness.backends.llama.arithmetic.portable import Attention, Kernels
from harness.backends.llama.binding.context import Context, Uncovered
from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.plan import Schedule, Traits
from harness.backends.llama.schedule.shapes import GRAINS, LONGEST_STEP, SEQUENCES, Logits, TokenRun
from harness.base import documents
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import CacheType
from harness.core.digest import digest_of
from harness.core.strict_json import brief
from harness.native.pin import VERSION
from harness.weights import cache_folder

Remembered = TypeVar("Remembered", bound=documents.Model)

# Where in llama.cpp a message comes from.
_PLACE = re.compile(r"^(\S*/|\w+: |error loading model[\w ]*: )+")

# Two sound kernels round differently, and quantized layers amplify that. A fault gives about 1.
# They are compared only with an f16 cache: with a coarse one, sound kernels can lie as far apart.
_MOST_DISAGREEMENT = 0.25  # between their logits, in standard deviations of a row
_MOST_PORTABLE_DISAGREEMENT = 0.5  # every product differs, and experts may be chosen otherwise


class Exactness(documents.Model):
    grain: int | None  # None: a token's logits depend on its batch


class Portability(documents.Model):
    obstacle: str | None  # why portable arithmetic cannot serve the model


def remembered(kind: type[Remembered], key: Any, find: Callable[[], Remembered]) -> Remembered:
    """`find()`, or what it gave for this `key` before. A cache that fails only costs time."""
    name = digest_of([kind.__name__, __version__, key])[-32:]
    path = cache_folder() / "engine" / f"{name}.json"
    with contextlib.suppress(OSError, ValueError):
        return kind.model_validate_json(path.read_bytes())
    result = find()
    with contextlib.suppress(OSError):
        documents.write_json(path, result.model_dump())
    return result


def try_loading(path: Path) -> Traits:
    """Load the file in another process, which llama.cpp is free to abort."""
    # -P keeps the working folder, which may be someone else's suite, off the import path.
    command = [sys.executable, "-P", "-m", "harness.backends.llama.binding.trial", str(path)]
    trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if trial.returncode == 0:
        return Traits.model_validate_json(trial.stdout.splitlines()[-1])
    if trial.returncode == -9:
        raise InfrastructureError(f"The system ran out of memory while loading {path}.")
    lines = trial.stderr.decode(errors="replace").replace(str(path), path.name).splitlines()
    reasons = [line for line in lines if "error" in line.lower() or "ASSERT" in line] or lines
    reason = _PLACE.sub("", reasons[0]) if reasons else f"status {trial.returncode}"
    advice = "The file is damaged, or is not a text model. Download or convert it again."
    if re.search("unknown|unsupported|not supported", reason):
        advice = (
            f"The file is newer than this llama.cpp (llama-cpp-python {VERSION}), or was made for "
            "another runtime. Run it on a server that knows it, as openai:NAME or ollama:NAME."
        )
    raise BadInput(f"llama.cpp cannot run {path} ({brief(reason, 200)}). {advice}")


def self_test(
    model: LlamaModel, threads: int, attention: Attention | None, cache_type: CacheType
) -> Exactness:
    """Of llama.cpp's arithmetic. With `attention`, logits must also be close to those without."""
    context = Context(model, 256, SEQUENCES, threads, attention, cache_type=cache_type)
    with contextlib.closing(context):
        expected = _plainly(model, context)
        compared = attention and cache_type == "f16"
        if compared and not _gap(_by_llama_cpp(model, threads), expected) <= _MOST_DISAGREEMENT:
            return Exactness(grain=None)
        return Exactness(grain=_grain(model, context, threads, expected, tiled=not attention))


def portable_self_test(
    model: LlamaModel, threads: int, kernels: Kernels, schedule: Schedule, cache_type: CacheType
) -> Portability:
    """The definition must cover the model's graph, and compute the function that llama.cpp does."""
    sequences = {Schedule.PLAIN: 1, Schedule.FORKING: 2, Schedule.BATCHED: SEQUENCES}[schedule]
    # Before the kernels rearrange the weights.
    theirs = _by_llama_cpp(model, threads, sequences) if cache_type == "f16" else None
    context = Context(model, 256, sequences, threads, kernels, 8, cache_type=cache_type)
    with contextlib.closing(context):
        try:
            ours = _plainly(model, context)
            if not np.isfinite(ours if theirs is None else theirs).all():
                return Portability(obstacle="the model computes logits that are not numbers")
            if theirs is not None and not _gap(theirs, ours) <= _MOST_PORTABLE_DISAGREEMENT:
                return Portability(obstacle="its logits for this model lie far from llama.cpp's")
            if schedule is not Schedule.PLAIN and not (
                _forks_exactly(model, context, threads, ours)
                if schedule is Schedule.FORKING
                else _grain(model, context, threads, ours, tiled=False) == 1
            ):
                return Portability(obstacle="its logits for this model depend on the batch")
        except Uncovered as error:
            return Portability(obstacle=error.args[0])
    return Portability(obstacle=None)


def _text(model: LlamaModel) -> tuple[list[int], list[int]]:
    """A prompt of 96 tokens, and an answer of 8."""
    tokens = random.Random(0).choices(range(model.vocabulary_size), k=104)
    return tokens[:96], tokens[96:]


def _plainly(model: LlamaModel, context: Context) -> Logits:
    prompt, answer = _text(model)
    context.read(TokenRun(0, 0, prompt))
    return context.step([TokenRun(0, 96, answer)]).copy()


def _by_llama_cpp(model: LlamaModel, threads: int, sequences: int = SEQUENCES) -> Logits:
    with contextlib.closing(Context(model, 256, sequences, threads, outputs=8)) as context:
        return _plainly(model, context)


def _gap(theirs: Logits, ours: Logits) -> float:
    spread = float(ours.std(axis=1).mean())
    return float(np.median((theirs - ours).std(axis=1))) / (spread or 1)


def _forks_exactly(model: LlamaModel, context: Context, threads: int, expected: Logits) -> bool:
    """On other threads, from a fork, and one token a step beside a stranger's."""
    prompt, answer = _text(model)
    context.clear()
    context.use_threads(threads - 1 or 2)
    context.read(TokenRun(0, 0, prompt[:33]))
    context.share(0, 1, 0)
    context.read(TokenRun(0, 33, answer))
    context.read(TokenRun(1, 33, prompt[33:]))
    steps = ([TokenRun(0, 41 + n, [prompt[n]]), TokenRun(1, 96 + n, [answer[n]])] for n in range(8))
    return np.array_equal([context.step(runs)[1].copy() for runs in steps], expected)


def _grain(
    model: LlamaModel, context: Context, threads: int, expected: Logits, tiled: bool
) -> int | None:
    """The least multiple of rows at which logits stay `expected` when all else differs."""
    prompt, answer = _text(model)
    other = [*prompt, *answer][::-1]

    # Other threads, another cut, a shared prefix, and a stranger's cells in the middle.
    context.clear()
    context.use_threads(threads - 1 or 2)
    context.read(TokenRun(0, 0, prompt[:32] + other[:32]))
    context.share(0, 1, 0, 32)
    context.drop(0, 51)
    for start, end in ((32, 96),) if tiled else ((32, 40), (40, 96)):
        context.read(TokenRun(1, start, prompt[start:end]))

    def agrees(start: int, rows: int, company: int = 0) -> bool:
        context.drop(0, 51)
        context.drop(1, 96 + start)
        runs = [
            TokenRun(0, 51, other[:company]),
            TokenRun(1, 96 + start, answer[start : start + rows]),
        ]
        return np.array_equal(context.step(runs)[company:], expected[start : start + rows])

    if agrees(0, 8, company=LONGEST_STEP - 8):
        for grain in GRAINS:
            alone = all(agrees(start, grain) for start in range(0, 8, grain))
            if alone and agrees(0, 8, company=8 - grain):
                return grain
    return None
