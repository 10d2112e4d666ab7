"""The tables and JSON of `filter`."""

from mtgauge.filtering.pipeline import FilterResult
from mtgauge.report.output.tables import Cell, Number, Table

# These rows are printed even if their count is 0, since programs may look them up.
_PERMANENT_ROWS = ("kept", "empty", "copy", "wrong_script", "excluded", "duplicate", "below_threshold", "outside_top")


def build_filter_json(result: FilterResult) -> dict[str, object]:
    """Return the counts of pairs, what was expected of them and, after a ranking, its metric and cutoff."""
    metric = result.metric
    ranking = {"metric": metric.name, "signature": result.signature, "cutoff": result.cutoff} if metric else {}
    by_lang = [
        {"lang": lang, "pairs": sum(counts.values()), "counts": counts}
        for lang, counts in result.counts_by_lang.items()
    ]
    return {
        "pairs": len(result.outcomes),
        "counts": result.counts,
        "scripts": result.scripts,
        "languages": result.languages,
        "checks": result.checks,
        **({"by_lang": by_lang} if by_lang else {}),
        **ranking,
    }


def build_filter_tables(result: FilterResult, has_output: bool) -> list[Table]:
    """Return one row per outcome, with a column for each language pair if there are several."""
    pair_count, by_lang = len(result.outcomes), result.counts_by_lang
    rows: list[list[Cell]] = [
        [
            name.replace("_", " "),
            count,
            Number(100 * count / pair_count, 1),
            *(counts[name] for counts in by_lang.values()),
        ]
        for name, count in result.counts.items()
        if count or name in _PERMANENT_ROWS
    ]
    source, target = (
        f"{'/'.join(languages) or 'any language'} ({'/'.join(scripts) or 'any script'})"
        for languages, scripts in zip(result.languages, result.scripts, strict=True)
    )
    notes = [f"Expected: {source} for the sources, {target} for the targets."]
    if "wrong_language" in result.checks and not all(result.languages):
        notes.append("Give -l to check the language of both sides.")
    if result.metric and result.cutoff is not None:
        signature = f" ({result.signature})" if result.signature else ""
        notes.append(f"The worst pair kept has {result.metric.title} {result.cutoff:.4g}{signature}.")
    if not has_output:
        notes.append("No pairs were written; give --output for that.")
    return [Table(["outcome", "pairs", "%", *by_lang], rows, f"{pair_count:,} pairs", notes)]
