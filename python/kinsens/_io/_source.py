"""The bytes of a model file and of the files that it names, within the limits and within its folder."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import webencodings

from kinsens._base.labels import quoted
from kinsens._errors import ModelError

MAX_FILE_BYTES = 128 * 2**20  # of a model and all that it imports, unpacked
MAX_IMPORTS = 200

NOT_DECODED = "\N{REPLACEMENT CHARACTER}"
WEB_PAGE = ("html", "head", "body", "meta", "script", "title", "div", "h1")  # what one may begin with

_HEAD_BYTES = 2**14
_GZIP = b"\x1f\x8b"
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<|\xff\xfe(\s\0)*+<\0|\xfe\xff(\0\s)*+\0<")
_XML_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:!doctype\s+)?(?:[\w.-]+:)?([\w.-]++)", re.DOTALL | re.IGNORECASE
)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise ModelError(f"The compressed file {quoted(name)} is damaged or cut short: {error}.") from None
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise ModelError(
            f"Cannot open {quoted(name)}: {getattr(error, 'strerror', None) or error}."
        ) from None


class Folder:
    """The model's folder, on disk or in an archive. `open_file` opens a file by its path in the folder."""

    def __init__(self, open_file: Callable[[str], IO[bytes]]) -> None:
        self._open_file = open_file
        self._bytes_left = MAX_FILE_BYTES
        self._imports_left = MAX_IMPORTS + 1

    @staticmethod
    def on_disk(directory: Path) -> Folder:
        def open_file(name: str) -> IO[bytes]:
            path = (directory / name).resolve()
            if not path.is_relative_to(directory):
                raise ModelError(f"{quoted(name)} is a link that leads out of the model's folder.")
            if path.exists() and not path.is_file():
                raise ModelError(f"{quoted(name)} is not a regular file.")
            return path.open("rb")

        return Folder(open_file)

    def read(self, name: str) -> Source:
        self._imports_left -= 1
        if self._imports_left < 0:
            raise ModelError(f"The model imports more than the limit of {MAX_IMPORTS} files.")
        with _reading(name):
            with self._open_file(name) as file:
                data = self._within_limit(file)
            if data.startswith(_GZIP):
                data = self._within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)))
        self._bytes_left -= len(data)
        return Source(name, data, self)

    def peek(self, name: str) -> Source:
        """The start of a file, which counts towards no limit."""
        with _reading(name), self._open_file(name) as file:
            data = file.read(_HEAD_BYTES)
            if data.startswith(_GZIP):
                data = zlib.decompressobj(wbits=31).decompress(data, _HEAD_BYTES)
        return Source(name, data, self)

    def _within_limit(self, file: IO[bytes] | gzip.GzipFile) -> bytes:
        data = bytearray()
        while chunk := file.read(2**20):
            data += chunk
            if len(data) > self._bytes_left:
                raise ModelError(
                    f"The model, unpacked, is larger than the limit of {MAX_FILE_BYTES >> 20} MiB."
                )
        return bytes(data)


class Source(NamedTuple):
    name: str  # the path in the folder
    data: bytes
    folder: Folder

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.name).removesuffix(".gz"))[0]

    @property
    def is_xml(self) -> bool:
        return _XML_START.match(self.data) is not None

    @property
    def head(self) -> str:
        return self._replace(data=self.data[:_HEAD_BYTES]).text()

    @property
    def xml_root(self) -> str | None:
        """The name of the outermost element, in lower case, if the file is XML or HTML and its head shows that."""
        found = _XML_ROOT.match(self.head)
        return found[1].lower() if found else None

    def text(self) -> str:
        """UTF-8, or what a byte order mark says. A stray byte becomes `NOT_DECODED`, which a comment may hold."""
        text: str = webencodings.decode(self.data, "utf-8", errors="replace")[0]
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def locate(self, reference: str) -> str:
        """The path in the folder of a file that this one names."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), reference.replace("\\", "/")))
        if re.match(r"[A-Za-z][\w+.-]*:", reference) or path.startswith("/") or path.split("/")[0] == "..":
            raise ModelError(
                f"The model refers to {quoted(reference)}. Only files in its own folder are read, and no URL: "
                "copy the file there and name it by a relative path."
            )
        return path


def read_source(path: str | Path) -> Source:
    """If the path is a link, its imports are looked for beside the file itself."""
    file = Path(os.path.realpath(path))
    return Folder.on_disk(file.parent).read(file.name)
