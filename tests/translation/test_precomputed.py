import gzip

import pytest

import mtgauge
from mtgauge.errors import InputError
from mtgauge.text.sentences import split_sentences
from mtgauge.translation.registry import build_translator


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "de").write_bytes("\ufeffMa\u0308use \r\nHund\r\n".encode())
    (tmp_path / "en").write_text("mice\ndog\n")
    return f"file:{tmp_path / 'de'},{tmp_path / 'en'}"


def test_translate_looks_up_texts_by_content(spec):
    assert mtgauge.translate(["Hund", "", "Mäuse"], translator=spec) == ["dog", "", "mice"]
    with pytest.raises(InputError, match="does not contain the text 'Katze'"):
        mtgauge.translate(["Katze"], translator=spec)


def test_get_signature_depends_on_content_not_file_format(spec, tmp_path):
    def get_signature(name):
        return build_translator(name, None, None).get_signature()

    table = tmp_path / "table.tsv"
    table.write_text("src\tmt\nHund\tdog\nMäuse\tmice\n")
    assert get_signature(f"file:{table}") == get_signature(spec)
    table.write_text("src\tmt\nHund\thound\nMäuse\tmice\n")
    assert get_signature(f"file:{table}") != get_signature(spec)


def test_command_writes_gzip_and_never_overwrites_input(run, spec, tmp_path):
    source = tmp_path / "de"
    for input_path in (source, tmp_path / "en"):
        content = input_path.read_bytes()
        result = run("translate", source, "--translator", spec, "-o", input_path)
        assert (result.exit_code, input_path.read_bytes()) == (2, content)
        assert f"{input_path}" in result.stderr
        assert "input" in result.stderr
    run("translate", source, "--translator", spec, "-o", tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"mice\ndog\n"


def test_build_translator_defaults_to_opus_model_of_pair():
    assert build_translator(None, "deu_Latn", "en").model == "Helsinki-NLP/opus-mt-de-en"
    with pytest.raises(InputError, match="opposite direction to de-en"):
        build_translator("Helsinki-NLP/opus-mt-en-de", "de", "en")
    with pytest.raises(InputError, match="both languages"):
        mtgauge.translate(["Hund"], "en")


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Müller kam am 3. Oktober bzw. Montag.", "Er ging!", "„Warum?“"],
        ["George W. Bush arrived.", "It rained."],
        ["下雨了。", "我们走吧！"],
        [],
    ],
)
def test_split_sentences_handles_abbreviations_and_chinese(sentences):
    assert split_sentences(" ".join(sentences) + " ") == sentences
