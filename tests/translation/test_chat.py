"""`ChatTranslator` against a mock endpoint. tests/io/test_http_client.py covers retries, redirects and proxies."""

import logging
import pickle
import re
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest
from local_service import make_completion, reply_in_sequence, run_mock_server

import mtgauge
from mtgauge.errors import InputError, Notice
from mtgauge.translation.api import build_pair_translator
from mtgauge.translation.registry import build_translator

KEY = "sk-test+1234/secret"


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def get_user_text(request):
    return request.body["messages"][-1]["content"]


def reply_uppercase(request):
    return make_completion(get_user_text(request).upper())


def build_chat_translator(server, key_suffix="#TEST_KEY"):
    return build_translator(f"small@{server.url}/v1{key_suffix}", "de", "en")


def test_translate_sends_each_distinct_text_in_one_request():
    with run_mock_server(reply_uppercase) as server:
        assert build_chat_translator(server).translate(["a", " ", 'b "{}"', "a"]) == ["A", "", 'B "{}"', "A"]
    assert sorted(map(get_user_text, server.requests)) == ["a", 'b "{}"']
    request = server.requests[0]
    assert (request.path, request.body["model"], request.body["temperature"]) == ("/v1/chat/completions", "small", 0)
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert "from German into English" in request.body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("response", "message", "request_count"),
    [
        ({"choices": []}, "not a chat completion", 1),
        (make_completion(" \n"), "empty completion", 2),
        (make_completion(None), "empty completion", 2),
        (make_completion("<think>Well"), "empty completion", 2),
        (make_completion("The first half", "length"), "truncated completion.*length", 2),
        (make_completion("The", "content_filter"), "truncated completion.*content_filter", 2),
        (make_completion("The", "model_length"), "truncated completion.*model_length", 2),
        (make_completion("The", "tool_calls"), "truncated completion.*tool_calls", 2),
        (make_completion("Thinking.</think>"), "empty completion", 2),
        (make_completion("Half \ud83d"), "surrogate U.D83D", 2),
        (make_completion(None, refusal="No."), "refused", 2),
        (make_completion([{"type": "refusal", "refusal": "No."}]), "refused", 2),
        (make_completion("I\u2019m sorry, but I can\u2019t assist with that request."), "refused", 4),
        (make_completion("Es tut mir leid, aber ich kann diesen Text nicht übersetzen."), "refused", 4),
        (make_completion(7), "not a chat completion", 1),
        ({"error": {"message": "No provider"}}, "No provider", 1),
        ((429, {}, {"error": {"code": "insufficient_quota"}}), "balance", 1),
    ],
)
def test_translate_rejects_invalid_completion_after_bounded_attempts(response, message, request_count):
    with run_mock_server(lambda _: response) as server, pytest.raises(InputError, match=message):
        build_chat_translator(server).translate(["a"])
    assert len(server.requests) == request_count


