import json
import subprocess

import pytest

from harness.api import build_suite
from harness.ingest import frames
from tests.exchange.peers import PYTHON
from tests.support.runtimes import missing
from tests.support.tables import object_of

CALL = {"id": "c", "function": {"name": "timer", "arguments": '{"minutes": 5}'}}
TALK = [
    {"role": "user", "content": "Five minutes."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "set", "tool_call_id": "c"},
]


def test_a_list_of_messages_is_sent_as_turns():
    suite = build_suite("s", "Help.", [{"id": "a", "input": TALK, "expected": "Done."}])
    sent = suite.messages(suite.cases["a"])
    assert [message.role for message in sent] == ["system", "user", "assistant", "tool"]
    assert sent[2].tool_calls[0].arguments == {"minutes": 5}


def test_a_frame_s_rows_are_numbered_and_may_have_dotted_columns():
    class Frame:
        def to_dicts(self):
            return [{"input": "Tea?", "expected.n": 2.0, "pair": float("nan")}]

    suite = build_suite("s", "Count.", Frame(), answer=object_of(n="integer"))
    assert suite.cases["1"].plain() == {"id": "1", "input": "Tea?", "expected": {"n": 2}}


@pytest.mark.slow
def test_pandas_gaps_and_arrays_become_json_data():
    if not PYTHON.exists():
        missing("pandas is missing; `make test-all` installs it from tests/peers.txt")
    script = (
        "import json, runpy, sys, numpy, pandas\n"
        "frame = pandas.DataFrame({'n': [1, None], 'tags': [numpy.array(['a']), pandas.NA]})\n"
        "print(json.dumps(runpy.run_path(sys.argv[1])['frame_rows'](frame)))"
    )
    said = subprocess.check_output([PYTHON, "-c", script, frames.__file__], text=True)
    assert said.strip() == json.dumps([{"n": 1, "tags": ["a"]}, {"n": None, "tags": None}])
