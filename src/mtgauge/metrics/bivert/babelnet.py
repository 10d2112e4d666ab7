"""A lexicon on BabelNet's HTTP API (https://babelnet.org/guide), with every response cached on disk."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from mtgauge.errors import InputError
from mtgauge.io.http_client import JsonApiClient, read_api_key, validate_base_url
from mtgauge.io.key_value_store import KeyValueStore, get_cache_directory
from mtgauge.metrics.bivert.lexicon import Synset

DEFAULT_URL = "https://babelnet.io/v9"
API_KEY_VARIABLE = "BABELNET_KEY"


class BabelNetLexicon:
    """A client that sends a request only on a cache miss, so a run that exceeds the daily quota can be resumed."""

    def __init__(self, url: str = "") -> None:
        self._url = validate_base_url(url or DEFAULT_URL)
        url_digest = hashlib.sha256(self._url.encode()).hexdigest()[:16]
        self._cache = KeyValueStore(get_cache_directory("lexicons") / f"babelnet-{url_digest}.sqlite")

    def get_signature(self) -> str:
        version = self._fetch_value("getVersion", {}, lambda response: response["version"])
        return f"babelnet-{version}" + ("" if self._url == DEFAULT_URL else f"@{self._url}")

    def get_senses(self, word: str, lang: str) -> Sequence[str]:
        query = {"lemma": word, "searchLang": {"fil": "TL", "nb": "NO"}.get(lang, lang.upper())}
        return list(self._fetch_value("getSynsetIds", query, lambda response: [synset["id"] for synset in response]))

    def get_synset(self, synset_id: str) -> Synset:
        return Synset(*self._fetch_value("getOutgoingEdges", {"id": synset_id}, _parse_edges))

    def get_label(self, synset_id: str) -> str:
        def parse_first_lemma(response: Any) -> str:
            return next((str(sense["properties"]["fullLemma"]) for sense in response["senses"]), synset_id)

        return str(self._fetch_value("getSynset", {"id": synset_id}, parse_first_lemma)).replace("_", " ")

    def _fetch_value(self, endpoint: str, query: dict[str, str], parse_response: Callable[[Any], object]) -> Any:
        cache_key = " ".join([endpoint, *query.values()])
        if (cached_value := self._cache.get(cache_key)) is not None:
            return cached_value
        if not (api_key := read_api_key(API_KEY_VARIABLE)):
            raise InputError(f"BabelNet needs an API key. Register at babelnet.org and set ${API_KEY_VARIABLE}.")
        client = JsonApiClient(self._url, api_key, key_parameter="key", timeout=30)
        response = client.request_json(endpoint, query)
        if isinstance(response, dict) and "message" in response:
            raise client.make_error(
                f"the response is {response['message']!r}. An invalid key and an exhausted daily quota both cause "
                "this. Earlier responses are cached, so the same command resumes from here"
            )
        try:
            value = parse_response(response)
        except LookupError, TypeError:
            raise client.make_error(f"the {endpoint} response does not match BabelNet's schema") from None
        self._cache.put([(cache_key, value)])
        return value


def _parse_edges(edges: Any) -> Synset:
    def get_targets(field: str, *values: str) -> list[str]:
        return sorted({edge["target"] for edge in edges if edge["pointer"].get(field) in values})

    # The pointer symbols are Princeton WordNet's: ! antonym, + derivation, \ pertainym, @i instance of.
    hypernyms, hyponyms = get_targets("relationGroup", "HYPERNYM"), get_targets("relationGroup", "HYPONYM")
    antonyms, derivations = get_targets("fSymbol", "!"), get_targets("fSymbol", "+", "\\")
    return Synset(hypernyms, len(hyponyms), antonyms, derivations, is_proper=bool(get_targets("fSymbol", "@i")))
