"""The result of `meta` as a table and as JSON."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mtgauge.report.output.tables import Cell, Number, Table
from mtgauge.studies.meta import MetaEvaluation
from mtgauge.studies.verdicts.meta import build_meta_verdict, format_measure_name
from mtgauge.text.formatting import format_count, format_list

_DEFAULT_HEADINGS = {
    "official_average": "official average",
    "seg_acc_eq": "acc_eq",
    "seg_pearson": "Pearson",
    "seg_spearman": "Spearman",
    "seg_kendall": "Kendall",
    "seg_kendall_by_item": "by item",
    "seg_kendall_by_system": "by system",
    "sys_pearson": "sys Pearson",
    "sys_accuracy": "sys accuracy",
    "sys_accuracy_pooled": "pooled accuracy",
    "sys_spa": "SPA",
    "span_precision": "span precision",
    "span_recall": "span recall",
    "span_f1": "span F1",
}
_SIZE_NOUNS = {"systems": "system", "segments": "segment", "translations": "rated translation"}


def build_measure_table(result: MetaEvaluation, headings: Mapping[str, str], use_titles: bool = True) -> Table:
    """Build a table with one row per metric, the best first, and one column per measure in `headings`."""
    all_values = result.metrics.values()
    maxima = {key: np.fmax.reduce([values.get(key, math.nan) for values in all_values]) for key in headings}
    rows: list[list[Cell]] = []
    for name, values in result.metrics.items():
        rank_cells = [Number(result.ranks.get(name), 0)] if result.ranks else []
        value_cells = [Number(values.get(key), 3, bool(values.get(key) == maxima[key])) for key in headings]
        rows.append([result.results.metrics[name].title if use_titles else name, *rank_cells, *value_cells])
    return Table(["Metric" if use_titles else "metric", *(["rank"] if result.ranks else []), *headings.values()], rows)


def select_headings(result: MetaEvaluation) -> dict[str, str]:
    """Return the headings of the ranking measure and the default ones, except those undefined for every metric."""
    headings, rows = {result.ranking.measure: result.ranking.measure} | _DEFAULT_HEADINGS, result.metrics.values()
    return {key: text for key, text in headings.items() if not all(math.isnan(row.get(key, math.nan)) for row in rows)}


def build_pair_table(result: MetaEvaluation) -> Table:
    """Build a table of metrics by language pair, with the measure that ranks each pair, and the mean rank."""
    parts = list(result.by_lang.values())
    measure = parts[0].ranking.measure
    maxima = [np.fmax.reduce([values[measure] for values in part.metrics.values()]) for part in parts]
    rows: list[list[Cell]] = []
    for name, values in result.metrics.items():
        cells = []
        for part, maximum in zip(parts, maxima, strict=True):
            value = part.metrics.get(name, {}).get(measure, math.nan)
            suffix = f" ({part.ranks[name]})" if name in part.ranks else ""
            cells.append(Number(value, 3, bool(value == maximum), suffix))
        title = result.results.metrics[name].title
        rows.append([title, *cells, Number(values[measure], 3), Number(values["mean_rank"], 2)])
    title = f"{format_measure_name(measure)} by language pair{' (rank)' if result.ranks else ''}"
    return Table(["Metric", *result.by_lang, "average", "mean rank"], rows, title)


def build_meta_tables(result: MetaEvaluation, output_format: str) -> list[Table]:
    """Build what `mtgauge meta` prints: every measure in TSV, and otherwise the default ones with the verdict."""
    if output_format == "tsv":
        return [_build_tsv_table(result)]
    notes = [*describe_method(result), *(f"{title}: {signature}" for title, signature in list_signatures(result))]
    notes += ["", *build_meta_verdict(result)] if output_format == "table" else build_meta_verdict(result)
    table = replace(build_measure_table(result, select_headings(result)), notes=notes)
    return [build_pair_table(result), table] if result.by_lang else [table]


def _build_tsv_table(result: MetaEvaluation) -> Table:
    """Build a table of every measure. With several pairs, each has its rows, and the averages have no `lang`."""
    parts = {"": result, **result.by_lang}
    headings = {key: key for part in parts.values() for key in part.metrics[result.control]}
    tables = {lang: build_measure_table(part, headings, use_titles=False) for lang, part in parts.items()}
    if not result.by_lang:
        return tables[""]
    return Table(["lang", *tables[""].header], [[lang, *row] for lang, table in tables.items() for row in table.rows])


def list_signatures(result: MetaEvaluation) -> list[tuple[str, str]]:
    """Return the title and signature of each metric that is not precomputed."""
    results = result.results
    return [(results.metrics[name].title, signature) for name, signature in results.signatures.items() if signature]


def format_sizes(result: MetaEvaluation) -> list[str]:
    """Format the numbers of systems, segments and rated translations."""
    return [format_count(count, _SIZE_NOUNS[key]) for key, count in result.sizes.items()]


def describe_method(result: MetaEvaluation) -> list[str]:
    """Describe the data, the measures and the significance test."""
    ranking = result.ranking
    is_stored = any(part.system_level for part in (result, *result.by_lang.values()))
    sentences = [
        f"{format_list(format_sizes(result))}. A system's score is its mean"
        f"{', or for sys Pearson and accuracy the one that the test set stores' if is_stored else ''}.",
        "Pearson, Spearman and Kendall pool all translations; by item and by system are mean Kendall within each.",
    ]
    if result.by_lang:
        sentences.append(f"Measures are computed within each of {len(result.by_lang)} language pairs, and averaged.")
    if result.ranks:
        test = f"{ranking.test.upper()}, up to {ranking.trials:,} trials, seed {ranking.seed}"
        sentences.append(
            f"Metrics of one rank do not differ significantly in {format_measure_name(ranking.measure)} "
            f"({'Williams' if ranking.test == 'williams' else test}, two-sided, p <= {ranking.alpha:g})."
        )
    return sentences


def build_meta_json(result: MetaEvaluation) -> dict[str, Any]:
    """Build the JSON document of `mtgauge meta`."""
    signatures, ranking = result.results.signatures, result.ranking
    by_lang = result.by_lang.items()
    test_settings = {"test": ranking.test, "trials": ranking.trials, "alpha": ranking.alpha, "seed": ranking.seed}
    return {
        "metrics": {
            name: {**values, "rank": result.ranks.get(name), "signature": signatures[name] or None}
            for name, values in result.metrics.items()
        },
        "control": result.control,
        "tests": [{"better": test.better, "worse": test.worse, "p_value": test.p_value} for test in result.pair_tests],
        "method": {"measure": ranking.measure, **test_settings, **result.sizes},
        "verdict": build_meta_verdict(result),
        **({"by_lang": [{"lang": lang, **build_meta_json(part)} for lang, part in by_lang]} if by_lang else {}),
    }
