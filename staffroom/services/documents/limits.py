"""How large a document may be, and what happens when a library cannot read one."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from staffroom.desk import say
from staffroom.errors import BadInput, StaffroomError

MOST_BYTES = 100_000_000
MOST_UNPACKED_BYTES = 150_000_000
MOST_PARTS = 10_000
MOST_CELLS = 1_000_000
MOST_PDF_PAGES = 1000


class TooLarge(BadInput):
    pass


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        most = MOST_BYTES // 1_000_000
        raise TooLarge(say(f"The file is larger than the limit of {most} MB.", f"文件超过 {most} MB 的上限。"))


def check_unpacked(size: int, parts: int = 1) -> None:
    if size > MOST_UNPACKED_BYTES or parts > MOST_PARTS:
        most = MOST_UNPACKED_BYTES // 1_000_000
        raise BadInput(
            say(
                f"Unpacked, the file is past the limit of {most} MB or {MOST_PARTS:,} parts.",
                f"文件解压后超过 {most} MB 或 {MOST_PARTS:,} 个部件的上限。",
            )
        )


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise BadInput(
            say(f"The file is past the limit of {MOST_CELLS:,} cells.", f"文件超过 {MOST_CELLS:,} 个单元格的上限。")
        )


def unpack(data: bytes) -> zipfile.ZipFile:
    """Its listing is enough to refuse it: zipfile never gives more of a part than is listed."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked(sum(part.file_size for part in archive.infolist()), len(archive.infolist()))
    return archive


@contextmanager
def damage_named() -> Iterator[None]:
    try:
        yield
    except StaffroomError, KeyboardInterrupt, SystemExit, ImportError:
        raise
    # Parsers raise every kind of error on a damaged file, and a panic in one written in Rust is no Exception.
    except BaseException as error:
        kind = type(error).__name__
        if kind in ("EncryptedError", "FileNotDecryptedError", "PasswordError"):
            raise locked() from None
        reason = str(error)[:200] or kind
        raise BadInput(say(f"The file cannot be read: {reason}", f"无法读取该文件：{reason}")) from None


def locked() -> BadInput:
    return BadInput(say("The file has a password. Save a copy without one.", "文件有密码，请另存一份无密码的副本。"))
