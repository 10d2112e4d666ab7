"""Print the maximum difference from sacreBLEU's corpus and segment scores, over every system of the public outputs.

sacreBLEU's TER takes most of the time, so the arguments can select metrics: `parity.py bleu chrf++`.
"""

import sys
import unicodedata
import warnings

import numpy as np
from sacrebleu import BLEU, CHRF, TER
from timing import DATA, print_row

import mtgauge
from mtgauge.io.input_file import read_lines

warnings.simplefilter("ignore", mtgauge.Notice)
for name in sys.argv[1:] or ["bleu", "chrf", "chrf++", "ter"]:
    max_error, system_count, segment_count = 0.0, 0, 0
    for directory in sorted((DATA / "outputs").iterdir()):
        references, *outputs = (
            [unicodedata.normalize("NFC", line.lstrip("\ufeff")) for line in read_lines(path)]
            for path in (directory / "ref.txt.gz", *sorted((directory / "sys").iterdir()))
        )
        tokenize = "zh" if directory.name.endswith(("zh", "zho")) else "13a"
        peer, segment_peer, options = {
            "bleu": (BLEU(tokenize=tokenize, force=True), BLEU(effective_order=True), {"tokenize": tokenize}),
            "chrf": (CHRF(), CHRF(), {}),
            "chrf++": (CHRF(word_order=2), CHRF(word_order=2), {"tokenize": "chrf"}),
            "ter": (TER(), TER(), {"normalized": False, "asian_support": False}),
        }[name]
        peer._ref_cache = peer._cache_references([references])
        for hypotheses in outputs:
            actual = mtgauge.score(hypotheses, references, name, options=options)[name]
            statistics = peer._extract_corpus_statistics(hypotheses, None)
            expected_segments = [segment_peer._aggregate_and_compute([row]).score for row in statistics]
            expected_score = peer._aggregate_and_compute(statistics).score
            max_error = max(
                max_error, abs(actual.score - expected_score), np.abs(actual.segments - expected_segments).max()
            )
            system_count, segment_count = system_count + 1, segment_count + len(hypotheses)
    print_row([name, f"{system_count} systems", f"{segment_count:,} segments", f"{max_error:.1e}"])
