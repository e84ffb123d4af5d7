"""Calls that a server parsed decide a grade, so a replay must give them again."""

import json

from harness import api
from tests.support.calls import CASES, TIMER, write_calls
from tests.support.forgery import forge
from tests.support.servers import chat_reply, scripted_server

RIGHT = [{"name": "timer", "arguments": json.dumps(TIMER["arguments"])}]


def six_minutes(call):
    if not call.path.endswith("/chat/completions"):
        return 404, {}
    reply = chat_reply("", usage=None)
    if call.body.get("tools"):
        function = {"name": "timer", "arguments": '{"minutes": 6}'}
        calls = [{"id": "c", "type": "function", "function": function}]
        reply["choices"][0]["message"]["tool_calls"] = calls
    return reply


def test_forged_calls_do_not_replay(harness):
    with scripted_server(six_minutes) as host:
        run = api.run(write_calls("s", CASES[:1]), "openai:mock", host=host, out="run")
        (honest,) = api.verify("run", replay=True, host=host)
        forge("run", generation=lambda stored, case: stored.update(tool_calls=RIGHT))
        (forged,) = api.verify("run", replay=True, host=host)
    assert (run.rate, honest.replay["verdict"]) == (0, "identical")
    assert "its tool calls do not repeat" in [finding.problem for finding in forged.findings]


def test_parsed_calls_cannot_overrule_raw_text(harness, tmp_path):
    (tmp_path / "r.jsonl").write_text('{"case": "one", "text": "No."}')
    api.grade(write_calls("s", CASES[:1]), "r.jsonl", "m", out="run")
    written = {"tokens": [7], "output_tokens": 1, "tool_calls": RIGHT}
    forge("run", generation=lambda stored, case: stored.update(written))
    assert "its text is raw" in " ".join(each.problem for each in api.verify("run")[0].findings)
