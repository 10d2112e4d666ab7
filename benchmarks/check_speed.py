"""Time `mtgauge check` against translate-toolkit's `pofilter` as whole processes, and measure its memory on a TMX.

    python benchmarks/check_speed.py speed [--catalogues /usr/share/locale]
    python benchmarks/check_speed.py memory

Both tools read the same file of distinct English-German units. Times are the minimum CPU time (user and system) and the
minimum wall time of interleaved runs.
"""

import argparse
import os
import random
import tempfile
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

from check_accuracy import POFILTER_TESTS, read_catalogue_pairs
from check_errors import GENERATORS
from timing import DATA, make_process_runner, measure_command, measure_time, print_row
from translate.storage.pypo import quoteforpo

from mtgauge.corpus.formats.text import TextFiles
from mtgauge.io.input_file import read_lines

type Pairs = Iterable[tuple[str, str]]

COMPARABLE_CHECKS = "placeholder,tag,url,number,empty,untranslated,repetition,truncation"
UNIT_COUNT = 100_000
SMALL_UNIT_COUNT = 200


def build_pairs(count: int, catalogues: Path | None) -> list[tuple[str, str]]:
    """Return `count` pairs with distinct sources, of which 1% have a seeded error.

    Each software string and news sentence occurs once. The remaining pairs are two random software strings, joined.
    """
    rng, strings = random.Random(0), read_catalogue_pairs(catalogues, "de") if catalogues else []
    for path in sorted(DATA.glob("formats/po/*.de.po")):
        corpus = TextFiles(path).read().with_markup()
        strings += zip(corpus.sources, corpus.hypotheses, strict=True)
    targets = dict(strings)
    for directory in sorted(DATA.glob("multiway/*/")):
        targets |= zip(read_lines(directory / "eng.txt.gz"), read_lines(directory / "deu.txt.gz"), strict=True)
    while len(targets) < count:
        source, target = map(" ".join, zip(*rng.sample(strings, 2), strict=True))
        targets.setdefault(source, target)
    pairs = rng.sample(list(targets.items()), count)
    for index in rng.sample(range(count), count // 100):
        source, target = pairs[index]
        pairs[index] = source, next(filter(None, (seed(source, target, rng) for seed in GENERATORS.values())), target)
    return pairs


def escape_xml(text: str) -> str:
    return escape("".join(character for character in text if character >= " " or character in "\n\t"))


def write_po(path: Path, pairs: Pairs) -> None:
    """Write a catalogue as gettext does, with a reference comment per entry and wrapped strings."""
    with path.open("w", encoding="utf-8") as file:
        file.write('msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n')
        for index, pair in enumerate(pairs):
            source, target = ("\n".join(quoteforpo(text)) for text in pair)
            file.write(f"\n#: src/module{index // 100}.c:{index % 100}\nmsgid {source}\nmsgstr {target}\n")


def write_xliff(path: Path, pairs: Pairs) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n')
        file.write('<file original="app" datatype="plaintext" source-language="en" target-language="de"><body>\n')
        for index, (source, target) in enumerate(pairs):
            texts = f"<source>{escape_xml(source)}</source><target>{escape_xml(target)}</target>"
            file.write(f'<trans-unit id="{index}" xml:space="preserve">{texts}</trans-unit>\n')
        file.write("</body></file></xliff>\n")


def write_tmx(path: Path, pairs: Pairs) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('<tmx version="1.4"><header srclang="en"/><body>\n')
        for pair in pairs:
            variants = (
                f'<tuv xml:lang="{lang}"><seg>{escape_xml(text)}</seg></tuv>'
                for lang, text in zip(("en", "de"), pair, strict=True)
            )
            file.write(f"<tu>{''.join(variants)}</tu>\n")
        file.write("</body></tmx>\n")


def measure_process(run: Callable[[], object]) -> tuple[float, float]:
    """Return the CPU time and the wall time of the subprocess that `run` starts."""
    before, wall_time, after = os.times(), measure_time(run), os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, wall_time


def measure_speed(directory: Path, pairs: list[tuple[str, str]], run_count: int) -> None:
    tests = [f"--test={test}" for tests in POFILTER_TESTS.values() for test in tests]
    print_row(["File", "Command", "CPU", "Wall", "Speed-up by CPU", "by wall time"])
    for suffix, write_file, count in (
        (".po", write_po, UNIT_COUNT),
        (".xlf", write_xliff, UNIT_COUNT),
        (".tmx", write_tmx, UNIT_COUNT),
        (".po", write_po, SMALL_UNIT_COUNT),
    ):
        write_file(path := directory / f"units{suffix}", pairs[:count])
        commands = {
            "pofilter": ["pofilter", "--progress=none", "--language=de", *tests, path, path.with_stem("output")],
            "check, comparable checks": ["mtgauge", "check", path, "--checks", COMPARABLE_CHECKS, "-f", "json"],
            "check, all checks": ["mtgauge", "check", path, "-f", "json"],
        }
        runners = [make_process_runner(*command) for command in commands.values()]
        runs = [list(map(measure_process, runners)) for _ in range(run_count)]
        times = [list(map(min, zip(*samples, strict=True))) for samples in zip(*runs, strict=True)]
        for name, seconds in zip(commands, times, strict=True):
            ratios = [f"{peer / own:.1f}x" for peer, own in zip(times[0], seconds, strict=True)]
            print_row([f"{count:,} units{suffix}", name, *(f"{value:.2f} s" for value in seconds), *ratios])


def measure_memory(directory: Path, pairs: Pairs) -> None:
    write_tmx(path := directory / "units.tmx", islice(cycle(pairs), 1_000_000))
    seconds, megabytes = measure_command(["check", path, "-f", "json"])
    print_row(["1,000,000 units", f"{seconds:.1f} s", f"{megabytes:.0f} MB"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--catalogues", type=Path, help="a directory of compiled catalogues, whose German is added")
    parser.add_argument("--runs", type=int, default=2)
    arguments = parser.parse_args()
    pairs = build_pairs(UNIT_COUNT, arguments.catalogues)
    with tempfile.TemporaryDirectory() as directory:
        if arguments.measure == "speed":
            measure_speed(Path(directory), pairs, arguments.runs)
        else:
            measure_memory(Path(directory), pairs)


if __name__ == "__main__":
    main()
