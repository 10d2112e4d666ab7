"""Model inputs, scores and error spans, as unbabel-comet computes them."""

import math
from collections.abc import Sequence
from itertools import batched, groupby
from typing import cast

import numpy as np

from mtgauge.arrays import Float32Array
from mtgauge.metrics.comet.estimator import Estimator
from mtgauge.metrics.published_metric import Prediction, Sample
from mtgauge.models.encoder.encoder import Encoder
from mtgauge.models.encoder.tokenization import split_evenly
from mtgauge.text.spans import ErrorSpan, Severity

_MAX_BLOCK_ROWS = 1024
# By the number of inputs: hypothesis + source, and with a reference also hypothesis + reference and all three.
_XCOMET_SCORE_WEIGHTS = {1: (0.78,), 3: (0.12, 0.33, 0.33)}
_XCOMET_LABEL_WEIGHTS = {1: (1.0,), 3: (0.1667, 0.3333, 0.5)}
_XCOMET_SPAN_WEIGHT = 0.22
_SEVERITY_PENALTIES, _MAX_PENALTY = {"minor": 1, "major": 5, "critical": 10}, 25

type TokenIds = dict[str, list[int]]


def predict_separate(estimator: Estimator, samples: list[Sample], truncate: bool) -> list[Prediction]:
    """Score with a model that encodes each text by itself."""
    tokenizer = estimator.checkpoint.encoder.tokenizer
    token_ids = _tokenize_samples(estimator, samples)
    windows = [tokenizer.build_windows(ids, truncate) for ids in token_ids.values()]
    embeddings, _ = estimator.encode_inputs(tokenizer.join_windows(windows))
    indices = {text: index for index, text in enumerate(token_ids)}
    rows = [[text for text in (hyp, ref, src) if text is not None] for hyp, src, ref in samples]
    scores = []
    for block in batched(rows, _MAX_BLOCK_ROWS, strict=False):
        columns = zip(*block, strict=True)
        scores += estimator.compute_scores(*(embeddings[[indices[text] for text in column]] for column in columns))
    long_texts = {text for text, ids in token_ids.items() if truncate and len(tokenizer.build_windows(ids)) > 1}
    return [Prediction(score, not long_texts.isdisjoint(row)) for score, row in zip(scores, rows, strict=True)]


def predict_windowed_joint(estimator: Estimator, samples: list[Sample]) -> list[Prediction]:
    """Score with CometKiwi, splitting a long hypothesis and its source at equal fractions instead of truncating."""
    encoder, token_ids = estimator.checkpoint.encoder, _tokenize_samples(estimator, samples)
    windows = [_build_joint_windows(encoder, token_ids[hyp], token_ids[src]) for hyp, src, _ in samples]
    embeddings, _ = estimator.encode_inputs(encoder.tokenizer.join_windows(windows))
    return [Prediction(score, False) for score in estimator.compute_scores(embeddings)]


def predict_joint(estimator: Estimator, samples: list[Sample]) -> list[Prediction]:
    """Score with CometKiwi or XCOMET, and mark error spans if the model has a tagger."""
    encoder, token_ids = estimator.checkpoint.encoder, _tokenize_samples(estimator, samples)
    sample_inputs = [
        [(hyp, src)] if ref is None else [(hyp, src), (hyp, ref), (hyp, src, ref)] for hyp, src, ref in samples
    ]
    indices = {texts: index for index, texts in enumerate(dict.fromkeys(x for row in sample_inputs for x in row))}
    inputs = [_build_joint_input(estimator, [token_ids[text] for text in texts]) for texts in indices]
    tokens = encoder.tokenizer.join_windows([[ids] for ids, _ in inputs])
    embeddings, probabilities = estimator.encode_inputs(tokens)
    scores, predictions = estimator.compute_scores(embeddings), []
    for sample, row in zip(samples, sample_inputs, strict=True):
        row_indices = [indices[texts] for texts in row]
        row_probabilities = [probabilities[tokens.get_text_slice(index)] for index in row_indices]
        spans = _decode_spans(estimator, sample.hypothesis, row_probabilities)
        row_scores = [scores[index] for index in row_indices]
        score = _combine_scores(row_scores, spans) if estimator.model_class == "xcomet_metric" else row_scores[0]
        predictions.append(Prediction(score, any(inputs[index][1] for index in row_indices), spans))
    return predictions


