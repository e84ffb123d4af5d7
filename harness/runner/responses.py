"""Make a run with no model: from outside text, from an earlier run, or with no answers."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from harness.base.documents import Model, suggest
from harness.base.errors import BadInput, Finding
from harness.base.generation import Finish, Generation, Identity, ParsedCall, Preflight, Scored
from harness.base.thoughts import thought_apart
from harness.core.replies import RESPONSE_CHARS
from harness.run.folder import Run
from harness.run.info import RunInfo
from harness.run.record import Turn, record_name
from harness.run.writer import RunWriter, create_run, folder_for_run
from harness.runner.attempt import require_admitted
from harness.runner.recorder import Recorder, new_info
from harness.runner.reuse import find_reuse, other_requests
from harness.runner.turns import CaseRepeat, all_jobs
from harness.suite.manifest import Manifest
from harness.suite.model import Suite

_Whole = Annotated[int, Field(ge=0, lt=2**53)]
_Lines = Callable[[], Iterable[tuple[str, Any]]]  # (place, JSON data); read twice


class Response(Model):
    """A line of the file for `harness grade --responses`, which may also be JSON, CSV or XLSX."""

    case: str | int
    """The case's id."""
    text: str
    """The raw output. It may be left out beside `choices` or `tool_calls`."""
    choices: list[Scored] | None = None
    """For likelihood, each choice's `logprob` and `tokens`, in order. For perplexity, one such."""
    tool_calls: list[ParsedCall] | None = None
    """A list of calls, each with a `name` and `arguments`, or in OpenAI's shape."""
    repeat: _Whole = 0
    """Which of the case's repeats this is, from 0."""
    earlier: list[str] = []
    """In a suite with steps, the texts of the turns before the last."""
    finish: Finish = "unknown"
    """Why it ended: `stop`, `length`, `repetition` or `unknown`."""
    thinking: str | None = None
    """The model's thought."""
    prompt_tokens: _Whole | None = None
    """The size of the prompt."""
    output_tokens: _Whole | None = None
    """The size of the output."""
    seconds: Annotated[float, Field(ge=0, le=1e9)] | None = None
    """The time that it took."""

    @property
    def job(self) -> CaseRepeat:
        return str(self.case), self.repeat


def record_unavailable(suite: Suite, manifest: Manifest, model: str, folder: Path, why: str) -> Run:
    """A run without records, so that reports show the model as unavailable and not as zero."""
    info = new_info(suite, manifest, Identity(model=model, runtime="none"), Preflight())
    with _recording(suite, manifest, info, folder) as recorder:
        return recorder.seal("unavailable", why)


