import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["context_fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Return the directory of public data beside the checkout; tests that need it skip without it."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return path


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    """Keep the user's cache directory untouched, and disable the score cache so that every test computes its rows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MTGAUGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MTGAUGE_NO_CACHE", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def _ignore_sigpipe():
    """Ignore SIGPIPE, which importing sacreBLEU's command makes fatal: mock servers reply to closed clients."""
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)


@pytest.fixture
def run():
    """Run `mtgauge ARGS...` in this process; the result has exit_code, stdout and stderr."""
    from click.testing import CliRunner

    from mtgauge.cli.main import cli

    def run_command(*arguments, stdin=None):
        return CliRunner().invoke(cli, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)

    return run_command