def _tokenize_samples(estimator: Estimator, samples: list[Sample]) -> TokenIds:
    """Tokenize each distinct text without its outer whitespace, as the command comet-score does."""
    texts = list(dict.fromkeys(text for sample in samples for text in sample if text is not None))
    token_ids = estimator.checkpoint.encoder.tokenizer.encode_texts([text.strip() for text in texts], truncate=True)
    return dict(zip(texts, token_ids, strict=True))


def _build_joint_input(estimator: Estimator, texts: list[list[int]]) -> tuple[list[int], bool]:
    """Return `<s> first </s></s> second </s>...`, and whether it was truncated. COMET also drops a literal `<pad>`."""
    encoder, padding_id = estimator.checkpoint.encoder, estimator.checkpoint.padding_id
    tokenizer = encoder.tokenizer
    max_content_length = tokenizer.max_length - len(tokenizer.prefix_ids) - len(tokenizer.suffix_ids)
    ids = list(tokenizer.prefix_ids)
    for text in texts:
        ids += [token for token in text[:max_content_length] if token != padding_id] + tokenizer.suffix_ids * 2
    del ids[-len(tokenizer.suffix_ids) :]
    max_length = encoder.network.max_length
    return ids[:max_length], len(ids) > max_length or max(map(len, texts)) > max_content_length


def _build_joint_windows(encoder: Encoder, hypothesis: list[int], source: list[int]) -> list[list[int]]:
    prefix, suffix = encoder.tokenizer.prefix_ids, encoder.tokenizer.suffix_ids
    max_content_length = encoder.network.max_length - len(prefix) - 3 * len(suffix)
    window_count = max(1, (len(hypothesis) + len(source)) // max_content_length)
    while math.ceil(len(hypothesis) / window_count) + math.ceil(len(source) / window_count) > max_content_length:
        window_count += 1
    chunks = zip(split_evenly(hypothesis, window_count), split_evenly(source, window_count), strict=True)
    return [[*prefix, *first, *suffix, *suffix, *second, *suffix] for first, second in chunks]


def _decode_spans(estimator: Estimator, hypothesis: str, input_probabilities: list[Float32Array]) -> list[ErrorSpan]:
    """Turn each run of tokens with an error label into a span, with the severity of its first token."""
    if estimator.tagger is None:
        return []
    offsets = estimator.checkpoint.encoder.tokenizer([hypothesis.strip()], truncate=True, offsets=True).offsets
    assert offsets is not None
    offsets = offsets + len(hypothesis) - len(hypothesis.lstrip())
    length, weights = min(len(offsets), *map(len, input_probabilities)), _XCOMET_LABEL_WEIGHTS[len(input_probabilities)]
    probabilities = np.sum(
        [weight * rows[:length] for weight, rows in zip(weights, input_probabilities, strict=True)], 0
    )
    labels, spans = probabilities.argmax(1).tolist(), []
    for is_error, group in groupby(range(length), lambda index: labels[index] > 0):
        first, last = (run := list(group))[0], run[-1]
        # As in COMET, the special tokens are labelled too, and a run that includes the last one is dropped.
        if is_error and last < length - 1:
            severity = cast(Severity, estimator.tagger.severities[labels[first] - 1])
            confidence = float(probabilities[run].max(1).mean())
            spans.append(ErrorSpan(int(offsets[first, 0]), int(offsets[last, 1]), severity, probability=confidence))
    return spans


def _combine_scores(scores: list[float], spans: Sequence[ErrorSpan]) -> float:
    """Return XCOMET's weighted mean of the inputs' scores, each at most 1, and of the spans' MQM score."""
    penalty = min(sum(_SEVERITY_PENALTIES[span.severity] for span in spans), _MAX_PENALTY)
    regression = math.sumprod(_XCOMET_SCORE_WEIGHTS[len(scores)], [min(score, 1.0) for score in scores])
    return regression + _XCOMET_SPAN_WEIGHT * (1 - penalty / _MAX_PENALTY)
