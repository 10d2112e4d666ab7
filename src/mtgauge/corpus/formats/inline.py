"""Inline codes of XLIFF, TMX and HTML, which are removed for metrics and written as tags for checks."""

import re
import unicodedata
from html import escape, unescape
from typing import TYPE_CHECKING

from mtgauge.corpus.formats.units import MarkedText, Text

if TYPE_CHECKING:
    from mtgauge.corpus.formats.xml_stream import Element

_BLOCK_TAGS = "br|hr|p|div|ul|ol|li|dl|dt|dd|table|thead|tbody|tr|td|th|h[1-6]|pre|blockquote|img"
_PHRASE_TAGS = r"a|abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|q|s|samp|small|span|strong|sub|sup|tt|u|var|\d+"
_TAG = re.compile(
    rf"</?(?:({_BLOCK_TAGS})|({_PHRASE_TAGS})|([a-z][\w:.-]*+))(?:\s+[\w:-]+\s*=[^<>]*+|\s*/?)>", re.IGNORECASE
)
_CLOSING_TAG = re.compile(r"</([\w:.-]++)\s*>")
_ENTITY = re.compile(
    r"&(?:amp|lt|gt|quot|apos|nbsp|[lr][sda]quo|[mn]dash|hellip|copy|reg|trade|#\d{1,7}|#x[\dA-Fa-f]+);"
)
_MXLIFF_CODE = re.compile(r"\{([\dbiu^_]+)>|<([\dbiu^_]+)\}|\{(\d+)\}|\{j\}")
_MEMOQ_DISPLAY_TEXT = re.compile(r'^(</?mq:[\w-]+) displaytext="[^"]*"(?= val=)')
_NATIVE_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_PAIRED_CODES = frozenset({"g", "pc", "hi"})
_STANDALONE_CODES = frozenset({"x", "ph", "ut"})
_OPENING_CODE_BY_CLOSING_CODE = {"ex": "bx", "ept": "bpt", "ec": "sc"}
_BOUNDARY_CODES = frozenset({"it", *_OPENING_CODE_BY_CLOSING_CODE, *_OPENING_CODE_BY_CLOSING_CODE.values()})
# Stands for a standalone code until its neighbours are known. XML cannot contain this character.
_GAP = "\0"
_SPACED_CHARACTER = r"[^\s\0\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uff00-\uffef]"
_TIGHT_GAP = re.compile(rf"(?<={_SPACED_CHARACTER})\0+(?={_SPACED_CHARACTER})")
_CLAUSE_ENDS = ".,:;!?…।॥،؛؟۔։።፣"
_REPEATED_SPACES = re.compile("  +")
_INDENTATION = re.compile(r"(?<![ \t\r\n])[ \t\r]*+\n[ \t\r\n]*+")


def parse_html_tags(text: str) -> Text:
    """Return `text` with its HTML tags as inline codes. Other text in angle brackets, such as `<file>`, is text."""
    return _build_text(text, text) if "<" in text or "&" in text else text


def parse_mxliff_codes(text: Text) -> Text:
    """Return `text` with the textual codes of Phrase, `{1>`, `<1}`, `{2}` and the join `{j}`, as inline codes."""

    def format_code(match: re.Match[str]) -> str:
        return (
            f'<g id="{match[1]}">' if match[1] else "</g>" if match[2] else f'<x id="{match[3]}"/>' if match[3] else " "
        )

    plain, marked = (text, text) if isinstance(text, str) else text
    if not _MXLIFF_CODE.search(plain):
        return text
    plain = _MXLIFF_CODE.sub(lambda match: "" if match[1] or match[2] else _GAP, plain)
    return MarkedText(_replace_gaps(plain), _MXLIFF_CODE.sub(format_code, marked))


def read_inline_text(element: Element, preserves_space: bool = True) -> Text:
    """Return the content of a source, target or seg element. Unless `preserves_space`, indentation is removed."""
    if len(element):
        plain_parts: list[str] = []
        marked_parts: list[str] = []
        _append_content(element, plain_parts, marked_parts)
        plain, marked = "".join(plain_parts), "".join(marked_parts)
    else:
        plain = marked = element.text or ""
    if not preserves_space and "\n" in marked:
        plain, marked = (_INDENTATION.sub(" ", text).strip(" ") for text in (plain, marked))
    return _build_text(plain, marked) if "<" in marked or "&" in marked else marked


