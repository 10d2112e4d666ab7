"""Checks on the rows of a corpus."""

import numpy as np

from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import InputError, emit_notice


def select_rated_rows(corpus: Corpus) -> Corpus:
    """Select the machine translations that have a human score."""
    if corpus.human is None:
        raise InputError("There are no human scores. Pass human=, or a table column `human` (--column human=NAME).")
    mask = np.isfinite(corpus.human)
    if (flags := corpus.columns.get("is_human")) is not None and (flags == 1).any():
        emit_notice(f"{np.count_nonzero(flags == 1):,} rows marked is_human are human translations, and are left out.")
        mask &= flags != 1
    if not mask.any():
        raise InputError("No translation has a human score.")
    return corpus if mask.all() else corpus.select_rows(np.flatnonzero(mask))


def check_pairing(corpus: Corpus) -> None:
    """Raise `InputError` if rows share a `seg_id` but not a source, as when a table without ids lacks a row."""
    from rapidfuzz import fuzz

    texts = corpus.sources or next(iter(corpus.references), None)
    keys = zip(corpus.langs, corpus.seg_ids, strict=True) if corpus.langs else corpus.seg_ids
    text_by_key: dict[object, str] = {}
    for key, seg_id, text in zip(keys, corpus.seg_ids, texts or (), strict=False):
        first_text = text_by_key.setdefault(key, text) if text else text
        # In published data, copies of one text often differ in spacing or escapes.
        if text != first_text and fuzz.ratio(text, first_text) < 70:
            raise InputError(
                f"Segment {seg_id!r} is {first_text[:60]!r} for one system and {text[:60]!r} for another. "
                "Give the table a column seg_id that is the same for all translations of one source."
            )
