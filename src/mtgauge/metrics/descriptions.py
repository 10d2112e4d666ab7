"""What each built-in metric measures, in one sentence for the readers of a report."""

_SENTENCE_SIMILARITY = "How close in meaning the translation is to the reference; 1 is the same."

DESCRIPTIONS = {
    "bleu": "How many words and short phrases the translation shares with the reference, from 0 to 100.",
    "chrf": "How many letter sequences the translation shares with the reference, from 0 to 100.",
    "chrf++": "How many letter sequences and words the translation shares with the reference, from 0 to 100.",
    "ter": "How many words in 100 must be changed to turn the translation into the reference; 0 is none.",
    "postedit": "How many words in 100 the post-editor changed, capitalization included; 0 is none.",
    "leven": "The share of words that need no change to turn the translation into the reference, from 0 to 1.",
    "jaccard": "Of the words in the translation or the reference, the share that is in both, from 0 to 1.",
    "dice": "How much of their vocabulary the translation and the reference share, from 0 to 1.",
    "cosine": "How alike the translation and the reference are in how often they use each word, from 0 to 1.",
    "semantic": "How close the translation is in meaning to the reference or source; 1 is the same.",
    **dict.fromkeys(("distil", "minilm", "mpnet", "roberta"), _SENTENCE_SIMILARITY),
    "bertscore": "How well each word is matched by one of similar meaning in the reference or source, from 0 to 1.",
    "bivert": "How little meaning is missing, added or changed, word by word; 1 is no change.",
    "context": "An estimate of how professional translators would rate it: 1 is flawless, 0.5 one major error.",
    "comet": "A trained model's estimate of how human raters would rate the translation, from about 0 to 1.",
    "xcomet": "A trained model's estimate of the translation's quality, from the errors that it finds; 1 is flawless.",
    "metricx": "An estimate of the error points that professional translators would give; 0 is flawless.",
    "judge": "The error points that a language model gives as a reviewer: 1 for a minor error, more for a major one.",
}
