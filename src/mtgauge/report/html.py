"""Self-contained HTML pages, and the page of `score`.

A page is a template in templates/ that extends base.html. It loads no external resource, and its content security
policy allows only mtgauge's own script, as a second defense behind the escaping of users' text.
"""

import base64
import datetime
import hashlib
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mtgauge.corpus.corpus import Corpus
from mtgauge.errors import get_recorded_notices
from mtgauge.io.atomic import FilePath, is_stream, write_text
from mtgauge.io.output_guard import Output, guard_outputs
from mtgauge.metrics.base import Metric
from mtgauge.report.score_page import build_score_page
from mtgauge.scoring.results import Results
from mtgauge.text.formatting import format_count
from mtgauge.version import __version__

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
"""Characters that HTML does not allow in text, such as the start of a terminal escape sequence."""
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("mtgauge.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def write_page(
    path: FilePath,
    template: str,
    *,
    kind: str,
    headline: str,
    findings: Sequence[str] = (),
    facts: Sequence[str] = (),
    notices: Sequence[str] = (),
    method: Sequence[str] = (),
    signatures: Iterable[tuple[str, str]] = (),
    browser: dict[str, Any] | None = None,
    scripts: Sequence[str] = (),
    title: str | None = None,
    metrics: Iterable[Metric] = (),
    glossary: Iterable[tuple[str, str]] = (),
    **context: Any,
) -> None:
    """Render a template, and write it atomically.

    Args:
        path: The output file.
        template: The name of a file in `mtgauge/report/templates/` that extends `base.html`.
        kind: The type of report, in a few words.
        headline: The main result, in one sentence.
        findings: Further sentences, listed under the headline.
        facts: Short labels, such as the number of segments.
        notices: The notices of the result. Inside a command, all of its notices are added.
        method: Sentences for the last section.
        signatures: Metric signatures for the last section, as (title, signature).
        browser: The result of `segment_browser.build_browser_data`, or None for no segment browser.
        scripts: Further JavaScript files in the template directory to run. Inline scripts and handlers do not run.
        title: The title of the report, which is displayed above the headline.
        metrics: The metrics to explain, each with its `description`.
        glossary: Further terms to explain, as (term, sentence).
        **context: The variables of `template`.

    Raises:
        InputError: `path` cannot be written, or is an input of the running command.
    """
    names = ["page.js", *(["text.js", "search.js", "browser.js"] if browser else []), *scripts]
    script = "\n".join(files("mtgauge.report").joinpath("templates", name).read_text("utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    notices = list(dict.fromkeys([*get_recorded_notices(), *notices]))
    glossary = dict([*((metric.title, metric.description) for metric in metrics), *glossary]).items()
    context |= {"title": title, "date": datetime.datetime.now().astimezone().date().isoformat(), "glossary": glossary}
    context |= {"kind": kind, "headline": headline, "findings": findings, "facts": facts, "notices": notices}
    context |= {"method": method, "signatures": list(signatures), "browser": browser, "version": __version__}
    context |= {"script": Markup(script), "script_hash": f"sha256-{digest}"}
    with guard_outputs([Output("path (--report)", path, _get_required_suffixes(Path(path)))]):
        write_text(path, _CONTROL_CHARACTERS.sub("\ufffd", _ENVIRONMENT.get_template(template).render(context)))


def _get_required_suffixes(path: Path) -> tuple[str, ...]:
    """Return the suffixes under which a report may replace the content of `path`; any if that is empty or a page."""
    if is_stream(path) or not path.is_file():
        return ()
    with path.open("rb") as file:
        return () if file.read(9).lower() in (b"", b"<!doctype") else (".html", ".htm")


def format_corpus_facts(corpus: Corpus) -> list[str]:
    """Format the size and the languages of `corpus`, for the `facts` of `write_page`."""
    system_count, segment_count = corpus.grid.shape
    counts = {"system": system_count, "segment": segment_count, "reference": len(corpus.references)}
    counts["language pair"] = len(corpus.rows_by_lang) if corpus.langs else 0
    facts = [format_count(count, noun) for noun, count in counts.items() if count]
    return [*facts, corpus.lang] if corpus.lang else facts


def write_score_report(results: Results, path: FilePath, *, title: str | None = None) -> None:
    """Write the HTML report of `mtgauge score`.

    Args:
        results: The result of `mtgauge.score` for a mapping of systems or a `Corpus`.
        path: The output file, which is written atomically.
        title: The title of the report.
    """
    write_page(
        path,
        "score.html",
        kind="Scores",
        title=title,
        facts=format_corpus_facts(results.corpus),
        notices=results.notices,
        metrics=results.metrics.values(),
        signatures=[(metric.title, results.signatures[name]) for name, metric in results.metrics.items()],
        **build_score_page(results),
    )
