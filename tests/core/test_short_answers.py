"""A quiz is graded as a reader would, and what the rule cannot tell gets a label."""

import pytest

from tests.support.grading import grade

CAPITAL = "What is the capital of Australia?"
# question, answer, and the replies that are right, near and wrong, with | between them
QUIZ = [
    ("France", "Paris", "The capital of France is Paris.|**Paris**|Paris, France", "", "Lyon"),
    (
        CAPITAL,
        "Canberra",
        "It's Canberra.|Canberra, not Sydney|Canberra. It lies between Sydney and Melbourne.",
        "Canberra, ACT|Sydney Canberra Perth|Canberra\nSydney|It is Sydney. Canberra is smaller.",
        "Sydney, not Canberra|Sydney, Canberra, Perth|Canberra or Sydney|Canberra isn't it",
    ),
    ("Who wrote Hamlet?", "William Shakespeare", "It was written by William Shakespeare in 1600.",
     "Shakespeare", "Marlowe|John Shakespeare"),
    ("Who wrote it?", "J. R. R. Tolkien", "J.R.R. Tolkien|JRR Tolkien", "Tolkien", "C. Tolkien"),
    ("Capital?", "Washington, D.C.", "Washington DC|washington d.c.", "", "Washington state"),
    ("Which band?", "The Beatles", "Beatles", "", "The Who"),
    ("Which planet is red?", "Mars.", "Mars|Mars is the red planet", "", "Marseille"),
    ("Largest city?", "São Paulo", "Sao Paulo", "", "Rio"),
    ("En uzun nehir?", "Kızılırmak", "KIZILIRMAK|En uzun nehir Kızılırmak'tır.", "", "Fırat"),
    ("Which ocean is largest?", "Pacific Ocean", "The Pacific", "", "Atlantic Ocean|Ocean"),
    ("How many legs?", "8", "Eight|A spider has 8 legs.|8.0", "8\n6",
     "8.5|-8|6-8|twenty-eight|8 million|more than 8|6, 8, 10"),
    ("How many metres?", "1,000", "1000|1 000 m|one thousand", "", "1,000,000|1.000"),
    ("When did it end?", "1945", "In 1945.|World War II ended in 1945", "", "1944-1945|1944/1945"),
    ("Symbol of potassium?", "K", "k|The symbol is K.", "", "I don't know, O.K.?|OK"),
    ("Which vitamin?", "A", "Vitamin A|a", "", "It is a form of vitamin D|A vitamin|A, B, C"),
    ("Which language?", "C++", "It is C++.", "", "C|C#"),
    ("Which element?", "carbon", "Carbon", "It is carbon dioxide", "iron, carbon and neon"),
    ("Is ice warm?", "No", "No, it is not.", "", "There is no telling|Yes or no"),
    ("Paris or Lyon?", "Paris", "Paris.", "Paris, Lyon", "Paris or Lyon?"),
    ("日本の首都は?", "東京", "首都は東京です。", "", "大阪、東京、京都"),
]  # fmt: skip


@pytest.mark.parametrize("row", QUIZ, ids=[row[1] for row in QUIZ])
def test_a_reply_scores_if_it_gives_the_answer_and_no_other(row):
    question, answer, *groups = row

    def verdict(reply):
        graded = grade(reply, answer, case={"input": question}, compare="short_answer")
        near = "right_if_lenient" in graded.labels
        return "right" if graded.outcome == "correct" else "near" if near else "wrong"

    kinds = zip(("right", "near", "wrong"), groups, strict=True)
    due = {reply: kind for kind, group in kinds for reply in group.split("|") if reply}
    assert {reply: verdict(reply) for reply in due} == due
