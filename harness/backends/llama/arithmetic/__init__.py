"""What computes in llama.cpp's place. docs/reference/arithmetic.md defines the portable kind."""
