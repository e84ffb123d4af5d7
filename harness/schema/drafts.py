"""Spell a schema of an older draft as draft 2020-12, the one that all else in the harness reads.

A schema that means the same in both stays as it is. Any other says in its `$comment` that it was
translated.
"""

import copy
import re
from urllib.parse import unquote

from harness.base.errors import BadInput
from harness.core.assertions import follow
from harness.schema.walk import ASSERTIONS, OLDER_ASSERTIONS, Schema, subschemas

_MARK = "Translated from draft "
_IGNORES = ", which ignores "
_DECLARED = re.compile(r"https?://json-schema\.org/draft(?:-0([3467])|/(2019)-09)/schema#?")
# The keywords that each draft brought. Earlier ones ignore them.
_SINCE = {
    6: {"const", "contains", "propertyNames"},
    7: {"if", "then", "else"},
    2019: {"dependentRequired", "dependentSchemas", "minContains", "maxContains"}
    | {"unevaluatedItems", "unevaluatedProperties"},
    2020: {"prefixItems", "$dynamicRef"},
}
_NOTES = {"$ref", "$schema", "$id", "id", "$anchor", "$comment", "$defs", "definitions", "title"}
_NOTES |= {"description", "default", "examples", "readOnly", "writeOnly", "deprecated"}
_DRAFT_3 = {"extends", "disallow", "divisibleBy"}


def as_2020(schema: Schema, where: str) -> Schema:
    """`schema` need not be valid: what is wrong with it stays, for the check that follows."""
    if not (declared := _DECLARED.fullmatch(str(schema.get("$schema")))):
        return schema
    draft, result = int(declared[1] or declared[2]), copy.deepcopy(schema)
    parts = list(subschemas(result, applied=True))
    if draft == 3 and any(_DRAFT_3 & part.keys() or part.get("required") is True for part in parts):
        raise BadInput(f"{where} is of draft 3, which is not read. Write it in draft 4 or later.")
    known = set(map(id, parts))
    for part in parts:
        if isinstance(part.get("$ref"), str):
            part["$ref"] = _moved(part["$ref"], result, known, draft)
    ignored = {keyword for part in parts for keyword in _translate(part, draft)}
    strict = draft <= 4 and any("integer" in str(part.get("type")) for part in parts)
    if result == schema and not strict:
        return schema
    note = f"{_MARK}{max(draft, 4)}"
    if ignored:
        note += _IGNORES + ", ".join(sorted(ignored))
    comment = f"{note}. {schema.get('$comment', '')}".strip()
    return result | {"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": comment}


def ignored_keywords(schema: Schema) -> str:
    """Those that its author wrote and its draft gives no meaning, as a list in words."""
    match = re.match(rf"{_MARK}\d+{_IGNORES}([^.]*)", str(schema.get("$comment")))
    return match[1] if match else ""


def _translate(part: Schema, draft: int) -> set[str]:
    """Rewrite one schema object in place. Returns the keywords that its draft ignores."""
    ignored = {key for since, keys in _SINCE.items() if since > draft for key in keys & part.keys()}
    if draft <= 7 and "$ref" in part:
        ignored |= {key for key in part.keys() - _NOTES if _asserts(key)}
    for keyword in ignored:
        del part[keyword]
    if isinstance(part.get("items"), list):
        if items := part.pop("items"):
            part["prefixItems"] = items
        if "additionalItems" in part:
            part["items"] = part.pop("additionalItems")
    for bound in ("minimum", "maximum"):
        exclusive = f"exclusive{bound.title()}"
        if isinstance(part.get(exclusive), bool) and part.pop(exclusive) and bound in part:
            part[exclusive] = part.pop(bound)
    if draft <= 7 and isinstance(part.get("dependencies"), dict):
        for key, needs in part.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            part.setdefault(keyword, {})[key] = needs
    if re.fullmatch("#.+", str(part.get(name := "id" if draft <= 4 else "$id"))):
        part["$anchor"] = part.pop(name)[1:]
    if draft == 2019:
        part.pop("$recursiveAnchor", None)
        if "$recursiveRef" in part and isinstance(others := part.get("allOf", []), list):
            part["allOf"] = [*others, {"$ref": part.pop("$recursiveRef")}]
    return {f"{key} beside $ref" if draft <= 7 and "$ref" in part else key for key in ignored}


def _asserts(keyword: str) -> bool:
    is_bound = re.fullmatch(r"(min|max)[A-Z]\w+|exclusive\w+", keyword)
    return bool(is_bound) or keyword in ASSERTIONS or keyword in OLDER_ASSERTIONS


def _moved(reference: str, root: Schema, schemas: set[int], draft: int) -> str:
    """Where the target of a pointer will be once its way there has been translated."""
    steps = reference.split("/")
    for n, step in list(enumerate(steps))[1:]:
        node = follow(root, "/".join(reference.split("/")[:n]))
        if id(node) in schemas:
            names = {"dependencies": "dependentSchemas"} if draft <= 7 else {}
            if isinstance(node.get("items"), list):
                names |= {"items": "prefixItems", "additionalItems": "items"}
            steps[n] = names.get(unquote(step), step)
    return "/".join(steps)
