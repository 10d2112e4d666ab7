"""One module or package per metric. Calling this package, `mtgauge.metrics()`, returns the metric classes by name."""

import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mtgauge.metrics.base import Metric


class _CallableModule(ModuleType):
    def __call__(self) -> "dict[str, type[Metric]]":
        from mtgauge.metrics.registry import get_metric_class, list_metric_names

        return {name: get_metric_class(name) for name in list_metric_names()}


sys.modules[__name__].__class__ = _CallableModule