def _build_text(plain: str, marked: str) -> Text:
    if "<" in plain:
        plain = _remove_tags(plain)
    if "&" in plain:
        plain = _ENTITY.sub(lambda match: unescape(match[0]), plain)
    return plain if plain == marked else MarkedText(_replace_gaps(plain), marked)


def _remove_tags(text: str) -> str:
    """Remove HTML tags, and tags of other names that are empty elements or have a closing tag."""
    closed_names = set(_CLOSING_TAG.findall(text))

    def replace_tag(match: re.Match[str]) -> str:
        if match[1] or match[0].endswith("/>"):
            return _GAP
        return "" if match[2] or match[3] in closed_names else match[0]

    return _TAG.sub(replace_tag, text)


def _replace_gaps(text: str) -> str:
    if _GAP in text:
        text = _TIGHT_GAP.sub(_replace_tight_gap, text).replace(_GAP, "")
    return _REPEATED_SPACES.sub(" ", text).strip(" ")


def _replace_tight_gap(match: re.Match[str]) -> str:
    """Return a space for a code between the end of one word or clause and the start of the next."""
    before, after = match.string[match.start() - 1], match.string[match.end()]
    if before in _CLAUSE_ENDS:
        return "" if after in _CLAUSE_ENDS or unicodedata.category(after) == "Pe" else " "
    ends_word = unicodedata.category(before).startswith(("L", "M", "N", "Pe", "Pf"))
    return " " if ends_word and unicodedata.category(after).startswith(("L", "N", "Ps")) else ""


def _append_content(element: Element, plain: list[str], marked: list[str]) -> None:
    if text := element.text:
        plain.append(text)
        marked.append(text)
    for child in element:
        _append_child(child, plain, marked)
        if text := child.tail:
            plain.append(text)
            marked.append(text)


def _append_child(child: Element, plain: list[str], marked: list[str]) -> None:
    if not isinstance(tag := child.tag, str):
        from mtgauge.corpus.formats.xml_stream import check_not_entity  # PO files do not load lxml.

        check_not_entity(child)
    elif (name := tag.rpartition("}")[2]) in _PAIRED_CODES:
        marked.append(f"<{name}{_format_id(child)}>")
        _append_content(child, plain, marked)
        marked.append(f"</{name}>")
    elif name in _STANDALONE_CODES or name in _BOUNDARY_CODES:
        code = _format_code(child, name)
        is_block = (match := _TAG.match(code)) and match[1]
        plain.append(_GAP if name in _STANDALONE_CODES or is_block else "")
        marked.append(code)
    elif name == "cp":  # A character that XML cannot contain.
        plain.append(_GAP)
        marked.append(f'<cp id="{escape(child.get("hex", ""))}"/>')
    elif not _is_tracked_deletion(child):  # Other annotations are transparent.
        _append_content(child, plain, marked)


def _is_tracked_deletion(element: Element) -> bool:
    return element.get("mtype") == "x-sdl-deleted" or element.get("{MQXliff}tctype") == "del"


def _format_id(element: Element) -> str:
    """Return the attribute that identifies a code in both languages. TMX's `i` is local to one language."""
    code_id = element.get("id") or element.get("x") or element.get("startRef")
    if code_id and element.get("xid", "").startswith("lockTU_"):  # Trados numbers locked content anew in the target.
        code_id = "locked"
    return f' id="{escape(code_id)}"' if code_id else ""


def _format_code(element: Element, name: str) -> str:
    """Return the native code if it is one tag, or else a tag for the element. Translatable subflows are left out."""
    native = element.text or ""
    if len(element):
        native += "".join(child.tail or "" for child in element)
    if _NATIVE_TAG.fullmatch(native):
        return _MEMOQ_DISPLAY_TEXT.sub(r"\1", native)  # It repeats the value, whose placeholders would count twice.
    if name in _OPENING_CODE_BY_CLOSING_CODE:
        return f"</{_OPENING_CODE_BY_CLOSING_CODE[name]}>"
    # Angular writes the two tags of an element as standalone codes.
    if (code_id := element.get("id", "")).startswith("CLOSE_"):
        return f"</{name}{_format_id(element)}>"
    is_opening = name in _OPENING_CODE_BY_CLOSING_CODE.values() or code_id.startswith("START_")
    # memoQ writes {} for formatting, which is no placeholder.
    code = f' code="{escape(native)}"' if native and not (native == "{}" and name in _BOUNDARY_CODES) else ""
    return f"<{name}{_format_id(element)}{code}{'' if is_opening else '/'}>"
