"""What computes in llama.cpp's place. docs/engine.md defines the portable kind."""
