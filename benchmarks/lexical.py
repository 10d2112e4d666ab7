"""Time BLEU, chrF and TER against sacreBLEU, bleuscore and fastchrf, as Python calls and as processes.

python benchmarks/lexical.py [in_memory] [small_jobs]
"""

import logging
import marshal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import bleuscore
import fastchrf
import sacrebleu
from sacrebleu.tokenizers import tokenizer_13a, tokenizer_re, tokenizer_ter, tokenizer_zh
from timing import DATA, make_process_runner, measure_best_times, print_row

import mtgauge
from mtgauge.io.input_file import read_lines

Pairs = tuple[list[str], list[str]]
Scorer = Callable[[list[str], list[str]], object]
TER_PEER_STRIDE = 20
"""sacreBLEU's TER takes minutes on a whole corpus, so it is timed on every 20th row."""


def load_corpora() -> dict[str, Pairs]:
    german = mtgauge.TableFile(DATA / "human/wmt22-mqm.en-de.jsonl.gz").read()
    directory = DATA / "outputs/wmt22.en-zh"
    chinese = mtgauge.TextFiles(sorted((directory / "sys").iterdir())[:4], directory / "ref.txt.gz").read()
    distinct: dict[str, str] = {}
    for directory in sorted(DATA.glob("outputs/wmt22.*")):
        if not directory.name.endswith("zh"):
            pairs = zip(
                read_lines(directory / "ref.txt.gz"), read_lines(min((directory / "sys").iterdir())), strict=True
            )
            distinct.update(pairs)
    distinct = {hypothesis: reference for reference, hypothesis in distinct.items()}
    directory = DATA / "outputs/wmt22.ru-en"
    russian = mtgauge.TextFiles(sorted((directory / "sys").iterdir())[:2], directory / "ref.txt.gz").read()

    def join_paragraphs(lines: list[str]) -> list[str]:
        return [" ".join(lines[start : start + 6]) for start in range(0, len(lines), 6)]

    return {
        "wmt22-mqm.en-de": (german.hypotheses, german.references[0]),
        "Chinese": (chinese.hypotheses, chinese.references[0]),
        "paragraphs": (join_paragraphs(russian.hypotheses), join_paragraphs(russian.references[0])),
        "no repeats": (list(distinct), list(distinct.values())),
    }


def measure_cold_time(scorer: Scorer, pairs: Pairs) -> float:
    """Return the minimum time over 0.5 s of runs, each on new strings (so no hash is cached) and with empty caches."""
    serialized, times = marshal.dumps(pairs, 2), []
    while sum(times) < 0.5:
        for module in (tokenizer_13a, tokenizer_re, tokenizer_ter, tokenizer_zh):
            for member in vars(module).values():
                if isinstance(member, type) and hasattr(member.__call__, "cache_clear"):
                    member.__call__.cache_clear()
        hypotheses, references = marshal.loads(serialized)
        start = time.perf_counter()
        scorer(hypotheses, references)
        times.append(time.perf_counter() - start)
    return min(times)


def get_peers(metric: str, chinese: bool) -> dict[str, Scorer]:
    if metric == "bleu":
        tokenize = "zh" if chinese else "13a"
        # bleuscore has only the 13a tokenizer, so it gets Chinese split into characters.
        split = (lambda texts: [" ".join(text) for text in texts]) if chinese else (lambda texts: texts)
        return {
            "sacreBLEU": lambda h, r: sacrebleu.corpus_bleu(h, [r], tokenize=tokenize),
            "bleuscore": lambda h, r: bleuscore.compute([[text] for text in split(r)], split(h), 4, False),
        }
    if metric == "chrf":
        return {
            "sacreBLEU": lambda h, r: sacrebleu.corpus_chrf(h, [r]),
            "fastchrf": lambda h, r: fastchrf.pairwise_chrf([[text] for text in h], [[text] for text in r]),
        }
    return {"sacreBLEU": lambda h, r: sacrebleu.corpus_ter(h, [r], normalized=chinese, asian_support=chinese)}


def measure_corpus_calls() -> None:
    for name, pairs in load_corpora().items():
        for metric in ("bleu", "chrf", "ter"):
            mtgauge_time = measure_cold_time(
                lambda h, r, metric=metric: mtgauge.score(h, r, [metric])[metric].score, pairs
            )
            stride = TER_PEER_STRIDE if metric == "ter" else 1
            sample, peers = (pairs[0][::stride], pairs[1][::stride]), get_peers(metric, name == "Chinese")
            peer_times = {peer: stride * measure_cold_time(scorer, sample) for peer, scorer in peers.items()}
            ratios = (f"{peer} {seconds:.3f} s ({seconds / mtgauge_time:.1f}x)" for peer, seconds in peer_times.items())
            print_row([f"{name}, {len(pairs[0]):,} rows", metric, f"{mtgauge_time * 1000:.1f} ms", ", ".join(ratios)])


def measure_small_jobs() -> None:
    directory = DATA / "outputs/wmt22.fr-de"
    hypotheses, references = read_lines(min((directory / "sys").iterdir())), read_lines(directory / "ref.txt.gz")
    with tempfile.TemporaryDirectory() as temporary_directory:
        hypothesis, reference = Path(temporary_directory, "hyp"), Path(temporary_directory, "ref")
        hypothesis.write_text("\n".join(hypotheses), encoding="utf-8")
        reference.write_text("\n".join(references), encoding="utf-8")
        for metrics in (["bleu"], ["bleu", "chrf", "ter"]):
            runners = {
                "mtgauge": make_process_runner(
                    "mtgauge", "score", hypothesis, "-r", reference, "-m", ",".join(metrics)
                ),
                "sacrebleu": make_process_runner("sacrebleu", reference, "-i", hypothesis, "-m", *metrics),
            }
            mtgauge_time, peer_time = measure_best_times(runners, 2).values()
            label = f"whole process, {len(references):,} lines"
            print_row(
                [
                    label,
                    ",".join(metrics),
                    f"{mtgauge_time:.3f} s",
                    f"sacreBLEU {peer_time:.3f} s ({peer_time / mtgauge_time:.1f}x)",
                ]
            )
    scorers = {"bleu": sacrebleu.BLEU(effective_order=True), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}
    for metric, peer in scorers.items():
        mtgauge_time, peer_time = (
            measure_cold_time(lambda h, r, call=call: list(map(call, h, r, strict=True)), (hypotheses, references))
            / len(references)
            * 1e6
            for call in (
                lambda h, r, metric=metric: mtgauge.score([h], [r], [metric])[metric].score,
                lambda h, r, peer=peer: peer.sentence_score(h, [r]).score,
            )
        )
        print_row(
            [
                "one sentence a call",
                metric,
                f"{mtgauge_time:.0f} µs",
                f"sacreBLEU {peer_time:.0f} µs ({peer_time / mtgauge_time:.1f}x)",
            ]
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    logging.disable()
    benchmarks = {"in_memory": measure_corpus_calls, "small_jobs": measure_small_jobs}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
