"""Run task files under the real SDK. Each order is {name, task, url, model?, local?}."""

import importlib.util
import json
import runpy
from pathlib import Path

import kaggle_benchmarks as kbench
import openai

assert importlib.util.find_spec("harness") is None

errors = {}
for order in json.loads(Path("orders.json").read_bytes()):
    name, url = order["name"], order["url"]
    kbench.client.directory = Path(name)
    if order.get("local"):
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        kbench.llm = kbench.actors.llms.OpenAI(
            client, name, support_structured_outputs=True, support_temperature=True
        )
    else:  # the class and defaults of Kaggle's hosted models
        kbench.llm = kbench.kaggle.ModelProxy(name, api_key="none", base_url=url)
    try:
        runpy.run_path(order["task"], run_name="__main__")
    except Exception as error:
        errors[name] = f"{type(error).__name__}: {error}"
Path("report.json").write_text(json.dumps(errors), encoding="utf-8")
