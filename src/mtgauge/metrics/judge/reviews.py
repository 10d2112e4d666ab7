"""Requests for reviews, and the cache that keeps each from being paid for twice."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from mtgauge.io.key_value_store import KeyValueStore, get_cache_directory
from mtgauge.metrics.judge.prompt import (
    INSTRUCTIONS,
    PROMPT_DIGEST,
    RESPONSE_FORMAT,
    RETRY_INSTRUCTIONS,
    Segment,
    parse_reply,
)
from mtgauge.text.spans import ErrorSpan
from mtgauge.translation.endpoint import ChatClient, ChatEndpoint
from mtgauge.translation.replies import InvalidReplyError

MAX_ATTEMPTS = 3


class ReviewRequest(NamedTuple):
    """One sample of the judge's opinion on a segment."""

    segment: Segment
    sample_index: int


class Review(NamedTuple):
    """The errors of one sample, or the reason why there is no usable reply."""

    spans: list[ErrorSpan]
    failure: str = ""


class Reviewer:
    """An endpoint behind the cache. The cache's keys are hashes, and its values are offsets and labels.

    Args:
        endpoint: The model and its server.
        temperature: The sampling temperature.
        retries_missing: Whether a failure in the cache is requested again.
    """

    def __init__(self, endpoint: ChatEndpoint, temperature: float, retries_missing: bool) -> None:
        self._endpoint, self._temperature, self._retries_missing = endpoint, temperature, retries_missing
        self._store = KeyValueStore(get_cache_directory("judge") / "reviews.sqlite")

    def compute_key(self, request: ReviewRequest) -> str:
        """Hash everything that affects the reply."""
        settings = [str(self._endpoint), PROMPT_DIGEST, float(self._temperature), request.sample_index]
        return hashlib.sha256(json.dumps([*settings, request.segment.format_message()]).encode()).hexdigest()

    def get_cached_review(self, request: ReviewRequest) -> Review | None:
        record = self._store.get(self.compute_key(request))
        if record is None or (record["failure"] and self._retries_missing):
            return None
        spans = [ErrorSpan(start, end, *labels)._replace(side=side) for side, start, end, *labels in record["spans"]]
        return Review(spans, record["failure"])

    def iter_reviews(
        self, requests: Iterable[ReviewRequest], timeout: float, concurrency: int
    ) -> Iterator[tuple[ReviewRequest, Review]]:
        """Yield the review of each distinct request, in any order."""
        pending_requests = []
        for request in dict.fromkeys(requests):
            if review := self.get_cached_review(request):
                yield request, review
            else:
                pending_requests.append(request)
        if pending_requests:
            client = ChatClient(self._endpoint, timeout)
            yield from client.map_unordered(partial(self._fetch_review, client), pending_requests, concurrency)

    def _fetch_review(self, client: ChatClient, request: ReviewRequest) -> tuple[ReviewRequest, Review]:
        message = request.segment.format_message()
        for attempt in range(MAX_ATTEMPTS):
            instructions = RETRY_INSTRUCTIONS if attempt else INSTRUCTIONS
            # At temperature 0, the last attempt would repeat the second.
            temperature = max(self._temperature, 0.3) if attempt > 1 else self._temperature
            try:
                reply = client.request_reply(
                    instructions, message, temperature=temperature, response_format=RESPONSE_FORMAT
                )
                review = Review(parse_reply(reply, request.segment))
                break
            except InvalidReplyError as error:
                review = Review([], str(error))
                if error.is_permanent:
                    break
        spans = [[span.side, span.start, span.end, span.severity, span.category] for span in review.spans]
        self._store.put([(self.compute_key(request), {"spans": spans, "failure": review.failure})])
        return request, review
