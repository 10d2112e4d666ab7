import json
import random

import numpy as np
import pytest
import torch
from context_models import ENGLISH, GERMAN, train_tiny_model, write_rated_table
from safetensors.torch import load_file

import mtgauge
from mtgauge.metrics.context.serialization import load_context_model
from mtgauge.metrics.context.structure import RELATIONS, ROLES
from mtgauge.training.context import trainer
from mtgauge.training.context.augmentation import generate_perturbations, swap_names
from mtgauge.training.context.config import PARTS
from mtgauge.training.context.emotion_head import read_labeled_lines
from mtgauge.training.context.loss import compute_ordinal_loss
from mtgauge.training.context.maml import adapt_parameters, run_meta_training
from mtgauge.training.context.treebanks import read_treebanks
from mtgauge.training.data import TrainingGroup


def test_train_learns_which_errors_raters_penalize(trained, tmp_path):
    assert trained.validation[0].after > 0.9
    corpus = mtgauge.TableFile(write_rated_table(tmp_path / "new.csv", seed=1), scores=True).read()
    result = mtgauge.meta(corpus, metrics="context", options={"weights": trained.path}, test="none")
    assert result.metrics["context"]["seg_acc_eq"] > 0.9
    assert sorted(path.name for path in trained.path.parent.iterdir()) == ["rated.csv", "tiny.safetensors"]


def test_train_fine_tunes_to_new_labels(trained, run, tmp_path):
    table, output = write_rated_table(tmp_path / "new.csv", 200, seed=2, error_word="yy"), tmp_path / "new.safetensors"
    original_bytes = trained.path.read_bytes()
    arguments = "--table", table, "--start", trained.path, "--output", output, "--epochs", 12
    [validation] = json.loads(run("train", "context", *arguments, "-f", "json").stdout)["validation"]
    assert validation["before"] < 0.2
    assert validation["after"] > validation["before"] + 0.3
    assert trained.path.read_bytes() == original_bytes


