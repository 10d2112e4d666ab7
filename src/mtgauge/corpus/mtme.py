"""Reader for one test set in the directory layout of mt-metrics-eval."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.converters import as_corpus
from mtgauge.corpus.corpus import Corpus, concatenate_corpora
from mtgauge.corpus.exclusions import Exclusions
from mtgauge.corpus.formats.cells import parse_spans
from mtgauge.corpus.mtme_tasks import OfficialAverage, OfficialTask, find_official_task
from mtgauge.errors import InputError, emit_notice, format_suggestion
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import read_lines
from mtgauge.text.spans import SEVERITIES, ErrorSpan

type SystemScores = Mapping[str, Mapping[str, float]]
"""Stored system-level scores, by column or `human`, and then by system."""

_TEXT_SUFFIXES = (".txt", ".jsonl")


@dataclass(frozen=True, eq=False)
class MtmeCorpus(Corpus):
    """A corpus with what a test set of mt-metrics-eval stores besides its rows.

    Attributes:
        system_scores: The stored system-level scores of each language pair.
        official_average: The average by which that year's task ranked metrics, if it has one.
    """

    system_scores: Mapping[str | None, SystemScores] = field(default_factory=dict)
    official_average: OfficialAverage | None = None


def read_mtme(
    folder: FilePath, lang: str | Sequence[str] | None, *, human: str | None = None, reference: str | None = None
) -> MtmeCorpus:
    """Read a test set in the layout of mt-metrics-eval, with the official settings for its directory's name.

    Args:
        folder: The directory of one test set, such as `mt-metrics-eval-v2/wmt22`.
        lang: One language pair, or several as a list or separated by commas. None selects the only pair, or those of
            the official ranking.
        human: The name of the human scores. By default the standard ones; in an unknown test set, `mqm` or the only
            ones there are.
        reference: The name of the reference. By default the standard one; in an unknown test set, the one that most
            of the stored metrics used.

    Returns:
        A corpus of the systems that have human scores, without outliers, and without human translations unless the
        official task ranks them. Its `columns` are the metrics that used `reference` or no reference, named after
        their files; with several pairs, without the name of the reference.

    Raises:
        InputError: A file is missing or malformed, or `lang`, `human` or `reference` is unknown or ambiguous.
    """
    root = Path(folder)
    source_paths = _find_files(root / "sources", "", *_TEXT_SUFFIXES)
    if not source_paths:
        raise InputError(f"{root} has no sources/SRC-TGT.txt. Give a test set directory, as mt-metrics-eval-v2/wmt22.")
    task = find_official_task(root.absolute().name) or find_official_task(root.resolve().name)
    requested = lang.split(",") if isinstance(lang, str) else lang
    requested = requested or [pair for pair in (task.langs if task else ()) if pair in source_paths] or [""]
    noun = f"language pair in {root}"
    pairs = dict.fromkeys(_select_name(source_paths, pair.strip(), None, noun, "lang (--lang)") for pair in requested)
    parts, system_scores = [], {}
    for pair in pairs:
        reader = _PairReader(root, pair, task, human, reference, keeps_suffix=len(pairs) == 1)
        parts.append(reader.read_corpus(source_paths[pair]))
        system_scores[parts[-1].lang] = reader.read_system_scores()
    corpus = concatenate_corpora(parts)
    columns = {column.name: getattr(corpus, column.name) for column in fields(Corpus)}
    return MtmeCorpus(**columns, system_scores=system_scores, official_average=task.average if task else None)


class _PairReader:
    """Selects and reads the files of one language pair."""

    def __init__(
        self,
        root: Path,
        pair: str,
        task: OfficialTask | None,
        human: str | None,
        reference: str | None,
        keeps_suffix: bool,
    ) -> None:
        self._root, self._pair, self._task = root, pair, task or OfficialTask()
        self._human_paths = _find_files(root / "human-scores", f"{pair}.", ".seg.score")
        noun = f"segment-level human scores for {pair}"
        self._gold = _select_name(self._human_paths, human, self._task.get_gold(pair), noun, "human (--mtme-human)")
        self._reference_paths = _find_files(root / "references", f"{pair}.", *_TEXT_SUFFIXES)
        metric_paths = _find_files(root / "metric-scores" / pair, "", ".seg.score")
        use_counts = Counter(name.rpartition("-")[2] for name in metric_paths)
        default = task and task.references.get(pair, task.reference)
        if default not in self._reference_paths:
            default = max(self._reference_paths, key=use_counts.__getitem__, default=None)
        noun, option = f"reference for {pair}", "reference (--mtme-ref)"
        self._reference = default and _select_name(self._reference_paths, reference, default, noun, option)
        self._keeps_suffix = keeps_suffix
        if len(self._reference_paths) > 1 or len(self._human_paths) > 1:
            emit_notice(
                f"{pair}: using human={self._gold!r} (--mtme-human) and reference={self._reference!r} (--mtme-ref)."
                + ("" if task else f" The name {root.name!r} is not that of a known test set, such as wmt23.")
            )

    def read_corpus(self, source_path: Path) -> Corpus:
        """Read the texts, the segment-level scores and the raters' spans."""
        sources = _read_texts(source_path, "source")
        count = len(sources)
        ratings = _read_scores(self._human_paths[self._gold], count)
        systems = self._select_systems([name for name, scores in ratings.items() if not np.isnan(scores).all()])
        output_directory = self._root / "system-outputs" / self._pair
        output_paths = _find_files(output_directory, "", *_TEXT_SUFFIXES)
        hypotheses = {
            name: _read_texts(output_paths.get(name, output_directory / f"{name}.txt"), "hypothesis", count)
            for name in systems
        }
        references = _read_texts(self._reference_paths[self._reference], "target", count) if self._reference else None

        def to_column(scores_by_system: Mapping[str, Float64Array]) -> Float64Array:
            return np.concatenate([scores_by_system.get(name, np.full(count, np.nan)) for name in systems])

        columns = {name: to_column({}) for name in self._find_metric_files("sys")}
        columns |= {name: to_column(_read_scores(path, count)) for name, path in self._find_metric_files("seg").items()}
        corpus = as_corpus(hypotheses, references, sources, lang=self._pair)
        corpus = replace(corpus, human=to_column(ratings), columns=columns, spans=self._read_spans(systems, count))
        labels_path = self._root / "documents" / f"{self._pair}.docs"
        if labels_path.exists():
            labels = [line.split() or [""] for line in _read_texts(labels_path, "", count)] * len(systems)
            corpus = replace(corpus, domains=[words[0] for words in labels], documents=[words[-1] for words in labels])
        (corpus,) = Exclusions().filter_chunks([corpus])
        return corpus

    def read_system_scores(self) -> SystemScores:
        """Read the system-level files, of the metrics and of the human scores."""
        paths = self._find_metric_files("sys")
        gold = (self._task.system_gold if self._gold == self._task.gold else None) or self._gold
        if (human_path := self._root / "human-scores" / f"{self._pair}.{gold}.sys.score").exists():
            paths["human"] = human_path
        return {
            name: {system: float(scores[0]) for system, scores in _read_scores(path, 1).items()}
            for name, path in paths.items()
        }

    def _select_systems(self, rated_systems: Sequence[str]) -> list[str]:
        if outliers := [name for name in rated_systems if name in self._task.outliers.get(self._pair, ())]:
            emit_notice(f"{self._pair}: the official task leaves out the outliers {', '.join(outliers)}.")
        humans = [self._reference] if self._pair in self._task.human_systems else self._reference_paths
        if systems := [name for name in rated_systems if name not in outliers and name not in humans]:
            return systems
        raise InputError(f"{self._human_paths[self._gold]} holds no score for any system.")

    def _find_metric_files(self, level: str) -> dict[str, Path]:
        """Return the files of the metrics that used the selected reference or none, by column name."""
        suffixes = {self._reference, "src", *(["all"] if len(self._reference_paths) == 1 else [])}
        paths = {}
        for name, path in _find_files(self._root / "metric-scores" / self._pair, "", f".{level}.score").items():
            base_name, _, suffix = name.rpartition("-")
            if suffix in suffixes:
                paths[name if self._keeps_suffix or suffix == "src" else base_name] = path
        return paths

    def _read_spans(self, systems: Sequence[str], segment_count: int) -> list[list[ErrorSpan] | None] | None:
        """Read the `.rating` files of the selected human scores. The spans of several raters are united."""
        paths = _find_files(self._root / "human-scores", f"{self._pair}.", ".seg.rating")
        paths = {name: path for name, path in paths.items() if name.partition(".")[0] == self._gold}
        if not paths:
            return None
        rows: list[list[ErrorSpan] | None] = [None] * (len(systems) * segment_count)
        merged_path = paths.get(f"{self._gold}.merged")
        for path in [merged_path] if merged_path else paths.values():
            ratings = _read_ratings(path, segment_count)
            spans_by_row = (spans for name in systems for spans in ratings.get(name, [None] * segment_count))
            for index, spans in enumerate(spans_by_row):
                if spans is not None:
                    rows[index] = [*(rows[index] or ()), *spans]
        return rows


