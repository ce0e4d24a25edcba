import itertools

import pytest
from matplotlib.figure import Figure

from lib.bayes import load_network
from lib.book import draw_graph


def test_alarms_arcs_point_down_and_its_boxes_do_not_touch():
    alarm = load_network("alarm")
    figure = Figure(figsize=(7.2, 5.5), layout="constrained")
    ax = figure.subplots()
    positions = draw_graph(ax, alarm.arcs)
    figure.draw_without_rendering()
    assert all(positions[parent][1] > positions[child][1] for parent, child in alarm.arcs)
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert len(boxes) == 37
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_styled_arcs_are_drawn_once_and_named_even_in_a_cycle():
    figure = Figure()
    ax = figure.subplots()
    arcs = [("a", "b"), ("b", "c")]
    positions = draw_graph(ax, arcs, nodes=["$alone$"], missing=arcs[:1], extra=[("c", "a")])
    figure.draw_without_rendering()
    assert set(positions) == {"a", "b", "c", "$alone$"}
    assert ax.get_legend_handles_labels()[1] == ["missing", "extra"]
    assert len({patch.get_edgecolor() for patch in ax.patches}) == 3


def test_a_shared_layout_keeps_the_nodes_still():
    arcs = load_network("asia").arcs
    left, right = Figure().subplots(1, 2)
    assert draw_graph(left, arcs) == draw_graph(right, [("asia", "smoke")], layout=arcs)
    with pytest.raises(ValueError, match=r"no entry for \['b'\]"):
        draw_graph(left, [("a", "b")], positions={"a": (0, 0)})
