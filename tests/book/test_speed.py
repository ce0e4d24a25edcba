"""The speed appendix shows what the benchmarks recorded."""

import json

import matplotlib.pyplot as plt
from bs4 import BeautifulSoup

from lib.book import speed
from tests.benchmarks.results import RESULTS_PATH, save_results


def make_race(work, peer, peer_seconds):
    times = {"seconds": 2.0, "peer_seconds": peer_seconds}
    return {"work": work, "error": 0.125, "peer": peer, "peer_error": 0.25} | times


RESULTS = {
    "trees": {
        "title": "Trees",
        "processor": "2 cores",
        "date": "2027-01-01",
        "rows": [
            make_race("small", "slow peer", 20.0),
            make_race("small", "<fast> peer", 6.0),
            make_race("large", "slow peer", 1.0),
            {"table": "Memory", "Work": "large", "Peak, MB": 1234},
        ],
    }
}


def test_the_chart_has_each_ratio_to_the_fastest_peer_including_losses():
    figure = speed.draw_speed_ratios(speed.compute_speed_ratios(RESULTS))
    bands = [points.get_offsets()[:, 0].tolist() for points in figure.axes[0].collections]
    plt.close(figure)
    assert bands == [[0.5], [], [3.0]]


def test_races_and_plain_rows_get_separate_folded_tables(monkeypatch):
    outputs = []
    monkeypatch.setattr(speed, "display_html", lambda html, _: outputs.append(html))
    speed.show_speed_tables(RESULTS)
    races, memory = BeautifulSoup(outputs[0], "html.parser").select("details table")
    cells = [cell.text for cell in races.select("tbody tr")[1]]
    assert cells == ["small", "2", "12.5", "<fast> peer", "6", "25", "3"]
    assert list(memory.stripped_strings) == ["Work", "Peak, MB", "large", "1234"]


def test_saving_one_benchmark_keeps_the_others(tmp_path):
    path = tmp_path / "speed.json"
    path.write_text(json.dumps(RESULTS | {"linear": RESULTS["trees"]}), encoding="utf-8")
    save_results("linear", "Linear", [{"Time, s": 1 / 3}], path)
    saved = json.loads(path.read_text(encoding="utf-8"))
    assert saved["trees"] == RESULTS["trees"]
    assert saved["linear"]["rows"] == [{"Time, s": 0.3333}]


def test_every_recorded_result_has_a_benchmark():
    directory = RESULTS_PATH.parents[2] / "tests" / "benchmarks"
    for method in json.loads(RESULTS_PATH.read_text(encoding="utf-8")):
        assert (directory / f"bench_{method}.py").exists()
