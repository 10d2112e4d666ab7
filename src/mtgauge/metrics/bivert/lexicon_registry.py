"""Resolution of the option `bivert.lexicon` to a lexicon backend."""

from collections.abc import Collection

from mtgauge.metrics.bivert.lexicon import Lexicon
from mtgauge.metrics.bivert.wordnets import WordnetLexicon, download_wordnets, find_wordnet_files


def open_lexicon(spec: str, languages: Collection[str]) -> Lexicon:
    """Open `wordnet` (downloaded), comma-separated WN-LMF files or directories, `babelnet[@URL]`, or `none`."""
    backend, _, url = spec.partition("@")
    if backend.lower() == "babelnet":
        from mtgauge.metrics.bivert.babelnet import BabelNetLexicon

        return BabelNetLexicon(url)
    if spec.lower() == "wordnet":
        return WordnetLexicon(download_wordnets(languages), languages)
    return WordnetLexicon([] if spec.lower() == "none" else find_wordnet_files(spec), languages)
