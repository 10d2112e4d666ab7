"""The correlation study: agreement between metrics, by data set, language and script.

It follows "Correlation Analysis of Evaluation Metrics for Machine Translation". Every mean is over the values that are
defined, and a mean of several metrics' correlations first negates the metrics in which lower is better.
"""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import Hypotheses, References, Texts
from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.datasets import Dataset, find_datasets
from mtgauge.errors import InputError, emit_notice, record_notices
from mtgauge.io.atomic import FilePath
from mtgauge.metrics.base import Metric
from mtgauge.metrics.registry import MetricNames, Options
from mtgauge.scoring.diagnostics import emit_output_notices
from mtgauge.scoring.results import Results
from mtgauge.scoring.score_columns import ScoreValues, build_scored_corpus, collect_scores
from mtgauge.stats.correlation import Method, compute_nanmean, correlation_matrices
from mtgauge.studies.datasets import sample_indices
from mtgauge.text.languages import parse_tag_pair
from mtgauge.text.script_matcher import select_script_matcher

type DatasetSources = FilePath | Iterable[FilePath | Dataset] | Mapping[str, Corpus]
type Subset = Sequence[DatasetCorrelations]
GROUPS = {"lexical": ("lexical", "lexical"), "semantic": ("semantic", "semantic"), "between": ("lexical", "semantic")}
"""The two metric families whose correlations each group averages."""


@dataclass(frozen=True)
class DatasetCorrelations:
    """The correlations over all rows of one data set.

    Attributes:
        matrices: One matrix per method, in the order of `CorrelationResult.metrics`; NaN is undefined.
        metrics: The metrics that this data set has.
        results: Its texts and segment scores, or None with `keep_segments=False`.
    """

    name: str
    language: str
    script: str
    row_count: int
    matrices: dict[Method, Float64Array]
    metrics: dict[str, Metric]
    results: Results | None

    @property
    def signatures(self) -> dict[str, str]:
        """The signature of each metric that is not precomputed."""
        return {name: metric.signature for name, metric in self.metrics.items() if metric.signature}


class RedundantPair(NamedTuple):
    """Two metrics that rank segments almost identically, with their mean and minimum |rho| over the data sets."""

    first: str
    second: str
    mean: float
    weakest: float


@dataclass(frozen=True)
class CorrelationResult:
    """The result of `correlate`.

    Attributes:
        metrics: The metrics of all data sets, in the order of the matrices' rows.
        datasets: The correlations within each data set.
        redundant_from: The threshold of `redundant`.
        notices: The notices of the run.
    """

    metrics: dict[str, Metric]
    datasets: list[DatasetCorrelations]
    redundant_from: float
    notices: tuple[str, ...] = ()

    @property
    def titles(self) -> list[str]:
        """The titles of the metrics, in the order of the matrices' rows."""
        return [metric.title for metric in self.metrics.values()]

    def by(self, key: Literal["language", "script"]) -> dict[str, list[DatasetCorrelations]]:
        """Group the data sets by target language or by script."""
        groups: dict[str, list[DatasetCorrelations]] = {}
        for dataset in self.datasets:
            groups.setdefault({"language": dataset.language, "script": dataset.script}[key], []).append(dataset)
        return groups

    def mean(self, method: Method = "pearson", among: Subset | None = None) -> Float64Array:
        """Average the matrices of the data sets `among`, by default all, cell by cell."""
        return compute_nanmean([dataset.matrices[method] for dataset in among or self.datasets], axis=0)

    def group_means(self, method: Method = "pearson", among: Subset | None = None) -> dict[str, float]:
        """Average the correlations among the `lexical` metrics, among the `semantic` ones, and `between` the two."""
        signs = [metric.sign for metric in self.metrics.values()]
        matrix = self.mean(method, among) * np.outer(signs, signs)
        np.fill_diagonal(matrix, np.nan)
        families = np.array([metric.family for metric in self.metrics.values()])
        return {key: float(compute_nanmean(matrix[families == a][:, families == b])) for key, (a, b) in GROUPS.items()}

    @property
    def redundant(self) -> list[RedundantPair]:
        """The pairs whose mean Spearman correlation reaches `redundant_from` in magnitude, the highest first."""
        means = np.abs(self.mean("spearman"))
        minima = np.fmin.reduce([np.abs(dataset.matrices["spearman"]) for dataset in self.datasets])
        pairs = [
            RedundantPair(first, second, float(means[row, column]), float(minima[row, column]))
            for (row, first), (column, second) in itertools.combinations(enumerate(self.metrics), 2)
            if means[row, column] >= self.redundant_from - 1e-12
        ]
        return sorted(pairs, key=lambda pair: -pair.mean)


