"""Our records against the schemas that Every Eval Ever's package ships."""

import hashlib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from harness import api
from tests.exchange.material import (
    MIXED,
    OUTCOMES,
    lettered_run,
    mixed_run,
    right_run,
    ruled_run,
    shaped_suites,
)
from tests.exchange.peers import eee_schema, run_peer
from tests.support.commands import read_json, read_lines, write_suite


def accepted(path, store):
    """The aggregate and its samples, once both schemas and the links between them hold."""
    record = read_json(path)
    Draft7Validator(eee_schema("eval.schema.json")).validate(record)
    details = record["detailed_evaluation_results"]
    file = Path(store, details["file_path"])
    samples = read_lines(file)
    assert file == path.with_name(f"{path.stem}_samples.jsonl")
    assert "/".join(path.parts[-3:-1]) == record["model_info"]["id"]
    assert hashlib.sha256(file.read_bytes()).hexdigest() == details["checksum"]
    assert len(samples) == details["total_rows"]
    for sample in samples:
        Draft7Validator(eee_schema("instance_level_eval.schema.json")).validate(sample)
        assert sample["evaluation_id"] == record["evaluation_id"]
    return record, samples


@pytest.mark.slow
def test_a_record_holds_the_score_its_interval_and_the_raw_text(harness, tmp_path):
    run = mixed_run(tmp_path)
    path = Path(harness("export", run, "--to", "eee", "-o", "store").stdout.strip())
    record, samples = accepted(path, "store")
    summary, result = read_json(run / "summary.json"), record["evaluation_results"][0]
    assert path.parent == Path("store/data/sums/lab/model")
    assert [r["score_details"]["score"] for r in record["evaluation_results"]] == [0.2, 0.2, 0.4]
    interval = result["score_details"]["uncertainty"]["confidence_interval"]
    assert [interval["lower"], interval["upper"]] == summary["score"]["interval"]
    details = result["generation_config"]["additional_details"]
    assert (details["harness_manifest"], details["seed"]) == (summary["manifest"], "42")
    assert result["generation_config"]["generation_args"] == {}  # none of them was confirmed
    assert {sample["sample_id"]: sample["output"]["raw"][0] for sample in samples} == MIXED
    assert [sample["metadata"]["outcome"] for sample in samples] == OUTCOMES
    assert [sample["evaluation"]["score"] for sample in samples] == [1, 0, 0, 0, 0]


@pytest.mark.slow
def test_a_record_has_partial_credit_accepted_answers_choices_and_shots(tmp_path):
    run = ruled_run(tmp_path)
    record, samples = accepted(api.export_run(run, "eee", tmp_path), tmp_path)
    mean = read_json(run / "summary.json")["measures"]["partial_credit"]["mean"]
    last = record["evaluation_results"][-1]
    assert (last["evaluation_name"], last["score_details"]) == (
        "sums/partial_credit",
        {"score": mean},
    )
    assert len(samples[0]["input"]["reference"]) == 2
    _, samples = accepted(api.export_run(lettered_run(tmp_path), "eee", tmp_path), tmp_path)
    assert (samples[0]["input"]["choices"], len(samples[0]["messages"])) == (["ice", "fire"], 5)


@pytest.mark.slow
def test_the_projects_own_validator_accepts_our_records(tmp_path):
    eee_schema("eval.schema.json")  # says so if the package is missing
    runs = [right_run(suite, tmp_path / name) for name, suite in shaped_suites().items()]
    for run in (*runs, mixed_run(tmp_path), ruled_run(tmp_path), lettered_run(tmp_path)):
        api.export_run(run, "eee", tmp_path)
    files = [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("data/*/*/*/*")]
    reports = run_peer("run_eee.py", tmp_path, files)
    assert [(r["valid"], r["errors"], r["warnings"]) for r in reports] == [(True, [], [])] * 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "roles"),
    [("tools", "user assistant tool assistant"), ("steps", "user assistant user assistant")],
)
def test_several_turns_become_a_transcript(tmp_path, name, roles):
    run = right_run(shaped_suites()[name], tmp_path / "run")
    _, samples = accepted(api.export_run(run, "eee", tmp_path), tmp_path)
    assert [message["role"] for message in samples[0]["messages"]] == ["system", *roles.split()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model_id"),
    [
        ("hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0", "HuggingFaceTB/SmolLM2-135M-Instruct"),
        ("ollama:llama3.2:3b", "unknown/llama3.2-3b"),
        ("small.gguf", "unknown/small"),
        ("../../..", "unknown/unknown"),
        ("data/NUL", "_data/_NUL"),
    ],
)
def test_any_models_name_gives_a_portable_folder_inside_the_store(tmp_path, name, model_id):
    path = api.export_run(mixed_run(tmp_path, name), "eee", tmp_path / "store")
    record, _ = accepted(path, tmp_path / "store")
    assert (record["model_info"]["name"], record["model_info"]["id"]) == (name, model_id)


@pytest.mark.slow
def test_a_real_run_states_the_settings_that_were_applied(llama, tmp_path):
    suite = write_suite(tmp_path / "sums", toml="[settings]\ncontext = 512\nmax_tokens = 4")
    run = api.run(api.load_suite(suite, limit=1), "openai:smol", host=llama.url, out=tmp_path / "r")
    record, samples = accepted(api.export_run(run, "eee", tmp_path), tmp_path)
    config = record["evaluation_results"][0]["generation_config"]
    assert config["generation_args"] == {"temperature": 0, "max_tokens": 4, "reasoning": False}
    assert config["additional_details"]["origin"] == "harness"
    assert '"of": 5' in config["additional_details"]["subset"]
    assert samples[0]["token_usage"]["output_tokens"] == 4
