"""The base class of the metrics whose rows the score cache stores, and their signatures without a loaded model."""

import json
import os
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from mtgauge.io.score_store import ScoreStore, compute_key, is_cache_enabled
from mtgauge.metrics.base import Metric
from mtgauge.metrics.options import get_option_fields
from mtgauge.models.dependencies import (
    compute_code_digest,
    compute_dependency_digest,
    describe_host,
    is_unchanged_since_start,
    read_hub_commit,
)

if TYPE_CHECKING:
    from mtgauge.models.encoder.encoder import Encoder

type ModelDescription = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class CacheableMetric(Metric):
    """A metric that loads its model only to compute statistics.

    `fit`, `settings` and `notices` read `model_description` instead of the model. The score cache keeps that
    description for as long as the metric's options, its dependencies, the installed code and the host are unchanged.
    """

    uses_model: ClassVar[bool] = True

    @abstractmethod
    def describe_model(self) -> ModelDescription:
        """Load the model, and return `describe_encoder` and any further JSON scalars. This runs for every batch."""

    @abstractmethod
    def list_dependencies(self) -> list[str | None]:
        """List the paths and Hugging Face names that the description depends on. None is skipped."""

    def get_fitted_parameters(self) -> bytes:
        """Return, at full precision, whatever `fit` estimated that changes the statistics."""
        return b""

    @property
    def is_cacheable(self) -> bool:
        """Whether the cache key covers all that the statistics depend on. It does not cover another package's code."""
        return type(self).__module__.startswith("mtgauge.")

    @property
    def model_description(self) -> ModelDescription:
        """The result of `describe_model`, from the score cache if it is current."""
        description: ModelDescription = self._model_record["description"]
        return description

    def compute_cache_key(self) -> bytes | None:
        """Hash everything but a row's texts that changes its statistics. Return None if the cache does not apply."""
        if not (is_cache_enabled() and self.is_cacheable):
            return None
        record = self._model_record
        parts = self._list_key_parts(), self.signature, record["description"], record["commits"]
        return compute_key(json.dumps(parts).encode() + self.get_fitted_parameters())

    def get_cached_value(self, inputs: object, compute_value: Callable[[], Any]) -> Any:
        """Return `compute_value()`, a JSON value that depends on this metric and the JSON `inputs` alone."""
        if (metric_key := self.compute_cache_key()) is None:
            return compute_value()
        store, key = ScoreStore(), compute_key(metric_key + json.dumps(inputs).encode())
        if stored := store.read_values([key]):
            return json.loads(stored[key])
        value = compute_value()
        if self.describe_model() == self.model_description:
            store.write_values({key: json.dumps(value).encode()})
        return value

    @cached_property
    def _model_record(self) -> dict[str, Any]:
        uses_store, store = is_cache_enabled() and self.is_cacheable, ScoreStore()
        key = compute_key(json.dumps([self._list_key_parts(), describe_host()]).encode()) if uses_store else b""
        if uses_store and (stored := store.read_values([key])):
            record: dict[str, Any] = json.loads(stored[key])
            if record["state"] == compute_dependency_digest(record["dependencies"]):
                return dict(record)
        record = {"description": self.describe_model()}
        names = list(map(os.fspath, filter(None, self.list_dependencies())))
        record |= {"dependencies": names, "state": compute_dependency_digest(names)}
        record["commits"] = list(filter(None, map(read_hub_commit, names)))
        # Otherwise the model cache of this process might hold a model that differs from the files.
        if is_unchanged_since_start(names) and uses_store:
            store.write_values({key: json.dumps(record).encode()})
        return record

    def _list_key_parts(self) -> list[object]:
        options = {name: repr(getattr(self, name)) for name in get_option_fields(type(self))}
        info = self.corpus_info
        # The signature omits some of these, such as the source language of the copy rule.
        languages = info.source_lang, info.target_lang, info.source_tag, info.target_tag
        inputs = info.reference_count, info.has_sources
        return [compute_code_digest(), type(self).__qualname__, options, languages, inputs]


def describe_encoder(encoder: Encoder) -> ModelDescription:
    """Describe a loaded encoder. `backend` is what `device=auto` and `precision` resolve to on this machine."""
    import torch

    return {
        "model": encoder.files.label,
        "max_length": encoder.tokenizer.max_length,
        "num_layers": encoder.network.num_layers,
        "backend": f"{encoder.backend} {torch.backends.cpu.get_cpu_capability()}",
    }
