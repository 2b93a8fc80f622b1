"""Words a failure to write to the disk, whichever library met it."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from staffroom.errors import ServiceError

_FULL = (errno.ENOSPC, errno.EDQUOT)
_CLOSED = (errno.EROFS, errno.EACCES, errno.EPERM)
_SQLITE_CLOSED = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM)


class DiskError(ServiceError):
    pass


def fault(error: BaseException) -> DiskError | None:
    """None if the disk is not the cause. The text is in both languages: storage does not know the user's."""
    # The low byte is the kind of an extended result code.
    code, number = getattr(error, "sqlite_errorcode", 0) & 0xFF, getattr(error, "errno", None)
    where = getattr(error, "filename", None) or "STAFFROOM_HOME"
    if code == sqlite3.SQLITE_FULL or number in _FULL:
        return DiskError(f"The disk is full. Free some space for {where}. 磁盘已满，请腾出空间。")
    if code == sqlite3.SQLITE_IOERR or number in (errno.EIO, errno.EFBIG):
        return DiskError(f"The disk is full or failing. Check the space for {where}. 磁盘已满或出错，请检查剩余空间。")
    if code in _SQLITE_CLOSED or number in _CLOSED:
        return DiskError(
            f"{where} is read-only or closed to this user. Change its permissions, or set STAFFROOM_HOME to a folder "
            "that can be written. 该位置只读或无权访问，请修改权限，或把 STAFFROOM_HOME 设为可写的文件夹。"
        )
    return None


@contextmanager
def faults_named() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if named := fault(error):
            raise named from error
        raise
