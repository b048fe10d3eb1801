"""The text of a file."""

import codecs
import re

import webencodings

from rankone._core.messages import InputError, OptionError

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# DOS ended a file with this.
END_OF_FILE = "\x1a"
_AS_WINDOWS_WRITES = {"utf-8-sig": "utf-8", "latin-1": "windows-1252", "shift_jis": "cp932"}


def decode(data: bytes, encoding: str) -> tuple[str, codecs.CodecInfo]:
    """Give the text, and its codec. A byte-order mark overrules `encoding`."""
    try:
        name = _AS_WINDOWS_WRITES.get(encoding.lower(), encoding)
        known = webencodings.lookup(name) or webencodings.Encoding(name, codecs.lookup(name))
        text, found = webencodings.decode(data, known, errors="strict")
    except (LookupError, TypeError):
        template = "{option:{name}} is not known. Try windows-1252, utf-16 or shift_jis."
        raise OptionError("encoding", template, name=encoding) from None
    except UnicodeDecodeError as error:
        raise InputError(
            "line {line} is not {encoding} text. Save the table as CSV UTF-8, or name its encoding: "
            "Excel's plain CSV is usually {encoding=:windows-1252}.",
            line=data.count(b"\n", 0, error.start) + 1,
            encoding=error.encoding,
        ) from None
    return text, found.codec_info
