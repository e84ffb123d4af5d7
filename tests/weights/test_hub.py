"""The real Hub client against a loopback server, which can hold any repository and can fail."""

import json
import shutil
from functools import partial

import pytest
from huggingface_hub import hf_hub_download

from harness import api
from harness.base.errors import BadInput, InfrastructureError
from harness.core.digest import digest_file
from harness.weights import ModelSpec, resolve_weights
from harness.weights.hub import Repository as Listing
from harness.weights.resolve import check_name
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import read_json, write_suite
from tests.support.forgery import stop_after
from tests.weights.checkpoints import split_gguf, write_checkpoint

CASES = [{"id": word, "input": word, "expected": str(len(word))} for word in ("one", "four")]
MODEL = ("-m", "hf:org/model:F32", "--threads", 1)
RESUME = (*MODEL, "--out", "run", "--resume")


def fetched(heard):
    return [line.split("/", 5)[5] for line in heard if line.startswith("GET /org")]


def test_a_repositorys_own_gguf_is_preferred(tiny_gguf, hub, resolve, heard):
    write_checkpoint(hub.root)
    for name in ("m-fp16.gguf", "m-BF16.gguf", "mmproj-f16.gguf"):
        shutil.copy(tiny_gguf, hub.root / name)
    weights = resolve("hf:org/model:f16")
    assert (weights.name, weights.digest) == ("hf:org/model:F16", digest_file(tiny_gguf))
    assert fetched(heard) == ["m-fp16.gguf"]


def test_a_level_that_is_not_there_is_made_from_the_f16_file(tiny_gguf, hub, resolve, heard):
    (hub.root / "F16").mkdir()
    parts = split_gguf(tiny_gguf, hub.root / "F16" / "m-F16")
    assert resolve("hf:org/model:Q8_0").quantization == "Q8_0"
    assert fetched(heard) == [f"F16/{part.name}" for part in parts]


def test_the_size_is_announced_before_the_weights_are_fetched(hub, resolve, heard):
    write_checkpoint(hub.root, shards=2)
    resolve("hf:org/model:F16")
    small = ("config.json", "model.safetensors.index.json")
    size = sum(path.stat().st_size for path in hub.root.iterdir() if path.name not in small)
    notice = f"Downloading 4 files of org/model ({size / 1000:.1f} kB) from the Hugging Face Hub."
    assert tuple(fetched(heard[: heard.index(notice)])) == small


def test_once_cached_every_level_needs_no_network_and_names_its_commit(hub, tiny, resolve, heard):
    write_checkpoint(hub.root)
    first = resolve("hf:org/model:F16")
    assert first.digest == resolve(f"{tiny}:F16").digest
    heard.clear()
    hub.status = 502
    assert resolve("hf:org/model:F16") == first and first.commit in heard[-1]
    assert [resolve(f"hf:org/model:{q}").quantization for q in ("Q4_0", "F32")] == ["Q4_0", "F32"]
    assert not [line for line in heard if line.startswith(("GET /org", "HEAD", "Downloading"))]


def push(hub, tmp_path):
    hub.older[hub.commit] = shutil.copytree(hub.root, tmp_path / hub.commit)
    hub.commit = chr(ord(hub.commit[0]) + 1) * 40


def test_a_new_run_takes_the_newest_commit_and_offline_the_last_that_it_saw(hub, resolve, tmp_path):
    write_checkpoint(hub.root)
    first = resolve("hf:org/model:F16")
    push(hub, tmp_path)
    write_checkpoint(hub.root, rope_theta=900)
    second = resolve("hf:org/model:F16")
    assert second.commit == hub.commit and second.digest != first.digest
    hub.status = 502
    assert resolve_weights(ModelSpec("hf", "org/model", "F16", first.commit)) == first
    assert resolve("hf:org/model:F16") == second


def test_offline_a_snapshot_that_another_tool_fetched_is_used_and_stands_for_no_more(
    hub, tiny, resolve, monkeypatch
):
    write_checkpoint(hub.root)
    for path in hub.root.iterdir():
        hf_hub_download("org/model", path.name)
    (hub.root / "chat_template.jinja").write_text("{{ messages[-1].content }}")
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        offline = resolve("hf:org/model:F16")
    assert (offline.commit, offline.digest) == (hub.commit, resolve(f"{tiny}:F16").digest)
    assert resolve("hf:org/model:F16").digest == resolve(f"{hub.root}:F16").digest != offline.digest


