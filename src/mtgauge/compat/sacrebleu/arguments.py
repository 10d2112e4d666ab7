"""sacreBLEU's flags. They need argparse, because Click has no options with a variable number of values."""

import argparse
import os
from collections.abc import Sequence

from mtgauge.compat.sacrebleu.metrics import BLEU
from mtgauge.metrics.base import SIGNATURE_VERSION

_FORMATS = ("json", "text", "latex")


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Parse `arguments`. A metric's options are stored as `METRIC_PARAMETER`, after its constructor's parameters."""
    parser = argparse.ArgumentParser("mtgauge sacrebleu", description="sacreBLEU 2.6.0's command on mtgauge's kernels.")
    parser.add_argument("--version", "-V", action="version", version=f"sacrebleu {SIGNATURE_VERSION}")
    add = parser.add_argument_group("input").add_argument
    add("refs", nargs="*", help="reference files")
    add("--input", "-i", nargs="*", help="hypothesis files; by default standard input, one system per column")
    add("--num-refs", "-nr", type=int, default=1, help="tab-separated references in the one reference file")
    add("--encoding", "-e", default="utf-8")
    add("--language-pair", "-l", dest="langpair")
    add = parser.add_argument_group("test sets (extra 'testsets')").add_argument
    add("--test-set", "-t", help="one or more, separated by commas")
    add("--origlang", "-ol", help="only documents first written in this language, or not in it: non-en")
    add("--subset", help="only documents whose domain matches")
    add("--detail", "-d", action="store_true", help="also score each original language and domain")
    add("--list", action="store_true")
    add("--citation", "--cite", action="store_true")
    add("--download", metavar="TEST_SET")
    add("--echo", nargs="+", metavar="FIELD")
    add = parser.add_argument_group("metrics").add_argument
    add("--metrics", "-m", nargs="+", choices=["bleu", "chrf", "ter"], default=["bleu"])
    add("--sentence-level", "-sl", action="store_true")
    add("--smooth-method", "-s", dest="bleu_smooth_method", choices=list(BLEU.SMOOTH_DEFAULTS), default="exp")
    add("--smooth-value", "-sv", dest="bleu_smooth_value", type=float)
    add("--tokenize", "-tok", dest="bleu_tokenize", choices=BLEU.TOKENIZERS)
    add("--lowercase", "-lc", dest="bleu_lowercase", action="store_true")
    add("--force", dest="bleu_force", action="store_true", help="do not warn about tokenized input")
    add("--chrf-char-order", "-cc", type=int, default=6)
    add("--chrf-word-order", "-cw", type=int, default=0)
    add("--chrf-beta", type=int, default=2)
    for flag in ("whitespace", "lowercase", "eps-smoothing"):
        add(f"--chrf-{flag}", action="store_true")
    for flag in ("case-sensitive", "asian-support", "no-punct", "normalized"):
        add(f"--ter-{flag}", action="store_true")
    group = parser.add_argument_group("significance")
    group.add_argument("--confidence", "-ci", action="store_true")
    group.add_argument("--confidence-n", "-cin", type=int, default=1000)
    paired_tests = group.add_mutually_exclusive_group()
    for name, default in (("ar", 10_000), ("bs", 1000)):
        paired_tests.add_argument(f"--paired-{name}", f"-p{name}", action="store_true")
        group.add_argument(f"--paired-{name}-n", f"-p{name}n", type=int, default=default)
    group.add_argument("--paired-jobs", "-j", type=int, help="ignored: all CPU cores are used")
    add = parser.add_argument_group("output").add_argument
    add("--format", "-f", choices=_FORMATS, default="json")
    add("--width", "-w", type=int, default=1, help="decimals")
    add("--short", "-sh", action="store_true", help="short signatures")
    add("--score-only", "-b", action="store_true")
    add("--quiet", "-q", action="store_true", help="ignored: only the result and warnings are printed")
    add("--no-color", "-nc", action="store_true", help="ignored: the output has no colors")
    options = parser.parse_args(arguments)
    if (output_format := os.environ.get("SACREBLEU_FORMAT", "").lower()) in _FORMATS:
        options.format = output_format
    return options
