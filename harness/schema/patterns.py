from harness.core.patterns import TOKEN as TOKEN
