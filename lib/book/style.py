"""The Matplotlib style of every figure."""

import matplotlib as mpl
from cycler import cycler

#: Okabe and Ito's palette, which stays distinct under the common kinds of color blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK = "#222222"


def use_style() -> None:
    """Apply the book's style to the figures made from now on."""
    mpl.rcParams.update(
        {
            "axes.edgecolor": "#777777",
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=COLORS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "figure.constrained_layout.use": True,
            "figure.facecolor": "white",
            "figure.figsize": (7.2, 3.4),
            "font.size": 10.5,
            "grid.color": "#ececec",
            "image.cmap": "gray_r",
            "image.interpolation": "nearest",
            "legend.fontsize": 9.5,
            "legend.frameon": False,
            "lines.linewidth": 1.8,
            "lines.markersize": 5,
        }
    )
