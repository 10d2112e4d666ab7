"""The `judge` metric."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mtgauge.arrays import Float64Array
from mtgauge.errors import InputError, emit_notice
from mtgauge.metrics.base import Metric, SpanAnalysis
from mtgauge.metrics.batch import Batch
from mtgauge.metrics.judge.prompt import INSTRUCTIONS, PROMPT_DIGEST, Segment
from mtgauge.metrics.judge.reviews import MAX_ATTEMPTS, Review, Reviewer, ReviewRequest
from mtgauge.metrics.options import check_range
from mtgauge.text.languages import TagPair
from mtgauge.text.spans import SEVERITIES, ErrorSpan
from mtgauge.translation.endpoint import ChatEndpoint, parse_endpoint

_PENALTIES = {"minor": 1, "major": 5, "critical": 25}
_MAX_PENALTY = 25
_SAMPLING_TEMPERATURE = 0.7
# For the estimate: UTF-8 bytes per token, and the tokens of a reply with a few errors.
_BYTES_PER_TOKEN, _REPLY_TOKENS = 3.5, 80
# The columns of the statistics. The number of errors of each severity follows them.
_PENALTY, _SCORED, _MISSING, _MISSING_SAMPLES, _FIRST_SEVERITY = range(5)


@dataclass(frozen=True, kw_only=True)
class Judge(Metric):
    """The MQM penalty of the errors that a language model marks.

    A segment scores `min(25, minor + 5 * major + 25 * critical)`, averaged over its samples. A segment without a
    usable reply scores NaN, and a system's score is the mean of the other segments.

    Attributes:
        model: An OpenAI-compatible endpoint, as `MODEL@URL` or `MODEL@URL#KEY_VARIABLE`. It has no default.
        references: Whether the model sees the references, if there are any.
        context: Whether the model sees the segments around each one in its document.
        samples: The number of reviews per segment.
        temperature: The default is 0 for one sample, and 0.7 for several.
        retry_missing: Request again the segments for which the cache records no usable reply.
        concurrency: The maximum number of concurrent requests in one process.
        timeout: Seconds for one attempt.
    """

    model: str | None = None
    references: bool = True
    context: bool = False
    samples: int = 1
    temperature: float | None = None
    retry_missing: bool = False
    concurrency: int = 8
    timeout: float = 120.0

    title = "Judge"
    summary = "The MQM penalty of the errors that a language model marks, through a chat endpoint that you name."
    family = "learned"
    scale = (0.0, _MAX_PENALTY)
    higher_is_better = False
    needs: ClassVar[Literal["references or sources"]] = "references or sources"
    marks_spans = True
    fits_all_rows = True
    batch_characters = 30_000

    def __post_init__(self) -> None:
        _ = self._endpoint
        check_range(self, "samples", 1, 100)
        check_range(self, "temperature", 0, 2)
        check_range(self, "concurrency", 1, 256)
        check_range(self, "timeout", 0.001, 86_400)
        if not self.references and not self.corpus_info.has_sources:
            raise InputError(f"{self.name}.references=false needs sources= (-s, or the column src).")

    @cached_property
    def _endpoint(self) -> ChatEndpoint:
        if not self.model:
            raise InputError(
                f"{self.name} sends your texts to a chat endpoint, and has no default one. Set the option "
                f"{self.name}.model=MODEL@URL (-o), such as {self.name}.model=qwen3@http://localhost:11434/v1."
            )
        return parse_endpoint(self.model)

    @property
    def _temperature(self) -> float:
        default = _SAMPLING_TEMPERATURE if self.samples > 1 else 0
        return default if self.temperature is None else self.temperature

    @property
    def uses_references(self) -> bool:
        return self.references and super().uses_references

    @property
    def uses_documents(self) -> bool:
        return self.context

    def settings(self) -> dict[str, object]:
        info = self.corpus_info
        inputs = {"src": info.has_sources, "ref": self.uses_references, "doc": self.context}
        return {
            "model": self._endpoint,
            "prompt": PROMPT_DIGEST[:8],
            "lang": str(TagPair(info.source_tag, info.target_tag)) or "none",
            "inputs": "+".join(name for name, is_used in inputs.items() if is_used),
            "samples": self.samples,
            "temperature": f"{self._temperature:g}",
            "penalties": f"{','.join(map(str, _PENALTIES.values()))},max={_MAX_PENALTY}",
        }

    def fit(self, batches: Callable[[], Iterator[Batch]]) -> Self:
        """Emit the number of requests and an estimate of their tokens, before any is sent."""
        reviewer, seen_hashes = self._create_reviewer(), set[int]()
        request_count = byte_count = 0
        has_contexts = False
        for batch in batches():
            for request in self._list_requests(self._build_segments(batch)):
                has_contexts |= request.segment.context is not None
                if hash(request) not in seen_hashes and not reviewer.get_cached_review(request):
                    request_count += 1
                    byte_count += len((INSTRUCTIONS + request.segment.format_message()).encode(errors="replace"))
                seen_hashes.add(hash(request))
        if self.context and seen_hashes and not has_contexts:
            raise InputError(
                f"{self.name}.context=true needs documents of several segments: give documents= or the column doc."
            )
        if request_count:
            cached_count = len(seen_hashes) - request_count
            emit_notice(
                f"{self.name} will send {request_count:,} request{'s' * (request_count > 1)} to {self._endpoint}, "
                f"plus any retries: about {byte_count / _BYTES_PER_TOKEN:,.0f} input tokens and "
                f"{request_count * _REPLY_TOKENS:,} output tokens, not counting a model's reasoning."
                + (f" The cache answers {cached_count:,} more." if cached_count else "")
            )
        return self

    def statistics(self, batch: Batch) -> Float64Array:
        return self.analyze_batch(batch)[0]

    def analyze_batch(self, batch: Batch) -> tuple[Float64Array, list[Any]]:
        segments = self._build_segments(batch)
        requests = self._list_requests(segments)
        reviews = dict(self._create_reviewer().iter_reviews(requests, self.timeout, self.concurrency))
        if reviews and all(review.failure for review in reviews.values()):
            reason, _ = Counter(review.failure for review in reviews.values()).most_common(1)[0]
            emit_notice(f"{self.name} got no usable reply for a whole batch. The most frequent reason: {reason}.")
        statistics, analyses = np.zeros((len(batch), _FIRST_SEVERITY + len(SEVERITIES))), []
        for row, segment in zip(statistics, segments, strict=True):
            if segment.translation.strip():
                samples = [reviews[ReviewRequest(segment, index)] for index in range(self.samples)]
            else:
                samples = [_review_empty_translation(segment)]
            valid_samples = [review.spans for review in samples if not review.failure]
            if valid_samples:
                counts = np.array([_count_severities(spans) for spans in valid_samples])
                penalties = np.minimum(counts @ [_PENALTIES[severity] for severity in SEVERITIES], _MAX_PENALTY)
                row[:] = penalties.mean(), 1, 0, len(samples) - len(valid_samples), *counts.mean(axis=0)
            else:
                row[_MISSING] = 1
            analyses.append(SpanAnalysis(_merge_samples(valid_samples)))
        return statistics, analyses

    def score(self, totals: Float64Array) -> Float64Array:
        with np.errstate(invalid="ignore"):
            return totals[..., _PENALTY] / totals[..., _SCORED]

    def details(self, totals: Float64Array) -> dict[str, Any]:
        """Return the numbers of scored and missing segments, and of errors by severity."""
        errors = dict(zip(SEVERITIES, totals[_FIRST_SEVERITY:].tolist(), strict=True))
        return {"scored": round(totals[_SCORED]), "missing": round(totals[_MISSING]), **errors}

    def notices(self, totals: Float64Array) -> list[str]:
        notices, missing_count, sample_count = [], round(totals[_MISSING]), round(totals[_MISSING_SAMPLES])
        if missing_count:
            notices.append(
                f"{self.name} has no score for {missing_count:,} of {missing_count + round(totals[_SCORED]):,} "
                f"segments: the endpoint blocked them, or {MAX_ATTEMPTS} replies were incomplete, malformed or "
                "quoted text that is not in the translation. They are left out of the means. To request them "
                f"again, set the option {self.name}.retry_missing=true (-o)."
            )
        if sample_count:
            notices.append(
                f"{self.name} left out {sample_count:,} unusable samples of segments that have other samples."
            )
        return notices

    def _create_reviewer(self) -> Reviewer:
        return Reviewer(self._endpoint, self._temperature, self.retry_missing)

    def _build_segments(self, batch: Batch) -> list[Segment]:
        texts, absent = [*batch.texts, None], [-1] * len(batch)
        tags = (self.corpus_info.source_tag, self.corpus_info.target_tag)
        languages = [tag.name if tag else None for tag in tags]
        sources = absent if batch.sources is None else batch.sources
        contexts = batch.contexts if self.context and batch.contexts is not None else absent
        return [
            Segment(
                batch.texts[hypothesis],
                texts[source],
                tuple(batch.texts[index] for index in references if index >= 0 and self.references),
                texts[context],
                *languages,
            )
            for hypothesis, source, references, context in zip(
                batch.hypotheses, sources, batch.references, contexts, strict=True
            )
        ]

    def _list_requests(self, segments: list[Segment]) -> list[ReviewRequest]:
        indices = range(self.samples)
        return [
            ReviewRequest(segment, index) for segment in segments if segment.translation.strip() for index in indices
        ]


def _review_empty_translation(segment: Segment) -> Review:
    """Mark the whole original as omitted, which needs no model."""
    side, text = segment.original
    return Review([ErrorSpan(0, len(text), "critical", "omission", side=side)] if text.strip() else [])


def _count_severities(spans: list[ErrorSpan]) -> list[int]:
    return [sum(span.severity == severity for span in spans) for severity in SEVERITIES]


def _merge_samples(samples: list[list[ErrorSpan]]) -> list[ErrorSpan]:
    """Return each distinct span once, with the share of the samples that have it as its probability."""
    severities = defaultdict(list)
    for spans in samples:
        for span in spans:
            severities[span.side, span.start, span.end, span.category].append(span.severity)
    return sorted(
        ErrorSpan(start, end, Counter(votes).most_common(1)[0][0], category, len(votes) / len(samples), side)
        for (side, start, end, category), votes in severities.items()
    )
