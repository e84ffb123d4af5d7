"""What every export needs, and says about a run. The run is complete and has been verified."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput
from harness.base.files import write_atomically
from harness.base.generation import Generation
from harness.core.grader import PARTIAL_CREDIT
from harness.core.strict_json import as_text
from harness.run.folder import Run
from harness.suite.model import Suite

_FROM_CODE = {"checks", "labels", "baseline"}


def require_conversations(suite: Suite, what: str) -> None:
    """The other tools' formats hold a chat and its written answer, and nothing else."""
    suite.kind.require_text(what)
    if not suite.settings.chat:
        raise BadInput(
            f"{what} holds a chat, and with chat = false the prompt is plain text, which would "
            "pass for a user's message. Use the suite with `settings={'chat': True}`."
        )


def require_new(path: Path) -> None:
    if path.exists():
        raise BadInput(
            f"{path} exists, and an export replaces nothing. Remove it, or change `out=`."
        )


def write_new(path: Path, pieces: Iterable[str]) -> Path:
    """The file appears whole or not at all, without ever being in memory whole."""
    require_new(path)
    write_atomically(path, pieces)
    return path


def provenance(run: Run) -> dict[str, str]:
    """What a reader needs in order to trust a score, and other formats have no field for."""
    info, config = run.info, run.suite.config
    facts = {
        "harness_manifest": info.manifest,
        "harness_run": info.id,
        "origin": info.origin,
        **info.identity.model_dump(exclude={"model", "build"}),
        **config.settings.plain(),
        "params": config.params or None,
        "subset": config.subset and config.subset.plain(),
        "variant": config.variant,
        "rows": config.origin and config.origin.plain(),
        "grading": config.grading.model_dump(exclude_defaults=True, exclude=_FROM_CODE) or None,
        "sealed": run.manifest.sealed or None,
        "reused": run.totals.reused and run.totals.reused.plain(),
        "frozen_first": None if run.frozen_first else False,
        "suite_version": config.version,
        "errata": [each.frozen().plain() for each in config.errata] or None,
        "unconfirmed": ", ".join(info.preflight.unconfirmed) or None,
        "warnings": " ".join(info.preflight.warnings) or None,
    }
    return {key: as_text(value) for key, value in facts.items() if value is not None}


def rates(run: Run) -> dict[str | None, dict[str, Any]]:
    """The score under None, then each check under its name."""
    return {None: run.summary["score"], **run.summary["checks"]}


def partial_credit(run: Run) -> float | None:
    """The mean over all records, where the suite asks for it."""
    asked = run.suite.config.grading.partial_credit
    return run.totals.measures[PARTIAL_CREDIT].mean if asked else None


def token_usage(generations: Sequence[Generation]) -> dict[str, int] | None:
    """None unless the runtime counted every turn."""
    if any(g.prompt_tokens is None or g.output_tokens is None for g in generations):
        return None
    read = sum(generation.prompt_tokens or 0 for generation in generations)
    written = sum(generation.output_tokens or 0 for generation in generations)
    return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
