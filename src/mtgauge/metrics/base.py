"""The `Metric` base class."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mtgauge.arrays import Float64Array
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.descriptions import DESCRIPTIONS
from mtgauge.text.features import TextFeatures
from mtgauge.text.languages import LanguageTag
from mtgauge.text.spans import ErrorSpan
from mtgauge.version import __version__

SIGNATURE_VERSION = f"mtgauge-{__version__}"

type Family = Literal["lexical", "semantic", "learned", "other"]


class CorpusInfo(NamedTuple):
    """The properties of the whole corpus from which a metric selects its defaults.

    Attributes:
        source_lang: The shortest ISO 639 code (`en`, `zh`, `fil`), or None when it was not given.
        target_lang: Likewise.
        script: How the target text is split into words, from `target_lang` or else from the text: a value of
            `text.scripts.Script`.
        reference_count: The number of references per segment: 0 for none, -1 when it varies.
        source_tag: The source language with its script and region, or None.
        target_tag: Likewise.
        verifies_lang: Whether `fit` should raise if the texts contradict the language pair. Off in training loops,
            where a whole batch may be in the wrong language.
        text_features: The rare properties of the hypotheses and references.
    """

    source_lang: str | None = None
    target_lang: str | None = None
    script: str = "spaced"
    reference_count: int = 1
    has_sources: bool = False
    source_tag: LanguageTag | None = None
    target_tag: LanguageTag | None = None
    verifies_lang: bool = True
    text_features: TextFeatures = TextFeatures.NONE


class BreakdownRow(NamedTuple):
    """The size of one class of segments in `Metric.build_breakdown`."""

    label: str
    segment_count: int
    word_count: int


class SpanAnalysis(NamedTuple):
    """The errors that a metric marks in one row, with offsets into the texts of its batch."""

    spans: Sequence[ErrorSpan]


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """The base class of metrics: a frozen, keyword-only dataclass whose further fields are its options.

    It works in two steps: `statistics` gives each segment a row of numbers that can be added, and `score` turns
    summed rows into a score. Corpus scores, subsets, resampling, streaming and cluster runs all follow from those.
    Options are typed `bool`, `int`, `float`, `str` or a `Literal` of strings, each optionally with `| None`;
    `__post_init__` raises `InputError` for invalid values. A metric is pickled for cluster workers,
    so it holds no loaded model. Fields that start with an underscore are not options.

    Attributes:
        name: The name under which the metric is registered.
        corpus_info: The languages, script and inputs of the corpus.
        unicode: `nfc` normalizes all texts first.
        title: The name in tables.
        summary: One line for `mtgauge metrics`.
        family: `lexical`, `semantic`, `learned` or `other`.
        scale: The lowest and the highest usual score.
        higher_is_better: The direction of the scale.
        needs: The inputs that are required besides the hypotheses.
    """

    name: str
    corpus_info: CorpusInfo
    unicode: Literal["nfc", "none"] = "nfc"

    title: ClassVar[str]
    summary: ClassVar[str]
    family: ClassVar[Family]
    scale: ClassVar[tuple[float, float]] = (0.0, 1.0)
    higher_is_better: ClassVar[bool] = True
    needs: ClassVar[Literal["references", "references or sources", "references and sources", "sources"]] = "references"
    threaded: ClassVar[bool] = False
    """Whether batches may run on several threads at once. Model metrics bring their own threads."""
    uses_model: ClassVar[bool] = False
    """Whether the metric loads a neural model, for which a cluster worker reserves a GPU or memory."""
    marks_spans: ClassVar[bool] = False
    """Whether `get_error_spans` applies: by default, if `analyze_batch` returns objects like `SpanAnalysis`."""
    fits_all_rows: ClassVar[bool] = False
    """Whether `fit` receives the rows of every system, not each segment once."""
    batch_characters: ClassVar[int] = 400_000
    """The approximate size of a batch, which bounds the memory of a run."""

    @property
    def uses_sources(self) -> bool:
        """Whether batches must carry the sources that the corpus has."""
        return self.needs != "references"

    @property
    def uses_references(self) -> bool:
        """Whether the references that the corpus has are read."""
        return self.corpus_info.reference_count != 0

    @property
    def uses_documents(self) -> bool:
        """Whether batches must carry each row's document context, if the corpus has documents."""
        return False

    @property
    def description(self) -> str:
        """One sentence that explains the metric to a reader without technical background."""
        return DESCRIPTIONS.get(self.name.lower(), self.summary)

    @property
    def is_fitted_to_corpus(self) -> bool:
        """Whether `fit` makes a row's statistics depend on other rows, as idf weights do."""
        return False

    @property
    def ranks_systems(self) -> bool:
        """False for a metric of similarity to the source alone, which favors the more literal of two systems."""
        return True

    @property
    def sign(self) -> int:
        """The factor that orients scores so that higher is better: 1 or -1."""
        return 1 if self.higher_is_better else -1

    @property
    def digits(self) -> int:
        """The number of decimals that shows a score to four digits."""
        return 2 if self.scale[1] - self.scale[0] > 10 else 4

    def analyze_batch(self, batch: Batch) -> tuple[Float64Array, list[Any]]:
        """Return the statistics, and for each row an object that explains its score. The default object is None."""
        return self.statistics(batch), [None] * len(batch)

    def get_error_spans(self, analysis: Any) -> Sequence[ErrorSpan]:
        """Return the spans of one object of `analyze_batch`, if `marks_spans` is set."""
        spans: Sequence[ErrorSpan] = analysis.spans
        return spans

    @abstractmethod
    def statistics(self, batch: Batch) -> Float64Array:
        """Return one row of additive statistics per segment, [rows, k]. A row depends on no other row."""

    def score(self, totals: Float64Array) -> Float64Array:
        """Compute scores [...] from summed statistics [..., k].

        The default is the mean over segments, for rows that start with the segment's score and a 1.
        """
        return totals[..., 0] / totals[..., 1]

    def compute_segment_scores(self, statistics: Float64Array) -> Float64Array:
        """Compute the score of each segment on its own."""
        return self.score(statistics)

    @abstractmethod
    def settings(self) -> dict[str, object]:
        """Return every setting that changes the score, for the signature."""

    def details(self, totals: Float64Array) -> dict[str, Any]:
        """Return the components of the score of one row of summed statistics, as plain numbers and lists."""
        return {}

    def build_breakdown(self, totals: Float64Array) -> list[BreakdownRow]:
        """Return the classes into which the metric divides the segments, if any, for a table below the scores."""
        return []

    def notices(self, totals: Float64Array) -> list[str]:
        """Return the notices to emit, given the statistics summed over the whole run."""
        return []

    def get_segment_penalties(self, statistics: Float64Array) -> list[str] | None:
        """Return the reason for each row's penalty, "" for a row without one, or None if no penalty rule is active."""
        return None

    def migrate_settings(self, stored: dict[str, str]) -> dict[str, str]:
        """Update the signature fields that an earlier release stored in a job, where they mean the same statistics."""
        return stored

    def migrate_statistics(self, stored: Float64Array) -> Float64Array:
        """Convert statistics [..., k] that a job holds, perhaps from an earlier release, to the current columns."""
        return stored

    def fit(self, batches: Callable[[], Iterator[Batch]]) -> Self:
        """Return the metric with the parameters that it estimates from the whole corpus, such as idf weights.

        `batches()` iterates over the corpus in chunks, with each segment once however many systems translated it.
        """
        return self

    def pairwise(self, texts: list[str], source: str | None = None) -> Float64Array:
        """Score each of the distinct `texts` (rows) with each as its reference (columns)."""
        count = len(texts)
        hypotheses, references = np.divmod(np.arange(count * count, dtype=np.int32), np.int32(count))
        sources = None
        if source is not None and self.uses_sources:
            texts = texts if source in texts else [*texts, source]
            sources = np.full(count * count, texts.index(source), dtype=np.int32)
        batch = Batch(texts, hypotheses, references[:, None], sources)
        return self.compute_segment_scores(self.statistics(batch)).reshape(count, count)

    @cached_property
    def signature(self) -> str:
        """The settings as one string, in the style of sacreBLEU's signatures."""
        reference_count = self.corpus_info.reference_count
        fields = {
            "nrefs": "var" if reference_count < 0 else reference_count,
            **self.settings(),
            "unicode": self.unicode,
            "version": SIGNATURE_VERSION,
        }
        return "|".join(f"{key}:{format_signature_value(value)}" for key, value in fields.items())


