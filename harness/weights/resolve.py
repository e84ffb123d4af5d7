"""Turn each way of naming a model into one GGUF file, doing only the steps that are not cached."""

import logging
import os
import re
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from harness.base.errors import BadInput, HarnessError, InfrastructureError
from harness.base.plugins import BACKENDS
from harness.weights import cache, hub
from harness.weights.cache import Weights, cached, describe, source_folder
from harness.weights.checkpoint import (
    INDEX,
    MORE_TEMPLATES,
    OLDER_DESCRIPTIONS,
    SINGLE,
    descriptions,
    read_object,
    shard_names,
)
from harness.weights.convert import RECIPE, convert, read_config, refuse_adapter
from harness.weights.header import read_header
from harness.weights.importance import Matrix, Measure, matrix_for, place_of
from harness.weights.levels import CALIBRATED, UNQUANTIZED, require_level
from harness.weights.ollama_store import require_stored, stored_weights
from harness.weights.quantize import join_parts, quantize
from harness.weights.spec import ModelSpec

log = logging.getLogger(__name__)

_REPOSITORY = re.compile(r"(?!.*(\.\.|--))\w[\w.-]*/\w[\w.-]*", re.ASCII)
_HUB_ADDRESS = re.compile(r"^(https?://)?(huggingface|hf)\.co/")
_OLLAMA_NAME = re.compile(r"\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_LEVEL = re.compile(r"[\w.-]+", re.ASCII)
_PRECISE = "UNQUANTIZED"  # in place of a level: whichever a repository's others are made from
_FIRST_PART = re.compile(r"(.*)-00001-of-(\d{5})\.gguf")


def _no_engine(source: Weights, text: str) -> Matrix:
    raise BadInput(f"A matrix for {source.name} is computed only when it is opened as a model.")


def resolve_weights(spec: ModelSpec, measure: Measure = _no_engine) -> Weights:
    """The weights that `spec` names. Each slow step is logged before it starts."""
    find = partial(_calibrated, measure=measure) if spec.is_calibrated else _resolve
    # A replay falls back on the former converter, where only that gives its run's weights.
    for former in (False, True) if spec.digest else ():
        with suppress(BadInput):
            if (weights := find(spec, former)).digest == spec.digest:
                return weights
    return find(spec, False)


def check_name(spec: ModelSpec) -> None:
    """Refuse a name that `resolve_weights` would, without fetching or making any weights."""
    path, level = Path(os.path.expanduser(spec.name)), spec.bare_level
    if spec.is_calibrated:
        _require_matrix(spec)
    if spec.scheme == "hf":
        _check_on_hub(replace(spec, level=_PRECISE) if spec.is_calibrated else spec)
    elif spec.scheme == "ollama-store":
        require_stored(spec.name)
    elif os.path.isdir(path):
        _require_folder_level(Path(os.path.abspath(path)), "F16" if spec.is_calibrated else level)
    elif not os.path.isfile(path):
        raise _absent(spec)
    elif level not in ("", read_header(path).quantization) and not spec.is_calibrated:
        require_level(level, spec.shown)


def _check_on_hub(spec: ModelSpec) -> None:
    _require_hub_name(spec)
    head = source_folder(spec.name, spec.name)

    def check(repository: hub.Repository) -> None:
        if (level := spec.level.upper()) == _PRECISE:
            level = _precise_level(repository) or "F16"
        _require_offered(repository, level)

    if known := hub.local(spec.name, head, spec.commit):
        with suppress(BadInput):  # a newer commit may have it
            return check(known)
    with suppress(InfrastructureError):  # the Hub may be back when this model's turn comes
        check(_recorded(spec, head) or hub.open_repository(spec.name, head))


def _require_matrix(spec: ModelSpec) -> Path:
    require_level(spec.bare_level, spec.shown, calibrated=True)
    if not spec.imatrix:
        raise BadInput(f"{spec.shown} needs its matrix, or the text of one. Add `imatrix=FILE`.")
    return spec.imatrix


def _calibrated(spec: ModelSpec, former: bool, measure: Measure) -> Weights:
    """Always made here, even where a repository has a file of that level."""
    level, ending = spec.bare_level, f":{spec.bare_level}{CALIBRATED}"
    given = _require_matrix(spec)
    if spec.scheme is None and os.path.isfile(os.path.expanduser(spec.name)):
        source = _resolve(replace(spec, level=""), former)
        _require_unquantized(source, spec.name, level)
        name = source.name + ending
    else:
        source = _resolve(replace(spec, level=_PRECISE if spec.scheme else "F16"), former)
        name = source.name.rpartition(":")[0] + ending
    digest, text = matrix_for(source, given, measure)
    folder, matrix = source_folder("imatrix", [source.digest, digest]), place_of(digest)
    made = cached(folder, level, name, lambda to: quantize(source, to, level, matrix))
    return replace(made, commit=source.commit, imatrix=digest, calibration=text)


def _require_unquantized(source: Weights, path: str | Path, level: str) -> None:
    if source.quantization not in UNQUANTIZED:
        raise BadInput(
            f"{path} is {source.quantization or 'of an unknown level'}, and quantizing twice loses "
            f"more than {level} does. Start from an F16, BF16 or F32 file."
        )


def _resolve(spec: ModelSpec, former: bool) -> Weights:
    if spec.scheme == "hf":
        return _from_hub(spec, former)
    if spec.scheme == "ollama-store":
        return stored_weights(spec.name, former=former)
    text, level = os.path.expanduser(spec.name), spec.level.upper()
    if os.path.isdir(text):
        return _from_folder(Path(os.path.abspath(text)), level, former)
    if os.path.isfile(text):
        return _from_file(Path(text).absolute(), level)
    raise _absent(spec)


def _absent(spec: ModelSpec) -> BadInput:
    text = os.path.expanduser(spec.name)
    return BadInput(
        f"There is no model file or folder '{text}'. {_meant(spec)}A model is FILE.gguf, "
        "FOLDER:QUANT, hf:ORG/REPO:QUANT, ollama:NAME, ollama-store:NAME or openai:NAME."
    )


def _meant(spec: ModelSpec) -> str:
    """For a name that is spelled as another tool would have it."""
    given, name = str(spec), _HUB_ADDRESS.sub("", spec.name)
    start, _, rest = given.partition(":")
    misspelt = get_close_matches(start.lower(), BACKENDS.names(), 1, cutoff=0.9) if rest else []
    if misspelt:
        meant = f"{misspelt[0]}:{rest}"
    elif ".gguf" in given.lower():
        return ""
    elif _OLLAMA_NAME.fullmatch(bare := given.removeprefix("ollama/")):
        meant = f"ollama:{bare}"
    elif _REPOSITORY.fullmatch(name) and not os.path.isdir(name.partition("/")[0]):
        meant = f"hf:{name}:{spec.level or 'Q8_0'}"
    else:
        return ""
    return f"Did you mean `model={meant!r}`? "


def _from_file(path: Path, level: str) -> Weights:
    source = _joined(path) if read_header(path).parts > 1 else describe(path, path.name)
    if level in ("", source.quantization):
        return source
    name = f"{source.name}:{level}"
    require_level(level, name)
    _require_unquantized(source, path, level)
    folder = source_folder("file", source.digest)
    return cached(folder, level, name, lambda to: quantize(source, to, level))


def _joined(first: Path) -> Weights:
    if not (split := _FIRST_PART.fullmatch(first.name)):
        raise BadInput(f"{first} is one part of a model. Name the part numbered 00001.")
    stem, count = split.groups()
    names = [f"{stem}-{part:05}-of-{count}.gguf" for part in range(1, int(count) + 1)]
    folder = source_folder("parts", [describe(first.with_name(n), n).digest for n in names])
    return cached(folder, "whole", f"{stem}.gguf", lambda to: join_parts(first, to))


def _require_folder_level(source: Path, level: str) -> None:
    if not level:
        raise BadInput(
            f"{source} is a folder. Name a GGUF file in it, or for safetensors add the level to "
            f"run, as in {source.name}:Q8_0."
        )
    require_level(level, f"{source.name}:{level}")


def _from_folder(source: Path, level: str, former: bool) -> Weights:
    _require_folder_level(source, level)
    paths = [*source.glob("*"), *source.glob(f"{MORE_TEMPLATES}/*")]
    present = [path.relative_to(source).as_posix() for path in paths]
    if not former:
        refuse_adapter(present, source.name)
    read_config(source, source.name, former=former)
    older = [name for name in OLDER_DESCRIPTIONS if name in present]
    files = descriptions(present) + older + shard_names(source)
    digests = {name: cache.weights_digest(source / name) for name in files}
    folder = source_folder("folder", digests if former else [digests, RECIPE])

    def at(level: str) -> Weights:
        def make(draft: Path) -> Path:
            if level in UNQUANTIZED:
                return convert(source, draft, level, source.name, former=former)
            return quantize(at("F16"), draft, level)

        return cached(folder, level, f"{source.name}:{level}", make)

    return at(level)


def _require_hub_name(spec: ModelSpec) -> None:
    if not (_REPOSITORY.fullmatch(spec.name) and _LEVEL.fullmatch(spec.level)):
        raise BadInput(
            f"'{spec}' should be hf:ORG/REPO:QUANT, "
            "as in hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0."
        )


def _from_hub(spec: ModelSpec, former: bool) -> Weights:
    _require_hub_name(spec)
    head = source_folder(spec.name, spec.name)  # notes the commit that was last the newest
    repository = _recorded(spec, head) or hub.open_repository(spec.name, head)
    weights = _level_of_repository(repository, spec.level.upper(), former)
    if not spec.commit:
        hub.pin(repository, head)
    return replace(weights, commit=repository.commit)


def _recorded(spec: ModelSpec, head: Path) -> hub.Repository | None:
    """At the commit that an earlier run had."""
    if not spec.commit:
        return None
    own = _commit_folder(spec.name, spec.commit)
    try:
        return hub.open_repository(spec.name, own if hub.pinned(own) else head, spec.commit)
    except HarnessError:  # history can be rewritten, and most commits leave the weights alone
        log.warning(f"Commit {spec.commit} of {spec.name} cannot be fetched. Trying the newest.")
        return None


def _commit_folder(name: str, commit: str) -> Path:
    return source_folder(name, [name, commit, RECIPE])


def _level_of_repository(repository: hub.Repository, level: str, former: bool) -> Weights:
    name = repository.name
    if level == _PRECISE:
        level = _precise_level(repository) or "F16"
    spec, folder = ModelSpec("hf", name, level), _commit_folder(name, repository.commit)
    if former or repository.partial:  # what is made of some of the files must not stand for all
        folder = source_folder(name, [folder.name, former, repository.files])

    def make(draft: Path) -> Path:
        ready = _require_offered(repository, level, former=former)
        hub.pin(repository, folder)
        if ready:
            (files,) = ready.values()
            path = hub.download(repository, files, again=cache.was_cached(folder, level)) / files[0]
            return join_parts(path, draft) if len(files) > 1 else path
        if _has_checkpoint(repository) and level in UNQUANTIZED:
            source = _download_checkpoint(repository, former)
            return convert(source, draft, level, f"hf:{name}", former=former)
        return quantize(_level_of_repository(repository, _PRECISE, former), draft, level)

    return cached(folder, level, str(spec), make)


def _precise_level(repository: hub.Repository) -> str | None:
    return next((kind for kind in UNQUANTIZED if repository.matching(kind)), None)


def _has_checkpoint(repository: hub.Repository) -> bool:
    return SINGLE in repository.files or INDEX in repository.files


def _require_offered(
    repository: hub.Repository, level: str, *, former: bool = False
) -> dict[str, list[str]]:
    """Its one GGUF at that level; or none, if the level can be made."""
    name, ready = repository.name, repository.matching(level)
    spec = ModelSpec("hf", name, level)
    if len(ready) > 1:
        raise BadInput(
            f"{spec} matches {', '.join(ready)}. After the colon, give enough of the end of "
            "one file's name (without .gguf) to tell it from the others."
        )
    if ready:
        return ready
    convertible, precise = _has_checkpoint(repository), _precise_level(repository)
    if not former and ((convertible and level in UNQUANTIZED) or not precise):
        refuse_adapter(repository.files, f"hf:{name}")
    if not (convertible or precise):
        levels = ", ".join(repository.levels()) or "none"
        raise BadInput(
            f"hf:{name} has no GGUF at {level} (its levels: {levels}), and no safetensors or "
            "F16 file to make one from. Choose another level or repository."
        )
    require_level(level, str(spec))
    return {}


def _download_checkpoint(repository: hub.Repository, former: bool) -> Path:
    # Two small files come first, so that no gigabytes are fetched for a model that is refused.
    first = ["config.json"] + ([] if SINGLE in repository.files else [INDEX])
    folder = hub.download(repository, first, quietly=True)
    read_config(folder, f"hf:{repository.name}", former=former)
    hub.download(repository, descriptions(repository.files) + shard_names(folder))
    settings = folder / "tokenizer_config.json"
    if not (settings.exists() and "added_tokens_decoder" in read_object(settings)):
        for name in set(OLDER_DESCRIPTIONS).intersection(repository.files):
            hub.download(repository, [name], quietly=True)
    return folder
