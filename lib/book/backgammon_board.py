"""A board on which the reader plays backgammon against a learned network."""

import math
from collections.abc import Iterator
from html import escape

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure

from lib._random import Seed, draw_seeds, generator
from lib.book._output import is_building
from lib.book.backgammon_plots import draw_backgammon
from lib.book.exploring import explore
from lib.book.figures import encode_webp, render_image_tag
from lib.games.backgammon import Position, rolls
from lib.reinforcement.gammon import ValueNetwork, choose

_MAX_FRAMES = 60


def play_backgammon(network: ValueNetwork, random_state: Seed = None) -> None:
    """Display a backgammon game against `network`.

    The built site, which has no kernel, replays a game of self-play.

    Parameters
    ----------
    network : lib.reinforcement.gammon.ValueNetwork
        The opponent.
    random_state : int, Generator or None
        Seeds the dice.
    """
    board = Board(network, random_state)  # built for the site too, so that CI tests it
    if not is_building():
        return display(board)
    game = list(_generate_self_play(network, draw_seeds(random_state, 1)[0]))
    # A long game is subsampled, since each frame is a file.
    turns = sorted({*range(0, len(game), math.ceil(len(game) / _MAX_FRAMES)), len(game) - 1})
    return explore(
        lambda turn: _draw_position(*game[turn]),
        turn=turns,
        caption="The network plays itself, and gives the points that it expects white to win. "
        "Run this page in JupyterLab, and this becomes a board on which you play it.",
        alt="A backgammon board during a game that the network plays against itself.",
    )


class Board(ipywidgets.VBox):
    """The reader has white, and picks a move from a list or types one."""

    def __init__(self, network: ValueNetwork, random_state: Seed = None) -> None:
        if not isinstance(network, ValueNetwork):
            raise TypeError(f"network must be a backgammon ValueNetwork, not {network!r}")
        self.network = network
        self._rng = generator(random_state)
        self.picture = ipywidgets.HTML()
        self.message = ipywidgets.HTML()
        self.menu = ipywidgets.Dropdown(description="Your move")
        self.entry = ipywidgets.Text(description="or type it", placeholder="13/8 24/23")
        self.go, self.hint, self.restart = (
            ipywidgets.Button(description=label) for label in ("Play", "Hint", "New game")
        )
        self.go.on_click(lambda _: self._play_move(self.entry.value.strip() or self.menu.value))
        self.hint.on_click(lambda _: self._show_hint())
        self.restart.on_click(lambda _: self._start_game())
        rows = [self.menu, self.entry], [self.go, self.hint, self.restart]
        controls = [ipywidgets.HBox(row, layout={"flex_flow": "wrap"}) for row in rows]
        super().__init__([self.picture, self.message, *controls])
        self._start_game()

    def _start_game(self) -> None:
        self._rolls = rolls(draw_seeds(self._rng, 1)[0])
        self.dice = next(self._rolls)
        self.position = _make_opening_position(self.dice)
        self._respond_and_redraw()

    def _play_move(self, move: str) -> None:
        try:
            self._apply_move(move)
        except ValueError as error:
            self.message.value = escape(f"{error}.")
        else:
            self._respond_and_redraw()

    def _apply_move(self, move: str) -> None:
        self.position = self.position.play(move, self.dice)
        self.dice = next(self._rolls)

    def _show_hint(self) -> None:
        self.menu.value = choose(self.network, self.position, self.dice)
        self.entry.value = ""
        self.message.value = f"The network would play {self.menu.value}."

    def _respond_and_redraw(self) -> None:
        """Let the network move if it is its turn, and show the reader what follows."""
        message = "You are white, and move from 24 toward 1."
        if self.position.turn == "black" and not self.position.result:
            move = choose(self.network, self.position, self.dice)
            message = f"Black rolled {self.dice[0]}-{self.dice[1]}: {move}, by its own numbering."
            self._apply_move(move)
        is_over = bool(self.position.result)
        title = _describe_equity(self.network, self.position)
        if not is_over:
            title += f"\nYou roll {self.dice[0]}-{self.dice[1]}"
        figure = _draw_position(self.position, title)
        self.picture.value = render_image_tag(
            figure, encode_webp(figure), f"{title}. {self.position}"
        )
        self.message.value = "The game is over." if is_over else message
        self.entry.value = ""
        self.menu.options = [] if is_over else list(self.position.moves(self.dice))
        self.menu.index = None if is_over else 0
        for control in (self.menu, self.entry, self.go, self.hint):
            control.disabled = is_over


def _make_opening_position(dice: tuple[int, int]) -> Position:
    return Position(turn="white" if dice[0] > dice[1] else "black")


def _generate_self_play(network: ValueNetwork, seed: int) -> Iterator[tuple[Position, str]]:
    """Yield each position of a game, with a title."""
    position = _make_opening_position(next(rolls(seed)))
    yield position, f"The opening position\n{_describe_equity(network, position)}"
    for dice in rolls(seed):
        mover = position.turn.capitalize()
        move = choose(network, position, dice)
        position = position.play(move, dice)
        yield (
            position,
            f"{mover}, {dice[0]}-{dice[1]}: {move}\n{_describe_equity(network, position)}",
        )
        if position.result:
            return


def _describe_equity(network: ValueNetwork, position: Position) -> str:
    if result := position.result:
        return f"{'White' if result > 0 else 'Black'} wins{' a gammon' if abs(result) == 2 else ''}"
    return f"White expects {network.score(position):+.2f} points"


def _draw_position(position: Position, title: str) -> Figure:
    figure = Figure(figsize=(4.2, 4.2))
    figure.set_layout_engine("none")  # so that the board stays put when the title changes
    ax = figure.add_axes((0.02, 0.01, 0.96, 0.87), title=title)
    draw_backgammon(ax, position)
    return figure
