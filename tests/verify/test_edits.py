"""No edit of stored fields passes a replay, unless it touches only what is named as on trust.

The fields come from their declarations, so a new one is covered as soon as it is declared. All
digests, ids, grades and counts that follow from an edit are made to agree with it.
"""

import copy
import random
import shutil
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple, get_args, get_origin

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from harness import api
from harness.base.stored import Basis
from harness.run.info import RunInfo
from harness.run.record import Record
from harness.run.summary import Summary
from harness.suite.errata import Erratum
from harness.suite.manifest import Manifest
from harness.sweep.document import Sweep
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import CASES, read_json, read_lines, write_lines, write_suite
from tests.support.forgery import checksum, reseal, write_json

pytestmark = pytest.mark.usefixtures("kept_open")

DECLARED = {
    "manifest.json": Manifest,
    "run.json": RunInfo,
    "records.jsonl": Record,
    "summary.json": Summary,
    "sweep.json": Sweep,
}
# A replay may be made on another installation, and a file may have another name there.
OF_THE_INSTALLATION = {
    f"identity.{name}"
    for name in ("model", "runtime", "runtime_version", "device", "build", "commit")
}
# A run may have more caveats than its replay. What it applied is also held against its manifest.
CAVEATS = {f"preflight.{name}" for name in ("applied", "unenforced", "unconfirmed", "warnings")}
SCALARS = [2, -0.5, 0.5, True, False, "x", "Q2_K", "a" * 40, "cp1250"]


class Edit(NamedTuple):
    file: str
    field: str
    basis: Basis
    path: tuple
    value: object


def examples(annotation):
    """Values that may be of this type, for a field that is absent."""
    if get_origin(annotation) is Annotated:
        return examples(get_args(annotation)[0])
    parts = (part for part in get_args(annotation) if part is not type(None))
    inner = [each for part in parts for each in examples(part)]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if get_origin(annotation) is list:
        return [[each] * size for each in inner for size in (1, 2)]
    if get_origin(annotation) is dict:
        return [{"x": each} for each in examples(get_args(annotation)[1])]
    if annotation is Erratum:  # none of its keys is required by itself
        return [{"case": "x", "reason": "x"}]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        required = {n: f for n, f in annotation.model_fields.items() if f.is_required()}
        return [{name: value for name, field in required.items() for value in valid(field)[:1]}]
    return inner or SCALARS


def valid(field, values=None):
    adapter, found = TypeAdapter(field.rebuild_annotation()), []
    for value in examples(field.annotation) if values is None else values:
        with suppress(ValidationError, TypeError):
            adapter.validate_python(value, strict=not isinstance(value, dict | list))
            found.append(value)
    return found


def neighbours(value):
    """The value with one small change."""
    if isinstance(value, dict):
        return [value | {key: other} for key in value for other in neighbours(value[key])[:1]]
    if isinstance(value, list):
        return [[other, *value[1:]] for other in neighbours(value[0])] if value else []
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1]
    if isinstance(value, float):
        return [value + 0.125, value - 0.125]
    return [value + "x"] if isinstance(value, str) else []


def edits_of(file, model, data, path=(), prefix=""):
    bases = dict(model.bases())
    for name, field in model.model_fields.items():
        value, here = data.get(name), (*path, name)
        basis = bases.get(name) or next(b for n, b in bases.items() if n.startswith(f"{name}."))
        others = valid(field, neighbours(value)) if name in bases else []
        if name in bases or not value:
            others += [each for each in valid(field) if each != value][: 0 if others else 2]
        others += [None] if value else []
        yield from (Edit(file, prefix + name, basis, here, other) for other in others)
        if value and name not in bases:
            inner = stored_in(field.annotation)
            if isinstance(value, list):
                here, value = (*here, len(value) - 1), value[-1]
            elif get_origin(field.annotation) is dict or not value.keys() <= {*inner.model_fields}:
                here, value = (*here, next(iter(value))), next(iter(value.values()))
            yield from edits_of(file, inner, value, here, f"{prefix}{name}.")


def stored_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(stored_in, get_args(annotation))), None)


def read(path):
    return read_lines(path)[0] if path.suffix == ".jsonl" else read_json(path)


def parsed(file, data):
    """In whichever format its keys now need. None if it cannot be read."""
    for format in range(1, 10) if "format" in data else [None]:
        with suppress(api.BadInput):
            return DECLARED[file].parse(data | ({"format": format} if format else {}), file)
    return None


def changed(data, edit):
    data = inner = copy.deepcopy(data)
    for step in edit.path[:-1]:
        inner = inner[step]
    if edit.value is None:
        del inner[edit.path[-1]]
    else:
        inner[edit.path[-1]] = edit.value
    if edit.field != "format" and "format" in data and (found := parsed(edit.file, data)):
        data["format"] = found.format
    return data


def all_edits(folder, files):
    """Those that mean something else. One that cannot be read is kept if its field has no other."""
    found = []
    for file in files:
        data = read(folder / file)
        was, unreadable = parsed(file, data), {}
        for edit in edits_of(file, DECLARED[file], data):
            if (now := parsed(file, changed(data, edit))) is None:
                unreadable[edit.field] = edit
            elif now != was:
                found.append(edit)
        covered = {edit.field for edit in found if edit.file == file}
        found += (edit for field, edit in unreadable.items() if field not in covered)
    return found


def make(folder, edits):
    for edit in edits:
        data = changed(read(path := folder / edit.file), edit)
        if path.suffix == ".jsonl":
            write_lines(path, [data, *read_lines(path)[1:]])
        else:
            write_json(path, data)