def grade_responses(
    suite: Suite,
    manifest: Manifest,
    rows: _Lines,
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
    with _recording(suite, manifest, info, out) as recorder:
        recorder.record_all(_conversations(suite, rows))
        if missing := _missing(suite, answered):
            return recorder.seal("incomplete", f"There is no response to {missing}.")
        return recorder.seal("complete")


class Unanswered(BadInput):
    """Earlier runs lack the answer to some request."""


def grade_again(
    suite: Suite,
    manifest: Manifest,
    sources: Sequence[Run],
    name: str | None,
    out: str | Path | None,
    named: Path | None = None,
) -> Run:
    """The generations of one model's verified runs, under today's expected answers and rules.

    `named` is the folder of runs in which they were found.
    """
    source = sources[-1]
    identity = source.info.identity
    if name not in (None, identity.model) and source.info.origin == "harness":
        raise BadInput(
            f"The answers in {source.folder} are those of {identity.model}, and keep that name. "
            "Leave out `name=`."
        )
    require_admitted(manifest, identity)
    reuse = find_reuse(suite, manifest, identity, sources)
    if missing := _missing(suite, reuse.jobs):
        why = None if reuse.jobs else other_requests(source.manifest, manifest)
        why = why or f"it did not get or answer the request of {missing}"
        folder = str(named or source.folder)
        advice = f"To generate what it lacks, run the model with `reuse={folder!r}`."
        if source.info.origin == "elsewhere":
            advice = "Grade a file that has a response to every case."
        raise Unanswered(
            f"The run in {source.folder} cannot be graded on this suite: {why}. {advice}"
        )
    source = reuse.given[0][0]
    identity = source.info.identity.but(model=name or source.info.identity.model)
    made = reuse.with_caveats(source.info.preflight), source.info.origin
    info = new_info(suite, manifest, identity, *made, reuse=reuse.lineage(suite))
    with _recording(suite, manifest, info, out) as recorder:
        recorder.record_all(reuse.conversations(suite))
        return recorder.seal("complete")


@contextmanager
def _recording(
    suite: Suite, manifest: Manifest, info: RunInfo, out: str | Path | None
) -> Iterator[Recorder]:
    """A new run, in `out`, among its runs, or under results/."""
    with folder_for_run(out, suite.name, info.identity.model) as folder:
        create_run(folder, suite, manifest, info)
    with RunWriter(folder) as writer:
        yield Recorder(suite, writer, info)


def _missing(suite: Suite, answered: Container[CaseRepeat]) -> str:
    names = [record_name(*job) for job in all_jobs(suite) if job not in answered]
    return "; ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _response(suite: Suite, row: Any, place: str) -> Response:
    try:
        whole = suite.kind.response(row) if isinstance(row, dict) else row
    except BadInput as error:
        raise BadInput(f"{place}: {error}.") from None
    return Response.parse(_from_a_table(whole), place)


def _from_a_table(value: Any) -> Any:
    """pandas writes null where a row has no value, and then 3.0 for each count in that column."""
    if isinstance(value, dict):
        kept = (key for key, item in value.items() if item is not None or key == "text")
        return {key: _from_a_table(value[key]) for key in kept}
    if isinstance(value, list):
        return list(map(_from_a_table, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _check_rows(suite: Suite, rows: _Lines) -> dict[CaseRepeat, str]:
    places: dict[CaseRepeat, str] = {}
    faults: list[Finding] = []
    for place, row in rows():
        response = _response(suite, row, place)
        if problem := _problem(suite, response, places, hint=len(faults) < 3):
            faults.append(Finding(place, problem))
        places.setdefault(response.job, place)
    if faults:
        raise BadInput.over(faults, "The responses cannot be graded")
    return places


def _problem(
    suite: Suite, response: Response, places: dict[CaseRepeat, str], *, hint: bool
) -> str | None:
    case, repeat = response.job
    if case not in suite.cases:
        nearest = f" ({suggest(case, suite.cases.ids[:2000])[:200]})" if hint else ""
        return f"the suite has no case '{case}'{nearest}"
    if response.job in places:
        return f"{record_name(case, repeat)} was already answered in {places[response.job]}"
    if repeat >= (repeats := suite.settings.repeats):
        return f"repeat must be below {repeats}; `settings={{'repeats': N}}` allows more"
    if response.tool_calls and not suite.config.takes("tools"):
        return "it has `tool_calls`, and the suite offers no tools. Put those in its tools.json"
    written = bool(response.text or response.thinking)
    scores = None if response.choices is None else len(response.choices)
    if problem := suite.kind.response_problem(suite, case, written, scores):
        return problem
    if len(response.earlier) != len(suite.step_schemas) - 1:
        return f"`earlier` must have the text of {len(suite.step_schemas) - 1} earlier turns"
    if max(map(len, [response.text, *response.earlier])) > RESPONSE_CHARS:
        return f"the text is longer than the limit of {RESPONSE_CHARS:,} characters"
    return None


def _conversations(suite: Suite, rows: _Lines) -> Iterator[tuple[CaseRepeat, list[Turn]]]:
    for place, row in rows():
        response = _response(suite, row, place)
        case = suite.cases[response.job[0]]
        generations = [Generation(text=text, finish="unknown") for text in response.earlier]
        said = response.model_dump(exclude={"case", "repeat", "earlier", "choices"})
        generations.append(Generation(**said, choices=response.choices))
        generations = [thought_apart(g, opened=suite.settings.thinking) for g in generations]
        turns = []
        for step, generation in enumerate(generations):
            request = suite.request(case, response.repeat, [g.text for g in generations[:step]])
            turns.append(Turn(request=request, generation=generation))
        yield response.job, turns
