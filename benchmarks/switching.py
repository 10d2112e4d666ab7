"""Time the sacreBLEU-compatible API against the native one, and pairwise chrF against fastchrf."""

import random
import warnings

import fastchrf
import numpy as np
from timing import DATA, measure_best_times, print_row

import mtgauge
from mtgauge.compat import sacrebleu

warnings.simplefilter("ignore", mtgauge.Notice)
directory = DATA / "outputs/wmt22.uk-en"
corpus = mtgauge.TextFiles(sorted((directory / "sys").iterdir()), directory / "ref.txt.gz").read()
hypotheses, [references] = corpus.hypotheses, corpus.references


def measure_compatible_api(name: str) -> None:
    score_corpus, score_sentence = getattr(sacrebleu, f"corpus_{name}"), getattr(sacrebleu, f"sentence_{name}")
    pairs = list(zip(hypotheses, references, strict=True))[:1000]
    jobs = {
        "corpus": (
            lambda: mtgauge.score(hypotheses, references, name)[name].score,
            lambda: score_corpus(hypotheses, [references]),
        ),
        "sentence": (
            lambda: [mtgauge.score(h, r, name)[name].score for h, r in pairs],
            lambda: [score_sentence(h, [r]) for h, r in pairs],
        ),
    }
    for job, (run_native, run_compatible) in jobs.items():
        native, compatible = measure_best_times({"native": run_native, "compatible": run_compatible}, 0.5).values()
        print_row([f"{job}_{name}", f"{compatible * 1000:.1f} ms", f"{native / compatible:.0%} of the native speed"])


def measure_pairwise(label: str, candidates: list[str]) -> None:
    functions = {
        "mtgauge": lambda: mtgauge.pairwise(candidates),
        "fastchrf": lambda: fastchrf.pairwise_chrf([candidates], [candidates])[0],
    }
    difference = np.abs(functions["mtgauge"]() - functions["fastchrf"]()).max()
    mtgauge_time, peer_time = measure_best_times(functions).values()
    print_row(
        [
            label,
            f"{mtgauge_time * 1000:.1f} ms",
            f"fastchrf {peer_time * 1000:.0f} ms ({peer_time / mtgauge_time:.1f}x)",
            f"{difference:.0e}",
        ]
    )


def sample_candidates(count: int) -> list[str]:
    """Simulate distinct samples for one source by joining a prefix of one system's output to a suffix of another's."""
    rng, candidates = random.Random(0), {}
    segment = next(row for row, text in enumerate(references) if 120 < len(text) < 160)
    versions = [hypotheses[row].split() for row in corpus.grid[:, segment]]
    while len(candidates) < count:
        first, second = rng.choices(versions, k=2)
        split_index = rng.randrange(len(first))
        candidates[" ".join(first[:split_index] + second[split_index + rng.randrange(3) :])] = None
    return list(candidates)


for metric in ("bleu", "chrf", "ter"):
    measure_compatible_api(metric)
measure_pairwise("256 candidates for one source", sample_candidates(256))
measure_pairwise("256 unrelated sentences", list(dict.fromkeys(references))[:256])
