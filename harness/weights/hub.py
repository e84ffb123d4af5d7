"""A repository on the Hugging Face Hub, at one commit.

Its list of files is kept in the cache, so that what was fetched once can be used with no network.
Downloads go to the Hub library's own cache, which other tools share.
"""

import errno
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from harness.base import limits
from harness.base.documents import Model, write_json
from harness.base.errors import BadInput, HarnessError, InfrastructureError
from harness.weights.cache import writing

log = logging.getLogger(__name__)

_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_LEVEL = re.compile(
    r"(?:^|[-._/])((?:UD-)?(?:(?:I?Q\d|TQ\d|MXFP\d)\w*|B?FP?16|FP?32))(?:-[a-z]+)*\.gguf$",
    re.IGNORECASE,
)
# Draft models and importance matrices. In capitals, as in M-MTP-Q8_0, such a word names a model.
_HELPER = re.compile(r"(^|[-._])(mtp|dflash|eagle3|dspark)-|^imatrix|imatrix\.gguf$")
_TIMEOUT = 30
_SHORT_TIMEOUT = 5  # where this machine has a copy to fall back on
_PIN = "repository.json"

Kind = Literal["dataset"] | None  # None: a model


class Repository(Model):
    name: str
    commit: str
    files: list[str]
    kind: Kind = None
    partial: Literal[True] | None = None  # the files are only those that this machine has

    def ggufs(self) -> dict[str, list[str]]:
        """Each model in the repository, with the files that it is split into."""
        models: dict[str, list[str]] = {}
        for file in sorted(self.files):
            if file.endswith(".gguf") and not _is_helper(file):
                models.setdefault(_PART.sub("", file), []).append(file)
        # A repository may hold a model both whole and in parts.
        return {name: [name] if name in parts else parts for name, parts in models.items()}

    def levels(self) -> list[str]:
        return sorted(set(filter(None, map(level_in, self.ggufs()))))

    def spellings(self) -> dict[str, str]:
        """For each GGUF model, what to write after the colon: its level, or else its name."""

        def spelling(name: str) -> str:
            level = level_in(name)
            alone = level and list(self.matching(level)) == [name]
            return level if level and alone else Path(name).stem

        return {name: spelling(name) for name in self.ggufs()}

    def matching(self, level: str) -> dict[str, list[str]]:
        """The GGUF models at `level`, or whose names end in it. UD-Q4_K_M is no Q4_K_M."""
        spelling = {"F16": "FP?16", "F32": "FP?32"}.get(level, re.escape(level))
        ending = re.compile(rf"(^|[-._/]){spelling}\.gguf$", re.IGNORECASE)
        other = "" if level.endswith("_XL") else f"UD-{level}"  # only UD files have _XL levels
        models = {name: parts for name, parts in self.ggufs().items() if level_in(name) != other}
        ends = {name: parts for name, parts in models.items() if ending.search(name)}
        # Files from quantization-aware training have the level inside: M_q4_0-it.gguf.
        return ends or {name: parts for name, parts in models.items() if level_in(name) == level}


def _is_helper(file: str) -> bool:
    image_encoder = "mmproj" in file.lower()
    name = file.rpartition("/")[2]
    if "Q" in (level_in(name) or ""):  # M-Q4_K_M-imatrix.gguf was made with one
        name = name.removesuffix("-imatrix.gguf")
    return image_encoder or bool(_HELPER.search(name))


def level_in(name: str) -> str | None:
    return found[1].upper() if (found := _LEVEL.search(name)) else None


def pinned(folder: Path) -> Repository | None:
    with suppress(OSError, BadInput):
        return Repository.load(folder / _PIN, limits.DOCUMENT_BYTES)
    return None


def local(name: str, folder: Path, commit: str | None, kind: Kind = None) -> Repository | None:
    """What this machine has: the one pinned in `folder`, or else one that another tool fetched."""
    if (repository := pinned(folder)) and commit in (None, repository.commit):
        return repository
    root = cache_of(name, kind)  # snapshot_download refuses a snapshot that lacks files
    with suppress(OSError):
        commit = commit or (root / "refs/main").read_text("utf-8").strip()
        snapshot = root / "snapshots" / commit
        files = [p.relative_to(snapshot).as_posix() for p in snapshot.rglob("*") if p.is_file()]
        if files:
            return Repository(
                name=name, commit=commit, files=sorted(files), kind=kind, partial=True
            )
    return None


