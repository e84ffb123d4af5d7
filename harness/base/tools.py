"""The tools that a model is offered: in OpenAI's shape, or bare, as BFCL publishes them."""

from typing import Any

Tool = dict[str, Any]

# BFCL names types as Python does.
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def is_bare(tool: Tool) -> bool:
    return not isinstance(tool.get("function"), dict)


def in_openai_shape(tool: Tool) -> Tool:
    """With its parameters as a JSON Schema."""
    if not is_bare(tool):
        return tool
    function = {key: _schema(part) if key == "parameters" else part for key, part in tool.items()}
    function.pop("type", None)
    return {"type": "function", "function": function}


def _schema(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    schema = dict(node)
    if schema.get("type") == "any":
        del schema["type"]
    elif isinstance(schema.get("type"), str):
        schema["type"] = _TYPES.get(schema["type"], schema["type"])
    if "items" in schema:
        schema["items"] = _schema(schema["items"])
    if isinstance(schema.get("properties"), dict):
        schema["properties"] = {name: _schema(part) for name, part in node["properties"].items()}
    return schema
