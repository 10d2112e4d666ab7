"""Multiloop incremental bootstrapping: growing a parallel corpus from monolingual text."""

from mtgauge.bootstrapping.pipeline import mib

__all__ = ["mib"]
