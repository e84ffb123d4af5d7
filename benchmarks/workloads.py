"""The requests that every contestant of the engine benchmark answers."""

from harness.base.generation import Message, Request
from harness.suite.bundled import find_suite
from harness.suite.config import Selection
from harness.suite.load import load_suite

# Nothing for a prefix cache or a draft to reuse: the engine's worst case.
QUESTIONS = """\
Why is the sky blue at noon and red at sunset?
Give me a recipe for lentil soup.
Write a short poem about a lighthouse in winter.
What does a central bank do when inflation rises?
Explain recursion to someone who has never programmed.
How do bees tell each other where flowers are?
Plan a rainy afternoon in Lisbon for two adults and a child.
Summarize the causes of the First World War.
Draft an email asking a landlord to repair a leaking tap.
Compare trains and planes for a trip of 600 kilometres.
Describe how a vaccine trains the immune system.
Tell a bedtime story about a fox who is afraid of the dark.
List some good habits for learning a foreign language.
In chess, when is it worth giving up a rook for a bishop?
Show a Python function that merges two sorted lists.
My tomato plants have yellow leaves. What could be wrong?
Who were the Phoenicians, and what did they trade?
Suggest a training week for a first half marathon.
Outline the water cycle for a class of ten-year-olds.
Is it better to rent or to buy a home? Argue both sides.
Review an imaginary restaurant that serves only breakfast.
Teach me to change a flat bicycle tyre.
Where do earthquakes happen most often, and why there?
Invent a board game that needs only coins and paper.
Help me prepare for an interview as a hospital pharmacist.
Define entropy and give two everyday examples.
Can you explain how a violin makes its sound?
Propose three names for a bakery and justify each.
Walk through solving 3x + 7 = 25 step by step.
Should cities ban cars from their centres? Discuss.
Translate the idea of opportunity cost into plain words.
Imagine a postcard sent from Mars. What does it say?
""".splitlines()


def ask(instructions: str, question: str, max_tokens: int, context: int = 1024) -> Request:
    # With no system message, Ollama's template and the model's own would render different prompts.
    messages = [
        Message(role="system", content=instructions),
        Message(role="user", content=question),
    ]
    return Request(messages=messages, max_tokens=max_tokens, context=context)


def _bundled(name: str, **params: str) -> list[Request]:
    suite = load_suite(find_suite(name), Selection(params=params))
    return [suite.request(case) for case in suite.cases]


WORKLOADS = {
    "payments": lambda: _bundled("payment-verification"),
    "unrelated": lambda: [ask("Be helpful.", question, 64) for question in QUESTIONS],
    "lone": lambda: [ask("Be helpful.", "Write a long story about a lighthouse keeper.", 200)],
    "tickets": lambda: _bundled("ticket-conservation", sizes="10,25,50"),
}
