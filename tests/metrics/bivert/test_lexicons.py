import gzip
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from local_service import run_mock_server

from mtgauge.errors import InputError
from mtgauge.metrics.bivert import wordnets
from mtgauge.metrics.bivert.lexicon_registry import open_lexicon
from mtgauge.metrics.bivert.senses import SenseGraph

KEY = "0123-test-key"


def compute_distance(lexicon, left, right, depth=False, languages=("en", "en")):
    senses = (tuple(lexicon.get_senses(word, lang)) for word, lang in zip((left, right), languages, strict=True))
    return SenseGraph(lexicon, depth).compute_distance(*senses)


def test_compute_distance_matches_worked_examples(wordnet_directory):
    lexicon = open_lexicon(str(wordnet_directory), ["en"])
    # sedan has one hypernym (2 - 1/1) and car two hyponyms (2 - 1/2).
    assert compute_distance(lexicon, "sedan", "car") == (1 + 1.5) / 2
    assert compute_distance(lexicon, "sedan", "coupe") == 2.5
    # car is the only hyponym of vehicle, which is the root: depths 3 and 2.
    assert compute_distance(lexicon, "sedan", "vehicle", depth=True) == 1.25 / 3 + 1 / 2
    assert compute_distance(lexicon, "car", "automobile") == 0
    assert compute_distance(lexicon, "car", "happy") is None
    assert compute_distance(lexicon, "car", "unheard") is None


def test_compute_distance_stops_after_seven_hops(wordnet_directory):
    lexicon = open_lexicon(str(wordnet_directory), ["en"])
    assert compute_distance(lexicon, "step0", "step7") == 7
    assert compute_distance(lexicon, "step0", "step8") is None


def test_open_lexicon_shares_english_relations_across_languages(wordnet_directory):
    lexicon = open_lexicon(str(wordnet_directory), ["de", "zh"])
    assert compute_distance(lexicon, "Limousine", "汽车", languages=("de", "zh")) == 1.25
    assert lexicon.get_senses("高兴", "zh") == lexicon.get_senses("glücklich", "de") != []


def test_get_signature_lists_versions_and_missing_languages(wordnet_directory):
    signature = open_lexicon(str(wordnet_directory), ["km", "de"]).get_signature()
    assert [entry.partition("@")[0] for entry in signature.split(",")] == ["de=test-de-1", "en=test-en-1", "km=none"]
    assert open_lexicon("none", ["de"]).get_signature() == "de=none"
    # Neither has a wordnet to download.
    assert open_lexicon("wordnet", ["km", "ru"]).get_signature() == "km=none,ru=none"


def test_open_lexicon_reuses_the_cached_store(wordnet_directory, monkeypatch):
    open_lexicon(str(wordnet_directory), ["en"])
    monkeypatch.setattr(wordnets, "_parse_lmf", None)
    assert compute_distance(open_lexicon(str(wordnet_directory), ["en"]), "sedan", "car") == 1.25


@pytest.mark.parametrize(
    "corrupt_bytes", [lambda data: data[:900], lambda data: gzip.compress(data)[:300], lambda _: b"a,b"]
)
def test_open_lexicon_names_a_corrupt_or_missing_file(wordnet_directory, tmp_path, corrupt_bytes):
    (tmp_path / "bad.xml").write_bytes(corrupt_bytes((wordnet_directory / "en.xml").read_bytes()))
    with pytest.raises(InputError, match=r"bad\.xml is truncated or is not a WN-LMF file"):
        open_lexicon(str(tmp_path), ["en"])
    with pytest.raises(InputError, match="neither a WN-LMF file"):
        open_lexicon(str(tmp_path / "absent.xml"), ["en"])


def test_download_wordnets_caches_and_raises_on_failure(wordnet_directory, tmp_path, monkeypatch):
    import wn

    monkeypatch.setattr(wn.config, "data_directory", tmp_path)
    responses = iter([(503, {}, b""), gzip.compress((wordnet_directory / "en.xml").read_bytes())])
    with run_mock_server(lambda _: next(responses)) as server:
        monkeypatch.setattr(wordnets, "DEFAULT_WORDNETS", {"en": f"{server.url}/en.xml.gz"})
        with pytest.raises(InputError, match=r"Cannot download the wordnet.*lexicon=none"):
            open_lexicon("wordnet", ["en"])
        for _ in range(2):
            assert compute_distance(open_lexicon("wordnet", ["en"]), "sedan", "car") == 1.25
    assert len(server.requests) == 2