def _find_files(directory: Path, prefix: str, *suffixes: str) -> dict[str, Path]:
    """Return the non-hidden files with `prefix` and one of `suffixes`, keyed by the rest of their name."""
    return {
        path.name.removeprefix(prefix).removesuffix(suffix): path
        for suffix in reversed(suffixes)
        for path in sorted(directory.glob(f"[!.]*{suffix}"))
        if path.name.startswith(prefix)
    }


def _select_name(choices: Collection[str], requested: str | None, default: str | None, noun: str, option: str) -> str:
    name = requested or (next(iter(choices)) if len(choices) == 1 else default)
    if name is not None and name in choices:
        return name
    if not choices:
        raise InputError(f"Found no {noun}.")
    hint = format_suggestion(requested or "", choices)
    raise InputError(f"{option} must name the {noun}, got {requested or None!r}. {hint}")


def _read_texts(path: Path, key: str, segment_count: int | None = None) -> list[str]:
    """Read one text per line: the line itself, or the field `key` of a JSON object."""
    texts = read_lines(path)
    if path.suffix == ".jsonl":
        try:
            texts = [json.loads(line)[key] or "" for line in texts if line.strip()]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: expected a JSON object with {key!r} on each line ({error}).") from None
    if segment_count not in (None, len(texts)):
        raise InputError(f"{path} has {len(texts)} lines, but there are {segment_count} segments.")
    return texts


