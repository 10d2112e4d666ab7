"""A small wordnet in four languages, written as WN-LMF files."""

LANGUAGES = ("en", "de", "ru", "zh")
# synset name -> its lemmas in each of LANGUAGES, and its relation
SYNSETS = {
    "vehicle": ("vehicle; Fahrzeug; транспорт; 车辆", ""),
    "car": ("car automobile; Auto Wagen; машина автомобиль; 汽车 车子", "hypernym vehicle"),
    "sedan": ("sedan; Limousine; седан; 轿车", "hypernym car"),
    "coupe": ("coupe;;;", "hypernym car"),
    "happy": ("happy glad; glücklich; счастливый; 高兴+的", "derivation happiness"),
    "happiness": ("happiness; Glück; счастье; 幸福", ""),
    "good": ("good; gut; хороший; 好的", "antonym bad"),
    "bad": ("bad; schlecht; плохой; 坏的", ""),
    "possible": ("possible; möglich; возможный; 可能", ""),
    "weekday": ("weekday;;;", ""),
    "monday": ("Monday; Montag;; 星期一", "hypernym weekday"),
    "tuesday": ("Tuesday; Dienstag;; 星期二", "hypernym weekday"),
    "state": ("state;;;", ""),
    "situation": ("situation;;;", "hypernym state"),
    "challenge": ("challenge;;;", "hypernym situation"),
    "difficulty": ("difficulty;;;", "hypernym state"),
    "problem": ("problem;;;", "hypernym difficulty"),
    "grow": ("grow;;;", ""),
    "balloon": ("balloon;;;", "hypernym grow"),
    **{f"step{i}": (f"step{i};;;", f"hypernym step{i + 1}" if i < 8 else "") for i in range(9)},
}


def build_lmf(lang):
    entries, synsets = [], []
    for ili, (name, (lemmas, relation)) in enumerate(SYNSETS.items(), 1):
        relation_type, _, target = (relation if lang == "en" else "").partition(" ")
        # As in the English wordnet, hypernyms join synsets, while antonyms and derivations join senses.
        synset_relation = sense_relation = ""
        if relation_type == "hypernym":
            synset_relation = f'<SynsetRelation relType="{relation_type}" target="{lang}-{target}"/>'
        elif relation_type:
            sense_relation = f'<SenseRelation relType="{relation_type}" target="{lang}-{target}-0"/>'
        for i, lemma in enumerate(lemmas.split(";")[LANGUAGES.index(lang)].split()):
            entries.append(
                f'<LexicalEntry id="{lang}-word-{name}-{i}"><Lemma writtenForm="{lemma}" partOfSpeech="n"/>'
                f'<Sense id="{lang}-{name}-{i}" synset="{lang}-{name}">{sense_relation if i == 0 else ""}</Sense>'
                "</LexicalEntry>"
            )
        synsets.append(f'<Synset id="{lang}-{name}" ili="i{ili}" partOfSpeech="n">{synset_relation}</Synset>')
    return "\n".join(
        [
            '<?xml version="1.0" encoding="UTF-8"?>',
            '<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.3.dtd">',
            '<LexicalResource xmlns:dc="https://globalwordnet.github.io/schemas/dc/">',
            f'<Lexicon id="test-{lang}" label="Test" language="{lang}" email="" license="MIT" version="1">',
            *entries,
            *synsets,
            "</Lexicon></LexicalResource>",
        ]
    )


def save_tiny_wordnets(directory):
    for lang in LANGUAGES:
        (directory / f"{lang}.xml").write_text(build_lmf(lang), encoding="utf-8")
    return directory
