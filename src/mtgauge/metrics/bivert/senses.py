"""The sense graph, which measures the semantic distance between two words."""

import math
from functools import cache

from mtgauge.metrics.bivert.lexicon import Lexicon

MAX_HOPS = 7

type Senses = tuple[str, ...]
type Distances = dict[str, float]


class SenseGraph:
    """A hypernym graph, searched from both words' synsets one hop at a time until they meet or reach `MAX_HOPS`.

    An edge's weight is the mean over its two nodes of 2 - 1/n, where n is the node's number of edges of that type
    (Sussna, 1993). With `scale_by_depth` it is divided by the depth of the deeper node, as in the BiVert paper.
    """

    def __init__(self, lexicon: Lexicon, scale_by_depth: bool = False) -> None:
        self.lexicon, self._scale_by_depth = lexicon, scale_by_depth
        self.get_synset = cache(lexicon.get_synset)
        self._get_edge_weights = cache(self._compute_edge_weights)
        self._levels: dict[Senses, list[tuple[Distances, list[str]]]] = {}

    def compute_distance(self, left: Senses, right: Senses) -> float | None:
        """Compute the weight of the shortest path: 0 for a shared synset, None if there is no path."""
        ancestor = self._find_common_ancestor(left, right)
        return None if ancestor is None else ancestor[0]

    def find_path(self, left: Senses, right: Senses) -> list[str]:
        """Return the labels of the synsets on the shortest path from `left` to `right`."""
        if (ancestor := self._find_common_ancestor(left, right)) is None:
            return []
        _, top, hop_count = ancestor
        nodes = [*self._find_descent(left, top, hop_count)[::-1], top, *self._find_descent(right, top, hop_count)]
        return [self.lexicon.get_label(node) for node in nodes]

    def _find_common_ancestor(self, left: Senses, right: Senses) -> tuple[float, str, int] | None:
        """Return the path weight, the ancestor's ID and the number of hops searched."""
        if left and right:
            for hop_count in range(MAX_HOPS + 1):
                left_distances, left_frontier = self._expand_senses(left, hop_count)
                right_distances, right_frontier = self._expand_senses(right, hop_count)
                if ancestors := left_distances.keys() & right_distances.keys():
                    return min((left_distances[node] + right_distances[node], node, hop_count) for node in ancestors)
                if not (left_frontier or right_frontier):
                    break
        return None

    def _expand_senses(self, senses: Senses, hop_count: int) -> tuple[Distances, list[str]]:
        """Return the distance to each synset within `hop_count` hops, and the synsets that the last hop updated."""
        if (levels := self._levels.get(senses)) is None:
            levels = self._levels.setdefault(senses, [(dict.fromkeys(senses, 0.0), list(senses))])
        while len(levels) <= hop_count:
            distances, frontier = levels[-1]
            next_distances, next_frontier = dict(distances) if frontier else distances, []
            for node in frontier:
                for parent, weight in self._get_edge_weights(node).items():
                    if distances[node] + weight < next_distances.get(parent, math.inf):
                        next_distances[parent] = distances[node] + weight
                        next_frontier.append(parent)
            # Copy the list, since another thread may be expanding the same senses.
            levels = self._levels[senses] = [*levels, (next_distances, next_frontier)]
        return levels[hop_count]

    def _find_descent(self, senses: Senses, node: str, hop_count: int) -> list[str]:
        """Return the synsets below `node` on the shortest path down to one of `senses`."""
        if node in senses:
            return []
        distances, _ = self._expand_senses(senses, hop_count - 1)
        children = (child for child in distances if node in self._get_edge_weights(child))
        _, child = min((distances[child] + self._get_edge_weights(child)[node], child) for child in children)
        return [child, *self._find_descent(senses, child, hop_count - 1)]

    def _compute_edge_weights(self, node: str) -> Distances:
        parents = self.get_synset(node).hypernyms
        divisor = 2 * self._compute_depth(node) if self._scale_by_depth else 2
        hyponym_counts = {parent: max(self.get_synset(parent).hyponym_count, 1) for parent in parents}
        return {parent: (4 - 1 / len(parents) - 1 / count) / divisor for parent, count in hyponym_counts.items()}

    def _compute_depth(self, node: str) -> int:
        visited = {node}
        while (parents := self.get_synset(node).hypernyms) and (node := parents[0]) not in visited:
            visited.add(node)
        return len(visited)
