"""A bundle's verify.py: checker.py after all that it imports. It is the same in every bundle."""

from harness.base.joining import joined
from harness.publish import checker

FILE = "verify.py"

_CONTENTS = """
This file is the same in every bundle that one release of harness writes. It holds the harness's own
grader, module by module. The checks are in the last part, publish/checker.py: start there.
"""


def verify_script() -> str:
    return f'"""{checker.__doc__}{_CONTENTS}"""\n\n{joined(checker.__name__)}'