def test_translate_times_out_on_silent_server(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    release = threading.Event()
    with run_mock_server(lambda _: release.wait(20)) as server:
        with pytest.raises(InputError, match="timed out"):
            replace(build_chat_translator(server), timeout=0.02).translate(["a"])
        release.set()


def test_translator_keeps_key_out_of_errors_logs_signature_and_pickle(caplog):
    caplog.set_level(logging.DEBUG)
    with run_mock_server(lambda _: (401, {}, {"error": "x" * 270 + KEY})) as server:
        translator = build_chat_translator(server)
        with pytest.raises(InputError) as caught:
            translator.translate(["a"])
    output = f"{caught.getrepr(chain=True)}{caplog.text}{translator.get_signature()}{pickle.dumps(translator)}"
    assert "[key]" in output
    assert KEY[:8] not in output


@pytest.mark.parametrize(
    ("response", "key_suffix", "expects_hint"),
    [((401, {}, {}), "", True), ((401, {}, {}), "#TEST_KEY", False), ((400, {}, "upstream: HTTP 401"), "", False)],
)
def test_translate_suggests_key_variable_only_if_unauthorized_without_key(response, key_suffix, expects_hint):
    with run_mock_server(lambda _: response) as server, pytest.raises(InputError) as caught:
        build_chat_translator(server, key_suffix).translate(["a"])
    assert ("No key was sent" in str(caught.value)) == expects_hint


def test_translate_sends_openai_key_only_to_openai_base_url(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with run_mock_server(reply_uppercase) as server:
        build_chat_translator(server, "").translate(["a"])
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        build_chat_translator(server, "").translate(["a"])
    assert [request.headers["Authorization"] for request in server.requests] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize(
    "spec", ["m@{}/v1#secret", "m@{}/v1?key=secret", "m@http://me:secret@{host}", "http://me:secret@{host}/v1"]
)
def test_build_translator_rejects_key_in_spec_without_echoing_it(spec):
    with run_mock_server(reply_uppercase) as server, pytest.raises(InputError, match="URL") as caught:
        build_translator(spec.format(server.url, host=server.url.removeprefix("http://")), "de", "en")
    assert "secret" not in str(caught.value)


def test_chat_and_file_translators_import_no_model_library(tmp_path):
    (tmp_path / "table.tsv").write_text("src\tmt\na\tb\n")
    script = """
import sys, mtgauge
print([mtgauge.translate(["a"], "de-en", spec) for spec in sys.argv[1:]])
print({"torch", "transformers", "ctranslate2", "huggingface_hub"} & sys.modules.keys())
"""
    with run_mock_server(reply_uppercase) as server:
        command = [sys.executable, "-c", script, f"m@{server.url}", f"file:{tmp_path / 'table.tsv'}"]
        assert subprocess.check_output(command, text=True).splitlines() == ["[['A'], ['b']]", "set()"]


def test_command_resumes_without_repeating_requests(run, tmp_path):
    lines = [f"line {index}" for index in range(40)]
    source, output = tmp_path / "in.txt", tmp_path / "out.txt"
    source.write_text("\n".join(["", *lines]))
    failing_texts = {"line 20"}

    def handle_request(request):
        return (400, {}, {}) if get_user_text(request) in failing_texts else reply_uppercase(request)

    with run_mock_server(handle_request) as server:
        command = ["translate", source, "-l", "de-en", "--translator", f"m@{server.url}#TEST_KEY", "-o", output]
        result = run(*command)
        assert result.exit_code == 2
        assert "HTTP 400" in result.stderr
        assert not output.exists()
        assert KEY.encode() not in (tmp_path / "out.txt.resume").read_bytes()
        failing_texts.clear()
        assert "Resuming" in run(*command).stderr
    assert output.read_text().splitlines() == ["", *map(str.upper, lines)]
    assert sorted(map(get_user_text, server.requests)) == sorted([*lines, "line 20"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.txt", "out.txt"]


def test_command_ignores_journal_of_different_settings(run, tmp_path):
    source, output = tmp_path / "in.txt", tmp_path / "out.txt"
    source.write_text("a\nb\n")

    def handle_request(request):
        should_fail = (request.body["model"], get_user_text(request)) == ("old", "b")
        return (400, {}, {}) if should_fail else make_completion(request.body["model"])

    with run_mock_server(handle_request) as server:
        for model in ("old", "new"):
            result = run("translate", source, "-l", "de-en", "--translator", f"{model}@{server.url}", "-o", output)
    assert "Resuming" in result.stderr
    assert output.read_text() == "new\nnew\n"


def test_command_joins_multiline_completion_into_one_line(run):
    with run_mock_server(lambda _: make_completion("<think>hm</think>\none\r\n\ntwo")) as server:
        result = run("translate", "-l", "de-zh-TW", "--translator", f"m@{server.url}", stdin="a\nb\n")
    assert result.stdout == "one two\none two\n"
    assert "2 of 2 translations had line breaks" in result.stderr


@pytest.mark.parametrize(
    ("text", "content", "expected"),
    [
        ("a", "The user wants English.\n</think>\n\nA", "A"),
        ("a", "<think>It has no </think> tag.</think>A", "A"),
        ("a", "[THINK]Well.[/THINK]A", "A"),
        ("a", "<|channel|>analysis<|message|>Well.<|end|><|channel|>final<|message|>A", "A"),
        ("Ende mit </think>.", "End with </think>.", "End with </think>."),
        ("Ende mit </think>.", "Well.</think>End with </think>.", "End with </think>."),
        (
            "a",
            [{"type": "thinking", "thinking": []}, {"type": "text", "text": "A"}, {"type": "text", "text": "B"}],
            "AB",
        ),
        ("Leider kann ich Ihnen dabei nicht helfen.", "I can't help you with that.", "I can't help you with that."),
    ],
)
def test_translate_extracts_answer(text, content, expected):
    with run_mock_server(lambda _: make_completion(content)) as server:
        assert build_chat_translator(server).translate([text]) == [expected]
    assert len(server.requests) == 1


def test_translate_keeps_refusal_wording_that_model_confirms_as_translation():
    replies = map(make_completion, ["Sorry, I cannot translate that.", "Translation."])
    with run_mock_server(reply_in_sequence(*replies)) as server:
        assert mtgauge.translate(["Samahani, siwezi kutafsiri hiyo."], "sw-en", f"m@{server.url}") == [
            "Sorry, I cannot translate that."
        ]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("lang", "names", "pair"),
    [
        ("en-pt-BR", "English into Portuguese (Brazil)", "en-pt_BR"),
        ("en-pt_pt", "English into Portuguese (Portugal)", "en-pt_PT"),
        ("en-sr_Latn", "English into Serbian (Latin)", "en-sr_Latn"),
        ("eng_Latn-cat_Latn", "English into Catalan", "en-ca"),
        ("zho_Hant-en", "Chinese (Traditional) into English", "zh_Hant-en"),
        ("de-zh-TW", "German into Chinese (Traditional, Taiwan)", "de-zh_TW"),
    ],
)
def test_translate_names_script_and_region_in_prompt_and_signature(lang, names, pair):
    with run_mock_server(reply_uppercase) as server:
        translator = build_pair_translator(f"m@{server.url}", lang)
        translator.translate(["a"])
    assert f"from {names}. " in server.requests[0].body["messages"][0]["content"]
    assert translator.get_signature() == f"m@{server.url},{pair}"


@pytest.mark.parametrize("error", ["Unsupported value: 'temperature' does not support 0.", "Bad request"])
def test_translate_omits_rejected_temperature(error):
    def handle_request(request):
        return (400, {}, {"error": error}) if "temperature" in request.body else reply_uppercase(request)

    with run_mock_server(handle_request) as server, pytest.warns(Notice, match="rejects temperature"):
        assert replace(build_chat_translator(server), concurrency=1).translate(["a", "b"]) == ["A", "B"]
    assert len(server.requests) == 3


def test_translate_merges_rejected_system_message():
    def handle_request(request):
        is_rejected = request.body["messages"][0]["role"] == "system"
        return (400, {}, {"error": "System role not supported"}) if is_rejected else make_completion("Dog")

    with run_mock_server(handle_request) as server:
        assert build_chat_translator(server).translate(["Hund"]) == ["Dog"]
    assert re.search("(?s)into English.*Hund$", get_user_text(server.requests[-1]))


def test_translate_sends_api_version_and_azure_key_header():
    with run_mock_server(reply_uppercase) as server:
        spec = f"m@{server.url}/openai/deployments/m/chat/completions?api-version=2024-10-21#TEST_KEY"
        assert mtgauge.translate(["a"], "de-en", spec) == ["A"]
    (request,) = server.requests
    assert (request.path, request.query) == ("/openai/deployments/m/chat/completions", {"api-version": "2024-10-21"})
    assert request.headers["api-key"] == KEY


@pytest.mark.parametrize(
    "blocked_response", [make_completion("", "content_filter"), (400, {}, {"error": {"code": "content_filter"}})]
)
def test_blocked_text_is_named_and_can_be_skipped(blocked_response, run, tmp_path):
    source, output = tmp_path / "in.txt", tmp_path / "out.txt"
    source.write_text("a\n\nblocked\nb\nblocked\n")

    def handle_request(request):
        return blocked_response if get_user_text(request) == "blocked" else reply_uppercase(request)

    with run_mock_server(handle_request) as server:
        spec = f"m@{server.url}"
        command = ["translate", source, "-l", "de-en", "--translator", spec, "-o", output]
        failed, skipped = run(*command), run(*command, "--skip-failed")
        with pytest.raises(InputError, match=r"texts\[1\].*skip_failed=True"):
            mtgauge.translate(["a", "blocked"], "de-en", spec)
        with pytest.warns(Notice, match="1 of 3 texts failed.* 1"):
            assert mtgauge.translate(["a", "blocked", ""], "de-en", spec, skip_failed=True) == ["A", "", ""]
    assert (failed.exit_code, skipped.exit_code) == (2, 0)
    assert re.search("(?s)in.txt, line 3: .*content_filter.*--skip-failed", failed.stderr)
    assert "2 of 5 lines failed and were left empty: line 3, 5." in skipped.stderr
    assert output.read_text() == "A\n\n\nB\n\n"


def test_skip_failed_does_not_hide_failure_of_endpoint():
    with run_mock_server(lambda _: (404, {}, {})) as server, pytest.raises(InputError, match="HTTP 404"):
        mtgauge.translate(["a"], "de-en", f"m@{server.url}", skip_failed=True)


@pytest.mark.parametrize(
    "spec",
    [
        "name@127.0.0.1:8000/v1#secret",
        "name@localhost/v1#secret",
        "name@secret.example.com",
        "name@secret/v1",
        "secret:8000/v1",
        "name#secret",
    ],
)
def test_build_translator_rejects_endpoint_without_scheme(spec):
    with pytest.raises(InputError, match="http://") as caught:
        build_translator(spec, "de", "en")
    assert "secret" not in str(caught.value)


def test_command_takes_linear_time_on_long_run_of_spaces(run):
    line = f"a{' ' * 90_000}b"
    with run_mock_server(reply_uppercase) as server:
        start = time.process_time()
        result = run("translate", "-l", "de-en", "--translator", f"m@{server.url}", stdin=f"{line}\n")
    assert time.process_time() - start < 5
    assert result.stdout == f"{line.upper()}\n"


def test_command_decodes_named_encoding(run, tmp_path):
    (tmp_path / "in.txt").write_bytes("Größe\n".encode("cp1252"))
    (tmp_path / "ready.txt").write_bytes("Café\n".encode("cp1252"))
    spec = f"file:{tmp_path / 'in.txt'},{tmp_path / 'ready.txt'}"
    arguments = ["translate", tmp_path / "in.txt", "--translator", spec, "--encoding", "cp1252"]
    assert run(*arguments).stdout == "Café\n"
    run(*arguments, "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_bytes() == "Café\n".encode()


def test_command_refuses_structured_file(run, tmp_path):
    (tmp_path / "in.po").write_text('msgid "Open"\nmsgstr ""\n')
    with run_mock_server(reply_uppercase) as server:
        result = run("translate", tmp_path / "in.po", "-l", "en-de", "--translator", f"m@{server.url}")
    assert (result.exit_code, server.requests) == (2, [])
    assert "gettext PO" in result.stderr
