"""Extraction of sentences and links from a web page."""

import trafilatura
from w3lib.encoding import html_to_unicode

from mtgauge.text.sentences import split_sentences

# Shorter texts are headings and labels, and longer ones are unpunctuated lists.
_MIN_SENTENCE_BYTES, _MAX_SENTENCE_CHARACTERS = 15, 600
_MENUS = "//nav | //footer"


def parse_page(body: bytes, content_type: str) -> tuple[list[str], str, list[str]]:
    """Return the sentences of the main text, the page's `<base>` URL or "", and its links."""
    tree = trafilatura.load_html(html_to_unicode(content_type, body)[1])
    if tree is None:
        return [], "", []
    base_url, links = tree.xpath("string(//base/@href)"), list(map(str, tree.xpath("//a/@href")))
    # On a page with little text, trafilatura would fall back to the menus.
    text = trafilatura.extract(tree, fast=True, include_comments=False, include_tables=False, prune_xpath=_MENUS) or ""
    sentences = [
        sentence
        for paragraph in text.splitlines()
        for sentence in split_sentences(paragraph.removeprefix("- "))
        if len(sentence.encode()) >= _MIN_SENTENCE_BYTES and len(sentence) <= _MAX_SENTENCE_CHARACTERS
    ]
    return sentences, base_url, links