def test_train_resumes_to_an_identical_file(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_INTERVAL", 2)
    update_parameters, call_count, interrupted_call = trainer._update_parameters, 0, None

    def update_or_interrupt(*arguments):
        nonlocal call_count
        call_count += 1
        if call_count == interrupted_call:
            raise KeyboardInterrupt
        update_parameters(*arguments)

    monkeypatch.setattr(trainer, "_update_parameters", update_or_interrupt)
    rng_state = torch.get_rng_state()
    expected = train_tiny_model(tmp_path, encoder, "uninterrupted", sources=120, epochs=2, device="cpu")
    step_count, interrupted_call = call_count, 2 * call_count - 1
    with pytest.raises(KeyboardInterrupt):
        train_tiny_model(tmp_path, encoder, "resumed", sources=120, epochs=2, device="cpu")
    assert not (tmp_path / "resumed").exists()
    assert json.loads((tmp_path / "resumed.work" / "training.json").read_text()) == {"format": 1}
    actual = train_tiny_model(tmp_path, encoder, "resumed", sources=120, epochs=2, device="cpu")
    assert call_count - interrupted_call < step_count / 2
    assert actual.history == expected.history
    assert actual.path.read_bytes() == expected.path.read_bytes()
    assert torch.equal(rng_state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("name", "content", "message"), [("training.json", '{"format": 2}', "version 2"), ("notes.txt", "", "notes.txt")]
)
def test_train_leaves_a_foreign_work_directory_unchanged(encoder, tmp_path, name, content, message):
    path = tmp_path / "tiny.safetensors.work" / name
    path.parent.mkdir()
    path.write_text(content)
    with pytest.raises(mtgauge.InputError, match=message):
        train_tiny_model(tmp_path, encoder)
    assert path.read_text() == content


def write_auxiliary_data(directory):
    """Write data in which a word's head is the previous word, `cat` is an argument of word 1, and `dog` means anger."""
    rng = random.Random(0)
    for name in ["ud-dev", "ud-test", "up-dev", "up-test"]:
        lines = []
        for _ in range(3000 if "dev" in name else 50):
            for number, word in enumerate(rng.choices(ENGLISH, k=5), 1):
                cells = [str(number), word, *"____", str(number - 1), "obj", "_", "_"]
                if name.startswith("up"):
                    cells += ["be.01", "V"] if number == 1 else ["_", "ARG1" if word == "cat" else "_"]
                lines.append("\t".join(cells))
            lines.append("")
        (directory / f"{name}.conllu").write_text("\n".join(lines))
    english = [" ".join([rng.choice(["dog", "mat"]), *rng.choices(GERMAN, k=4)]) for _ in range(1500)]
    for name, suffix in [("en-annotated", ""), ("de-projections", " Hund")]:
        lines = (f"{text}{suffix}\t{1 if 'dog' in text else '5, 8'}\n" for text in english)
        (directory / f"{name}.tsv").write_text("".join(lines))
    (directory / "pairs-de.txt").write_text("".join(f"a\tb\t1\t1\t{text}\t{text} Hund\n" for text in english))
    for name, words in [("a", ENGLISH), ("b", GERMAN), ("c", "0123")]:
        (directory / name).write_text("".join(" ".join(rng.choices(words, k=6)) + "\n" for _ in range(30)))


def test_train_with_every_part_affects_the_score(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("mtgauge.training.context.pipeline.META_EPISODE_COUNT", 2)
    write_auxiliary_data(tmp_path)
    data = {"treebanks": tmp_path, "emotions": tmp_path, "parallel": [[tmp_path / name for name in "abc"]]}
    result = train_tiny_model(tmp_path, encoder, parts=list(PARTS), epochs=1, **data)
    assert list(result.heads) == ["attachment", "labelled attachment", "role F1", "emotion F1"]
    assert min(result.heads.values()) > 0.8

    def score_example():
        options = {"weights": result.path}
        return mtgauge.score("der Katzen xx", "die Katze", "context", "a cat", options=options)["context"].score

    loaded, scores = load_context_model(result.path, "", "exact", "auto"), [score_example()]
    for name in ("adapter", "parser", "role_labeler", "capsules", "segment_lstm"):
        for parameter in loaded.model.get_submodule(name).parameters():
            parameter.data += 0.05
        vars(loaded).pop("lora_layers")
        scores.append(score_example())
    assert len(set(scores)) == len(scores)


def test_train_without_parts_stores_only_the_core_tensors(encoder, tmp_path):
    names = load_file(train_tiny_model(tmp_path, encoder, parts=[], epochs=1).path)
    assert {name.partition(".")[0] for name in names} == {"idf", "project", "compare", "cues", "blame", "ensemble"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parts": ["syntax"]}, r"set treebanks \(--treebanks\)"),
        ({"emotions": "xed"}, r"emotions \(--emotions\) is unused"),
        ({"parts": ["sintax"]}, "Did you mean 'syntax'"),
        ({"start": "shipped"}, r"layer \(--layer\) needs start='new' \(--start new\)"),
        ({"layer": 3, "parts": ["adapter"]}, r"must be in \[0, 2\].*got 3: the adapter needs"),
        ({"layer": 4}, r"must be in \[0, 3\].*got 4\."),
        ({"sources": 1}, "validation=0.2 splits 1 sources"),
        ({"validation": 1}, r"validation must be in \(0, 1\), got 1"),
        ({"seed": -1}, "seed must be in .*got -1"),
        ({"epochs": 0}, "epochs must be in .*got 0"),
        ({"epoch": 1}, "Did you mean 'epochs'"),
    ],
)
def test_train_names_the_invalid_setting(encoder, tmp_path, settings, message):
    with pytest.raises(mtgauge.InputError, match=message):
        train_tiny_model(tmp_path, encoder, **settings)


TREEBANK = """\
# text = Don't go.
1-2 Don't _ _ _ _ _ _ _ _ _ _
1 Do _ _ _ _ 3 aux _ SpaceAfter=No _ _
2 n't _ _ _ _ 3 advmod:neg _ _ _ ARGM-NEG
3 go _ _ _ _ 0 root _ Other=1|SpaceAfter=No go.01 V
3.1 you _ _ _ _ _ _ 3:nsubj _ _ _
4 . _ _ _ _ 3 unknown _ _ _ _
""".replace(" ", "\t")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_read_treebanks_skips_multiword_tokens_and_empty_nodes(tmp_path, newline):
    (tmp_path / "en-test.conllu").write_text(TREEBANK, newline=newline)
    [sentence] = read_treebanks(tmp_path)
    assert (sentence.text, sentence.word_offsets, sentence.heads) == ("Don't go. ", [0, 2, 6, 8], [3, 3, 0, 3])
    assert [RELATIONS[index] for index in sentence.relations] == ["aux", "advmod", "root", "dep"]
    assert sentence.roles == {3: [0, ROLES.index("NEG"), 0, 0]}
    assert sentence.is_validation


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1 Go _ _", "column"), ("1 Go _ _ _ _ 2 root _ _", r"HEAD must be in \[0, 1\]"), ("1 Go _ _ _ _ x", "'head'")],
)
def test_read_treebanks_names_the_line_of_an_invalid_sentence(tmp_path, line, cause):
    (tmp_path / "en.conllu").write_text(TREEBANK + "\n" + line.replace(" ", "\t"))
    with pytest.raises(mtgauge.InputError, match=rf"en\.conllu, line 9: .*{cause}"):
        read_treebanks(tmp_path)


