"""NEAT's genomes: initialization, structural mutation, speciation and crossover.

Genes are sorted by innovation number. Units are numbered within each genome in evaluation order,
as in `phenotypes`. A child has its fitter parent's structure, so it keeps that numbering.
"""

from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._random import draw_uniform

INNOVATION, SOURCE, TARGET, ENABLED = range(4)
STAY_DISABLED_PROBABILITY = 0.75  # for a gene that is disabled in either parent
WEIGHT_RESET_PROBABILITY = 0.1  # a mutated weight is redrawn instead of perturbed
MIN_NORMALIZED_SIZE = 20  # below this many genes, the distance is not divided by the genome size
_SPARE_GENES = 3  # add_node inserts two genes and add_link one


class Genomes(NamedTuple):
    """A population, one genome per row. Genes past a genome's size are all zeros.

    `genes` has shape (n_genomes, capacity, 4) and `weights` (n_genomes, capacity). `sizes` and
    `hidden` count each genome's genes and hidden units.
    """

    genes: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    hidden: np.ndarray

    def take(self, rows: np.ndarray, appended: "Genomes | None" = None) -> "Genomes":
        """Copy `rows`, then all of `appended`, with spare capacity for new genes."""
        parts = [Genomes(*(column[rows] for column in self))]
        if appended is not None:
            parts.append(appended)
        sizes = np.concatenate([part.sizes for part in parts])
        shape = (len(sizes), sizes.max() + _SPARE_GENES)
        offset = 0
        genes = np.zeros((*shape, 4), np.int64)
        weights = np.zeros(shape)
        for part in parts:
            width = part.sizes.max(initial=0)
            end = offset + len(part.sizes)
            genes[offset:end, :width] = part.genes[:, :width]
            weights[offset:end, :width] = part.weights[:, :width]
            offset = end
        return Genomes(genes, weights, sizes, np.concatenate([part.hidden for part in parts]))


class StructuralMutator:
    """Applies structural mutations. Equal mutations in a generation share an innovation number."""

    def __init__(self, inputs: int, outputs: int, recurrent: bool) -> None:
        self.n_sensors = 1 + inputs
        self.outputs = outputs
        self.recurrent = recurrent
        self.last_innovation = 0
        self.innovations: dict[tuple[object, ...], int] = {}

    def get_innovation_number(self, *change: object) -> int:
        """Return the innovation number of `change`, issuing one if it is new in this generation."""
        if change not in self.innovations:
            self.last_innovation = self.innovations[change] = self.last_innovation + 1
        return self.innovations[change]

    def create_population(
        self, hidden: np.ndarray, density: float, rng: np.random.Generator
    ) -> Genomes:
        """Connect inputs to outputs, and add a fraction `density` of a hidden layer's links."""
        n_sensors = self.n_sensors
        max_hidden = int(hidden.max())
        layer = range(n_sensors, n_sensors + max_hidden)
        output_units = range(n_sensors + max_hidden, n_sensors + max_hidden + self.outputs)
        pairs = [(s, t) for t in output_units for s in range(n_sensors)]
        for unit in layer:
            pairs += [(s, unit) for s in range(n_sensors)] + [(unit, t) for t in output_units]
        all_genes = np.array([(self.get_innovation_number(*pair), *pair, 1) for pair in pairs])
        genes = np.zeros((len(hidden), len(all_genes), 4), np.int64)
        for row, n_used in zip(genes, hidden, strict=True):
            selected = all_genes[: n_sensors * self.outputs + n_used * (n_sensors + self.outputs)]
            is_direct = np.arange(len(selected)) < n_sensors * self.outputs
            selected = (
                selected[is_direct | (rng.random(len(selected)) < density)]
                if n_used
                else selected.copy()
            )
            # Renumber the outputs to follow this genome's last hidden unit.
            selected[selected[:, TARGET] >= output_units[0], TARGET] -= max_hidden - n_used
            row[: len(selected)] = selected
        present = genes[..., ENABLED]
        return Genomes(genes, rng.uniform(-1, 1, present.shape) * present, present.sum(1), hidden)

    def add_node(self, genomes: Genomes, row: int, draw: float) -> None:
        """Split an enabled link, chosen by `draw` in [0, 1), with a new unit."""
        genes = genomes.genes[row]
        enabled = genes[:, ENABLED].nonzero()[0]
        if not len(enabled):
            return
        split = enabled[int(draw * len(enabled))]
        unit = min(genes[split, TARGET], self.n_sensors + genomes.hidden[row])
        endpoints = genes[:, SOURCE : TARGET + 1]
        endpoints[endpoints >= unit] += 1  # the new unit is evaluated just before the old target
        genomes.hidden[row] += 1
        genes[split, ENABLED] = 0
        innovation, source, target, _ = genes[split].tolist()
        weight = genomes.weights[row, split]
        _insert_gene(
            genomes, row, (self.get_innovation_number("into", innovation), source, unit, 1), 1.0
        )
        _insert_gene(
            genomes,
            row,
            (self.get_innovation_number("out of", innovation), unit, target, 1),
            weight,
        )

    def add_link(self, genomes: Genomes, row: int, draw: float, weight: float) -> None:
        """Join two units, chosen by `draw` in [0, 1) from the pairs that have no gene yet."""
        genes = genomes.genes[row, : genomes.sizes[row]].tolist()
        first_output = self.n_sensors + int(genomes.hidden[row])
        n_units = first_output + self.outputs
        existing_links = {(s, t) for _, s, t, _ in genes}
        candidate_links = [
            (source, target)
            for target in range(self.n_sensors, n_units)
            for source in range(n_units if self.recurrent else min(target, first_output))
            if (source, target) not in existing_links
        ]
        if not candidate_links:
            return

        def identify_unit(unit: int) -> tuple[object, ...]:
            """Return a key for `unit` that holds across genomes: if hidden, its oldest gene."""
            if self.n_sensors <= unit < first_output:
                return next((("gene", g[0]) for g in genes if unit in g[1:3]), ("bare", unit))
            return (unit if unit < self.n_sensors else unit - n_units,)

        source, target = candidate_links[int(draw * len(candidate_links))]
        _insert_gene(
            genomes,
            row,
            (
                self.get_innovation_number(identify_unit(source), identify_unit(target)),
                source,
                target,
                1,
            ),
            weight,
        )


