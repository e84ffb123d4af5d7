import pytest

from harness.base.errors import BadInput
from harness.suite.template import Template

ORDER = {"who": "<Zoë>", "items": [{"b": 1, "a": None}, {"b": 2, "a": True}], "n": list(range(999))}


def render(source):
    return Template(source, "prompt.j2").render(ORDER, "x")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ who | upper }} {{ input.who }}", "<ZOË> <Zoë>"),
        (
            "{% for i in input.items %}{{ loop.index }}/{{ loop.length }}:{{ i.a }} {% endfor %}",
            "1/2:null 2/2:true ",
        ),
        ("{% for k, v in items[0].items() %}{{ k }}={{ v }};{% endfor %}", "b=1;a=null;"),
        ("{{ items[0] | tojson }}", '{"b": 1, "a": null}'),
        ("{{ n[:3] | join(', ') }}{{ missing | default('!') }}", "0, 1, 2!"),
    ],
)
def test_data_is_laid_out_in_its_own_order_and_spelling(source, text):
    assert render(source) == text


@pytest.mark.parametrize(
    "source",
    [
        "{{ expected }}",
        "{{ who.__class__ }}",
        "{{ who.upper }}",
        "{{ 'a' * 10**10 }}",
        "{{ who | center(10000000000) }}",
        "{{ n | random }}",
        "{% include 'x' %}",
        "{% for a in n %}{% for b in n %}{% for c in n %}{% endfor %}{% endfor %}{% endfor %}",
        "{{ n | join(n | join(n | join(n | join))) }}",
        "{% if %}",
    ],
)
def test_a_template_cannot_reach_out_run_away_or_vary(source):
    with pytest.raises(BadInput, match=r"prompt\.j2"):
        render(source)
