# /// script
# dependencies = ["torch>=2.13,<3", "transformers>=5,<6"]
# ///
"""Writes the scores that transformers gives made-up pairs, with the adapter merged in.

It needs an environment of its own, since transformers takes an older `tokenizers` than Precedent
does. So it imports nothing from `bot`.
"""

import hashlib
import json
from pathlib import Path

import safetensors.torch
import torch
import transformers

ADAPTER = Path(__file__).parents[2] / "bot/ml/data/adapter.safetensors"
SCORES = Path(__file__).with_name("data") / "reference_scores.json"
NAME, REVISION = "mixedbread-ai/mxbai-rerank-xsmall-v1", "b5c6e9da73abc3711f593f705371cdbe9e0fe422"
QUESTIONS = ["is it ok to sleep in a test?", "imports", "TypeError: 'NoneType' has no len() – why?"]
PASSAGES = [
    "Never sleep in a test: wait for the event, or it will be flaky on a slow machine.",
    "This test has no assertion.",
    "Sort the imports.",
    "Return [] here, not None, or each caller has to check before it calls len(). return None",
    "Merci, ça marche. 漢字",
    "This module does too much, so split it. " * 9 + "Its imports show that. " * 20,
]


@torch.no_grad()
def main():
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME, revision=REVISION)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        NAME, revision=REVISION, dtype=torch.float32
    )
    adapter = {name: each.float() for name, each in safetensors.torch.load_file(ADAPTER).items()}
    for name, values in adapter.items():
        layer, _, part = name.rpartition(".")
        if part == "up":
            model.get_parameter(f"{layer}.weight").add_(values @ adapter[f"{layer}.down"])
        elif part != "down":
            model.get_parameter(name).copy_(values)

    def logit(question, passage):
        pair = tokenizer(question, passage, truncation=True, max_length=128, return_tensors="pt")
        return round(model(**pair).logits.item(), 3)

    reference = {
        "adapter": hashlib.sha256(ADAPTER.read_bytes()).hexdigest(),
        "passages": PASSAGES,
        "logits": {each: [logit(each, passage) for passage in PASSAGES] for each in QUESTIONS},
    }
    SCORES.write_text(json.dumps(reference, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