def open_repository(
    name: str, folder: Path, commit: str | None = None, kind: Kind = None
) -> Repository:
    """At `commit`, or else at the Hub's head. If the Hub does not answer, what this machine has."""
    known = local(name, folder, commit, kind)
    if known and commit and not known.partial:
        return known
    from huggingface_hub import HfApi

    try:
        with _explained(name, kind):
            describe = HfApi().dataset_info if kind else HfApi().model_info
            info = describe(name, revision=commit, timeout=_SHORT_TIMEOUT if known else _TIMEOUT)
    except HarnessError:
        if not known:
            raise
        if not commit:
            log.warning(
                f"The Hub cannot be asked for the newest {name}, so this is the commit that this "
                f"machine has: {known.commit}."
            )
        return known
    files = [file.rfilename for file in info.siblings or []]
    return Repository(name=name, commit=str(info.sha), files=files, kind=kind)


def pin(repository: Repository, folder: Path) -> None:
    if not repository.partial and pinned(folder) != repository:
        with writing(folder):
            write_json(folder / _PIN, repository.model_dump(exclude_none=True))


def missing(repository: Repository, files: list[str]) -> list[str]:
    from huggingface_hub import try_to_load_from_cache

    find = partial(try_to_load_from_cache, revision=repository.commit, repo_type=repository.kind)
    return [file for file in files if not isinstance(find(repository.name, file), str)]


def size_and_digest(repository: Repository, file: str) -> tuple[int, str | None]:
    """As the Hub tells them, without the file."""
    import huggingface_hub as hub

    with _explained(repository.name, repository.kind):
        url = hub.hf_hub_url(repository.name, file, revision=repository.commit)
        found = hub.get_hf_file_metadata(url, timeout=_TIMEOUT)
    large = re.fullmatch("[0-9a-f]{64}", found.etag or "")  # any other has git's own hash
    return found.size or 0, f"sha256:{found.etag}" if large else None


def cache_of(name: str, kind: Kind = None) -> Path:
    """By the documented layout of the library's cache."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"{kind or 'model'}s--{name.replace('/', '--')}")


def download(
    repository: Repository, files: list[str], *, again: bool = False, quietly: bool = False
) -> Path:
    """Fetch `files`, if they are not here yet or `again`, and return the folder that holds them."""
    import huggingface_hub as hub
    from rich.filesize import decimal

    name, commit, kind = repository.name, repository.commit, repository.kind
    with _explained(name, kind):
        wanted = files if again else missing(repository, files)
        if wanted and not quietly:
            urls = [hub.hf_hub_url(name, file, revision=commit, repo_type=kind) for file in wanted]
            size = sum(hub.get_hf_file_metadata(url, timeout=_TIMEOUT).size or 0 for url in urls)
            what = wanted[0] if len(wanted) == 1 else f"{len(wanted)} files"
            log.info(f"Downloading {what} of {name} ({decimal(size)}) from the Hugging Face Hub.")
        fetch = partial(hub.hf_hub_download, revision=commit, repo_type=kind, force_download=again)
        paths = [Path(str(fetch(name, file))) for file in files]
    return paths[0].absolute().parents[files[0].count("/")]


@contextmanager
def _explained(name: str, kind: str | None) -> Iterator[None]:
    what = "data set" if kind else "model"
    try:
        yield
    except HarnessError:
        raise
    # The library's transport, and so its exceptions, changed in 1.0 and again in 2.0.
    except Exception as error:
        responses = (getattr(link, "response", None) for link in (error, error.__cause__))
        if {getattr(response, "status_code", None) for response in responses} & {401, 403, 404}:
            raise BadInput(
                f"The Hugging Face Hub has no {what} {name} that you may read. Check the spelling. "
                f"For a gated or private {what}, accept its terms and set HF_TOKEN."
            ) from None
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise InfrastructureError(
                f"Cannot save {name}: {error.strerror}. "
                "Free some space, or set HF_HOME to another folder."
            ) from None
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InfrastructureError(
            f"Cannot download {name} from the Hugging Face Hub ({reason}). "
            "Check the connection and run the command again."
        ) from None
