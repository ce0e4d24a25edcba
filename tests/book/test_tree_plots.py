"""Drawn trees."""

from matplotlib.figure import Figure

from lib.book.tree_plots import draw_tree
from lib.datasets import load_table
from lib.trees import DecisionTreeClassifier


def draw_labels(**options):
    weather = load_table("weather")
    ax = Figure().subplots()
    id3 = DecisionTreeClassifier(criterion="entropy", multiway=True).fit(weather.X, weather.y)
    draw_tree(ax, id3, **options)
    return {text.get_text(): text.get_position() for text in ax.texts}


def test_the_weather_tree_is_drawn_with_each_answer_on_its_branch():
    positions = draw_labels()
    (x, y), (child_x, child_y) = positions["outlook\n5 : 9"], positions["humidity\n3 : 2"]
    assert child_y < y
    assert positions["sunny"] == ((x + child_x) / 2, (y + child_y) / 2)
    assert positions["no\n3 : 0"][1] < child_y


def test_deep_subtrees_are_cut_off():
    nodes = {text for text in draw_labels(max_depth=1, class_names=["N", "P"]) if "\n" in text}
    assert nodes == {"outlook\n5 : 9", "P\n0 : 4", "…\n2 : 3", "…\n3 : 2"}
