"""The share of human translations that `filter` drops, by outcome.

python benchmarks/filter_accuracy.py
"""

import warnings
from collections import Counter
from collections.abc import Iterator

from timing import DATA

import mtgauge

LANGUAGE_OUTCOMES = ("copy", "swapped", "wrong_script", "wrong_language")
RELATED_PAIRS = [("ind", "msa"), ("ces", "slk"), ("rus", "ukr"), ("spa", "ita"), ("zho", "eng"), ("deu", "fra")]


def iter_results() -> Iterator[tuple[str, str, mtgauge.FilterResult]]:
    """Yield the data set, the pair and the result. Duplicates are no false alarms, so they are not checked."""
    for path in sorted(DATA.glob("formats/po/*.po")):
        yield "po", path.stem, mtgauge.filter(path, skip="duplicate")
    for name in ("flores200-devtest", "ntrex128"):
        paths = {path.name[:3]: path for path in sorted(DATA.glob(f"multiway/{name}/???.txt.gz"))}
        for source, target in [*(("eng", lang) for lang in paths if lang != "eng"), *RELATED_PAIRS]:
            lang = f"{source}-{target}"
            yield name, lang, mtgauge.filter(paths[source], paths[target], lang=lang, skip="duplicate")


def print_rates(label: str, counts: Counter[str]) -> None:
    total, language_count = counts.total(), sum(counts[name] for name in LANGUAGE_OUTCOMES)
    details = ", ".join(f"{name} {count}" for name, count in counts.most_common() if count and name != "kept")
    rates = f"{1 - counts['kept'] / total:.2%} dropped, {language_count / total:.2%} for copy or language"
    print(f"{label}: {total:,} pairs; {rates}; {details}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mtgauge.Notice)
    totals: dict[str, Counter[str]] = {}
    for data_set, pair, result in iter_results():
        print_rates(f"{data_set} {pair}", Counter(result.counts))
        totals.setdefault(data_set, Counter()).update(result.counts)
    for data_set, total_counts in totals.items():
        print_rates(data_set, total_counts)
