"""Verify and time the encoder on an accelerator, with random weights at the size of the base models.

python benchmarks/encoder_device.py cuda
"""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer
from timing import measure_best_times, print_row

import mtgauge
from mtgauge.models.encoder.encoder import load_encoder

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from context_models import train_tiny_model
from tiny_metricx import save_tiny_metricx
from tiny_models import WORDS, embed_texts, save_tiny_comet, save_tiny_model


def save_base_model(directory, architecture):
    config = transformers.AutoConfig.from_pretrained(save_tiny_model(directory, architecture, 12, 512))
    config.update({"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12})
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return str(directory)


def measure_embeddings(model, device, texts):
    """Return the maximum differences from sentence-transformers on the CPU, then the times on `device`."""
    expected = SentenceTransformer(model, device="cpu").encode(texts[:64], normalize_embeddings=True)
    runners = {name: partial(embed_texts, load_encoder(model, name, device), texts) for name in ("exact", "fast")}
    differences = [f"{np.abs(run()[:64] - expected).max():.0e}" for run in runners.values()]
    times = measure_best_times({"peer": partial(SentenceTransformer(model, device=device).encode, texts)} | runners, 4)
    return [*differences, *(f"{seconds:.2f} s, {times['peer'] / seconds:.1f}x" for seconds in times.values())]


def measure_published_metrics(directory, device, texts):
    classes = {"regression_metric": "comet", "unified_metric": "comet", "xcomet_metric": "xcomet"}
    models = {save_tiny_comet(directory / model_class, model_class): name for model_class, name in classes.items()}
    inputs = texts[:300], texts[300:600]
    for model, name in (models | {save_tiny_metricx(directory): "metricx"}).items():
        expected, actual = (
            mtgauge.score(*inputs, name, texts[600:900], options={"model": model, "device": value})[name].segments
            for value in ("cpu", device)
        )
        print(f"{name} {Path(model).name}: max difference {np.abs(actual - expected).max():.0e}")


def measure_context(directory, model, device, texts):
    """Train a context model with an adapter on `device`, then compare its scores there and on the CPU."""
    parts = ["adapter", "fields", "ensemble"]
    result = train_tiny_model(directory, model, sources=300, layer=6, parts=parts, device=device)
    print(f"context: training history {result.history}")

    def compute_scores(count, **options):
        arguments = texts[:count], texts[-count:], "context", texts[count : 2 * count]
        return mtgauge.score(*arguments, options={"weights": result.path} | options)["context"].segments

    expected, count = compute_scores(64, device="cpu"), len(texts) // 3
    for precision in ("exact", "fast"):
        score = partial(compute_scores, device=device, precision=precision)
        difference = np.abs(score(64) - expected).max()
        seconds = measure_best_times({precision: partial(score, count)}, 3)[precision]
        print(f"context, {precision}: max difference {difference:.0e}, {count / seconds:,.0f} segments/s")


def measure_low_memory(model, texts):
    encoder = load_encoder(model, "exact", "cuda")
    expected, initial_size = embed_texts(encoder, texts), encoder.max_batch_tokens
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2e8) / torch.cuda.mem_get_info()[1])
    difference = np.abs(embed_texts(encoder, texts) - expected).max()
    print(f"200 MB free: batch size {initial_size} -> {encoder.max_batch_tokens}, max difference {difference:.0e}")


if __name__ == "__main__":
    device, rng = sys.argv[1], random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=2 + int(rng.gammavariate(3, 10)))) for _ in range(10_000)]
    with tempfile.TemporaryDirectory() as root:
        print_row(["Architecture", "exact, difference", "fast, difference", "sentence-transformers", "exact", "fast"])
        for architecture in ("bert", "roberta", "xlm-roberta", "mpnet"):
            model = save_base_model(Path(root, architecture), architecture)
            print_row([architecture, *measure_embeddings(model, device, texts)])
        distilbert = save_tiny_model(Path(root, "distilbert"), "distilbert", 2, 512)
        print_row(["distilbert (tiny)", *measure_embeddings(distilbert, device, texts)])
        measure_published_metrics(Path(root), device, texts)
        measure_context(Path(root), model, device, texts)
        if device == "cuda":
            measure_low_memory(model, texts)
