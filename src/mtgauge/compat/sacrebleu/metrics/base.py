"""The base classes of sacreBLEU's metrics, scores and signatures."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import as_text_column
from mtgauge.corpus.corpus import stack_systems
from mtgauge.errors import InputError
from mtgauge.metrics.base import SIGNATURE_VERSION, format_signature_value
from mtgauge.metrics.lexical.base import LexicalMetric
from mtgauge.scoring.batching import build_batch
from mtgauge.scoring.executors import compute_statistics
from mtgauge.scoring.results import sum_statistics

type Streams = Sequence[Sequence[str | None]]
"""`references[k][i]` is the k-th reference of hypothesis i, or None where it has fewer."""


def log_warning(message: str) -> None:
    """Log a warning to sacreBLEU's logger, which callers configure by its name."""
    import logging

    logging.getLogger("sacrebleu").warning(message)


class Score:
    """A score. After a bootstrap, `_mean` is its mean and `_ci` the half-width of its 95% interval."""

    def __init__(self, name: str, score: float) -> None:
        self.name, self.score = name, score
        self._mean = self._ci = -1.0

    @property
    def _verbose(self) -> str:
        return ""

    def estimate_ci(self, scores: Sequence[Score]) -> None:
        """Set the bootstrap mean and interval from the scores of resampled test sets."""
        from mtgauge.compat.sacrebleu.resampling import compute_interval

        self._mean, self._ci = compute_interval(np.array([sample.score for sample in scores]))

    def format(self, width: int = 2, score_only: bool = False, signature: str = "", is_json: bool = False) -> str:
        """Format the score with `width` decimals: alone, as a line with `signature`, or as JSON."""
        score = f"{self.score:.{width}f}"
        record: dict[str, Any] = {"name": self.name, "score": float(score), "signature": signature}
        if self._mean > 0:
            mean, half_width = f"{self._mean:.{width}f}", f"{self._ci:.{width}f}"
            record |= {"confidence_mean": float(mean), "confidence_var": float(half_width)}
            record["confidence"] = f"μ = {mean} ± {half_width}"
            score += f" ({record['confidence']})"
        if score_only:
            return score
        if not is_json:
            return f"{self.name}{'|' if signature else ''}{signature} = {score} {self._verbose}".rstrip()
        if self._verbose:
            record["verbose_score"] = self._verbose
        record |= dict(setting.split(":", 1) for setting in signature.split("|") if setting)
        return json.dumps(record, indent=1, ensure_ascii=False)

    def __repr__(self) -> str:
        return self.format()


class Signature:
    """The settings that produced a score, from a metric's attributes `args`. Entries that are None are omitted."""

    _SHORT_KEYS: ClassVar[dict[str, str]] = {
        "nrefs": "#",
        "seed": "rs",
        "case": "c",
        "eff": "e",
        "version": "v",
        "test": "t",
        "lang": "l",
        "origlang": "o",
        "subset": "S",
    }

    def __init__(self, args: Mapping[str, Any]) -> None:
        if args.get("num_refs") is None:
            raise ValueError("num_refs is unknown: call corpus_score or sentence_score before get_signature.")
        self.info: dict[str, Any] = {
            "version": SIGNATURE_VERSION,
            "nrefs": "var" if args["num_refs"] < 0 else args["num_refs"],
            "bs": args.get("n_bootstrap"),
            "ar": None,
            "seed": args.get("seed"),
            "test": args.get("test_set"),
            "lang": args.get("langpair"),
            "origlang": args.get("origlang"),
            "subset": args.get("subset"),
            **self._get_settings(args),
        }

    def _get_settings(self, args: Mapping[str, Any]) -> dict[str, object]:
        return {}

    def update(self, key: str, value: object) -> None:
        """Add or replace an entry."""
        self.info[key] = value

    def format(self, short: bool = False) -> str:
        """Join the entries, with abbreviated keys if `short` is set. The version comes last."""
        names = self._SHORT_KEYS if short else {}
        keys = sorted((key for key, value in self.info.items() if value is not None), key="version".__eq__)
        return "|".join(f"{names.get(key, key)}:{format_signature_value(self.info[key])}" for key in keys)

    def __repr__(self) -> str:
        return self.format()


