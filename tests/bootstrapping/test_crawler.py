"""The crawler on sites that these tests serve on loopback."""

import gzip
import itertools
import threading
import time
from contextlib import ExitStack

import httpx
import pytest
from local_service import run_mock_server

pytest.importorskip("trafilatura")

from mtgauge import Notice
from mtgauge.bootstrapping.config import CrawlConfig
from mtgauge.bootstrapping.crawler import robots
from mtgauge.bootstrapping.crawler.crawler import crawl_sites
from mtgauge.io.input_file import read_lines

HTML = {"Content-Type": "text/html"}
RIVER = "The river floods the lower fields every spring."
BAKER = "Our baker opens his shop before the sun rises."
TRAIN = "The last train to the coast leaves at midnight."


def make_page(*paragraphs, links=(), headers=HTML, encoding="utf-8"):
    menu = "".join(f'<a href="{link}">Read the next page of this site</a>' for link in links)
    text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return 200, headers, f"<html><body><nav>{menu}</nav><article>{text}</article></body></html>".encode(encoding)


def make_redirect(url):
    return 302, {"Location": url}, b""


def make_robots(text):
    return 200, {"Content-Type": "text/plain"}, text.encode()


def get_request_paths(site):
    return [request.path for request in site.requests]


@pytest.fixture
def serve_site():
    """Start a site from a mapping of paths to responses, or to functions that return them."""

    def get_response(pages, request):
        response = pages.get(request.path, (404, {}, b""))
        return response() if callable(response) else response

    with ExitStack() as stack:
        yield lambda pages: stack.enter_context(run_mock_server(lambda request: get_response(pages, request)))


@pytest.fixture
def run_crawl(tmp_path):
    def crawl_servers(*sites, loop=1, target_count=100, lang="en", **kwargs):
        config = CrawlConfig(urls=[site.url for site in sites], **{"delay": 0, "timeout": 600, **kwargs})
        counts = crawl_sites(config, lang, tmp_path / "crawl.sqlite", loop, target_count, tmp_path / "out.txt")
        return read_lines(tmp_path / "out.txt"), counts

    return crawl_servers


def test_crawl_splits_sentences_and_drops_other_languages_and_duplicates(serve_site, run_crawl):
    other_language_sentences = ["Der Zug an die Küste fährt erst um Mitternacht ab.", "这条河每年春天都会淹没田地。"]
    links = ["b", "b#top", "mailto:someone", "http://[broken", "file:b"]
    site = serve_site(
        {
            "/": make_page(f"{RIVER} {BAKER}", *other_language_sentences, links=links),
            "/b": make_page(RIVER.upper(), TRAIN, links=["/"]),
        }
    )
    sentences, counts = run_crawl(site)
    assert sentences == [RIVER, BAKER, TRAIN]
    assert counts == {"kept": 3, "other_language": 2, "duplicate": 1, "pages_read": 2}
    assert get_request_paths(site) == ["/robots.txt", "/", "/b"]
    assert site.requests[0].headers["User-Agent"].startswith("mtgauge/")


def test_crawl_decodes_declared_legacy_encoding(serve_site, run_crawl):
    sentence = "这条河每年春天都会淹没下游的田地。"
    site = serve_site({"/": make_page(sentence, headers={"Content-Type": "text/html; charset=gbk"}, encoding="gbk")})
    assert run_crawl(site, lang="zh")[0] == [sentence]


def test_crawl_follows_no_link_or_redirect_to_unlisted_site(serve_site, run_crawl):
    other_site = serve_site({"/": make_page(TRAIN)})
    schemeless_url = other_site.url.removeprefix("http:")
    pages = {
        "/away": make_redirect(other_site.url),
        "/twice": make_redirect("/bare"),
        "/bare": make_redirect(schemeless_url),
    }
    pages |= {"/moved": make_redirect("/new"), "/round": make_redirect("/round")}
    pages["/based"] = (200, HTML, f'<html><head><base href="{other_site.url}"></head><a href="x">x</a></html>'.encode())
    site = serve_site(
        {"/": make_page(RIVER, links=[other_site.url, schemeless_url, *pages]), "/new": make_page(BAKER), **pages}
    )
    sentences, counts = run_crawl(site)
    assert (sentences, other_site.requests) == ([RIVER, BAKER], [])
    assert counts["pages_redirected_elsewhere"] == 2


