"""`score` for texts in memory, and `score_files` for files of any size."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, overload

from mtgauge.corpus.converters import Hypotheses, References, Texts, as_corpus
from mtgauge.corpus.corpus import DEFAULT_SYSTEM, Corpus
from mtgauge.corpus.segment_scores import SEGMENT_SUFFIXES
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath
from mtgauge.io.output_guard import Output, guard_outputs
from mtgauge.metrics.registry import DEFAULT_METRICS, MetricNames, Options, get_metric_class, parse_metric_names
from mtgauge.scoring.engine import Engine, score_corpus
from mtgauge.scoring.executors import Executor, execute_locally
from mtgauge.scoring.results import CorpusScores, Results, Score
from mtgauge.scoring.work_list import SegmentOutput

if TYPE_CHECKING:
    from mtgauge.checks.runner import GlossarySource
    from mtgauge.corpus.formats.table import TableFile
    from mtgauge.corpus.formats.text import TextFiles


@overload
def score(  # type: ignore[overload-overlap]
    hypotheses: Mapping[str, Texts] | Corpus,
    references: References | None = ...,
    metrics: MetricNames = ...,
    sources: Texts | None = ...,
    lang: str | Iterable[str] | None = ...,
    options: Options | None = ...,
    *,
    resegment: bool = ...,
) -> Results: ...
@overload
def score(
    hypotheses: Texts,
    references: References | None = ...,
    metrics: MetricNames = ...,
    sources: Texts | None = ...,
    lang: str | Iterable[str] | None = ...,
    options: Options | None = ...,
    *,
    resegment: bool = ...,
) -> dict[str, Score]: ...
def score(
    hypotheses: Hypotheses | Corpus,
    references: References | None = None,
    metrics: MetricNames = DEFAULT_METRICS,
    sources: Texts | None = None,
    lang: str | Iterable[str] | None = None,
    options: Options | None = None,
    *,
    resegment: bool = False,
) -> Results | dict[str, Score]:
    """Score translations.

    Args:
        hypotheses: One system's translations (a list, a NumPy array, a pandas or Polars column, or one string),
            a mapping from system names to such columns, or a `Corpus`.
        references: `references[i]` belongs to `hypotheses[i]`: a string, or a list of strings.
        metrics: Names of metrics or groups.
        sources: The texts that were translated, for the metrics that use them.
        lang: A pair such as `en-de`, or the target language; or a list with the pair of each segment. Without it, the
            script of the references is used.
        options: Metric options, such as `{"bleu.tokenize": "intl"}`.
        resegment: Split each system's text anew, to match the first references. Its column may have any length.

    Returns:
        For one system, its scores by metric: `result["bleu"].score`. For a mapping or a `Corpus`, the scores of each
        system: `result["a"]["bleu"].score`.

    Raises:
        InputError: The columns differ in length, a metric or option is unknown, or a metric lacks an input.
    """
    corpus = as_corpus(hypotheses, references, sources, lang=lang, resegment=resegment)
    results = score_corpus(corpus, metrics, options)
    return results if isinstance(hypotheses, Mapping | Corpus) else results[DEFAULT_SYSTEM]


def score_files(
    files: "TextFiles | TableFile",
    metrics: MetricNames = DEFAULT_METRICS,
    options: Options | None = None,
    *,
    segments: FilePath | None = None,
    checkpoint: FilePath | None = None,
    restart: bool = False,
    ray: str | None = None,
    with_text: bool = False,
    worst: int | str | None = None,
    glossary: "GlossarySource | None" = None,
) -> CorpusScores:
    """Score files in bounded memory, and resume an interrupted job. The files are read twice.

    Args:
        files: The input.
        metrics: Names of metrics or groups.
        options: Metric options, such as `{"bleu.tokenize": "intl"}`.
        segments: The output file for the segment scores: .tsv, .csv, .jsonl, .parquet or .xlsx.
        checkpoint: The directory that holds finished chunks until the job ends; by default `segments` + ".job".
        restart: Discard the unfinished job in that directory.
        ray: "local" for a Ray instance on this machine, or the address of a cluster.
        with_text: Add the texts to `segments`, and a column `reason` with each row's penalties and check findings.
        worst: Write only each system's worst segments on the first metric: a count, or a percentage such as "5%".
            With this, `glossary` or .xlsx, the corpus is held in memory and the job cannot resume.
        glossary: The terms whose violations `with_text` adds to the reasons, as in `check`.

    Returns:
        The corpus scores by system and metric: `result["a"]["bleu"].score`.

    Raises:
        InputError: An input cannot be read, `segments` cannot be written, or `checkpoint` holds another job.
    """
    metrics = parse_metric_names(metrics)
    for name in metrics:  # Reject an unknown name before the files are read.
        get_metric_class(name)
    input_paths = [file.raw_path for file in files.files]
    with guard_outputs([Output("segments (--segments)", segments, SEGMENT_SUFFIXES)], input_paths):
        output = SegmentOutput(segments, with_text, worst, glossary)
        if checkpoint and output.needs_whole_corpus:
            raise InputError(
                "A job with worst (--worst), glossary (--glossary) or an .xlsx file cannot resume; "
                "omit checkpoint (--checkpoint)."
            )
        engine = Engine(files.read() if output.needs_whole_corpus else files.iter_chunks, metrics, options)
        output.check_row_count(engine.row_count)
        is_long_job = engine.chunk_count > 1 or not all(metric.threaded for metric in engine.metrics.values())
        if checkpoint or (segments and is_long_job and not output.needs_whole_corpus):
            from mtgauge.scoring.checkpoints import JobCheckpoint

            job = JobCheckpoint(checkpoint or f"{segments}.job", output)
            with job.open_job(files.files, [files.layout, files.lang], engine, restart), open_executor(ray) as executor:
                job.score_chunks(engine, executor)
            engine.emit_notices()
        else:
            with open_executor(ray) as executor:
                for results in engine.iter_results(executor):
                    output.write_results(results)
    return engine.build_corpus_scores()


def open_executor(ray: str | None) -> AbstractContextManager[Executor]:
    """Return the local executor or, given "local" or the address of a cluster, Ray's."""
    if ray is None:
        return nullcontext(execute_locally)
    from mtgauge.scoring.ray_executor import open_ray_executor

    return open_ray_executor(ray)
