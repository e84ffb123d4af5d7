"""Find out what each level of a sweep is, before any of them runs."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from harness.base.errors import BadInput
from harness.base.generation import IN_PROCESS, Backend, CacheType, Identity
from harness.core.strict_json import brief
from harness.legacy.quirks import Quirks
from harness.sweep.candidates import Candidate
from harness.sweep.document import key_of
from harness.sweep.naming import level_names
from harness.weights import ModelSpec
from harness.weights.collections import Loan, loans
from harness.weights.header import read_header

log = logging.getLogger(__name__)

# A model, its cache type, and the run whose arithmetic it is to have.
LevelOpener = Callable[
    [ModelSpec, CacheType | None, Identity | None], AbstractContextManager[Backend]
]


@runtime_checkable
class OnDisk(Protocol):
    @property
    def weights_file(self) -> Path: ...


@dataclass(frozen=True)
class Surveyed:
    identity: Identity
    label: str | None = None
    spec: ModelSpec | None = None  # None: only an earlier sweep names it
    loan: Loan | None = None


def survey(
    candidates: Sequence[Candidate],
    cache_types: Sequence[CacheType],
    opener: LevelOpener,
    *,
    fetches: bool,
) -> list[Surveyed]:
    """Each candidate with each cache type. `fetches`: this machine downloads what is missing.

    Every level is opened, so that a mistyped one fails before hours of running. That reads no
    more than a header. A file that must wait for room on the disk is taken at the Hub's word.
    """
    lent = loans([each.spec for each in candidates]) if fetches else {}
    # A repository's levels all come from one commit, whatever is pushed meanwhile.
    commits: dict[str, str | None] = {loan.spec.name: loan.spec.commit for loan in lent.values()}
    found: list[Surveyed] = []
    for each in candidates:
        spec = replace(each.spec, commit=commits.get(each.spec.name, each.spec.commit))
        loan = lent.get(each.spec)
        identity = _identity(spec, loan, cache_types[-1] if cache_types else None, opener)
        commits[spec.name] = identity.commit
        twins = [other for other in found if other.identity.weights == identity.weights]
        if each.listed and twins:
            log.info(f"{identity.model} is left out: it is the same as {twins[0].identity.model}.")
            continue
        for cache_type in cache_types or ["f16"]:
            cached = identity.but(cache_type=None if cache_type == "f16" else cache_type)
            found.append(Surveyed(cached, each.label, replace(spec, commit=identity.commit), loan))
    return found


def with_caches(
    levels: Sequence[Surveyed],
    asked: Sequence[tuple[str, CacheType]],
    opener: LevelOpener,
    locate: Callable[[Identity], ModelSpec],
) -> list[Surveyed]:
    """And once more each level that `asked` names as the tables do, with that cache type."""
    files = list({each.identity.weights or each.identity.model: each for each in levels}.values())
    plain = [each.identity.but(cache_type=None) for each in files]
    names = level_names(plain, [each.label for each in files], Quirks())
    known = {name.casefold(): each for name, each in zip(names, files, strict=True)}
    found = list(levels)
    for name, cache_type in asked:
        if not (level := known.get(name.casefold())):
            raise BadInput(
                f"`cache_type=` names the level {brief(name)}, and there are {', '.join(names)}."
            )
        spec = level.spec or locate(level.identity)
        _identity(spec, level.loan, cache_type, opener)  # it refuses what the model cannot take
        cached = level.identity.but(cache_type=None if cache_type == "f16" else cache_type)
        if key_of(cached) not in (key_of(each.identity) for each in found):
            found.append(replace(level, identity=cached, spec=spec))
    return found


def _identity(
    spec: ModelSpec, loan: Loan | None, cache_type: CacheType | None, opener: LevelOpener
) -> Identity:
    if loan and loan.digest:
        told = Identity(model=loan.name, runtime=IN_PROCESS, weights=loan.digest)
        return told.but(weights_bytes=loan.size_bytes, commit=loan.spec.commit)
    with loan.taken() if loan else nullcontext(), opener(spec, cache_type, None) as backend:
        return backend.identity


def file_facts(backend: Backend) -> dict[str, Any]:
    """A level's fields that its header gives. None of them, if another process has the file."""
    if not isinstance(backend, OnDisk):
        return {}
    header = read_header(backend.weights_file)
    return {
        "imatrix": header.has_imatrix,
        "parameters": header.parameters,
        "tokenizer": header.tokenizer,
    }
