"""A lexicon of wordnets in the WN-LMF format, joined through the interlingual index (ILI).

`wn` downloads and parses them. Its database needs many queries per step through the graph, so each file is converted
once into a key-value store with one record per word and one per synset.
"""

import hashlib
import lzma
import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mtgauge.errors import InputError, import_optional
from mtgauge.io.key_value_store import KeyValueStore, get_cache_directory
from mtgauge.metrics.bivert.lexicon import Synset, normalize_word
from mtgauge.progress import track_progress
from mtgauge.text.languages import get_language_code

_OPEN_MULTILINGUAL_LANGUAGES = "bg ca da el es eu fi fr gl he hr id is it ja lt nb nl nn pl pt ro sk sl sq sv th"
DEFAULT_WORDNETS = {
    "en": "oewn:2024",
    "de": "odenet:1.4",
    "ar": "omw-arb:1.4",
    "ms": "omw-zsm:1.4",
    "zh": "omw-cmn:1.4",
    **{lang: f"omw-{lang}:1.4" for lang in _OPEN_MULTILINGUAL_LANGUAGES.split()},
}
"""The wordnet of each language, at a pinned version so that scores do not change with `wn`'s index."""

_STORE_VERSION = 2
# Version 1 kept vowel marks in its keys, so its stores of these languages are rebuilt.
_VOCALIZED_LANGUAGES = frozenset(["ar", "arz", "fa", "he", "hbo", "ur", "yi"])
_FILE_PATTERNS = ("*.xml", "*.xml.gz", "*.xml.xz", "*.tar.gz", "*.tar.xz")
_PARSE_ERRORS = (OSError, EOFError, ValueError, AssertionError, lzma.LZMAError, tarfile.TarError, zlib.error)
# WN-LMF relation type -> the relation and its inverse
_RELATION_NAMES = {
    "hypernym": ("hypernyms", "hyponyms"),
    "instance_hypernym": ("hypernyms", "hyponyms"),
    "antonym": ("antonyms", "antonyms"),
    "derivation": ("derivations", "derivations"),
    "pertainym": ("derivations", "derivations"),
}


class WordnetLexicon:
    """The files among `paths` that cover `languages`. English is always included: the others use its relations."""

    def __init__(self, paths: Sequence[Path], languages: Collection[str]) -> None:
        self.paths, self._languages = paths, sorted(languages)
        # Each store comes with a mapping from its languages to the versions of their wordnets.
        stores = [(store.get("lexicons"), store) for store in map(_open_store, paths)]
        stores.sort(key=lambda item: ("en" not in item[0], sorted(item[0].items())))
        self._stores = [(versions, store) for versions, store in stores if versions.keys() & {"en", *languages}]

    def get_signature(self) -> str:
        def format_versions(lang: str) -> str:
            return "+".join(versions[lang] for versions, _ in self._stores if lang in versions) or "none"

        languages = {*self._languages, *(["en"] if format_versions("en") != "none" else [])}
        return ",".join(f"{lang}={format_versions(lang)}" for lang in sorted(languages))

    def get_senses(self, word: str, lang: str) -> Sequence[str]:
        stores = (store for versions, store in self._stores if lang in versions)
        return [sense for store in stores for sense in store.get(f"{lang} {normalize_word(word)}") or ()]

    def get_synset(self, synset_id: str) -> Synset:
        return Synset(*self._get_record(synset_id)[1:])

    def get_label(self, synset_id: str) -> str:
        return str(self._get_record(synset_id)[0])

    def _get_record(self, synset_id: str) -> list[Any]:
        """Return the label of a synset, followed by the fields of `Synset`."""
        return next(filter(None, (store.get(f"={synset_id}") for _, store in self._stores)), [synset_id])


def find_wordnet_files(spec: str) -> list[Path]:
    """Expand a comma-separated list of files and directories into files."""
    paths = []
    for path in (Path(item.strip()).expanduser() for item in spec.split(",")):
        children = sorted(child for pattern in _FILE_PATTERNS for child in path.glob(pattern))
        if not (path.is_file() or children):
            raise InputError(
                f"bivert.lexicon: {path} is neither a WN-LMF file nor a directory that contains one. "
                "The other valid values are wordnet, babelnet and none."
            )
        paths += children or [path]
    return paths


def download_wordnets(languages: Collection[str]) -> list[Path]:
    """Download the default wordnets that `wn` has not cached. A failure raises, since skipping one changes scores."""
    supported_languages = DEFAULT_WORDNETS.keys() & set(languages)
    wn, paths = import_optional("wn", "bivert", "A wordnet"), []
    for lang in sorted({"en", *supported_languages}) if supported_languages else ():
        try:
            with track_progress(f"Downloading {DEFAULT_WORDNETS[lang]}", None):
                paths.append(wn.download(DEFAULT_WORDNETS[lang], add=False, progress_handler=None))
        except Exception as error:  # wn propagates the exceptions of its HTTP library
            raise InputError(
                f"Cannot download the wordnet {DEFAULT_WORDNETS[lang]} ({str(error).splitlines()[0]}). Retry, pass "
                "WN-LMF files as the option bivert.lexicon=FILE,FILE, or score without them: bivert.lexicon=none."
            ) from error
    return paths