def format_signature_value(value: object) -> str:
    """Format a setting for a signature: a bool is `yes` or `no`."""
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def parse_signature(signature: str) -> dict[str, str]:
    """Split a signature into its fields."""
    return {key: value for key, _, value in (field.partition(":") for field in signature.split("|") if field)}


def combine_signatures(signature_by_lang: Mapping[str, str]) -> str:
    """Return the signature of a macro average. A field that differs lists its value for each language pair."""
    if len(signature_by_lang) == 1 or not any(signature_by_lang.values()):
        return next(iter(signature_by_lang.values()))
    signatures = list(map(parse_signature, signature_by_lang.values()))
    fields = {"average": "macro", "langs": ";".join(signature_by_lang)}
    for key in dict.fromkeys(key for signature in signatures for key in signature):
        values = [signature.get(key, "-") for signature in signatures]
        fields[key] = values[0] if len(set(values)) == 1 else ";".join(values)
    return "|".join(f"{key}:{value}" for key, value in fields.items())


def mean_statistics(scores: NDArray[np.floating[Any]], *further: NDArray[Any]) -> Float64Array:
    """Build rows for the default `Metric.score`: the segment's score, a 1, then the additive columns `further`."""
    rows = np.ones((len(scores), 2 + len(further)))
    rows[:, 0] = scores
    for position, column in enumerate(further, 2):
        rows[:, position] = column
    return rows
