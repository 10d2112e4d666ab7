import mtgauge


def test_filter_reads_glossary_in_named_encoding(tmp_path):
    texts = {"a.en": "Set the size.\nCheck the size.\n", "a.de": "Größe festlegen.\nFormat prüfen.\n"}
    for name, text in {**texts, "terms.csv": "en,de\nsize,Größe\n"}.items():
        (tmp_path / name).write_text(text, "cp1252")
    outputs = [tmp_path / "kept.en", tmp_path / "kept.de"]
    inputs = [tmp_path / name for name in texts]
    mtgauge.filter(*inputs, outputs, lang="en-de", glossary=tmp_path / "terms.csv", encoding="cp1252")
    assert outputs[0].read_text() == "Set the size.\n"
