"""The result of `train` as tables and as JSON."""

from typing import Any

from mtgauge.report.output.tables import Number, Table
from mtgauge.training.results import TrainingResult


def build_training_tables(result: TrainingResult) -> list[Table]:
    """Build tables of what was learned, then of the agreement with human scores."""
    tables = []
    if result.importance:
        rows = [(name, Number(value, 3)) for name, value in sorted(result.importance.items(), key=lambda kv: -kv[1])]
        tables.append(Table(["category", "importance"], rows, "Fraction of the total loss"))
    if result.heads:
        rows = [(name, Number(score, 3)) for name, score in result.heads.items()]
        tables.append(Table(["head", "score"], rows, "Auxiliary heads on validation data"))
    notes = [f"Score with -m {result.metric} -o {result.metric}.weights={result.path}"]
    if result.history:
        best_epoch = result.history.index(max(result.history))
        note = f"Saved epoch {best_epoch} of {len(result.history) - 1}, which had the highest agreement."
        notes.insert(0, note if best_epoch else "Saved the initial weights: no epoch had a higher agreement.")
    agreements = [(*row[:3], Number(row.before, 3), Number(row.after, 3)) for row in result.validation]
    header = ["table", "sources", "measure", "before", "after"]
    return [*tables, Table(header, agreements, "Agreement with human scores on the validation sources", notes)]


def build_training_json(result: TrainingResult) -> dict[str, Any]:
    """Build the JSON document of `mtgauge train`."""
    validation = [
        {"table": r.table, "sources": r.source_count, "measure": r.measure, "after": r.after, "before": r.before}
        for r in result.validation
    ]
    document = {"metric": result.metric, "path": str(result.path), "validation": validation}
    return document | {"importance": result.importance, "heads": result.heads, "history": result.history}
