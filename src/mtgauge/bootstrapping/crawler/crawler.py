"""Concurrent crawling of the listed sites for sentences, with the state in an SQLite database."""

import sqlite3
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from itertools import compress
from pathlib import Path

import httpx

from mtgauge.bootstrapping.config import CrawlConfig
from mtgauge.bootstrapping.crawler.pages import parse_page
from mtgauge.bootstrapping.crawler.site import Site, SiteUnavailableError, create_client
from mtgauge.bootstrapping.urls import get_site_name, resolve_link
from mtgauge.checks.wrong_language import find_wrong_language
from mtgauge.errors import InputError, emit_notice
from mtgauge.progress import track_progress
from mtgauge.text.language_id import is_identifiable
from mtgauge.text.languages import get_language_code
from mtgauge.text.script_matcher import get_script_matcher, select_script_matcher
from mtgauge.threads import open_thread_pool

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pages (
    url TEXT UNIQUE, site TEXT, loop INTEGER, outcome TEXT, foreign_count INTEGER, duplicate_count INTEGER
);
CREATE INDEX IF NOT EXISTS queue ON pages (site, loop);
CREATE TABLE IF NOT EXISTS sentences (fingerprint INTEGER UNIQUE, text TEXT, loop INTEGER);
"""


type _PageResult = tuple[str, list[httpx.URL], list[str]]  # The outcome, the links and the sentences.


def crawl_sites(
    config: CrawlConfig, lang: str, database_path: Path, loop: int, target_count: int, output_path: Path
) -> dict[str, int]:
    """Crawl until `loop` has `target_count` new sentences or the queue is empty, write them, and return the counts.

    Each page is recorded in one transaction, so an interrupted crawl, and the next loop, resume from there.
    """
    try:
        with closing(sqlite3.connect(database_path)) as database:
            database.executescript(_SCHEMA)
            _Crawler(config, lang, database, loop).crawl_pages(target_count)
            with output_path.open("w", encoding="utf-8", newline="") as file:
                rows = database.execute("SELECT text FROM sentences WHERE loop = ? ORDER BY rowid", [loop])
                file.writelines(f"{text}\n" for (text,) in rows)
            return _count_outcomes(database, loop)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use {database_path}: {error}.") from error


def _count_outcomes(database: sqlite3.Connection, loop: int) -> dict[str, int]:
    pages = database.execute("SELECT 'pages_' || outcome, count(*) FROM pages WHERE loop = ? GROUP BY 1", [loop])
    dropped = database.execute("SELECT total(foreign_count), total(duplicate_count) FROM pages WHERE loop = ?", [loop])
    (kept_count,) = database.execute("SELECT count(*) FROM sentences WHERE loop = ?", [loop]).fetchone()
    other_language_count, duplicate_count = map(int, dropped.fetchone())
    return {"kept": kept_count, "other_language": other_language_count, "duplicate": duplicate_count, **dict(pages)}


class _Crawler:
    """One loop's crawl. Worker threads fetch and parse; only the calling thread schedules and writes the database."""

    def __init__(self, config: CrawlConfig, lang: str, database: sqlite3.Connection, loop: int) -> None:
        self._config, self._lang, self._database, self._loop = config, get_language_code(lang), database, loop
        self._script_matcher = select_script_matcher(lang)
        if not is_identifiable(self._lang):
            check = "are checked only by script" if self._script_matcher.scripts else "are not checked"
            emit_notice(f"The language identifier does not support {lang!r}, so crawled sentences {check}.")
        start_urls = list(filter(None, map(resolve_link, config.urls)))
        self._start_urls = set(map(str, start_urls))
        # The number of pages that each listed site may still be asked for in this loop.
        self._page_budgets = dict.fromkeys(map(get_site_name, start_urls), config.max_pages)
        for site_name, count in database.execute("SELECT site, count(*) FROM pages WHERE loop = ? GROUP BY 1", [loop]):
            self._page_budgets[site_name] -= count
        with database:
            self._add_to_queue(start_urls)

    def crawl_pages(self, target_count: int) -> None:
        remaining_count = target_count - _count_outcomes(self._database, self._loop)["kept"]
        idle_sites, worker_count = deque(self._page_budgets), self._config.worker_count
        running: dict[Future[_PageResult], tuple[str, str]] = {}
        with create_client(self._config) as client, open_thread_pool(worker_count) as pool:
            sites = {site_name: Site(self._config, client) for site_name in idle_sites}
            with track_progress("Crawling", remaining_count) as advance:
                while True:
                    for _ in range(len(idle_sites)):
                        site_name = idle_sites.popleft()
                        can_submit = remaining_count > 0 and len(running) < worker_count
                        if can_submit and (url := self._get_next_url(site_name)):
                            running[pool.submit(_process_page, sites[site_name], url)] = site_name, url
                        else:
                            idle_sites.append(site_name)
                    if not running:
                        return
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        site_name, url = running.pop(future)
                        idle_sites.append(site_name)
                        added_count = self._record_page(site_name, url, future)
                        remaining_count -= added_count
                        advance(added_count)

    def _get_next_url(self, site_name: str) -> str | None:
        if self._page_budgets[site_name] <= 0:
            return None
        query = "SELECT url FROM pages WHERE site = ? AND loop IS NULL ORDER BY rowid LIMIT 1"
        return next((url for (url,) in self._database.execute(query, [site_name])), None)

    def _record_page(self, site_name: str, url: str, future: Future[_PageResult]) -> int:
        """Record the result of a page, and return the number of new sentences."""
        try:
            outcome, links, sentences = future.result()
        except SiteUnavailableError as error:
            emit_notice(f"Skipping {site_name} for the rest of this loop: {error}.")
            self._page_budgets[site_name] = 0
            with self._database as database:  # Move the page to the end of the queue, in case it is the cause.
                database.execute("UPDATE pages SET rowid = (SELECT max(rowid) + 1 FROM pages) WHERE url = ?", [url])
            return 0
        self._page_budgets[site_name] -= 1
        if outcome == "redirected" and not any(get_site_name(link) in self._page_budgets for link in links):
            outcome = "redirected_elsewhere"
        if url in self._start_urls and outcome not in ("read", "redirected"):
            emit_notice(f"The start page {url} was not read: {outcome.replace('_', ' ')}.")
        texts = self._filter_by_language(sentences)
        fingerprints = get_script_matcher().scan_texts(texts).loose_fingerprints.view("int64").tolist()
        rows = [(fingerprint, text, self._loop) for fingerprint, text in zip(fingerprints, texts, strict=True)]
        with self._database as database:
            added_count = database.executemany("INSERT OR IGNORE INTO sentences VALUES (?, ?, ?)", rows).rowcount
            database.execute(
                "UPDATE pages SET loop = ?, outcome = ?, foreign_count = ?, duplicate_count = ? WHERE url = ?",
                [self._loop, outcome, len(sentences) - len(texts), len(texts) - added_count, url],
            )
            self._add_to_queue(links)
        return added_count

    def _filter_by_language(self, sentences: list[str]) -> list[str]:
        texts = list(compress(sentences, ~self._script_matcher.scan_texts(sentences).is_wrong_script))
        is_wrong_language = find_wrong_language(texts, self._lang, strict=True)
        return [text for text, is_wrong in zip(texts, is_wrong_language, strict=True) if not is_wrong]

    def _add_to_queue(self, urls: list[httpx.URL]) -> None:
        """Queue the URLs that are on listed sites. Start pages, links and redirects all pass through here."""
        rows = [(str(url), site_name) for url in urls if (site_name := get_site_name(url)) in self._page_budgets]
        self._database.executemany("INSERT OR IGNORE INTO pages (url, site) VALUES (?, ?)", rows)


def _process_page(site: Site, url: str) -> _PageResult:
    result = site.fetch_page(httpx.URL(url))
    sentences, base_url, links = parse_page(result.body, result.content_type) if result.body else ([], "", [])
    base_url = str(resolve_link(base_url, url) or url)
    urls = (resolve_link(link, base_url) for link in ([result.location] if result.location else links))
    return result.outcome, list(filter(None, urls)), sentences
