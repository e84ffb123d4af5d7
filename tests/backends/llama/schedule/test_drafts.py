import random

from harness.backends.llama.schedule.drafts import Drafter, Experience


def write(experience, prompt, tokens):
    """The best guess before each token, with its chance."""
    drafter, guesses = Drafter(experience, prompt), []
    for token in tokens:
        guesses.append((drafter.ranked(drafter.recent) or [(None, 0.0)])[0])
        drafter.observe(token, forced=False)
    return guesses


def test_an_answer_like_earlier_ones_is_guessed_with_confidence():
    experience, answer = Experience(), list(range(100, 130))
    for _ in range(6):
        guesses = write(experience, [1], answer)
    assert [token for token, _ in guesses] == answer
    assert min(chance for _, chance in guesses) > 0.9


def test_a_quotation_of_the_prompt_is_guessed():
    prompt = list(range(50))
    guesses = write(Experience(), prompt, prompt[10:40])
    assert [token for token, _ in guesses[1:]] == prompt[11:40]
    assert guesses[-1][1] > 0.9


def test_text_that_nothing_predicts_gets_low_chances():
    experience, rng = Experience(), random.Random(0)
    for _ in range(6):
        guesses = write(experience, rng.choices(range(60), k=80), rng.choices(range(60), k=80))
    assert sum(chance for _, chance in guesses) / len(guesses) < 0.1
