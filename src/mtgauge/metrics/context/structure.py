"""The dependency parser and the semantic-role labeler, whose hidden states are concatenated with the encoder's."""

import torch
from torch import Tensor, nn

BIAFFINE_SIZE = 96
# The relations of Universal Dependencies without subtypes, and the roles of PropBank. Index 0 is the fallback.
RELATIONS = """dep acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj det discourse dislocated
expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root vocative
xcomp""".split()  # noqa: SIM905
ROLES = """_ ARG0 ARG1 ARG2 ARG3 ARG4 ARG5 ARGA ADJ ADV CAU COM CXN DIR DIS EXT GOL LOC LVB MNR MOD NEG PRD PRP PRR REC
TMP""".split()  # noqa: SIM905
_MAX_DISTANCE = 12


class Biaffine(nn.Module):
    """A classifier of ordered pairs of words ("Deep Biaffine Attention for Neural Dependency Parsing").

    With `ROLES` as its labels it is the role labeler, which scores each word as an argument of each predicate.
    """

    def __init__(self, hidden_size: int, label_count: int) -> None:
        super().__init__()
        self.encode_words = nn.Sequential(nn.Dropout(0.2), nn.Linear(hidden_size, 2 * BIAFFINE_SIZE), nn.GELU())
        self.weight = nn.Parameter(torch.zeros(label_count, BIAFFINE_SIZE + 1, BIAFFINE_SIZE + 1))
        self.distance_bias = nn.Parameter(torch.zeros(2 * _MAX_DISTANCE + 1, label_count))

    def forward(self, words: Tensor) -> Tensor:
        """Map [sentences, words, hidden_size] to logits [sentences, dependent, head, labels]."""
        dependents, heads = (nn.functional.pad(half, (0, 1), value=1) for half in self.encode_words(words).chunk(2, -1))
        positions = torch.arange(words.shape[1], device=words.device)
        bias = self.distance_bias[(positions - positions[:, None]).clamp(-_MAX_DISTANCE, _MAX_DISTANCE) + _MAX_DISTANCE]
        return torch.einsum("sild,sjd->sijl", torch.einsum("sic,lcd->sild", dependents, self.weight), heads) + bias


class DependencyParser(nn.Module):
    """Classifiers of arcs and relations. Word 0 is the root, and has the state of the first special token."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.arcs, self.relations = Biaffine(hidden_size, 1), Biaffine(hidden_size, len(RELATIONS))

    def encode_words(self, words: Tensor) -> Tensor:
        """Return the hidden states of both classifiers: [..., 4 * BIAFFINE_SIZE]."""
        return torch.cat([self.arcs.encode_words(words), self.relations.encode_words(words)], dim=-1)
