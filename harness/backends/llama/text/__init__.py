"""From a request to tokens: the chat template, the passages to score, and the schema's grammar."""
