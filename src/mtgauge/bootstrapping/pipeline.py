"""A complete bootstrapping run, from its TOML file to its scores."""

import shutil
from pathlib import Path

import numpy as np

from mtgauge.bootstrapping.config import BootstrappingConfig, read_config
from mtgauge.bootstrapping.results import BootstrappingResult, EvaluationScore, LoopResult
from mtgauge.bootstrapping.run_directory import lock_run_directory, read_json
from mtgauge.bootstrapping.steps import PAIR_FILES, Loop, Selection
from mtgauge.bootstrapping.summary import build_loop_table, write_loop_plot
from mtgauge.corpus.formats.detect import open_plain_text
from mtgauge.errors import InputError, import_optional
from mtgauge.filtering.pipeline import check_ranking
from mtgauge.io.atomic import FilePath, write_atomically, write_text
from mtgauge.io.input_file import iter_aligned_chunks
from mtgauge.metrics.base import CorpusInfo
from mtgauge.metrics.registry import build_metrics
from mtgauge.progress import track_progress
from mtgauge.report.output.tables import render_tables
from mtgauge.text.languages import LanguageTag
from mtgauge.text.script_matcher import select_script_matcher


def mib(path: FilePath) -> BootstrappingResult:
    """Run or resume multiloop incremental bootstrapping.

    Each loop translates monolingual text and back-translates it, adds the pairs with the best round trips to the
    corpus, and continues training both directions ("Correlation Analysis of Evaluation Metrics for Machine
    Translation", section 4.1).

    Args:
        path: The TOML file that configures the run. docs/mib.md describes its keys.

    Returns:
        The scores and the directory of each loop, and the two files of the final corpus.

    Raises:
        InputError: If a setting or an input file is invalid, or if the run directory is locked or belongs to a run
            with different settings.
    """
    config = read_config(path)
    _validate_run(config)
    selections: list[Selection] = ["ranked", *dict.fromkeys(config.controls)]
    loops = [Loop(config)]
    loops += [Loop(config, number, selection) for number in range(1, config.loop_count + 1) for selection in selections]
    results = []
    with lock_run_directory(config), track_progress("Loops", len(loops)) as advance:
        for loop in loops:
            scores = read_json(loop.run_evaluation_step() / "scores.json", tuple[EvaluationScore, ...])
            results.append(LoopResult(loop.selection, loop.number, loop.count_pairs(), loop.directory, scores))
            # Written after every loop, so that a long run can be monitored.
            write_text(config.run_directory / "scores.tsv", render_tables([build_loop_table(results)], "tsv") + "\n")
            write_loop_plot(results, config.run_directory / "scores.svg")
            advance(1)
        source_path, target_path = (config.run_directory / f"corpus.{lang}" for lang in config.languages)
        for name, corpus_path in zip(PAIR_FILES, (source_path, target_path), strict=True):
            with write_atomically(corpus_path) as temporary_path, temporary_path.open("wb") as corpus_file:
                for directory in Loop(config, config.loop_count).collect_corpus_directories():
                    with (directory / name).open("rb") as file:
                        shutil.copyfileobj(file, corpus_file)
    return BootstrappingResult(tuple(results), (source_path, target_path))


def _validate_run(config: BootstrappingConfig) -> None:
    """Raise the errors that would otherwise occur after hours of training, in a directory bound to these settings."""
    crawler_modules = ["protego", "py3langid", "trafilatura", "w3lib"] if config.crawl else []
    for module in ["torch", "transformers", "sentencepiece", "ctranslate2", *crawler_modules]:
        import_optional(module, "mib", "Bootstrapping")
    from mtgauge.models.device import select_device
    from mtgauge.translation.marian.trainer import resolve_trainable_model

    select_device(config.device)
    for name in config.model.checkpoints or ():
        resolve_trainable_model(name)
    check_ranking(config.metric, config.keep_count, config.threshold, has_references=True)
    build_metrics(config.metric, config.options, CorpusInfo(has_sources=True))
    for path in (*config.data.monolingual, *config.data.exclude):
        open_plain_text(path)
    for paths in filter(None, (config.data.seed, config.data.development, config.data.test)):
        _validate_scripts(paths, config.tags)


def _validate_scripts(paths: tuple[Path, Path], languages: tuple[LanguageTag, LanguageTag]) -> None:
    line_count, wrong_script_counts = 0, np.zeros(2)
    for columns in iter_aligned_chunks(list(map(open_plain_text, paths))):
        scans = (select_script_matcher(lang).scan_texts(texts) for lang, texts in zip(languages, columns, strict=True))
        wrong_script_counts += [scan.is_wrong_script.sum() for scan in scans]
        line_count += len(columns[0])
    for path, lang, count in zip(paths, languages, wrong_script_counts, strict=True):
        if count > line_count / 2:
            raise InputError(
                f"Most of {path} is not in the script of {str(lang)!r}. List the source language's file first."
            )
