"""The text of a file."""

import codecs
import mmap
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

import webencodings

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# A file's layout is judged from this many lines.
HEAD_LINES = 500
LARGE_BYTES = 2**22


def decode(data: bytes, encoding: str) -> tuple[str, codecs.CodecInfo]:
    """The text, and its codec. A byte-order mark overrules `encoding`."""
    try:
        text, found = webencodings.decode(data, encoding, errors="strict")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not known. Try windows-1252, utf-16 or shift_jis.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not {error.encoding} text. Save the table as CSV UTF-8, or name its encoding: "
            "Excel's plain CSV is usually --encoding windows-1252."
        ) from None
    return text, found.codec_info


@dataclass(frozen=True)
class FileText:
    """A file's text. Of a large UTF-8 file it is only the start: the parser is far quicker given the path."""

    path: Path
    start: str
    has_quotes: bool = True
    # Below its first line.
    has_spaces: bool = True
    is_whole: bool = True

    @classmethod
    def of(cls, path: Path, encoding: str) -> Self:
        if path.stat().st_size > LARGE_BYTES:
            with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
                # UTF-16, which cannot be cut at a line feed's byte, is known by its NULs.
                if content.find(b"\0") < 0:
                    start, codec = decode(b"".join(islice(stream, HEAD_LINES)), encoding)
                    has_quotes, has_spaces = (
                        content.find(b'"') >= 0,
                        content.find(b" ", len(LINE.findall(start)[0])) >= 0,
                    )
                    if codec.name == "utf-8":
                        return cls(path, start, has_quotes, has_spaces, is_whole=False)
        text = decode(path.read_bytes(), encoding)[0]
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise ValueError(f"line {line} holds a NUL character. The file is not text, or needs --encoding utf-16.")
        return cls(path, text, '"' in text)

    @cached_property
    def whole(self) -> str:
        return self.start if self.is_whole else decode(self.path.read_bytes(), "utf-8")[0]