def _read_scores(path: Path, count: int) -> dict[str, Float64Array]:
    """Read lines of a system name and a score or `None`, in segment order."""
    scores: dict[str, list[float]] = {}
    for number, line in enumerate(read_lines(path), 1):
        try:
            system, score = line.rsplit(None, 1)
            scores.setdefault(system, []).append(np.nan if score == "None" else float(score))
        except ValueError:
            if line.strip():
                raise InputError(f"{path}, line {number}: expected a system and a score, not {line[:80]!r}.") from None
    _check_counts(path, scores, count, "scores")
    return {system: np.array(values) for system, values in scores.items()}


def _read_ratings(path: Path, count: int) -> dict[str, list[list[ErrorSpan] | None]]:
    """Read lines of a system name, a JSON object with `errors` or `None`, and optionally a rater."""
    ratings: dict[str, list[list[ErrorSpan] | None]] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            system, rating, *_ = line.split("\t")
            errors = None if rating == "None" else json.loads(rating)["errors"]
            records = errors and [
                error | {"side": "src" if error.get("is_source_error") else "mt"}
                for error in errors
                if str(error.get("severity")).lower() in SEVERITIES and error["start"] >= 0
            ]
        except ValueError, KeyError, TypeError, AttributeError:
            raise InputError(f"{path}, line {number}: expected a system and a rating, not {line[:80]!r}.") from None
        ratings.setdefault(system, []).extend(parse_spans([records], partial(_format_line, path, number)))
    _check_counts(path, ratings, count, "ratings")
    return ratings


def _format_line(path: Path, number: int, _index: int) -> str:
    return f"{path}, line {number}"


def _check_counts(path: Path, values_by_system: Mapping[str, Sequence[object]], count: int, noun: str) -> None:
    for system, values in values_by_system.items():
        if len(values) != count:
            raise InputError(f"{path} has {len(values)} {noun} for {system!r}, but expected {count}.")
