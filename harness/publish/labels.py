"""What the labels of failed answers mean. A bundled suite explains its own in labels.toml."""

import tomllib
from collections.abc import Iterable

from harness.base.files import read_text
from harness.core.instructions import INSTRUCTIONS
from harness.run.folder import Run
from harness.suite.bundled import bundled_suites, is_bundled_code

_FILE = "labels.toml"
_BUILT_IN = {
    "code_fence": "The JSON is inside a code fence.",
    "cut_off": "The reply ended before the answer was whole.",
    "duplicate_key": "An object has the same key twice.",
    "empty": "The reply is empty.",
    "extra_argument": "A call has an argument that was not expected.",
    "extra_call": "There are more calls than were expected.",
    "extra_field": "The answer has a field that was not expected.",
    "extra_text": "There is other text around the JSON.",
    "invalid_number": "It has NaN, an infinity or a number out of range.",
    "malformed_call": "A tool call cannot be read.",
    "missing_argument": "A call lacks an expected argument.",
    "missing_call": "There are fewer calls than were expected.",
    "no_answer": "The suite's pattern finds no answer in the text.",
    "no_call": "A call was expected, and the model made none.",
    "no_logprobs": "A scored text has no log-probability.",
    "not_json": "The reply is not JSON.",
    "over_limit": "The reply is too long, or nested too deeply.",
    "refusal": "The model declines in prose.",
    "repetition": "The runtime stopped a model that was looping.",
    "right_if_lenient": "It would be right under a more lenient reading. That earns nothing.",
    "schema_violation": "The JSON breaks the answer's schema.",
    "thinking_used_cap": "Thinking used up the output tokens.",
    "unclosed_json": "The model stopped inside its JSON.",
    "unknown_tool": "It calls a tool that was not offered.",
    "wrong_argument": "It calls the right tool, and an argument has the wrong value.",
    "wrong_tool": "It calls another tool than the expected one.",
}
_BROKEN = "The reply does not follow the prompt's instruction of this name."


def meanings(runs: Iterable[Run]) -> dict[str, str]:
    """Of the labels that occur. Those of other people's code are theirs to explain."""
    runs = list(runs)
    known = _BUILT_IN | {name.partition(":")[2]: _BROKEN for name in INSTRUCTIONS}
    if any(run.suite.rules_source and is_bundled_code(run.suite.rules_source) for run in runs):
        for path in (folder / _FILE for folder in bundled_suites().values()):
            known |= tomllib.loads(read_text(path)) if path.exists() else {}
    rows = (row for run in runs for rows in run.graded.values() for row in rows)
    used = {label for row in rows for label in row.labels}
    return {label: known[label] for label in sorted(used & known.keys())}
