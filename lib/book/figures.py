"""A Matplotlib figure as a captioned image."""

import base64
import io
from html import escape

import matplotlib.pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from lib.book._output import display_html

_DOTS_PER_INCH = 160
_CSS_PIXELS_PER_INCH = 104


def show(figure: Figure, *, caption: str, alt: str) -> None:
    """Display a figure, and close it.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure.
    caption : str
        Says what to see in it.
    alt : str
        Describes it to a screen reader.
    """
    image = render_image_tag(figure, encode_webp(figure), alt)
    display_html(
        f'<figure class="pregpu-figure">{image}{render_caption_tag(caption)}</figure>', alt
    )


def encode_webp(figure: Figure) -> bytes:
    """Return the figure as WebP. It is closed, so that Jupyter does not show it a second time."""
    if not isinstance(figure, Figure):
        raise TypeError(f"expected a Matplotlib Figure, not {figure!r}")
    plt.close(figure)
    buffer = io.BytesIO()
    # `savefig` would draw twice: once for the layout, and once for the pixels.
    figure.set_dpi(_DOTS_PER_INCH)
    FigureCanvasAgg(figure).print_webp(buffer, pil_kwargs={"quality": 88, "method": 2})
    return buffer.getvalue()


def render_image_tag(figure: Figure, webp: bytes, alt: str) -> str:
    """Return an ``img`` element with the image inlined as a data URL."""
    width, height = (figure.get_size_inches() * _CSS_PIXELS_PER_INCH).round().astype(int)
    source = f"data:image/webp;base64,{base64.b64encode(webp).decode()}"
    return f'<img alt="{escape(alt)}" width="{width}" height="{height}" src="{source}">'


def render_caption_tag(caption: str) -> str:
    """Return a figure's caption."""
    return f"<figcaption>{escape(caption)}</figcaption>"
