"""sacreBLEU's functions for a corpus and for one segment."""

from collections.abc import Sequence

from mtgauge.compat.sacrebleu.metrics import BLEU, CHRF, TER, BLEUScore, CHRFScore, TERScore
from mtgauge.compat.sacrebleu.metrics.base import Streams


def corpus_bleu(
    hypotheses: Sequence[str],
    references: Streams,
    smooth_method: str = "exp",
    smooth_value: float | None = None,
    force: bool = False,
    lowercase: bool = False,
    tokenize: str = "13a",
    use_effective_order: bool = False,
) -> BLEUScore:
    """Compute corpus-level BLEU.

    Args:
        hypotheses: One translation per segment.
        references: Reference streams, each as long as `hypotheses`.
        smooth_method: `exp`, `floor`, `add-k` or `none`.
        smooth_value: The value for `floor` and `add-k`, or None for their default.
        force: Suppress the warning about tokenized hypotheses.
        lowercase: Ignore case.
        tokenize: One of `BLEU.TOKENIZERS`.
        use_effective_order: Omit the n-gram orders for which the hypothesis is too short.

    Returns:
        The score object.

    Raises:
        InputError: If the lengths differ, or an option is invalid.
    """
    metric = BLEU(lowercase, force, tokenize, smooth_method, smooth_value, effective_order=use_effective_order)
    return metric.corpus_score(hypotheses, references)


def raw_corpus_bleu(hypotheses: Sequence[str], references: Streams, smooth_value: float | None = 0.1) -> BLEUScore:
    """Compute corpus-level BLEU on tokenized text, with `floor` smoothing and effective order.

    Args:
        hypotheses: One translation per segment.
        references: Reference streams, each as long as `hypotheses`.
        smooth_value: The match count that replaces 0.

    Returns:
        The score object.

    Raises:
        InputError: If the lengths differ, or an option is invalid.
    """
    return corpus_bleu(hypotheses, references, "floor", smooth_value, True, tokenize="none", use_effective_order=True)


def sentence_bleu(
    hypothesis: str,
    references: Sequence[str],
    smooth_method: str = "exp",
    smooth_value: float | None = None,
    lowercase: bool = False,
    tokenize: str = "13a",
    use_effective_order: bool = True,
) -> BLEUScore:
    """Compute the BLEU of one segment.

    Args:
        hypothesis: The translation.
        references: Its references.
        smooth_method: `exp`, `floor`, `add-k` or `none`.
        smooth_value: The value for `floor` and `add-k`, or None for their default.
        lowercase: Ignore case.
        tokenize: One of `BLEU.TOKENIZERS`.
        use_effective_order: Omit the n-gram orders for which the hypothesis is too short.

    Returns:
        The score object.

    Raises:
        InputError: If an option is invalid.
        TypeError: If `hypothesis` is not a string, or `references` is one.
    """
    metric = BLEU(lowercase, False, tokenize, smooth_method, smooth_value, effective_order=use_effective_order)
    return metric.sentence_score(hypothesis, references)


def corpus_chrf(
    hypotheses: Sequence[str],
    references: Streams,
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2,
    remove_whitespace: bool = True,
    eps_smoothing: bool = False,
) -> CHRFScore:
    """Compute corpus-level chrF.

    Args:
        hypotheses: One translation per segment.
        references: Reference streams, each as long as `hypotheses`.
        char_order: The highest character n-gram order.
        word_order: The highest word n-gram order; 2 gives chrF++.
        beta: The weight of recall relative to precision.
        remove_whitespace: Exclude whitespace from character n-grams.
        eps_smoothing: Average the F-scores of all orders, rather than the precisions and recalls of non-empty orders.

    Returns:
        The score object.

    Raises:
        InputError: If the lengths differ, or an option is invalid.
    """
    metric = CHRF(char_order, word_order, beta, False, not remove_whitespace, eps_smoothing)
    return metric.corpus_score(hypotheses, references)


def sentence_chrf(
    hypothesis: str,
    references: Sequence[str],
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2,
    remove_whitespace: bool = True,
    eps_smoothing: bool = False,
) -> CHRFScore:
    """Compute the chrF of one segment.

    Args:
        hypothesis: The translation.
        references: Its references.
        char_order: The highest character n-gram order.
        word_order: The highest word n-gram order; 2 gives chrF++.
        beta: The weight of recall relative to precision.
        remove_whitespace: Exclude whitespace from character n-grams.
        eps_smoothing: Average the F-scores of all orders, rather than the precisions and recalls of non-empty orders.

    Returns:
        The score object.

    Raises:
        InputError: If an option is invalid.
        TypeError: If `hypothesis` is not a string, or `references` is one.
    """
    metric = CHRF(char_order, word_order, beta, False, not remove_whitespace, eps_smoothing)
    return metric.sentence_score(hypothesis, references)


def corpus_ter(
    hypotheses: Sequence[str],
    references: Streams,
    normalized: bool = False,
    no_punct: bool = False,
    asian_support: bool = False,
    case_sensitive: bool = False,
) -> TERScore:
    """Compute corpus-level TER.

    Args:
        hypotheses: One translation per segment.
        references: Reference streams, each as long as `hypotheses`.
        normalized: Apply Tercom's normalization and tokenization.
        no_punct: Remove punctuation.
        asian_support: Extend those two options to CJK characters.
        case_sensitive: Distinguish upper and lower case.

    Returns:
        The score object.

    Raises:
        InputError: If the lengths differ.
    """
    return TER(normalized, no_punct, asian_support, case_sensitive).corpus_score(hypotheses, references)


def sentence_ter(
    hypothesis: str,
    references: Sequence[str],
    normalized: bool = False,
    no_punct: bool = False,
    asian_support: bool = False,
    case_sensitive: bool = False,
) -> TERScore:
    """Compute the TER of one segment.

    Args:
        hypothesis: The translation.
        references: Its references.
        normalized: Apply Tercom's normalization and tokenization.
        no_punct: Remove punctuation.
        asian_support: Extend those two options to CJK characters.
        case_sensitive: Distinguish upper and lower case.

    Returns:
        The score object.

    Raises:
        TypeError: If `hypothesis` is not a string, or `references` is one.
    """
    return TER(normalized, no_punct, asian_support, case_sensitive).sentence_score(hypothesis, references)
