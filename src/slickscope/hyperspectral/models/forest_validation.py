"""Validation of LightGBM's text format. LightGBM does not check the indices that it reads."""

import numpy as np

from slickscope.core import limits

BOOSTER_PREAMBLE = (
    "tree",
    "version=v4",
    "num_class=1",
    "label_index=0",
    "objective=regression",
    "average_output",
)
INDEX_FIELDS = ("split_feature", "decision_type", "left_child", "right_child")
TREE_FIELDS = (*INDEX_FIELDS, "threshold", "leaf_value")
CATEGORICAL_SPLIT_FLAG = 1  # a bit of "decision_type"


def sanitize_booster_text(text: str) -> str:
    """Rebuild a booster from the fields that prediction needs.

    Raise `KeyError` or `ValueError` if it is invalid.
    """
    sections = text.partition("\nend of trees")[0].split("\nTree=")
    header, *trees = map(_parse_section, sections)
    feature_count = int(header["max_feature_idx"]) + 1
    if not trees or not 0 < feature_count <= limits.CUBE_BANDS.maximum:
        raise ValueError(f"the forest has {len(trees)} trees and {feature_count} features")

    lines = [
        *BOOSTER_PREAMBLE,
        f"max_feature_idx={feature_count - 1}",
        f"feature_names={' '.join(map(str, range(feature_count)))}",
        f"feature_infos={' '.join(['none'] * feature_count)}",
        "",
    ]
    for tree in trees:
        split_count = _validate_splits(tree, feature_count)
        lines += ["Tree=0", f"num_leaves={split_count + 1}", "num_cat=0"]
        lines += [f"{key}={tree[key]}" for key in TREE_FIELDS]
        lines.append("")
    return "\n".join([*lines, "end of trees", ""])


def _parse_section(section: str) -> dict[str, str]:
    entries = (line.partition("=") for line in section.split("\n"))
    return {key: value for key, _, value in entries}


def _validate_splits(tree: dict[str, str], feature_count: int) -> int:
    """Check that each split is numeric and leads to a leaf or a later split. Return their count."""
    indices = np.array([np.fromstring(tree[key], int, sep=" ") for key in INDEX_FIELDS])
    split_features, decision_types = indices[:2]
    children = indices[2:]
    split_count = len(split_features)

    # A negative child is the bitwise complement of a leaf index.
    is_valid_leaf = (children < 0) & (~children <= split_count)
    is_later_split = (children > np.arange(split_count)) & (children < split_count)
    is_valid_feature = (split_features >= 0) & (split_features < feature_count)
    is_categorical = (decision_types & CATEGORICAL_SPLIT_FLAG) != 0
    has_line_break = any("\r" in tree[key] for key in TREE_FIELDS)  # would start another field
    if (
        has_line_break
        or is_categorical.any()
        or not is_valid_feature.all()
        or not (is_valid_leaf | is_later_split).all()
    ):
        raise ValueError("a tree is malformed")
    return split_count
