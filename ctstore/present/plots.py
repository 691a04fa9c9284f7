"""Pictures of answers. Importing this needs matplotlib."""

import io
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ctstore.arrays import Array, Floats, Matrix
from ctstore.errors import UsageError
from ctstore.extras import needs_extra
from ctstore.present.text import clipped, counted, length, printable
from ctstore.present.views import FlatView, Line, view_of
from ctstore.rows import Rows

with needs_extra("plot"):
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

if TYPE_CHECKING:
    from ctstore.store.results import Result

_GREY, _BLUE, _GREEN, _RED, _ORANGE = "#8b96a5", "#1660b0", "#1b8a5a", "#d1342f", "#e08a00"
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_NAMES, _MOST_BALLS, _MOST_DOTS, _MOST_VALUES = 20, 2000, 20_000, 4_000_000


def check_path(path: str | os.PathLike[str]) -> str:
    """The format that a file's name asks for."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:  # that runs TeX
        raise UsageError(
            f"cannot tell a picture's format from {path}: end it in .png, .svg or .pdf"
        )
    return kind


def saved(figure: Figure, path: str | os.PathLike[str] | None) -> Figure:
    if path is not None:
        picture = io.BytesIO()  # so that a viewer finds the old picture while this one is drawn
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not supp")
            figure.savefig(picture, format=check_path(path), dpi=120)
        Path(path).expanduser().write_bytes(picture.getvalue())
    return figure


def backdrop(blocks: Iterable[Array], count: int) -> Array:
    """A seeded sample, small enough to draw, of `count` points that come in blocks."""
    random, parts = np.random.default_rng(0), []
    for block in blocks:
        most = min(_MOST_DOTS, _MOST_VALUES // block.shape[1])
        parts.append(block[random.random(len(block)) * count < most])
    return np.concatenate(parts, dtype=np.float64) if parts else np.empty((0, 0))


def _canvas(title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.2, 5), layout="constrained")
    axes = figure.add_subplot()
    figure.suptitle(title, fontsize=11, **_AS_TYPED)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def radius_curve(distances: Floats, metric: str = "") -> Figure:
    """A sample's radius against k: the first k points cover all to within the next's distance."""
    figure, axes = _canvas("Every point is within this radius of the first k")
    radii = distances[1:]
    axes.plot(np.arange(1, len(distances)), radii, "." * (len(radii) <= 100) + "-", color=_BLUE)
    if len(radii) > 200:
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="k", ylabel="radius, km" if metric == "haversine" else "radius", ylim=(0, None))
    axes.grid(alpha=0.3)
    return figure


def clusters(result: "Result", points: Array) -> Figure:
    """The centers, their balls and the outliers, over some of the points."""
    space, radius = result.space, length(result.radius, result.space.metric)
    figure, axes = _canvas(
        f"{counted(len(result.centers), 'center')} and {counted(len(result.outliers), 'outlier')} "
        f"of {counted(result.n, 'point')}, radius {radius}"
    )
    if not len(result.centers):
        return figure
    ordinary = ~result.isolated if not result.isolated.all() else result.isolated
    points = _without_strays(points.reshape(-1, space.dim), result)
    bulk = np.concatenate([points, result.centers[ordinary]])
    view = view_of(space, result.center_rows.columns, bulk)
    balls = [view.outline(c, space.working(result.radius)) for c in result.centers[:_MOST_BALLS]]
    centers, outliers, dots = map(view.place, (result.centers, result.outliers, bulk))
    if isinstance(view, Line):
        centers[:, 1] = 0
        axes.set_yticks([])
    frame = _frame(dots)
    dots = dots[: len(points)]
    _mark(axes, dots, "points", c=_GREY, s=np.clip(30_000 / (len(dots) + 1), 2, 14), linewidths=0)
    small = len(centers) > 100
    for name, chosen, color, marker in (
        ("centers", ~result.fixed & ~result.isolated, _BLUE, "o"),
        ("fixed centers", result.fixed, _GREEN, "s"),
        ("isolated centers", ~result.fixed & result.isolated, _ORANGE, "D"),
    ):
        style = {"c": color, "marker": marker, "s": 9 if small else 36, "edgecolors": "white"}
        _mark(axes, np.clip(centers[chosen], *frame), name, linewidths=0.5, zorder=4, **style)
    _mark(axes, np.clip(outliers, *frame), "outliers", c=_RED, marker="x", s=24, zorder=3)
    strays = np.concatenate([centers, outliers])
    beyond = np.clip(strays, *frame)[(np.clip(strays, *frame) != strays).any(axis=1)]
    _mark(axes, beyond, "off the chart", s=130, facecolors="none", edgecolors="black")
    if len(centers) <= _MOST_BALLS:
        _draw_balls(axes, balls, frame if space.dim <= 2 else None)
    _name(axes, np.clip(centers, *frame), result.center_rows, result)
    _finish(figure, axes, view)
    return figure


def _without_strays(points: Array, result: "Result") -> Array:
    """Outliers and isolated centers are drawn as such, and must not decide the view."""
    strays = np.concatenate([result.outliers, result.centers[result.isolated]], dtype=np.float64)
    known = {row.tobytes() for row in strays}
    return points[np.array([row.tobytes() not in known for row in points], np.bool_)]


def _frame(bulk: Matrix) -> tuple[Array, Array]:
    """The corners of the most that is shown, so that a wild point cannot squash the rest."""
    spans = np.ptp(bulk, axis=0)
    margin = 1.5 * np.where(spans > 0, spans, np.inf)
    return bulk.min(axis=0) - margin, bulk.max(axis=0) + margin


def _mark(axes: Axes, places: Matrix, label: str, **style: Any) -> None:
    if len(places):
        axes.scatter(*places.T, label=label, rasterized=len(places) > 2000, **style)


def _draw_balls(axes: Axes, balls: list[Matrix], frame: tuple[Array, Array] | None) -> None:
    """Without a frame, they do not widen the view: a projected ball can dwarf its points."""
    edges = np.concatenate([np.r_[ball, [(np.nan, np.nan)]] for ball in balls])
    style: dict[str, Any] = {"linewidth": 0.4 if len(balls) > 30 else 0.9, "alpha": 0.6}
    axes.add_artist(Line2D(edges[:, 0], edges[:, 1], color=_BLUE, label="radius", **style))
    if frame is not None:
        axes.update_datalim(np.clip(edges, *frame))


def _name(axes: Axes, places: Matrix, rows: Rows, result: "Result") -> None:
    """Label points with their ids, or with the first carried column where ids are mere numbers."""
    if len(rows) > _MOST_NAMES:
        return
    numbered = result.schema is not None and not result.schema.own_ids
    names = next(iter(rows.carried.values())) if numbered and rows.carried else rows.ids.tolist()
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    style = dict[str, Any](_AS_TYPED, textcoords="offset points", fontsize=8, bbox=box, zorder=5)
    for name, place in zip(names, places, strict=True):
        if name is not None:
            axes.annotate(clipped(printable(str(name)), 20), place, (5, 5), **style)


def _finish(figure: Figure, axes: Axes, view: FlatView) -> None:
    x, y = (clipped(printable(label), 60) for label in view.labels)
    axes.set_xlabel(x, **_AS_TYPED)
    axes.set_ylabel(y, **_AS_TYPED)
    width, height = axes.dataLim.size
    if view.aspect and width > 0 and 1 / 8 < view.aspect * height / width < 8:
        axes.set_aspect(view.aspect, "datalim" if view.aspect == 1 else "box")
    legend = figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    legend.legend_handles[0].set_sizes([24])  # type: ignore[union-attr]