def _open_store(path: Path) -> KeyValueStore:
    """Open the cached store of a WN-LMF file, building it on a cache miss."""
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    store_path = get_cache_directory("lexicons") / f"{digest[:24]}.{_STORE_VERSION}.sqlite"
    if not store_path.is_file() and (v1_path := store_path.with_name(f"{digest[:24]}.1.sqlite")).is_file():
        store = KeyValueStore(v1_path)
        if _VOCALIZED_LANGUAGES.isdisjoint(store.get("lexicons")):
            return store
        store.close()
    if not store_path.is_file():
        with TemporaryDirectory(dir=store_path.parent) as directory, track_progress(f"Preparing {path.name}", None):
            with closing(KeyValueStore(Path(directory, store_path.name))) as temporary_store:
                temporary_store.put(sorted(_build_records(_parse_lmf(path), digest).items()))
            temporary_store.path.replace(store_path)
    return KeyValueStore(store_path)


def _parse_lmf(path: Path) -> list[Any]:
    wn = import_optional("wn", "bivert", "A wordnet")
    from wn import lmf, project

    try:
        resources = [lmf.load(package.resource_file(), progress_handler=None) for package in project.iterpackages(path)]
    except (wn.Error, *_PARSE_ERRORS) as error:
        raise InputError(f"{path} is truncated or is not a WN-LMF file ({error}). Download it again.") from error
    return [lexicon for resource in resources for lexicon in resource["lexicons"]]


def _build_records(lexicons: list[Any], digest: str) -> dict[str, Any]:
    # Maps the file's synset and sense IDs to the ILI, or to the file's synset ID where there is no ILI.
    synset_ids = {
        synset["id"]: synset["ili"] if synset.get("ili") not in (None, "", "in") else synset["id"]
        for lexicon in lexicons
        for synset in lexicon.get("synsets", [])
    }
    word_senses: dict[str, dict[str, None]] = defaultdict(dict)
    lemmas: dict[str, list[str]] = defaultdict(list)
    versions: dict[str, str] = defaultdict(str)
    proper_ids = set()
    for lexicon in sorted(lexicons, key=lambda lexicon: get_language_code(lexicon["language"]) != "en"):
        lang = get_language_code(lexicon["language"])
        versions[lang] += f"{lexicon['id']}-{lexicon['version']}@"
        for lemma, sense in _iter_senses(lexicon):
            if synset_id := synset_ids.get(sense["synset"]):
                synset_ids[sense["id"]] = synset_id
                lemmas[synset_id].append(lemma)
                # The Chinese wordnets attach the particle to an adjective; in running text it is a separate word.
                for form in (lemma, re.sub(r"(?<=.)\+?[的地]$", "", lemma)):
                    word_senses[f"{lang} {normalize_word(form)}"][synset_id] = None
                if lang == "en" and lemma.istitle():
                    proper_ids.add(synset_id)
    relations = _collect_relations(lexicons, synset_ids)
    records: dict[str, Any] = {word: list(senses) for word, senses in word_senses.items()}
    for synset_id in dict.fromkeys(synset_ids.values()):
        hypernyms, hyponyms, antonyms, derivations = (
            sorted(relations[name][synset_id]) for name in ("hypernyms", "hyponyms", "antonyms", "derivations")
        )
        label = "/".join(lemmas[synset_id][:3]) or synset_id
        records[f"={synset_id}"] = [label, hypernyms, len(hyponyms), antonyms, derivations, synset_id in proper_ids]
    return records | {"lexicons": {lang: version + digest[:8] for lang, version in versions.items()}}


def _iter_senses(lexicon: Any) -> Iterator[tuple[str, Any]]:
    for entry in lexicon.get("entries", []):
        if lemma := (entry.get("lemma") or {}).get("writtenForm"):
            yield from ((lemma, sense) for sense in entry.get("senses", []) if "synset" in sense)


def _collect_relations(lexicons: list[Any], synset_ids: dict[str, str]) -> dict[str, dict[str, set[str]]]:
    """Collect the relations between synsets. Those between senses move to their synsets, so all languages have them."""
    relations: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for lexicon in lexicons:
        for element in (*lexicon.get("synsets", []), *(sense for _, sense in _iter_senses(lexicon))):
            for relation in element.get("relations", []):
                source_id, target_id = synset_ids.get(element["id"]), synset_ids.get(relation["target"])
                if relation["relType"] in _RELATION_NAMES and source_id and target_id and source_id != target_id:
                    name, inverse_name = _RELATION_NAMES[relation["relType"]]
                    relations[name][source_id].add(target_id)
                    relations[inverse_name][target_id].add(source_id)
    return relations
