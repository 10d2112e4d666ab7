"""A tiny mT5 with random weights, saved as a MetricX checkpoint."""

import json
from pathlib import Path

from tiny_models import LETTERS, WORDS, make_random_tensor

_VOCAB_SIZE, _SCORE_TOKEN_ID = 250112, 250089


def save_tiny_metricx(directory: Path, name: str = "metricx-24-hybrid-tiny", score_scale: float = 1.0) -> str:
    """Save the checkpoint and a tokenizer in `directory / name`, and return that path for the `model` option."""
    import torch

    directory = directory / name
    directory.mkdir(parents=True)
    config = {"model_type": "mt5", "vocab_size": _VOCAB_SIZE, "d_model": 16, "d_kv": 8, "num_heads": 3, "d_ff": 24}
    config |= {
        "num_layers": 2,
        "num_decoder_layers": 3,
        "feed_forward_proj": "gated-gelu",
        "tie_word_embeddings": False,
    }
    (directory / "config.json").write_text(json.dumps(config))
    shapes = {}
    for stack, layer_count, attentions in [("encoder", 2, ["Self"]), ("decoder", 3, ["Self", "EncDec"])]:
        shapes[f"{stack}.final_layer_norm"] = (16,)
        shapes[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"] = (32, 3)
        for prefix in (f"{stack}.block.{index}.layer" for index in range(layer_count)):
            for part, kind in enumerate(attentions):
                shapes |= {f"{prefix}.{part}.{kind}Attention.{x}": (16, 24) if x == "o" else (24, 16) for x in "qkvo"}
            shapes |= {f"{prefix}.{part}.layer_norm": (16,) for part in range(len(attentions) + 1)}
            for role, shape in {"wi_0": (24, 16), "wi_1": (24, 16), "wo": (16, 24)}.items():
                shapes[f"{prefix}.{len(attentions)}.DenseReluDense.{role}"] = shape
    tensors = {
        f"{key}.weight": make_random_tensor(key, *shape) * (10 if "bias" in key else 1.5) + ("layer_norm" in key)
        for key, shape in shapes.items()
    }
    # Two overlapping views of one mostly zero table keep the file small.
    table, piece_count = torch.zeros(_VOCAB_SIZE + 1, 16, dtype=torch.float16), _save_tokenizer(directory)
    table[:piece_count] = 10 * make_random_tensor("shared", piece_count, 16)
    # The decoder's state stays close to its start embedding, so this row scores inside (0, 25).
    table[_SCORE_TOKEN_ID + 1] = score_scale * (0.3 * table[0] + 5 * make_random_tensor("lm_head", 16))
    tensors |= {"shared.weight": table[:-1], "lm_head.weight": table[1:]}
    torch.save(tensors, directory / "pytorch_model.bin")
    return str(directory)


def _save_tokenizer(directory: Path) -> int:
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

    words = [*WORDS, "source", "candidate", "reference"]
    pieces = list(dict.fromkeys(["<pad>", "</s>", "<unk>", "▁", *(f"▁{word}" for word in words), *LETTERS]))
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    tokenizer.add_special_tokens(pieces[:3])
    tokenizer.save(str(directory / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>", "model_max_length": 32}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))
    return len(pieces)
