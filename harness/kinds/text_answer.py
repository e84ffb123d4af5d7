"""The model writes free text. Its answer is all of that, or what `extract` finds in it."""

from harness.kinds.written import Written


class TextAnswer(Written):
    pass
