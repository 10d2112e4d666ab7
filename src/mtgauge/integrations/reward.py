"""A reward function for TRL's trainers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mtgauge.corpus.converters import as_corpus
from mtgauge.errors import InputError, format_suggestion
from mtgauge.io.limits import MAX_SEGMENT_CHARACTERS
from mtgauge.metrics.registry import Options, get_metric_class, parse_metric_name
from mtgauge.scoring.engine import Engine

type Completion = str | Sequence[Mapping[str, Any]]

# A completion is runaway output if it is longer than this many characters and this many times its source or reference.
_RUNAWAY_CHARACTERS, _RUNAWAY_RATIO = 500, 10


class RewardFunction:
    """A reward function for TRL's `GRPOTrainer` and `RLOOTrainer`: the segment score, scaled to 0 (worst) to 1 (best).

    A completion is a string or a list of chat messages, of which the last is the translation. Reasoning up to
    `</think>` is not scored. Empty or runaway output gets 0, and the rest of its batch is scored as usual.

    Args:
        metric: The name of one metric.
        lang: The language pair of all rows, if the data set has no `lang_column`.
        options: As for `score`.
        reference_column: The column with the reference, or a list of them, if the data set has it.
        source_column: Likewise for the source text. The prompt is not used, since it holds instructions too.
        lang_column: Likewise for the language pair of each row.
    """

    def __init__(
        self,
        metric: str = "chrf",
        lang: str | None = None,
        options: Options | None = None,
        *,
        reference_column: str = "ref",
        source_column: str = "src",
        lang_column: str = "lang",
    ) -> None:
        self.__name__ = parse_metric_name(metric)  # TRL logs the reward under this name.
        self._metric_class = get_metric_class(self.__name__)
        self._lang, self._options = lang, options
        self._column_names = reference_column, source_column, lang_column

    def __call__(self, prompts: object = None, completions: Sequence[Completion] = (), **columns: Any) -> list[float]:
        """Return the reward of each completion. `columns` holds the data set's columns, with one entry for each."""
        references, sources, langs = map(columns.get, self._column_names)
        if references is None and sources is None:
            reference_column, source_column, _ = self._column_names
            raise InputError(
                f"The data set has no column {reference_column!r} or {source_column!r}. Set reference_column or "
                f"source_column. {format_suggestion(reference_column, columns)}"
            )
        hypotheses = list(map(_extract_translation, completions))
        corpus = as_corpus(hypotheses, references, sources, lang=self._lang if langs is None else langs)
        other_columns = [*corpus.references, *filter(None, [corpus.sources])]
        row_indices = [
            index
            for index, (hypothesis, *others) in enumerate(zip(hypotheses, *other_columns, strict=True))
            if hypothesis and not _is_runaway(hypothesis, others)
        ]
        rewards = np.zeros(len(corpus))
        if row_indices:
            corpus = corpus.select_rows(row_indices)
            engine = Engine(corpus, self.__name__, self._options, is_test_set=False, verifies_lang=False)
            scores = engine.score_chunk(corpus)[0].segment_scores[self.__name__]
            worst, best = self._metric_class.scale[:: engine.metrics[self.__name__].sign]
            rewards[row_indices] = np.nan_to_num((scores - worst) / (best - worst)).clip(0, 1)
        return [float(reward) for reward in rewards]


def _extract_translation(completion: Completion) -> str:
    content = completion if isinstance(completion, str) else completion[-1].get("content") if completion else None
    if not isinstance(content, str):
        content = "".join(part.get("text", "") for part in content or ())
    text = content.rpartition("</think>")[2].strip()
    return "" if text.startswith("<think>") else text


def _is_runaway(hypothesis: str, others: list[str]) -> bool:
    limit = max(_RUNAWAY_CHARACTERS, _RUNAWAY_RATIO * max(map(len, others)))
    return len(hypothesis) > min(limit, MAX_SEGMENT_CHARACTERS)
