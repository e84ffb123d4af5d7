"""How model families mark their thinking, so that it is stored apart and never graded."""

from dataclasses import dataclass

from harness.base.generation import Generation


@dataclass(frozen=True)
class Marks:
    signs: tuple[str, ...]  # a chat template that holds them all is of this family
    opens: str
    closes: str
    lead: str = ""  # between the thought and the answer
    trail: str = ""  # after an answer that had a lead
    switch: str = "enable_thinking"  # the template's variable


THINK = Marks(("think>",), "<think>", "</think>")
HARMONY = Marks(
    ("<|channel|>analysis",),
    "<|channel|>analysis<|message|>",
    "<|end|>",
    lead="<|start|>assistant<|channel|>final<|message|>",
)
SEED = Marks(("<seed:think>",), "<seed:think>", "</seed:think>")
_COMMAND = "<|START_THINKING|>", "<|END_THINKING|>"
_TEXT, _RESPONSE = ("<|START_TEXT|>", "<|END_TEXT|>"), ("<|START_RESPONSE|>", "<|END_RESPONSE|>")
_GRANITE = "<response>", "</response>"

# The first that fits a template counts.
FAMILIES = {
    "gpt-oss": HARMONY,
    "Gemma 4": Marks(("<|channel>",), "<|channel>thought", "<channel|>"),
    "Ministral": Marks(("[THINK]",), "[THINK]", "[/THINK]"),
    "Seed-OSS": SEED,
    "Command R": Marks((_COMMAND[0], _RESPONSE[0]), *_COMMAND, *_RESPONSE),
    "Cohere2 MoE": Marks((_COMMAND[0], _TEXT[0]), *_COMMAND, *_TEXT, switch="reasoning"),
    "Granite 3.3": Marks(("".join(_GRANITE),), THINK.opens, THINK.closes, *_GRANITE, "thinking"),
    "think": THINK,
}


def marks_of(template: str) -> Marks | None:
    return next((m for m in FAMILIES.values() if all(s in template for s in m.signs)), None)


def thought_apart(generation: Generation, *, opened: bool = False) -> Generation:
    """Move a thought from the start of the text to `thinking`. `opened`: the prompt may open it."""
    start = generation.text.lstrip()
    fitting = [marks for marks in FAMILIES.values() if start.startswith(marks.opens)]
    if opened and not (fitting or generation.thinking) and THINK.closes in start:
        fitting = [THINK]
    if not fitting:
        return generation
    thought, _, text = start.removeprefix(fitting[0].opens).partition(fitting[0].closes)
    text = text.lstrip()
    for marks in fitting:
        if marks.lead and text.startswith(marks.lead):
            text = text.removeprefix(marks.lead).rstrip().removesuffix(marks.trail).strip()
    return generation.but(thinking=(generation.thinking or "") + thought, text=text)


def has_thought(generation: Generation) -> bool:
    """An empty thought that is closed at once is how many models say that they did not think."""
    thought = generation.thinking
    return thought is not None and bool(thought.strip() or not generation.text)
