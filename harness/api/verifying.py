"""Find what there is to verify under a path, and verify it."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from harness.api.finding import Finder, MissingWeights
from harness.api.models import open_model
from harness.api.options import Names, Runs, at_least_one, model_specs, paths_of, runtime_options
from harness.base.errors import BadInput
from harness.base.files import visible_folders
from harness.base.generation import Arithmetic, Backend, Identity, RuntimeOptions
from harness.base.limits import DOCUMENT_BYTES
from harness.publish import signing
from harness.publish.verifying import is_bundle, verify_bundle
from harness.run.folder import Run
from harness.sweep import document as sweep
from harness.verify.contents import note_missing_models, where_runs_are
from harness.verify.manifests import verify_manifest
from harness.verify.replay import replay_run
from harness.verify.result import Verification
from harness.verify.reuse import check_originals
from harness.verify.runs import verify_run
from harness.verify.sweeps import replay_sweep, verify_sweep
from harness.weights import ModelSpec
from harness.weights.importance import adopt_from_run


def verify(
    path: Runs,
    *,
    trust_code: bool = False,
    key: str | Path | None = None,
    replay: bool = False,
    allow_rounding: bool = False,
    sample: int | None = None,
    model: Names | None = None,
    threads: int | None = None,
    host: str | None = None,
) -> list[Verification]:
    """Verify a manifest, a run, a bundle, or everything in a folder of them; or several such.

    With `key`, an Ed25519 public key, whatever it did not sign fails. `model` is where a replay's
    weights are: one model or several, or a folder of files. Each is matched to its runs by digest.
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
            raise BadInput(f"{each} does not exist.{where_runs_are(each)}")
        if not (found := list(_verify_all(each, trust_code))):
            raise BadInput(f"There is no manifest, run or bundle in {each}.{where_runs_are(each)}")
        signing.check_signatures(found, public)
        results += found
    check_originals(results)
    note_missing_models(results)
    for result in results if replay else ():
        adopt_from_run(result.path)
    if replay:
        _replay(results, model_specs(model or ()), runtime, sample, allow_rounding=allow_rounding)
    return results


def _replay(
    results: list[Verification],
    given: list[ModelSpec],
    runtime: RuntimeOptions,
    sample: int | None,
    *,
    allow_rounding: bool,
) -> None:
    """Whatever lacks its weights stays unchecked, unless nothing at all can be replayed."""
    infos = {}
    for result in (result for result in results if result.kind == "run"):
        with suppress(BadInput):  # what cannot be read is already a finding
            infos[result.path] = Run(result.path).info
    finder = Finder(given, [info.identity for info in infos.values()])

    def opener(identity: Identity, arithmetic: Arithmetic | None) -> closing[Backend]:
        spec = finder.find(identity)
        options = runtime if spec.is_served else replace(runtime, cache_type=identity.cache_type)
        if arithmetic is Arithmetic.LLAMA_CPP and not spec.is_served:
            options = replace(options, arithmetic=arithmetic)
        elif not spec.is_served:  # portable where it can run; elsewhere the replay is still tried
            options = replace(options, gpu_layers=0)
        return open_model(spec, options)

    ran = [
        i.identity for i in infos.values() if i.origin == "harness" and i.status != "unavailable"
    ]
    if ran and all(map(finder.lacks, ran)):
        raise MissingWeights(ran)
    for result in results:
        try:
            if result.kind == "sweep":
                replay_sweep(result, opener, finder.lacks, allow_rounding=allow_rounding)
            elif result.path in infos:
                named = finder.named(infos[result.path].identity) is not None
                replay_run(result, opener, sample, named=named, allow_rounding=allow_rounding)
        except MissingWeights as error:
            result.unchecked.append(f"The replay. {error}")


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