def test_crawl_applies_robots_rules_of_redirect_target(serve_site, run_crawl):
    other_site = serve_site(
        {
            "/robots.txt": make_robots("User-agent: *\nDisallow: /private"),
            "/": make_page(BAKER),
            "/open": make_page(TRAIN),
        }
    )
    pages = {"/a": make_redirect(f"{other_site.url}/private"), "/b": make_redirect(f"{other_site.url}/open")}
    site = serve_site({"/": make_page(RIVER, links=pages), **pages})
    assert sorted(run_crawl(site, other_site)[0]) == sorted([RIVER, BAKER, TRAIN])
    assert get_request_paths(other_site) == ["/robots.txt", "/", "/open"]


def test_crawl_applies_robots_wildcards_also_after_redirects(serve_site, run_crawl):
    rules = "\ufeffUser-agent: mtgauge\nDisallow: /private\nAllow: /private/but\nDisallow: /*.php$\n"
    links = ["/private/a", "/private/but", "/x.php", "/open/../private/b", "/%70rivate/c", "/go"]
    pages = {"/robots.txt": make_redirect("/rules"), "/rules": make_robots(rules), "/go": make_redirect("/private/d")}
    site = serve_site({"/": make_page(RIVER, links=links), **pages})
    run_crawl(site)
    assert get_request_paths(site) == ["/robots.txt", "/rules", "/", "/private/but", "/go"]


@pytest.mark.parametrize("case", ["error", "forbidden", "not_http", "slow"])
def test_crawl_skips_site_with_unusable_robots_file(serve_site, run_crawl, case):
    responses = {
        "error": (500, {}, b""),
        "forbidden": (403, {}, b""),
        "not_http": make_redirect("mailto:someone"),
    }
    site = serve_site(
        {"/robots.txt": responses.get(case, make_robots("User-agent: *\nCrawl-delay: 86400")), "/": make_page(RIVER)}
    )
    with pytest.warns(Notice, match="robots.txt"):
        assert run_crawl(site)[0] == []
    assert get_request_paths(site) == ["/robots.txt"]


RULES = "User-agent: *\nDisallow: /private\n"


@pytest.mark.parametrize(
    "response",
    [
        pytest.param(make_robots(RULES + "# comment\n" * 60_000), id="over 500 KiB"),
        pytest.param(make_robots(f"{RULES}#".ljust(500 * 1024 - 13, "#") + "\nDisallow: /other\n"), id="cut in a path"),
        pytest.param((200, {"Content-Encoding": "gzip"}, gzip.compress(RULES.encode())), id="gzip"),
        pytest.param((203, {}, RULES.encode()), id="203"),
        pytest.param(make_robots(f"User-agent: mt\nAllow: /\n\n{RULES}"), id="prefix of the name"),
        pytest.param(make_robots(f"User-agent: mtgauge-news\nDisallow: /\n{RULES}"), id="longer name"),
        pytest.param(make_robots("User-agent: *\rDisallow: /\r" + RULES.replace("*", "MTGauge/1.0")), id="version"),
        pytest.param(None, id="redirect to another site"),
    ],
)
def test_crawl_reads_robots_file_as_rfc_9309(serve_site, run_crawl, response):
    other_site = serve_site({"/rules": make_robots(RULES), "/": make_page(TRAIN)})
    pages = {"/": make_page(RIVER, links=["/private", "/open", other_site.url]), "/open": make_page(BAKER)}
    site = serve_site({"/robots.txt": response or make_redirect(f"{other_site.url}/rules"), **pages})
    assert run_crawl(site)[0] == [RIVER, BAKER]
    assert get_request_paths(site) == ["/robots.txt", "/", "/open"]
    assert get_request_paths(other_site) == ([] if response else ["/rules"])


