"""ZIP archives whose bytes depend only on the names and contents of their members."""

import io
import stat
import zipfile
from collections.abc import Mapping

MEMBER_DATE_TIME = (1980, 1, 1, 0, 0, 0)  # the earliest that the format can store
MEMBER_MODE = stat.S_IFREG | 0o644
UNIX_CREATOR_SYSTEM = 3  # `zipfile` otherwise records the current platform


def create_zip_archive(
    members: Mapping[str, bytes], *, compression_level: int | None = None
) -> bytes:
    """Return a deflated archive of `members`, which maps file names to contents."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            info = zipfile.ZipInfo(name, MEMBER_DATE_TIME)
            info.create_system = UNIX_CREATOR_SYSTEM
            info.external_attr = MEMBER_MODE << 16  # the high 16 bits hold the Unix mode
            archive.writestr(info, content, zipfile.ZIP_DEFLATED, compression_level)
    return buffer.getvalue()