def test_read_labeled_lines_skips_malformed_lines(tmp_path):
    path = tmp_path / "cs-projections.tsv"
    path.write_text('Ano.\t1, 8\n"Pane,\nen/1.xml\tcs/1.xml\tSlow.\tPomalu."\t4\nNe.\t5\n')
    with pytest.warns(mtgauge.Notice, match="2 lines"):
        assert read_labeled_lines(path) == [("Ano.", "1, 8"), ("Ne.", "5")]
    path.write_text("Ano.,1\nNe.,5\n")
    with pytest.raises(mtgauge.InputError, match="a tab"):
        read_labeled_lines(path)


def test_compute_ordinal_loss_defines_a_distribution():
    probabilities = (-compute_ordinal_loss(torch.tensor(0.7), torch.tensor(0.4), torch.tensor([1.0, 0.0, -1.0]))).exp()
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[0] == pytest.approx(1 / (1 + np.exp(0.4 - 0.7)))


def test_adapt_parameters_converges_to_the_posterior_mode():
    weight = torch.zeros(1, requires_grad=True)
    adapt_parameters([weight], [lambda: (weight - 1).square().sum() / 2] * 200, 0.1, precision=3)
    assert weight.item() == pytest.approx(1 / 4)


def test_run_meta_training_differs_from_joint_training():
    """The steep task is solved in one step from any weight, so only the flat one determines the initialization."""
    weight = torch.full((1,), 0.25, requires_grad=True)
    steep, flat = (lambda: weight.square().sum()), (lambda: 0.1 * (weight - 0.5).square().sum())
    run_meta_training([weight], [([task], task) for task in (steep, flat) * 200], 0.5, 0.01, 0)
    assert weight.item() == pytest.approx(0.5, abs=0.02)


def test_generate_perturbations_increases_the_penalty():
    texts = ["Anna paid 12 euros, which is not much.", "我们不喜欢这家饭店的菜。"]
    groups = [TrainingGroup(0, "source words here", "", ("worse", text), (9.0, 1.0)) for text in texts * 30]
    for group, original in zip(generate_perturbations(groups, 1, random.Random(0)), groups, strict=True):
        assert group.hypotheses[0] == original.hypotheses[1]
        assert len(set(group.hypotheses)) == len(group.hypotheses) == 3
        assert min(group.penalties[1:]) > group.penalties[0] == 1


def test_swap_names_in_german_swaps_only_names_of_the_source():
    pairs = [("The dog lives in Bonn.", "Der Hund lebt in Bonn."), ("A cat of Anna's.", "Eine Katze von Anna.")]
    groups = [TrainingGroup(0, source, text, (text,), (1.0,)) for source, text in pairs * 10]
    swapped = swap_names(groups, 1, random.Random(0))
    assert {(group.reference, group.hypotheses, group.penalties) for group in swapped} == {
        ("", ("Der Hund lebt in Bonn.", "Der Hund lebt in Anna."), (1, 6)),
        ("", ("Eine Katze von Anna.", "Eine Katze von Bonn."), (1, 6)),
    }
