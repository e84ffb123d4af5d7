import shutil

import pytest

from harness.weights import ModelSpec, hub, resolve_weights
from harness.weights.cache import source_folder
from tests.support.weights import SMALL_MODEL
from tests.weights.checkpoints import write_checkpoint


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def resolve(cache, heard):
    return lambda spec: resolve_weights(ModelSpec.parse(str(spec)))


@pytest.fixture
def tiny(tmp_path):
    write_checkpoint(tmp_path / "tiny")
    return tmp_path / "tiny"


@pytest.fixture
def tiny_gguf(tiny, tmp_path, resolve, cache, heard):
    """An F16 file, with the cache left empty."""
    path = shutil.copy(resolve(f"{tiny}:F16").path, tmp_path / "tiny.gguf")
    shutil.rmtree(cache)
    heard.clear()
    return path


@pytest.fixture(scope="session")
def original():
    """The real model's safetensors folder."""
    name = SMALL_MODEL.removeprefix("hf:")
    repository = hub.open_repository(name, source_folder(name, name))
    return hub.download(repository, ["config.json", "tokenizer.json", "model.safetensors"])
