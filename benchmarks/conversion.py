"""Compare a converted model with the original: its tokens, and its logits at F16.

Run it from the repository's root as `python -m benchmarks.conversion ORG/REPO`. It needs torch and
transformers, which the project does not install.
"""

import click
import numpy as np

from harness.native import llama
from harness.weights import ModelSpec, resolve_weights
from tests.weights.test_vocabulary import TEXTS

TEXT = 'The invoice for 1,250.00 euros was paid on 3 March, so the answer is {"paid": true, "by":'


@click.command(help=__doc__)
@click.argument("repository")
def main(repository):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    weights = resolve_weights(ModelSpec("hf", repository, "F16"))
    ours = llama.load().bindings.Llama(str(weights.path), n_ctx=256, logits_all=True, verbose=False)
    tokenizer = AutoTokenizer.from_pretrained(repository, revision=weights.commit)
    same = sum(ours.tokenize(t.encode(), special=True) == tokenizer(t).input_ids for t in TEXTS)
    click.echo(f"the same tokens for {same} of {len(TEXTS)} texts")

    tokens = tokenizer(TEXT).input_ids
    ours.eval(tokens)
    found = np.array(ours.scores[: len(tokens)])
    ours.close()
    options = {"revision": weights.commit, "dtype": torch.float32}
    with torch.no_grad():
        model = AutoModelForCausalLM.from_pretrained(repository, **options)
        expected = model(torch.tensor([tokens])).logits[0].numpy()
    errors, agreed = abs(found - expected), found.argmax(1) == expected.argmax(1)
    click.echo(
        f"logits differ by {errors.mean():.4f} on average and {errors.max():.3f} at most; "
        f"the same best token at {agreed.sum()} of {len(tokens)} positions"
    )


if __name__ == "__main__":
    main()
