"""Write the peers' scores to golden.json: `make_golden.py [SECTION...]`, by default every section.

Run it with the Python that benchmarks/neural_peers.py describes.
"""

import json
import sys
import tempfile
from pathlib import Path

TEST_DIRECTORY = Path(__file__).parent
sys.path += [str(TEST_DIRECTORY.parent / "support"), str(TEST_DIRECTORY.parents[1] / "benchmarks")]

import neural_peers  # noqa: E402
from tiny_metricx import save_tiny_metricx  # noqa: E402
from tiny_models import save_tiny_comet  # noqa: E402

# Source, hypothesis, and two references.
SEGMENTS = [
    ("Die Katze schläft.", "The cat is sleeping.", "The cat sleeps.", "A cat is asleep."),
    ("Er kam nicht.", "he did n't come", "He didn't come.", "He never showed up!"),
    ("Es kostet 5 €.", "It costs <unk> euros", "It costs €5.", "The price is five euros."),
    ("Ja", "Yes", "Yes", "Indeed"),
    ("Der Hund bellt. " * 3, "Dogs bark. " * 9, "The dog barks. " * 3, "The dog keeps on barking at the café."),
]
BERTSCORE_MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-distilroberta-v1"]
COMET_CHECKPOINTS = [
    {"model_class": "regression_metric"},
    {"model_class": "regression_metric", "layer_norm": True, "layer_transformation": "softmax", "pool": "max"},
    {"model_class": "referenceless_regression_metric", "layer": 2, "pool": "cls", "final_activation": "Sigmoid"},
    {"model_class": "unified_metric", "layer_transformation": "sparsemax_patch"},
    {"model_class": "unified_metric", "layer_norm": True},
]
XCOMET_CHECKPOINTS = [
    {"model_class": "xcomet_metric", "layer_transformation": "sparsemax_patch"},
    {"model_class": "xcomet_metric", "word_layer": 2, "layer_norm": True},
    {"model_class": "unified_metric", "encoder_model": "XLM-RoBERTa-XL"},
    {"model_class": "unified_metric", "encoder_model": "XLM-RoBERTa-XL", "word_level_training": True, "word_layer": 3},
]
# Source, hypothesis and reference: also empty, copied, padded and over-long texts.
EDGE_SEGMENTS = [row[:3] for row in SEGMENTS] + [
    ("der Hund ist nicht die Katze", "", "the dog is not the cat"),
    ("", "a dog sat", "the dog sat"),
    ("Der alte Hund schläft heute lange im warmen Garten.",) * 2 + ("The old dog sleeps.",),
    ("die Katze", "the cat [PAD] [PAD] sat <pad>", "a cat sat"),
    ("das ist die Katze " * 40, "the cat is on a mat " * 30, "that is the cat"),
]


def build_samples(segments, keys=("src", "mt", "ref")):
    return [dict(zip(keys, row, strict=False)) for row in segments]


def iter_bertscore_cases():
    for model in BERTSCORE_MODELS:
        for idf, count in [(False, 1), (True, 1), (True, 2)]:
            references = [list(row[2 : 2 + count]) for row in SEGMENTS]
            scores, _ = neural_peers.compute_bertscore(model, 3, [row[1] for row in SEGMENTS], references, idf)
            yield {"model": model, "layer": 3, "idf": idf, "references": count, "scores": scores}


def iter_comet_cases(checkpoints):
    for checkpoint in checkpoints:
        for keys in [("src", "mt", "ref"), ("src", "mt")][: 1 + (checkpoint["model_class"] == "xcomet_metric")]:
            with tempfile.TemporaryDirectory() as directory:
                model = save_tiny_comet(Path(directory), **checkpoint)
                scores, spans, _ = neural_peers.compute_comet(model, build_samples(EDGE_SEGMENTS, keys))
            yield {"checkpoint": checkpoint, "references": "ref" in keys, "scores": scores, "spans": spans}


def iter_metricx_cases():
    for variant, has_references, max_length in [
        ("24", True, 1536),
        ("24", False, 64),
        ("23", True, 64),
        ("23-qe", False, 1024),
    ]:
        samples = build_samples(EDGE_SEGMENTS, ("src", "mt", "ref")[: 2 + has_references])
        with tempfile.TemporaryDirectory() as directory:
            scores, _ = neural_peers.compute_metricx(save_tiny_metricx(Path(directory)), variant, samples, max_length)
        yield {"variant": variant, "references": has_references, "max_input_length": max_length, "scores": scores}


CASES = {
    "bertscore": iter_bertscore_cases(),
    "comet": iter_comet_cases(COMET_CHECKPOINTS),
    "xcomet": iter_comet_cases(XCOMET_CHECKPOINTS),
    "metricx": iter_metricx_cases(),
}
golden = json.loads((TEST_DIRECTORY / "golden.json").read_text()) | {
    "segments": SEGMENTS,
    "edge_segments": EDGE_SEGMENTS,
}
golden |= {section: list(CASES[section]) for section in sys.argv[1:] or CASES}
sections = (f'"{key}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]" for key, rows in golden.items())
(TEST_DIRECTORY / "golden.json").write_text("{" + ",\n".join(sections) + "}\n")
