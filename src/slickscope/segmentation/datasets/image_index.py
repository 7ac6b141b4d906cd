"""Resolve the image path in an annotation, which may have been written on another machine."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath

from slickscope.core.io.images import IMAGE_SUFFIXES

type PathKey = tuple[str, ...]

LABEL_DIRECTORIES = ("masks", "mask", "labels", "label", "segmentationclass")
MASK_STEM_SUFFIX = "_mask"
SPLITS_BY_NAME = {
    "train": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}
MAX_COMPARED_PART_COUNT = 16  # trailing components of an annotation's image path


def normalize_path_parts(path: PurePath) -> PathKey:
    """Return the components of `path`, case-folded and in NFC form, since macOS stores NFD."""
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)


def exclude_directories(paths: Iterable[Path], directories: Collection[Path]) -> list[Path]:
    """Return the `paths` that are not inside any of `directories`, at any depth."""
    if not directories:
        return list(paths)

    @cache
    def is_excluded(directory: Path) -> bool:
        return any(ancestor in directories for ancestor in (directory, *directory.parents))

    return [path for path in paths if not is_excluded(path.parent)]


def infer_split(root: Path, path: Path) -> str | None:
    """Return the split that a directory between `root` and the file `path` names, if any."""
    return find_split_name(path.parts[len(root.parts) : -1])


def find_split_name(words: Iterable[str]) -> str | None:
    """Return "train", "val" or "test" for the first of `words` that names a split, or None."""
    for word in words:
        # COCO appends a year, as in `train2017`.
        if split := SPLITS_BY_NAME.get(word.lower().rstrip("0123456789")):
            return split
    return None


class ImageIndex:
    """The images under `root`, indexed by full path and by every trailing part of that path."""

    def __init__(self, root: Path, image_paths: Iterable[Path]) -> None:
        self._root = root
        self._by_full_path: dict[PathKey, Path] = {}
        self._by_trailing_parts: defaultdict[PathKey, list[Path]] = defaultdict(list)
        for path in image_paths:
            parts = normalize_path_parts(path)
            self._by_full_path[parts] = path
            directory_names = parts[len(root.parts) : -1]
            if set(directory_names).isdisjoint(LABEL_DIRECTORIES):
                for start in range(len(parts)):
                    self._by_trailing_parts[parts[start:]].append(path)

    def find_image(self, path: Path) -> Path | None:
        """Return the image at `path`, ignoring case and normalization. An exact match wins."""
        indexed_path = self._by_full_path.get(normalize_path_parts(path))
        if indexed_path and indexed_path != path and path.is_file():
            return path
        return indexed_path

    def resolve_labelme_path(
        self, label_directory: Path, declared_path: PureWindowsPath
    ) -> Path | None:
        """Resolve `declared_path` against `label_directory`, or else find its file name there."""
        # On Windows, merely testing a UNC path for existence authenticates with its server.
        is_unc_path = declared_path.drive.startswith("\\")
        path = label_directory / declared_path.as_posix()
        if not is_unc_path and declared_path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
            return path
        return self.find_image(label_directory / declared_path.name)

    def find_best_matches(
        self, declared_path: PureWindowsPath, label_path: Path, split: str | None
    ) -> list[Path]:
        """Return the best matches for a COCO `file_name`. More than one means that it is ambiguous.

        Images of another split are excluded. The rest are ranked by the number of trailing
        components that match `declared_path`, and then by their proximity to `label_path`.
        """
        # This avoids a quadratic search if every directory has an image named `0001.jpg`.
        relative_match = self.find_image(label_path.parent / declared_path.as_posix())
        if relative_match and infer_split(self._root, relative_match) == split:
            return [relative_match]

        parts = normalize_path_parts(declared_path)[-MAX_COMPARED_PART_COUNT:]
        for start in range(len(parts)):
            candidates = self._by_trailing_parts.get(parts[start:], [])
            if matches := self._select_nearest(candidates, label_path, split):
                return matches
        return []

    def _select_nearest(
        self, candidates: Sequence[Path], label_path: Path, split: str | None
    ) -> list[Path]:
        scores = {}
        for path in candidates:
            image_split = infer_split(self._root, path)
            if split is None or image_split in (split, None):
                scores[path] = _count_common_parts(label_path, path), image_split == split
        best_score = max(scores.values(), default=None)
        return [path for path, score in scores.items() if score == best_score]


def _count_common_parts(first_path: Path, second_path: Path) -> int:
    """Return the number of leading components that two paths share."""
    count = 0
    for first_part, second_part in zip(first_path.parts, second_path.parts, strict=False):
        if first_part != second_part:
            break
        count += 1
    return count
