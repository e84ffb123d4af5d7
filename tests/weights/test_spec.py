import pytest

from harness.weights import ModelSpec


@pytest.mark.parametrize(
    ("text", "parts", "shown"),
    [
        ("hf:org/repo:Q4_K_M", ("hf", "org/repo", "Q4_K_M"), "hf:org/repo:Q4_K_M"),
        ("hf:org/repo", ("hf", "org/repo", ""), "hf:org/repo"),
        ("ollama:qwen3:4b", ("ollama", "qwen3:4b", ""), "ollama:qwen3:4b"),
        ("ollama-store:a/b:c", ("ollama-store", "a/b:c", ""), "ollama-store:a/b:c"),
        ("openai:", ("openai", "", ""), "openai:"),
        ("models/f16.gguf:q8_0", (None, "models/f16.gguf", "q8_0"), "f16.gguf:q8_0"),
        ("C:/models/a.gguf", (None, "C:/models/a.gguf", ""), "a.gguf"),
        ("ollama", (None, "ollama", ""), "ollama"),
    ],
)
def test_a_name_is_taken_apart_and_spelled_again(text, parts, shown):
    spec = ModelSpec.parse(text)
    assert (spec, str(spec), spec.shown) == (ModelSpec(*parts), text, shown)


def test_a_file_whose_name_ends_like_a_level_is_that_file(tmp_path):
    (path := tmp_path / "model:v2").touch()
    assert ModelSpec.parse(str(path)) == ModelSpec(None, str(path))
