"""Other tools' interfaces, implemented on mtgauge's metrics."""
