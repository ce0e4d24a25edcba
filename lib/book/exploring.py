"""Interactive figures: widgets in JupyterLab, and pre-rendered frames in the site."""

import functools
import itertools
import json
import math
import numbers
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure

from lib.book._output import FRAMES, add_style_sheet, display_html, is_building
from lib.book.figures import encode_webp, render_caption_tag, render_image_tag

MAX_FRAMES = 200
ControlValues = dict[str, list[Any]]


def explore(
    draw: Callable[..., Figure],
    *,
    caption: str,
    alt: str,
    start: Mapping[str, Any] | None = None,
    **values_by_name: Iterable[Any],
) -> None:
    """Display ``draw(**settings)`` under one control for each keyword.

    Parameters
    ----------
    draw : callable
        Takes one value of each control and returns a figure.
    caption, alt : str
        As for `show`.
    start : dict, optional
        The first setting of some controls. The others start at their first value.
    **values_by_name : iterable
        Each control's values. Numbers get a slider and strings a menu. The site holds a frame for
        every combination, up to 200.
    """
    options = {name: list(values) for name, values in values_by_name.items()}
    if not options or any(len(values) < 2 for values in options.values()):
        raise ValueError("explore needs at least one control, and two or more values for each")
    if (n_frames := math.prod(map(len, options.values()))) > MAX_FRAMES:
        raise ValueError(f"these controls make {n_frames} frames; the limit is {MAX_FRAMES}")
    initial_indices = dict.fromkeys(options, 0)
    for name, value in (start or {}).items():
        if value not in options.get(name, ()):
            raise ValueError(
                f"start gives {name}={value!r}, which is not one of a control's values"
            )
        initial_indices[name] = options[name].index(value)

    @functools.lru_cache(maxsize=1)  # the widget and the site both start with the initial frame
    def draw_frame(indices: tuple[int, ...]) -> tuple[Figure, bytes]:
        figure = draw(**{name: options[name][i] for name, i in zip(options, indices, strict=True)})
        return figure, encode_webp(figure)

    def render_frame(indices: Iterable[int]) -> str:
        return render_image_tag(*draw_frame(tuple(indices)), alt) + render_caption_tag(caption)

    widget = _build_widget(
        options, initial_indices, render_frame
    )  # built for the site too, so that CI tests it
    if not is_building():
        return display(widget)
    Path(os.environ[FRAMES]).mkdir(parents=True, exist_ok=True)
    directory = Path(tempfile.mkdtemp(prefix="", dir=os.environ[FRAMES]))
    directory.chmod(0o755)
    initial_frame = render_frame(initial_indices.values())
    all_indices = itertools.product(*(range(len(values)) for values in options.values()))
    initial = tuple(initial_indices.values())
    for indices in sorted(all_indices, key=lambda indices: indices != initial):
        (directory / f"{'-'.join(map(str, indices))}.webp").write_bytes(draw_frame(indices)[1])
    controls = "".join(
        _render_static_control(name, options[name], initial_indices[name]) for name in options
    )
    return display_html(
        f'<figure class="pregpu-figure pregpu-explore" '
        f'data-frames="{directory.parent.name}/{directory.name}">'
        f'<div class="pregpu-controls">{controls}</div>{initial_frame}</figure>',
        alt,
    )


def _format_labels(values: list[Any]) -> list[str]:
    def format_label(value: Any) -> str:
        if isinstance(value, numbers.Integral) and int(value) >= 10_000:  # a year has no comma
            return f"{value:,}"
        return f"{value:g}" if isinstance(value, float) else str(value)

    return list(map(format_label, values))


def _build_widget(
    values_by_name: ControlValues,
    initial_indices: dict[str, int],
    render_frame: Callable[[Iterable[int]], str],
) -> ipywidgets.VBox:
    controls = [
        (ipywidgets.Dropdown if isinstance(values[0], str) else ipywidgets.SelectionSlider)(
            options=list(zip(_format_labels(values), itertools.count())),
            value=initial_indices[name],
            description=name.replace("_", " "),
            style={"description_width": "initial"},
        )
        for name, values in values_by_name.items()
    ]
    image = ipywidgets.HTML()

    def update_image(_: object = None) -> None:
        indices = [control.value for control in controls]
        image.value = add_style_sheet(
            f'<figure class="pregpu-figure">{render_frame(indices)}</figure>'
        )

    for control in controls:
        control.observe(update_image, "value")
    update_image()
    return ipywidgets.VBox([ipywidgets.HBox(controls, layout={"flex_flow": "wrap"}), image])


def _render_static_control(name: str, values: list[Any], initial_index: int) -> str:
    labels = _format_labels(values)
    if isinstance(values[0], str):
        choices = "".join(
            f'<option value="{index}"{" selected" if index == initial_index else ""}>'
            f"{escape(label)}</option>"
            for index, label in enumerate(labels)
        )
        control = f'<select autocomplete="off">{choices}</select>'
    else:
        control = (
            f'<input type="range" min="0" max="{len(labels) - 1}" value="{initial_index}" '
            'autocomplete="off" '
            f'data-labels="{escape(json.dumps(labels))}"><output>{escape(labels[initial_index])}</output>'
        )
    return f"<label>{escape(name.replace('_', ' '))} {control}</label>"