def test_default_wordnets_are_in_the_wn_index(tmp_path, monkeypatch):
    import wn

    from mtgauge.text.languages import get_language_code

    monkeypatch.setattr(wn.config, "data_directory", tmp_path)
    assert {"en", "de", "zh"} <= wordnets.DEFAULT_WORDNETS.keys()
    for lang, name in wordnets.DEFAULT_WORDNETS.items():
        assert get_language_code(wn.config.get_project_info(name)["language"]) == lang


def build_edge(target, symbol, group):
    pointer = {"fSymbol": symbol, "name": group.title(), "shortName": "", "relationGroup": group, "isAutomatic": False}
    return {"language": "EN", "pointer": pointer, "target": target, "weight": 0.0, "normalizedWeight": 0.0}


WORDS = {"bn:1n": "sedan", "bn:2n": "coupe & co", "bn:3n": "motor_car"}
EDGES = {
    "bn:1n": [
        build_edge("bn:3n", "@", "HYPERNYM"),
        build_edge("bn:3n", "wd21", "HYPERNYM"),
        build_edge("bn:9n", "r", "OTHER"),
    ],
    "bn:2n": [
        build_edge("bn:3n", "@", "HYPERNYM"),
        build_edge("bn:8n", "!", "OTHER"),
        build_edge("bn:7v", "+", "OTHER"),
    ],
    "bn:3n": [build_edge("bn:1n", "~", "HYPONYM"), build_edge("bn:2n", "~", "HYPONYM")],
}
ERROR_RESPONSE = {"message": "Your key is not valid or the daily requests limit has been reached."}


def reply_as_babelnet(request):
    query = request.query
    if query["key"] != KEY:
        return ERROR_RESPONSE
    if request.path == "/v9/getSynsetIds":
        names = [name for name, word in WORDS.items() if (word, "EN") == (query["lemma"], query["searchLang"])]
        return [{"id": name, "pos": "NOUN", "source": "BABELNET"} for name in names]
    if request.path == "/v9/getSynset":
        return {"senses": [{"type": "BabelSense", "properties": {"fullLemma": WORDS[query["id"]], "language": "EN"}}]}
    if request.path == "/v9/getOutgoingEdges":
        return 200, {"Content-Encoding": "gzip"}, gzip.compress(json.dumps(EDGES[query["id"]]).encode())
    return {"version": "V5_3"}


def test_babelnet_caches_responses_and_never_logs_or_stores_the_key(monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    monkeypatch.setenv("BABELNET_KEY", KEY)
    with run_mock_server(reply_as_babelnet) as server:
        for _ in range(2):
            lexicon = open_lexicon(f"babelnet@{server.url}/v9", ["en"])
            assert compute_distance(lexicon, "sedan", "coupe & co") == 2.5
            assert compute_distance(lexicon, "sedan", "unheard") is None
            assert SenseGraph(lexicon).find_path(("bn:1n",), ("bn:2n",)) == ["sedan", "motor car", "coupe & co"]
            assert lexicon.get_synset("bn:2n")[2:4] == (["bn:8n"], ["bn:7v"])
            assert lexicon.get_signature() == f"babelnet-V5_3@{server.url}/v9"
            monkeypatch.delenv("BABELNET_KEY", raising=False)
    assert len(server.requests) == 10
    (cache_path,) = tmp_path.rglob("*.sqlite")
    assert KEY not in caplog.text + cache_path.read_text("latin-1")


def test_babelnet_raises_on_error_response_without_caching_it(monkeypatch, tmp_path):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    monkeypatch.delenv("BABELNET_KEY", raising=False)
    with run_mock_server(reply_as_babelnet) as server:
        lexicon = open_lexicon(f"babelnet@{server.url}/v9", ["en"])
        with pytest.raises(InputError, match="needs an API key"):
            lexicon.get_senses("sedan", "en")
        monkeypatch.setenv("BABELNET_KEY", "wrong-secret")
        with pytest.raises(InputError, match="invalid key and an exhausted daily quota") as error_info:
            lexicon.get_senses("sedan", "en")
        assert "wrong-secret" not in str(error_info.value)
        monkeypatch.setenv("BABELNET_KEY", KEY)
        assert lexicon.get_senses("sedan", "en") == ["bn:1n"]


def test_find_path_is_thread_safe(wordnet_directory):
    lexicon = open_lexicon(str(wordnet_directory), ["en"])
    endpoints = [tuple(lexicon.get_senses(word, "en")) for word in ("step0", "step7")]
    expected, graph = SenseGraph(lexicon).find_path(*endpoints), SenseGraph(lexicon)
    # The delay forces the threads to interleave.
    graph.get_synset = lambda synset_id: time.sleep(0.002) or lexicon.get_synset(synset_id)
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(lambda _: graph.find_path(*endpoints), range(4))) == [expected] * 4
    assert len(expected) == 8
