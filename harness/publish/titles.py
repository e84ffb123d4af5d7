"""What a bundle calls its manifests and its runs. Whatever is numbered counts from the earliest."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from harness.core.strict_json import as_text
from harness.present import words
from harness.run.folder import Run
from harness.suite.config import BASE
from harness.suite.manifest import Manifest

_LONGEST_VALUE = 24


def attempt_names(titles: Mapping[Run, str], unseen: Sequence[tuple[str, str]]) -> dict[Run, str]:
    """Of one manifest's runs. The `unseen` attempts, each a model and its start, count too."""
    uses, seen, names = Counter(titles.values()), Counter[str](), {}
    for run in sorted(titles, key=lambda run: run.info.started):
        title, info = titles[run], run.info
        seen[title] += 1
        hidden = sum(model == info.identity.model and at < info.started for model, at in unseen)
        names[run] = f"{title} (attempt {seen[title] + hidden})" if uses[title] > 1 else title
    return {run: names[run] for run in titles}


def names_by_rank(ranked: Iterable[Run]) -> dict[Run, str]:
    """As earlier editions had them: in full, and with a model's best run as its first."""
    models = {run: run.info.identity.model for run in ranked}
    uses, seen, names = Counter(models.values()), Counter[str](), {}
    for run, model in models.items():
        seen[model] += 1
        names[run] = f"{model} ({seen[model]})" if uses[model] > 1 else model
    return names


def distinction(run: Run, runs: Iterable[Run], versions: Mapping[Run, str]) -> str:
    """What sets its manifest apart from the others of its suite. `versions` has runs' labels."""
    manifest, version = run.manifest, versions.get(run)
    twins = {
        other.info.manifest: other.manifest
        for other in sorted(runs, key=lambda other: other.info.started)
        if other.info.suite == run.info.suite and versions.get(other) == version
    }
    return ", ".join(filter(None, [version, *_among(manifest, list(twins.values()))]))


def _among(manifest: Manifest, twins: Sequence[Manifest]) -> list[str]:
    kind = manifest.variant, not manifest.subset
    alike = [twin for twin in twins if (twin.variant, not twin.subset) == kind]
    told = _differences(manifest, alike)
    same = [twin for twin in alike if _differences(twin, alike) == told]
    sized = [twin for twin in same if len(twin.cases) == len(manifest.cases)]
    size = words.count(len(manifest.cases), "case")
    parts = [manifest.variant or (BASE if any(twin.variant for twin in twins) else ""), *told]
    if manifest.subset or len(sized) < len(same):
        parts.append(f"subset of {size}" if manifest.subset else size)
    if len(sized) > 1:
        parts.append(f"manifest {words.short_digest(manifest.digest)[:6]}")
    return parts


def _differences(manifest: Manifest, twins: Sequence[Manifest]) -> list[str]:
    """Settings and params by their values, and texts by a number for each wording."""

    def told(of: Callable[[Manifest], Mapping[str, Any]], *, numbered: bool) -> Iterator[str]:
        for key in dict.fromkeys(key for twin in twins for key in of(twin)):
            own, *every = (as_text(of(each).get(key, "default")) for each in (manifest, *twins))
            if len(values := list(dict.fromkeys(every))) > 1:
                yield f"{key} {values.index(own) + 1 if numbered else own[:_LONGEST_VALUE]}"

    params = list(told(lambda twin: twin.params, numbered=False))
    settings = told(lambda twin: twin.settings.plain(), numbered=False)
    # A param rewrites the texts that use it, so it is the better name for the change.
    texts = () if params else told(lambda twin: twin.parts | {"settings": ""}, numbered=True)
    return [*params, *settings, *texts]
