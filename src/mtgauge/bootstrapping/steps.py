"""The steps of a run. Each returns its completed directory, after running it and its dependencies if it is absent."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from mtgauge.bootstrapping.config import BootstrappingConfig
from mtgauge.bootstrapping.results import EvaluationScore
from mtgauge.bootstrapping.run_directory import read_json, run_step_once, write_json
from mtgauge.corpus.formats.text import TextFiles
from mtgauge.errors import InputError, emit_notice
from mtgauge.filtering.outcomes import ChunkSource, Columns, Outcome, Outcomes, count_outcomes
from mtgauge.filtering.pipeline import filter
from mtgauge.filtering.rules import Exclusions, classify_monolingual_lines
from mtgauge.filtering.selection import RowScores, write_kept_rows
from mtgauge.io.input_file import InputFile, iter_aligned_chunks
from mtgauge.scoring.engine import score_corpus
from mtgauge.text.languages import TagPair
from mtgauge.translation.api import translate_file
from mtgauge.translation.registry import Translator, build_translator

type Selection = Literal["ranked", "random", "none"]
PAIR_FILES = _SOURCE_FILE, _TARGET_FILE = ("source.txt", "target.txt")
_FORWARD, _BACKWARD = 0, 1


class _StepCounts(msgspec.Struct):
    """The part of a step's `counts.json` that later steps read."""

    kept_count: int = msgspec.field(name="kept")


