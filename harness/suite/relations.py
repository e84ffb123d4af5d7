"""How a suite's cases are related: pairs, controls, and the clusters that statistics count."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from harness.base.cases import Case
from harness.core.digest import fingerprint
from harness.core.texts import composed


@dataclass(frozen=True)
class Relations:
    clusters: dict[str, int]  # by case id, in the suite's order
    pairs: dict[str, list[str]]  # without those of which a subset kept only one half
    controls: frozenset[str]

    @property
    def cluster_count(self) -> int:
        return len(set(self.clusters.values()))

    @cached_property
    def halves(self) -> dict[str, list[str]]:
        """For each case in a pair, all the cases of that pair."""
        return {case: halves for halves in self.pairs.values() for case in halves}


def content_key(case: Case, by_code_points: bool = False) -> bytes:
    """Equal for one question. The same input with other choices is another."""
    asked = [case.input, case.choices]
    return fingerprint(json.dumps(asked if by_code_points else composed(asked), sort_keys=True))


def relate(cases: Iterable[Case], *, by_code_points: bool = False) -> Relations:
    """Cases that share a pair or an identical input are one cluster, also through other cases."""
    links: dict[str, list[Hashable]] = {}
    pairs = defaultdict(list)
    unpaired = []
    for case in cases:
        links[case.id] = [content_key(case, by_code_points)]
        if case.pair is None:
            unpaired.append(case.id)
        else:
            links[case.id].append(case.pair)
            pairs[case.pair].append(case.id)
    return Relations(
        clusters=connect(links),
        pairs={name: halves for name, halves in pairs.items() if len(halves) > 1},
        controls=frozenset(unpaired if pairs else ()),
    )


def connect(links: dict[str, list[Hashable]]) -> dict[str, int]:
    """A number for each id, equal where a chain of shared keys joins two ids."""
    parents = list(range(len(links)))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    first: dict[Hashable, int] = {}
    for node, keys in enumerate(links.values()):
        for key in keys:
            parents[root(node)] = root(first.setdefault(key, node))
    return {name: root(node) for node, name in enumerate(links)}
