"""`mtgauge mib`."""

import click

from mtgauge.cli.options import format_option, no_cache_option, print_result


@click.command("mib")
@click.argument("config_path", metavar="FILE.toml")
@format_option
@no_cache_option
def command(config_path: str, output_format: str) -> None:
    """Grow a parallel corpus from monolingual text, and train translators on it.

    Each loop translates and back-translates new sentences, adds the pairs with the best round trips, and continues
    training both directions. Run the same command again to resume. A minimal FILE.toml:

    \b
    lang = "en-zh"
    folder = "run"
    keep = 1000                      # pairs added per loop
    [data]
    seed = ["seed.en", "seed.zh"]
    development = ["dev.en", "dev.zh"]
    monolingual = ["news.en"]
    """
    from mtgauge.bootstrapping import mib
    from mtgauge.bootstrapping.summary import build_bootstrapping_json, build_loop_table

    result = mib(config_path)
    print_result(output_format, lambda: [build_loop_table(result.loops)], lambda: build_bootstrapping_json(result))
