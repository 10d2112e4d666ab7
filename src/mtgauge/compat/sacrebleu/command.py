"""sacreBLEU's command, with its text, JSON and LaTeX output."""

import io
import json
from argparse import Namespace
from contextlib import redirect_stdout
from itertools import product
from typing import Any

from mtgauge.compat.sacrebleu.inputs import Columns, read_references, read_systems, select_subset
from mtgauge.compat.sacrebleu.metrics import METRICS
from mtgauge.compat.sacrebleu.metrics.base import Metric
from mtgauge.compat.sacrebleu.significance import PairedTest, Result
from mtgauge.compat.sacrebleu.utils import args_to_dict
from mtgauge.corpus.test_sets import import_sacrebleu
from mtgauge.errors import InputError
from mtgauge.scoring.results import sum_statistics


def run_command(options: Namespace) -> str:
    """Score the inputs that `options` names, and return the text to print."""
    test = "bs" if options.paired_bs else "ar" if options.paired_ar else None
    references, systems = read_references(options), read_systems(options, bool(test))
    _validate_options(options, test, systems, references)
    selected = select_subset([*systems.values(), *references], options)
    hypotheses = selected[: len(systems)]
    metrics = {name: _build_metric(name, options, selected[len(systems) :]) for name in options.metrics}
    if options.detail and options.format == "json":
        options.format = "text"
    if options.sentence_level:
        [metric] = metrics.values()
        signature = metric.get_signature().format(options.short)
        scores = map(metric.build_score, metric.compute_statistics(hypotheses, None)[0])
        return "\n".join(score.format(options.width, options.score_only, signature) for score in scores)
    ordered_metrics = [metrics[name] for name in (metrics if test else sorted(metrics))]
    if len(systems) > 1:
        return _format_systems(options, test, ordered_metrics, list(systems), hypotheses)
    text = _format_single_system(options, ordered_metrics, hypotheses[0])
    if options.detail:
        text += "\n" + _format_subsets(options, metrics, next(iter(systems.values())), references)
    return text


def _validate_options(options: Namespace, test: str | None, systems: dict[str, list[str]], references: Columns) -> None:
    for (name, lines), stream in product(systems.items(), references):
        if len(lines) != len(stream):
            raise InputError(f"{name} has {len(lines)} lines but the references have {len(stream)}.")
    if options.sentence_level and (len(options.metrics) > 1 or len(systems) > 1 or options.confidence or test):
        raise InputError("--sentence-level requires one metric and one system, and no significance test.")
    if test and len(systems) == 1:
        raise InputError(f"--paired-{test} requires at least two systems after -i, got 1.")
    if options.confidence and len(systems) > 1:
        raise InputError(f"--confidence requires one system, got {len(systems)}. Use --paired-bs for several.")
    for name, minimum in (("paired_bs_n", 1), ("paired_ar_n", 1), ("width", 0)):
        if (value := getattr(options, name)) < minimum:
            raise InputError(f"--{name.replace('_', '-')} must be at least {minimum}, got {value}.")


def _build_metric(name: str, options: Namespace, references: Columns) -> Metric[Any]:
    settings = args_to_dict(options, name, strip_prefix=True)
    if name == "bleu":
        settings |= {"trg_lang": f"{options.langpair}-".split("-")[1], "effective_order": options.sentence_level}
    return METRICS[name.upper()](**settings, references=references)


def _format_single_system(options: Namespace, metrics: list[Metric[Any]], hypotheses: list[str]) -> str:
    as_json = options.format == "json"
    entries = []
    for metric in metrics:
        score = metric.corpus_score(hypotheses, None, options.confidence_n if options.confidence else 1)
        signature = metric.get_signature().format(options.short and not as_json)
        entries.append(score.format(options.width, options.score_only, signature, as_json))
    if as_json and len(entries) > 1:
        return "[\n{}\n]".format(",\n".join(entries))
    column = max(entry.find("=") for entry in entries)
    return "\n".join(" " * (column - entry.find("=")) + entry for entry in entries)


def _format_subsets(options: Namespace, metrics: dict[str, Any], hypotheses: list[str], references: Columns) -> str:
    """Format --detail. The sacrebleu package selects the subsets and formats the scores that `metrics` compute."""
    with redirect_stdout(io.StringIO()) as buffer:
        import_sacrebleu().print_subset_results(metrics, hypotheses, references, options)
    return buffer.getvalue().rstrip("\n")


def _format_systems(
    options: Namespace, test: str | None, metrics: list[Metric[Any]], names: list[str], hypotheses: Columns
) -> str:
    columns: dict[str, list[Any]] = {}
    if test:
        trials = getattr(options, f"paired_{test}_n")
        systems, metric_by_name = list(zip(names, hypotheses, strict=True)), {str(i): m for i, m in enumerate(metrics)}
        signatures, columns = PairedTest(systems, metric_by_name, None, test, trials)()
        del columns["System"]
    else:
        signatures = {}
        for metric in metrics:
            scores = [metric.build_score(sum_statistics(rows)) for rows in metric.compute_statistics(hypotheses, None)]
            columns[scores[0].name] = [score.format(options.width, score_only=True) for score in scores]
            signatures[scores[0].name] = metric.get_signature()
    if options.format == "json":
        records = [
            dict(zip(["system", *columns], row, strict=True)) for row in zip(names, *columns.values(), strict=True)
        ]
        return json.dumps(records, indent=4, default=vars)
    signature_lines = [f" - {name:<10} {signature.format(options.short)}" for name, signature in signatures.items()]
    legend = [f"* p <= 0.05 against the baseline in a two-sided test with {trials} trials.", ""] if test else []
    heading = ["-" * 17, "Metric signatures", "-" * 17]
    return "\n".join([_format_table(options, test, names, columns), "", *legend, *heading, *signature_lines])


def _format_table(options: Namespace, test: str | None, names: list[str], columns: dict[str, list[Any]]) -> str:
    from tabulate import tabulate

    width, latex = options.width, options.format == "latex"

    def format_cell(result: Result | str) -> str:
        if isinstance(result, str):
            return result
        text = f"{result.score:.{width}f}"
        if test == "bs":
            text += f" ({result.mean:.{width}f} ± {result.ci:.{width}f})"
        if (p_value := result.p_value) is not None:
            text += (" " if latex else "\n") + f"(p = {p_value:.4f})" + ("*" if p_value <= 0.05 else "")
        return text

    suffix = " (μ ± 95% CI)" if test == "bs" else ""
    table: str = tabulate(
        {"System": names, **{name + suffix: list(map(format_cell, results)) for name, results in columns.items()}},
        headers="keys",
        tablefmt="latex_booktabs" if latex else "fancy_grid",
        floatfmt=f".{width}f",
        colalign=["right"],
        numalign="center",
        stralign="center",
    )
    return table
