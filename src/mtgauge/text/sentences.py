"""Sentence splitting. Models trained on single sentences drop all but one when they are given several."""

import regex
from icu4py.breakers import SentenceBreaker

# ICU ends a sentence after an ordinal ("am 3. Oktober"), an initial and most abbreviations ("bzw. Montag"). A missed
# boundary costs little and a false one corrupts both halves, so a period counts only after a word unlike any of those.
_AMBIGUOUS_END = regex.compile(r"(?:^|[\s.(])(?:\d+|\p{L}{1,2}|\p{Lu}\p{L}{2,3}|[b-df-hj-np-tv-z]{3,4})\.\s*$")


def split_sentences(text: str) -> list[str]:
    """Split `text` into stripped sentences. A blank text gives an empty list."""
    sentences: list[str] = []
    for fragment in SentenceBreaker(" ".join(text.split()), "root"):
        if sentences and (_AMBIGUOUS_END.search(sentences[-1]) or not any(map(str.isalpha, fragment))):
            sentences[-1] += fragment
        else:
            sentences.append(fragment)
    return [sentence.strip() for sentence in sentences]
