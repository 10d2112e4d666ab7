"""Inspecting each system's output for problems that a score hides: empty lines, and text that was not postprocessed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import emit_notice
from mtgauge.kernels import strings
from mtgauge.scoring.batching import build_batch
from mtgauge.scoring.misalignment import find_misalignments
from mtgauge.text.formatting import format_list

_SAMPLE_SIZE = 100
_MAX_NAMED_SYSTEMS = 5


class _Artifact(NamedTuple):
    """Text that postprocessing should have removed. Any line that matches `pattern` contains one of `markers`."""

    description: str
    pattern: str
    markers: tuple[str, ...]
    min_line_fraction: float
    fix: str


_SPECIAL_TOKEN_PATTERN = (
    r"<pad>|<unk>|<[be]os>|(?<!<s>)</s>\s*$|<\|\w+\|>|\[(?:PAD|CLS|SEP)\]|^\s*(?:__\w{2,8}__|[a-z]{3}_[A-Z][a-z]{3}) "
)
_ARTIFACTS = (
    _Artifact("BPE markers ('@@ ')", r"\S@@(?: |$)", ("@@",), 0.02, "Join the subwords"),
    _Artifact("SentencePiece markers ('▁')", "▁", ("▁",), 0.02, "Decode the pieces"),
    _Artifact("byte-level BPE markers ('Ġ')", "(?:^| )Ġ.* Ġ", ("Ġ",), 0.2, "Decode the tokens"),
    _Artifact("WordPiece markers (' ##')", r"\w ##\w", ("##",), 0.1, "Join the subwords"),
    _Artifact(
        "special tokens, such as </s> or <pad>",
        _SPECIAL_TOKEN_PATTERN,
        ("<", "[", "_"),
        0.02,
        "Decode without special tokens",
    ),
    _Artifact(
        "tokenized punctuation, such as ' .'",
        r" [.,](?: |$)|&(?:apos|quot);",
        (" .", " ,", "&"),
        0.4,
        "Detokenize them",
    ),
    _Artifact(
        "a leading column of ids or scores", r"^(?:[A-Z]-)?-?\d[\d.]*(?:\t| \|\|\| )", ("\t", "|||"), 0.9, "Cut it off"
    ),
    _Artifact("enclosing quotes, as from JSON or CSV", r'^".*"$', ('"\n"',), 0.9, "Remove the quotes"),
    _Artifact(
        "UTF-8 that was decoded as another encoding, such as 'Ã¤'",
        r"[ÃÐØ][\x80-\xbfŸ]|[âã][\x80€]",
        ("Ã", "Ð", "Ø", "€", "\x80"),
        0.1,
        "Repair the encoding",
    ),
)
# Looking for the markers is much faster than matching the patterns.
_MARKERS = tuple(marker for artifact in _ARTIFACTS for marker in artifact.markers)


class OutputDiagnostics:
    """Findings per system, which are summed over the chunks of one language pair.

    Attributes:
        empty_counts: The number of blank hypotheses whose reference or source has text.
        row_counts: The number of hypotheses.
    """

    __slots__ = ("_artifact_notices", "empty_counts", "row_counts")

    def __init__(self) -> None:
        self.empty_counts: dict[str, int] = {}
        self.row_counts: dict[str, int] = {}
        self._artifact_notices: dict[str, str] = {}

    def add_chunk(self, corpus: Corpus) -> None:
        """Count the empty hypotheses of `corpus`, and inspect a sample of each system's first chunk."""
        others = corpus.references[0] if corpus.references else corpus.sources
        if blank_indices := strings.find_blank_indices(corpus.hypotheses):
            systems = (corpus.system_names[row] for row in blank_indices if others is None or others[row].strip())
            for system, count in Counter(systems).items():
                self.empty_counts[system] = self.empty_counts.get(system, 0) + count
        for system, rows in corpus.systems.items():
            indices = range(len(corpus))[rows] if isinstance(rows, slice) else np.asarray(rows)
            if system not in self.row_counts:
                sample = indices[:: len(indices) // _SAMPLE_SIZE + 1]
                text = "\n".join(map(corpus.hypotheses.__getitem__, sample))
                if any(map(text.__contains__, _MARKERS)):
                    self._inspect_sample(system, text, [others[row] for row in sample] if others else [])
            self.row_counts[system] = self.row_counts.get(system, 0) + len(indices)

    def _inspect_sample(self, system: str, sample: str, others: list[str]) -> None:
        hypotheses = sample.split("\n")
        for description, pattern, markers, min_fraction, fix in _ARTIFACTS:
            if sum(map(sample.count, markers)) < min_fraction * len(hypotheses):
                continue
            search = re.compile(pattern).search
            count = sum(1 for text in hypotheses if search(text))
            # What the references have too is the test set's convention.
            if count >= min_fraction * len(hypotheses) and count > 3 * sum(1 for text in others if search(text)):
                self._artifact_notices[system] = (
                    f"{system}: the hypotheses have {description}, which are scored as text. {fix} first."
                )
                return

    def list_notices(self) -> list[str]:
        """Return the notices of the systems that have a finding."""
        notices = list(self._artifact_notices.values())
        for system, count in self.empty_counts.items():
            if self.row_counts[system] > 1:
                notices.append(f"{system}: {count:,} of {self.row_counts[system]:,} hypotheses are empty.")
        return notices


def emit_output_notices(corpus: Corpus, prefix: str = "") -> tuple[str, ...]:
    """Emit and return the notices on empty, undecoded and misaligned output, for a run with `is_test_set=False`."""
    notices: list[str] = []
    parts = corpus.split_by_lang() if corpus.has_hypotheses else {}
    for lang, part in parts.items():
        diagnostics = OutputDiagnostics()
        diagnostics.add_chunk(part)
        misalignments = find_misalignments(part, build_batch(part, sources=False)[0])
        lang_prefix = f"{lang}: " if len(parts) > 1 else ""
        notices += (prefix + lang_prefix + text for text in (*diagnostics.list_notices(), *misalignments.values()))
    for notice in notices:
        emit_notice(notice)
    return tuple(notices)


def describe_missing_langs(systems_by_lang: Mapping[str, Iterable[str]]) -> list[str]:
    """Return a sentence on the systems that lack a language pair, if there are any."""
    langs_by_system: dict[str, list[str]] = {}
    for lang, systems in systems_by_lang.items():
        for system in systems:
            langs_by_system.setdefault(system, []).append(lang)
    incomplete = {system: langs for system, langs in langs_by_system.items() if len(langs) < len(systems_by_lang)}
    rule = f"Only a system with all {len(systems_by_lang)} language pairs has an average"
    if len(incomplete) > _MAX_NAMED_SYSTEMS:
        return [f"{rule}: {len(incomplete)} of the {len(langs_by_system)} systems lack one or more."]
    clauses = [
        f"{system} lacks {format_list(lang for lang in systems_by_lang if lang not in langs)}"
        for system, langs in incomplete.items()
    ]
    return [f"{rule}: {'; '.join(clauses)}."] if clauses else []
