"""False alarms on human translations, and recall of seeded errors, of `check` and of translate-toolkit's `pofilter`.

    python benchmarks/check_accuracy.py [--catalogues /usr/share/locale] [--sets po,ntrex128] [--show 5]

A false alarm is a segment with a major or critical finding of any check; for `pofilter`, which has no severities, with
any finding of `POFILTER_TESTS`. An error is found if the check of its type reports it and did not report the correct
translation. Segments that the tool already flags for that type are not seeded.
"""

import argparse
import gettext
import random
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from check_errors import GENERATORS
from timing import DATA
from translate.filters.checks import CheckerConfig, StandardChecker
from translate.storage.pypo import pounit

import mtgauge
from mtgauge.corpus.converters import as_corpus
from mtgauge.corpus.formats.text import TextFiles
from mtgauge.io.input_file import read_lines
from mtgauge.studies.check import check

POFILTER_TESTS = {
    "placeholder": ["printf", "pythonbraceformat", "variables"],
    "tag": ["xmltags"],
    "url": ["urls", "emails"],
    "number": ["numbers"],
    "other": ["blank", "unchanged", "doublewords", "short"],
}
CATALOGUE_LANGUAGES = [
    "ar",
    "cs",
    "de",
    "es",
    "fi",
    "fr",
    "he",
    "hi",
    "hu",
    "ja",
    "ko",
    "pl",
    "ru",
    "tr",
    "vi",
    "zh_CN",
]
MAX_SEEDED = 150  # per corpus and type


def read_catalogue_pairs(directory: Path, lang: str) -> list[tuple[str, str]]:
    """Return the singular entries of a language's compiled catalogues, without the lists of ISO names."""
    pairs = {}
    for path in sorted(directory.glob(f"**/{lang}/LC_MESSAGES/*.mo")):
        if not path.name.startswith("iso_"):
            with path.open("rb") as file, suppress(UnicodeError, ValueError, IndexError):  # a malformed header
                entries = gettext.GNUTranslations(file)._catalog.items()
                pairs |= {key.rpartition("\x04")[2]: text for key, text in entries if key and isinstance(key, str)}
    return list(pairs.items())


def iter_corpora(name: str, catalogues: Path | None) -> Iterator[mtgauge.Corpus]:
    if name == "po":
        for path in sorted(DATA.glob("formats/po/*.po")):
            yield replace(TextFiles(path).read().with_markup(), marked_hypotheses=None, marked_sources=None)
    elif name == "catalogues":
        for lang in CATALOGUE_LANGUAGES if catalogues else []:
            pairs = read_catalogue_pairs(catalogues, lang)
            random.Random(1).shuffle(pairs)
            pairs = pairs[:2000] + [pair for pair in pairs[2000:] if "</" in pair[0] or "://" in pair[0]]
            yield as_corpus([text for _, text in pairs], None, [source for source, _ in pairs], lang=f"en-{lang}")
    else:
        sources = read_lines(DATA / "multiway" / name / "eng.txt.gz")
        for path in sorted(DATA.glob(f"multiway/{name}/???.txt.gz")):
            if path.name[:3] != "eng":
                yield as_corpus(read_lines(path), None, sources, lang=f"en-{path.name[:3]}")


def run_pofilter(corpus: mtgauge.Corpus, tests: list[str]) -> set[int]:
    lang = (corpus.lang or "").rpartition("-")[2]
    checker = StandardChecker(CheckerConfig(targetlanguage=lang), limitfilters=tests)
    flagged = set()
    for row, (source, text) in enumerate(zip(corpus.sources, corpus.hypotheses, strict=True)):
        unit = pounit(source)
        unit.target = text
        if checker.run_filters(unit):
            flagged.add(row)
    return flagged


def run_check(corpus: mtgauge.Corpus, checks: str = "") -> list:
    seg_ids = [f"{row} {str(key)[-3:]}" for row, key in enumerate(corpus.seg_ids)]
    findings = check(replace(corpus, seg_ids=seg_ids), checks=checks).findings
    return [finding._replace(seg_id=int(str(finding.seg_id).split()[0])) for finding in findings]


def measure_recall(corpus: mtgauge.Corpus, findings: list, totals: Counter, examples: dict, with_peer: bool) -> None:
    rng = random.Random(1)
    for kind, seed_error in GENERATORS.items():
        pairs = enumerate(zip(corpus.sources, corpus.hypotheses, strict=True))
        seeded = {row: text for row, pair in pairs if (text := seed_error(*pair, rng))}
        rows = list(seeded)[:MAX_SEEDED]
        if not rows:
            continue
        correct = corpus.select_rows(rows)
        corrupted = replace(correct, hypotheses=[seeded[row] for row in rows])
        flagged = {finding.seg_id for finding in findings if finding.check == kind}
        eligible = {index for index, row in enumerate(rows) if row not in flagged}
        found = run_check(corrupted, kind)
        totals[kind, "seeded"] += len(eligible)
        totals[kind, "found"] += len(eligible & {finding.seg_id for finding in found})
        totals[kind, "major"] += len(eligible & {finding.seg_id for finding in found if finding.severity != "minor"})
        for index in eligible - {finding.seg_id for finding in found}:
            texts = (correct.sources[index], correct.hypotheses[index], corrupted.hypotheses[index])
            examples.setdefault(f"missed {kind}", []).append(texts)
        if with_peer:
            eligible = set(range(len(rows))) - run_pofilter(correct, POFILTER_TESTS[kind])
            totals[kind, "peer seeded"] += len(eligible)
            totals[kind, "peer found"] += len(eligible & run_pofilter(corrupted, POFILTER_TESTS[kind]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalogues", type=Path, help="a directory of compiled catalogues")
    parser.add_argument("--sets", default="po,flores200-dev,flores200-devtest,ntrex128,catalogues")
    parser.add_argument("--show", type=int, default=0, help="print this many false alarms and misses of each type")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mtgauge.Notice)
    totals: Counter = Counter()
    examples: dict[str, list] = {}
    for name in arguments.sets.split(","):
        count = peer_count = 0
        flagged: dict[str, set] = {}
        for corpus in iter_corpora(name, arguments.catalogues):
            findings = run_check(corpus)
            for item in (finding for finding in findings if finding.severity != "minor"):
                flagged.setdefault(item.check, set()).add(count + item.seg_id)
                examples.setdefault(item.check, []).append((corpus.lang, item.message, item.source, item.hypothesis))
            count += len(corpus)
            if not arguments.no_peer:
                peer_count += len(run_pofilter(corpus, [test for tests in POFILTER_TESTS.values() for test in tests]))
            measure_recall(corpus, findings, totals, examples, not arguments.no_peer)
        if count:
            rate, details = (
                len(set().union(*flagged.values())) / count,
                {key: len(rows) for key, rows in flagged.items()},
            )
            print(f"{name}: {count:,} segments; check {rate:.2%}, pofilter {peer_count / count:.2%}; {details}")
    for kind in GENERATORS:
        count, peer_count = max(totals[kind, "seeded"], 1), max(totals[kind, "peer seeded"], 1)
        print(
            f"{kind}: {count:,} errors; check {totals[kind, 'found'] / count:.1%} "
            f"({totals[kind, 'major'] / count:.1%} as major), pofilter {totals[kind, 'peer found'] / peer_count:.1%}"
        )
    for kind, items in examples.items():
        for item in random.Random(1).sample(items, min(arguments.show, len(items))):
            print(kind, *(f"{text!r:.170}" for text in item), sep="\n    ")


if __name__ == "__main__":
    main()
