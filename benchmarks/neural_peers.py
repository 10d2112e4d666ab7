"""Run bert-score, unbabel-comet and lightyear (MetricX), which need transformers 4, in a separate environment.

    python3.12 -m venv peers && peers/bin/pip install bert-score unbabel-comet lightyear "setuptools<80"

`PeerProcess("peers/bin/python").call_function("name", ...)` runs a function of this file there.
"""

import contextlib
import functools
import json
import subprocess
import sys
import time
from pathlib import Path

# unbabel-comet imports this private class, which Python 3.14 lacks.
functools._HashedSeq = getattr(functools, "_HashedSeq", tuple)


class PeerProcess:
    def __init__(self, python):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([python, "-W", "ignore", __file__], **pipes)

    def call_function(self, name, *arguments):
        print(json.dumps([name, arguments]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@functools.lru_cache(1)
def _load_scorer(model, layer):
    from bert_score import BERTScorer

    return BERTScorer(model_type=model, num_layers=layer)


def compute_bertscore(model, layer, hypotheses, references, idf=False):
    """Return lists of precision, recall and F, and the seconds taken after the model was loaded."""
    scorer = _load_scorer(model, layer)
    scorer._idf = idf
    if idf:
        scorer.compute_idf([text for row in references for text in ([row] if isinstance(row, str) else row)])
    start = time.perf_counter()
    scores = scorer.score(hypotheses, references)
    return [column.tolist() for column in scores], time.perf_counter() - start


def save_comet(directory, model_class, hparams, initialize_model=lambda _: None):
    """Save a checkpoint with unbabel-comet, with a random head and random layer weights."""
    import pytorch_lightning
    import torch
    import yaml
    from comet.models import str2model

    torch.manual_seed(0)
    model = str2model[model_class](**hparams)
    for logit in model.layerwise_attention.scalar_parameters:
        logit.data.normal_(std=0.1)
    initialize_model(model)
    trainer = pytorch_lightning.Trainer(logger=False, accelerator="cpu")
    trainer.strategy.connect(model)
    trainer.save_checkpoint(Path(directory, "checkpoints", "model.ckpt"), weights_only=True)
    Path(directory, "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))


def save_xcomet(directory, sizes):
    """Save a random XCOMET checkpoint with XLM-R's tokenizer, whose tagger marks about a tenth of the tokens."""
    import torch
    import transformers

    base = Path(directory, "base")
    transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base").save_pretrained(base)
    transformers.XLMRobertaXLConfig(**sizes).save_pretrained(base)
    hparams = {
        "pretrained_model": str(base),
        "word_layer": sizes["num_hidden_layers"],
        "load_pretrained_weights": False,
    }

    def initialize_model(model):
        model.hidden2tag.bias.data = torch.tensor([1.4, 0, 0, 0])

    save_comet(directory, "xcomet_metric", hparams | {"layer_transformation": "sparsemax_patch"}, initialize_model)


def save_metricx(directory, sizes):
    """Save a random MetricX checkpoint that scores around 5. As for mT5, its tokenizer is only a spiece.model."""
    import torch
    from huggingface_hub import hf_hub_download
    from lightyear.metrics.metricx import MT5Config, MT5ForRegression
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    torch.manual_seed(0)
    model = MT5ForRegression(MT5Config(**sizes, use_cache=False)).eval()
    with torch.no_grad():
        encoded = model.encoder(torch.randint(250000, (8, 60))).last_hidden_state
        state = model.decoder(torch.zeros(8, 1, dtype=torch.long), encoder_hidden_states=encoded)[0].mean((0, 1))
        model.lm_head.weight[250089] = 5 * state / state.square().sum() + torch.randn(len(state)) / len(state) ** 0.5
    model.save_pretrained(directory, safe_serialization=False, max_shard_size="2GB")
    # XLM-R's multilingual vocabulary, with the special tokens at mT5's ids.
    path = hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")
    proto = ModelProto.FromString(Path(path).read_bytes())
    for piece, text, kind in zip(proto.pieces, ["<pad>", "</s>", "<unk>"], [3, 3, 2], strict=False):
        piece.piece, piece.type = text, kind
    proto.trainer_spec.pad_id, proto.trainer_spec.eos_id, proto.trainer_spec.unk_id, proto.trainer_spec.bos_id = (
        0,
        1,
        2,
        -1,
    )
    Path(directory, "spiece.model").write_bytes(proto.SerializeToString())
    Path(directory, "tokenizer_config.json").write_text('{"tokenizer_class": "T5Tokenizer", "extra_ids": 0}')


def compute_comet(directory, samples):
    """Return unbabel-comet's scores, its spans as [start, end, severity, confidence], and the wall and CPU seconds."""
    from comet import load_from_checkpoint

    model = load_from_checkpoint(Path(directory, "checkpoints", "model.ckpt"), strict=True)
    output, seconds = measure_call(lambda: model.predict(samples, gpus=0, progress_bar=False))
    rows = output.get("metadata", {}).get("error_spans", [[]] * len(samples))
    spans = [[[span[key] for key in ("start", "end", "severity", "confidence")] for span in row] for row in rows]
    return output.scores, spans, seconds


def compute_metricx(directory, variant, samples, max_input_length, batch_size=1):
    """Return lightyear's scores, and the wall and CPU seconds. MetricX's own instructions use `batch_size=1`."""
    from lightyear.metrics.metricx import MetricXScore

    hypotheses, references, sources = ([sample.get(key) for sample in samples] for key in ("mt", "ref", "src"))
    scorer = MetricXScore(variant[:2], references[0] is None, "large", directory, directory, max_input_length, False)
    # With a cache, recent transformers mixes the keys of self-attention into cross-attention for this model class.
    scorer.model.float().config.use_cache = False
    output, seconds = measure_call(lambda: scorer.score_batch(hypotheses, references, sources, batch_size))
    return output[scorer.score_key]["raw_error"], seconds


def measure_call(function):
    """Return the result of `function`, and its wall and CPU time in seconds."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    return function(), (time.perf_counter() - wall_start, time.process_time() - cpu_start)


if __name__ == "__main__":
    for line in sys.stdin:
        name, arguments = json.loads(line)
        with contextlib.redirect_stdout(sys.stderr):
            result = globals()[name](*arguments)
        print(json.dumps(result), flush=True)
