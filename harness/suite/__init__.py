"""A suite: its configuration, cases, prompts and rules."""
