"""The challenge table on FLORES devtest, and the noise curves on WMT17. Training uses neither.

python benchmarks/context_robustness.py challenges
python benchmarks/context_robustness.py noise
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
from context_data import get_dataset_name, read_rated_dataset
from timing import DATA, print_row

import mtgauge
from mtgauge.io.input_file import read_lines
from mtgauge.report.figures import create_figure

# Each target language, and the language of its wrong-language errors.
LANGUAGES = {"deu": "fra", "rus": "pol", "zho": "vie", "spa": "ces"}
SEGMENT_COUNT = 150
METRICS = ["context", "bertscore", "chrf"]
OPTIONS = {"precision": "fast"}


def print_challenge_table():
    """Use GPT-3.5's output as the clean translation, since it differs from the reference as any system's does."""
    counts = defaultdict(lambda: np.zeros(2))
    for lang, wrong_lang in LANGUAGES.items():
        directory = DATA / "outputs" / f"flores200-devtest.eng-{lang}"
        paths = [next((directory / "sys").iterdir()), directory / "ref.txt.gz", directory / "src.txt.gz"]
        paths.append(DATA / "multiway" / "flores200-devtest" / f"{wrong_lang}.txt.gz")
        clean, references, sources, off_target = (read_lines(path)[::6][:SEGMENT_COUNT] for path in paths)
        for reference_lines, metrics, suffix in [
            (references, METRICS, ""),
            (None, ["context"], " without a reference"),
        ]:
            result = mtgauge.robustness(
                clean, reference_lines, metrics, sources, f"en-{lang}", OPTIONS, wrong_language=off_target
            )
            for error, (case_count, detection_rates) in result.challenges.items():
                for metric in metrics:
                    counts[error, metric + suffix] += (np.nan_to_num(detection_rates[metric]) * case_count, case_count)
    columns = list(dict.fromkeys(column for _, column in counts))
    print_row(["Error", "Cases", *columns])
    for error in result.challenges:
        percentages = (100 * np.divide(*counts[error, column]) for column in columns)
        print_row([error, int(counts[error, "chrf"][1]), *(f"{value:.1f}" for value in percentages)])


def plot_noise_curves():
    paths = sorted((DATA / "human").glob("wmt17-da.*"))
    settings = {"options": OPTIONS, "levels": [0, 0.1, 0.2, 0.4], "challenges": []}
    results = {
        get_dataset_name(path)[-5:]: mtgauge.robustness(read_rated_dataset(path), metrics=METRICS, **settings)
        for path in paths
    }
    curves = {pair: np.array([result.curves[metric] for metric in METRICS]) for pair, result in results.items()}
    curves["mean"] = np.mean(list(curves.values()), axis=0)
    with create_figure(9, 4.6, "noise.png") as figure:
        for (pair, lines), axes in zip(
            curves.items(), figure.subplots(2, 4, sharex=True, sharey=True).flat, strict=True
        ):
            for metric, line, style in zip(METRICS, lines, ("o-", "s--", "^:"), strict=True):
                axes.plot([100 * level for level in settings["levels"]], line, style, label=metric)
                print_row([pair, metric, *(f"{value:.3f}" for value in line)])
            axes.set_title(pair)
        figure.supxlabel("words perturbed, in percent")
        figure.supylabel("Pearson with human scores")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    {"challenges": print_challenge_table, "noise": plot_noise_curves}[sys.argv[1]]()
