"""Select the oil classes of a labelled dataset. Ambiguous names require an explicit selection."""

import re
from collections.abc import Iterable, Sequence

from slickscope.core.errors import InputError
from slickscope.segmentation.datasets.class_masks import UNLABELLED

# Each pattern must match all the letters of a name. The alternative `s` accepts plurals.
OIL_NAME_PATTERN = re.compile(
    r"(oil|slick|spill|sheen|film|emulsion|crude|thick|thin|rainbow|metallic|truecolou?r"
    r"|(dis)?continuous|silver|black|brown|mousse|diesel|fuel|heavy|s)+"
)
NON_OIL_NAME_PATTERN = re.compile(
    r"(no[nt]?(oil|spill|slick)+|oilfree|clean|lookalike|background|water|sea|land|sky|ship|boat"
    r"|vessel|wake|open|weed|sargassum|algae|cloud|shadow|glint|foam|s)+"
)
# A class that is named after its value or color in a mask file. The value 255 is excluded, because
# among class numbers it often means "not labelled".
MASK_VALUE_NAME_PATTERN = re.compile(r"(?!255$)\d+|#[0-9a-f]{6}")

# The classes of a dataset that mixes masks of 0 and 255 with masks of 0 and 1.
MIXED_BINARY_MASK_NAMES = {"oil", "1"}


def is_oil_class(name: str) -> bool:
    """Return whether `name` consists only of terms for oil."""
    return bool(OIL_NAME_PATTERN.fullmatch(_normalize_name(name)))


def is_known_class(name: str) -> bool:
    """Return whether `name` is recognized as either an oil class or a non-oil class."""
    return is_oil_class(name) or _is_non_oil_class(name)


def select_oil_classes(
    names: Iterable[str],
    requested_classes: Sequence[str] | None = None,
    *,
    keep_separate: bool = False,
) -> set[str]:
    """Return the `names` that match `requested_classes`, or by default those that denote oil.

    With `keep_separate`, classes that are named after mask values or colors are types of oil.
    """
    all_names = set(names)
    class_names = all_names - {UNLABELLED}
    if requested_classes:
        return _match_requested_classes(class_names, requested_classes)
    if all_names == {UNLABELLED}:
        raise InputError(
            "the masks contain mid-gray pixels, which are not scored, but no oil. Make oil white."
        )

    candidates = {name for name in class_names if not _is_non_oil_class(name)}
    ambiguous_names = {name for name in candidates if not is_oil_class(name)}
    if keep_separate:
        ambiguous_names = {
            name for name in ambiguous_names if not MASK_VALUE_NAME_PATTERN.fullmatch(name)
        }
    # A single candidate is the dataset's target class, whatever its name.
    if ambiguous_names and len(candidates) > 1 and candidates != MIXED_BINARY_MASK_NAMES:
        raise InputError(
            f"the labels have the classes {_format_names(class_names)}. "
            "Specify which are oil with `classes`."
        )
    return candidates


def _match_requested_classes(class_names: set[str], requested_classes: Sequence[str]) -> set[str]:
    """Match names case-insensitively, and raise `InputError` if a requested class is absent."""
    requested_by_key = {name.casefold(): name for name in requested_classes}
    if missing_keys := requested_by_key.keys() - {name.casefold() for name in class_names}:
        missing_name = requested_by_key[min(missing_keys)]
        raise InputError(
            f"no label has the class {missing_name!r}. "
            f"Set `classes` to any of: {_format_names(class_names)}."
        )
    return {name for name in class_names if name.casefold() in requested_by_key}


def _is_non_oil_class(name: str) -> bool:
    return bool(NON_OIL_NAME_PATTERN.fullmatch(_normalize_name(name)))


def _normalize_name(name: str) -> str:
    """Convert `name` to lowercase and remove all characters other than the letters a to z."""
    return re.sub(r"[^a-z]", "", name.lower())


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
