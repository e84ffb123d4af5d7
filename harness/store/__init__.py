"""The run folder: its documents, and how they are read, appended to and sealed."""
