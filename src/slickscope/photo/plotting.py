"""The chart of `photo compare`."""

from collections.abc import Mapping
from typing import Any

from slickscope.core.visualization.plots import PRIMARY_COLOR, create_figure, render_png

METRIC_TITLES = {"iou": "IoU", "false_alarm_rate": "False alarms"}


def plot_comparison(scores: Mapping[str, Any]) -> bytes:
    """Return a PNG with one row per experiment arm: its mean, its interval and a tick per seed."""
    arms = scores["arms"]
    figure, panels = create_figure(len(METRIC_TITLES))
    for panel, (metric, title) in zip(panels, METRIC_TITLES.items(), strict=True):
        for row, arm in enumerate(arms.values()):
            if arm[metric] is None:
                continue
            interval = arm["intervals"][metric]
            seed_values = [seed_scores[metric] for seed_scores in arm["seeds"]]
            panel.plot(interval, (row, row), color=PRIMARY_COLOR, alpha=0.4, linewidth=7)
            panel.plot(seed_values, [row] * len(seed_values), "k|")
            panel.annotate(f"{arm[metric]:.3f}", (arm[metric], row - 0.15), ha="center")
        panel.set_yticks(range(len(arms)), list(arms))
        panel.set(xlim=(-0.06, 1.06), ylim=(len(arms) - 0.5, -0.7), title=title)
    figure.suptitle(f"On {scores['test_photos']} {scores['data']} test photos, with 95% intervals")
    return render_png(figure)
