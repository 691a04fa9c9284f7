"""Tables, reprs, data frames and pictures."""

import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ctstore
from ctstore.metric.space import Space
from ctstore.present.reports import _at_most
from ctstore.present.sheet import Sheet
from ctstore.present.table import float_format, table
from ctstore.present.text import clipped, width
from ctstore.present.views import view_of
from ctstore.rows import Rows
from tests import naive
from tools import demo

pytestmark = pytest.mark.filterwarnings("error")


def lines_of(points, columns, ids, room):
    sheet = Sheet(Rows(np.array(ids, object), np.array(points, float), tuple(columns)), {})
    return "\n".join(table([sheet], room)).split("\n")


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1, 20.5], ["1.0", "20.5"]),
        ([48.85341, -2.3488], ["48.85341", "-2.34880"]),
        ([np.pi, np.inf], ["3.14159", "inf"]),
        ([16777216, 16777217], ["16777216", "16777217"]),
        ([1e9 + 1 / 3, 1e9 + 2 / 3], ["1000000000.3333", "1000000000.6667"]),
        ([3e-200, 4e140], ["3e-200", "4e+140"]),
        (np.float32([0.1, 0.25]), ["0.10", "0.25"]),
    ],
)
def test_numbers_are_short_but_stay_apart(values, texts):
    values = np.asarray(values) + np.float32(0)
    assert [format(value, float_format(values)) for value in values.tolist()] == texts


def test_a_proved_ratio_is_never_rounded_down():
    assert [_at_most(x) for x in (1.0001, 2.0, 2 + 4e-16, 1234.5)] == ["1.01", "2", "2", "1240"]


def test_wide_and_combining_characters_line_up():
    lines = lines_of([[1], [2], [3]], ["温度"], ["東京", "e\u0301", "a\u202eb"], 80)
    assert lines[2:] == ["東京         1", "e\u0301            2", r"a\u202eb     3"]
    assert width(clipped("東" * 99, 40)) <= 40 and clipped("abcdefgh", 5) == "ab…gh"


def test_long_headings_fold_before_columns_are_left_out():
    names = ["Global_active_power", "Global_reactive_power", "Voltage"]
    assert "  ".join(names) in lines_of([[1, 2, 3]], names, ["a"], 80)[0]
    assert lines_of([[1, 2, 3]], names, ["a"], 40)[:3] == [
        "    Global_    Global_",
        "    active_  reactive_",
        "id    power      power  Voltage",
    ]


def test_text_stays_readable_at_784_dimensions(run):
    run.insert(np.random.default_rng(0).normal(size=(30, 784)), scale="auto")
    for command in (["query", "-k", 2, "-z", 2], ["info"]):
        lines = run(*command).stdout.splitlines()
        assert len(lines) < 30 and max(map(len, lines)) <= 160
    with ctstore.open(run.path) as store:
        lines = repr(store.sample(30)).splitlines()
    assert max(map(len, lines)) <= 100 and lines[-1] == "… 20 more"
    assert lines[2].endswith(f"… {784 - lines[2].count('x')} more")


def test_frames_are_the_csv(run):
    data = {"x": [0.0, 1, 2, 90], "y": [0.0] * 4, "at": [1.7e9] * 4, "name": [*"pqr", None]}
    run.insert(data, ["a", "b", "c", 17], carry="name", time_column="at")
    Path("depot.csv").write_text("x,y\n-50,0\n")
    with ctstore.open(run.path) as store:
        answers = {
            "query -k 1 -z 1 --fixed depot.csv": store.query(1, 1, fixed=[-50, 0]),
            "sample -k 3": store.sample(3),
            "net --radius 1": store.net(1),
        }
        lookups = store.assign([[0, 0], [80, 0]]), store.nearest([[3, 0], [80, 0]], 2)
    for command, answer in answers.items():
        text = io.StringIO("\n".join(run.csv(*command.split())))
        expected = pd.read_csv(text, dtype={"id": str}, parse_dates=["time"])
        pd.testing.assert_frame_equal(answer.to_polars().to_pandas(), expected, check_dtype=False)
        frame = answer.to_pandas().astype({"id": "str"})
        pd.testing.assert_frame_equal(frame, expected, check_dtype=False)
        assert repr(answer) + "\n" == run(*command.split()).stdout
    assert lookups[0].to_polars().row(-1)[:3] == ("17", 1, 10.0)
    assert lookups[1].to_pandas().to_numpy()[1:3, :3].tolist() == [[0, "b", 2.0], [1, 17, 10.0]]
    assert [repr(found).splitlines()[-1].split()[:3] for found in lookups] == [
        ["17", "1", "10"],
        ["1", "c", "78"],
    ]