@dataclass(frozen=True)
class Loop:
    """One loop of the main run (`ranked`) or of a control run. Loop 0 trains on the seed corpus and is shared."""

    config: BootstrappingConfig
    number: int = 0
    selection: Selection = "ranked"

    @property
    def directory(self) -> Path:
        control = f"control-{self.selection}" if self.number and self.selection != "ranked" else ""
        return self.config.run_directory / control / f"loop-{self.number}"

    @property
    def _previous_loop(self) -> Loop:
        return replace(self, number=self.number - 1)

    @property
    def _main_loop(self) -> Loop:
        return replace(self, selection="ranked")

    @property
    def _candidate_loop(self) -> Loop:
        """The loop that stores the candidates. Until the first selection, a control is identical to the main run."""
        return self._main_loop if self.number == 1 else self

    def run_crawl_step(self) -> Path:
        def crawl_text(directory: Path) -> None:
            from mtgauge.bootstrapping.crawler.crawler import crawl_sites

            config, database_path = self.config, self.config.run_directory / "crawl.sqlite"
            assert config.crawl
            lang, output_path = str(config.tags[0]), directory / _SOURCE_FILE
            counts = crawl_sites(config.crawl, lang, database_path, self.number, config.candidate_count, output_path)
            write_json(directory / "counts.json", counts)

        return run_step_once(self._main_loop.directory / "crawled", crawl_text)

    def run_candidate_step(self) -> Path:
        """Sample from all the text so far that passes the rules and is neither held out nor in the corpus."""

        def sample_candidates(directory: Path) -> None:
            config, expected_count = self.config, self.config.candidate_count
            crawl_loops = [Loop(config, number) for number in range(1, self.number + 1) if config.crawl]
            paths = [*config.data.monolingual, *(loop.run_crawl_step() / _SOURCE_FILE for loop in crawl_loops)]
            corpus_paths = [path / _SOURCE_FILE for path in self._previous_loop.collect_corpus_directories()]

            def iter_chunks() -> Iterator[Columns]:
                return ([lines] for lines in _iter_line_blocks(paths))

            exclusions = Exclusions(_iter_line_blocks([*config.data.held_out_paths, *corpus_paths]))
            outcomes = classify_monolingual_lines(_iter_line_blocks(paths), config.tags[0], exclusions)
            count = self._sample_rows(iter_chunks, outcomes, expected_count, [directory / _SOURCE_FILE])
            if not count:
                if crawl_loops:  # The sites may have been down, so the next attempt crawls again.
                    shutil.rmtree(self.run_crawl_step())
                raise InputError(
                    f"Loop {self.number} has no new monolingual text; {directory / 'counts.json'} counts the dropped "
                    f"lines. Set loops = {self.number - 1} to finish the run with the completed loops."
                )
            if count < expected_count:
                emit_notice(f"Loop {self.number} has only {count:,} of {expected_count:,} candidates.")

        return run_step_once(self._candidate_loop.directory / "candidates", sample_candidates)

    def run_translation_step(self) -> Path:
        def translate_candidates(directory: Path) -> None:
            input_path = self.run_candidate_step() / _SOURCE_FILE
            translate_file(input_path, directory / _TARGET_FILE, self._previous_loop.build_translator(_FORWARD))

        return run_step_once(self._candidate_loop.directory / "translations", translate_candidates)

    def run_round_trip_step(self) -> Path:
        def translate_back(directory: Path) -> None:
            input_path = self.run_translation_step() / _TARGET_FILE
            translate_file(input_path, directory / _SOURCE_FILE, self._previous_loop.build_translator(_BACKWARD))

        return run_step_once(self.directory / "round-trips", translate_back)

    def run_selection_step(self) -> Path:
        """Select the pairs that this loop adds to the corpus."""
        select_pairs = self._select_best_pairs if self.selection == "ranked" else self._select_random_pairs
        return run_step_once(self.directory / "pairs", select_pairs if self.number else self._select_seed_pairs)

    def collect_corpus_directories(self) -> list[Path]:
        """Return the directories of all the pairs that this loop trains on."""
        loop_count = 1 if self.selection == "none" else self.number + 1
        return [replace(self, number=number).run_selection_step() for number in range(loop_count)]

    def count_pairs(self) -> int:
        """Count the pairs that this loop trains on."""
        return sum(map(_read_kept_count, self.collect_corpus_directories()))

    def run_training_step(self, direction: int) -> Path:
        def train_direction(directory: Path) -> None:
            from mtgauge.translation.marian.trainer import train_model

            config = self.config
            if self.number:
                model_name = str(self._previous_loop.run_training_step(direction))
            elif config.model.checkpoints:
                model_name = config.model.checkpoints[direction]
            else:
                model_name = str(run_step_once(self.directory / "untrained", self._create_model))
            pairs, seed = self._iter_training_pairs(direction), config.random_seed + self.number
            train_model(model_name, pairs, config.build_trainer_config(self.number), directory, seed, config.device)

        return run_step_once(self.directory / ("forward", "backward")[direction], train_direction)

    def build_translator(self, direction: int) -> Translator:
        config, model = self.config, str(self.run_training_step(direction))
        # A model that was fine-tuned from a checkpoint of another pair still declares that pair.
        tags = _orient_pair(config.tags, direction)
        return build_translator(model, *tags, beam=config.beam, device=config.device, checks_languages=False)

    def run_evaluation_step(self) -> Path:
        """Translate the development and test sets in both directions, and score the translations."""

        def evaluate_models(directory: Path) -> None:
            paths_by_set = {"development": self.config.data.development, "test": self.config.data.test}
            scores = []
            for direction, (name, paths) in product((_FORWARD, _BACKWARD), paths_by_set.items()):
                if paths:
                    lang = "-".join(_orient_pair(self.config.languages, direction))
                    source_path, reference_path = _orient_pair(paths, direction)
                    output_path = directory / f"{name}.{lang}.txt"
                    translate_file(source_path, output_path, self.build_translator(direction))
                    pair = str(TagPair(*_orient_pair(self.config.tags, direction)))
                    corpus = TextFiles(output_path, reference_path, lang=pair).read()
                    (results,) = score_corpus(corpus, "bleu,chrf").values()
                    for metric, result in results.items():
                        scores.append(EvaluationScore(name, lang, metric, result.score, result.signature))
            write_json(directory / "scores.json", scores)

        return run_step_once(self.directory / "scores", evaluate_models)

    def _select_seed_pairs(self, directory: Path) -> None:
        """Drop only the held-out and the blank pairs: the seed corpus is trusted."""
        files = [InputFile(path) for path in self.config.data.seed]
        exclusions, chunk_outcomes = Exclusions(_iter_line_blocks(self.config.data.held_out_paths)), []
        for sources, targets in iter_aligned_chunks(files):
            is_blank = [not all(map(str.strip, pair)) for pair in zip(sources, targets, strict=True)]
            is_excluded = exclusions.match_texts(sources) | exclusions.match_texts(targets)
            chunk_outcomes.append(np.select([is_blank, is_excluded], [Outcome.EMPTY, Outcome.EXCLUDED]))
        outcomes = np.concatenate(chunk_outcomes).astype(np.uint8)
        if outcomes.all():
            raise InputError("Every pair of data.seed is blank or shares a sentence with the held-out sets.")
        _write_rows(lambda: iter_aligned_chunks(files), outcomes, _get_pair_paths(directory))

    def _select_best_pairs(self, directory: Path) -> None:
        result = filter(
            *self._collect_candidate_paths(),
            _get_pair_paths(directory),
            lang=self.config.lang,
            keep=self.config.keep_count,
            threshold=self.config.threshold,
            metric=self.config.metric,
            options=self.config.options,
            round_trips=self.run_round_trip_step() / _SOURCE_FILE,
            exclude=self.config.data.held_out_paths,
            scores=directory / "scores.tsv",
        )
        write_json(directory / "counts.json", result.counts)

    def _select_random_pairs(self, directory: Path) -> None:
        """Sample as many pairs as the main run selected, from those that pass the same rules."""
        paths = self._collect_candidate_paths()
        outcomes = filter(*paths, lang=self.config.lang, exclude=self.config.data.held_out_paths).outcomes
        files, count = [InputFile(path) for path in paths], _read_kept_count(self._main_loop.run_selection_step())
        self._sample_rows(lambda: iter_aligned_chunks(files), outcomes, count, _get_pair_paths(directory))

    def _sample_rows(self, chunks: ChunkSource, outcomes: Outcomes, count: int, output_paths: list[Path]) -> int:
        rng = np.random.default_rng([self.config.random_seed, self.number, len(output_paths)])
        RowScores(chunks, outcomes, lambda columns: rng.random(len(columns[0]))).select_best(count)
        return _write_rows(chunks, outcomes, output_paths)

    def _collect_candidate_paths(self) -> tuple[Path, Path]:
        return self.run_candidate_step() / _SOURCE_FILE, self.run_translation_step() / _TARGET_FILE

    def _create_model(self, directory: Path) -> None:
        from mtgauge.translation.marian.initialization import create_model

        texts = chain.from_iterable(self._iter_training_pairs(_FORWARD))
        create_model(texts, self.config.model, directory, self.config.random_seed)

    def _iter_training_pairs(self, direction: int) -> Iterator[tuple[str, str]]:
        for path in self.collect_corpus_directories():
            sources, targets = (InputFile(path / name).iter_segments() for name in _orient_pair(PAIR_FILES, direction))
            yield from zip(sources, targets, strict=True)


def _get_pair_paths(directory: Path) -> list[Path]:
    return [directory / name for name in PAIR_FILES]


def _orient_pair[T](pair: tuple[T, T], direction: int) -> tuple[T, T]:
    return pair[direction], pair[1 - direction]


def _write_rows(chunks: ChunkSource, outcomes: Outcomes, output_paths: list[Path]) -> int:
    """Write the kept rows, and `counts.json` in the same directory. Return the number of kept rows."""
    write_kept_rows(chunks, outcomes, output_paths)
    write_json(output_paths[0].with_name("counts.json"), counts := count_outcomes(outcomes))
    return counts["kept"]


def _read_kept_count(directory: Path) -> int:
    return read_json(directory / "counts.json", _StepCounts).kept_count


def _iter_line_blocks(paths: Sequence[Path]) -> Iterator[list[str]]:
    return (lines for path in paths for lines in InputFile(path).iter_line_blocks())
