"""BERTScore."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.corpus.formats.cells import parse_numbers
from mtgauge.corpus.formats.detect import open_plain_text
from mtgauge.corpus.formats.sheets import normalize_column_name, open_sheet
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.cacheable import ModelDescription
from mtgauge.metrics.model_metric import MULTILINGUAL_MODEL
from mtgauge.metrics.semantic.matching import compute_greedy_match_scores
from mtgauge.metrics.semantic.similarity import SimilarityMetric
from mtgauge.models.hub import resolve_model_files
from mtgauge.models.model_cache import cache_model

if TYPE_CHECKING:
    from mtgauge.models.encoder.tokenization import TokenizedTexts, Tokenizer

MEASURES = ("precision", "recall", "f")
MAX_BASELINE_TEXTS = 1000
_BASELINE_COLUMNS = ("layer", "p", "r", "f")
# The BERTScore authors selected these on WMT16, and benchmarks/bertscore_layers.py selected the last two on WMT21.
_DEFAULT_LAYERS = {
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-large-uncased": 18,
    "distilbert-base-uncased": 5,
    "distilroberta-base": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
    "LaBSE": 6,
    "paraphrase-multilingual-MiniLM-L12-v2": 7,
}


def get_default_layer(model: str, num_layers: int) -> int:
    """Return the best known layer of `model` for token matching, else the one at three quarters of its depth."""
    return _DEFAULT_LAYERS.get(model.rpartition("/")[2], math.ceil(0.75 * num_layers))


@dataclass(frozen=True, kw_only=True)
class BertScore(SimilarityMetric):
    """The mean cosine between each token and its most similar token in the other text, from 0 to 1.

    From "BERTScore: Evaluating Text Generation with BERT". With hypothesis states h, reference states r and token
    weights w that sum to 1 in each text: P = sum_i w_i max_j cos(h_i, r_j), R = sum_j w_j max_i cos(h_i, r_j) and
    F = 2PR / (P + R). With several references, each takes its maximum. An empty hypothesis or reference scores 0.

    Attributes:
        layer: The layer whose hidden states are compared; 0 is the embeddings. By default the best known layer of the
            model, else the one at three quarters of its depth.
        measure: Which of precision, recall and F is the score.
        idf: Weight each token by ln((M + 1) / (df + 1)), with df counted over the M references.
        baseline: A file with the columns LAYER,P,R,F. Each measure x becomes (x - b) / (1 - b), so that unrelated
            text scores about 0 and may score below it.
        baseline_text: A file of target-language sentences, one per line, whose random pairs give the baseline.
    """

    model: str = MULTILINGUAL_MODEL
    layer: int | None = None
    measure: Literal["f", "precision", "recall"] = "f"
    idf: bool = False
    baseline: str | None = None
    baseline_text: str | None = None
    _idf: Float64Array | None = field(default=None, compare=False, repr=False)
    _baseline: tuple[float, ...] = (0.0, 0.0, 0.0)

    title: ClassVar[str] = "BERTScore"
    summary: ClassVar[str] = "Greedy matching of contextual token embeddings"

    def __post_init__(self) -> None:
        if self.baseline and self.baseline_text:
            raise InputError(f"{self.name}.baseline and {self.name}.baseline_text are mutually exclusive.")

    @property
    def encoder_output(self) -> int:
        description = self.model_description
        return get_default_layer(description["model"], description["num_layers"]) if self.layer is None else self.layer

    @property
    def input_prefix(self) -> str:
        # A byte-level tokenizer treats a word without a leading space as the continuation of another word.
        return " " if self.model_description["is_byte_level"] else ""

    @property
    def is_fitted_to_corpus(self) -> bool:
        return self.idf

    def fit(self, batches: Callable[[], Iterator[Batch]]) -> Self:
        super().fit(batches)
        fitted = replace(self, _idf=self._compute_idf(batches())) if self.idf else self
        if self.baseline:
            return replace(fitted, _baseline=_read_baseline(self.baseline, self.encoder_output))
        if self.baseline_text:
            baseline = replace(fitted, wrong_language="ignore")._compute_baseline(self.baseline_text)
            return replace(fitted, _baseline=baseline)
        return fitted

    def statistics(self, batch: Batch) -> Float64Array:
        tokens, states = self.encode_texts(batch)
        weights, indices = self._compute_token_weights(tokens), self.get_nonempty_comparison_indices(batch, tokens)
        scores = compute_greedy_match_scores(states, tokens.text_starts, weights, batch.hypotheses, indices)
        scores = scores * self.compute_penalty_factors(batch)[:, None]
        scores = (scores - self._baseline) / np.subtract(1, self._baseline)
        return self.build_statistics(batch, tokens, scores[:, MEASURES.index(self.measure)], *scores.T)

    def describe_model(self) -> ModelDescription:
        return super().describe_model() | {"is_byte_level": self.encoder.tokenizer.is_byte_level}

    def get_fitted_parameters(self) -> bytes:
        return np.array(self._baseline).tobytes() + (b"" if self._idf is None else self._idf.tobytes())

    def settings(self) -> dict[str, object]:
        baseline = ",".join(f"{value:.6f}" for value in self._baseline) if any(self._baseline) else False
        settings = {"layer": self.encoder_output, "measure": self.measure, "idf": self.idf, "baseline": baseline}
        return super().settings() | settings

    def details(self, totals: Float64Array) -> dict[str, Any]:
        return dict(zip(MEASURES, (totals[-3:] / totals[1]).tolist(), strict=True)) | super().details(totals)

    def _compute_token_weights(self, tokens: TokenizedTexts) -> Float64Array:
        """Compute weights that sum to 1 in each text. Special tokens have weight 0, but can still be matched."""
        text_indices, weights = tokens.get_text_indices(), np.where(tokens.special_mask, 0.0, 1.0)
        if self.idf:
            if self._idf is None:
                raise InputError(f"{self.name}.idf=True needs a corpus of references to count document frequencies in.")
            idf_weights = np.where(tokens.special_mask, 0.0, self._idf[tokens.ids])
            # If every token of a text occurs in every reference, its idf weights sum to 0: keep the uniform weights.
            weights = np.where(np.bincount(text_indices, idf_weights)[text_indices] > 0, idf_weights, weights)
        totals = np.bincount(text_indices, weights)[text_indices]
        return weights / np.where(totals > 0, totals, 1)

    def _compute_idf(self, batches: Iterator[Batch]) -> Float64Array:
        tokenizer = _load_tokenizer(self.file_state, self.model, self.model_description["max_length"])
        vocab_size = tokenizer.backend.get_vocab_size()
        frequencies, document_count = np.zeros(vocab_size), 0
        for batch in batches:
            indices = self.get_comparison_indices(batch)
            indices, counts = np.unique(indices[indices >= 0], return_counts=True)
            tokens = tokenizer(self.prepare_inputs(batch.texts[index] for index in indices), self.truncate)
            text_indices, ids = np.divmod(np.unique(tokens.get_text_indices() * vocab_size + tokens.ids), vocab_size)
            np.add.at(frequencies, ids, counts[text_indices])
            document_count += int(counts.sum())
        if np.isin(frequencies, (0, document_count)).all():
            column = "sources" if self.is_cross_lingual else "references"
            raise InputError(f"{self.name}.idf=True needs at least two different {column}; otherwise every idf is 0.")
        return np.log((document_count + 1) / (frequencies + 1))

    def _compute_baseline(self, path: str) -> tuple[float, ...]:
        lines = sorted({line.strip() for line in open_plain_text(path).iter_segments()} - {""})
        if len(lines) < 2:
            raise InputError(f"{path}: baseline_text needs at least two different sentences, got {len(lines)}.")
        texts = random.Random(0).sample(lines, min(len(lines), MAX_BASELINE_TEXTS))
        indices = np.arange(len(texts), dtype=np.int32)
        batch = Batch(texts, indices, np.roll(indices, 1)[:, None])
        baseline = tuple(self.get_cached_value(texts, lambda: self.statistics(batch)[:, -3:].mean(0).tolist()))
        if max(baseline) > 1 - 1e-6:
            raise InputError(f"{path}: {self.model} cannot distinguish these sentences, so they give no baseline.")
        return baseline


@cache_model(max_size=2)
def _load_tokenizer(model: str, max_length: int) -> Tokenizer:
    """Load the tokenizer alone, so that a run with every row cached counts document frequencies without PyTorch."""
    from mtgauge.models.encoder.sentence_config import load_configured_tokenizer

    return load_configured_tokenizer(resolve_model_files(model), max_length)


def _read_baseline(path: str, layer: int) -> tuple[float, ...]:
    sheet = open_sheet(InputFile(path), _BASELINE_COLUMNS)
    names = list(map(normalize_column_name, sheet.header))
    if any(names.count(name) != 1 for name in _BASELINE_COLUMNS):
        raise InputError(f"{path}: a baseline file needs the header LAYER,P,R,F.")
    rows: list[Any] = list(sheet.rows)
    cells = [row[names.index(name)] for _, row in rows for name in _BASELINE_COLUMNS]
    values = parse_numbers(cells, lambda index: f"{path}, {sheet.row_noun} {rows[index // 4][0]}", sheet.delimiter)
    baselines = values.reshape(-1, 4)[values[::4] == layer, 1:]
    if len(baselines) != 1 or not (np.abs(baselines) < 1).all():
        raise InputError(f"{path} needs exactly one row for layer {layer}, with P, R and F in (-1, 1).")
    return tuple(baselines[0].tolist())
