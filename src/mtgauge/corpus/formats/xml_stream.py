"""Streaming XML parsing that loads no DTD, resolves no entity and uses no network."""

import re
from collections.abc import Iterator
from typing import IO

from lxml import etree

from mtgauge.corpus.formats.units import UnresolvedEntityError
from mtgauge.errors import InputError
from mtgauge.io.input_file import InputFile

type Element = etree._Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

# Trados writes Word's control characters as references, which XML 1.0 forbids.
_REFERENCE_BY_CONTROL_CODE = {b"1E": b"&#x2011;", b"1F": b"&#xAD;", b"B": b"&#xA;", b"C": b"&#xA;"}
_CONTROL_REFERENCE = re.compile(rb"&#x0{0,3}(1E|1F|B|C);", re.IGNORECASE)
_MAX_REFERENCE_LENGTH = len("&#x0001E;")
# A declaration that is legible as ASCII is not in UTF-16, whatever .NET's StringWriter has put into it.
_FALSE_UTF16_DECLARATION = re.compile(rb"""^((?:\xef\xbb\xbf)?<\?xml[^>]*encoding=["'])utf-16""", re.IGNORECASE)
_ADVICE_BY_ERROR_NAME = {
    "ERR_INVALID_ENCODING": "Save the file in the encoding that its XML declaration names; the default is UTF-8.",
    "ERR_UNDECLARED_ENTITY": "Replace the entity with its character, or write its & as &amp;.",
    "ERR_INVALID_CHAR": "Delete that control character, which XML forbids.",
}


class _RepairingReader:
    """A binary stream without the violations of XML that localisation tools commit and that have one reading."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._is_first_block = stream, True

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size)
        if self._is_first_block:
            data, self._is_first_block = _FALSE_UTF16_DECLARATION.sub(rb"\1utf-8", data), False
        tail = data[-_MAX_REFERENCE_LENGTH:]
        while b"&" in tail[-_MAX_REFERENCE_LENGTH:].rpartition(b";")[2] and len(data) < 2 * size:
            if not (byte := self._stream.read(1)):  # The block must not end inside a reference.
                break
            data, tail = data + byte, tail + byte
        return _CONTROL_REFERENCE.sub(lambda match: _REFERENCE_BY_CONTROL_CODE[match[1].upper()], data)


def iter_elements(file: InputFile, root_name: str, names: tuple[str, ...]) -> Iterator[Element]:
    """Yield each complete element whose local name is in `names`, and then free it and its preceding siblings.

    The ancestors of a yielded element have their attributes. The XML declaration determines the encoding.

    Raises:
        InputError: The XML is malformed, or the root element is not `root_name`.
    """
    with file.open() as stream:
        parser = etree.iterparse(
            _RepairingReader(stream),
            tag=[f"{{*}}{name}" for name in names],
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_pis=True,
            huge_tree=True,  # SDLXLIFF embeds the original document as one text node.
        )
        try:
            for _, element in parser:
                yield element
                element.clear()
                while (previous := element.getprevious()) is not None and (parent := element.getparent()) is not None:
                    parent.remove(previous)
        except etree.XMLSyntaxError as error:
            cause, advice = error.msg, "Export the file again."
            if entries := parser.error_log.filter_from_errors():  # `error` may be a consequence of the first entry.
                cause = f"{entries[0].message.strip()}, line {entries[0].line}, column {entries[0].column}"
                advice = _ADVICE_BY_ERROR_NAME.get(entries[0].type_name, advice)
            raise InputError(f"{file.name} is not well-formed XML: {' '.join(cause.split())}. {advice}") from error
        if parser.root is not None and (actual_name := get_local_name(parser.root)) != root_name:
            raise InputError(f"{file.name}: expected the root element <{root_name}>, found <{actual_name}>.")


def get_local_name(element: Element) -> str:
    """Return the tag without its namespace, or the empty string for a comment or an entity reference."""
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def check_not_entity(node: Element) -> None:
    """Raise `UnresolvedEntityError` if `node` is an entity reference, whose omission would change the text."""
    if isinstance(node, etree._Entity):
        raise UnresolvedEntityError(
            f"line {node.sourceline}: the entity {node.text} is not resolved. Replace it with its characters."
        )
