"""Operates the controls of a built page, as a reader would."""

from playwright.sync_api import expect


def operate_explorer(explorer):
    """Every setting of every knob must load a picture, and each knob must change it."""
    image = explorer.locator("img")
    for control in explorer.locator("input, select").all():
        is_menu = control.locator("option").count()
        pictures = set()
        for value in range(is_menu or int(control.get_attribute("max")) + 1):
            control.select_option(str(value)) if is_menu else control.fill(str(value))
            image.evaluate("image => image.decode()")
            pictures.add(image.screenshot())
        assert len(pictures) > 1


def draw(tab, pad, *points):
    """Drags the mouse through points given as fractions of the pad."""
    pad.scroll_into_view_if_needed()
    box = pad.bounding_box()
    for index, (x, y) in enumerate(points):
        tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if index == 0:
            tab.mouse.down()
    tab.mouse.up()


def operate_digit_bench(tab, bench):
    reading = bench.locator("output")
    pad = bench.locator(".pad")
    first = reading.text_content()
    bench.get_by_role("button", name="Test digit").click()
    expect(reading).not_to_have_text(first)
    for use in (
        lambda: draw(tab, pad, (0.5, 0.2), (0.5, 0.8)),
        lambda: pad.press("Shift+ArrowUp"),
        pad.tap,
    ):
        bench.get_by_role("button", name="Clear").click()
        expect(reading).to_have_text("Draw a digit")
        use()
        expect(reading).to_contain_text("Reads")


def operate_claim_filter(tab, bench):
    rows = tab.locator(".pregpu-scoreboard tbody tr:visible")
    total = rows.count()
    for menu in bench.locator("select").all():
        counts = []
        for index in range(1, menu.locator("option").count()):
            menu.select_option(index=index)
            counts.append(rows.count())
        assert sum(counts) == total
        assert min(counts) > 0
        menu.select_option(index=0)
    bench.get_by_role("searchbox").fill("no such words")
    expect(bench.locator("output")).to_have_text(f"0 of {total} claims")


def operate_plane_bench(tab, bench):
    """Every slider must move the border, and a drag must change the border or the points."""
    border = bench.locator("[data-layer=border]")
    for menu in bench.locator("[name=kernel]").all():
        menu.select_option("rbf")  # the best straight border may be none at all
    for slider in bench.locator("input:enabled").all():
        slider.press("Home")
        before = border.get_attribute("d")
        slider.press("End")
        slider.press("PageDown")
        slider.press("PageDown")
        expect(border).not_to_have_attribute("d", before)
    layers = bench.locator("[data-layer=border], [data-layer=blue], [data-layer=orange]")
    paths = "layers => layers.map(layer => layer.getAttribute('d'))"
    before = layers.evaluate_all(paths)
    draw(tab, bench.locator("svg"), (0.3, 0.3), (0.5, 0.6))
    assert layers.evaluate_all(paths) != before


BENCHES = {
    "draw-digit": operate_digit_bench,
    "filter-claims": operate_claim_filter,
    "kernel-playground": operate_plane_bench,
    "tilt-line": operate_plane_bench,
}


def operate_everything(tab):
    for explorer in tab.locator(".pregpu-explore").all():
        operate_explorer(explorer)
    for bench in tab.locator(".pregpu-bench").all():
        expect(bench.locator("output")).to_be_visible()
        BENCHES[bench.get_attribute("data-name")](tab, bench)
    for fold in tab.locator("article details").all():
        folded = fold.bounding_box()["height"]
        fold.locator("summary").first.click()
        expect(fold).to_have_attribute("open", "")
        assert fold.bounding_box()["height"] > folded
