"""A reply without its thoughts, wherever in it they stand. The stored text is left as it came.

These marks decide grades, so a change to them needs a new grading version.
"""

import re

# How a thought opens and closes, and whether that closing mark closes nothing else.
_THOUGHTS = (
    (r"<(?:\w+[:|])?think(?:_\w+|:\w+)?>", r"</(?:\w+[:|])?think(?:_\w+|:\w+)?>", True),
    (r"\[THINK\]", r"\[/THINK\]", True),
    (r"<\|channel>thought", r"<channel\|>", True),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>", True),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>", True),
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>", True),
    (r"<\|channel\|>analysis<\|message\|>|<\|think\|>", r"<\|end\|>", False),
    (r"<\|content_thinking\|>", r"<\|end_message\|>", False),
    (r"to=self<\|message\|>", r"<\|eom\|>", False),
    (r"(?!)", r"\[BEGIN FINAL RESPONSE\]", True),  # Apriel opens with ordinary words
)


def without_thoughts(text: str, expected: str) -> str:
    """A thought that is never closed runs to the end, and one never opened from the start.

    Marks that the `expected` answer holds are the case's subject, and mark nothing.
    """
    for opens, closes, unmistakable in _THOUGHTS:
        marks = re.compile(f"({opens})|{closes}")
        if marks.search(expected):
            continue
        kept: list[str] = []
        start: int | None = 0  # of the text since the last thought; None inside one
        for mark in marks.finditer(text):
            if mark[1] and start is not None:
                kept.append(text[start : mark.start()])
                start = None
            elif not mark[1] and start is None:
                start = mark.end()
            elif not mark[1] and unmistakable:
                kept, start = [], mark.end()
        text = "\n".join(filter(None, [*kept, "" if start is None else text[start:]]))
    return text
