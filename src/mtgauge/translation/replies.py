"""The answer in a chat completion, and the ways in which a completion fails to be one."""

import re
from typing import Any

# The spellings of a normal stop. A server that reports no reason is trusted.
_NORMAL_FINISH_REASONS = {"", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete"}
_REASONING_START = re.compile(r"\s*(?:<(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|channel\|>)")
_REASONING_END = re.compile(
    r"</(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class InvalidReplyError(Exception):
    """A reply that is unusable for one text. The message gives the reason.

    Attributes:
        is_permanent: Whether the server rejected the text itself, so that a retry cannot succeed.
    """

    def __init__(self, reason: str, is_permanent: bool = False) -> None:
        super().__init__(reason)
        self.is_permanent = is_permanent


def read_completion(response: Any, user_text: str) -> str:
    """Return the stripped answer in the JSON `response` to `user_text`.

    Raises:
        InvalidReplyError: If the answer is incomplete, empty, a declared refusal or not valid Unicode.
        LookupError, TypeError, AttributeError: If `response` is not a chat completion.
    """
    choice = response["choices"][0]
    finish_reason = choice.get("finish_reason")
    if str(finish_reason or "").lower() not in _NORMAL_FINISH_REASONS:
        raise InvalidReplyError(f"truncated completion (finish_reason={finish_reason})")
    content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
    if isinstance(content, list):
        parts = [{"text": part} if isinstance(part, str) else part for part in content]
        refusal = refusal or next((part.get("refusal") for part in parts if part.get("refusal")), None)
        content = "".join(part["text"] for part in parts if part.get("type", "text") in ("text", "output_text"))
    if refusal:
        raise InvalidReplyError(f"the model refused ({refusal})")
    if not (answer := _remove_reasoning(content, user_text).strip()):
        raise InvalidReplyError("empty completion")
    if match := _SURROGATE.search(answer):
        raise InvalidReplyError(f"completion with the unpaired UTF-16 surrogate U+{ord(match[0]):04X}")
    return answer


def _remove_reasoning(content: str, user_text: str) -> str:
    """Drop the chain of thought that local servers put before the answer.

    Its opening tag is absent if the chat template supplied it. As many closing tags as `user_text` has may be content.
    """
    ends = list(_REASONING_END.finditer(content))
    surplus_count = len(ends) - len(_REASONING_END.findall(user_text))
    if surplus_count > 0:
        return content[ends[surplus_count - 1].end() :]
    if _REASONING_START.match(content) and not _REASONING_START.match(user_text):
        return content[ends[0].end() :] if ends else ""
    return content
