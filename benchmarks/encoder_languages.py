"""Measure how often a model ranks a translation above an unrelated sentence, in 21 languages of FLORES-200.

python benchmarks/encoder_languages.py SEGMENTS METRIC...

The translation is GPT-3.5's, where it is not empty. The unrelated sentences are references of other sampled segments.
"""

import random
import sys
import warnings

import numpy as np
from timing import DATA, print_row

import mtgauge
from mtgauge.io.input_file import read_lines


def sample_pairs(directory, size):
    pairs = zip(read_lines(next((directory / "sys").iterdir())), read_lines(directory / "ref.txt.gz"), strict=True)
    return random.Random(0).sample([pair for pair in pairs if pair[0].strip()], size)


def iter_cells(pairs, metrics):
    """Yield for each metric its accuracy, and the fraction of unknown tokens in the references."""
    translations, references = map(list, zip(*pairs, strict=True))
    # The unrelated sentences are the next ten references in the sample, so no additional text is encoded.
    systems = {"translation": translations}
    systems |= {f"shift {shift}": references[shift:] + references[:shift] for shift in range(1, min(len(pairs), 11))}
    results = mtgauge.score(systems, references, metrics, options={"precision": "fast"})
    for metric in metrics:
        translated, *unrelated = (results[system][metric] for system in systems)
        accuracy = np.mean([translated.segments > result.segments for result in unrelated])
        unknown_fraction = unrelated[0].details["unknown_share"]
        yield f"{100 * accuracy:.1f}" + (f" ({unknown_fraction:.0%})" if unknown_fraction >= 0.01 else "")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    size, *metrics = sys.argv[1:]
    print_row(["Language", *metrics])
    for directory in sorted((DATA / "outputs").glob("flores200-devtest.eng-*")):
        print_row([directory.name[-3:], *iter_cells(sample_pairs(directory, int(size)), metrics)])
