from harness.suite.model import Suite


def label_sets(suite: Suite) -> dict[str, list[str]]:
    return suite.label_sets
