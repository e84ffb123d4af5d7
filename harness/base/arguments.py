"""How a message names an option, so that each caller reads its own spelling.

A message has the argument as Python writes it, in backticks and with its equals sign. The command
line passes what it prints through `as_flags`. So does whatever stores a message, since a replay
compares it with what earlier releases stored.

    `out=`                          --out
    `resume=True`                   --resume
    `header=False`                  --no-header
    `sample=N`                      --sample N
    `arithmetic='portable'`         --arithmetic portable
    `inputs=[COLUMN]`               --input COLUMN
    `settings={'chat': False}`      --set chat=false
    `limit=5, variant='base'`       --limit 5 --variant base
"""

import ast
import re
import shlex

_RENAMED = {
    "everything": "--all",
    "inputs": "--input",
    "levels": "--quant",
    "model": "-m",
    "models": "-m",
    "names": "--name",
    "params": "--param",
    "settings": "--set",
    "table": "--from",
}
_ALIKE = """
    imatrix kl_tokens
    cache_type details
    allow allow_incomplete allow_rounding arithmetic by card cases choices cluster concurrency
    decimal_mark encoding expected expected_as fail_if_worse fail_on_flip format gpu_layers header
    host key labels limit margin memory min_score name out pair_by_id replay responses resume reuse
    sample seal sheet sign stop_early stratify threads timeout to trust_code unpaired variant where
    max_size
"""
FLAGS = _RENAMED | {name: "--" + name.replace("_", "-") for name in _ALIKE.split()}

_MENTION = re.compile(r"`([a-z_]+)=([^`\n]{0,2000})`")


def as_flags(message: str) -> str:
    """`message` as the command line says it. Whatever names none of our arguments stays."""
    return _MENTION.sub(_translated, message)


def _translated(mention: re.Match[str]) -> str:
    name, rest = mention.groups()
    if not rest:
        return FLAGS.get(name, mention[0])
    try:
        call = ast.parse(f"f({name}={rest})", mode="eval").body
        keywords = call.keywords if isinstance(call, ast.Call) else []
        return " ".join(_option(each.arg or "", each.value) for each in keywords) or mention[0]
    except (SyntaxError, ValueError, KeyError, RecursionError, MemoryError):  # quoted from a file
        return mention[0]


def _option(name: str, value: ast.expr) -> str:
    flag = FLAGS[name]
    match value:
        case ast.Constant(True):
            return flag
        case ast.Constant(False):
            return flag.replace("--", "--no-")
        case ast.Dict(keys, values):
            words = [f"{_word(key)}={_word(each)}" for key, each in zip(keys, values, strict=True)]
        case ast.List(items) if name == "levels":
            words = [",".join(map(_word, items))]
        case ast.List(items):
            words = list(map(_word, items))
        case _:
            words = [_word(value)]
    return " ".join(f"{flag} {shlex.quote(word)}" for word in words)


def _word(value: ast.expr | None) -> str:
    match value:
        case ast.Name(placeholder):
            return placeholder
        case ast.Constant(None):
            return "off"
        case ast.Constant(bool(truth)):
            return str(truth).lower()
        case ast.Constant(constant):
            return str(constant)
    raise ValueError("not a value that an option takes")