def test_a_repository_is_read_as_its_folder_is(hub, resolve):
    write_checkpoint(hub.root)
    (hub.root / "additional_chat_templates").mkdir()
    (hub.root / "additional_chat_templates/default.jinja").write_text("{{ pad_token }}")
    (hub.root / "special_tokens_map.json").write_text('{"pad_token": "<s>"}')
    assert resolve("hf:org/model:F16").digest == resolve(f"{hub.root}:F16").digest


@pytest.mark.parametrize("with_base", [True, False])
def test_an_adapter_is_refused_before_anything_is_fetched(with_base, hub, resolve, heard):
    if with_base:
        write_checkpoint(hub.root)
    (hub.root / "adapter_config.json").write_text("{}")
    for spec in ("hf:org/model", hub.root):
        with pytest.raises(BadInput, match=r"holds an adapter.*merge_and_unload"):
            resolve(f"{spec}:Q8_0")
    assert fetched(heard) == []


def test_a_damaged_download_is_fetched_again(tiny_gguf, hub, resolve):
    shutil.copy(tiny_gguf, hub.root / "m-F16.gguf")
    weights = resolve("hf:org/model:F16")
    weights.path.write_bytes(weights.path.read_bytes()[:-4] + b"rot!")
    assert resolve("hf:org/model:F16") == weights


def test_an_unknown_architecture_is_refused_before_its_weights_are_fetched(hub, resolve, heard):
    write_checkpoint(hub.root, architectures=["PhiForCausalLM"])
    with pytest.raises(BadInput, match=r"PhiForCausalLM.*GGUF"):
        resolve("hf:org/model:Q8_0")
    assert fetched(heard) == ["config.json"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hf:org/absent:Q8_0", "no model org/absent"),
        ("hf:org/model:Q8_0", "its levels: IQ2_M, Q4_K_M"),
        ("hf:org/model:Q4_K_M", "matches a-Q4_K_M.gguf, b-Q4_K_M.gguf"),
        ("hf:org/model:b-Q4_K_M", "b-Q4_K_M.gguf is not a GGUF"),
    ],
)
def test_an_unknown_repository_or_level_is_bad_input(spec, message, hub, resolve):
    for name in ("a-Q4_K_M.gguf", "b-Q4_K_M.gguf", "a.IQ2_M.gguf"):
        (hub.root / name).write_bytes(b"text")
    with pytest.raises(BadInput, match=message):
        resolve(spec)


@pytest.mark.parametrize("spec", ["hf:org/absent:Q8_0", "hf:org/model:Q8_0", "hf:org/model:Q4"])
def test_a_name_is_checked_against_the_listing_with_nothing_fetched(spec, hub, cache):
    (hub.root / "a-Q4_K_M.gguf").write_bytes(b"text")
    check_name(ModelSpec.parse("hf:org/model:Q4_K_M"))
    with pytest.raises(BadInput, match=r"no model org/absent|its levels: Q4_K_M"):
        check_name(ModelSpec.parse(spec))
    assert not [request for request in hub.requests if "/resolve/" in request]
    hub.status = 500
    check_name(ModelSpec.parse(spec))


def test_a_failing_or_unreachable_hub_is_an_infrastructure_failure(hub, resolve):
    hub.status = 502
    with pytest.raises(InfrastructureError, match="Cannot download org/model"):
        resolve("hf:org/model:F16")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(InfrastructureError, match="Check the connection"):
        resolve("hf:org/model:F16")


@pytest.fixture
def moved(hub, cache, harness, tmp_path):
    """A run, and then a stranger's empty caches and a new commit of the repository."""
    write_tiny(hub.root / "m-F32.gguf")
    write_suite("suite", schema=None, toml="[settings]\nmax_tokens = 4\ncontext = 256", cases=CASES)
    harness("run", "suite", *MODEL, "--out", "run")
    shutil.rmtree(cache / "weights")
    shutil.rmtree(tmp_path / "hub-cache")
    hub.older[hub.commit] = shutil.copytree(hub.root, tmp_path / "older")
    hub.commit = "b" * 40
    return read_json("run/run.json")["identity"]


