"""A checkers board: drawn in a figure, or to play on in JupyterLab."""

import functools
from html import escape

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Circle

from lib._random import Seed, generator
from lib._validation.parameters import check_option
from lib.book._output import is_building
from lib.book.figures import show
from lib.book.style import COLORS, INK
from lib.games.checkers import START, Player, Position
from lib.games.checkers.position import parse_path

_LIGHT = "#f4efe4"
_DARK = "#a9bcc9"
_MARKED = COLORS[4]
_NAMES = {"b": "black man", "B": "black king", "w": "white man", "W": "white king", "": "empty"}
_GLYPHS = {"b": "●", "B": "♚", "w": "●", "W": "♚"}


def _locate_square(square: int) -> tuple[int, int]:
    """Return the column and row of a square, with Black at the top."""
    row, file = divmod(square - 1, 4)
    return 2 * file + 1 - row % 2, row


def draw_checkers(ax: Axes, position: Position, move: str = "") -> None:
    """Draw a checkers position, with its squares numbered.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw in.
    position : lib.games.checkers.Position
        The position.
    move : str
        A move, such as "11-15", whose squares are highlighted.
    """
    shades = np.zeros((8, 8))
    pieces = position.pieces
    visited = parse_path(move)
    for square in range(1, 33):
        column, row = _locate_square(square)
        shades[row, column] = 2 if square in visited else 1
        kind = pieces.get(square, "")
        fill_color, text_color = (INK, "white") if kind.lower() == "b" else ("white", INK)
        if kind:
            ax.add_artist(Circle((column, row), 0.43, fc=fill_color, ec=INK))
        if kind.isupper():
            ax.add_artist(Circle((column, row), 0.33, fill=False, ec=text_color, lw=1.3))
        ax.text(
            column, row, str(square), color=text_color, size=8, ha="center", va="center_baseline"
        )
    for artist in (*ax.patches, *ax.texts):
        artist.set_in_layout(False)  # they lie inside the board, and measuring them is slow
    ax.imshow(shades, cmap=ListedColormap([_LIGHT, _DARK, _MARKED]), vmin=0, vmax=2)
    ax.set_axis_off()


class CheckersBoard(ipywidgets.VBox):
    """Click a piece, then each square that it lands on. The opponent replies at once."""

    def __init__(self, opponent: Player, side: str, start: Position, random_state: Seed) -> None:
        self._opponent = opponent
        self._side = side
        self._start = start
        self._rng = generator(random_state)
        self.squares = {square: self._make_button(square) for square in range(1, 33)}
        self._path: list[int] = []
        self.status = ipywidgets.HTML()
        self.take_back = ipywidgets.Button(description="Take back")
        self.new_game = ipywidgets.Button(description="New game")
        self.take_back.on_click(self._take_back)
        self.new_game.on_click(self._restart_game)
        tracks = "repeat(8, 46px)"
        grid = ipywidgets.GridBox(
            list(self.squares.values()),
            layout={
                "grid_template_columns": tracks,
                "grid_template_rows": tracks,
                "width": "max-content",
                "border": f"2px solid {_DARK}",
            },
        )
        super().__init__([grid, self.status, ipywidgets.HBox([self.take_back, self.new_game])])
        self._restart_game()

    def _make_button(self, square: int) -> ipywidgets.Button:
        column, row = _locate_square(33 - square if self._side == "Black" else square)
        area = f"{row + 1} / {column + 1}"
        button = ipywidgets.Button(
            layout={"grid_area": area, "width": "46px", "height": "46px"}
            | {"margin": "0", "padding": "0"},
        )
        button.on_click(functools.partial(self._handle_click, square))
        return button

    def _restart_game(self, _: object = None) -> None:
        self._history: list[Position] = []
        self._respond_and_redraw(self._start)

    def _take_back(self, _: object) -> None:
        if self._history:
            self._respond_and_redraw(self._history.pop())

    def _handle_click(self, square: int, _: object) -> None:
        legal = self.position.moves()
        if not legal:
            return
        path = [*self._path, square]
        matching_moves = [name for name in legal if parse_path(name)[: len(path)] == path]
        is_own = self.position.pieces.get(square, "").upper() == self._side[0]
        if is_own and not matching_moves:
            self._path = [square]
            self._redraw_board(f"Where should the piece on {square} go?", self._path)
        elif not self._path and not matching_moves:
            self._redraw_board(f"First click one of your {self._side.lower()} pieces.", [])
        elif matching_moves and parse_path(matching_moves[0]) != path:
            self._path = path
            self._redraw_board("Click the next square that it lands on.", path)
        else:
            self._try_move(matching_moves[0] if matching_moves else "-".join(map(str, path)))

    def _try_move(self, move: str) -> None:
        try:
            next_position = self.position.play(move)
        except ValueError as error:
            self._path = []
            return self._redraw_board(f"{error}.", [])
        self._history.append(self.position)
        return self._respond_and_redraw(next_position)

    def _respond_and_redraw(self, position: Position) -> None:
        reply = ""
        if position.turn != self._side and (legal := position.moves()):
            position = self._opponent.choose(position, self._rng).position
            reply = next(name for name in legal if legal[name] == position)
        self.position = position
        self._path = []
        message = f"The program played {reply}. " if reply else ""
        if position.moves():
            message += f"Your move, as {self._side}."
        else:
            message += "The program wins." if position.turn == self._side else "You win."
        self._redraw_board(message, parse_path(reply))

    def _redraw_board(self, message: str, marked: list[int]) -> None:
        pieces = self.position.pieces
        for square, button in self.squares.items():
            kind = pieces.get(square, "")
            # Never blank: JupyterLab would go on showing the old label.
            button.description = _GLYPHS.get(kind, str(square))
            button.tooltip = f"{square}: {_NAMES[kind]}"
            button.style.font_size = "32px" if kind else "12px"
            button.style.text_color = "white" if kind.lower() == "w" else INK
            button.style.button_color = _MARKED if square in marked else "#7f98a9"
        self.status.value = f'<span role="status">{escape(message)}</span>'
        self.take_back.disabled = not self._history


def checkers_board(
    opponent: Player, side: str = "Black", fen: str = START, random_state: Seed = None
) -> None:
    """Display a board on which to play checkers. The built site shows a picture of it.

    Parameters
    ----------
    opponent : lib.games.checkers.Player
        The program to play against.
    side : {"Black", "White"}
        The reader's side.
    fen : str
        The initial position.
    random_state : int, Generator or None
        Seeds the opponent's choice among equal moves.
    """
    if not isinstance(opponent, Player):
        raise ValueError(f"opponent must be a checkers Player, not {opponent!r}")
    side = check_option("side", side, ("Black", "White"))
    # Built for the site too, so that CI tests it.
    board = CheckersBoard(opponent, side, Position(fen), random_state)
    if not is_building():
        return display(board)
    figure, ax = plt.subplots(figsize=(3.2, 3.2))
    draw_checkers(ax, board.position)
    return show(
        figure,
        caption="The program needs Python to reply. Run this page in JupyterLab (the command is "
        "pregpu lab), and this picture becomes a board to play on.",
        alt=f"A checkers board, with {side} to move.",
    )
