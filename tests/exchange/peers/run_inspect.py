"""Under the real Inspect: read the logs in `read`, and evaluate the tasks in `write`."""

import json
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, bundle_log_dir, list_eval_logs, read_eval_log, write_eval_log
from inspect_ai.model import (
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import exact
from inspect_ai.solver import generate, system_message

orders = json.loads(Path("orders.json").read_bytes())
report = {"schema": EvalLog.model_json_schema(), "read": {}, "written": {}}

for name, folder in orders["read"].items():
    [listed] = list_eval_logs(folder)
    log = read_eval_log(listed)
    write_eval_log(log, f"{name}.eval")
    report["read"][name] = {
        "header": read_eval_log(listed, header_only=True).model_dump(mode="json"),
        "log": log.model_dump(mode="json"),
    }
bundle_log_dir(orders["view"], "viewer")


def scripted(replies):
    def reply(messages, *_):
        given = replies[messages[-1].text]
        if "error" in given:
            raise RuntimeError(given["error"])
        content = given["text"]
        if "thinking" in given:
            content = [ContentReasoning(reasoning=given["thinking"]), ContentText(text=content)]
        output = ModelOutput.from_content("mockllm/model", content, given.get("stop", "stop"))
        output.usage = ModelUsage(input_tokens=20, output_tokens=5, total_tokens=25)
        return output

    return get_model("mockllm/model", custom_outputs=reply, memoize=False)


for name, order in orders["write"].items():
    task = inspect_ai.Task(
        dataset=[Sample(**sample) for sample in order["samples"]],
        solver=[system_message(order["instructions"]), generate()],
        scorer=exact(),
        epochs=order.get("epochs", 1),
        config=GenerateConfig(**order.get("config", {})),
        fail_on_error=False,
    )
    [log] = inspect_ai.eval(
        task,
        model=scripted(order["replies"]),
        log_dir=name,
        log_format=order["format"],
        log_realtime=False,
        ctl_server=False,
    )
    report["written"][name] = str(Path(log.location).resolve())
Path("report.json").write_text(json.dumps(report), encoding="utf-8")
