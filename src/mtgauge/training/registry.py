"""The function `train`, which reads the tables and dispatches to each metric's training."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from mtgauge.corpus.corpus import Corpus
from mtgauge.corpus.datasets import ColumnRenames, find_datasets
from mtgauge.corpus.directories import TABLE_SUFFIX
from mtgauge.corpus.validation import select_rated_rows
from mtgauge.errors import InputError, format_suggestion, import_optional
from mtgauge.io.atomic import FilePath
from mtgauge.io.output_guard import Output, guard_outputs
from mtgauge.scoring.diagnostics import emit_output_notices
from mtgauge.training.results import TrainingResult

type Tables = FilePath | Corpus | Iterable[FilePath] | Mapping[str, Corpus]

_EXTRAS = {"bivert": "bivert", "context": "neural"}


def train(
    metric: str,
    tables: Tables,
    output: FilePath,
    *,
    lang: str | None = None,
    columns: Mapping[str, str] | ColumnRenames = (),
    sheet: str | None = None,
    encoding: str | None = None,
    lower_is_better: bool = False,
    validation: float = 0.2,
    seed: int = 0,
    **settings: Any,
) -> TrainingResult:
    """Fit `bivert` or `context` to human scores, and save the weights.

    Args:
        metric: `bivert` or `context`.
        tables: Tables with a column `human`, or corpora by name. Each may have its own scale and language pair.
        output: The file to write the weights to. `context` saves its progress in the directory `OUTPUT.work`.
        lang: The language pair. By default, a file name such as `news.en-de.csv` gives the pair of its table.
        columns: Column renames, as for `TableFile`.
        sheet: The sheet of a workbook, as for `TableFile`.
        encoding: The encoding of the tables; by default UTF-8.
        lower_is_better: Whether the human scores count errors.
        validation: The fraction of the source texts that is held out for validation.
        seed: The seed of the validation split and of training.
        **settings: For `bivert`: `method` and `options`. For `context`: `start`, `epochs`, `model`, `layer`, `parts`,
            `parallel`, `treebanks`, `emotions` and `device`. Each means the same as the command's flag.

    Returns:
        The path of the weights, and the agreement with human scores before and after training.

    Raises:
        InputError: If a setting is unknown or invalid, a table cannot be read or has too few rated sources, or
            `output` is an input, or an existing file that holds no weights.
    """
    if metric not in _EXTRAS:
        raise InputError(f"Cannot train metric={metric!r}. {format_suggestion(metric, _EXTRAS)}")
    if not 0 < validation < 1:
        raise InputError(f"validation must be in (0, 1), got {validation}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"seed must be in [0, 2**32), got {seed}.")
    import_optional("torch", _EXTRAS[metric], f"Training {metric}")
    start = settings.get("start")
    with guard_outputs([Output("output (--output)", output)], [None if start in ("shipped", "new") else start]):
        corpora: dict[str, Corpus] = {}
        named_tables = _read_tables(tables, lang, columns, sheet=sheet, encoding=encoding)
        _check_existing_output(Path(output))
        for name, corpus in named_tables.items():
            corpus = select_rated_rows(corpus)
            emit_output_notices(corpus, f"{name}: ")
            assert corpus.human is not None
            human_scores = -corpus.human if lower_is_better else corpus.human
            parts = replace(corpus, human=human_scores, lang=lang or corpus.lang).split_by_lang()
            corpora |= {f"{name} ({pair})" if len(parts) > 1 else name: part for pair, part in parts.items()}
        if metric == "bivert":
            from mtgauge.training.bivert import BiVertTrainingConfig, train_bivert

            return train_bivert(corpora, Path(output), validation, seed, _build_config(BiVertTrainingConfig, settings))
        from mtgauge.training.context.config import ContextTrainingConfig
        from mtgauge.training.context.pipeline import train_context

        return train_context(corpora, Path(output), validation, seed, _build_config(ContextTrainingConfig, settings))


def _check_existing_output(path: Path) -> None:
    """Raise `InputError` if `path` holds other data than weights, as after `--output *.csv`."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        head = file.read(9)
    # BiVert's weights are a JSON object, and a safetensors file has one after an 8-byte length.
    if head and (b"{" not in (head[:1], head[8:]) or TABLE_SUFFIX.search(path.name)):
        raise InputError(f"Cannot write output (--output) to {path}: the file exists, and holds no weights.")


def _read_tables(
    tables: Tables, lang: str | None, columns: Mapping[str, str] | ColumnRenames, **options: Any
) -> Mapping[str, Corpus]:
    if isinstance(tables, Corpus | Mapping):
        return tables if isinstance(tables, Mapping) else {"table": tables}
    paths = [tables] if isinstance(tables, str | os.PathLike) else list(tables)
    if not paths:
        raise InputError("tables (--table) is empty; training needs a table of translations with human scores.")
    datasets = find_datasets(paths, lang, list(columns.items()) if isinstance(columns, Mapping) else columns, **options)
    names = [dataset.name for dataset in datasets]
    # Files with the same name in different directories are keyed by their paths.
    return {str(item.paths[0]) if names.count(item.name) > 1 else item.name: item.read() for item in datasets}


def _build_config(config_class: Any, settings: dict[str, Any]) -> Any:
    field_names = [field.name for field in fields(config_class)]
    for name in settings.keys() - field_names:
        raise InputError(f"Unknown training setting {name!r}. {format_suggestion(name, field_names)}")
    return config_class(**settings)
