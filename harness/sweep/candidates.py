"""From the models that a sweep is given to the files or served models that are its levels."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.base.errors import BadInput
from harness.sweep.document import LONGEST_LABEL
from harness.weights import ModelSpec
from harness.weights.checkpoint import INDEX, SINGLE
from harness.weights.collections import files_in, repository_of
from harness.weights.hub import level_in

DEFAULT_LEVELS = ("F16", "Q8_0", "Q4_K_M")

_LABELLED = re.compile(r"([^=:/\\]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Candidate:
    spec: ModelSpec
    label: str | None = None
    listed: bool = False  # it was found in a folder or a repository, and not named itself


def candidate(text: str) -> Candidate:
    """MODEL or LABEL=MODEL. A path that exists is a path, whatever signs it has."""
    parts, spec = _LABELLED.fullmatch(text), ModelSpec.parse(text)
    if not parts or os.path.exists(spec.name):
        return Candidate(spec)
    if not 0 < len(label := parts[1].strip()) <= LONGEST_LABEL:
        raise BadInput(f"Give {parts[2]} a label of 1 to {LONGEST_LABEL} characters, or none.")
    return Candidate(ModelSpec.parse(parts[2]), label)


def expanded(
    given: Sequence[Candidate],
    levels: Sequence[str] | None,
    commits: Mapping[str, str | None],
    *,
    enough: bool,
) -> list[Candidate]:
    """One source at several `levels`; and for a folder or a repository, its GGUFs.

    With `enough`, one ready level makes a sweep: it has several cache types, or joins others.
    """
    alone = len(given) == 1
    if alone and not (given[0].spec.is_source or enough):
        raise BadInput(
            f"{given[0].spec} is one ready level and cannot be quantized here. Name each level as "
            "a model, as in `models=['ollama:qwen3:4b-fp16', 'ollama:qwen3:4b-q4_K_M']`."
        )
    several = [_is_collection(each.spec) or (alone and each.spec.is_source) for each in given]
    if levels is not None and not any(several):
        raise BadInput(
            "`levels=` makes levels of one model, or picks them from folders and repositories. "
            "Give one of those, or leave `levels=` out."
        )
    found = []
    for each, has_several in zip(given, several, strict=True):
        spec = replace(each.spec, commit=commits.get(each.spec.name))
        if has_several and (levels is not None or _is_collection(spec) or not enough):
            found += _levels_of(replace(each, spec=spec), levels, alone=alone)
        else:
            found.append(replace(each, spec=spec))
    return _told_apart(found)


def _is_collection(spec: ModelSpec) -> bool:
    return not spec.level and (spec.scheme == "hf" or _folder(spec) is not None)


def _folder(spec: ModelSpec) -> Path | None:
    path = Path(os.path.expanduser(spec.name))
    return path if not spec.scheme and path.is_dir() else None


def _levels_of(source: Candidate, levels: Sequence[str] | None, *, alone: bool) -> list[Candidate]:
    spec, folder, ready = source.spec, _folder(source.spec), {}
    convertible = True
    if folder and not spec.level:
        convertible = (folder / SINGLE).exists() or (folder / INDEX).exists()
        if levels is None or not convertible:
            ready = {ModelSpec(None, str(p)): word for p, word in files_in(folder, levels).items()}
    elif spec.scheme == "hf" and not spec.level and levels is None:
        words = repository_of(spec).spellings().values()
        ready = {replace(spec, level=word): word for word in words}
    if alone and convertible and len(ready) == 1:  # it is a source, such as an F16 file
        ready = {}
    # Beside other publishers' files, a checkpoint is their reference.
    asked = (DEFAULT_LEVELS if alone else DEFAULT_LEVELS[:1]) if levels is None else levels
    found = ready or {replace(spec, level=level): level for level in asked}
    return [
        Candidate(
            each, source.label and f"{source.label} {word[-LONGEST_LABEL + 1 :]}", bool(ready)
        )
        for each, word in found.items()
    ]


def _told_apart(found: list[Candidate]) -> list[Candidate]:
    """Files of one name are labelled by their folders, which is where publishers differ."""
    if twice := [name for name, n in Counter(c.label for c in found).items() if name and n > 1]:
        raise BadInput(f"Two levels are labelled {twice[0]}. Give each a label of its own.")
    local = [each for each in found if not (each.label or each.spec.scheme)]
    uses, labels = Counter(each.spec.shown for each in local), {}
    for each in (each for each in local if uses[each.spec.shown] > 1):
        path = Path(os.path.abspath(os.path.expanduser(each.spec.name)))
        if path.parent != Path.home():  # a person's name is not for publishing
            word = each.spec.level or level_in(path.name) or ""
            labels[each] = f"{path.parent.name} {word}".strip()[:LONGEST_LABEL]
    taken = Counter([*labels.values(), *(each.label for each in found)])
    return [
        replace(each, label=labels[each]) if labels.get(each) and taken[labels[each]] == 1 else each
        for each in found
    ]
