"""Short, distinct names for a sweep's levels. Verifying gives them again, so they are a format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from harness.base.generation import IN_PROCESS, Identity
from harness.legacy.quirks import Quirks
from harness.sweep.document import with_cache

_ON_THE_HUB = re.compile(r"hf:([^/:]+)/([^:]+):(.+)")


def level_names(
    identities: Sequence[Identity], labels: Sequence[str | None], quirks: Quirks
) -> list[str]:
    if quirks.no_choosing:
        names = [identity.quantization or "" for identity in identities]
        return names if len(set(names) - {""}) == len(names) else [i.model for i in identities]
    for names in _ever_longer(identities):
        both = zip(identities, labels, names, strict=True)
        names = [with_cache(label or name, each.cache_type) for each, label, name in both]
        if len(set(names)) == len(names):
            return names
    uses = Counter(names)
    return [
        f"{name} {(each.weights or '').removeprefix('sha256:')[:8]}" if uses[name] > 1 else name
        for name, each in zip(names, identities, strict=True)
    ]


def folder_names(names: Sequence[str]) -> list[str]:
    folders = [re.sub(r"\W+", "-", name).strip("-")[-80:] or "level" for name in names]
    if len({folder.casefold() for folder in folders}) < len(folders):
        return [f"{number}-{folder}" for number, folder in enumerate(folders, 1)]
    return folders


def _ever_longer(identities: Sequence[Identity]) -> Iterator[list[str]]:
    """The level alone; after its publisher; then what its file or repository is called."""
    hubs = [_ON_THE_HUB.fullmatch(each.model) for each in identities]
    levels = [_level(each) for each in identities]
    if len({hub.group(1, 2) for hub in hubs if hub}) < 2:
        yield levels
    if len({hub[1] for hub in hubs if hub}) > 1 or not all(hubs):
        yield [f"{hub[1]} {name}" if hub else name for hub, name in zip(hubs, levels, strict=True)]
    stems = [
        f"{hub[2]} {hub[3]}" if hub else re.sub(r"\.gguf(?=:|$)", "", each.model)
        for hub, each in zip(hubs, identities, strict=True)
    ]
    if all(each.runtime == IN_PROCESS for each in identities):
        starts = (stems[0][: found.end()] for found in re.finditer(r"[- :]|\.(?!\d)", stems[0]))
        shared = max((s for s in starts if all(x.startswith(s) for x in stems)), default="")
        yield [stem.removeprefix(shared) or stem for stem in stems]
    else:
        yield [each.model for each in identities]


def _level(identity: Identity) -> str:
    """As it was asked for, where it was: a header calls UD-Q4_K_XL and Q4_K_L both Q4_K_M."""
    source, _, asked = identity.model.rpartition(":")
    served = identity.runtime != IN_PROCESS or identity.model.startswith("ollama-store:")
    return asked if source and not served else identity.quantization or identity.model
