"""Time translation against transformers' `generate`, and BiVert without its translation and encoding.

python benchmarks/bivert_speed.py [translation] [alignment]
"""

import sys
import warnings
from functools import partial
from itertools import batched

from context_data import read_rated_dataset
from neural_data import get_column, sample_distinct_sources
from timing import DATA, measure_time, print_row

import mtgauge
from mtgauge.metrics.bivert.lexicon_registry import open_lexicon
from mtgauge.models.encoder.encoder import Encoder

MODEL, SENTENCE_COUNT, BATCH_SIZE = "google/flan-t5-base", 128, 32


def measure_translation():
    """Time greedy decoding in both; `generate` gets its batches sorted by length."""
    import transformers

    rows = sorted(sample_distinct_sources("wmt21-mqm.en-de", SENTENCE_COUNT), key=lambda row: len(row["ref"]))
    german_texts, outputs = get_column(rows, "ref"), {"generate": []}
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)

    def run_generate():
        for texts in batched(german_texts, BATCH_SIZE, strict=False):
            prompts = [f"translate German to English: {text}" for text in texts]
            ids = model.generate(**tokenizer(prompts, padding=True, return_tensors="pt"), max_new_tokens=160)
            outputs["generate"] += tokenizer.batch_decode(ids, skip_special_tokens=True)

    def run_mtgauge():
        outputs["mtgauge"] = mtgauge.translate(german_texts, "de-en", MODEL)

    mtgauge.translate(["Einen Moment."], "de-en", MODEL)
    durations = [measure_time(run_generate), measure_time(run_mtgauge)]
    scores = mtgauge.score(outputs, get_column(rows, "src"), "chrf")
    for name, seconds in zip(outputs, durations, strict=True):
        speedup, chrf = durations[0] / seconds, scores[name]["chrf"].score
        print_row([name, f"{seconds:.1f} s", f"{speedup:.1f}x", f"chrF {chrf:.1f}"])


def measure_alignment():
    lexicon, encoding_durations, encode_tokens = str(DATA / "lexicons"), [], Encoder.encode_tokens
    open_lexicon(lexicon, ["en", "de"])
    print_row(["opening the cached lexicons", f"{measure_time(partial(open_lexicon, lexicon, ['en', 'de'])):.2f} s"])

    def encode_with_timing(*arguments):
        encodings = []
        encoding_durations.append(measure_time(lambda: encodings.append(encode_tokens(*arguments))))
        return encodings[0]

    Encoder.encode_tokens = encode_with_timing
    for pair in ("en-de", "en-ru", "zh-en"):
        corpus = read_rated_dataset(DATA / "human" / f"wmt21ted-mqm.{pair}.jsonl.gz")
        score = partial(mtgauge.score, metrics="bivert", options={"lexicon": lexicon, "precision": "fast"})
        score(corpus.select_rows([0]))
        encoding_durations.clear()
        seconds = measure_time(partial(score, corpus)) - sum(encoding_durations)
        distinct_count = len(set(zip(corpus.hypotheses, corpus.references[0], strict=True)))
        print_row([pair, f"{len(corpus) / seconds:,.0f} segments/s", f"{distinct_count / seconds:,.0f} distinct/s"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    benchmarks = {"translation": measure_translation, "alignment": measure_alignment}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
