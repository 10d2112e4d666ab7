"""The TOML file that configures a bootstrapping run. docs/mib.md describes each key.

The encoded names of the fields are the TOML keys, and also the keys of `run.json`.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field, structs

from mtgauge.bootstrapping.urls import resolve_link
from mtgauge.errors import InputError
from mtgauge.io.atomic import FilePath
from mtgauge.io.input_file import InputFile
from mtgauge.io.toml import read_toml
from mtgauge.text.languages import LanguageTag, parse_language_pair, parse_tag_pair
from mtgauge.translation.marian.config import DEFAULT_LEARNING_RATE, ArchitectureConfig, PositiveInt, TrainerConfig

# The default learning rate for fine-tuning from `model.checkpoints`.
_FINE_TUNING_LEARNING_RATE = 0.0002
_LATER_LEARNING_RATE_FACTOR = 0.4
# Rewrites of msgspec's messages in the terms of TOML, applied in order.
_MESSAGE_REWRITES = {
    r", got `\w+`| \| null": "",
    r"^Expected": "must be",
    r"^Invalid enum value '.*'": "must be 'random' or 'none'",
    r"(.*) - at `.*": r"each item \1",
    "`int`": "an integer",
    "`float`": "a number",
    "`str`": "a string in quotes",
    "`array`": "a list in [square brackets]",
    "`object`": "a table",
}


class DataConfig(Struct, frozen=True):
    seed: tuple[Path, Path]
    development: tuple[Path, Path]
    test: tuple[Path, Path] | None = None
    monolingual: tuple[Path, ...] = ()
    exclude: tuple[Path, ...] = ()

    @property
    def held_out_paths(self) -> list[Path]:
        return [*self.development, *(self.test or ()), *self.exclude]


class ModelConfig(ArchitectureConfig, frozen=True):
    checkpoints: tuple[str, str] | None = None


class TrainingConfig(TrainerConfig, frozen=True):
    later_epochs: PositiveInt = 3


class CrawlConfig(Struct, frozen=True):
    urls: Annotated[tuple[str, ...], Meta(min_length=1)]
    worker_count: Annotated[int, Meta(ge=1, le=256)] = field(default=8, name="workers")
    delay: Annotated[float, Meta(ge=0)] = 2.0
    max_pages: PositiveInt = field(default=10_000, name="pages")
    max_page_bytes: PositiveInt = field(default=2_000_000, name="page_bytes")
    timeout: Annotated[float, Meta(gt=0)] = 30.0


class BootstrappingConfig(Struct, frozen=True):
    lang: str
    run_directory: Path = field(name="folder")
    keep_count: PositiveInt = field(name="keep")
    data: DataConfig
    candidates: PositiveInt | None = None
    loop_count: Annotated[int, Meta(ge=0)] = field(default=3, name="loops")
    controls: tuple[Literal["random", "none"], ...] = ()
    metric: str = "leven"
    options: dict[str, str | bool | int | float] = {}
    threshold: float | None = None
    beam: Annotated[int, Meta(ge=1, le=64)] = 4
    random_seed: Annotated[int, Meta(ge=0)] = 1
    device: str = "auto"
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    crawl: CrawlConfig | None = None

    @property
    def languages(self) -> tuple[str, str]:
        source_lang, target_lang = parse_language_pair(self.lang)
        return str(source_lang), str(target_lang)

    @property
    def tags(self) -> tuple[LanguageTag, LanguageTag]:
        """The languages with their scripts and regions. File names use `languages`."""
        source, target = parse_tag_pair(self.lang)
        assert source
        assert target
        return source, target

    @property
    def candidate_count(self) -> int:
        """The sentences translated per loop: `candidates`, or the paper's ten per kept pair."""
        return self.candidates or 10 * self.keep_count

    def build_trainer_config(self, loop: int) -> TrainerConfig:
        default_rate = _FINE_TUNING_LEARNING_RATE if self.model.checkpoints else DEFAULT_LEARNING_RATE
        epochs, rate = self.training.epochs, self.training.learning_rate or default_rate
        if loop:
            epochs, rate = self.training.later_epochs, _LATER_LEARNING_RATE_FACTOR * rate
        return structs.replace(self.training, epochs=epochs, learning_rate=rate)


_TABLES: dict[str, Any] = {"data": DataConfig, "model": ModelConfig, "training": TrainingConfig, "crawl": CrawlConfig}


def read_config(path: FilePath) -> BootstrappingConfig:
    """Read and validate a TOML file. Its paths are relative to its directory."""
    file, directory = InputFile(path), Path(path).parent
    table = read_toml(file)
    if not (errors := list(_iter_key_errors(table, BootstrappingConfig))):
        config: BootstrappingConfig = _convert_value(table, BootstrappingConfig, directory)
        errors = list(_iter_consistency_errors(config, table))
    if errors:
        raise InputError(f"{file.name}: {'; '.join(errors)}.")
    if names := config.model.checkpoints:
        checkpoints = tuple(str(directory / name) if (directory / name).is_dir() else name for name in names)
        return structs.replace(config, model=structs.replace(config.model, checkpoints=checkpoints))
    return config


def _convert_value(value: object, schema: Any, directory: Path = Path()) -> Any:
    def resolve_path(_: type, name: str) -> Path:
        return directory / Path(msgspec.convert(name, str)).expanduser()

    return msgspec.convert(value, schema, strict=False, dec_hook=resolve_path)


def _iter_key_errors(table: dict[str, Any], schema: type[Struct], prefix: str = "") -> Iterator[str]:
    """Yield a message for each invalid key. msgspec alone would stop at the first."""
    fields = {info.encode_name: info for info in structs.fields(schema)}
    yield from (f"{prefix}{key}: missing" for key, info in fields.items() if info.required and key not in table)
    for key, value in table.items():
        if key not in fields:
            yield f"{prefix}{key}: unknown key"
        elif key in _TABLES and isinstance(value, dict):
            yield from _iter_key_errors(value, _TABLES[key], f"{key}.")
        elif message := _find_value_error(value, fields[key].type):
            yield f"{prefix}{key}: {message}, got {value!r:.100}"


def _find_value_error(value: object, schema: Any) -> str | None:
    try:
        converted = _convert_value(value, schema)
    except msgspec.ValidationError as error:
        message = str(error)
        for pattern, replacement in _MESSAGE_REWRITES.items():
            message = re.sub(pattern, replacement, message)
        return message
    items = converted.values() if isinstance(converted, dict) else [converted]
    return "must be finite" if any(isinstance(item, float) and not math.isfinite(item) for item in items) else None


def _iter_consistency_errors(config: BootstrappingConfig, table: dict[str, Any]) -> Iterator[str]:
    source_lang, target_lang = parse_language_pair(config.lang)
    if source_lang in (None, target_lang):
        yield f"lang must name two languages, such as en-zh, got {config.lang!r}"
    if not config.data.monolingual and not config.crawl:
        yield "there is no monolingual text: set data.monolingual or crawl.urls"
    if config.candidate_count < config.keep_count:
        yield f"candidates={config.candidates} must be at least keep={config.keep_count}"
    if config.model.checkpoints and len(table["model"]) > 1:
        yield "model.checkpoints determines the model's size and vocabulary, so remove the other keys of [model]"
    if config.model.hidden_size % config.model.num_heads:
        yield f"model.width={config.model.hidden_size} must be a multiple of heads={config.model.num_heads}"
    for number, url in enumerate(config.crawl.urls if config.crawl else (), 1):
        if not resolve_link(url):  # The message omits the URL, which may contain a password.
            yield f"crawl.urls: item {number} must be an http or https URL without a user name or password"
