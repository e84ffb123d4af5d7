"""Other tools' formats: Kaggle Benchmarks, Inspect and Every Eval Ever. No such tool is needed."""
