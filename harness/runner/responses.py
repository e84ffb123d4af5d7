"""Make a run from text that was produced elsewhere."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from harness import limits
from harness.documents import Model, suggest
from harness.errors import BadInput, Finding
from harness.generation import Finish, Generation, Identity, Preflight
from harness.manifest import Manifest
from harness.run.folder import Run
from harness.run.record import Turn, record_name
from harness.run.writer import RunWriter, create_run, run_folder
from harness.runner.attempt import Recorder, new_info, require_admitted
from harness.runner.turns import Job, all_jobs
from harness.suite.model import Suite
from harness.thoughts import thought_apart

Count = Annotated[int, Field(ge=0, lt=2**53)]
Rows = Callable[[], Iterable[tuple[str, Any]]]  # (place, JSON data); read twice


class Response(Model):
    """A line of a responses file."""

    case: str | int
    text: str
    repeat: Count = 0
    earlier: list[str] = []  # the text of the turns before the last, in a suite with steps
    finish: Finish = "unknown"
    thinking: str | None = None
    prompt_tokens: Count | None = None
    output_tokens: Count | None = None
    seconds: Annotated[float, Field(ge=0, le=1e9)] | None = None

    @property
    def job(self) -> Job:
        return str(self.case), self.repeat


def grade_responses(
    suite: Suite,
    manifest: Manifest,
    rows: Rows,
    identity: Identity,
    out: str | Path | None,
    warnings: Sequence[str] = (),
) -> Run:
    """A run with a case missing is incomplete. Nothing is written if any row is bad."""
    require_admitted(manifest, identity)
    answered = _check_rows(suite, rows)
    unconfirmed = ["weights", "prompt", "constrain", *suite.settings.decoding()]
    confirmed = Preflight(unconfirmed=unconfirmed, warnings=list(warnings))
    info = new_info(suite, manifest, identity, confirmed, origin="elsewhere")
    with run_folder(out, suite.name, identity.model) as folder:
        create_run(folder, suite, manifest, info)
    with RunWriter(folder) as writer:
        recorder = Recorder(suite, writer, info)
        recorder.record_all(_conversations(suite, rows))
        missing = [record_name(*job) for job in all_jobs(suite) if job not in answered]
        if not missing:
            return recorder.seal("complete")
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        reason = f"There is no response to {'; '.join(missing[:10])}{more}."
        return recorder.seal("incomplete", reason)


def _check_rows(suite: Suite, rows: Rows) -> dict[Job, str]:
    places: dict[Job, str] = {}
    faults: list[Finding] = []
    for place, row in rows():
        response = Response.parse(row, place)
        if problem := _problem(suite, response, places, hint=len(faults) < 3):
            faults.append(Finding(place, problem))
        places.setdefault(response.job, place)
    if faults:
        raise BadInput.over(faults, "The responses cannot be graded")
    return places


def _problem(suite: Suite, response: Response, places: dict[Job, str], *, hint: bool) -> str | None:
    case, repeat = response.job
    if case not in suite.cases:
        nearest = f" ({suggest(case, suite.cases.ids[:2000])[:200]})" if hint else ""
        return f"the suite has no case '{case}'{nearest}"
    if response.job in places:
        return f"{record_name(case, repeat)} was already answered in {places[response.job]}"
    if repeat >= suite.settings.repeats:
        return f"repeat must be below {suite.settings.repeats}; --set repeats=N allows more"
    if len(response.earlier) != len(suite.step_schemas) - 1:
        return f"`earlier` must hold the text of {len(suite.step_schemas) - 1} earlier turns"
    if max(map(len, [response.text, *response.earlier])) > limits.RESPONSE_CHARS:
        return f"the text is longer than the limit of {limits.RESPONSE_CHARS:,} characters"
    return None


def _conversations(suite: Suite, rows: Rows) -> Iterator[tuple[Job, list[Turn]]]:
    for place, row in rows():
        response = Response.parse(row, place)
        case = suite.cases[response.job[0]]
        generations = [Generation(text=text, finish="unknown") for text in response.earlier]
        generations.append(Generation(**response.model_dump(exclude={"case", "repeat", "earlier"})))
        generations = [thought_apart(g, opened=suite.settings.thinking) for g in generations]
        turns = []
        for step, generation in enumerate(generations):
            request = suite.request(case, response.repeat, [g.text for g in generations[:step]])
            turns.append(Turn(request=request, generation=generation))
        yield response.job, turns
