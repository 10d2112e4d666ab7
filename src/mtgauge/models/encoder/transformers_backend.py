"""Encoders of other architectures, run by transformers."""

import threading
from collections.abc import Iterator

import torch
import transformers
from torch import Tensor

from mtgauge.errors import InputError
from mtgauge.models.device import Backend
from mtgauge.models.encoder.packing import PackedBatch
from mtgauge.models.hub import ModelFiles
from mtgauge.models.quantization import QuantizedLinear


class TransformersNetwork:
    """A transformers model, called once per block of equal-length windows so that it needs no padding."""

    is_thread_safe = False

    def __init__(self, files: ModelFiles, backend: Backend) -> None:
        source = files.name if files.commit else str(files.directory)
        try:
            config = transformers.AutoConfig.from_pretrained(source, revision=files.commit, trust_remote_code=False)
            auto_class = transformers.AutoModelForTextEncoding if "t5" in config.model_type else transformers.AutoModel
            model, loading_info = auto_class.from_pretrained(
                source, revision=files.commit, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot load model {files.name!r}: {str(error).splitlines()[0]}.") from error
        # transformers would initialize missing weights randomly.
        if missing_names := sorted(name for name in loading_info["missing_keys"] if "pooler" not in name):
            raise InputError(f"The weights of model {files.name!r} lack {missing_names[0]}.")
        self._model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(backend.device).eval()
        if backend.is_quantized:
            for module in self._model.modules():
                if type(module) is torch.nn.Linear:
                    # The module stays, since some models read the attributes of its weight.
                    module.forward = QuantizedLinear(module.weight, module.bias)  # type: ignore[method-assign,assignment]
        self._backend, self._lock = backend, threading.Lock()
        self.num_layers: int = config.num_hidden_layers
        self.hidden_size: int = config.hidden_size
        # Some architectures reserve the first rows of their position table for padding.
        table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        self.max_length: int = getattr(config, "max_position_embeddings", 512) - (0 if padding is None else padding + 1)

    def iter_hidden_states(self, batch: PackedBatch) -> Iterator[Tensor]:
        """Yield [tokens, hidden_size] for layer 0 (the embeddings), 1, 2..."""
        # Models such as T5 overflow float16, so precision="fast" uses bfloat16 here on every device.
        autocast = torch.autocast(self._backend.device.type, torch.bfloat16, self._backend.dtype != torch.float32)
        with self._lock, autocast:
            block_states = [
                self._model(ids, attention_mask=torch.ones_like(ids), output_hidden_states=True).hidden_states
                for ids in batch.iter_blocks(batch.ids)
            ]
        for blocks in zip(*block_states, strict=True):
            yield torch.cat([block.flatten(0, 1) for block in blocks]).float()
