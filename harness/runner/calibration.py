"""Whether a model is tested on the text that its importance matrix was computed from."""

from collections.abc import Iterator

from harness.base.generation import Backend, Calibrated
from harness.core.strict_json import dumps
from harness.suite.model import Suite

_RUN = 8  # words in a row, which two texts seldom share by chance
_UNSPACED_RUN = 24  # characters, for scripts that have no spaces
_NOTABLE = 0.1


def calibration_warnings(suite: Suite, backend: Backend) -> list[str]:
    if not (isinstance(backend, Calibrated) and backend.calibration):
        return []
    known = set(_runs(backend.calibration))
    shared = total = 0
    for case in suite.cases:
        for run in _runs(case.input if isinstance(case.input, str) else dumps(case.input)):
            shared, total = shared + (run in known), total + 1
    if not shared or shared < _NOTABLE * min(total, len(known)):
        return []
    return [
        f"{max(shared / total, 0.01):.0%} of the test text is also in the calibration text, which "
        "flatters the importance matrix. Calibrate on other text."
    ]


def _runs(text: str) -> Iterator[int]:
    words, size = text.casefold().split(), _RUN
    if len(text) > _UNSPACED_RUN * len(words):
        words, size = list("".join(words)), _UNSPACED_RUN
    return (hash(tuple(words[at : at + size])) for at in range(len(words) - size + 1))
