"""The benches in the plane, held against the library and operated as a reader would."""

import os
import re
import sys

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

from lib import book
from lib.book import _output, benches
from lib.kernels import SVC
from tests import jupyterlab
from tests.site import controls

PAIR = [[-0.5, 0], [0.5, 0]], [0, 1]


def ring(n=200, flipped=0.0):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n, 2))
    return X, (np.hypot(*(X - 0.2).T) > 0.75) ^ (rng.random(n) < flipped)


@pytest.fixture
def mount_bench(tab, monkeypatch, tmp_path):
    """Shows a bench at a phone's width, with the site's own script and style sheet."""

    def mount_bench(show, X, y, **settings):
        shown = []
        monkeypatch.setenv(_output.FRAMES, str(tmp_path))
        monkeypatch.setattr(benches, "display_html", lambda html, _: shown.append(html))
        show(X, y, caption="A <b> caption.", **settings)
        tab.set_viewport_size({"width": 375, "height": 900})
        tab.set_content(shown[0])
        tab.add_style_tag(path=_output.STATIC / "outputs.css")
        tab.add_script_tag(path=_output.STATIC / "site.js")
        tab.evaluate("mountBench(document.querySelector('.pregpu-bench'))")
        expect(tab.locator("figcaption")).to_have_text("A <b> caption.")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        return tab.locator("svg"), tab.locator("output")

    return mount_bench


def perform_gesture(tab, device, *positions):
    """Presses at the first of some places in the plane, moves through the rest and lets go."""
    plane = tab.locator("svg")
    fractions = [(0.5 + x / 2.16, 0.5 - y / 2.16) for x, y in positions]
    if device == "mouse":
        return controls.draw(tab, plane, *fractions)
    box = plane.bounding_box()
    session = tab.context.new_cdp_session(tab)
    for index, (x, y) in enumerate(fractions):
        finger = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        kind = "touchMove" if index else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    return session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def read_boundary(tab):
    path = tab.locator("[data-layer=border]").get_attribute("d")
    return np.array(re.findall(r"-?[\d.]+", path), dtype=float).reshape(-1, 2)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(
    ("C", "gamma", "flipped"), [(10, 2, 0), (0.01, 0.1, 0.1), (1, 30, 0.1), (1000, 0.5, 0.1)]
)
def test_the_playground_decides_as_the_library_does(tab, kernel, C, gamma, flipped):
    X, y = ring(flipped=flipped)
    probes = np.random.default_rng(1).uniform(-1, 1, (300, 2))
    settings = {"kernel": kernel, "C": C, "gamma": gamma}
    whole, pruned = tab.evaluate(
        """async ([source, X, y, probes, settings]) => {
            const { fit } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
            const points = X.map((p, i) => ({ x: p[0], y: p[1], sign: y[i] ? 1 : -1 }));
            const whole = fit(points, settings);
            const pruned = fit(whole.support, settings, whole.bias);
            return [whole, pruned].map(({ decide }) => probes.map(([x, y]) => decide({ x, y })));
        }""",
        [benches.bundle_module("_svm"), X.tolist(), y.tolist(), probes.tolist(), settings],
    )
    machine = SVC(**settings, degree=2, coef0=1, tol=1e-6, n_jobs=1).fit(X, y)
    np.testing.assert_allclose(whole, machine.decision_function(probes), rtol=5e-3, atol=5e-3)
    np.testing.assert_allclose(pruned, whole, atol=1e-3)


def test_deleting_non_support_vectors_keeps_the_decision_boundary(tab, mount_bench):
    X, y = ring()
    _, reading = mount_bench(book.kernel_playground, X, y)
    kept = len(SVC(C=10, gamma=2, tol=1e-6).fit(X, y).support_)
    before = read_boundary(tab)
    expect(reading).to_contain_text(f"Points: 200. Support vectors: {kept}.")
    tab.get_by_role("button", name="Delete non-support").tap()
    expect(reading).to_contain_text(f"Points: {kept}. Support vectors: {kept}.")
    np.testing.assert_allclose(read_boundary(tab), before, atol=1e-3)
    tab.get_by_role("button", name="Clear").click()
    expect(reading).to_have_text("Add points of both classes.")
    tab.get_by_role("button", name="Reset").press("Enter")
    expect(reading).to_contain_text("Points: 200.")
    controls.operate_plane_bench(tab, tab.locator(".pregpu-bench"))


