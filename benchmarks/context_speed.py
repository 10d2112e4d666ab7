"""`context` against a bare float32 forward pass of an encoder of XLM-R large's size, which is COMET-22's cost.

python benchmarks/context_speed.py

Both get source, hypothesis and reference of segments that share no text. The bare pass has random weights, takes
batches of 16 in order of length, and is timed on every eighth batch.
"""

from functools import partial
from itertools import batched

import torch
import transformers
from neural_data import get_column, sample_distinct_sources
from timing import measure_time, print_row

import mtgauge

SAMPLING_INTERVAL = 8
LARGE_CONFIG = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16}


@torch.inference_mode()
def measure_bare_pass(rows):
    name = "FacebookAI/xlm-roberta-base"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.from_pretrained(name, **LARGE_CONFIG)).eval()
    texts = sorted((text for row in rows for text in row.values()), key=lambda text: len(tokenizer.encode(text)))
    batches = [tokenizer(list(batch), padding=True, return_tensors="pt") for batch in batched(texts, 16, strict=False)]
    sample = batches[SAMPLING_INTERVAL // 2 :: SAMPLING_INTERVAL]
    model(**sample[0])
    fraction = sum(batch.input_ids.numel() for batch in sample) / sum(batch.input_ids.numel() for batch in batches)
    return measure_time(lambda: [model(**batch) and None for batch in sample]) / fraction


if __name__ == "__main__":
    rows = sample_distinct_sources("wmt21-mqm.en-de", 512)
    bare_seconds = measure_bare_pass(rows)
    print_row(["bare pass", f"{len(rows) / bare_seconds:.1f} segments/s"])
    for precision in ("exact", "fast", "int8"):
        score = partial(mtgauge.score, metrics="context", lang="en-de", options={"precision": precision})
        score("Einen Moment.", "Einen Augenblick.", sources="One moment.")
        seconds = measure_time(
            partial(score, get_column(rows, "mt"), get_column(rows, "ref"), sources=get_column(rows, "src"))
        )
        print_row([precision, f"{len(rows) / seconds:.0f} segments/s", f"{bare_seconds / seconds:.1f}x"])
