"""For tests that send signals to a command."""

import signal


def restore_default_sigint():
    """Restore the default handler: a process started in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
