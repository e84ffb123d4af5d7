import random
import re
from fractions import Fraction

import pytest

from harness.core.formulas import looks_like_formula, read_formula, same_formula
from tests.support.grading import grade

# Each row spells one formula, and no two rows spell the same.
SPELLINGS = [
    [r"\frac{1}{2}", r"\dfrac12", "1/2", "0.5", ".50", "½", r"$\tfrac{1}{2}$.", r"\frac 1{2}"],
    [r"-\frac{1}{2}", r"\frac{-1}{2}", "\u22121/2", r"\boxed{-\frac{1}{2}}", "1/-2"],
    [r"\frac13", r"0.\overline{3}", r"\(1 \div 3\)"],
    ["0.333"],
    [r"2\frac{1}{2}", "2 1/2", "2½", "5/2"],
    ["21/2"],
    ["1"],
    ["12", "012", "12.0", r"\boxed{\text{12}}", "**12**"],
    ["1 2"],
    ["1, 2", "1,2"],
    ["2, 1"],
    ["(1, 2)", r"\left( 1,\, 2 \right)"],
    ["[1, 2)"],
    [r"\{1, 2\}", r"\left\{2,1\right\}"],
    [r"10,\!080", "10080", "10,080", "10{,}080", r"10\,080"],
    ["(10,080)"],
    ["2x + 5", "5+2x", r"2 \cdot x+5", "2*x + 5"],
    ["2(x + 5)", r"2\left(5+x\right)"],
    ["2x + 10"],
    ["x^2 - 1", "x²-1", "-1 + x^{2}", "x**2 - 1"],
    ["(x-1)(x+1)", "(x + 1)(x - 1)"],
    ["x(x-1)(x+1)", "x(x+1)(x-1)"],
    ["2^{10}", "2^10"],
    ["1024"],
    ["2²"],
    ["22"],
    ["-2^2"],
    ["(-2)^2"],
    [r"2 \times 3", r"2\cdot3"],
    [r"3 \times 2"],
    ["6"],
    [r"\frac{\sqrt{3}}{2}", r"\frac12\sqrt3", "sqrt(3)/2", "√3/2"],
    [r"\sqrt{\frac32}", "sqrt(3/2)"],
    [r"\sqrt[3]{2}"],
    [r"3\sqrt{2}", r"3 \sqrt 2"],
    [r"\frac{3\pi}{4}", r"\frac34\pi", "3π/4", "3*pi/4"],
    [r"\frac{1}{2x}", "1/(2x)"],
    [r"\frac{x}{2}", "x/2", "0.5x"],
    ["1/2x"],
    [r"\sin 2x", "sin(2x)"],
    [r"2\sin x"],
    [r"\sin 30^\circ", "sin(30°)"],
    [r"\sin 30"],
    [r"\sin x \cos y"],
    [r"\sin y \cos x"],
    ["f(x)g(y)"],
    ["f(y)g(x)"],
    ["(A+B)(A-B)"],
    ["(A-B)(A+B)"],
    ["no", r"\text{No}"],
    ["on"],
    [r"\text{(C)}", "C", r"\textbf{C}"],
    ["c"],
    ["x > 3", "3<x"],
    [r"x \geq 3", "x ≥ 3", "3 <= x"],
    [r"(-\infty, 0) \cup (1, \infty)", "(1,+∞)\u222a(-∞,0)"],
    [r"1 \pm \sqrt{19}", "1±√19"],
    [r"\begin{pmatrix} 1/5 \\ -2 \end{pmatrix}", r"\begin{bmatrix}\frac15\\-2\\\end{bmatrix}"],
    [r"\begin{pmatrix} 1/5 & -2 \end{pmatrix}"],
    ["52_8", "52_{8}"],
    ["52"],
    [r"52 \text{ million}"],
    ["2020-01-02"],
    ["2020-02-01"],
    [r"\frac{1}{0}"],
    [r"\frac{2}{0}"],
    [r"|x| + \dfrac{1}{2}", r"\left|x\right|+\frac{1}{2}"],
]


def test_spellings_of_one_formula_are_equal_and_no_others():
    every = [(n, text) for n, row in enumerate(SPELLINGS) for text in row]
    read = {text: read_formula(text) for _, text in every}
    assert not [(a, b) for n, a in every for m, b in every if (read[a] == read[b]) != (n == m)]


@pytest.mark.parametrize(
    ("expected", "answer", "right"),
    [
        (r"90^\circ", "90", True),
        ("90", r"90^{\circ}", True),
        (r"90^\circ", "90 degrees", True),
        (r"90^\circ", "90 radians", False),
        (r"\$1,250.50", "1250.5", True),
        (r"15\mbox{ cm}^2", "15", True),
        (r"15\text{ cm}^2", "15 cm²", True),
        (r"15\text{ cm}^2", "15 cm", False),
        (r"5\text{ cm}", r"5\text{ km}", False),
        ("5", r"5\text{ cents}", False),
        ("0.5", r"0.5\%", False),
        ("x = 5", "5", True),
        ("5", "x=5", True),
        ("x = 5", "y = 5", False),
        ("x = 2x + 1", "2x + 1", False),
        (0.25, r"\frac14", True),
    ],
)
def test_only_a_unit_or_a_name_that_changes_nothing_may_be_left_out(expected, answer, right):
    assert (grade(answer, expected, compare="formula").outcome == "correct") == right


def test_a_field_can_be_a_formula():
    schema = {"properties": {"p": {}}}
    assert grade({"p": 0.75}, {"p": r"\frac34"}, schema, fields={"p": "formula"}).checks["p"]


def test_formulas_that_are_called_equal_have_one_value():
    rng, values = random.Random(1), {}

    def drawn(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice("123xy")
        form = rng.choice(["{}+{}", "{}-{}", "{}*{}", "{}/{}", "({})/({})", "(-{})*({})"])
        return form.format(drawn(depth - 1), drawn(depth - 1))

    names = {"x": Fraction(101, 7), "y": Fraction(13, 997), "F": Fraction}
    texts = {drawn(rng.randint(1, 3)) for _ in range(3000)}
    for text in sorted(texts):
        try:
            value = eval(re.sub(r"\d", r"F(\g<0>)", text), names)
        except ZeroDivisionError:
            continue
        assert values.setdefault(read_formula(text), value) == value, text
    assert len(values) < 0.9 * len(texts)


def test_any_text_is_read_and_equals_itself():
    rng = random.Random(2)
    pieces = [
        *"{}()[]^_-+/.,!$ 09x²٣",
        r"\frac",
        r"\sqrt",
        r"\sin",
        r"\text{",
        "\\",
        r"\overline{3}",
    ]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 9))) for _ in range(3000)]
    texts += [piece * (999 // len(piece)) for piece in [*pieces, "x(", "9/", "2^{", "sin "]]
    assert all(same_formula(text, text) for text in [*texts, "9^9^9^9!", "(" * 10**6])


def test_what_looks_like_a_formula():
    assert all(map(looks_like_formula, [r"\frac12", "x^2", "2x + 5", "3/4", "√2"]))
    assert not any(map(looks_like_formula, ["12", "Oslo", r"C:\Users", "5/3/2027", "and/or"]))
