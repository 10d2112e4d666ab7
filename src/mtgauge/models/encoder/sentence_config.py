"""How a sentence-transformers model configures its tokenizer."""

from mtgauge.errors import InputError
from mtgauge.models.encoder.tokenization import Tokenizer, load_tokenizer
from mtgauge.models.hub import ModelFiles

# Arguments of the tokenizer call that change no hidden state of a real token.
_NEUTRAL_ARGUMENTS = ("padding", "pad_to_multiple_of", "truncation", "return_tensors", "return_attention_mask")


def load_configured_tokenizer(files: ModelFiles, max_positions: int) -> Tokenizer:
    """Load the tokenizer as sentence-transformers would, with windows of at most `max_positions` tokens."""
    settings = files.read_json("sentence_bert_config.json", optional=True)
    processing = settings.get("processing_kwargs") or {}
    arguments = (processing.get("text") or {}) | (processing.get("common") or {})
    constructor_arguments = settings.get("tokenizer_args") or settings.get("processor_kwargs") or {}
    max_length = (
        arguments.pop("max_length", None)
        or constructor_arguments.get("model_max_length")
        or settings.get("max_seq_length")
        or files.read_json("tokenizer_config.json", optional=True).get("model_max_length")
        or max_positions
    )
    adds_special_tokens = arguments.pop("add_special_tokens", True)
    for name, value in arguments.items():
        if name not in _NEUTRAL_ARGUMENTS and (name, value) != ("padding_side", "right"):
            raise InputError(f"Model {files.name!r} has {name}={value!r} in processing_kwargs, which is not supported.")
    tokenizer = load_tokenizer(files, min(int(max_length), max_positions), settings.get("do_lower_case", False))
    if not adds_special_tokens:
        tokenizer.prefix_ids, tokenizer.suffix_ids = [], []
    return tokenizer
