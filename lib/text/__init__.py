"""Text categorization, topic models and letter-to-phone alignment."""

from lib.text.alignment import Alignment, align_letters
from lib.text.plsa import AspectModel
from lib.text.scoring import LinearScorer, break_even, rocchio, word_bayes, word_information
from lib.text.vectorizer import word_counter

__all__ = [
    "Alignment",
    "AspectModel",
    "LinearScorer",
    "align_letters",
    "break_even",
    "rocchio",
    "word_bayes",
    "word_counter",
    "word_information",
]
