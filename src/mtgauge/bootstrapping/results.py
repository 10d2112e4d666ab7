"""The results of a bootstrapping run."""

from dataclasses import dataclass
from pathlib import Path

import msgspec


class EvaluationScore(msgspec.Struct, frozen=True):
    """One score of one model, and one entry of `scores.json`.

    Attributes:
        set: The evaluation set, `development` or `test`.
        lang: The translation direction, such as `en-zh`.
        metric: `bleu` or `chrf`.
        score: The corpus-level score.
        signature: The metric's signature.
    """

    set: str
    lang: str
    metric: str
    score: float
    signature: str


@dataclass(frozen=True)
class LoopResult:
    """The two models of one loop.

    Attributes:
        pick: How pairs were selected: `ranked` in the main run, `random` or `none` in a control run.
        loop: The loop number. Loop 0 trains on the seed corpus.
        pairs: The number of pairs that the models were trained on.
        folder: The directory that contains the models, as `forward` and `backward`.
        scores: The scores of both models on the held-out sets.
    """

    pick: str
    loop: int
    pairs: int
    folder: Path
    scores: tuple[EvaluationScore, ...]


@dataclass(frozen=True)
class BootstrappingResult:
    """The result of `mib`.

    Attributes:
        loops: The loops in order, each followed by its controls.
        corpus: The source file and the target file of the final corpus.
    """

    loops: tuple[LoopResult, ...]
    corpus: tuple[Path, Path]
