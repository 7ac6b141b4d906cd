"""Formats the results of the photo commands as lines of text."""

from collections.abc import Iterator, Mapping
from typing import Any

from slickscope.cli.console import format_metric_lines

COMPARISON_ROW = "{:<15}{:<7}{:<27}{:<8}{:<11}{:<8}{:<7}{}"
COMPARISON_HEADER_ROWS = (
    ("", "", "", "False", "Per slick", "", "", ""),
    ("Training data", "IoU", "Gain (95%)", "alarms", "Precision", "Recall", "F1", "mAP@0.5"),
)


def format_scores(scores: Mapping[str, Any]) -> Iterator[str]:
    """Format the scores of `evaluate`, or the validation scores of `train`."""
    yield from format_metric_lines(scores, scores["intervals"])
    if scores["map50"] is not None:
        yield (
            f"mask mAP {scores['map50']:.3f} at IoU 0.5, and {scores['map50_95']:.3f} from 0.5 "
            "to 0.95"
        )
    for class_name, iou in scores["class_iou"].items():
        yield f"IoU of {class_name}: {iou:.3f}"
    yield (
        f"{scores['frames']} photos, {scores['clean_frames']} of them oil-free, with "
        f"{scores['false_alarms']} false alarms"
    )


def format_audit(summary: Mapping[str, Any]) -> Iterator[str]:
    """Format the summary of `audit`."""
    splits = summary["splits"]
    for split, counts in splits.items():
        yield (
            f"{split}: {counts['photos']} photos, {counts['with_oil']} with oil and "
            f"{counts['clean']} oil-free"
        )
    for class_name, statistics in summary["classes"].items():
        suffix = ", not treated as oil" if statistics["photos"] and not statistics["oil"] else ""
        yield f"class {class_name}: in {statistics['photos']} photos{suffix}"
    for error in summary["faults"]:
        yield f"invalid: {error}"
    for group in summary["leaks"]:
        yield "leak: " + " = ".join(photo["image"] for photo in group)
    for split, count in summary["copies_of_training_photos"].items():
        yield f"{count} of {splits[split]['photos']} {split} photos have a duplicate in train"
    yield (
        f"{len(summary['faults'])} invalid, {len(summary['duplicates'])} groups of "
        f"near-duplicates, {len(summary['leaks'])} of them across splits"
    )


def format_comparison(scores: Mapping[str, Any]) -> Iterator[str]:
    """Format the scores of `compare` as a table."""
    yield (
        f"{scores['network']}, {scores['images']} images and {scores['steps']} steps per run, on "
        f"{scores['test_photos']} {scores['data']} photos"
    )
    for cells in COMPARISON_HEADER_ROWS:
        yield COMPARISON_ROW.format(*cells).rstrip()
    for name, arm in scores["arms"].items():
        low, high = arm["intervals"]["iou_gain"]
        gain = f"{arm['iou_gain']:+.3f} ({low:+.3f} to {high:+.3f})"
        if name == scores["control"]:
            gain = "the control"
        rate = "n/a" if arm["false_alarm_rate"] is None else f"{arm['false_alarm_rate']:.0%}"
        slick_cells = [f"{value or 0:.3f}" for value in (*arm["slicks"].values(), arm["map50"])]
        yield COMPARISON_ROW.format(name, f"{arm['iou']:.3f}", gain, rate, *slick_cells)
