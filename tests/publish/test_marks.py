from hypothesis import given
from hypothesis import strategies as st

from harness.publish.marks import changed_spans

TEXTS = st.lists(st.sampled_from(["a", "b ", "\n", "😀", "4.7", ", "]), max_size=12).map("".join)


def marked(text, other):
    units = text.encode("utf-16-le")
    return [units[2 * a : 2 * b].decode("utf-16-le") for a, b in changed_spans(text, other)]


def test_only_the_changed_words_are_marked():
    one, other = "😀 INV-204 is paid\nsame\n4.700", "😀 INV-240 is paid\nsame\n4,700"
    assert marked(one, other) == ["INV-204", "4.700"]


def test_a_place_is_marked_where_only_the_other_has_text():
    assert changed_spans("a c", "a b c") == [(2, 2)]


def test_a_long_rewrite_is_marked_as_one_span():
    assert len(changed_spans("a x " * 50_000, "b x " * 50_000)) == 1


@given(TEXTS, TEXTS)
def test_spans_are_ordered_whole_characters_and_present_exactly_when_texts_differ(text, other):
    ends = [end for span in changed_spans(text, other) for end in span]
    assert ends == sorted(ends)
    assert bool(marked(text, other)) == (text != other)


def test_in_a_script_without_blanks_only_the_changed_characters_are_marked():
    assert marked("今朝50個の荷物が届く。", "今朝75個の荷物が届く。") == ["50"]
    assert marked("他去了北京开会", "他去了南京开会") == ["北"]
    assert marked("ราคา50บาท", "ราคา75บาท") == ["50"]
