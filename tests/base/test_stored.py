from typing import Annotated

import pytest

from harness.base.errors import BadInput, NewerFormat
from harness.base.stored import Basis, Document, Recomputed, Replayed, Since, Stored, Trusted


class Item(Stored):
    text: Replayed[str]
    tone: Annotated[Trusted[str], Since(3)] = "plain"


class Letter(Document):
    items: list[Item]
    copies: Annotated[Recomputed[int], Since(2)] = 1


@pytest.mark.parametrize("annotation", [int, list[str], dict[str, int] | None])
def test_a_field_without_a_kind_cannot_be_added(annotation):
    with pytest.raises(TypeError, match=r"Later\.extra must be Recomputed, Replayed or Trusted"):
        type("Later", (Letter,), {"__annotations__": {"extra": annotation}, "__module__": __name__})


def test_kinds_reach_into_inner_models():
    assert dict(Letter.bases())["items.text"] is Basis.REPLAYED
    assert Letter.on_trust() == ["items.text", "items.tone"]


def test_a_document_has_the_oldest_format_that_holds_it():
    plain, loud = Item(text="a"), Item(text="a", tone="loud")
    assert Letter.new(items=[plain]).plain() == {"format": 1, "items": [{"text": "a"}]}
    assert Letter.new(items=[plain], copies=2).format == 2
    newest = Letter.new(items=[plain, loud], copies=2)
    assert newest.format == 3 and Letter.parse(newest.plain(), "it") == newest
    assert newest.as_of(2) == {"format": 2, "items": [{"text": "a"}] * 2, "copies": 2}


def test_an_older_format_is_lifted_and_a_newer_one_is_refused():
    assert Letter.parse({"format": 1, "items": [{"text": "a"}]}, "it").items[0].tone == "plain"
    with pytest.raises(NewerFormat, match="up to format 3"):
        Letter.parse({"format": 4, "unheard": "of"}, "it")
    with pytest.raises(BadInput, match="says format 1, but its keys are of 2"):
        Letter.parse({"format": 1, "items": [], "copies": 2}, "it")
