"""An OpenAI-compatible chat endpoint, and the client that chat translators and the `judge` metric share."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from mtgauge.errors import InputError, emit_notice
from mtgauge.io.http_client import ApiError, JsonApiClient, read_api_key, validate_base_url
from mtgauge.threads import open_thread_pool
from mtgauge.translation.replies import InvalidReplyError, read_completion

# The optional parts of a request, each with the words by which an error response names it.
_OPTIONAL_PARTS = {
    "temperature": r"temperature",
    "response_format": r"response.format|schema|grammar|structured",
    "the system role": r"system.{0,20}(role|message|prompt)|role.{0,40}system|developer instruction",
}
# Error responses that concern one text, so that the requests for other texts can succeed.
_TEXT_REJECTION = re.compile(
    r"(?i)content.?(filter|policy|management|exists risk)|ResponsibleAI|moderation|flagged|data_inspection|"
    r"invalid_prompt|prohibited.content|context.?(length|size|window)|prompt is too long"
)


@dataclass(frozen=True)
class ChatEndpoint:
    """A model on a server. It holds no key, so it can be pickled and printed.

    Attributes:
        url: The base URL, which usually ends in `/v1`.
        key_variable: The environment variable that holds the API key. If None, `OPENAI_API_KEY` is sent to OpenAI or
            to the server of `OPENAI_BASE_URL`, and no key is sent to other servers.
        api_version: The query parameter `api-version`, which Azure requires.
        rejected_parts: The optional parts of a request that the server was found to reject.
    """

    model: str
    url: str
    key_variable: str | None = None
    api_version: str | None = None
    rejected_parts: set[str] = field(default_factory=set, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.model}@{self.url}" + (f"?api-version={self.api_version}" if self.api_version else "")

    def read_key(self) -> str:
        """Return the API key, or "" if none is to be sent."""
        openai_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com"
        if self.key_variable is None and urlsplit(openai_url)[:2] != urlsplit(self.url)[:2]:
            return ""
        return read_api_key(self.key_variable or "OPENAI_API_KEY")


def parse_endpoint(spec: str) -> ChatEndpoint:
    """Parse `MODEL@URL` or `MODEL@URL#VARIABLE`. No error message quotes `spec`, in which a user may have put a key."""
    match = re.fullmatch(r"([^\s#?]+?)@(https?://[^#]*?)(?:\?api-version=([\w.-]{1,24}))?(?:#(.*))?", spec)
    if not match or "://" in match[1]:
        raise InputError(
            "A chat endpoint must have the form MODEL@URL, with a URL that starts with http:// or https://, "
            "such as gpt-4o@https://api.openai.com/v1."
        )
    model, url, api_version, variable = match.groups()
    url = validate_base_url(url).removesuffix("/chat/completions")
    if variable is not None and not (re.fullmatch(r"\w+", variable) and os.environ.get(variable)):
        raise InputError("In MODEL@URL#VARIABLE, VARIABLE must name an environment variable set to the API key.")
    return ChatEndpoint(model, url, variable, api_version)


class ChatClient:
    """The requests of one call to an endpoint. `request_reply` is thread-safe.

    Args:
        endpoint: The model and its server.
        timeout: Seconds for one attempt.
    """

    def __init__(self, endpoint: ChatEndpoint, timeout: float) -> None:
        self._endpoint, self._has_succeeded = endpoint, False
        key_header = "api-key" if endpoint.api_version else None
        self.api = JsonApiClient(endpoint.url, endpoint.read_key(), timeout=timeout, key_header=key_header)

    def request_reply(self, instructions: str, text: str, **parameters: Any) -> str:
        """Return the model's complete answer to `text`, without its reasoning.

        Args:
            instructions: The system message.
            text: The user message.
            parameters: `temperature` and `response_format`. One that the server rejects is omitted.

        Raises:
            InvalidReplyError: If the server or the model gave no usable answer for this text.
            ApiError: If the request failed for another reason.
        """
        try:
            response = self._send_request(instructions, text, parameters)
        except ApiError as error:
            if _is_text_rejection(error):
                reason = f"HTTP {error.status} {error.response_text[:300]}".rstrip()
                raise InvalidReplyError(reason, is_permanent=True) from None
            if error.status in (401, 403) and not self.api.key:
                hint = "No key was sent: name its environment variable, as in MODEL@URL#MY_KEY."
                raise ApiError(f"{error} {hint}", error.status) from None
            raise
        try:
            return read_completion(response, text)
        except InvalidReplyError as error:
            raise InvalidReplyError(self.api.redact_text(str(error))[:300]) from None
        except LookupError, TypeError, AttributeError:
            excerpt = self.api.redact_text(str(response))[:200]
            raise self.api.make_error(f"the response is not a chat completion: {excerpt}") from None

    def map_unordered[T, R](self, request: Callable[[T], R], items: Iterable[T], concurrency: int) -> Iterator[R]:
        """Yield the result of `request` for each item in order of completion, with `concurrency` calls in flight."""
        pending_items, first_error, known_parts = iter(items), None, set(self._endpoint.rejected_parts)
        with open_thread_pool(concurrency) as pool:
            running = {pool.submit(request, item) for item in islice(pending_items, concurrency)}
            # After a failure no new request is sent, but the responses in flight are billed, so they are yielded.
            while running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                first_error = first_error or next(filter(None, (future.exception() for future in finished)), None)
                yield from (future.result() for future in finished if not future.exception())
                if first_error is None:
                    running |= {pool.submit(request, item) for item in islice(pending_items, len(finished))}
        if "temperature" in self._endpoint.rejected_parts - known_parts:
            emit_notice(f"{self._endpoint} rejects temperature, so its default applies and replies may vary by run.")
        if first_error:
            raise first_error

    def _send_request(self, instructions: str, text: str, parameters: dict[str, Any]) -> Any:
        """Send the request, and send it again without each optional part that the server rejects."""
        endpoint = self._endpoint
        omitted_parts, optional_parts = set(endpoint.rejected_parts), [*parameters, "the system role"]
        query = {"api-version": endpoint.api_version} if endpoint.api_version else None
        while True:
            messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
            if "the system role" in omitted_parts:
                messages = [{"role": "user", "content": f"{instructions}\n\nThe user's message:\n{text}"}]
            body = {"model": endpoint.model, "messages": messages}
            body |= {name: value for name, value in parameters.items() if name not in omitted_parts}
            is_proven = self._has_succeeded
            try:
                response = self.api.request_json("chat/completions", query, body)
            except ApiError as error:
                sent_parts = [part for part in optional_parts if part not in omitted_parts]
                if not (part := _find_rejected_part(error, sent_parts, is_proven)):
                    raise
                omitted_parts.add(part)
            else:
                endpoint.rejected_parts.update(omitted_parts)
                self._has_succeeded = True
                return response


def _is_text_rejection(error: ApiError) -> bool:
    return error.status == 413 or (
        error.status in (400, 403, 422) and bool(_TEXT_REJECTION.search(error.response_text))
    )


def _find_rejected_part(error: ApiError, sent_parts: list[str], is_proven: bool) -> str | None:
    """Return the part that `error` names. Until a request has succeeded, any of them may be an unnamed cause."""
    if error.status not in (400, 422, 500, 501) or _is_text_rejection(error):
        return None
    for part in sent_parts:
        if re.search(_OPTIONAL_PARTS[part], error.response_text, re.IGNORECASE):
            return part
    if is_proven or error.status >= 500:
        return None
    return next((part for part in ("response_format", "temperature") if part in sent_parts), None)
