"""Measure each job's time and peak memory as a command, and its time as a Python call with the models loaded.

python benchmarks/jobs.py [texts] [rated] [models] [training]
"""

import sys
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

from job_inputs import write_rated_table, write_texts
from timing import DATA, measure_best_times, measure_command, print_row

import mtgauge
from mtgauge.report.agreement_page import write_meta_report
from mtgauge.report.comparison_page import write_compare_report
from mtgauge.report.correlations_page import write_correlate_report
from mtgauge.report.html import write_score_report

SYSTEMS = [f"sys{number}" for number in range(8)]
ALL_SYSTEMS = f"{' '.join(SYSTEMS)} -r ref -s src -l uk-en"
ONE_SYSTEM = "sys0 -r ref -s src -l uk-en"
RATED = "--table rated.jsonl"
LEXICON = {"lexicon": DATA / "lexicons"}
WORDNETS, TRANSLATOR = f"-o lexicon={DATA / 'lexicons'}", "google-t5/t5-small"


def get_candidates(corpus):
    return [[corpus.hypotheses[row] for row in rows] for rows in corpus.grid.T.tolist()]


def build_text_corpus(directory, segment_count, paragraphs=False, system_count=8):
    write_texts(directory, "wmt22.uk-en", segment_count, system_count, paragraphs)
    return mtgauge.TextFiles(SYSTEMS[:system_count], "ref", "src", lang="uk-en").read()


def build_rated_corpus(directory, segment_count):
    write_rated_table(directory, "wmt20-mqm.en-de", segment_count)
    return mtgauge.TableFile("rated.jsonl", lang="en-de", scores=True).read()


def build_model_job(metric, arguments="", options=None):
    return f"score {ONE_SYSTEM} -m {metric} {arguments}", partial(mtgauge.score, metrics=metric, options=options)


GROUPS = {  # the corpus builder, its argument tuples, and each job as a command line and as a call
    "texts": (
        build_text_corpus,
        [(1,), (2000,), (20_000,), (250, True)],
        {
            "score": (f"score {ALL_SYSTEMS}", mtgauge.score),
            "score --report": (
                f"score {ALL_SYSTEMS} --report o.html",
                lambda c: write_score_report(mtgauge.score(c), "o.html"),
            ),
            "compare": (f"compare {ALL_SYSTEMS}", mtgauge.compare),
            "compare --all-pairs --report": (
                f"compare {ALL_SYSTEMS} --all-pairs --report o.html",
                lambda corpus: write_compare_report(mtgauge.compare(corpus, all_pairs=True), "o.html"),
            ),
            "rerank": (f"rerank {' '.join(SYSTEMS)} -l en", lambda c: mtgauge.rerank(get_candidates(c), lang="en")),
            "robustness": (f"robustness {ALL_SYSTEMS}", mtgauge.robustness),
        },
    ),
    "rated": (
        build_rated_corpus,
        [(10,), (1400,), (14_000,)],
        {
            "score": (f"score {RATED}", mtgauge.score),
            "meta": (f"meta {RATED}", mtgauge.meta),
            "meta --report": (f"meta {RATED} --report o.html", lambda c: write_meta_report(mtgauge.meta(c), "o.html")),
            "meta --rank-by sys_spa": (f"meta {RATED} --rank-by sys_spa", partial(mtgauge.meta, rank_by="sys_spa")),
            "correlate --report": (
                f"correlate {RATED} --report o.html",
                lambda corpus: write_correlate_report(mtgauge.correlate(corpus), "o.html"),
            ),
            "robustness": (f"robustness {RATED} -l en-de", mtgauge.robustness),
        },
    ),
    "models": (
        partial(build_text_corpus, system_count=1),
        [(1,), (200,), (2000,), (25, True)],
        {
            **{metric: build_model_job(metric) for metric in ("semantic", "bertscore", "context")},
            "bivert": build_model_job("bivert", WORDNETS, LEXICON),
            "explain": (f"explain {ONE_SYSTEM} {WORDNETS}", partial(mtgauge.explain, options=LEXICON, worst=10)),
            "translate": (
                f"translate ref -l en-de --translator {TRANSLATOR} -o out",
                lambda corpus: mtgauge.translate(corpus.references[0], "en-de", TRANSLATOR),
            ),
        },
    ),
    "training": (
        build_rated_corpus,
        [(40,), (400,)],
        {
            "score -m bivert": (
                f"score {RATED} -l en-de -m bivert {WORDNETS}",
                partial(mtgauge.score, metrics="bivert", options=LEXICON),
            ),
            "train bivert": (
                f"train bivert {RATED} -l en-de {WORDNETS} --output w",
                lambda corpus: mtgauge.train("bivert", corpus, "w", options=LEXICON),
            ),
            "score -m context": (f"score {RATED} -m context", partial(mtgauge.score, metrics="context")),
            "train context": (f"train context {RATED} --output w", lambda c: mtgauge.train("context", c, "w")),
        },
    ),
}


def measure_job(line, call, corpus):
    """Return `command time / call time / peak memory`. Short jobs are repeated, and the minimum time is used."""
    call_time = measure_best_times({"": partial(call, corpus)}, 4.0)[""]
    runs = [measure_command(line.split())]
    while sum(seconds for seconds, _ in runs) < 4 and len(runs) < 5:
        runs.append(measure_command(line.split()))
    seconds, megabytes = min(runs)
    return f"{seconds:.2g} / {call_time:.2g} / {megabytes:,.0f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    for group in sys.argv[1:] or GROUPS:
        build_corpus, sizes, jobs = GROUPS[group]
        columns = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as directory, chdir(directory):
                corpus = build_corpus(Path(directory), *size)
                if not columns:
                    for _, call in jobs.values():
                        call(corpus)  # loads the libraries and models
                columns.append([measure_job(line, call, corpus) for line, call in jobs.values()])
        for row in zip(
            [group, *jobs], *([size, *column] for size, column in zip(sizes, columns, strict=True)), strict=True
        ):
            print_row(row)
