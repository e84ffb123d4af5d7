"""How model families mark their thinking, so that it is stored apart and never graded."""

from dataclasses import dataclass
from typing import Any

from harness.base.generation import Generation


@dataclass(frozen=True)
class Marks:
    signs: tuple[str, ...]  # a chat template that holds them all is of this family
    opens: str
    closes: str
    lead: str = ""  # between the thought and the answer
    trail: str = ""  # after an answer that had a lead
    switch: str = "enable_thinking"  # the template's variable
    positions: tuple[Any, Any] = (False, True)  # its values for off and on
    always: bool = False  # the model cannot be kept from thinking
    # Where thought and answer are two messages: what heads each, and then what opens an answer.
    header: str = ""
    direct: str = ""


THINK = Marks(("think>",), "<think>", "</think>")
HARMONY = Marks(
    ("<|channel|>analysis",),
    "<|channel|>analysis<|message|>",
    "<|end|>",
    lead="<|start|>assistant<|channel|>final<|message|>",
    always=True,
)
SEED = Marks(("<seed:think>",), "<seed:think>", "</seed:think>")
_COMMAND = "<|START_THINKING|>", "<|END_THINKING|>"
_TEXT, _RESPONSE = ("<|START_TEXT|>", "<|END_TEXT|>"), ("<|START_RESPONSE|>", "<|END_RESPONSE|>")
_GRANITE = "<response>", "</response>"
_TO_USER = " to=user<|message|>"
_MUSE = " to=self<|message|>", "<|eom|>", f"<|start|>assistant{_TO_USER}"

# The first that fits a template counts.
FAMILIES = {
    "gpt-oss": HARMONY,
    "Gemma 4": Marks(("<|channel>",), "<|channel>thought", "<channel|>"),
    "Ministral": Marks(("[THINK]",), "[THINK]", "[/THINK]"),
    "Seed-OSS": SEED,
    "Command R": Marks((_COMMAND[0], _RESPONSE[0]), *_COMMAND, *_RESPONSE),
    "Cohere2 MoE": Marks((_COMMAND[0], _TEXT[0]), *_COMMAND, *_TEXT, switch="reasoning"),
    "Granite 3.3": Marks(("".join(_GRANITE),), THINK.opens, THINK.closes, *_GRANITE, "thinking"),
    "Apertus": Marks(("<|inner_prefix|>",), "<|inner_prefix|>", "<|inner_suffix|>"),
    "Apriel": Marks(
        ("[BEGIN FINAL RESPONSE]",),
        "Here are my reasoning steps:",
        "[BEGIN FINAL RESPONSE]",
        trail="[END FINAL RESPONSE]",
        always=True,
    ),
    "K2-Horizon": Marks(("<ifm|think>",), "<ifm|think>", "</ifm|think>"),
    "Kimi K3": Marks(
        ("open_tag('think')",),
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|>",
        lead="<|open|>response<|sep|>",
        trail="<|close|>response<|sep|>",
        switch="thinking",
    ),
    "MiniMax M3": Marks(
        ("<mm:think>",),
        "<mm:think>",
        "</mm:think>",
        switch="thinking_mode",
        positions=("disabled", "enabled"),
    ),
    "Hy3": Marks(
        ("<think{}>", ":opensource"),
        "<think:opensource>",
        "</think:opensource>",
        switch="reasoning_effort",
        positions=("no_think", "high"),
    ),
    "Muse Spark": Marks(
        (_MUSE[0], "disable_reasoning"),
        *_MUSE,
        switch="disable_reasoning",
        positions=(True, False),
        direct=_TO_USER,
    ),
    "Muse Glimmer": Marks((_MUSE[0],), *_MUSE, always=True),
    "Inkling": Marks(
        ("<|content_thinking|>",),
        "<|content_thinking|>",
        "<|end_message|>",
        lead="<|message_model|><|content_text|>",
        trail="<|end_message|>",
        switch="reasoning_effort",
        positions=("none", "high"),
        header="<|message_model|>",
        direct="<|content_text|>",
    ),
    "Solar Open": Marks(
        ("<|begin|>assistant<|think|>",),
        "<|think|>",
        "<|end|>",
        lead="<|begin|>assistant<|content|>",
        trail="<|end|>",
        switch="reasoning_effort",
        positions=("low", "high"),
        header="<|begin|>assistant",
        direct="<|content|>",
    ),
    "think": THINK,
}
# MiniMax M1 and MiMo write <think>, though their templates never do.
_SILENT_ON_THINKING = ("<beginning_of_sentence>ai", "You are MiMo")


def marks_of(template: str) -> Marks | None:
    silent = THINK if any(sign in template for sign in _SILENT_ON_THINKING) else None
    return next((m for m in FAMILIES.values() if all(s in template for s in m.signs)), silent)


def thought_apart(generation: Generation, *, opened: bool = False) -> Generation:
    """Move a thought from the start of the text to `thinking`. `opened`: the prompt may open it."""
    start = generation.text.lstrip()
    fitting = [marks for marks in FAMILIES.values() if _begins_thought(start, marks)]
    if opened and not (fitting or generation.thinking) and THINK.closes in start:
        fitting = [THINK]
    if not fitting:
        return generation
    thought, _, text = start.removeprefix(fitting[0].opens.lstrip()).partition(fitting[0].closes)
    text = text.lstrip()
    for marks in fitting:
        if (marks.lead or marks.trail) and text.startswith(marks.lead):
            text = text.removeprefix(marks.lead).rstrip().removesuffix(marks.trail).strip()
    return generation.but(thinking=(generation.thinking or "") + thought, text=text)


def _begins_thought(text: str, marks: Marks) -> bool:
    """Any model may write ordinary words, so those open a thought only if it is also closed."""
    in_words = marks.opens.endswith(":")
    return text.startswith(marks.opens.lstrip()) and (marks.closes in text or not in_words)


def has_thought(generation: Generation) -> bool:
    """An empty thought that is closed at once is how many models say that they did not think."""
    thought = generation.thinking
    return thought is not None and bool(thought.strip() or not generation.text)
