"""Which of the models that a replay is given is each run's. A file is known by its digest."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.api.models import fetched_as, locate
from harness.base.errors import BadInput
from harness.base.generation import Identity
from harness.weights import ModelSpec, resolve_weights
from harness.weights.collections import files_in


class MissingWeights(BadInput):
    def __init__(self, wanted: Sequence[Identity]) -> None:
        files = "; ".join(dict.fromkeys(map(_wanted, wanted)))
        super().__init__(
            f"This machine has not seen the weights of {files}. Get each file from whoever "
            "published the run, and name it or its folder with `model=`."
        )


def _wanted(identity: Identity) -> str:
    size = identity.weights_bytes and f"{identity.weights_bytes:,} bytes"
    source = ModelSpec.parse(identity.model)
    made = source.level and f"made from {source.name}"
    facts = ", ".join(fact for fact in (size, identity.weights, made) if fact)
    return f"{identity.model} ({facts})" if facts else identity.model


class Finder:
    """`wanted` has the identity of every run that is to be replayed."""

    def __init__(self, given: Sequence[ModelSpec], wanted: Sequence[Identity]) -> None:
        self._given = [each for spec in given for each in _within(spec)]
        # With one model on either side, it is the run's, and the replay says if it is not.
        self._plain = len(given) == len({each.weights or each.model for each in wanted}) == 1
        self._plain = self._plain and self._given == list(given)
        self._found: dict[tuple[str, str | None], ModelSpec | None] = {}

    def named(self, identity: Identity) -> ModelSpec | None:
        """The given model that is this one."""
        if (key := (identity.model, identity.weights)) not in self._found:
            self._found[key] = self._search(identity)
        return self._found[key]

    def find(self, identity: Identity) -> ModelSpec:
        """That, or else the model where the run says that it is."""
        if spec := self.named(identity):
            return spec
        if ModelSpec.parse(identity.model).scheme:
            return _for(identity, locate(identity.model, identity.weights))
        with suppress(BadInput):
            if os.path.exists((noted := locate(identity.model, identity.weights)).name):
                return _for(identity, noted)
        raise MissingWeights([identity])

    def lacks(self, identity: Identity) -> bool:
        try:
            self.find(identity)
        except BadInput as error:
            return isinstance(error, MissingWeights)
        return False

    def _search(self, identity: Identity) -> ModelSpec | None:
        recorded = ModelSpec.parse(identity.model)
        if self._plain and (self._given[0].is_served or not recorded.level):
            return _for(identity, self._given[0])
        for spec in self._given:
            if spec.is_served and str(spec) == identity.model:
                return spec
        for spec in (_for(identity, each) for each in self._guesses(recorded)):
            with suppress(BadInput):  # such as a file that no level can be made from
                if identity.weights and resolve_weights(spec).digest == identity.weights:
                    return spec
        return _for(identity, self._given[0]) if self._plain else None

    def _guesses(self, recorded: ModelSpec) -> Iterator[ModelSpec]:
        """Each model as it is; then the recorded level of each, and first of one of its name."""
        local = [spec for spec in self._given if not spec.is_served]
        yield from (spec for spec in local if spec.level or spec.scheme != "hf")
        sources = [spec for spec in local if recorded.level and spec.is_source and not spec.level]
        sources.sort(key=lambda spec: Path(spec.name).name != Path(recorded.name).name)
        yield from (replace(spec, level=recorded.level) for spec in sources)


def _for(identity: Identity, spec: ModelSpec) -> ModelSpec:
    return replace(fetched_as(identity, spec), digest=identity.weights)


def _within(spec: ModelSpec) -> list[ModelSpec]:
    """A folder may be a checkpoint, and may hold GGUFs."""
    if spec.scheme:
        return [spec]
    if not (path := Path(os.path.expanduser(spec.name))).exists():
        raise BadInput(f"There is no model file or folder '{spec.name}'.")
    files = files_in(path) if path.is_dir() and not spec.level else {}
    return [*(ModelSpec(None, str(file)) for file in files), spec]
