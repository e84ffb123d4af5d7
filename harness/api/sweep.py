"""What quantization costs on a suite."""

import os
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from harness.api.models import open_model, shown_name
from harness.api.runs import new_folder
from harness.api.suites import Target, frozen
from harness.digest import digest_text
from harness.documents import dumps, write_atomically
from harness.errors import BadInput, Mismatch, list_findings
from harness.generation import Backend, RuntimeOptions
from harness.report.sweep_chart import sweep_chart
from harness.runner.attempt import Observer
from harness.runner.sweep import begin_sweep, plan_changes, plan_sweep, run_sweep
from harness.store import checksums
from harness.store.reader import find_runs
from harness.store.sweep import CHART, FILE, Level, Sweep, read_sweep
from harness.store.writer import require_unused
from harness.verify.sweeps import check_sweep

DEFAULT_LEVELS = ("F16", "Q8_0", "Q4_K_M")


def sweep(
    suite: Target,
    models: Sequence[str],
    levels: Sequence[str] | None,
    margin: float,
    options: RuntimeOptions,
    out: Path | None,
    resume: bool,
    observer: Observer,
    cluster: str | None = None,
) -> tuple[Path, Sweep]:
    """Run one model at several `levels`, or several ready `models`. Complete, or raises."""
    loaded, manifest = frozen(suite)
    specs = _specs(models, levels)
    if out and not (out / FILE).exists():
        require_unused(out)
    elif out and not resume:
        raise BadInput(
            f"{out} already holds a sweep, and sweeps are never overwritten. "
            "Choose another --out, or continue an unfinished one with --resume."
        )

    # Every level is opened first, so that a mistyped one fails before hours of running.
    identities = []
    for spec in specs:
        with open_model(spec, options, observer.notify, cluster) as backend:
            identities.append(backend.identity)
    plan = plan_sweep(manifest, identities, margin)
    spec_of = {identity.model: spec for identity, spec in zip(identities, specs, strict=True)}

    def open_level(level: Level) -> closing[Backend]:
        return open_model(spec_of[level.model], options, observer.notify, cluster)

    folder = out or (_earlier_sweep(plan) if resume else None)
    if resume and not (folder and (folder / FILE).exists()):
        observer.notify("There is no such sweep to resume, so this starts one.")
    source = re.sub(r":\w+$", "", shown_name(specs[0])).rpartition("/")[2]
    folder = folder or new_folder(manifest, f"sweep-{source}")
    if begin_sweep(plan, folder).status != "complete":
        try:
            _seal(run_sweep(loaded, manifest, open_level, folder, observer), folder)
        finally:
            if not find_runs(folder):  # refused by the preflight: no attempt, so nothing stays
                (folder / FILE).unlink()
                with suppress(OSError):
                    folder.rmdir()
    if findings := check_sweep(folder):
        raise Mismatch(f"{folder} was changed after it was written:\n{list_findings(findings, 5)}")
    return folder, read_sweep(folder)


def _specs(models: Sequence[str], levels: Sequence[str] | None) -> list[str]:
    if len(models) != 1:
        if levels is not None:
            raise BadInput("--quant makes levels of one model. Give one -m, or leave --quant out.")
        specs = list(models)
    elif models[0].startswith(("ollama:", "ollama-store:", "openai:")):
        raise BadInput(
            f"{models[0]} is one ready level and cannot be quantized here. Name each level with "
            "its own -m, as in -m ollama:qwen3:4b-fp16 -m ollama:qwen3:4b-q4_K_M."
        )
    else:
        source = models[0] if os.path.exists(models[0]) else re.sub(r":\w+$", "", models[0])
        specs = [f"{source}:{level}" for level in (DEFAULT_LEVELS if levels is None else levels)]
    if len(specs) < 2:
        raise BadInput("A sweep needs at least two levels, as in --quant F16,Q4_K_M.")
    return specs


def _earlier_sweep(plan: Sweep) -> Path | None:
    """What --resume means without --out: the latest sweep of this reference.

    An unfinished one comes first even if its plan differs, so that resuming after a change is
    refused and does not quietly start again.
    """
    found = []
    for path in Path("results", plan.suite).glob(f"*/{FILE}"):
        try:
            earlier = read_sweep(path.parent)
        except BadInput:
            continue
        same, unfinished = not plan_changes(earlier, plan), earlier.status != "complete"
        if same or (unfinished and earlier.reference.model == plan.reference.model):
            found.append((unfinished, same, path.parent))
    return max(found)[2] if found else None


def _seal(result: Sweep, folder: Path) -> None:
    """sweep.json goes last, so that `complete` never claims more than the other files hold."""
    text = dumps(result.plain(), indent=2) + "\n"
    write_atomically(folder / CHART, sweep_chart(result))
    digests = checksums.file_digests(folder) | {FILE: digest_text(text)}
    write_atomically(folder / checksums.FILE, checksums.format_checksums(digests))
    write_atomically(folder / FILE, text)
