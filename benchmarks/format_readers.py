"""Measure the time and the peak memory of reading generated PO, XLIFF and TMX files, beside translate-toolkit.

Usage: python benchmarks/format_readers.py [UNIT_COUNT]

Each measurement is a whole process. translate-toolkit is skipped above 100,000 units, since it holds a file in memory.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TEMPLATES = {
    "po": ('msgid ""\nmsgstr "Language: de\\n"\n', '\n#: app.py:{0}\nmsgid "{1}"\nmsgstr "{2}"\n', ""),
    "xlf": (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        '<file original="app" source-language="en" target-language="de"><body>\n',
        '<trans-unit id="{0}"><source>{1}</source><target>{2}</target></trans-unit>\n',
        "</body></file></xliff>",
    ),
    "tmx": (
        '<tmx version="1.4"><header srclang="en"/><body>\n',
        '<tu tuid="{0}"><tuv xml:lang="en"><seg>{1}</seg></tuv><tuv xml:lang="de"><seg>{2}</seg></tuv></tu>\n',
        "</body></tmx>",
    ),
}
PROGRAMS = {
    "mtgauge": "import mtgauge; print(sum(map(len, mtgauge.TextFiles(path, proposals=False).iter_chunks())))",
    "translate-toolkit": "from translate.storage.factory import getobject;"
    "print(sum(bool(unit.source and unit.target) for unit in getobject(path).units))",
}


def write_sample(path: Path, unit_count: int) -> None:
    """Write `unit_count` units in the format of the suffix of `path`."""
    header, template, footer = TEMPLATES[path.suffix[1:]]
    source, target = "Order {} was shipped to %s this morning.", "Bestellung {} wurde heute früh an %s versandt."
    with path.open("w", encoding="utf-8") as file:
        file.write(header)
        file.writelines(template.format(n, source.format(n), target.format(n)) for n in range(unit_count))
        file.write(footer)


def main() -> None:
    """Print one line per format and reader."""
    unit_count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with tempfile.TemporaryDirectory() as directory:
        for suffix in TEMPLATES:
            write_sample(path := Path(directory, f"sample.{suffix}"), unit_count)
            for name, program in list(PROGRAMS.items())[: 1 if unit_count > 100_000 else None]:
                command = [sys.executable, "-c", f"path = {str(path)!r}; {program}"]
                with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                    usage = os.wait4(process.pid, 0)[2]
                    count = process.communicate()[0].strip()
                seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
                print(f"{suffix:4} {name:18} {count:>8} units {seconds:6.2f} s CPU {megabytes:5.0f} MB")


if __name__ == "__main__":
    main()
