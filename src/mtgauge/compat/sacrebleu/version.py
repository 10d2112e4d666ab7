"""The sacreBLEU release whose API and scores this package matches. Signatures carry mtgauge's version."""

__version__ = version = "2.6.0"
__version_tuple__ = version_tuple = (2, 6, 0)
