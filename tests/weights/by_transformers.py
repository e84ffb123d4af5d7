"""What transformers makes of each model folder. Runs in the peers' environment, with no PyTorch.

Reads {"folders", "texts"} and prints, for each folder, its prompts' tokens and its end tokens.
"""

import json
import sys
from pathlib import Path

from transformers import AutoConfig, AutoTokenizer, GenerationConfig


def reading(folder, texts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if Path(folder, "generation_config.json").exists():
        ends = GenerationConfig.from_pretrained(folder).eos_token_id
    else:
        ends = GenerationConfig.from_model_config(AutoConfig.from_pretrained(folder)).eos_token_id
    chats = [[{"role": "user", "content": text}] for text in texts]
    return {
        "chat": tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"],
        "bare": tokenizer(texts)["input_ids"],
        "ends": ends if isinstance(ends, list) else [ends],
        "eos": tokenizer.eos_token_id,
    }


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    print(json.dumps([reading(folder, asked["texts"]) for folder in asked["folders"]]))
