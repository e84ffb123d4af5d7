"""What a converted model's tokenizer does that a GGUF has no key for. The engine applies it.

It is stored in the file, so that the weights' digest covers it, and only if it says something.
"""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Literal

from harness.base.documents import Model

KEY = "harness.tokenizer"


class Reading(Model):
    ends: list[int] = []  # tokens that end an answer, beside those that llama.cpp knows
    strip_before: list[int] = []  # added tokens that swallow the white space before them
    strip_after: list[int] = []
    nfc: bool = False
    # Which pieces between added tokens get a space before them, unless they begin with one.
    space: Literal["always", "first"] | None = None
    names: dict[str, str | None] = {}  # the chat template's variables; None is undefined
    starts_chat: bool = True  # false: a chat has a start token only where its template writes one

    @property
    def changes_text(self) -> bool:
        return bool(self.strip_before or self.strip_after or self.nfc or self.space)

    def pieces(
        self, parts: list[str], added: Mapping[str, int], *, continues: bool
    ) -> Iterator[str | int]:
        """Of a text that was cut at `added` tokens: their ids, and between them what to tokenize.

        `continues`: the text is not the start of its prompt.
        """
        ids = [None, *(added[spelling] for spelling in parts[1::2]), None]
        for index, text in enumerate(parts[::2]):
            before, after = ids[index : index + 2]
            text = text.lstrip() if before in self.strip_after else text
            text = text.rstrip() if after in self.strip_before else text
            text = unicodedata.normalize("NFC", text) if self.nfc else text
            spaced = self.space == "always" or (self.space and not (index or continues))
            if text:
                yield " " + text if spaced and text[0] not in " ▁" else text
            if after is not None:
                yield after
