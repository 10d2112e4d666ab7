"""Split Tatoeba's English-Chinese pairs for the bootstrapping run in docs/agreement.md.

python benchmarks/mib_data.py DIRECTORY && mtgauge mib DIRECTORY/tatoeba.toml
"""

import gzip
import random
import sys
from pathlib import Path

from timing import DATA

CONFIG = """\
lang = "en-zh"
folder = "run"
loops = 3
keep = 1200
controls = ["random", "none"]
beam = 2

[data]
seed = ["seed.en", "seed.zh"]
development = ["dev.en", "dev.zh"]
test = ["test.en", "test.zh"]
monolingual = ["monolingual.en"]

[training]
later_epochs = 2
"""


def write_inputs(directory: Path) -> None:
    sides = []
    for lang in ("en", "zh"):
        with gzip.open(DATA / f"train/tatoeba-en-zh/all.{lang}.txt.gz", "rt", encoding="utf-8") as lines:
            sides.append(list(lines))
    pairs = list(zip(*sides, strict=True))
    random.Random(0).shuffle(pairs)
    directory.mkdir(parents=True, exist_ok=True)
    # Tatoeba translates many sentences more than once. mib removes held-out ones from the training data.
    for name, split in {"dev": pairs[:1000], "test": pairs[1000:2000], "seed": pairs[2000:14000]}.items():
        for side, lang in enumerate(("en", "zh")):
            (directory / f"{name}.{lang}").write_text("".join(pair[side] for pair in split), encoding="utf-8")
    (directory / "monolingual.en").write_text("".join(english for english, _ in pairs[14000:]), encoding="utf-8")
    (directory / "tatoeba.toml").write_text(CONFIG, encoding="utf-8")


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
