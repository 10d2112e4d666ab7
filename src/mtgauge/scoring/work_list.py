"""Files of segment scores, which with their texts and reasons serve as work lists for post-editors."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mtgauge.arrays import IndexArray
from mtgauge.corpus.corpus import Corpus, SegmentId, group_rows
from mtgauge.corpus.segment_scores import Column, get_segment_format, write_segments
from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import FilePath
from mtgauge.scoring.results import Results
from mtgauge.text.spans import SEVERITIES

if TYPE_CHECKING:
    from mtgauge.checks.runner import CheckRunner, Finding, GlossarySource

type _RowKey = tuple[str | None, str, SegmentId]

# Without `worst`, these rows get a reason for their score.
_LOW_SCORE_SHARE = "10%"
_TRUNCATION_MARK = " [truncated]"


@dataclass(frozen=True)
class SegmentOutput:
    """Which segments and columns go to `path`. `score_files` describes the other fields."""

    path: FilePath | None
    with_text: bool = False
    worst: int | str | None = None
    glossary: GlossarySource | None = None

    def __post_init__(self) -> None:
        if self.path is None and (self.with_text or self.worst is not None):
            raise InputError("with_text (--with-text) and worst (--worst) need a file in segments (--segments).")
        if self.worst is not None:
            count_worst(self.worst, 1)
        if self.glossary is not None:
            if not self.with_text:
                raise InputError(
                    "glossary (--glossary) adds reasons to a work list, and needs with_text (--with-text)."
                )
            _ = self._check_runner  # An unreadable glossary is refused before scoring.

    @cached_property
    def _check_runner(self) -> CheckRunner:
        from mtgauge.checks.runner import CheckRunner

        return CheckRunner(glossary=self.glossary)

    @property
    def needs_whole_corpus(self) -> bool:
        """Whether the file is written at once, and not chunk by chunk in a job that can resume."""
        return self.worst is not None or self.glossary is not None or _is_workbook(self.path)

    def check_row_count(self, row_count: int) -> None:
        """Raise `InputError` if all of `row_count` rows are to be written, and the format cannot hold them."""
        if self.worst is None and _is_workbook(self.path):
            from mtgauge.io.workbook import MAX_ROWS

            if row_count > MAX_ROWS:
                raise InputError(
                    f"A workbook holds {MAX_ROWS:,} rows, but {self.path} would have {row_count:,}. "
                    "Give worst (--worst), or write .csv, .tsv, .jsonl or .parquet."
                )

    def write_results(self, results: Results, path: FilePath | None = None) -> None:
        """Write the rows of `results`, if a file was requested. `path` is for one chunk of that file."""
        if self.path is None:
            return
        # All rows are checked, since languages that are not given are detected from them.
        has_checks = self.with_text and results.corpus.has_hypotheses
        findings = _group_findings(self._check_runner.check_chunk(results.corpus.with_markup()) if has_checks else ())
        if self.worst is not None:
            results = results.select_rows(select_worst_rows(results, self.worst))
        columns: dict[str, Column] = dict(results.segment_columns)
        if self.with_text:
            columns = _list_text_columns(results.corpus)
            columns |= results.segment_scores
            columns["reason"] = _list_reasons(results, findings, "100%" if self.worst is not None else _LOW_SCORE_SHARE)
        _write_columns(path or self.path, results.corpus, columns)


def write_findings(findings: Iterable[Finding], path: FilePath) -> None:
    """Write a work list with one row per segment that has findings, the most severe first.

    Args:
        findings: The findings of `check`.
        path: The output: .tsv, .csv, .jsonl, .parquet or .xlsx.
    """
    groups = sorted(_group_findings(findings).values(), key=lambda group: -SEVERITIES.index(group[0].severity))
    rows = [group[0] for group in groups]
    langs = [row.lang or "" for row in rows]
    corpus = Corpus(
        group_rows([row.system for row in rows]),
        [row.seg_id for row in rows],
        [row.hypothesis for row in rows],
        sources=[row.source for row in rows],
        langs=langs if len(set(langs)) > 1 else None,
    )
    columns = _list_text_columns(corpus)
    columns["severity"] = [row.severity for row in rows]
    columns["reason"] = [_join_reasons(map(_format_finding, group)) for group in groups]
    _write_columns(path, corpus, columns)


def count_worst(worst: int | str, row_count: int) -> int:
    """Return the number of rows that `worst` selects: a count, or a percentage such as `5%`, which is rounded up."""
    match = re.fullmatch(r"(\d+)|(\d*\.?\d+) ?%", str(worst).strip())
    if not match or float(match[2] or 0) > 100 or not float(match[1] or match[2]):
        raise InputError(
            f"worst (--worst) must be a positive count such as 50 or a percentage such as 5%, got {worst!r}."
        )
    return int(match[1]) if match[1] else math.ceil(round(float(match[2]) * row_count / 100, 9))


def select_worst_rows(results: Results, worst: int | str) -> IndexArray:
    """Return the rows with the worst scores on the first metric, for each language pair and system, worst first.

    A translation that equals a reference is last whatever its score, which is 0 for a segment that has only tags.
    """
    (name, metric), *_ = results.metrics.items()
    scores = np.where(_match_references(results.corpus), np.inf, metric.sign * results.segment_scores[name])
    selected = []
    for lang, part in results.corpus.split_by_lang().items():
        for rows in part.systems.values():
            row_indices = results.corpus.rows_by_lang[lang][rows]
            order = np.argsort(scores[row_indices], kind="stable")
            selected.append(row_indices[order[: count_worst(worst, len(order))]])
    return np.concatenate(selected)


def _match_references(corpus: Corpus) -> list[bool]:
    """Return whether each translation is not empty and equals a reference, with its tags."""
    corpus = corpus.with_markup()
    return [bool(text) and text in others for text, *others in zip(corpus.hypotheses, *corpus.references, strict=True)]


def _is_workbook(path: FilePath | None) -> bool:
    return path is not None and get_segment_format(path) == ".xlsx"


def _list_text_columns(corpus: Corpus) -> dict[str, Column]:
    """Return the labels, and the texts with their tags, under the names that `TableFile` reads."""
    corpus = corpus.with_markup()
    langs = corpus.langs if len(corpus.rows_by_lang) > 1 else None
    columns = {"lang": langs, "doc": corpus.documents, "domain": corpus.domains, "src": corpus.sources}
    columns |= {"mt": corpus.hypotheses} if corpus.has_hypotheses else {}
    columns |= {f"ref{index}" if index > 1 else "ref": texts for index, texts in enumerate(corpus.references, 1)}
    return {name: texts for name, texts in columns.items() if texts is not None}


def _group_findings(findings: Iterable[Finding]) -> dict[_RowKey, list[Finding]]:
    """Return the findings of each row, the most severe first."""
    groups: dict[_RowKey, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.lang, finding.system, finding.seg_id), []).append(finding)
    for group in groups.values():
        group.sort(key=lambda finding: -SEVERITIES.index(finding.severity))
    return groups


def _format_finding(finding: Finding) -> str:
    return f"{finding.severity.capitalize()}: {finding.message}"


def _join_reasons(reasons: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(reasons))


def _list_reasons(results: Results, findings: dict[_RowKey, list[Finding]], low_score_share: str) -> list[str]:
    """Say what to look at in each row: its findings and penalties, or else that its score is among the worst."""
    corpus, (name, metric) = results.corpus, next(iter(results.metrics.items()))
    keys = zip(corpus.row_langs, corpus.system_names, corpus.seg_ids, strict=True)
    reasons = [list(map(_format_finding, findings.get(key, ()))) for key in keys]
    for penalties in results.segment_penalties.values():
        for row_reasons, penalty in zip(reasons, penalties, strict=True):
            row_reasons += [f"Penalty: {penalty}."] if penalty else []
    matches, counterpart = _match_references(corpus), "reference" if corpus.references else "source"
    for row in select_worst_rows(results, low_score_share).tolist():
        if not reasons[row] and not matches[row] and not math.isnan(score := results.segment_scores[name][row]):
            reasons[row].append(
                f"Among the worst scores ({metric.title} {score:.{metric.digits}f}). "
                f"Compare its meaning and wording with the {counterpart}."
            )
    return list(map(_join_reasons, reasons))


def _write_columns(path: FilePath, corpus: Corpus, columns: dict[str, Column]) -> None:
    if _is_workbook(path):
        columns = {
            name: _truncate_cells(column, name, corpus) if isinstance(column, list) else column
            for name, column in columns.items()
        }
    write_segments(path, corpus, columns)


def _truncate_cells(texts: list[str], name: str, corpus: Corpus) -> list[str]:
    """Cut texts to the length that a workbook's cell holds, which is measured in UTF-16 code units."""
    from mtgauge.io.workbook import MAX_CELL_CHARACTERS

    texts, rows = list(texts), []
    for row, text in enumerate(texts):
        if 2 * len(text) > MAX_CELL_CHARACTERS and len(data := text.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
            prefix = data[: 2 * (MAX_CELL_CHARACTERS - len(_TRUNCATION_MARK))]
            texts[row] = prefix.decode("utf-16-le", "ignore") + _TRUNCATION_MARK
            rows.append(row)
    if rows:
        emit_notice(
            f"Texts of the column {name!r} that exceed the {MAX_CELL_CHARACTERS:,} characters of a workbook's cell are "
            f"cut and marked{_TRUNCATION_MARK}: {len(rows)} in all, first in segment {corpus.seg_ids[rows[0]]!r}. "
            "The other formats keep them whole."
        )
    return texts
