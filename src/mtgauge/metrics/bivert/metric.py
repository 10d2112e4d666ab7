"""The `bivert` metric."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from mtgauge.arrays import Float64Array, Int32Array
from mtgauge.errors import InputError, emit_notice, import_optional
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.bivert.analysis import (
    SegmentAnalysis,
    build_analysis,
    build_error_profile,
    build_statistics,
    get_error_counts,
)
from mtgauge.metrics.bivert.categories import CATEGORIES, CRITICAL_CATEGORIES, compute_features
from mtgauge.metrics.bivert.weights import Weights, load_shipped_weights, load_weights
from mtgauge.metrics.cacheable import CacheableMetric, ModelDescription, describe_encoder
from mtgauge.metrics.model_metric import EncoderRequest, SharedEncoderMixin
from mtgauge.metrics.penalties import PENALTY_REASONS, PENALTY_TYPES, PenaltyRules, SegmentPenalty
from mtgauge.models.dependencies import list_model_dependencies
from mtgauge.models.hub import get_file_state
from mtgauge.text.language_id import detect_language
from mtgauge.text.spans import ErrorSpan
from mtgauge.translation.precomputed import PrecomputedTranslator
from mtgauge.translation.registry import Translator, build_translator

if TYPE_CHECKING:
    from mtgauge.metrics.bivert.comparer import Comparer
    from mtgauge.models.encoder.encoder import Encoder

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_MODEL_LAYER = 7
_LANGUAGE_SAMPLE_SIZE = 200
_MISSING_LANGUAGES = "needs the language pair. Set lang (-l), such as en-de."


@dataclass(frozen=True, kw_only=True)
class BiVert(CacheableMetric, SharedEncoderMixin):
    """BiVert (Cherf and Pinter, 2024): align the words of two texts, and weight each pair's cost by its category.

    score = exp(-sum over categories c of (slope_c * x_c + curve_c(x_c))), from 0 to 1. x_c is the summed cost of the
    pairs in c, divided by the word count of the reference or source except for negation, antonym and number.
    An empty or wrong-language hypothesis scores 0, and the score of a partial copy of the source is multiplied by its
    translated fraction. With several references, the best one counts.

    Attributes:
        mode: `reference` compares the hypothesis with the reference, `back` its back-translation with the source,
            and `direct` the hypothesis with the source. The default is `reference` if there is one, else `back`.
        translator: The back-translator, as in `mtgauge translate`. Setting it selects the `back` mode.
        lexicon: `wordnet`, comma-separated WN-LMF files or directories, `babelnet`, or `none`.
        weights: A file from `mtgauge train bivert`, instead of the shipped weights.
        alignment: Pool subwords into `words` and then align, or align `subwords` and then merge them.
        depth: Divide the weights of the sense graph's edges by their depth.
        model: The encoder: a Hugging Face name, with an optional `@revision`, or a directory.
        layer: The encoder layer: 7 for the default model, else two thirds of the layer count.
        precision: `fast` multiplies in 16 bits where the hardware supports it, and `int8` in 8 bits.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        copies: With sources, `penalise` multiplies the score of a copy of the source by its translated fraction.
        wrong_language: `penalise` gives 0 to a hypothesis in another language.
    """

    mode: Literal["reference", "back", "direct"] | None = None
    translator: str | None = None
    lexicon: str = "wordnet"
    weights: str | None = None
    alignment: Literal["words", "subwords"] = "words"
    depth: bool = False
    model: str = DEFAULT_MODEL
    layer: int | None = None
    precision: Literal["exact", "fast", "int8"] = "exact"
    device: str = "auto"
    copies: Literal["penalise", "ignore"] = "penalise"
    wrong_language: Literal["penalise", "ignore"] = "penalise"

    title = "BiVert"
    summary = "Word pairs by category and sense; explains itself, and works without references."
    family = "learned"
    needs = "references or sources"
    marks_spans = True
    batch_characters = 250_000

    def __post_init__(self) -> None:
        mode = self.resolved_mode
        if not (self.corpus_info.reference_count if self.uses_references else self.corpus_info.has_sources):
            required_input = "references (-r)" if self.uses_references else "sources (-s)"
            raise InputError(f"bivert.mode={mode} needs {required_input}.")
        if self.translator and mode != "back":
            raise InputError(f"bivert.translator applies only to bivert.mode=back, got bivert.mode={mode}.")

    @property
    def resolved_mode(self) -> str:
        """`mode`, or its default for this corpus."""
        return self.mode or ("reference" if self.corpus_info.reference_count and not self.translator else "back")

    @property
    def uses_references(self) -> bool:
        return self.resolved_mode == "reference"

    @property
    def ranks_systems(self) -> bool:
        return self.uses_references or bool(self.weights)

    @property
    def penalty_rules(self) -> PenaltyRules:
        """The copy and language rules that apply to this corpus."""
        return PenaltyRules.from_options(self.corpus_info, self.copies, self.wrong_language)

    # The cached properties are pickled with the metric. So a file that changes during a run, or that a cluster worker
    # lacks, cannot change the scores.

    @cached_property
    def _loaded_weights(self) -> Weights:
        weights = load_weights(self.weights) if self.weights else load_shipped_weights(self.resolved_mode)
        if (fitted_mode := weights.fitted_with.get("mode", self.resolved_mode)) != self.resolved_mode:
            raise InputError(f"{self.weights} is for bivert.mode={fitted_mode}, got bivert.mode={self.resolved_mode}.")
        return weights

    @cached_property
    def _file_states(self) -> dict[str, Hashable]:
        lexicon_paths = map(str.strip, self.lexicon.split(","))
        return {"model": get_file_state(self.model), "lexicon": get_file_state(*lexicon_paths)}

    @cached_property
    def _back_translator(self) -> Translator | None:
        if self.resolved_mode != "back":
            return None
        rules = self.penalty_rules
        return build_translator(self.translator, rules.target_tag, rules.source_tag, device=self.device)

    @property
    def comparer(self) -> "Comparer":
        """The lexicon and word lists, loaded once per process."""
        source_lang, target_lang = self.corpus_info.source_lang, self.corpus_info.target_lang
        left_lang = target_lang if self.uses_references else source_lang
        right_lang = source_lang if self.resolved_mode == "back" else target_lang
        if not (left_lang and right_lang):
            raise InputError(f"bivert {_MISSING_LANGUAGES}")
        for module in ("torch", "simplemma", "Stemmer"):
            import_optional(module, "bivert", "The metric bivert")
        from mtgauge.metrics.bivert.comparer import load_comparer

        return load_comparer(self._file_states["lexicon"], self.lexicon, left_lang, right_lang, self.depth)

    def _load_encoder(self) -> tuple[Encoder, int]:
        """Return the encoder and the layer whose hidden states are aligned."""
        from mtgauge.models.encoder.encoder import load_encoder

        encoder = load_encoder(self.model, self.precision, self.device, self._file_states["model"])
        is_default_model = self.model.partition("@")[0] == DEFAULT_MODEL
        default_layer = DEFAULT_MODEL_LAYER if is_default_model else -(-2 * encoder.network.num_layers // 3)
        return encoder, default_layer if self.layer is None else self.layer

    def fit(self, batches: Callable[[], Iterator[Batch]]) -> Self:
        """Verify or detect the languages, and read the weights, before any metric loads a model."""
        if self.corpus_info.verifies_lang:
            self.penalty_rules.verify_languages(self.name, batches)
        is_complete = self.corpus_info.target_lang and (self.corpus_info.source_lang or self.uses_references)
        fitted = self if is_complete else self._detect_languages(next(batches()))
        _ = fitted._loaded_weights, fitted._back_translator
        return fitted

    def _detect_languages(self, batch: Batch) -> Self:
        def detect_sample_language(text_indices: Int32Array) -> str | None:
            return detect_language([batch.texts[i] for i in text_indices[:_LANGUAGE_SAMPLE_SIZE].flat if i >= 0])

        source_lang, target_lang = self.corpus_info.source_lang, self.corpus_info.target_lang
        if not target_lang and not self.corpus_info.reference_count:
            # Detecting it from the hypotheses would hide wrong-language output.
            raise InputError(f"Without references, bivert {_MISSING_LANGUAGES}")
        if batch.sources is not None and not self.uses_references:
            source_lang = source_lang or detect_sample_language(batch.sources)
        target_lang = target_lang or detect_sample_language(batch.references)
        fitted = replace(self, corpus_info=self.corpus_info._replace(source_lang=source_lang, target_lang=target_lang))
        emit_notice(f"bivert detected the language {fitted._language_pair}. If that is wrong, set lang (-l).")
        return fitted

    @property
    def _language_pair(self) -> str:
        return "-".join(filter(None, [self.corpus_info.source_lang, self.corpus_info.target_lang]))

    def _get_left_indices(self, batch: Batch) -> Int32Array:
        """Return `[row_count, n]` indices of the texts that each hypothesis is compared with, -1 where absent."""
        return batch.references if self.uses_references or batch.sources is None else batch.sources[:, None]

    def build_encoder_request(self, batch: Batch) -> EncoderRequest:
        right_indices = [] if self.resolved_mode == "back" else batch.hypotheses.tolist()
        text_indices = {*self._get_left_indices(batch).ravel().tolist(), *right_indices} - {-1}
        return EncoderRequest(*self._load_encoder(), [batch.texts[i] for i in text_indices])

    def analyze_batch(self, batch: Batch) -> tuple[Float64Array, list[SegmentAnalysis]]:
        """Return the statistics and the analysis of each row."""
        penalties = self.penalty_rules.find_penalties(batch)
        rows, left_texts = [], []
        for row, text_indices in enumerate(self._get_left_indices(batch).tolist()):
            nonempty_texts = [batch.texts[i] for i in text_indices if i >= 0 and batch.texts[i].strip()]
            if not nonempty_texts or not batch.texts[batch.hypotheses[row]].strip():
                penalties[row] = SegmentPenalty("empty", 0.0)
            elif (penalty := penalties[row]) is None or penalty.score_factor > 0:
                rows += [row] * len(nonempty_texts)
                left_texts += nonempty_texts
        right_texts = [batch.texts[batch.hypotheses[row]] for row in rows]
        if self._back_translator:
            right_texts = self._back_translator.translate(right_texts)
        text_pairs = list(zip(left_texts, right_texts, strict=True))
        encode_texts = partial(self.encode_texts, batch, offsets=True)
        comparisons = self.comparer.compare_texts(text_pairs, encode_texts, self.alignment == "subwords")
        features = np.array([compute_features(pairs, len(left.words)) for left, _, pairs in comparisons])
        losses = self._loaded_weights.compute_losses(features.reshape(-1, len(CATEGORIES)))
        # In order of decreasing loss, so that each row ends up with its best reference.
        order = np.argsort(-losses.sum(axis=1), kind="stable").tolist()
        best_results = {rows[i]: (comparisons[i], features[i], losses[i]) for i in order}
        default = None, np.zeros(len(CATEGORIES)), np.zeros(len(CATEGORIES))
        analyses = [build_analysis(penalty, *best_results.get(row, default)) for row, penalty in enumerate(penalties)]
        return build_statistics(analyses), analyses

    def get_error_spans(self, analysis: SegmentAnalysis) -> list[ErrorSpan]:
        if analysis.comparison is None or self.resolved_mode == "back":
            return []
        _, right, pairs = analysis.comparison
        return sorted(
            ErrorSpan(*right.spans[index], "major" if category in CRITICAL_CATEGORIES else "minor", category, cost)
            for _, index, category, cost in pairs
            if index is not None and cost
        )

    def statistics(self, batch: Batch) -> Float64Array:
        return self.analyze_batch(batch)[0]

    @property
    def _translator_model(self) -> str | None:
        """The name or directory of the back-translator, if it is a local model."""
        return getattr(self._back_translator, "model", None)

    @property
    def is_cacheable(self) -> bool:
        # The responses of a server can change while its signature stays the same.
        is_local = isinstance(self._back_translator, PrecomputedTranslator | None) or bool(self._translator_model)
        return super().is_cacheable and is_local and self.lexicon.partition("@")[0].lower() != "babelnet"

    def describe_model(self) -> ModelDescription:
        lexicon, (encoder, layer) = self.comparer.lexicon, self._load_encoder()
        description = {"revision": encoder.revision, "layer": layer, "lexicon": lexicon.get_signature()}
        if self._back_translator and self._translator_model:
            description["translator"] = self._back_translator.get_signature()
        return describe_encoder(encoder) | description

    def list_dependencies(self) -> list[str | None]:
        names = list_model_dependencies(self.model, self._load_encoder()[0].files)
        if self.is_cacheable:
            names += [*map(str.strip, self.lexicon.split(",")), *map(str, getattr(self.comparer.lexicon, "paths", ()))]
        return [*names, self._translator_model]

    def settings(self) -> dict[str, object]:
        description, translator = self.model_description, self._back_translator
        penalty_settings = self.penalty_rules.build_settings()
        target = penalty_settings.pop("lang", self.corpus_info.target_lang)
        return {
            "mode": self.resolved_mode,
            "lang": "-".join(map(str, filter(None, [self.corpus_info.source_lang, target]))),
            **({"translator": description.get("translator") or translator.get_signature()} if translator else {}),
            "model": description["model"],
            "revision": description["revision"],
            "layer": description["layer"],
            "precision": self.precision,
            "alignment": self.alignment,
            "lexicon": description["lexicon"],
            "depth": self.depth,
            **{"wrong_language": "ignore"} | penalty_settings,
            "weights": self._loaded_weights.digest,
        }

    def migrate_settings(self, stored: dict[str, str]) -> dict[str, str]:
        if (translator := self._back_translator) and translator.matches_signature(stored.get("translator", "")):
            stored = stored | {"translator": translator.get_signature()}
        return self.penalty_rules.migrate_settings(self.name, self._load_encoder()[0].migrate_settings(stored))

    def details(self, totals: Float64Array) -> dict[str, Any]:
        """Return the error profile: how often each error type occurs, and the points lost to it."""
        return {"errors": build_error_profile(totals)}

    def notices(self, totals: Float64Array) -> list[str]:
        notices, settings, fitted_with = [], self.settings(), self._loaded_weights.fitted_with
        if keys := [key for key in ("model", "layer", "depth") if fitted_with.get(key, settings[key]) != settings[key]]:
            setting = f"{keys[0]}={fitted_with[keys[0]]}, not {settings[keys[0]]}"
            notices.append(f"bivert's weights were fitted with {setting}. 'mtgauge train bivert' fits new ones.")
        copy_count, language_count = (float(get_error_counts(totals, name)) for name in ("untranslated", "language"))
        return notices + self.penalty_rules.format_notices(self.name, copy_count, language_count, totals[1])

    def get_segment_penalties(self, statistics: Float64Array) -> list[str]:
        flags = [get_error_counts(statistics, name) > 0 for name in PENALTY_TYPES]
        return list(np.select(flags, [PENALTY_REASONS[name] for name in PENALTY_TYPES], "").tolist())
