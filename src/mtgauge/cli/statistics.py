"""Options that `compare`, `correlate` and `meta` share."""

import click

from mtgauge.cli.options import combine_decorators

seed_option = click.option("--seed", type=int, default=0, show_default=True, help="Random seed.")
alpha_option = click.option("--alpha", default=0.05, show_default=True, help="Significance level.")
precomputed_score_options = combine_decorators(
    click.option("--only", multiple=True, metavar="NAMES", help="Of the input's columns of scores, use only these."),
    click.option("--lower-is-better", multiple=True, metavar="NAMES", help="Columns in which lower is better."),
)