class Metric[ScoreType: Score](ABC):
    """The base class of `BLEU`, `CHRF` and `TER`. Their options are attributes, which may be set at any time."""

    _SIGNATURE_TYPE: ClassVar[type[Signature]] = Signature

    def __init__(self, references: Streams | None = None) -> None:
        self.references = references
        self.num_refs: int | None = None
        self.n_bootstrap: int | None = None
        self.seed: str | None = None
        _ = self.core  # Validates the options.
        if references is not None and len(references):
            self._parse_references(references, len(references[0]))

    @property
    @abstractmethod
    def core(self) -> LexicalMetric:
        """The mtgauge metric that computes the scores with the current options."""

    @abstractmethod
    def build_score(self, totals: Float64Array) -> ScoreType:
        """Build the score object from summed statistics."""

    def _prepare_texts(self, texts: list[str]) -> list[str]:
        """Apply the preprocessing that `core` cannot do."""
        return texts

    def _prepare_hypotheses(self, hypotheses: list[str]) -> list[str]:
        return self._prepare_texts(hypotheses)

    def _prepare_references(self, references: list[str]) -> list[str]:
        return self._prepare_texts(references)

    def _parse_references(self, streams: Streams, count: int) -> tuple[list[list[str]], list[tuple[int, int]]]:
        """Set `num_refs`, and return the reference columns and the (row, column) of each missing reference."""
        columns, missing = [], []
        for index, stream in enumerate(streams):
            if isinstance(stream, str):
                raise TypeError("references must be a list of streams, each with one string per hypothesis: [refs].")
            if len(stream) != count:
                transposed = " They may be transposed: pass zip(*references)." if len(streams) == count else ""
                raise InputError(f"There are {count} hypotheses but {len(stream)} references in a stream.{transposed}")
            column: list[Any] = list(stream)
            if not all(column):
                missing += [(row, index) for row, text in enumerate(column) if text is None]
                column = ["" if text is None else text for text in column]
            columns.append(as_text_column(column, "references"))
        self.num_refs = len(columns)
        if missing:
            reference_counts = len(columns) - np.bincount([row for row, _ in missing], minlength=count)
            if not reference_counts.all():
                raise InputError(f"Hypothesis {reference_counts.argmin()} has None in every reference stream.")
            self.num_refs = int(reference_counts[0]) if np.ptp(reference_counts) == 0 else -1
        return columns, missing

    def compute_statistics(self, systems: Sequence[Sequence[str]], streams: Streams | None) -> list[Float64Array]:
        """Return each system's statistics: [segments, k]."""
        streams = self.references if streams is None or not len(streams) else streams
        if streams is None or not len(systems[0]):
            raise InputError("hypotheses must be non-empty, and references must be passed here or to the constructor.")
        count = len(systems[0])
        columns, missing = self._parse_references(streams, count)
        hypotheses = [self._prepare_hypotheses(as_text_column(texts, "hypotheses")) for texts in systems]
        corpus = stack_systems(
            {str(index): texts for index, texts in enumerate(hypotheses)},
            [self._prepare_references(column) for column in columns],
        )
        batch, lengths = build_batch(corpus, sources=False, nfc=False, blanks_absent=False)
        for row, column in missing:
            batch.references[row::count, column] = -1
        [statistics] = compute_statistics([self.core], batch, lengths)
        return [statistics[rows] for rows in corpus.systems.values()]

    def corpus_score(self, hypotheses: Sequence[str], references: Streams | None, n_bootstrap: int = 1) -> ScoreType:
        """Compute the corpus-level score.

        Args:
            hypotheses: One translation per segment.
            references: Reference streams, each as long as `hypotheses`, or None to use the constructor's.
            n_bootstrap: If above 1, the number of resamples for a 95% confidence interval.

        Returns:
            The score object.

        Raises:
            InputError: If there are no hypotheses, the lengths differ, or a hypothesis has no reference.
            TypeError: If `hypotheses` or a reference stream is a string.
        """
        if isinstance(hypotheses, str):
            raise TypeError("hypotheses must be a list of strings; for one string, use sentence_score.")
        [statistics] = self.compute_statistics([hypotheses], references)
        score = self.build_score(sum_statistics(statistics))
        if n_bootstrap > 1:
            from mtgauge.compat.sacrebleu import resampling

            self.n_bootstrap, self.seed = n_bootstrap, resampling.get_seed_text()
            samples = resampling.sample_bootstrap_scores(self.core, [statistics], n_bootstrap)
            score._mean, score._ci = resampling.compute_interval(samples[:, 0])
        return score

    def sentence_score(self, hypothesis: str, references: Sequence[str]) -> ScoreType:
        """Compute the score of one segment.

        Args:
            hypothesis: The translation.
            references: Its references.

        Returns:
            The score object.

        Raises:
            TypeError: If `hypothesis` is not a string, or `references` is one.
        """
        if not isinstance(hypothesis, str) or isinstance(references, str):
            raise TypeError("hypothesis must be a string, and references a list of strings.")
        return self.build_score(self.compute_statistics([[hypothesis]], [[text] for text in references])[0][0])

    def get_signature(self) -> Signature:
        """Return the settings of the last evaluation.

        Raises:
            ValueError: If the metric has received no references yet.
        """
        return self._SIGNATURE_TYPE(vars(self))

    # These three are private in sacreBLEU, but its users call them to cache statistics and to resample.

    def _extract_corpus_statistics(self, hypotheses: Sequence[str], references: Streams | None) -> list[list[float]]:
        rows = self.compute_statistics([hypotheses], references)[0].tolist()
        return [[int(value) if value.is_integer() else value for value in row] for row in rows]

    def _compute_score_from_stats(self, stats: Sequence[float]) -> ScoreType:
        return self.build_score(np.array(stats, dtype=float))

    def _aggregate_and_compute(self, stats: Sequence[Sequence[float]]) -> ScoreType:
        return self.build_score(sum_statistics(np.array(stats, dtype=float)))
