"""ZIP creation and extraction, with protection against path traversal and ZIP bombs."""

import re
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from slickscope.core.errors import InputError

MAX_MEMBER_COUNT = 100_000
# Masks compress a thousandfold, so the ratio is limited only above an uncompressed size.
MAX_COMPRESSION_RATIO = 200
RATIO_EXEMPT_BYTES = 2**28
PRECOMPRESSED_SUFFIXES = (".jpg", ".png", ".tif", ".zip")


def split_relative_path(name: str) -> list[str]:
    """Split `name` at slashes and backslashes. Raise InputError if it could escape its parent."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    is_absolute = re.match(r"[/\\]|[A-Za-z]:", name) is not None
    # Windows ignores trailing dots and spaces, so ".. " is a parent reference too.
    has_parent_reference = any(not part.strip(". ") for part in parts)
    if is_absolute or has_parent_reference or not parts or "\0" in name:
        raise InputError(f"Unsafe path “{name}”: expected a relative path inside its directory.")
    return parts


def is_hidden_entry(parts: Iterable[str]) -> bool:
    """Return whether any path component is a dotfile or macOS's metadata directory."""
    return any(part.startswith((".", "__MACOSX")) for part in parts)


def read_uncompressed_size(archive_path: Path) -> int:
    """Return the declared size in bytes, which `zipfile` never exceeds. Reject a ZIP bomb."""
    with _open_archive(archive_path) as archive:
        members = archive.infolist()
    if len(members) > MAX_MEMBER_COUNT:
        raise InputError(
            f"The archive has {len(members):,} members, expected at most {MAX_MEMBER_COUNT:,}. "
            "Upload the files directly."
        )
    size_bytes = sum(member.file_size for member in members)
    max_bytes = max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * archive_path.stat().st_size)
    if size_bytes > max_bytes:
        raise InputError(
            f"The archive decompresses to {size_bytes / 1e6:,.0f} MB, a compression ratio above "
            f"the limit of {MAX_COMPRESSION_RATIO}. Upload the files directly."
        )
    return size_bytes


def extract_archive(archive_path: Path, output_directory: Path) -> None:
    """Extract all files except hidden ones. A symbolic link becomes a regular text file.

    A single top-level directory with the name of `output_directory` is stripped from the paths.
    """
    with _open_archive(archive_path) as archive:
        members = _list_file_members(archive)
        if not members:
            raise InputError("The archive contains no files.")
        has_top_directory = all(
            len(parts) > 1 and parts[0] == output_directory.name for parts, _ in members
        )
        for parts, member in members:
            relative_parts = parts[1:] if has_top_directory else parts
            _extract_member(archive, member, output_directory.joinpath(*relative_parts))


def create_archive(directories: Iterable[Path], archive_path: Path) -> Path:
    """Write a ZIP with each of `directories` at its top level, and return `archive_path`."""
    with ZipFile(archive_path, "w") as archive:
        for directory in directories:
            for path in sorted(directory.rglob("*")):
                method = ZIP_STORED if path.suffix in PRECOMPRESSED_SUFFIXES else ZIP_DEFLATED
                archive.write(path, path.relative_to(directory.parent), method, compresslevel=1)
    return archive_path


def _open_archive(archive_path: Path) -> ZipFile:
    try:
        return ZipFile(archive_path)
    except BadZipFile, NotImplementedError, ValueError:
        raise InputError("The file is not a ZIP archive, or is truncated.") from None


def _list_file_members(archive: ZipFile) -> list[tuple[list[str], ZipInfo]]:
    """Return the validated path components and the header of each non-hidden file."""
    members = []
    for member in archive.infolist():
        name = _decode_member_name(member)
        if name.endswith(("/", "\\")):  # PowerShell ends directory entries with a backslash
            continue
        parts = split_relative_path(name)
        if not is_hidden_entry(parts):
            members.append((parts, member))
    return members


def _decode_member_name(member: ZipInfo) -> str:
    """Recover names that macOS writes as UTF-8 without the flag, which `zipfile` reads as CP437."""
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _extract_member(archive: ZipFile, member: ZipInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with archive.open(member) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    except NotImplementedError:  # such as Deflate64, which Windows uses for large files
        raise InputError(
            f"{path.name} uses the unsupported compression method {member.compress_type}. "
            "Upload the files directly."
        ) from None
    except BadZipFile, EOFError, RuntimeError, zlib.error:
        raise InputError(f"{path.name} is corrupt or encrypted. Recreate the archive.") from None
