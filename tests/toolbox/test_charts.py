import base64
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from lib.toolbox._reporting.charts import choose_ticks, draw_learning_curve


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (-3.2, 170), (0, 0), (5e12, 5e12), (1e-9, 3e-9), (-8, -7.9)]
)
def test_ticks_are_few_and_span_the_range(low, high):
    ticks = choose_ticks(low, high)
    assert 2 <= len(ticks) <= 7
    assert (np.diff(ticks) > 0).all()
    tolerance = 1e-6 * (ticks[1] - ticks[0])
    assert ticks[0] - tolerance <= low <= high <= ticks[-1] + tolerance


def test_a_point_lies_at_the_ticks_of_its_values():
    url = draw_learning_curve(pd.DataFrame({"loss": [0.8, 0.4]}, [200, 800]), has_classes=True)
    svg = ElementTree.fromstring(base64.b64decode(url.partition(",")[2]))
    points = svg.find("{*}polyline[@class='line']").get("points").split()
    ticks = {text.text: text.attrib for text in svg.findall("{*}text")}
    assert points[::2] == [ticks["200"]["x"], ticks["800"]["x"]]
    label_heights = [float(ticks[loss]["y"]) for loss in ("0.8", "0.4")]
    np.testing.assert_allclose(np.array(points[1::2], float), label_heights, atol=5)
