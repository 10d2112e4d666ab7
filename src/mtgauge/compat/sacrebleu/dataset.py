"""The sacrebleu package's test set catalog (`DATASETS`, `SUBSETS`...), which needs the `testsets` extra."""

from typing import Any

from mtgauge.corpus.test_sets import import_sacrebleu


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_sacrebleu("dataset"), name)