def correlate(
    hypotheses: Hypotheses | Corpus | None = None,
    references: References | None = None,
    metrics: MetricNames | None = None,
    sources: Texts | None = None,
    lang: str | None = None,
    options: Options | None = None,
    *,
    scores: Mapping[str, ScoreValues] | None = None,
    data: DatasetSources | None = None,
    only: Iterable[str] | None = None,
    lower_is_better: Iterable[str] = (),
    sample: int | None = None,
    seed: int = 0,
    redundant_from: float = 0.95,
    keep_segments: bool = True,
) -> CorrelationResult:
    """Correlate the segment scores of every pair of metrics: Pearson, Kendall and Spearman.

    Args:
        hypotheses: One data set, as for `score`.
        references: As for `score`.
        metrics: The metrics to compute. By default the `lexical` group, unless `only` is set.
        sources: As for `score`.
        lang: As for `score`.
        options: As for `score`.
        scores: Precomputed scores of that data set, by name. They need no `hypotheses`.
        data: Many data sets instead of one: directories, tables or manifests, a mapping from names to corpora, or the
            result of `studies.datasets.both_directions`.
        only: The precomputed scores to use. By default all of them.
        lower_is_better: The precomputed scores in which lower is better.
        sample: The number of random segments to use from each data set. By default all of them.
        seed: The seed of that sample.
        redundant_from: The mean Spearman correlation from which two metrics are redundant.
        keep_segments: Keep the texts and scores, for a report. Otherwise one data set at a time is in memory.

    Returns:
        The correlation matrices of each data set, with methods that average them.

    Raises:
        InputError: If a data set has fewer than 2 metrics or 3 rows, or if a parameter is invalid.
    """
    if not 0 < redundant_from <= 1:
        raise InputError(f"redundant_from (--redundant-from) must be in (0, 1], got {redundant_from}.")
    if data is None:
        data = {"data": build_scored_corpus(hypotheses, references, sources, lang, scores)}
    elif any(argument is not None for argument in (hypotheses, references, sources, scores)):
        raise InputError("data cannot be combined with hypotheses, references, sources or scores.")

    def correlate_corpus(name: str, corpus: Corpus) -> DatasetCorrelations:
        try:
            grid = corpus.grid  # This rejects a repeated row, which would count twice.
            emit_output_notices(corpus, f"{name}: ")
            if sample is not None:
                rows = grid[:, sample_indices(grid.shape[1], sample, seed)]
                corpus = corpus.select_rows(rows[rows >= 0])
            results = collect_scores(corpus, metrics, options, "lexical", only=only, lower_is_better=lower_is_better)
        except InputError as error:
            raise type(error)(f"{name}: {error}") from error
        correlations = _correlate_results(name, results)
        return correlations if keep_segments else replace(correlations, results=None)

    with record_notices() as notices:
        datasets = [
            correlate_corpus(*part) for dataset in _resolve_datasets(data, lang) for part in _split_dataset(dataset)
        ]
    _check_dataset_names([dataset.name for dataset in datasets])
    all_metrics: dict[str, Metric] = {}
    for dataset in datasets:
        all_metrics |= {name: metric for name, metric in dataset.metrics.items() if name not in all_metrics}
    datasets = [_align_matrices(dataset, all_metrics) for dataset in datasets]
    return CorrelationResult(all_metrics, datasets, redundant_from, tuple(notices))


def _split_dataset(dataset: Dataset) -> list[tuple[str, Corpus]]:
    """Read `dataset`, with each of several language pairs as a data set of its own: their scales differ."""
    parts = dataset.read().split_by_lang()
    return [(dataset.name if len(parts) == 1 else f"{dataset.name}.{lang}", part) for lang, part in parts.items()]


def _resolve_datasets(data: DatasetSources, lang: str | None) -> list[Dataset]:
    if isinstance(data, Mapping):
        data = [Dataset(str(name), lambda corpus=corpus: corpus) for name, corpus in data.items()]  # type: ignore[misc]
    datasets = []
    for source in [data] if isinstance(data, str | os.PathLike) else data:
        datasets += [source] if isinstance(source, Dataset) else find_datasets([source], lang)
    if not datasets:
        raise InputError("data contains no data set.")
    _check_dataset_names([dataset.name for dataset in datasets])
    return datasets


def _check_dataset_names(names: list[str]) -> None:
    for name in names:
        if re.search(r"[/\\\x00-\x1f]", name):  # Output files are named after data sets.
            raise InputError(f"The name of a data set cannot contain a slash or a control character, got {name!r}.")
        if names.count(name) > 1:
            raise InputError(f"Two data sets are named {name!r}. Rename one, or name them in a manifest.")


def _correlate_results(name: str, results: Results) -> DatasetCorrelations:
    """Correlate the metrics of one data set. The matrices are in the order of `results.metrics`."""
    corpus, metrics = results.corpus, results.metrics
    if len(metrics) < 2 or len(corpus) < 3:
        raise InputError(f"{name}: correlation needs 2 metrics (-m) and 3 rows, got {len(metrics)} and {len(corpus)}.")
    matrices = correlation_matrices(list(results.segment_scores.values()))
    for metric_name in itertools.compress(metrics, np.isnan(matrices["pearson"].diagonal())):
        emit_notice(f"{name}: {metric_name} is constant or missing, so its correlations are undefined.")
    tag = parse_tag_pair(corpus.lang).target
    language = tag and tag.language
    script = _detect_script(tag and str(tag), next(iter(corpus.references), corpus.hypotheses))
    return DatasetCorrelations(name, language or "unknown", script, len(corpus), matrices, metrics, results)


def _align_matrices(dataset: DatasetCorrelations, metric_names: Iterable[str]) -> DatasetCorrelations:
    """Reorder the matrices by `metric_names`, with NaN for the metrics that only other data sets have."""
    indices = [list(dataset.metrics).index(name) if name in dataset.metrics else -1 for name in metric_names]
    padded = {method: np.pad(matrix, (0, 1), constant_values=np.nan) for method, matrix in dataset.matrices.items()}
    return replace(dataset, matrices={method: matrix[np.ix_(indices, indices)] for method, matrix in padded.items()})


def _detect_script(language: str | None, texts: list[str]) -> str:
    """Return the script of `language`, or that of `texts` if the language is unknown or has several."""
    scripts = select_script_matcher(language).scripts
    if len(scripts) != 1:
        scripts = select_script_matcher(None, texts).scripts or scripts
    return "East Asian" if "Han" in scripts and len(scripts) > 1 else " or ".join(scripts) or "unknown"
