"""From a case and raw text to a grade. Nothing here reads a file or repairs an answer."""
