"""Publish runs as a bundle, and draw the explorer for runs that are not published."""

from collections.abc import Sequence
from pathlib import Path

from harness.errors import BadInput, Mismatch, list_findings
from harness.run.folder import Run


def publish(
    runs: Run | str | Path | Sequence[Run | str | Path],
    out: str | Path,
    *,
    sign: str | Path | None = None,
    trust_code: bool = False,
    allow_incomplete: bool = False,
    allow: Sequence[str] = (),
) -> Path:
    """Verify runs, sweeps or folders of them, and write their bundle to the new folder `out`.

    `sign` is an Ed25519 private key. `allow` holds the starts of paths and keys that may be public.
    """
    from harness.publish.bundle import write_bundle
    from harness.publish.signing import read_private_key

    runs = [runs] if isinstance(runs, Run | str | Path) else runs
    if not runs:
        raise BadInput("There is nothing to publish. Name at least one run.")
    write_bundle(
        [run.folder if isinstance(run, Run) else Path(run) for run in runs],
        Path(out),
        None if sign is None else read_private_key(Path(sign)),
        trust_code=trust_code,
        allow_incomplete=allow_incomplete,
        allowed=[allow] if isinstance(allow, str) else allow,
    )
    return Path(out)


def explorer(runs: Sequence[Run], paths: Sequence[Path]) -> str:
    """The page of `runs`, with the finished sweeps under `paths`. Nothing is regraded."""
    from harness.publish.evidence import gather
    from harness.publish.listing import left_out
    from harness.publish.page import render_page
    from harness.sweep.document import read_sweep
    from harness.verify.contents import find_contents
    from harness.verify.sweeps import verify_sweep

    sweeps = []
    for checked in map(verify_sweep, find_contents(paths)[0]):
        if checked.findings:
            findings = list_findings(checked.findings, 5)
            raise Mismatch(f"{checked.path} was changed after it was written:\n{findings}")
        if checked.complete:
            sweeps.append(read_sweep(checked.path).plain())
    others = [run.plain() for run in left_out(runs)]
    return render_page(gather(dict.fromkeys(runs), sweeps, others))
