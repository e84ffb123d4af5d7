"""Find what there is to verify under a path, and verify it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from harness.api.models import fetched_as, locate, open_model
from harness.api.options import Runs, at_least_one, paths_of, runtime_options
from harness.base.errors import BadInput
from harness.base.files import visible_folders
from harness.base.generation import Arithmetic, Backend, Identity
from harness.base.limits import DOCUMENT_BYTES
from harness.publish import signing
from harness.publish.verifying import is_bundle, verify_bundle
from harness.sweep import document as sweep
from harness.verify.contents import note_missing_models
from harness.verify.manifests import verify_manifest
from harness.verify.replay import replay_run
from harness.verify.result import Verification
from harness.verify.reuse import check_originals
from harness.verify.runs import verify_run
from harness.verify.sweeps import replay_sweep, verify_sweep
from harness.weights import ModelSpec


def verify(
    path: Runs,
    *,
    trust_code: bool = False,
    key: str | Path | None = None,
    replay: bool = False,
    allow_rounding: bool = False,
    sample: int | None = None,
    model: str | Path | None = None,
    threads: int | None = None,
    host: str | None = None,
) -> list[Verification]:
    """Verify a manifest, a run, a bundle, or everything in a folder of them; or several such.

    With `key`, an Ed25519 public key, whatever it did not sign fails.
    """
    if sample is not None and sample < 1:
        raise BadInput(f"`sample=` is a number of records, at least 1, not {sample}.")
    if (sample or model or allow_rounding) and not replay:
        raise BadInput(
            "`sample=`, `allow_rounding=` and `model=` apply to a replay. Add `replay=True`."
        )
    runtime = runtime_options({"threads": threads, "host": host})
    public = None if key is None else signing.read_public_key(Path(key))
    results = []
    for each in paths_of(at_least_one(path, "manifest, run or bundle")):
        if not each.exists():
            raise BadInput(f"{each} does not exist.")
        if not (found := list(_verify_all(each, trust_code))):
            raise BadInput(f"There is no manifest, run or bundle in {each}.")
        signing.check_signatures(found, public)
        results += found
    check_originals(results)
    note_missing_models(results)

    def opener(identity: Identity, arithmetic: Arithmetic | None) -> closing[Backend]:
        spec = ModelSpec.parse(str(model)) if model else locate(identity.model, identity.weights)
        options = runtime if spec.is_served else replace(runtime, cache_type=identity.cache_type)
        if arithmetic is Arithmetic.LLAMA_CPP and not spec.is_served:
            options = replace(options, arithmetic=arithmetic)
        elif not spec.is_served:  # portable where it can run; elsewhere the replay is still tried
            options = replace(options, gpu_layers=0)
        return open_model(replace(fetched_as(identity, spec), digest=identity.weights), options)

    for result in results if replay else ():
        if result.kind == "run":
            replay_run(result, opener, sample, named=bool(model), allow_rounding=allow_rounding)
        elif result.kind == "sweep":
            replay_sweep(result, opener, allow_rounding=allow_rounding)
    return results


def _verify_all(path: Path, trust_code: bool) -> Iterator[Verification]:
    if not path.is_dir():
        yield verify_manifest(path, trust_code=trust_code)
    for folder, folders, files in visible_folders(path):
        if is_bundle(files):
            folders.clear()
            yield from verify_bundle(folder, trust_code=trust_code)
        elif {"run.json", "records.jsonl"} & set(files):
            folders.clear()
            yield verify_run(folder, trust_code=trust_code)
        else:
            if {sweep.FILE, sweep.CHART} & set(files):
                yield verify_sweep(folder)
            for file in filter(_looks_like_manifest, map(folder.joinpath, files)):
                yield verify_manifest(file, trust_code=trust_code)


def _looks_like_manifest(path: Path) -> bool:
    """Without parsing it, so that a damaged manifest is a finding and is not passed over."""
    if path.suffix != ".json" or not path.is_file():
        return False
    if path.absolute().parent.name == "manifests":
        return True
    return path.stat().st_size <= DOCUMENT_BYTES and b'"grading_version"' in path.read_bytes()
