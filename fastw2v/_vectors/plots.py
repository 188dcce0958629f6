"""Pictures, drawn with matplotlib: a map of words, and the loss curve."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastw2v._checks import optional_module
from fastw2v._types import Array, Key
from fastw2v._vectors.fonts import families_for
from fastw2v._vectors.search import unit_rows
from fastw2v._vectors.spelling import printable

MOST_POINTS = 500
LONGEST_LABEL = 40
SHRINK = 0.85  # of all labels, each time that they do not fit
SMALLEST_FONT = 3
GAP = 4  # typographic points between a dot's centre and its label
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])


def _new_axes(width: float, height: float) -> Any:
    pyplot = optional_module("matplotlib.pyplot", "plot")
    axes = pyplot.figure(figsize=(width, height)).add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def plot_losses(losses: Sequence[float], axes: Any) -> Any:
    if not losses:
        raise ValueError("there is no loss to draw; train the model first")
    axes = _new_axes(6, 4.5) if axes is None else axes
    axes.plot(range(1, len(losses) + 1), losses, marker="o", markersize=4)
    axes.set(xlabel="Epoch", ylabel="Mean loss")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    return axes


def flattened(vectors: Array) -> Array:
    """Two coordinates a row: its own, or the first two principal components of the unit rows."""
    if not np.isfinite(vectors).all():
        raise ValueError("a vector to draw holds NaN or infinity")
    if vectors.shape[1] > 2:
        units = unit_rows(vectors.astype(np.float64))
        left, scales, _ = np.linalg.svd(units - units.mean(0), full_matrices=False)
        vectors = (left * scales.round(9))[:, :2]  # or an axis could show rounding errors
    return np.pad(vectors, [(0, 0), (0, 2 - vectors.shape[1])])


def plot_map(
    groups: dict[Key, int],
    asked: int,
    vectors: Array,
    arrows: list[list[Key]],
    legend: list[Any],
    axes: Any,
) -> Any:
    """Draw each key in the colour of its group. The first `asked` were asked for by name."""
    points = flattened(vectors)
    if axes is None:
        width = max(8, 0.85 * math.sqrt(len(points)))
        axes = _new_axes(width, 0.75 * width)
        axes.figure.subplots_adjust(
            0.08, 0.08, 0.97, max(0.97 - 0.04 * math.ceil(len(legend) / 5), 0.5)
        )
    palette: list[Any] = [f"C{number}" for number in range(10)]
    if len(legend) > len(palette):
        turbo = optional_module("matplotlib", "plot").colormaps["turbo"]
        palette = list(map(tuple, turbo(np.linspace(0, 1, len(legend) + 2))))
    colours = [palette[group % len(palette)] for group in groups.values()]
    sizes = [30 if at < asked else 10 for at in range(len(points))]
    axes.scatter(*points.T, sizes, colours, zorder=3)
    axes.margins(0.1)
    if vectors.shape[1] > 2:
        axes.set(xlabel="First principal component", ylabel="Second principal component")
    place = dict(zip(groups, points, strict=True))
    shafts = [np.linspace(place[start], place[end], 40) for start, end in arrows]
    for start, end in arrows:
        style = {"arrowstyle": "->", "color": "0.5", "shrinkA": GAP, "shrinkB": GAP}
        axes.annotate("", place[end], place[start], arrowprops=style, zorder=1)

    names, titles = [_label(key) for key in groups], [_label(name) for name in legend]
    plain = {"parse_math": False, "usetex": False, "family": families_for(names + titles)}
    labels = [
        axes.annotate(
            name, point, (0, 0), textcoords="offset points", ha="center", va="center", **plain
        )
        for name, point in zip(names, points, strict=True)
    ]
    for label, colour in zip(labels[asked:], colours[asked:], strict=True):
        label.set(color=colour, fontsize="small")
    if titles:
        _add_legend(axes, titles, palette, plain)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # already reported, with a remedy
        _spread_out(labels, np.vstack([points, *shafts]), axes)
    return axes


def _add_legend(axes: Any, titles: list[str], palette: list[Any], style: dict[str, Any]) -> None:
    """Above the map, where it hides no word."""
    line = optional_module("matplotlib.lines", "plot").Line2D
    dots = [
        line([], [], color=colour, marker="o", linestyle="") for colour in palette[: len(titles)]
    ]
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 5, "frameon": False}
    # The titles come afterwards, since matplotlib would hide one that starts with "_".
    for text, title in zip(
        axes.legend(dots, ["-"] * len(dots), **place).texts, titles, strict=True
    ):
        text.set(text=title, **style)


def _label(key: Key) -> str:
    name = printable(str(key)[: LONGEST_LABEL + 1])
    return name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1] + "…"


def _spread_out(labels: list[Any], obstacles: Array, axes: Any) -> None:
    """Move each label to the nearest free place within the axes. If there is none, all shrink."""
    axes.figure.draw_without_rendering()
    scale = 72 / axes.figure.dpi
    dots, bounds = axes.transData.transform(obstacles) * scale, axes.bbox.get_points() * scale
    while True:
        halves = np.array([label.get_window_extent().size * scale / 2 + 1 for label in labels])
        centres, all_free = _places(halves, dots, *bounds)
        if all_free or labels[-1].get_fontsize() * SHRINK < SMALLEST_FONT:
            break
        for label in labels:
            label.set_fontsize(label.get_fontsize() * SHRINK)
    for label, offset, half in zip(labels, centres - dots[: len(labels)], halves, strict=True):
        label.xyann = offset
        if (abs(offset) > half + GAP + 1).any():
            edge = offset - np.sign(offset) * np.minimum(half, abs(offset))
            line = {"arrowstyle": "-", "color": "0.8", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", label.xy, edge, textcoords="offset points", arrowprops=line, zorder=0)


def _places(sizes: Array, dots: Array, low: Array, high: Array) -> tuple[Array, bool]:
    """Each label's centre, from half its size, and whether all are clear of dots and each other."""
    centres = np.vstack([dots, dots[: len(sizes)]])  # the obstacles, then the labels
    halves, all_free = np.full(centres.shape, GAP - 1.5), True
    for at, half in enumerate(sizes):
        for step in range(int((high - low).max() / 10) + 1):
            tried = (dots[at] + DIRECTIONS * (half + GAP + step * 5)).clip(low + half, high - half)
            free = (abs(tried[:, None] - centres) >= half + halves).any(2).all(1)
            if free.any() and (2 * half <= high - low).all():
                place = tried[free.argmax()]
                break
        else:
            place, all_free = (dots[at] + (half[0] + GAP, 0)).clip(low + half, high - half), False
        centres[len(dots) + at], halves[len(dots) + at] = place, half
    return centres[len(dots) :], all_free
