"""What a model is called in a table or a figure: `SmolLM2-135M Q8_0`, or what its author says.

Invariants:
- Two models never share a name, whatever their case or spacing. Equal weights are one model.
- A model has one name on every suite. Its attempts share that, unless they are named apart.
- These names are no format. Whatever is stored or verified keeps the name that it was given.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.analysis.against import computed
from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.run.folder import Run
from harness.weights import ModelSpec

Target = Run | str | Path  # a model by its full or short name, or a run
Given = Mapping[str, Target | Sequence[Target]] | None  # by the name to show

LONGEST_NAME = 100

_LEVEL = re.compile(r"(?i)[-._]((?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]{1,3})*|B?F16|F32))$")
_PACKAGING = re.compile(r"(?i)[-._]gguf$")
_TUNING = re.compile(r"(?i)[-_.](?:instruct|chat|it)(?=[-_ ]|$)")


class _Model(NamedTuple):
    name: str
    weights: str | None
    cache_type: str | None
    quantization: str | None
    arithmetic: str | None = None  # only where it answered one manifest in several


def short_names(runs: Iterable[Run], given: Given = None) -> dict[Run, str]:
    """A run that is named stands for its model, unless another of its runs gets another name."""
    models = _models(list(runs))
    usual = _distinct(list(dict.fromkeys(models.values())), set())
    chosen = _chosen(models, usual, given or {})
    unnamed = dict.fromkeys(model for run, model in models.items() if run not in chosen)
    rest = _distinct(list(unnamed), set(map(_folded, chosen.values())))
    return {run: chosen.get(run) or rest[model] for run, model in models.items()}


def given_names(runs: Iterable[Run], given: Given) -> dict[Run, str]:
    """Those of `short_names` that come from `given`."""
    models = _models(list(runs))
    return _chosen(models, _distinct(list(dict.fromkeys(models.values())), set()), given or {})


def full_name(run: Run) -> str:
    """For the legend of a short name."""
    identity = run.info.identity
    cache = identity.cache_type and f"{identity.cache_type} cache"
    weights = identity.weights and f"weights {_digits(identity.weights, 12)}"
    return ", ".join(filter(None, [identity.model, cache, weights]))


def _models(runs: Sequence[Run]) -> dict[Run, _Model]:
    models, started = {}, defaultdict(set)
    for run in runs:
        own = run.info.identity
        models[run] = model = _Model(own.model, own.weights, own.cache_type, own.quantization)
        if run.info.status != "unavailable":
            started[model.name].add(model)
    arithmetics = defaultdict(set)
    for run, model in models.items():
        if run.info.status != "unavailable":
            arithmetics[model, run.info.manifest].add(computed(run.info.identity))
        elif len(started[model.name]) == 1:  # one that never started has no weights to show
            [models[run]] = started[model.name]
    mixed = {model for (model, _), found in arithmetics.items() if len(found) > 1}
    return {
        run: model._replace(arithmetic=computed(run.info.identity)) if model in mixed else model
        for run, model in models.items()
    }


def _distinct(models: Sequence[_Model], taken: set[str]) -> dict[_Model, str]:
    """Only the names that clash grow longer."""
    longer = {model: _ever_longer(model, number) for number, model in enumerate(models, 1)}
    names = {model: next(longer[model]) for model in models}
    while True:
        users = defaultdict(list)
        for model, name in names.items():
            users[_folded(name)].append(model)
        clashes = [alike for name, alike in users.items() if len(alike) > 1 or name in taken]
        if not clashes:
            return names
        for alike in clashes:
            namesakes = len({model.name for model in alike}) == 1 < len(alike)
            for model in alike:
                if (
                    namesakes
                    and model.weights
                    and not names[model].endswith(_digits(model.weights))
                ):
                    names[model] += f" {_digits(model.weights)}"
                elif not (namesakes and any(other.weights for other in alike)) or model.weights:
                    names[model] = next(longer[model])


def _ever_longer(model: _Model, number: int) -> Iterator[str]:
    spec = ModelSpec.parse(model.name)
    stem, level = model.name, ""
    if spec.scheme or model.weights:  # otherwise someone chose the name, and it stays
        stem, level = spec.name, spec.level
        if not (spec.scheme or model.quantization):
            stem, level = model.name, ""
        stem = _PACKAGING.sub("", stem)
        if found := _LEVEL.search(f"-{stem}"):  # a file may have no other name than its level
            stem, level = stem[: max(0, found.start() - 1)], level or found[1]
        level = _PACKAGING.sub("", level)
        if found := _LEVEL.search(f"-{level}"):  # a repository's file was named
            level = found[1]
        level = level or model.quantization or ""
    owner, _, own = stem.rpartition("/") if spec.scheme else ("", "", stem)
    bare = _TUNING.sub("", own) if spec.scheme or model.weights else own
    marks = [model.cache_type and f"{model.cache_type} cache", model.arithmetic]
    mark = f"({', '.join(filter(None, marks))})" if any(marks) else ""
    for parts in ((bare, level), (own, level), (owner, own, level), (model.name,)):
        yield " ".join(filter(None, [*parts, mark])) or model.name
    name = f"{model.name} {mark}".strip()
    while True:
        yield (name := f"{name} #{number}")


def _chosen(models: dict[Run, _Model], usual: dict[_Model, str], given: Given) -> dict[Run, str]:
    claims: dict[Run, str] = {}
    spellings: dict[str, str] = {}
    for text, targets in (given or {}).items():
        if not 0 < len(name := " ".join(str(text).split())) <= LONGEST_NAME:
            raise BadInput(f"In `names=`, give each a name of 1 to {LONGEST_NAME} characters.")
        name = spellings.setdefault(_folded(name), name)
        for target in [targets] if isinstance(targets, Target) else targets:
            for run in _meant(target, models, usual):
                if claims.setdefault(run, name) != name:
                    raise BadInput(f"{target} is named both {claims[run]} and {name}. Keep one.")
    own: dict[_Model, set[str]] = defaultdict(set)
    for run, name in claims.items():
        own[models[run]].add(name)
    whole = {model: min(names) for model, names in own.items() if len(names) == 1}
    chosen = {run: whole[model] for run, model in models.items() if model in whole} | claims
    first: dict[str, Run] = {}
    for run, name in chosen.items():
        one, other = models[first.setdefault(name, run)], models[run]
        if one != other and not (one.weights and one[1:] == other[1:]):
            raise BadInput(
                f"{name} would stand for two models: {usual[one]} ({full_name(first[name])}) and "
                f"{usual[other]} ({full_name(run)}). Give each a name of its own, as in "
                f"`names={{{name!r}: {usual[one]!r}}}`."
            )
    return chosen


def _meant(target: Target, models: dict[Run, _Model], usual: dict[_Model, str]) -> list[Run]:
    text = str(target.folder if isinstance(target, Run) else target)
    folder = Path(text).resolve() if text and "\0" not in text else None
    by_folder = [run for run in models if run.folder.resolve() == folder]
    if isinstance(target, str):
        by_name = [run for run, model in models.items() if usual[model] == text.strip()]
        spelled = text.strip(), ModelSpec.parse(text).shown  # a run keeps no path
        by_model = [run for run, model in models.items() if model.name in spelled]
        if found := by_name or by_folder or by_model:
            return found
    elif by_folder:
        return by_folder
    hint = suggest(text, sorted(set(usual.values())))
    raise BadInput(f"`names=` has '{text}', which is none of these models or runs ({hint}).")


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _digits(digest: str, length: int = 8) -> str:
    return digest.removeprefix("sha256:")[:length]
