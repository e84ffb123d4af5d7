"""All that knows JSON Schema."""
