"""Hyperparameters of a context model."""

from msgspec import Struct, field


class ContextModelConfig(Struct, frozen=True):
    """Hyperparameters of a context model, stored in the safetensors header.

    The `name` of each field is its key in the header. The keys and their order are part of format version 1.

    Attributes:
        encoder_name: The encoder's name on Hugging Face, or its directory.
        encoder_fingerprint: A hash of the encoder's weights.
        hidden_size: The size of the encoder's hidden states.
        vocab_size: The size of the encoder's vocabulary.
        frozen_layer_count: The number of encoder layers that run unchanged. Their output feeds every part.
        lora_layer_count: The number of further layers that run with LoRA updates.
        parts: The optional components that the model was trained with.
        domains: The domain labels of the training data.
        projection_size: The size of the model's own token vectors.
        lora_rank: The rank of the LoRA updates.
    """

    encoder_name: str = field(name="model")
    encoder_fingerprint: str = field(name="fingerprint")
    hidden_size: int = field(name="width")
    vocab_size: int = field(name="vocabulary")
    frozen_layer_count: int = field(name="frozen")
    lora_layer_count: int = field(name="adapted")
    parts: tuple[str, ...] = field(name="parts")
    domains: tuple[str, ...] = field(name="labels")
    projection_size: int = field(name="size", default=96)
    lora_rank: int = field(name="rank", default=16)

    @property
    def uses_word_boundaries(self) -> bool:
        """Whether a part reads whole words, and so needs the tokens' character offsets."""
        return "syntax" in self.parts or "roles" in self.parts
