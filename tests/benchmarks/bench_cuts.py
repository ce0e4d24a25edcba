"""Exact restoration against PyMaxflow. The error is the fraction of pixels restored wrongly."""

from collections.abc import Iterator
from functools import partial

import maxflow
import numpy as np
from scipy import ndimage

from lib.datasets import load_image
from lib.vision import exact_map
from tests.benchmarks.timing import race

TITLE = "Exact restoration"


def restore_with_pymaxflow(ratio, beta):
    graph = maxflow.GraphFloat(ratio.size, 4 * ratio.size)
    nodes = graph.add_grid_nodes(ratio.shape)
    graph.add_grid_edges(nodes, beta, [[0, 0, 0], [0, 0, 1], [1, 1, 1]], symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(ratio, 0), np.maximum(-ratio, 0))
    graph.maxflow()
    return ~graph.get_grid_segments(nodes)


def compute_error_rate(restore, ratio, beta, truth):
    return np.mean(restore(ratio, beta) != truth)


def rows() -> Iterator[dict]:
    horse = load_image("horse")[:, 36:364]
    for side, beta in ((64, 0.5), (512, 0.3), (512, 1.1), (2048, 0.5)):
        truth = ndimage.zoom(horse, side / len(horse), order=0) > 0.5
        ratio = np.random.default_rng(0).normal(truth - 0.5, 0.95) / 0.95**2
        ours, peer = (
            partial(compute_error_rate, f, ratio, beta, truth)
            for f in (exact_map, restore_with_pymaxflow)
        )
        yield from race(f"Horse, {side:,} square, beta {beta}", ours, {"PyMaxflow": peer})
