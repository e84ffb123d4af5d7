"""A run: its folder and documents, how it is written and read, and what its records add up to."""