@pytest.mark.parametrize("device", ["mouse", "touch", "keyboard"])
def test_points_are_dragged_added_and_relabelled(tab, mount_bench, device):
    plane, reading = mount_bench(book.kernel_playground, *PAIR)
    tab.get_by_label("Kernel", exact=True).select_option("linear")
    expect(tab.get_by_label("gamma")).to_be_disabled()

    def act(positions, keys):
        if device != "keyboard":
            perform_gesture(tab, device, *positions)
        for key in keys if device == "keyboard" else ():
            plane.press(key)

    act([(-0.5, 0), (-0.7, 0)], ["n", *["Shift+ArrowLeft"] * 4])
    np.testing.assert_allclose(read_boundary(tab)[:, 0], -0.1, atol=0.02)
    act([(-0.4, 0)], [*["ArrowRight"] * 6, "Enter"])
    expect(reading).to_contain_text("Points: 3.")
    np.testing.assert_allclose(read_boundary(tab)[:, 0], 0.05, atol=0.02)
    act([(0.5, 0)], ["n", "Enter"])
    expect(reading).to_have_text("Add points of both classes.")


def test_a_full_playground_takes_a_point_only_after_losing_one(tab, mount_bench):
    X, y = ring(300)
    plane, reading = mount_bench(book.kernel_playground, X / 2, y)
    perform_gesture(tab, "mouse", (0.9, 0.9))
    expect(reading).to_contain_text("at most 300")
    plane.press("n")
    plane.press("Delete")
    expect(reading).to_contain_text("Points: 299.")


@pytest.mark.parametrize("device", ["mouse", "touch", "keyboard"])
def test_the_line_tilts_slides_and_counts_its_errors(tab, mount_bench, device):
    X, y = ring(40)
    plane, reading = mount_bench(book.line_bench, X, y)
    if device == "keyboard":
        for key in ["ArrowLeft"] * 20 + ["ArrowUp"] * 15:
            plane.press(key)
    else:
        perform_gesture(tab, device, (0.52, 0.3), (0, 0.6))
        perform_gesture(tab, device, (0.5, 0), (0.2, 0))
    np.testing.assert_allclose(read_boundary(tab)[:, 0], -0.3, atol=0.03)
    errors = np.sum((X[:, 0] < read_boundary(tab)[:, 0].mean()) != y)
    expect(reading).to_contain_text(f"Errors: {errors} of 40.")
    controls.operate_plane_bench(tab, tab.locator(".pregpu-bench"))


def test_both_benches_run_in_jupyterlab(browser, tmp_path):
    calls = [
        f"book.{show}(*{PAIR}, caption='Two.')" for show in ("line_bench", "kernel_playground")
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("\n".join(["from lib import book", *calls]))],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, tmp_path / "benches.ipynb")
    with jupyterlab.serve_jupyterlab(
        [sys.executable, "-m", "jupyterlab"], tmp_path, dict(os.environ)
    ) as address:
        tab = browser.new_page(viewport={"width": 1280, "height": 1400})
        tab.goto(f"{address}/lab/tree/benches.ipynb?token={jupyterlab.TOKEN}")
        expect(tab.get_by_text("| Idle")).to_be_visible(timeout=120_000)
        tab.locator(".jp-Cell .cm-content").first.press("Control+Enter")
        figures = tab.locator(".pregpu-plane")
        expect(figures).to_have_count(2, timeout=120_000)
        figures.first.locator("svg").press("ArrowUp")
        expect(figures.first.get_by_label("Slide", exact=True)).to_have_value("0.02")
        for key in ("ArrowUp", "Enter"):
            figures.last.locator("svg").press(key)
        expect(figures.last.locator("output")).to_contain_text("Points: 3.")
        for figure in figures.all():
            controls.operate_plane_bench(tab, figure)