@pytest.mark.parametrize(
    ("metric", "scale"),
    [("l2", None), ("l2", (1, 50)), ("l1", (3, 1)), ("linf", (1, 9)), ("haversine", None)],
)
@pytest.mark.parametrize("center", [(10, 20), (-80, 179)])
def test_an_outline_lies_at_the_radius(metric, scale, center):
    space, center = Space(metric, 2, scale), np.array([center], float)
    edge = view_of(space, ("a", "b"), center).outline(center[0], 0.5)
    edge = edge[~np.isnan(edge[:, 0]), :: -1 if metric == "haversine" else 1]
    assert naive.distances(space, space.embed(edge), space.embed(center)[0]) == pytest.approx(0.5)
    assert len(np.unique(edge.round(6), axis=0)) >= 4


def test_the_projection_finds_the_plane_that_the_points_lie_in():
    random = np.random.default_rng(0)
    flat = random.normal(size=(200, 2)) * (5, 1)
    points = 7 + flat @ np.linalg.qr(random.normal(size=(50, 2)))[0].T
    places = view_of(Space("l2", 50), (), points).place(points)
    assert np.hypot(*(places - places[0]).T) == pytest.approx(np.hypot(*(flat - flat[0]).T))
    assert places[:, 0].std() > 3 * places[:, 1].std()


@pytest.mark.parametrize(
    ("dim", "metric"), [(1, "l2"), (2, "cosine"), (2, "haversine"), (7, "l1"), (784, "l2")]
)
def test_a_picture_has_every_layer(path, dim, metric):
    points = np.random.default_rng(0).normal(size=(200, dim))
    with ctstore.open(path, metric=metric) as store:
        store.insert(points)
        result = store.query(3, 4, effort=0.1)
        figures = result.plot(store, path.parent / "a.png"), result.plot(points)
    for figure in figures:
        layers = {c.get_label(): len(c.get_offsets()) for c in figure.axes[0].collections}
        assert layers.pop("outliers") == 4 and 190 < layers.pop("points") <= 196
        assert layers.get("centers", 0) + layers.get("isolated centers", 0) == 3
    assert (path.parent / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("points", [[[1, 1]], [[1, 1]] * 3, [[0, 0], [1e150, 0]], [[1, 1, 1]] * 2])
def test_degenerate_pictures(run, points):
    run.insert(points)
    run("query", "-k", 1, "-z", 1, "--plot", "a.png")
    run("sample", "-k", 2, "--plot", "b.png")
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("a.png", "b.png"))


def test_a_wild_point_does_not_squash_the_picture(path):
    with ctstore.open(path) as store:
        store.insert(np.r_[np.random.default_rng(0).normal(size=(99, 2)), [(1e9, 0)]])
        assert store.query(1, 1).plot(store).axes[0].get_xlim()[1] < 50
        order = store.sample(5)
    curve = order.plot().axes[0].lines[0].get_xydata()
    assert curve.tolist() == [[k, order.distances[k]] for k in range(1, 5)]


def test_users_text_stays_text_in_pictures(run):
    import matplotlib

    names = [r"$\oops$", "<b>&\x00", "東京"]
    run.insert({"$ in $": [0, 5, 9], r"$\frac$": [0, 5, 1]}, names)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        run("query", "-k", 3, "--plot", "a.svg")
    texts = set(ElementTree.parse("a.svg").getroot().itertext())
    assert texts >= {"$ in $", r"$\frac$", r"$\oops$", r"<b>&\x00", "東京"}


def test_the_demo_finds_its_planted_outliers(run):
    with ctstore.open(run.path) as store:
        summary = store.ingest(io.BytesIO("\n".join(demo.events(3000, 0)).encode()))
    assert summary.deleted > 400 and not summary.absent
    answer = run.json("query", "--k", 10, "--z", 20)
    assert {point["id"] for point in answer["outliers"]} == {f"stray{i}" for i in range(20)}
