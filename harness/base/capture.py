"""An option that is a regular expression, one of whose groups captures an answer."""

import re
from typing import Annotated

from pydantic import AfterValidator


def _with_a_group(pattern: str) -> str:
    try:
        if not re.compile(pattern).groups:
            raise ValueError("it needs a group in parentheses around the answer")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return pattern


Capture = Annotated[str, AfterValidator(_with_a_group)]