def test_crawl_treats_status_204_as_empty_robots_file(serve_site, run_crawl):
    assert run_crawl(serve_site({"/robots.txt": (204, {}, b""), "/": make_page(RIVER)}))[0] == [RIVER]


def test_is_safe_redirect_rejects_only_public_to_private(monkeypatch):
    monkeypatch.setattr(robots, "_is_private_host", lambda host: host.startswith("private"))
    hosts = [("public", "public2"), ("public", "private"), ("private", "private2"), ("private", "public")]
    verdicts = [robots.is_safe_redirect(*(httpx.URL(f"http://{host}.test") for host in pair)) for pair in hosts]
    assert verdicts == [True, False, True, True]


@pytest.mark.parametrize(("delay", "rules"), [(0.1, ""), (0, "User-agent: *\nCrawl-delay: 0.1")])
def test_crawl_delays_requests_to_one_site(serve_site, run_crawl, delay, rules):
    times = []

    def record_time(response):
        return lambda: times.append(time.monotonic()) or response

    run_crawl(
        serve_site(
            {
                "/robots.txt": record_time(make_robots(rules)),
                "/": record_time(make_page(links=["a"])),
                "/a": record_time(make_page()),
            }
        ),
        delay=delay,
    )
    assert [later - earlier >= 0.1 for earlier, later in itertools.pairwise(times)] == [True, True]


def test_crawl_fetches_sites_concurrently(serve_site, run_crawl):
    barrier = threading.Barrier(2, timeout=60)
    sites = [serve_site({"/": lambda text=text: (barrier.wait(), make_page(text))[1]}) for text in (RIVER, BAKER)]
    assert sorted(run_crawl(*sites)[0]) == sorted([RIVER, BAKER])


def test_crawl_skips_large_compressed_and_binary_pages(serve_site, run_crawl):
    pages = {
        "/large": make_page(*[BAKER] * 100),
        "/gzip": (200, {**HTML, "Content-Encoding": "gzip"}, gzip.compress(make_page(*[TRAIN] * 1000)[2])),
        "/file": (200, {"Content-Type": "application/pdf"}, b"%PDF"),
    }
    sentences, counts = run_crawl(serve_site({"/": make_page(RIVER, links=pages), **pages}), max_page_bytes=2000)
    assert sentences == [RIVER]
    assert [counts[f"pages_{outcome}"] for outcome in ("too_large", "failed", "not_html")] == [1, 1, 1]


def test_crawl_resumes_queue_in_next_loop(serve_site, run_crawl):
    pages = {
        "/": make_page(RIVER, links=["a", "b", "c"]),
        "/a": make_page(RIVER),
        "/b": (429, {}, b""),
        "/c": make_page(TRAIN),
    }
    site = serve_site(pages)
    assert run_crawl(site, target_count=1)[0] == run_crawl(site, target_count=1)[0] == [RIVER]
    with pytest.warns(Notice, match="429"):
        assert run_crawl(site, loop=2)[0] == []
    pages["/b"] = make_page(BAKER)
    assert run_crawl(site, loop=3, max_pages=1)[0] == [TRAIN]
    assert run_crawl(site, loop=4)[0] == [BAKER]
    assert [path for path in get_request_paths(site) if path != "/robots.txt"] == ["/", "/a", "/b", "/c", "/b"]


def test_crawl_preserves_queue_during_outage(serve_site, run_crawl):
    links = [f"/{number}" for number in range(10)]
    pages = {"/": make_page(RIVER, links=links), **dict.fromkeys(links, lambda: 1 / 0)}  # The connection is dropped.
    site = serve_site(pages)
    with pytest.warns(Notice, match="did not respond"):
        run_crawl(site)
    pages.update(dict.fromkeys(links, make_page(BAKER)))
    assert run_crawl(site, loop=2)[1]["pages_read"] == 8
