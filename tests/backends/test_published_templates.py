"""Every chat template in llama.cpp's sources, with thinking on and off.

They are read from the builder's archive. A template's own way of writing an earlier thought is
the reference for what opens and closes one.
"""

import re
import tarfile
from collections import Counter
from contextlib import closing, suppress

import pytest

from builder.engine import work_folder
from builder.source import download
from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.text.prompt import Prompter
from harness.base.errors import BadInput
from harness.base.generation import Generation, Message, Request
from harness.base.thoughts import thought_apart
from tests.backends.scripted import write_scripted

pytestmark = pytest.mark.slow

QUESTION = {"role": "user", "content": "QUESTION"}
_FIELDS = ("reasoning_content", "reasoning", "thinking")
# A mark or a variable, and not the word in a system text.
_ABOUT_THINKING = re.compile(r"(?i)[<\[|:_](think|thought)|(thinking|reasoning)_")


@pytest.fixture(scope="module")
def templates():
    with tarfile.open(download(work_folder()), "r|gz") as members:
        return {
            found[1]: members.extractfile(member).read().decode()
            for member in members
            if (found := re.search(r"/llama\.cpp/models/templates/(.+)\.jinja$", member.name))
        }


def squeezed(text):
    return "".join(text.split())


def prompt_of(prompter, thinking):
    """The prompt, and whether the model is left to open a thought by itself. None if refused."""
    request, probed = Request(messages=[Message(**QUESTION)], thinking=thinking), []

    def obliging(probe):
        probed.append(probe)
        return Generation(text="42", finish="stop", thinking="Hm" if thinking else None)

    with suppress(BadInput):
        prompt = prompter._marked(request)[0]
        prompter.thinking.confirm(request, prompter.renderer(request), obliging)
        return squeezed(prompt.rpartition("QUESTION")[2]), bool(probed)
    return None


def own_thought(prompter):
    """What the template writes before an earlier thought, and between that and its answer."""
    variables = prompter.thinking.variables(Request(messages=[], thinking=True))
    for field in _FIELDS:
        turn = {"role": "assistant", "content": "ANSWER", field: "DRAFT"}
        with suppress(BadInput):
            text = prompter._render([QUESTION, turn], variables | {"add_generation_prompt": False})
            if found := re.search("QUESTION(.*)DRAFT(.*)ANSWER", squeezed(text)):
                return found.groups()
    return None


def test_thinking_is_truly_on_truly_off_or_refused(templates, tmp_path):
    counts = Counter()
    file = write_scripted(tmp_path / "m.gguf", "")
    with closing(LlamaModel(file, vocab_only=True)) as model:
        for name, source in templates.items():
            model.metadata = {"tokenizer.chat_template": source}.get
            prompter = Prompter(model, name)
            marks, own = prompter.thinking.marks, own_thought(prompter)
            on, off = (prompt_of(prompter, thinking) for thinking in (True, False))
            counts[("on" if on else "refused", "off" if off else "refused")] += 1
            # Qwen3-ASR keeps the language of a recording where others keep a thought.
            if off and (own or _ABOUT_THINKING.search(source)) and name != "Qwen3-ASR":
                assert marks, name
            if on:
                assert on[0].endswith(squeezed(marks.opens)), name
                reply = f"{marks.opens}Hm{marks.closes}{marks.lead}42{marks.trail}"
                apart = thought_apart(Generation(text=reply, finish="stop"))
                assert (apart.thinking, apart.text) == ("Hm", "42"), name
            if on and own:
                assert own[0] in (on[0], on[0].removesuffix(squeezed(marks.opens))), name
                assert own[1] == squeezed(marks.closes + marks.lead), name
            if off and marks:
                ends = tuple(map(squeezed, filter(None, (marks.closes, marks.lead, marks.direct))))
                assert not off[0].endswith(squeezed(marks.opens)), name
                assert off[1] or off[0].endswith(ends), name
    assert counts == {
        ("on", "off"): 43,
        ("on", "refused"): 10,
        ("refused", "off"): 20,
        ("refused", "refused"): 9,
    }