def forge_run(folder, edits):
    """What follows from the edits is made again, but for what they changed themselves."""
    touched = {(edit.file, edit.field) for edit in edits}
    summary = [edit for edit in edits if edit.file == "summary.json"]
    make(folder, [edit for edit in edits if edit not in summary])
    manifest = parsed("manifest.json", read_json(folder / "manifest.json"))
    if manifest and not touched & {("manifest.json", "digest"), ("run.json", "manifest")}:
        digest = manifest.content_digest()
        write_json(folder / "manifest.json", manifest.plain() | {"digest": digest})
        write_json(folder / "run.json", read_json(folder / "run.json") | {"manifest": digest})
    own = {("run.json", "id"), *(("records.jsonl", name) for name in ("run", "grade", "digest"))}
    reseal(folder, but=min((field for _, field in touched & own), default=None))
    make(folder, summary)
    checksum(folder)


def forge_sweep(folder, edits):
    """The run.json of the edits is the reference's."""
    sweep = read_json(folder / "sweep.json")
    reference = folder / sweep["levels"][0]["folder"]
    forge_run(reference, [edit for edit in edits if edit.file != "sweep.json"])
    sweep["levels"][0]["run"] = read_json(reference / "run.json")["id"]
    write_json(folder / "sweep.json", sweep)
    make(folder, [edit for edit in edits if edit.file == "sweep.json"])
    checksum(folder)


def may_pass(edit, results):
    """Being listed is not enough for a replayed field: that is where any difference ends up."""
    listed = any(
        name == edit.field or name.startswith(f"{edit.field}.")
        for result in results
        for name in result.trusted.get(edit.file, ())
    )
    withdrawn = edit.value is None  # as by a runtime or a release that did not record it
    return listed and (excuse(edit) or withdrawn or edit.field in CAVEATS)


def excuse(edit):
    return edit.basis is Basis.TRUSTED or edit.field in OF_THE_INSTALLATION


class Stored(NamedTuple):
    folder: object
    edits: list
    forge: object
    model: object

    def unnoticed(self, trials, scratch):
        missed = []
        for number, edits in enumerate(trials):
            folder = shutil.copytree(self.folder, scratch / str(number))
            try:
                self.forge(folder, edits)
            except (KeyError, IndexError, TypeError):
                assert len(edits) > 1  # the first left no place for the second
                continue
            with suppress(api.BadInput):  # such as a later format, which is no pass either
                results = api.verify(folder, replay=True, model=self.model)
                passed = all(result.ok for result in results)
                if passed and not all(may_pass(edit, results) for edit in edits):
                    missed.append([(edit.file, edit.path, edit.value) for edit in edits])
        return missed

    def drawn(self, count, seed):
        """Single edits and pairs. In most pairs one is on trust, and might excuse the other."""
        rng = random.Random(seed)
        excuses = [edit for edit in self.edits if excuse(edit)]
        installation = [edit for edit in excuses if edit.field in OF_THE_INSTALLATION]
        replayed = [e for e in self.edits if e.basis is Basis.REPLAYED and not excuse(e)]
        pools = [[self.edits], [self.edits] * 2, [excuses, self.edits], [installation, replayed]]
        trials = ([rng.choice(pool) for pool in rng.choice(pools)] for _ in range(count))
        return [edits for edits in trials if len({e.path for e in edits}) == len(edits)]


@pytest.fixture(
    scope="module", params=["portable", pytest.param("llama.cpp", marks=pytest.mark.slow)]
)
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits")
    model = write_tiny(folder / "tiny.gguf")
    settings = "[settings]\nmax_tokens = 4\ncontext = 256"
    suite = write_suite(folder / "suite", CASES[:2], toml=settings, instructions="Add.")
    options = {"threads": 1, "arithmetic": request.param}
    run = api.run(suite, model, out=folder / "run", **options).folder
    sweep = api.sweep(suite, model, levels=["F32", "Q4_0"], out=folder / "sweep", **options)
    of_sweep = all_edits(sweep, ["sweep.json"])
    of_sweep += filter(excuse, all_edits(sweep / "F32", ["run.json"]))
    return {
        "run": Stored(run, all_edits(run, list(DECLARED)[:-1]), forge_run, model),
        "sweep": Stored(sweep, of_sweep, forge_sweep, None),
    }


@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_what_is_made_to_agree_with_no_edit_still_passes(made, kind, tmp_path):
    stored = made[kind]
    stored.forge(folder := shutil.copytree(stored.folder, tmp_path / kind), [])
    assert all(result.ok for result in api.verify(folder, replay=True, model=stored.model))


def test_every_declared_field_has_an_edit(made):
    edited = {(edit.file, edit.field) for stored in made.values() for edit in stored.edits}
    left = [
        (file, name)
        for file, model in DECLARED.items()
        for name, _ in model.bases()
        # A part that is absent is added whole.
        if not any(f == file and f"{name}.".startswith(f"{field}.") for f, field in edited)
    ]
    assert left == []


@pytest.mark.parametrize(("kind", "count"), [("run", 30), ("sweep", 8)])
def test_edits_are_found_unless_all_are_of_fields_on_trust(made, kind, count, tmp_path):
    assert made[kind].unnoticed(made[kind].drawn(count, seed=1), tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_each_edit_alone_is_found_or_on_trust(made, kind, tmp_path):
    assert made[kind].unnoticed([[edit] for edit in made[kind].edits], tmp_path) == []
