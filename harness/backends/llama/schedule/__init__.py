"""Which tokens are evaluated together, and in which cells. Nothing here calls llama.cpp."""