def _insert_gene(
    genomes: Genomes, row: int, gene: tuple[int, int, int, int], weight: float
) -> None:
    genes = genomes.genes[row]
    weights = genomes.weights[row]
    offset = int(genomes.sizes[row])
    while offset and genes[offset - 1, INNOVATION] > gene[INNOVATION]:
        genes[offset] = genes[offset - 1]
        weights[offset] = weights[offset - 1]
        offset -= 1
    genes[offset] = gene
    weights[offset] = weight
    genomes.sizes[row] += 1


@jit
def speciate(
    innovations: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    n_existing: int,
    weight_coefficient: float,
    threshold: float,
    labels: np.ndarray,
    representatives: np.ndarray,
    table: np.ndarray,
) -> None:
    """Assign each genome to the first species within `threshold`, or to a new species.

    The first `n_existing` genomes represent the existing species. The current genome is scattered
    into `table`, with a (present, weight) row per innovation number, so that matching a gene is one
    lookup.
    """
    n_used = 0
    for row in range(len(labels)):
        for i in range(sizes[row]):
            table[innovations[row, i], 0] = 1.0
            table[innovations[row, i], 1] = weights[row, i]
        label = n_used if row < n_existing else 0
        while label < n_used:
            representative = representatives[label]
            n_matching = 0.0
            weight_difference = 0.0
            for i in range(sizes[representative]):
                present = table[innovations[representative, i], 0]
                n_matching += present
                weight_difference += present * abs(
                    table[innovations[representative, i], 1] - weights[representative, i]
                )
            larger_size = max(sizes[row], sizes[representative])
            n_unmatched = sizes[row] + sizes[representative] - 2 * n_matching
            structural_distance = n_unmatched / (
                larger_size if larger_size >= MIN_NORMALIZED_SIZE else 1
            )
            if (
                structural_distance + weight_coefficient * weight_difference / max(n_matching, 1.0)
                < threshold
            ):
                break
            label += 1
        if label == n_used:
            representatives[n_used] = row
            n_used += 1
        labels[row] = label
        for i in range(sizes[row]):
            table[innovations[row, i], 0] = 0.0


@jit
def cross_and_mutate(
    children: Genomes,
    parents: Genomes,
    mates: np.ndarray,
    mutation_powers: np.ndarray,
    rng_state: np.ndarray,
) -> None:
    """Cross each child, a copy of its fitter parent, with its mate (or -1); mutate weights."""
    for row, mate in enumerate(mates):
        genes = children.genes[row]
        weights = children.weights[row]
        j = 0
        mate_size = parents.sizes[mate] if mate >= 0 else 0
        for i in range(children.sizes[row]):
            # Both gene lists are sorted by innovation number, so one merge pass aligns them.
            while j < mate_size and parents.genes[mate, j, INNOVATION] < genes[i, INNOVATION]:
                j += 1
            enabled = genes[i, ENABLED]
            if j < mate_size and parents.genes[mate, j, INNOVATION] == genes[i, INNOVATION]:
                enabled &= parents.genes[mate, j, ENABLED]
                if draw_uniform(rng_state) < 0.5:
                    weights[i] = parents.weights[mate, j]
            if mate >= 0 and not enabled:
                genes[i, ENABLED] = draw_uniform(rng_state) >= STAY_DISABLED_PROBABILITY
            if mutation_powers[row]:
                base_weight = (
                    weights[i] if draw_uniform(rng_state) >= WEIGHT_RESET_PROBABILITY else 0.0
                )
                weights[i] = base_weight + mutation_powers[row] * (2 * draw_uniform(rng_state) - 1)
