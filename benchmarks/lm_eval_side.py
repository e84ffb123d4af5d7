"""lm-eval's own task on local rows. `benchmarks.standard` runs this file with lm-eval's Python.

It reads a job as JSON from the file that is named first, and writes what it found to the second.
"""

import json
import sys
import time
from pathlib import Path

import datasets
import lm_eval
import torch
from lm_eval.api.model import LM
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks._yaml_loader import load_yaml
from transformers import PreTrainedTokenizerFast

_FILES = {
    "arc-easy": "arc/arc_easy",
    "arc-challenge": "arc/arc_challenge",
    "hellaswag": "hellaswag/hellaswag",
    "piqa": "piqa/piqa",
    "winogrande": "winogrande/default",
    "openbookqa": "openbookqa/openbookqa",
    "mmlu": "mmlu/default/mmlu_{subject}",
    "gsm8k": "gsm8k/gsm8k",
    "wikitext": "wikitext/wikitext",
}


class Replies(LM):
    """No model: it gives the job's texts in turn, so that only prompts and grading are at work."""

    def __init__(self, texts):
        super().__init__()
        self._texts = texts

    def generate_until(self, requests):
        return [self._texts[request.doc_id] for request in requests]

    def loglikelihood(self, requests):
        return [(-1.0, False)] * len(requests)

    def loglikelihood_rolling(self, requests):
        return [-1.0] * len(requests)


def task_of(suite, subject, cases, shots):
    name = _FILES[suite].format(subject=subject)
    config = load_yaml(Path(lm_eval.__file__).with_name("tasks") / f"{name}.yaml")
    scored = config.get("test_split") or config["validation_split"]
    splits = dict.fromkeys(("train", "validation", "dev"), shots or cases) | {scored: cases}
    tables = {split: datasets.Dataset.from_list(rows) for split, rows in splits.items()}
    return ConfigurableTask(config=config | {"custom_dataset": lambda **_: tables})


def model_of(pretrained, **options):
    # AutoTokenizer of transformers 5.27 drops the step of SmolLM2's tokenizer.json that splits off
    # digits, and so reads " ¾" unlike the model was trained to.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(pretrained)
    return HFLM(pretrained, tokenizer=tokenizer, device="cpu", **options)


def main(job):
    torch.set_num_threads(job["threads"])
    model = model_of(**job["model"]) if job["model"] else Replies(job["replies"])
    started = time.perf_counter()
    tasks = [
        task_of(
            job["suite"],
            subject,
            *([r for r in job[part] if r.get("subject") == subject] for part in ("cases", "shots")),
        )
        for subject in dict.fromkeys(row.get("subject") for row in job["cases"])
    ]
    found = lm_eval.simple_evaluate(
        model,
        tasks=tasks,
        task_manager=lm_eval.tasks.TaskManager(include_defaults=False),
        num_fewshot=job["count"],
        apply_chat_template=job["chat"],
        bootstrap_iters=0,
    )
    seconds = time.perf_counter() - started
    samples = [sample for task in tasks for sample in found["samples"][task.config.task]]
    return {"seconds": seconds, "samples": samples, "results": found["results"]}


if __name__ == "__main__":
    output = main(json.loads(Path(sys.argv[1]).read_bytes()))
    Path(sys.argv[2]).write_text(json.dumps(output, default=str), "utf-8")
