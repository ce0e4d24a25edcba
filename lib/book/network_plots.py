"""An evolved network, drawn with its inputs at the bottom."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from lib.book.style import COLORS, INK

if TYPE_CHECKING:
    from lib.evolution import Phenotype


def draw_network(ax: Axes, network: "Phenotype", names: Sequence[str] | None = None) -> None:
    """Draw an evolved network, with its inputs at the bottom.

    Positive links are solid blue and negative ones dashed red. A self-loop is a ring. A hidden unit
    with no links is left out.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    network : evolved network
        One network from `lib.evolution`.
    names : sequence of str, optional
        The inputs' labels.
    """
    links = network.links()
    first_hidden = 1 + network.inputs
    first_output = first_hidden + network.hidden
    depth = dict.fromkeys(range(first_hidden), 0)
    for unit in range(first_hidden, first_output):
        if any(unit in link[:2] for link in links):
            source_depths = [depth[s] for s, t, _ in links if t == unit and s in depth]
            depth[unit] = 1 + max(source_depths, default=0)
    output_depth = 1 + max(depth.values())
    depth |= dict.fromkeys(range(first_output, len(network.state)), output_depth)
    positions = {}
    for level in range(output_depth + 1):
        row = [unit for unit in depth if depth[unit] == level]
        stagger = (
            0.1 * (-1) ** level if 0 < level < output_depth else 0
        )  # so that links miss lone units
        for i, unit in enumerate(row):
            positions[unit] = ((i + 0.5) / len(row) + stagger / len(row), level / output_depth)
    max_weight = max((abs(weight) for *_, weight in links), default=1)
    for source, target, weight in links:
        color = COLORS[1] if weight < 0 else COLORS[0]
        width = 0.6 + 1.8 * abs(weight) / max_weight
        if source == target:
            ax.plot(*positions[source], "o", ms=22, mfc="none", mec=color, mew=width)
            continue
        curvature = 0.3 if depth[source] >= depth[target] else 0
        arrow = FancyArrowPatch(
            positions[source],
            positions[target],
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={curvature}",
            mutation_scale=9,
            shrinkA=7,
            shrinkB=7,
            color=color,
            lw=width,
            ls="--" if weight < 0 else "-",
        )
        ax.add_patch(arrow)
    for unit, point in positions.items():
        fill = "#cccccc" if first_hidden <= unit < first_output else "white"
        ax.plot(*point, "o", ms=13, mfc=fill, mec=INK, zorder=3)
    for unit, name in enumerate(["bias", *(names or map(str, range(1, first_hidden)))]):
        ax.text(positions[unit][0], -0.09, name, ha="center", va="top")
    ax.set(xlim=(0, 1), ylim=(-0.2, 1.1))
    ax.set_axis_off()
