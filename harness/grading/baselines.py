from typing import Any

from harness.suite.model import Suite


def constant_baselines(suite: Suite) -> dict[str, Any]:
    return suite.kind.baselines(suite)
