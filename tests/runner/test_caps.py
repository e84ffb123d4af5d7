"""No answer fails by a cap that nobody chose."""

import hashlib
from dataclasses import replace

import pytest

from harness import api
from harness.base.errors import BadInput, HarnessError
from harness.base.generation import Generation, Identity, Preflight, PromptSize
from harness.publish import checker
from harness.run.upgrades import ranked_under
from harness.runner.attempt import Attempt, run_attempt
from harness.suite.config import Origin
from harness.suite.manifest import freeze
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import write_suite

EXTRACT = "[grading]\nextract = 'Answer: (\\d+)'\n"


class Talker:
    """Says as many words as the question names, and then its answer. A word is a token."""

    context_limit = None
    identity = Identity(model="talker", runtime="scripted", weights="w1")

    def __init__(self, word=lambda n: "step"):
        self.word, self.caps = word, []

    def measure(self, request):
        return PromptSize(len(request.messages[-1].content.split()))

    def prepare(self, samples):
        return Preflight()

    def generate(self, requests):
        for position, request in enumerate(requests):
            length = int(request.messages[-1].content)
            words = [*map(self.word, range(length)), "Answer:", str(length)]
            kept = words[: request.max_tokens]
            self.caps.append(request.max_tokens)
            finish = "stop" if kept == words else "length"
            counts = {"prompt_tokens": 10, "output_tokens": len(kept)}
            yield position, Generation(text=" ".join(kept), finish=finish, **counts)

    def confirm(self):
        pass


def novel(n):
    return hashlib.sha256(bytes(n)).hexdigest()[:6]


def suite_of(folder, lengths, toml="", **shape):
    cases = [{"id": str(n), "input": str(n), "expected": str(n)} for n in lengths]
    toml = f"{EXTRACT}as_written = true\n{toml}"
    return api.load_suite(write_suite(folder / "suite", cases, None, toml), **shape)


def run(suite, folder, model=None, sources=()):
    return run_attempt(Attempt(suite, freeze(suite), folder, sources=sources), model or Talker())


def outcomes(run):
    return {int(record.case): record.grade.outcome for record in run.records()}


def test_long_answers_get_room_and_short_ones_are_asked_once(tmp_path):
    lengths, model = [5, 254, *range(300, 318), 3000], Talker()
    made = run(suite_of(tmp_path, lengths), tmp_path / "run", model)
    assert outcomes(made) == dict.fromkeys(lengths, "correct")
    assert sorted(model.caps) == [256] * 21 + [4086] * 19
    assert api.verify(made.folder)[0].findings == []
    assert checker.main(api.publish([made], tmp_path / "site")) == 0


def test_room_grows_by_steps_in_a_long_context(tmp_path):
    model, suite = Talker(), suite_of(tmp_path, [2100], settings={"context": 100_000})
    assert outcomes(run(suite, tmp_path / "run", model)) == {2100: "correct"}
    assert model.caps == [256, 2048, 16384]


@pytest.mark.parametrize(
    "how",
    [
        {"toml": "[settings]\nmax_tokens = 256"},
        {"settings": {"max_tokens": "256"}},
        {"toml": "[variants.v]\nsettings = {max_tokens = 256}", "variant": "v"},
        {"settings": {"context": 290}},
    ],
)
def test_a_limit_that_somebody_chose_holds(tmp_path, how):
    made = run(suite_of(tmp_path, [300], **how), tmp_path / "run", Talker(novel))
    assert outcomes(made) == {300: "truncated"}


def test_a_snapshot_and_a_suite_in_memory_have_a_cap_only_if_one_is_named(tmp_path):
    snapshot = run(suite_of(tmp_path, [1]), tmp_path / "run").folder / "suite"
    assert api.load_suite(snapshot).settings.uncapped
    assert not api.load_suite(snapshot, settings={"max_tokens": 256}).settings.uncapped
    cases = [{"id": "a", "input": "?", "expected": "!"}]
    assert api.build_suite("s", "?", cases).settings.uncapped
    assert not api.build_suite("s", "?", cases, settings={"max_tokens": 256}).settings.uncapped


def test_at_the_end_of_the_default_context_only_a_loop_is_a_failure(tmp_path):
    suite = suite_of(tmp_path, [5000])
    assert outcomes(run(suite, tmp_path / "loops")) == {5000: "truncated"}
    with pytest.raises(HarnessError, match="case 5000 was still going on") as stopped:
        run(suite, tmp_path / "goes-on", Talker(novel))
    assert "resume" not in str(stopped.value)
    assert api.Run(tmp_path / "goes-on").info.status == "incomplete"


def test_an_old_manifest_keeps_its_cap_and_what_that_cut_is_not_reused_or_ranked(tmp_path):
    suite = suite_of(tmp_path, [5, 300])
    old, model = run(replace(suite, frozen_version=3), tmp_path / "old"), Talker()
    assert outcomes(old) == {5: "correct", 300: "truncated"}
    new = run(suite, tmp_path / "new", model, [old])
    assert (outcomes(new), model.caps) == ({5: "correct", 300: "correct"}, [256, 4086])
    assert len(set(ranked_under([old, new]).values())) == 2
    run(suite, tmp_path / "again", model, [new])
    assert len(model.caps) == 2


@pytest.mark.parametrize("settings", [{}, {"max_tokens": 500}])
def test_an_expected_answer_that_has_no_room_is_refused_before_the_first_case(tmp_path, settings):
    cases, model = [{"id": "a", "input": "1", "expected": "la " * 600 + "la"}], Talker()
    with pytest.raises(BadInput, match=r"about 601 tokens.*'max_tokens': 1202"):
        run(api.build_suite("s", "?", cases, settings=settings), tmp_path / "run", model)
    assert not model.caps and not (tmp_path / "run").exists()
    run(api.build_suite("s", "?", [cases[0] | {"accept": ["la"]}]), tmp_path / "run", model)


@pytest.mark.parametrize("published", [False, True])
def test_a_small_cap_that_somebody_chose_must_hold_the_right_answer_too(tmp_path, published):
    folder = write_suite(tmp_path / "s", [{"id": "a", "input": "1", "expected": "la " * 9}], None)
    origin = Origin(hub="a/b", rows=1, licence="MIT", credit="A") if published else None

    def capped(cap):
        suite = api.load_suite(folder, settings={"max_tokens": cap})
        return replace(suite, config=suite.config.but(origin=origin))

    with pytest.raises(BadInput, match=r"about 9 tokens.*room for 7\b.*'max_tokens': 18"):
        run(capped(7), tmp_path / "run")
    assert not (tmp_path / "run").exists()
    assert run(capped(9), tmp_path / "run").complete


@pytest.mark.slow
def test_in_process_a_long_answer_is_the_same_as_under_an_ample_cap_and_replays(tmp_path):
    write_tiny(weights := tmp_path / "tiny.gguf")
    suite = suite_of(tmp_path, [1, 2], settings={"context": 512})
    made = api.run(suite, weights, threads=1, out=tmp_path / "run")
    grown = [record for record in made.records() if record.request.max_tokens > 256]
    assert grown and all(record.generation.output_tokens > 256 for record in grown)
    cap = {"context": 512, "max_tokens": grown[0].request.max_tokens}
    ample = api.run(
        suite_of(tmp_path, [1, 2], settings=cap), weights, threads=1, out=tmp_path / "a"
    )
    said = [{r.case: r.generation.tokens for r in each.records()} for each in (made, ample)]
    assert said[0] == said[1]
    [replayed] = api.verify(made.folder, replay=True, model=weights, threads=1)
    assert replayed.ok and replayed.replay["verdict"] == "identical"
