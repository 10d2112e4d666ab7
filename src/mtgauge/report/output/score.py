"""The output of `score`, as a table and as JSON."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mtgauge.report.output.campaign import build_lang_table, find_best_score
from mtgauge.report.output.tables import Number, Table
from mtgauge.scoring.results import CorpusScore, CorpusScores, OutputCounts, Results
from mtgauge.studies.campaign import ScoresBySystem, collect_scores_by_lang


def build_score_table(scores_by_system: ScoresBySystem, use_titles: bool = True) -> Table:
    """Build a table with a row per system, the best scores in bold, and the signatures as notes.

    It has a column per metric or, with several language pairs, a column per pair.
    """
    rows = list(scores_by_system.values())
    header, columns, notes = ["System" if use_titles else "system"], [], []
    for name, corpus_score in rows[0].items():
        metric, values = corpus_score.metric, [scores[name].score for scores in rows]
        best, direction = find_best_score(values, metric.sign), "" if metric.higher_is_better else " (lower is better)"
        header.append(metric.title if use_titles else metric.name)
        columns.append([Number(value, metric.digits, value == best) for value in values])
        notes.append(f"{metric.title}{direction}: {corpus_score.signature}")
    if by_metric := collect_scores_by_lang(scores_by_system):
        table = build_lang_table(by_metric.values(), use_titles=use_titles)
        return replace(table, notes=[*table.notes, *notes])
    return Table(header, list(zip(scores_by_system, *columns, strict=True)), notes=notes)


def build_score_json(results: Results | CorpusScores, notices: Sequence[str]) -> dict[str, Any]:
    """Build the JSON document, with scores at full precision."""
    by_metric, systems = collect_scores_by_lang(results), []
    for system, scores in results.items():
        entries = {name: _build_metric_json(score) for name, score in scores.items()}
        for name, table in by_metric.items():
            entries[name]["mean_rank"] = table.mean_ranks[system]
        systems.append({"name": system, "scores": entries, **build_counts_json(results.output_counts.get(system))})
    by_lang = [_build_lang_json(lang, part, list(results)) for lang, part in results.by_lang.items()]
    return {"systems": systems, **({"by_lang": by_lang} if by_lang else {}), "notices": list(notices)}


def build_counts_json(counts: OutputCounts | None) -> dict[str, Any]:
    """Build the key `counts` of a system, or nothing if its hypotheses were not inspected."""
    return {"counts": {"empty": counts.empty, "off_target": counts.off_target}} if counts else {}


def _build_lang_json(lang: str, part: Results | CorpusScores, systems: list[str]) -> dict[str, Any]:
    return {
        "label": lang,
        "segments": part.segment_count,
        "scores": {system: {name: score.score for name, score in row.items()} for system, row in part.items()},
        "missing_systems": [system for system in systems if system not in part],
        "signatures": part.signatures,
    }


def _build_metric_json(corpus_score: CorpusScore) -> dict[str, Any]:
    return {"score": corpus_score.score, "signature": corpus_score.signature, **corpus_score.details}
