"""The official settings of each WMT metrics task, which mtme_tasks.toml lists."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Literal

type OfficialAverage = Literal["wmt23", "wmt24"]


@dataclass(frozen=True)
class OfficialTask:
    """One table of mtme_tasks.toml, which describes the fields."""

    reference: str = "refA"
    references: Mapping[str, str] = field(default_factory=dict)
    gold: str = "mqm"
    system_gold: str | None = None
    mqm: Sequence[str] = ()
    golds: Mapping[str, str] = field(default_factory=dict)
    outliers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    human_systems: Sequence[str] = ()
    langs: Sequence[str] = ()
    average: OfficialAverage | None = None

    def get_gold(self, lang: str) -> str:
        """Return the name of the standard segment-level human scores of the pair `lang`."""
        return "mqm" if lang in self.mqm else self.golds.get(lang, self.gold)


def find_official_task(test_set: str) -> OfficialTask | None:
    """Return the settings of the test set whose directory is named `test_set`, or None for an unknown name."""
    tasks = tomllib.loads(files("mtgauge.corpus").joinpath("mtme_tasks.toml").read_text("utf-8"))
    return OfficialTask(**tasks[test_set.lower()]) if test_set.lower() in tasks else None
