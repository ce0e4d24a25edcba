"""A fitted decision tree, drawn from the root down."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from lib.book.style import COLORS, INK


def draw_tree(
    ax: Axes,
    classifier: Any,
    *,
    max_depth: int | None = None,
    class_names: Sequence[str] | None = None,
    answer: Callable[[str], str] = lambda condition: condition.removeprefix("= "),
    size: float = 9,
) -> None:
    """Draw a classification tree, with each class's training weight in each node.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    classifier : lib.trees.DecisionTreeClassifier
        A fitted tree.
    max_depth : int, optional
        Deeper subtrees are drawn as an ellipsis.
    class_names : sequence of str, optional
        The labels to show, in the order of ``classes_``.
    answer : callable
        Rewrites a branch's condition.
    size : float
        The font size.
    """
    tree = classifier.tree_
    weights = tree.values * tree.nodes["weight"][:, None]
    leaf_depths: list[int] = []

    def draw_subtree(node: int, depth: int) -> float:
        """Draw a subtree to the right of those already drawn, and return its root's position."""
        fill: Any = "white"
        if tree.is_leaf[node] or depth == max_depth:
            x = float(len(leaf_depths))
            title = "…"
            leaf_depths.append(depth)
            if tree.is_leaf[node]:
                label = weights[node].argmax()
                title = str((classifier.classes_ if class_names is None else class_names)[label])
                fill = [0.75 + 0.25 * part for part in to_rgb(COLORS[label % len(COLORS)])]
        else:
            title, conditions = classifier.question(node)
            child_positions = [draw_subtree(child, depth + 1) for child in tree.children(node)]
            x = (child_positions[0] + child_positions[-1]) / 2
            for child_x, condition in zip(child_positions, conditions, strict=True):
                ax.plot([x, child_x], [-depth, -depth - 1], color="#999999", lw=1)
                draw_label((x + child_x) / 2, -depth - 0.5, answer(condition), "white", "none")
        counts = " : ".join(f"{weight:,.0f}" for weight in weights[node])
        draw_label(x, -depth, f"{textwrap.fill(title, 22)}\n{counts}", fill, INK)
        return x

    def draw_label(x: float, y: float, text: str, fill: Any, edge: str) -> None:
        pad = 0.05 if edge == "none" else 0.3
        box = {"boxstyle": f"round,pad={pad}", "fc": fill, "ec": edge, "lw": 0.7}
        ax.text(x, y, text, ha="center", va="center", size=size, bbox=box)

    draw_subtree(0, 0)
    ax.set(xlim=(-0.6, len(leaf_depths) - 0.4), ylim=(-max(leaf_depths) - 0.35, 0.35))
    ax.set_axis_off()
