"""Text files with one segment per line: plain, gzip or standard input."""

import codecs
import gzip
import os
import sys
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from io import BufferedReader, RawIOBase
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from mtgauge.errors import InputError, emit_notice
from mtgauge.io.atomic import FilePath, is_stream
from mtgauge.io.limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, MAX_SEGMENT_CHARACTERS, check_segment_lengths
from mtgauge.io.output_guard import register_input

CHUNK_CHARACTERS = 12_000_000
CHUNK_LINES = 100_000
UTF8_ONLY = ""
"""The `encoding` of an input that has no option for another one, so that no message suggests the option."""


class _Transcoder(RawIOBase):
    """The UTF-8 form of a stream in another encoding. Undecodable input becomes the invalid byte 0xFF."""

    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._stream, self._decoder = stream, codecs.getincrementaldecoder(encoding)()
        self._pending, self._is_finished = bytearray(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending and not self._is_finished:
            data = self._stream.readline(1 << 16)  # Line by line, so that an error has its line number.
            self._is_finished = not data
            try:
                self._pending += self._decoder.decode(data, self._is_finished).encode()
            except UnicodeError:
                self._pending, self._is_finished = bytearray(b"\xff"), True
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        del self._pending[:size]
        return size


def normalize_encoding(encoding: str | None) -> str | None:
    """Return Python's name for a text encoding, or None for UTF-8."""
    try:
        "\n".encode(name := codecs.lookup(encoding or "utf-8").name)
    except (LookupError, ValueError) as error:
        hint = "Use a name such as cp1252, utf-16, gb18030 or shift_jis."
        raise InputError(f"encoding={encoding!r} (--encoding) is not a text encoding. {hint}") from error
    return None if name in ("utf-8", "utf-8-sig") else name


class InputFile:
    """A file that can be read any number of times, even if it is a pipe. The path `-` is standard input.

    Attributes:
        encoding: The encoding of the text, or None for UTF-8. It does not apply to `open`.
    """

    def __init__(self, path: FilePath, encoding: str | None = UTF8_ONLY) -> None:
        self.encoding = normalize_encoding(encoding) if encoding else None
        self._has_encoding_option = encoding != UTF8_ONLY
        self.raw_path = os.fspath(path)
        register_input(self.raw_path)
        self.name = "standard input" if self.raw_path == "-" else self.raw_path

    @cached_property
    def path(self) -> Path:
        """The path of the bytes on disk. For a pipe it is a temporary copy, which lives as long as this object."""
        path, is_stdin = Path(self.raw_path), self.raw_path == "-"
        if not is_stdin and not is_stream(path):
            return path
        import shutil
        import tempfile

        self._temporary_directory = tempfile.TemporaryDirectory(prefix="mtgauge-")
        copy_path = Path(self._temporary_directory.name, "input")
        with nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as pipe, copy_path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        return copy_path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file as a binary stream, decompressing it if it starts with the gzip magic number."""
        try:
            with self.path.open("rb") as raw:
                gzip_file: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else None
                yield BufferedReader(gzip_file) if gzip_file else raw
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: the gzip data is corrupt or truncated ({error}). Copy it again.") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}. Check the path.") from error

    @contextmanager
    def _open_utf8(self) -> Iterator[IO[bytes]]:
        if self.encoding is None:
            with self.open() as stream:
                yield stream
            return
        with self.open() as stream:
            sample = stream.read(1 << 16)
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
        if not text.isascii() and "\ufffd" not in text and "\0" not in text:
            emit_notice(
                f"{self.name} looks like UTF-8, but encoding={self.encoding!r} (--encoding) applies to every input "
                "file, which garbles its non-ASCII characters. Save all files in one encoding."
            )
        with self.open() as stream:
            yield BufferedReader(_Transcoder(stream, self.encoding))

    def iter_text_blocks(self, block_size: int = 1 << 20, max_line_bytes: int = MAX_LINE_BYTES) -> Iterator[str]:
        """Yield the text in blocks of complete lines, with their line endings and without a byte-order mark."""
        line_number = 1
        with self._open_utf8() as stream:
            while data := stream.read(block_size):
                data += (rest := stream.readline(max_line_bytes))
                if len(rest) == max_line_bytes:
                    raise self._make_line_length_error(line_number, data.count(b"\n", 0, -1), max_line_bytes)
                try:
                    text = data.decode("utf-8-sig" if line_number == 1 else "utf-8")
                except UnicodeDecodeError as error:
                    raise self._make_encoding_error(line_number, error.object.count(b"\n", 0, error.start)) from error
                if "\0" in text:  # UTF-16 without a byte-order mark is valid UTF-8.
                    raise self._make_encoding_error(line_number, text.count("\n", 0, text.index("\0")), " (NUL byte)")
                yield text
                line_number += data.count(b"\n")

    def read_prefix(self, size: int = 1024) -> str:
        """Return the text of about the first `size` bytes, for recognizing a format. Invalid bytes are replaced."""
        with self._open_utf8() as stream:
            return stream.read(size).decode("utf-8-sig", "replace")

    def read_text(self) -> str:
        """Return the whole text, whatever the length of its lines. The size is checked first, in constant memory."""
        with self.open() as stream:
            if stream.seek(MAX_DOCUMENT_BYTES) and stream.read(1):
                raise InputError(
                    f"{self.name} has more than {MAX_DOCUMENT_BYTES >> 20} MiB, the limit for a file that is read in "
                    "one piece. Write one record per line."
                )
        return "".join(self.iter_text_blocks(max_line_bytes=4 * MAX_DOCUMENT_BYTES - 1))

    def _format_location(self, first_line: int, offset: int) -> str:
        return f"{self.name}, line {first_line + offset}"

    def _make_line_length_error(self, first_line: int, offset: int, max_line_bytes: int) -> InputError:
        return InputError(
            f"{self._format_location(first_line, offset)}: the line has more than {max_line_bytes:,} bytes, and the "
            f"limit for a segment is {MAX_SEGMENT_CHARACTERS:,} characters. Split it into paragraphs or sentences."
        )

    def _make_encoding_error(self, first_line: int, offset: int, detail: str = "") -> InputError:
        hint = ", or name its encoding with encoding=NAME (--encoding NAME), such as cp1252 or utf-16"
        return InputError(
            f"{self._format_location(first_line, offset)}: this is not {self.encoding or 'UTF-8'} text{detail}. "
            f"Save the file as UTF-8{hint if self._has_encoding_option else ''}."
        )

    def iter_normalized_blocks(self, block_size: int = 1 << 20) -> Iterator[str]:
        """Yield blocks of lines that end in LF. A bare CR ends a line only in a file with several and no LF."""
        for index, text in enumerate(self.iter_text_blocks(block_size)):
            if "\r" in text:
                is_classic_mac = index == 0 and "\n" not in text and text.count("\r") > 1
                text = text.replace("\r" if is_classic_mac else "\r\n", "\n")
            if text:
                yield text

    def iter_line_blocks(self, block_size: int = 1 << 20) -> Iterator[list[str]]:
        """Yield lists of lines without their endings."""
        return (text.removesuffix("\n").split("\n") for text in self.iter_normalized_blocks(block_size))

    def iter_segments(self) -> Iterator[str]:
        """Yield the lines, and raise `InputError` for one that exceeds the segment length limit."""
        return chain.from_iterable(self._iter_checked_blocks())

    def _iter_checked_blocks(self) -> Iterator[list[str]]:
        first_line = 1
        for lines in self.iter_line_blocks(1 << 18):
            check_segment_lengths(lines, partial(self._format_location, first_line))
            yield lines
            first_line += len(lines)


def select_encoding(path: FilePath, encoding: str | None) -> str | None:
    """Return None if a file that accompanies the inputs, such as a glossary, is UTF-8, and otherwise `encoding`."""
    if encoding is None or os.fspath(path) == "-" or is_stream(Path(path)):
        return encoding
    try:
        deque(InputFile(path).iter_text_blocks(), maxlen=0)
    except InputError:
        return encoding
    return None


def read_lines(path: FilePath, encoding: str | None = UTF8_ONLY) -> list[str]:
    """Read all segments of one text file."""
    return list(InputFile(path, encoding).iter_segments())


def iter_aligned_chunks(files: Sequence[InputFile], whole: bool = False, hint: str = "") -> Iterator[list[list[str]]]:
    """Yield the same range of lines from each file, in chunks of bounded size or as one chunk if `whole`.

    The files must have equal line counts, apart from trailing blank lines; this is checked when the first file ends.
    `hint` ends the message for unequal counts. Stored job checkpoints depend on the exact chunk boundaries.
    """
    streams = [file.iter_segments() for file in files]
    line_count, is_exhausted = 0, False
    while not is_exhausted:
        columns: list[list[str]] = [[] for _ in files]
        character_count, batch_size = 0, 16
        while whole or (character_count < CHUNK_CHARACTERS and len(columns[0]) * len(files) < CHUNK_LINES):
            batches = [list(islice(stream, batch_size)) for stream in streams]
            count = min(map(len, batches))
            line_count += count
            for column, batch in zip(columns, batches, strict=True):
                column += batch[:count]
                character_count += sum(map(len, batch))
            if is_exhausted := count < batch_size:
                remainders = [chain(batch[count:], stream) for batch, stream in zip(batches, streams, strict=True)]
                _check_line_counts(files, line_count, remainders, hint)
                break
            batch_size = min(2 * batch_size, 512)
        if columns[0]:
            yield columns


def _check_line_counts(
    files: Sequence[InputFile], common_count: int, remainders: Iterable[Iterator[str]], hint: str
) -> None:
    """Raise `InputError` if a file is empty, or has non-blank lines beyond the `common_count` that all files have."""
    line_counts, longer_files = [], []
    for file, remainder in zip(files, remainders, strict=True):
        line_count, has_text = common_count, False
        for line in remainder:
            line_count += 1
            has_text = has_text or bool(line.strip())
        line_counts.append(line_count)
        if has_text:
            longer_files.append((file, line_count))
    shortest = files[line_counts.index(common_count)]
    if longer_files:
        file, line_count = longer_files[0]
        message = (
            f"{file.name} has {line_count} lines but {shortest.name} has {common_count}. Check for a truncated file, "
            f"a header, or a line break inside a segment, and leave a blank line for a missing translation. {hint}"
        )
        raise InputError(message.strip())
    if not common_count:
        raise InputError(f"{shortest.name} is empty. Give a file with one segment per line.")