def change_a_weight(hub):
    with (hub.root / "m-F32.gguf").open("rb+") as file:
        file.seek(-4, 2)
        file.write(bytes(4))


def test_a_replay_and_a_resume_fetch_the_commit_that_the_run_had(hub, moved, harness, resolve):
    change_a_weight(hub)
    assert moved["commit"] == "a" * 40
    (result,) = json.loads(harness("verify", "run", "--replay", "--json").stdout)["results"]
    assert result["replay"]["verdict"] == "identical"
    assert "identity.commit" not in result["trusted"]["run.json"]

    newest = resolve(MODEL[1])
    assert newest.commit == "b" * 40 and newest.digest != moved["weights"]
    hub.status = 502  # neither needs the network again
    stop_after("run", 1)
    assert "cannot be fetched" not in harness("run", "suite", *RESUME).output
    assert resolve(MODEL[1]) == newest


def test_a_sweep_keeps_its_commit_through_a_push_and_a_resume(hub, cache, harness, tmp_path):
    write_tiny(hub.root / "m-F32.gguf")
    write_suite("suite", schema=None, toml="[settings]\nmax_tokens = 4\ncontext = 256", cases=CASES)

    def push_and_stop(_):
        push(hub, tmp_path)
        change_a_weight(hub)
        raise KeyboardInterrupt

    sweep = partial(api.sweep, "suite", "hf:org/model", "F32,Q8_0", threads=1)
    with pytest.raises(KeyboardInterrupt):
        sweep(progress=push_and_stop)
    runs = sweep(resume=True).glob("*/run.json")
    assert [read_json(run)["identity"]["commit"] for run in runs] == ["a" * 40] * 2


def test_where_the_commit_is_gone_the_digest_decides(hub, moved, cache, harness):
    hub.older.clear()
    stop_after("run", 1)
    assert "cannot be fetched" in harness("run", "suite", *RESUME).output
    assert "identity.commit" in harness("verify", "run", "--replay", "--details").output

    change_a_weight(hub)
    hub.commit = "c" * 40
    shutil.rmtree(cache / "weights")
    assert "not have the run's weights" in harness("verify", "run", "--replay", status=1).output


@pytest.mark.parametrize(
    ("files", "level", "chosen"),
    [
        (["m-Q8_0", "MTP/mtp-m-Q8_0", "eagle3-m-Q8_0", "m-imatrix"], "Q8_0", ["m-Q8_0"]),
        (["m-Q4_0-imatrix", "m-F16-imatrix"], "Q4_0", ["m-Q4_0-imatrix"]),
        (["m-Q4_0", "dflash-m-Q8_0", "dspark-m-Q8_0", "mmproj-Q8_0"], "Q8_0", []),
        (["m-MTP-Q8_0"], "Q8_0", ["m-MTP-Q8_0"]),
        (["m_q4_0-it"], "Q4_0", ["m_q4_0-it"]),
        (["m_q4_0-it"], "Q4_0-IT", ["m_q4_0-it"]),
        (["m-UD-Q4_K_M", "m-Q4_K_M"], "Q4_K_M", ["m-Q4_K_M"]),
        (["m-UD-Q4_K_M", "m-Q4_K_M"], "UD-Q4_K_M", ["m-UD-Q4_K_M"]),
        (["m-UD-Q4_K_M"], "Q4_K_M", []),
        (["m-UD-Q4_K_XL"], "Q4_K_XL", ["m-UD-Q4_K_XL"]),
        (["m-F16", "m-F16-00001-of-00002", "m-F16-00002-of-00002"], "F16", ["m-F16"]),
    ],
)
def test_a_level_is_told_from_drafts_and_from_its_namesakes(files, level, chosen):
    listing = Listing(name="org/model", commit="a" * 40, files=[f"{name}.gguf" for name in files])
    assert [*listing.matching(level).values()] == [[f"{name}.gguf"] for name in chosen]
