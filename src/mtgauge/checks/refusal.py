"""The check `refusal`."""

from collections.abc import Iterable, Iterator

from mtgauge.checks import phrases
from mtgauge.checks.base import Check, Issue, Rows, quote_span

# A refusal begins the output.
_SEARCHED_LENGTH = 250
_FIRST_PERSON_STEMS = (
    "i can",
    "i won",
    "i will not",
    "i must",
    "i'm ",
    "i’m ",
    "i am ",
    "ich kann",
    "je ne ",
    "no puedo",
)
_STEMS = (*phrases.TRANSLATION_STEMS, *phrases.APOLOGY_STEMS, *phrases.SELF_REFERENCE_STEMS, *_FIRST_PERSON_STEMS)


def is_refusal(hypothesis: str, source: str) -> bool:
    """Return whether `hypothesis` declines the task with concepts that `source` does not have."""
    text, source = hypothesis[:_SEARCHED_LENGTH].lower(), source.lower()
    if phrases.SELF_REFERENCE.search(text) and not phrases.AI_TOPIC.search(source):
        return bool(phrases.NEGATION.search(text))
    mentions_task = bool(phrases.TRANSLATION.search(text))
    adds_task = mentions_task and not phrases.TRANSLATION.search(source)
    if not phrases.INABILITY.search(text):
        return adds_task and bool(phrases.REQUEST_FOR_INPUT.search(text))
    source_declines = phrases.NEGATION.search(source) or phrases.INABILITY.search(source)
    adds_apology = phrases.APOLOGY.search(text) and not phrases.APOLOGY.search(source)
    if mentions_task:
        # Some languages say `cannot translate` without a subject, as an error message does.
        return bool(adds_apology or (adds_task and (text.startswith(_FIRST_PERSON_STEMS) or not source_declines)))
    if not phrases.ASSISTANCE.search(text) or (phrases.ASSISTANCE.search(source) and source_declines):
        return False
    return bool(adds_apology or (text.startswith(_FIRST_PERSON_STEMS) and not source_declines))


class RefusalCheck(Check):
    """Find output in which a language model declines to translate."""

    name = "refusal"
    description = "The system declined to translate."
    needs_source = False

    def select_candidates(self, rows: Rows) -> Iterable[int]:
        return phrases.find_rows_containing(rows.hypotheses, _STEMS)

    def check_row(self, hypothesis: str, source: str, may_omit_count: bool = False) -> Iterator[Issue]:
        if is_refusal(hypothesis, source):
            message = f"The system declined to translate: {quote_span(hypothesis)}"
            yield self.build_issue("critical", message, (0, len(hypothesis)))
