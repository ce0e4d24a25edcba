"""Neural sequence models: fixed-window, recurrent, encoder-decoder and Transformer networks."""

from lib.sequences.gradient_check import gradient_errors
from lib.sequences.model import SequenceModel
from lib.sequences.predictors import Predictor, Recurrent, Window
from lib.sequences.symbols import BLANK, BOUNDARY, MASK, Alphabet, masked, shifted
from lib.sequences.transformer import Transformer
from lib.sequences.translator import Translator

__all__ = [
    "BLANK",
    "BOUNDARY",
    "MASK",
    "Alphabet",
    "Predictor",
    "Recurrent",
    "SequenceModel",
    "Transformer",
    "Translator",
    "Window",
    "gradient_errors",
    "masked",
    "shifted",
]
