"""Install the package outside the checkout, beside only the dependencies that it declares."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from builder.engine import work_folder
from tests.support.commands import read_json, read_lines, write_lines

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
ONE_CASE = ("payment-verification", "--limit", "1")


def pip(command, *arguments, **variables):
    offline = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index")
    call = [sys.executable, "-m", "pip", command, *offline, *arguments]
    subprocess.run(call, env=os.environ | variables, check=True)


def link_dependencies(distribution, extras, site):
    for requirement in map(Requirement, distribution.requires or ()):
        marker = requirement.marker
        if marker and not any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            continue
        dependency = metadata.distribution(requirement.name)
        names = {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}
        fresh = [name for name in names if not (site / name).exists()]
        for name in fresh:
            (site / name).symlink_to(dependency.locate_file(name))
        if fresh:
            link_dependencies(dependency, requirement.extras, site)


def install(source, site, extras=()):
    # The clone's folder has the source of llama.cpp, and all that need not be compiled again.
    pip("install", "--target", site, source, HARNESS_BUILD_FOLDER=str(work_folder()))
    (distribution,) = metadata.distributions(name="local-model-harness", path=[str(site)])
    link_dependencies(distribution, extras, site)

    def installed(*arguments, status=0):
        command = [sys.executable, "-S", site / "bin/harness", *arguments]
        environment = os.environ | {"PYTHONPATH": str(site)}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return installed


@pytest.mark.usefixtures("harness")
def test_a_wheel_without_engine_or_extras_runs_on_ollama_grades_and_verifies(tmp_path, ollama):
    pip("wheel", "--wheel-dir", tmp_path, ROOT, HARNESS_BUILD="none")
    installed = install(next(tmp_path.glob("*-py3-none-any.whl")), tmp_path / "site")

    installed("run", *ONE_CASE, "-m", "ollama:smol", "--host", ollama.url, "--out", "results/a")
    (case,) = read_lines("results/a/suite/cases.jsonl")
    write_lines("responses.jsonl", [{"case": case["id"], "text": "{}"}])
    installed("grade", *ONE_CASE, "--responses", "responses.jsonl", "--name", "x")
    installed("verify", "results", ROOT / "manifests")
    installed("publish", "results", "-o", "bundle")
    refused = installed("run", *ONE_CASE, status=2)
    assert 'pip install "local-model-harness[llama]"' in refused.stderr


@pytest.mark.usefixtures("harness")
def test_an_install_from_git_runs_the_bundled_suite_in_process(tmp_path, gguf):
    installed = install(f"git+{ROOT.as_uri()}", tmp_path / "site", ["llama"])
    run = "run", *ONE_CASE, "-m", gguf("Q4_0"), "--threads", "1"
    installed(*run, "--out", "run")
    assert read_json("run/summary.json")["status"] == "complete"
    assert read_json("run/run.json")["identity"]["build"]["arithmetic"] == "portable 1"
    installed(*run, "--arithmetic", "llama.cpp", "--out", "other")
    assert read_json("other/run.json")["identity"]["build"]["attention"] == "portable 1"
