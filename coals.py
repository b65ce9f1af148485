#!/usr/bin/env python3
"""COALS (Correlated Occurrence Analogue to Lexical Semantics) word vectors.

Three steps turn a text into one vector for each word:
  1. Count its co-occurrences with context words, weighted by distance.
  2. Convert each count to a correlation, which normalises for word frequency.
  3. Set negative correlations to 0, and take the square root of the others.

Words that occur in similar contexts get similar vectors. PPMI (positive
pointwise mutual information) is the usual alternative to steps 2 and 3.

examples:
  python3 coals.py                           the tables of the three steps
  python3 coals.py --cell a woodchuck        one cell, step by step
  python3 coals.py --text "p q r" --step 1   the counts of your own text
  python3 coals.py --step ppmi               the PPMI table
  python3 coals.py --counts table.csv        start from a matrix of counts
  python3 coals.py --similarity would could  one similarity, step by step
  python3 coals.py --neighbours wood --step ppmi --metric cosine
  python3 coals.py --corpus sentences.txt --window 2 --flat --lines
  python3 coals.py --corpus novels/ --evaluate ratings.txt
  python3 coals.py --step 2 --format svg > correlations.svg

The method is from Rohde, Gonnerman and Plaut, "An Improved Model of Semantic
Similarity Based on Lexical Co-Occurrence". Its optional dimensionality
reduction by singular value decomposition is not implemented.

sections of this file:
  The lesson                the three steps; complete in itself
  Errors and warnings       InputError, and the Reporter interface
  The co-occurrence matrix  the steps and PPMI for a cell, a table or a vector
  Tokenisation              text normalisation, and splitting into tokens
  Counting co-occurrences   the corpus, and a Model that counts rows on demand
  Similarity metrics        Pearson, cosine, Euclidean; nearest neighbours
  Evaluation                Spearman correlation with human ratings
  Input                     files, stop lists, ratings and count matrices
  Formatting                values in, strings out: text, JSON, CSV, LaTeX, SVG
  Command line              options, standard streams, one function per command
"""

import argparse
import errno
import gc
import io
import os
import re
import stat
import sys
import time
import unicodedata
from abc import ABC, abstractmethod
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from itertools import accumulate, chain, dropwhile, islice, pairwise, product, repeat, zip_longest
from math import ceil, copysign, fabs, isclose, log2, sqrt, sumprod
from typing import Any, BinaryIO, NamedTuple, NoReturn, TextIO
lazy import csv
lazy import ctypes
lazy import heapq
lazy import html
lazy import json
lazy import statistics
lazy import string
lazy import textwrap
lazy from bisect import bisect_left, bisect_right
lazy from contextlib import suppress
lazy from difflib import get_close_matches
lazy from fractions import Fraction
lazy from glob import glob
lazy from pathlib import PurePath
lazy from string.templatelib import Template, convert

__version__ = "6.0.0"

WOODCHUCK = (
    "How much wood would a woodchuck chuck, if a woodchuck could chuck wood? "
    "As much wood as a woodchuck would, if a woodchuck could chuck wood."
)
DEFAULT_WINDOW = 4
DEFAULT_COLUMN_COUNT = 14_000


# ---- The lesson ----------------------------------------------------------------------

type Number = float | Fraction  # a decimal count from a file is an exact Fraction
type WeightFunction = Callable[[int, int], int]  # a function such as compute_weight


def compute_weight(distance: int, window: int) -> int:
    """Return the weight of a context word `distance` tokens away: window + 1 - distance.

    >>> [compute_weight(distance, window=4) for distance in (1, 2, 3, 4)]
    [4, 3, 2, 1]
    """
    return window + 1 - distance


def count_context_words[Token](
    tokens: list[Token],
    positions: Iterable[int],
    window: int,
    weight_function: WeightFunction = compute_weight,
) -> dict[Token, int]:
    """Step 1: return the co-occurrence counts of the target word that occurs at `positions`.

        w = the sum of a context word's weights, over its occurrences within the window

    The result is one row of the co-occurrence matrix. `tokens` must have `window` tokens of
    padding at each end.

    >>> tokens = "- - a woodchuck could chuck a - -".split()
    >>> count_context_words(tokens, positions=[4], window=2)  # the row of "could"
    {'a': 2, 'woodchuck': 2, 'chuck': 2}
    """
    offsets = [offset for offset in range(-window, window + 1) if offset != 0]
    offset_weights = [(offset, weight_function(abs(offset), window)) for offset in offsets]
    counts: dict[Token, int] = {}
    for position in positions:
        for offset, weight in offset_weights:
            context_word = tokens[position + offset]
            counts[context_word] = counts.get(context_word, 0) + weight
    return counts


def compute_correlation_fraction(
    count: Number, row_sum: Number, column_sum: Number, total: Number
) -> tuple[Number, float]:
    """Return the numerator and the denominator of the correlation r of one cell.

                         T * w - row * col
        r = ---------------------------------------
            sqrt(row * (T - row) * col * (T - col))

    w is `count`, row and col are its marginals, and T is the `total` of the whole matrix.
    r is positive if w exceeds row * col / T, the expected count for independent words.
    """
    numerator = total * count - row_sum * column_sum
    denominator = sqrt(row_sum * (total - row_sum) * column_sum * (total - column_sum))
    return numerator, denominator


def compute_correlation(count: Number, row_sum: Number, column_sum: Number, total: Number) -> float:
    """Step 2: return the correlation r of one cell, or 0 if its denominator is 0.

    >>> round(compute_correlation(count=18, row_sum=80, column_sum=80, total=560), 3)
    0.096
    """
    numerator, denominator = compute_correlation_fraction(count, row_sum, column_sum, total)
    r = numerator / denominator if denominator else 0.0
    return r if -1.0 <= r <= 1.0 else copysign(1.0, r)  # rounding error can exceed the range


def compute_coals_value(r: float) -> float:
    """Step 3: return sqrt(r) if the correlation `r` is positive, and otherwise 0.

    >>> compute_coals_value(0.09), compute_coals_value(-0.167)
    (0.3, 0.0)
    """
    return sqrt(r) if r > 0.0 else 0.0


# That is the complete method. The rest of this file applies it and displays the calculations.

# ---- Errors and warnings -------------------------------------------------------------


class InputError(ValueError):
    """Invalid input or arguments. The message is written for the user."""


class Parameter(Enum):
    """A Python parameter that a message refers to. The command line shows its option instead."""

    COLUMNS = "columns="
    ENCODING = "encoding="
    LINES = "lines=True"
    WINDOW = "window="


type Message = str | Template  # a template can interpolate a Parameter
PARAMETER_NAMES = frozendict({parameter: parameter.value for parameter in Parameter})


def format_message(message: Message, names: Mapping[Parameter, str] = PARAMETER_NAMES) -> str:
    """Return `message` as a string, with each Parameter replaced by its entry in `names`.

    >>> format_message(t"{'tea'!r} has no column; increase {Parameter.COLUMNS}")
    "'tea' has no column; increase columns="
    """
    if isinstance(message, str):
        return message
    parts = []
    for part in message:
        if isinstance(part, str):
            parts.append(part)
        elif isinstance(part.value, Parameter):
            parts.append(names[part.value])
        else:
            parts.append(format(convert(part.value, part.conversion), part.format_spec))
    return "".join(parts)


class ParameterError(InputError):
    """An InputError whose `message` can refer to a Parameter."""

    def __init__(self, message: Message):
        super().__init__(format_message(message))
        self.message = message


class Reporter:
    """The receiver of warnings and progress. This base class displays nothing."""

    def warn(self, message: Message) -> None:
        """Report that some input was skipped, or that an assumption was made."""

    def warn_or_raise(self, message: Message) -> None:
        """Report that the result is probably useless. Raise InputError if it cannot be shown."""
        raise ParameterError(message)

    def report_progress(self, task: str, fraction_complete: float) -> None:
        """Report that `task` has reached `fraction_complete`, from 0 to 1."""


NULL_REPORTER = Reporter()


def explain_unknown_word(word: str, source: str, known_words: Sequence[str]) -> str:
    """Return the message that `word` is not in `source`, with similarly spelled `known_words`."""
    message = f"{word!r} is not in {source}"
    if matches := get_close_matches(word, known_words, cutoff=0.65):
        message += f" (did you mean {' or '.join(map(repr, matches))}?)"
    return message


# ---- The co-occurrence matrix --------------------------------------------------------

type Vector = Mapping[int, Number]  # sparse: values by column index, and 0 in other columns
type Step = int | str  # 1, 2, 3, or "ppmi" for the usual alternative to steps 2 and 3


def compute_expected_count(row_sum: Number, column_sum: Number, total: Number) -> Number:
    """Return row * col / T, the count of a cell if its two words were independent.

    >>> round(compute_expected_count(row_sum=80, column_sum=80, total=560), 1)
    11.4
    """
    return row_sum * column_sum / total if total else 0.0


def compute_pmi(count: Number, row_sum: Number, column_sum: Number, total: Number) -> float:
    """Return the pointwise mutual information, log2(count / expected count), for `count` > 0.

    >>> round(compute_pmi(count=10, row_sum=80, column_sum=40, total=560), 3)
    0.807
    """
    # With a single division, equal ratios give equal floats.
    return log2(count * total / (row_sum * column_sum))


def compute_ppmi(count: Number, row_sum: Number, column_sum: Number, total: Number) -> float:
    """Return the positive pointwise mutual information: max(0, PMI), or 0 if `count` is 0.

    >>> [compute_ppmi(count, row_sum=4, column_sum=4, total=8) for count in (4, 1, 0)]
    [1.0, 0.0, 0.0]
    """
    pmi = compute_pmi(count, row_sum, column_sum, total) if count else 0.0
    return pmi if pmi > 0.0 else 0.0


class Cell(NamedTuple):
    """One cell of the matrix, with all intermediate values. The fields are JSON keys."""

    count: Number  # type: ignore[assignment]  # hides tuple.count
    row_sum: Number
    column_sum: Number
    total: Number
    expected: Number
    numerator: Number
    denominator: float
    correlation: float
    coals: float
    pmi: float | None


class Table(NamedTuple):
    """A submatrix after each step, with the whole matrix's marginals. The fields are JSON keys."""

    rows: list[str]
    columns: list[str]
    row_sums: list[Number]
    column_sums: list[Number]
    total: Number
    counts: list[list[Number]]
    correlations: list[list[float]]
    coals: list[list[float]]

    def __repr__(self) -> str:
        return f"<Table rows={len(self.rows)} columns={len(self.columns)} total={self.total}>"

    def _repr_svg_(self) -> str | None:
        """Return the heat maps that a notebook displays, or None if there are too many words."""
        sizes = len(self.rows), len(self.columns)
        if min(sizes) == 0 or max(sizes) > MAX_SVG_WORDS:
            return None
        return format_svg(self, COALS_STEPS)

    @property
    def ppmi(self) -> list[list[float]]:
        """The PPMI of each cell."""
        return [
            [
                compute_ppmi(count, row_sum, column_sum, self.total)
                for count, column_sum in zip(counts, self.column_sums, strict=True)
            ]
            for counts, row_sum in zip(self.counts, self.row_sums, strict=True)
        ]

    def after(self, step: Step) -> Sequence[Sequence[Number]]:
        """Return the values after `step`. Raise InputError if there is no such step."""
        match step:
            case 1:
                return self.counts
            case 2:
                return self.correlations
            case 3:
                return self.coals
            case "ppmi":
                return self.ppmi
        raise InputError(f"step must be 1, 2, 3 or 'ppmi', not {step!r}")


class CooccurrenceMatrix(ABC):
    """A word-context matrix: target words are its rows, and context words are its columns.

    Steps 2 and 3 need only the column sums, their total and one row of counts at a time, so a
    subclass does not have to store the matrix.
    """

    vocabulary: Collection[str]  # `words`, with a fast membership test
    row_source: str  # what messages say the row words come from
    corpus: Corpus | None = None  # the counted text, unless the counts were supplied directly
    number_type: Callable[[Number], Number] = float  # Python multiplies floats faster than ints

    def __init__(self, words: list[str], columns: list[str], column_sums: Sequence[Number]):
        self.words = words
        self.neighbour_candidates = words
        self.columns = columns
        self.column_indices = {word: index for index, word in enumerate(columns)}
        self.column_sums = column_sums
        self.total: Number = sum(column_sums)
        self.converted_column_sums = list(map(self.number_type, column_sums))

    @abstractmethod
    def iterate_count_rows(self, words: Sequence[str]) -> Iterator[Vector]:
        """Yield the row of counts of each of `words`."""

    @abstractmethod
    def normalize_word(self, query: str) -> str:
        """Return the user's `query` in the form in which the matrix stores words."""

    @abstractmethod
    def explain_missing_column(self, word: str) -> Message:
        """Return the reason why `word` has no column."""

    def resolve_row_word(self, query: str) -> str:
        """Return `query` normalised. Raise InputError if it has no row."""
        word = self.normalize_word(query)
        if word not in self.vocabulary:
            raise InputError(explain_unknown_word(word, self.row_source, self.words))
        return word

    def resolve_column_word(self, query: str) -> str:
        """Return `query` normalised. Raise InputError if it has no column."""
        word = self.normalize_word(query)
        if word not in self.column_indices:
            raise ParameterError(self.explain_missing_column(word))
        return word

    def table(self, rows: Iterable[str], columns: Iterable[str]) -> Table:
        """Return the three steps for the words in `rows` and `columns`, in that order."""
        words = list(map(self.resolve_row_word, rows))
        contexts = list(map(self.resolve_column_word, columns))
        indices = [self.column_indices[context] for context in contexts]
        column_sums = [self.column_sums[index] for index in indices]
        table = Table(
            words, contexts, row_sums=[], column_sums=column_sums, total=self.total,
            counts=[], correlations=[], coals=[],
        )  # fmt: skip
        for row in self.iterate_count_rows(words):
            row_sum = sum(row.values())
            counts = [row.get(index, 0) for index in indices]
            correlations = [
                compute_correlation(count, row_sum, column_sum, self.total)
                for count, column_sum in zip(counts, column_sums, strict=True)
            ]
            table.row_sums.append(row_sum)
            table.counts.append(counts)
            table.correlations.append(correlations)
            table.coals.append(list(map(compute_coals_value, correlations)))
        return table

    def cell(self, word: str, context: str) -> Cell:
        """Return the cell in the row of `word` and the column of `context`."""
        table = self.table([word], [context])
        [[count]] = table.counts
        [row_sum] = table.row_sums
        [column_sum] = table.column_sums
        total = self.total
        numerator, denominator = compute_correlation_fraction(count, row_sum, column_sum, total)
        return Cell(
            count=count,
            row_sum=row_sum,
            column_sum=column_sum,
            total=total,
            expected=compute_expected_count(row_sum, column_sum, total),
            numerator=numerator,
            denominator=denominator,
            correlation=table.correlations[0][0],
            coals=table.coals[0][0],
            pmi=compute_pmi(count, row_sum, column_sum, total) if count else None,
        )

    def vector(self, counts: Vector, step: Step) -> Vector:
        """Return a row of `counts` after `step`. Raise InputError unless that is 1, 3 or "ppmi".

        A count of 0 remains 0 after these steps, so the vector remains sparse.
        """
        if step == 1:
            return counts
        row_sum = self.number_type(sum(counts.values()))
        column_sums = self.converted_column_sums
        total = self.number_type(self.total)
        if step == 3:
            return {
                index: compute_coals_value(
                    compute_correlation(count, row_sum, column_sums[index], total)
                )
                for index, count in counts.items()
            }
        if step == "ppmi":
            return {
                index: compute_ppmi(count, row_sum, column_sums[index], total)
                for index, count in counts.items()
            }
        raise InputError(f"step must be 1, 3 or 'ppmi' for a word vector, not {step!r}")

    def iterate_vectors(self, words: Sequence[str], step: Step) -> Iterator[Vector]:
        """Yield the vector of each of `words` after `step`."""
        for counts in self.iterate_count_rows(words):
            yield self.vector(counts, step)


# ---- Tokenisation --------------------------------------------------------------------

ORDINARY_BYTES = b"abcdefghijklmnopqrstuvwxyz \n"  # these need no replacement
OUTER_APOSTROPHE = r"'(?:(?<![^\s']')|(?![^\s']))"  # in 'tis or dogs', but not in don't
CHARACTER_REPLACEMENTS = frozendict({
    **dict.fromkeys("'‘’ʼ´", "'"),
    **dict.fromkeys("“”", ' " '),
    **{"…": " . . . ", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"},
    **dict.fromkeys("\u200b\ufffe\uffff", " "),  # zero-width space and noncharacters
    **dict.fromkeys("\ufe0e\ufe0f", ""),  # emoji variation selectors
})  # fmt: skip


def get_replacement(char: str) -> str:
    """Return the normalised form of `char`, between spaces if it is a token by itself."""
    if char in CHARACTER_REPLACEMENTS:
        return CHARACTER_REPLACEMENTS[char]
    category = unicodedata.category(char)
    if category[0] in "LNM":  # words consist of letters, numbers and combining marks
        return char
    if category == "Cf":  # a format character, such as a soft hyphen or a byte-order mark
        return ""
    if category == "Cc":  # a control character, such as a tab
        return " "
    return f" {char} "


def insert_token_spaces(text: str) -> str:
    """Return `text` normalised and in lower case, with white space between all its tokens."""
    text = text.lower().replace("i\u0307", "i")  # lower() gives Turkish İ a combining dot
    text = unicodedata.normalize("NFC", text)
    # One pass per distinct character is much faster than one regex match per token.
    other_characters = text.encode().translate(None, delete=ORDINARY_BYTES).decode()
    for char in set(other_characters):
        text = text.replace(char, get_replacement(char))
    return re.sub(OUTER_APOSTROPHE, " ' ", text)


def tokenize(text: str) -> list[str]:
    """Return the words and punctuation tokens of `text`, in lower case.

    >>> tokenize("Don’t chuck 'wood'!")
    ["don't", 'chuck', "'", 'wood', "'", '!']
    """
    return insert_token_spaces(text).split()


def normalize_label(label: str) -> str:
    """Return a table's `label` normalised like a text, but not split at punctuation.

    >>> normalize_label("Well-Known  Word")
    'well-known word'
    """
    words = ["".join(tokenize(word)) for word in label.split()]
    return " ".join(filter(None, words))


CHINESE_JAPANESE = r"\u3040-\u30ff\u3400-\u9fff"  # kana and Han characters
THAI_LAO_BURMESE_KHMER = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSEGMENTED_CLAUSE = rf"""(?x)
      (?<![ \t\u3000{CHINESE_JAPANESE}]) [{CHINESE_JAPANESE}]{{3,}}+ (?![ \t\u3000])  # not spaced
    | [{CHINESE_JAPANESE}]{{9,}} | [{THAI_LAO_BURMESE_KHMER}]{{15,}}  # too long for one word
"""
SEGMENTATION_SAMPLE_SIZE = 20_000  # characters


def needs_segmentation(text: str) -> bool:
    """Return whether over half of the letters at the start of `text` are in unspaced clauses.

    >>> needs_segmentation("水獭吃鱼。"), needs_segmentation("水獭 吃 鱼 。")
    (True, False)
    """
    sample = text[:SEGMENTATION_SAMPLE_SIZE]
    # Most texts have no letter from Thai onwards, and the pattern is slow to compile.
    if not any(char >= "\u0e00" and char.isalpha() for char in set(sample)):
        return False
    unsegmented_count = sum(map(len, re.findall(UNSEGMENTED_CLAUSE, sample)))
    return 2 * unsegmented_count > sum(map(str.isalpha, sample))


# ---- Counting co-occurrences in a corpus ---------------------------------------------

MAX_WINDOW = 100
PADDING_ID = 0  # the token ID between spans
NO_COLUMN = -1  # the column index of padding, and of a word that is not a context word
TEXT_BLOCK = r"(?s).{1,50000}\S*"  # about 50,000 characters, ending at white space


def compute_flat_weight(distance: int, window: int) -> int:
    """Return 1, the weight of a context word at any `distance` in most textbook exercises."""
    return 1


class TokenLocation(NamedTuple):
    """The text and the span that contain a token."""

    text_index: int
    line_number: int  # always 1 unless each line is a span
    span: range


class Corpus:
    """Concatenated texts as one sequence of token IDs, and the context window over them.

    A token ID is an index into `word_types`. A span is the range of positions of one text, or
    with `lines` of one line. Padding surrounds each span, so that no window reaches the next.

    >>> corpus = Corpus(["go, go", "stop"], window=2)
    >>> corpus.word_types, corpus.token_ids, corpus.spans
    (['', 'go', ',', 'stop'], [0, 0, 1, 2, 1, 0, 0, 3, 0, 0], [range(2, 5), range(7, 8)])
    """

    def __init__(
        self,
        texts: Sequence[str],
        window: int,
        reporter: Reporter = NULL_REPORTER,
        *,
        flat: bool = False,
        lines: bool = False,
    ):
        self.window = window
        self.flat = flat
        self.lines = lines
        self.weight_function = compute_flat_weight if flat else compute_weight
        self.weights = [self.weight_function(distance, window) for distance in range(1, window + 1)]

        # Looking up a new word assigns it the next ID.
        self.ids: defaultdict[str, int] = defaultdict(lambda: len(self.ids), {"": PADDING_ID})
        self.padding = [PADDING_ID] * window
        self.token_ids = self.padding.copy()
        self.spans: list[range] = []
        self.first_span_indices: list[int] = []  # for each text, an index into `spans`
        total_length = sum(map(len, texts))
        processed_length = 0
        for text in texts:
            for block_length in self.add_text(text):
                processed_length += block_length
                reporter.report_progress("Reading", processed_length / total_length)

        self.ids.default_factory = None  # the vocabulary is complete
        self.word_types = list(self.ids)
        self.token_count = sum(map(len, self.spans))
        self.frequencies = {
            self.word_types[token_id]: frequency
            for token_id, frequency in Counter(self.token_ids).items()
            if token_id != PADDING_ID
        }
        self.words_by_frequency = sorted(self.frequencies)  # ties remain in code-point order
        self.words_by_frequency.sort(key=self.frequencies.__getitem__, reverse=True)
        self.position_index: dict[str, array[int]] = {}

    def add_text(self, text: str) -> Iterator[int]:
        """Append `text` block by block, which bounds memory use, and yield each block's length."""
        if self.lines:
            text = "\n".join(text.splitlines())
        self.first_span_indices.append(len(self.spans))
        get_id = self.ids.__getitem__
        span_start = len(self.token_ids)
        for block in re.finditer(TEXT_BLOCK, text):
            separated = insert_token_spaces(block[0])
            *complete_lines, remainder = separated.split("\n") if self.lines else [separated]
            for line in complete_lines:
                self.token_ids += map(get_id, line.split())
                span_start = self.close_span(span_start)
            self.token_ids += map(get_id, remainder.split())
            yield len(block[0])
        self.close_span(span_start)

    def close_span(self, start: int) -> int:
        """End the span that begins at position `start`, and return the start of the next."""
        span = range(start, len(self.token_ids))
        self.spans.append(span)
        if span:
            self.token_ids += self.padding
        return len(self.token_ids)

    def get_token(self, position: int) -> str:
        """Return the token at `position`."""
        return self.word_types[self.token_ids[position]]

    def has_multiline_text(self) -> bool:
        """Return whether some text has tokens in more than one span."""
        for start, end in pairwise([*self.first_span_indices, len(self.spans)]):
            if len([span for span in self.spans[start:end] if span]) > 1:
                return True
        return False

    def locate_token(self, position: int) -> TokenLocation:
        """Return the location of the token at `position`."""
        span_index = next(index for index, span in enumerate(self.spans) if position in span)
        text_index = bisect_right(self.first_span_indices, span_index) - 1
        line_number = span_index - self.first_span_indices[text_index] + 1
        return TokenLocation(text_index, line_number, self.spans[span_index])

    def get_positions(self, words: Collection[str]) -> list[array[int]]:
        """Return the positions of each of `words`.

        The index is built lazily. Most runs need a few words once, so the first request indexes
        only `words`. A request for any other word then indexes the whole vocabulary.
        """
        if any(word not in self.position_index for word in words):
            indexed_words = self.words_by_frequency if self.position_index else words
            self.position_index = self.build_position_index(indexed_words)
        return [self.position_index[word] for word in words]

    def build_position_index(self, words: Iterable[str]) -> dict[str, array[int]]:
        """Return an inverted index of `words`, from one pass over the corpus."""
        index = {word: array("I") for word in words}
        positions_by_id = list(map(index.get, self.word_types))
        for position, token_id in enumerate(self.token_ids):
            positions = positions_by_id[token_id]
            if positions is not None:
                positions.append(position)
        return index

    def compute_column_sums(self, words: Sequence[str]) -> list[int]:
        """Return the column sum of each of `words`, without counting any row.

        Each occurrence of a word adds the weights of a full window to its column, except for
        the weights of the positions beyond either end of its span.
        """
        token_ids = self.token_ids
        spans = [span for span in self.spans if span]
        clipped_weights: Counter[str] = Counter()
        for offset in range(self.window):  # from each end; past a short span, this finds padding
            edge_counts = Counter([token_ids[span.start + offset] for span in spans])
            edge_counts.update([token_ids[span.stop - 1 - offset] for span in spans])
            weight_outside_span = sum(self.weights[offset:])
            for token_id, frequency in edge_counts.items():
                clipped_weights[self.word_types[token_id]] += frequency * weight_outside_span
        window_weight = 2 * sum(self.weights)
        return [window_weight * self.frequencies[word] - clipped_weights[word] for word in words]

    def iterate_cooccurrences(self, word: str, context: str) -> Iterator[tuple[int, int]]:
        """Yield the positions of `word` and `context` wherever they are within one window."""
        [positions] = self.get_positions([word])
        for position in positions:
            for context_position in range(position - self.window, position + self.window + 1):
                if context_position != position and self.get_token(context_position) == context:
                    yield position, context_position


def validate_window(window: int) -> None:
    """Raise InputError unless `window` is an integer from 1 to MAX_WINDOW."""
    if not (isinstance(window, int) and 1 <= window <= MAX_WINDOW):
        raise ParameterError(
            t"{Parameter.WINDOW} must be an integer from 1 to {MAX_WINDOW}, not {window!r}"
        )


def list_texts(texts: str | Iterable[str]) -> list[str]:
    """Return one text or several as a list. Raise InputError if one is not a string."""
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        texts = [texts]
    text_list = list(texts)
    for text in text_list:
        if not isinstance(text, str):
            raise InputError(
                f"each text must be a string, not {type(text).__name__}; "
                "use read_texts to read files"
            )
    return text_list


def check_spans(corpus: Corpus, reporter: Reporter) -> None:
    """Warn if every span of `corpus` is a single token, or if `corpus.lines` has no effect."""
    lengths = [len(span) for span in corpus.spans if span]
    if len(lengths) > 1 and max(lengths) == 1:
        unit = "line" if corpus.lines else "text"
        reporter.warn_or_raise(
            f"each {unit} is a single token, so no words co-occur; join them into one {unit}"
        )
    elif corpus.lines and lengths and not corpus.has_multiline_text():
        reporter.warn(
            t"{Parameter.LINES} has no effect, because no text has a second line; "
            t"put each sentence on its own line"
        )


class Model(CooccurrenceMatrix):
    """The co-occurrence matrix of one text or a list of `texts`. Rows are counted on demand.

    Every word has a row. The context words are the `columns` most frequent words that are not
    `stopwords`. `window` is the number of tokens on each side of the target word. With `flat`,
    every weight is 1. With `lines`, no window crosses a line break.

    >>> model = Model(WOODCHUCK)
    >>> model.total, model.cell("a", "woodchuck").count
    (560, 18)
    """

    corpus: Corpus
    row_source = "the text"

    def __init__(
        self,
        texts: str | Iterable[str],
        window: int = DEFAULT_WINDOW,
        columns: int = DEFAULT_COLUMN_COUNT,
        stopwords: str | Iterable[str] = (),
        reporter: Reporter = NULL_REPORTER,
        *,
        flat: bool = False,
        lines: bool = False,
    ):
        validate_window(window)
        if columns < 1:
            raise ParameterError(t"{Parameter.COLUMNS} must be at least 1, not {columns}")
        self.window = window
        self.flat = flat
        self.lines = lines
        self.reporter = reporter
        entries = stopwords.split() if isinstance(stopwords, str) else stopwords
        self.stopwords = {" ".join(tokenize(entry)) for entry in entries}

        texts = list_texts(texts)
        if any(map(needs_segmentation, texts)):
            reporter.warn(
                "the text seems to have no spaces between its words, so each clause is one token; "
                "apply word segmentation first, and separate the words with spaces"
            )
        self.corpus = corpus = Corpus(texts, window, reporter, flat=flat, lines=lines)
        check_spans(corpus, reporter)

        words = corpus.words_by_frequency
        context_words = [word for word in words if word not in self.stopwords][:columns]
        if not context_words:
            raise InputError(f"the text has {'only stop words' if words else 'no words'}")
        super().__init__(words, context_words, corpus.compute_column_sums(context_words))
        self.vocabulary = corpus.frequencies
        self.neighbour_candidates = context_words
        # The corpus with each token replaced by its column index, so that counting gives a Vector.
        columns_by_id = [self.column_indices.get(word, NO_COLUMN) for word in corpus.word_types]
        self.token_columns = [columns_by_id[token_id] for token_id in corpus.token_ids]

    def __repr__(self) -> str:
        return (
            f"<Model tokens={self.corpus.token_count} words={len(self.words)} "
            f"columns={len(self.columns)} window={self.window} flat={self.flat} lines={self.lines}>"
        )

    def iterate_count_rows(self, words: Sequence[str]) -> Iterator[Vector]:
        position_lists = self.corpus.get_positions(words)
        weight_function = self.corpus.weight_function
        total_count = sum(map(len, position_lists))
        processed_count = 0
        for positions in position_lists:
            row = count_context_words(self.token_columns, positions, self.window, weight_function)
            row.pop(NO_COLUMN, None)
            yield row
            processed_count += len(positions)
            self.reporter.report_progress("Counting", processed_count / total_count)

    def normalize_word(self, query: str) -> str:
        tokens = [query] if query in self.vocabulary else tokenize(query)
        if len(tokens) != 1:
            raise InputError(f"{query!r} is {len(tokens)} tokens; expected one")
        return tokens[0]

    def explain_missing_column(self, word: str) -> Message:
        if word not in self.vocabulary:
            return explain_unknown_word(word, self.row_source, self.words)
        if word in self.stopwords:
            return f"{word!r} has a row but no column: it is a stop word"
        last_word = self.columns[-1]
        relation = "is less frequent than"
        if self.corpus.frequencies[word] == self.corpus.frequencies[last_word]:
            relation = "ties in frequency with, but sorts after,"
        return (
            t"{word!r} has a row but no column: it {relation} the last context word, "
            t"{last_word!r}; increase {Parameter.COLUMNS}"
        )


class ExplicitCountMatrix(CooccurrenceMatrix):
    """A matrix whose `counts` are supplied by row word, as in a textbook exercise.

    >>> ExplicitCountMatrix(["x", "y"], {"p": [3, 1], "q": [1, 3]}).cell("p", "x").correlation
    0.5
    """

    row_source = "the table's rows"

    def __init__(self, columns: list[str], counts: Mapping[str, Sequence[Number]]):
        self.counts = counts
        self.vocabulary = counts.keys()
        column_sums = [sum(column) for column in zip(*counts.values(), strict=True)]
        self.number_type = type(sum(column_sums))  # int or Fraction, so arithmetic stays exact
        super().__init__(list(counts), columns, column_sums)

    def __repr__(self) -> str:
        return f"<ExplicitCountMatrix rows={len(self.words)} columns={len(self.columns)}>"

    def iterate_count_rows(self, words: Sequence[str]) -> Iterator[Vector]:
        for word in words:
            yield {index: count for index, count in enumerate(self.counts[word]) if count}

    def normalize_word(self, query: str) -> str:
        return normalize_label(query)

    def explain_missing_column(self, word: str) -> Message:
        return explain_unknown_word(word, "the table's columns", self.columns)


# ---- Similarity metrics and nearest neighbours ---------------------------------------

TIE_DECIMALS = 12  # values that agree to this many decimals differ only by rounding error
CANCELLATION_THRESHOLD = 0.01  # below this relative size, a difference has lost over two digits
DEFAULT_NEIGHBOUR_COUNT = 10
# A weighting is a step whose vectors can be compared. The values are their names in JSON.
WEIGHTINGS: Mapping[Step, str] = frozendict({1: "counts", 3: "coals", "ppmi": "ppmi"})


def compute_dot_product(xs: Iterable[Number], ys: Iterable[Number]) -> Number:
    """Return sum(x*y): exact for integers and fractions, and in extended precision for floats."""
    return sumprod(xs, ys)  # type: ignore[arg-type]  # its stub omits Fraction


class VectorPair(NamedTuple):
    """Sparse vectors x and y of length n, with the sums that the metrics are defined on."""

    x: Vector
    y: Vector
    n: int
    sum_x: Number
    sum_y: Number
    sum_xx: Number
    sum_yy: Number
    sum_xy: Number


def iterate_vector_pairs(x: Vector, ys: Iterable[Vector], n: int) -> Iterator[VectorPair]:
    """Yield `x` paired with each vector in `ys`, in time proportional to the entries of `ys`."""
    sum_x = sum(x.values())
    sum_xx = compute_dot_product(x.values(), x.values())
    for y in ys:
        y_values = y.values()
        x_values = map(x.get, y, repeat(0))  # in the columns of y
        sum_yy = compute_dot_product(y_values, y_values)
        sum_xy = compute_dot_product(x_values, y_values)
        yield VectorPair(x, y, n, sum_x, sum(y_values), sum_xx, sum_yy, sum_xy)


def pair_vectors(x: Vector, y: Vector, n: int) -> VectorPair:
    """Return the VectorPair of `x` and `y`, which have length `n`."""
    return next(iterate_vector_pairs(x, [y], n))


def compute_scaled_variance(n: int, sum_x: Number, sum_xx: Number) -> Number:
    """Return n * sum(x*x) - sum(x)^2, which is n^2 times the variance: 0 for a constant vector."""
    difference = n * sum_xx - sum_x**2
    is_rounding_error = isinstance(difference, float) and difference <= 1e-12 * n * sum_xx
    return 0.0 if is_rounding_error else difference


def compute_pearson_fraction(pair: VectorPair) -> tuple[Number, float]:
    """Return the numerator and the denominator of `compute_pearson`."""
    variance_x = compute_scaled_variance(pair.n, pair.sum_x, pair.sum_xx)
    variance_y = compute_scaled_variance(pair.n, pair.sum_y, pair.sum_yy)
    return pair.n * pair.sum_xy - pair.sum_x * pair.sum_y, sqrt(variance_x * variance_y)


def compute_pearson(pair: VectorPair) -> float | None:
    """Return the Pearson correlation of `pair`, or None if either vector is constant.

                    n * sum(x*y) - sum(x) * sum(y)
    -----------------------------------------------------------
    sqrt((n * sum(x*x) - sum(x)^2) * (n * sum(y*y) - sum(y)^2))

    >>> compute_pearson(pair_vectors({0: 1, 1: 2, 2: 3}, {0: 1, 1: 3, 2: 2}, n=3))
    0.5
    """
    numerator, denominator = compute_pearson_fraction(pair)
    return max(-1.0, min(1.0, numerator / denominator)) if denominator else None


def compute_cosine(pair: VectorPair) -> float | None:
    """Return the cosine similarity of `pair`, or None if either vector is zero.

        sum(x*y) / sqrt(sum(x*x) * sum(y*y))

    >>> compute_cosine(pair_vectors({0: 3, 1: 1}, {0: 1, 1: 3}, n=2))
    0.6
    """
    denominator = sqrt(pair.sum_xx * pair.sum_yy)
    return min(1.0, pair.sum_xy / denominator) if denominator else None


def compute_squared_distance(pair: VectorPair) -> Number:
    """Return sum((x - y)^2).

    The expanded form, sum(x*x) + sum(y*y) - 2 * sum(x*y), needs no pass over the vectors. For
    nearly equal vectors it suffers from catastrophic cancellation, so those use the definition.
    """
    sum_of_squares = pair.sum_xx + pair.sum_yy
    expanded = sum_of_squares - 2 * pair.sum_xy
    if expanded > CANCELLATION_THRESHOLD * sum_of_squares:
        return expanded
    columns = pair.x.keys() | pair.y.keys()
    differences = [pair.x.get(column, 0) - pair.y.get(column, 0) for column in columns]
    return compute_dot_product(differences, differences)


def compute_euclidean(pair: VectorPair) -> float:
    """Return the Euclidean distance of `pair`. Unlike a similarity, it is 0 for equal vectors.

        sqrt(sum((x - y)^2))

    >>> compute_euclidean(pair_vectors({0: 3}, {1: 4}, n=2))
    5.0
    """
    return sqrt(compute_squared_distance(pair))


type MetricFunction = Callable[[VectorPair], float | None]
METRICS: Mapping[str, MetricFunction] = frozendict(
    pearson=compute_pearson, cosine=compute_cosine, euclidean=compute_euclidean
)


def get_metric_function(metric: str) -> MetricFunction:
    """Return the function that computes `metric`. Raise InputError if there is none."""
    if metric not in METRICS:
        raise InputError(f"metric must be 'pearson', 'cosine' or 'euclidean', not {metric!r}")
    return METRICS[metric]


def compute_ranking_score(value: float, metric: str, step: Step) -> float:
    """Return a `value` of `metric` as a sort key that is larger for more similar words.

    Rounding makes mathematically equal values tie. Distances of counts are exact without it.
    """
    if metric != "euclidean":
        return round(value, TIE_DECIMALS)
    return -value if step == 1 else -round(value, TIE_DECIMALS)


class ContextValues(NamedTuple):
    """A context word, and the values of vectors x and y in its column."""

    word: str
    x: Number
    y: Number


def find_shared_contexts(matrix: CooccurrenceMatrix, x: Vector, y: Vector) -> list[ContextValues]:
    """Return the columns in which both `x` and `y` are positive, by descending product."""
    columns = [column for column in x.keys() & y.keys() if x[column] and y[column]]
    contexts = [ContextValues(matrix.columns[column], x[column], y[column]) for column in columns]
    return sorted(contexts, key=lambda context: (-context.x * context.y, context.word))


def find_differing_contexts(
    matrix: CooccurrenceMatrix, x: Vector, y: Vector
) -> list[ContextValues]:
    """Return the columns in which `x` and `y` differ, by descending absolute difference."""
    contexts = [
        ContextValues(matrix.columns[column], x.get(column, 0), y.get(column, 0))
        for column in x.keys() | y.keys()
        if x.get(column, 0) != y.get(column, 0)
    ]
    return sorted(contexts, key=lambda context: (-fabs(context.x - context.y), context.word))


class WordComparison(NamedTuple):
    """Two words, and their vectors under each weighting."""

    words: tuple[str, str]
    vector_pairs: Mapping[Step, VectorPair]

    def measure(self, step: Step, metric: str) -> float | None:
        """Return `metric` of the vectors after `step`, or None if it is undefined."""
        return get_metric_function(metric)(self.vector_pairs[step])


def compare_words(
    matrix: CooccurrenceMatrix, first: str, second: str, steps: Iterable[Step] = WEIGHTINGS
) -> WordComparison:
    """Return the vectors of the words `first` and `second` after each of `steps`."""
    words = matrix.resolve_row_word(first), matrix.resolve_row_word(second)
    first_counts, second_counts = matrix.iterate_count_rows(words)
    vector_pairs = {}
    for step in steps:
        x = matrix.vector(first_counts, step)
        y = matrix.vector(second_counts, step)
        vector_pairs[step] = pair_vectors(x, y, len(matrix.columns))
    return WordComparison(words, vector_pairs)


def similarity(
    matrix: CooccurrenceMatrix, first: str, second: str, step: Step = 3, *, metric: str = "pearson"
) -> float | None:
    """Return `metric` of two words' vectors after `step`, or None if it is undefined.

    `metric` is "pearson", "cosine" or "euclidean". The last gives a distance.

    >>> round(similarity(Model(WOODCHUCK), "would", "could"), 3)
    -0.245
    >>> similarity(Model("p q r", window=1), "p", "r", step="ppmi", metric="euclidean")
    0.0
    """
    return compare_words(matrix, first, second, [step]).measure(step, metric)


class Neighbour(NamedTuple):
    """A similar word, with the three shared contexts that have the largest products."""

    word: str
    similarity: float  # a distance, if the metric is "euclidean"
    frequency: int | None
    contexts: list[str]


def neighbours(
    matrix: CooccurrenceMatrix,
    word: str,
    top: int = DEFAULT_NEIGHBOUR_COUNT,
    step: Step = 3,
    *,
    metric: str = "pearson",
) -> list[Neighbour]:
    """Return the `top` nearest neighbours of `word` by `metric`, on the vectors after `step`.

    The search is exhaustive. The nearest word comes first, and ties are in code-point order.

    >>> [(n.word, round(n.similarity, 3)) for n in neighbours(Model(WOODCHUCK), "could", 1)]
    [('chuck', 0.409)]
    """
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    compute_metric = get_metric_function(metric)
    word = matrix.resolve_row_word(word)
    candidates = [candidate for candidate in matrix.neighbour_candidates if candidate != word]
    vectors = matrix.iterate_vectors([word, *candidates], step)
    query_vector = next(vectors)
    pairs = iterate_vector_pairs(query_vector, vectors, len(matrix.columns))

    def iterate_matches() -> Iterator[tuple[float, str, float, Vector]]:
        """Yield the sort key, word, value and vector of each candidate with a defined value."""
        for candidate, pair in zip(candidates, pairs, strict=True):
            value = compute_metric(pair)
            if value is not None:
                yield -compute_ranking_score(value, metric, step), candidate, value, pair.y

    nearest = []
    for _, candidate, value, vector in heapq.nsmallest(top, iterate_matches()):
        shared = find_shared_contexts(matrix, query_vector, vector)
        contexts = [context.word for context in shared[:3]]
        frequency = matrix.corpus.frequencies[candidate] if matrix.corpus else None
        nearest.append(Neighbour(candidate, value, frequency, contexts))
    return nearest


def find_strongest_contexts(
    matrix: CooccurrenceMatrix, word: str, step: Step, top: int = 8
) -> list[ContextValues]:
    """Return the `top` columns in which the vector of `word` after `step` is largest."""
    [vector] = matrix.iterate_vectors([word], step)
    return find_shared_contexts(matrix, vector, vector)[:top]


# ---- Evaluation against human ratings ------------------------------------------------


class RatedWordPair(NamedTuple):
    """Two words and a human rating of their similarity."""

    first: str
    second: str
    rating: float


def compute_ranks(values: Sequence[float]) -> list[float]:
    """Return the rank of each of `values`, with 1 for the largest and the mean rank for ties.

    >>> compute_ranks([5, 9, 5, 1])
    [2.5, 1.0, 2.5, 4.0]
    """
    ascending = sorted(values)
    ranks = []
    for value in values:
        first_rank = len(values) - bisect_right(ascending, value) + 1
        last_rank = len(values) - bisect_left(ascending, value)
        ranks.append((first_rank + last_rank) / 2)
    return ranks


def compute_spearman(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """Return the Spearman rank correlation of `xs` and `ys`, or None if it is undefined.

    >>> compute_spearman([1, 2, 3], [10, 1000, 100]), compute_spearman([1, 2], [5, 5])
    (0.5, None)
    """
    try:
        return statistics.correlation(xs, ys, method="ranked")
    except statistics.StatisticsError:  # fewer than two values, or a constant sequence
        return None


class SimilarityEvaluation(NamedTuple):
    """The agreement of a metric with human ratings, under each weighting."""

    metric: str
    pairs: Sequence[RatedWordPair]
    known_pairs: list[RatedWordPair]  # those with both words in the vocabulary
    used_pairs: list[RatedWordPair]  # those for which the metric is defined under every weighting
    scores: Mapping[Step, list[float]]  # of `used_pairs`; a distance is negated
    spearman: Mapping[Step, float | None]


def score_pairs(
    matrix: CooccurrenceMatrix,
    counts: Mapping[str, Vector],
    pairs: Iterable[RatedWordPair],
    step: Step,
    metric: str,
) -> dict[RatedWordPair, float]:
    """Return the ranking scores of those `pairs` for which `metric` is defined after `step`."""
    compute_metric = get_metric_function(metric)
    vectors = {word: matrix.vector(row, step) for word, row in counts.items()}
    scores = {}
    for pair in pairs:
        vector_pair = pair_vectors(vectors[pair.first], vectors[pair.second], len(matrix.columns))
        value = compute_metric(vector_pair)
        if value is not None:
            scores[pair] = compute_ranking_score(value, metric, step)
    return scores


def evaluate_similarity(
    matrix: CooccurrenceMatrix, pairs: Sequence[RatedWordPair], *, metric: str = "pearson"
) -> SimilarityEvaluation:
    """Correlate `metric` with the ratings of `pairs`, using the same pairs for each weighting."""
    known_pairs = [
        pair
        for pair in pairs
        if pair.first in matrix.vocabulary and pair.second in matrix.vocabulary
    ]
    words = sorted({word for pair in known_pairs for word in (pair.first, pair.second)})
    counts = dict(zip(words, matrix.iterate_count_rows(words), strict=True))
    defined = {step: score_pairs(matrix, counts, known_pairs, step, metric) for step in WEIGHTINGS}
    used_pairs = [pair for pair in known_pairs if all(pair in defined[step] for step in WEIGHTINGS)]
    ratings = [pair.rating for pair in used_pairs]
    scores = {step: [defined[step][pair] for pair in used_pairs] for step in WEIGHTINGS}
    correlations = {step: compute_spearman(ratings, scores[step]) for step in WEIGHTINGS}
    return SimilarityEvaluation(metric, pairs, known_pairs, used_pairs, scores, correlations)


# ---- Input: helpers for messages -----------------------------------------------------


def format_quantity(quantity: int, noun: str) -> str:
    """Return `quantity` with the singular or plural of `noun`: "1 token", "1,200 tokens"."""
    return f"{quantity:,} {noun}{'' if quantity == 1 else 's'}"


def format_count(value: Number) -> str:
    """Return a count, or a sum or product of counts: an integer in full, others to 12 digits."""
    return str(value) if isinstance(value, int) else f"{float(value):.12g}"


def format_truncated_list(names: Sequence[str], max_count: int = 3) -> str:
    """Return the first `max_count` of `names`, and the number of the others."""
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def get_display_name(file: str) -> str:
    """Return the name of `file` in messages."""
    return "standard input" if file == "-" else file


def format_location(name: str, line_number: int) -> str:
    """Return the prefix of a diagnostic about a line of the file `name`."""
    return f"{name}:{line_number}"


# ---- Input: files --------------------------------------------------------------------

type FilePath = str | os.PathLike[str]

MAX_BYTES = 500_000_000
CHUNK_SIZE = 1 << 20  # bytes
DOCUMENTATION_FILE_NAME = r"(?i:readme|licen[cs]e|copying)(\..*)?|.*(README|LICEN[CS]E).*"
INVALID_CHARACTER = r"[\0-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
ASCII_TEXT_BYTES = bytes(range(0x20, 0x7F)) + b"\t\n\r"


def is_hidden(path: str) -> bool:
    """Return whether `path` is hidden, by its name or by its Windows file attribute."""
    name = os.path.basename(path).lower()
    if name.startswith(".") or name in ("desktop.ini", "thumbs.db"):  # copies lose the attribute
        return True
    attributes = getattr(os.lstat(path), "st_file_attributes", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN)


def iterate_visible_files(root_directory: str) -> Iterator[str]:
    """Yield the files at any depth below `root_directory` that are not hidden."""
    for directory, subdirectories, names in os.walk(root_directory):
        subdirectories[:] = [
            name for name in subdirectories if not is_hidden(os.path.join(directory, name))
        ]
        paths = [os.path.join(directory, name) for name in names]
        yield from (path for path in paths if not is_hidden(path))


def list_directory(directory: str, reporter: Reporter) -> list[str]:
    """Return the visible files below `directory`, except documentation such as a README."""
    files = sorted(iterate_visible_files(directory))
    documentation = [
        file for file in files if re.fullmatch(DOCUMENTATION_FILE_NAME, os.path.basename(file))
    ]
    if len(documentation) == len(files):
        raise InputError(f"{directory}: the directory has no files to read")
    if documentation:
        reporter.warn(f"skipped as documentation: {format_truncated_list(documentation)}")
    return [file for file in files if file not in documentation]


def expand_pattern(pattern: str) -> list[str]:
    """Return the visible paths that match `pattern`, such that no two lead to the same file."""
    literal_names = {"", *PurePath(pattern).parts}

    def is_visible(path: str) -> bool:
        parents = [parent for parent in PurePath(path).parents if parent.name not in literal_names]
        return not any(map(is_hidden, [path, *map(str, parents)]))

    matches = sorted(filter(is_visible, glob(pattern, recursive=True)))
    directories = {PurePath(path) for path in matches if os.path.isdir(path)}
    paths_by_target: dict[str, str] = {}
    for path in matches:
        if directories.isdisjoint(PurePath(path).parents):  # otherwise its directory is read
            paths_by_target.setdefault(os.path.realpath(path), path)
    return list(paths_by_target.values())


def list_files(paths: Iterable[FilePath], reporter: Reporter = NULL_REPORTER) -> Iterator[str]:
    """Yield the files that `paths` name. Patterns are expanded, because Windows shells do not."""
    for argument in map(os.fsdecode, paths):
        is_literal = argument == "-" or os.path.exists(argument)
        matches = [argument] if is_literal else expand_pattern(argument)
        for path in matches or [argument]:
            if os.path.isdir(path):
                yield from list_directory(path, reporter)
            else:
                yield path


def open_binary(file: str) -> BinaryIO:
    """Return a binary stream for `file`, or standard input for "-"."""
    if file != "-":
        return open(file, "rb")
    if not hasattr(sys.stdin, "buffer"):
        raise InputError("standard input (-) is not available; name a file")
    return sys.stdin.buffer


def get_line_number(data: bytes, offset: int) -> int:
    """Return the number of the line at `offset` in `data`, whose lines end in LF, CRLF or CR."""
    return len(data[: offset + 1].splitlines())


def decode_text(data: bytes, encoding: str, name: str) -> str:
    """Return `data`, the content of the file `name`, decoded. Raise InputError if that fails."""
    try:
        return data.decode(encoding)
    except LookupError:
        raise ParameterError(
            t"unknown text encoding {encoding!r}; set {Parameter.ENCODING} to a name such as "
            t"utf-8, cp1252 or utf-16"
        ) from None
    except UnicodeError as error:
        offset = error.start if isinstance(error, UnicodeDecodeError) else 0
        location = format_location(name, get_line_number(data, offset))
        raise ParameterError(
            t"{location}: not {encoding} text; set {Parameter.ENCODING} to the file's encoding, "
            t"such as cp1252 or utf-16, or save a PDF or Word document as plain text"
        ) from None


def validate_text(text: str, name: str) -> None:
    """Raise InputError if `text`, from the file `name`, is RTF or has a control character."""
    if text.startswith(("{\\rtf", "\ufeff{\\rtf")):
        raise InputError(f"{name}: this is an RTF document; save it as plain text")
    # Deleting the valid ASCII characters first is several times faster than searching them.
    data = text.encode(errors="surrogatepass")
    remainder = data.translate(None, delete=ASCII_TEXT_BYTES).decode(errors="surrogatepass")
    if match := re.search(INVALID_CHARACTER, remainder):
        char = match[0]
        offset = data.index(char.encode(errors="surrogatepass"))
        location = format_location(name, get_line_number(data, offset))
        message = t"{location}: invalid character {char!r}; remove it"
        if char == "\0" or "\x80" <= char <= "\x9f":  # typical of the wrong encoding
            message += t", or set {Parameter.ENCODING} to the file's encoding, "
            message += t"such as cp1252 or utf-16"
        raise ParameterError(message)


def validate_input_size(byte_count: int) -> None:
    """Raise InputError if `byte_count` exceeds MAX_BYTES."""
    if byte_count > MAX_BYTES:
        raise InputError(f"the input exceeds the limit of {MAX_BYTES // 10**6} MB")


def read_bytes(file: str, previous_byte_count: int) -> bytes:
    """Return the content of `file`. Raise InputError once the whole input exceeds MAX_BYTES."""
    chunks = []
    byte_count = previous_byte_count
    with open_binary(file) as stream:
        while True:  # in chunks, because the size of a pipe is not known in advance
            chunk = stream.read(CHUNK_SIZE)
            byte_count += len(chunk)
            validate_input_size(byte_count)
            chunks.append(chunk)
            if len(chunk) < CHUNK_SIZE:  # on a terminal, another read would need a second Ctrl-D
                return b"".join(chunks)


def read_texts(paths: FilePath | Iterable[FilePath], encoding: str = "utf-8") -> list[str]:
    """Return the text of each file in `paths`: files, directories, patterns or "-" for stdin.

    Raise InputError if a file is unreadable or is not plain text in `encoding`.
    """
    files = list(list_files([paths] if isinstance(paths, str | os.PathLike) else paths))
    texts = []
    byte_count = 0
    try:
        validate_input_size(sum(os.path.getsize(file) for file in files if file != "-"))
        for file in files:
            data = read_bytes(file, byte_count)
            byte_count += len(data)
            text = decode_text(data, encoding, get_display_name(file))
            validate_text(text, get_display_name(file))
            texts.append(text)
    except OSError as error:
        raise InputError(f"{error.filename or 'standard input'}: {error.strerror}") from None
    return texts


# ---- Input: stop lists ---------------------------------------------------------------

STOP_LIST_COMMENT = r"(?:#|(?<!\S)\||\|(?!\S)).*"  # after #, or after Snowball's spaced |
LIST_LITERAL = r"""(?s)\A[\[{(](\s*["'].*)[\]})]\Z"""  # ["the", "of"]
STOP_LIST_ENTRY = r"""(?x)
      ["“] ([^\s"]+) ["”] (?!\w)          # "the"
    | ['‘] (\S{1,99}?) ['’] (?![^\s,;])   # 'the'
    | ( (?<!\S)[,;](?!\S) | [^\s,;]+ )    # a comma between spaces, or an unquoted word
"""


def parse_stopwords(text: str, reporter: Reporter = NULL_REPORTER) -> set[str]:
    """Return the stop words in `text`. A comma is a separator, unless it is between spaces.

    >>> sorted(parse_stopwords('The, "of",. # a comment\\n| another comment'))
    ['.', 'of', 'the']
    """
    lines = text.replace("\ufeff", "").splitlines()
    content = "\n".join(re.sub(STOP_LIST_COMMENT, "", line) for line in lines).strip()
    content = re.sub(LIST_LITERAL, r"\1", content)
    entries = ["".join(groups) for groups in re.findall(STOP_LIST_ENTRY, content)]
    tokens_by_entry = {entry: tokenize(entry) for entry in entries}
    if ignored := [repr(entry) for entry, tokens in tokens_by_entry.items() if len(tokens) > 1]:
        quantity = format_quantity(len(ignored), "multi-token stop word")
        examples = format_truncated_list(ignored)
        reporter.warn(f"ignored {quantity}: {examples}")
    return {tokens[0] for tokens in tokens_by_entry.values() if len(tokens) == 1}


# ---- Input: delimited tables ---------------------------------------------------------

type RowPredicate = Callable[[Sequence[str]], bool]  # whether fields form a valid data row

NUMBER = re.compile(  # 7, -0.5, 7,5 or 1e3
    r"[-+]?(?:\d{1,30}(?:[.,]\d{0,30})?|[.,]\d{1,30})(?:[eE][-+]?\d{1,2})?"
)
AMBIGUOUS_THOUSANDS = r"[1-9]\d{0,2}[.,]\d{3}"  # 1,200
DELIMITERS = "\t;,| "  # in order of preference
SPACE_DELIMITED_FIELD = r'"([^\s"][^"]*)"(?!\S)|(\S+)'  # "ice cream" or cone
MARKDOWN_RULE = r"[-:| ]*---[-:| ]*"  # |---|---|
MARKDOWN_FENCE = r"\s*```\w*\s*"  # ```csv
DELIMITER_SAMPLE_SIZE = 20  # lines


class TableRow(NamedTuple):
    """The fields of one line of a table, and its location for diagnostics."""

    location: str
    fields: list[str]


def is_number(field: str) -> bool:
    """Return whether `field` is a number. The decimal separator can be a point or a comma."""
    return bool(NUMBER.fullmatch(field))


def split_fields(line: str, delimiter: str) -> list[str]:
    """Return the unquoted fields of `line`, without trailing empty fields."""
    if delimiter == " ":
        return [quoted or unquoted for quoted, unquoted in re.findall(SPACE_DELIMITED_FIELD, line)]
    if delimiter == "|" and re.fullmatch(MARKDOWN_RULE, line):
        return []
    [fields] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def is_possible_title(line: str) -> bool:
    """Return whether `line` begins with a capital letter and has no tab between its words."""
    return line.strip()[:1].isupper() and "\t" not in line.strip()


def detect_delimiter(lines: Sequence[str], is_data_row: RowPredicate) -> str:
    """Return the delimiter that splits the most `lines` into valid data rows."""
    sample = [line for line in lines if re.search(r"\d", line)] or lines
    sample = list(dropwhile(is_possible_title, sample)) or sample  # "Table 1" would favour spaces
    sample = sample[-DELIMITER_SAMPLE_SIZE:]
    valid_row_counts = {}
    fallback_scores = {}  # if no row is valid, these let the error name the invalid field
    for delimiter in DELIMITERS:
        rows = [list(filter(None, split_fields(line, delimiter))) for line in sample]
        fields = list(chain.from_iterable(rows))
        valid_row_counts[delimiter] = sum(map(is_data_row, rows))
        fallback_scores[delimiter] = sum(map(is_number, fields)), len(fields)
    if any(valid_row_counts.values()):
        return max(DELIMITERS, key=valid_row_counts.__getitem__)
    return max(DELIMITERS, key=fallback_scores.__getitem__)


def split_table(text: str, name: str, is_data_row: RowPredicate) -> tuple[list[TableRow], str]:
    """Return the rows of `text`, without empty rows and columns, and the detected delimiter."""
    lines = text.replace("\ufeff", "").splitlines()
    lines = ["" if re.fullmatch(MARKDOWN_FENCE, line) else line for line in lines]
    try:
        delimiter = detect_delimiter(lines, is_data_row)
        split_lines = [split_fields(line, delimiter) for line in lines]
    except csv.Error as error:
        raise InputError(f"{name}: {error}") from None
    used_columns: set[int] = set()
    for fields in split_lines:
        if any(fields[:-1]):  # a lone field can be a title in an otherwise empty column
            used_columns.update(column for column, field in enumerate(fields) if field)
    rows = []
    for line_number, fields in enumerate(split_lines, 1):
        used_fields = [field for column, field in enumerate(fields) if column in used_columns]
        if any(used_fields):
            rows.append(TableRow(format_location(name, line_number), used_fields))
    return rows, delimiter


def parse_numbers(rows: Sequence[TableRow], thousands_separators: str) -> list[list[Number]]:
    """Return the fields of `rows` as integers or exact fractions.

    Raise InputError if every use of one of `thousands_separators` is ambiguous, as in 1,200.
    """
    first_locations: dict[str, str] = {}
    for location, fields in rows:
        for field in fields:
            first_locations.setdefault(field, location)
    for separator in thousands_separators:
        uses = [field for field in first_locations if separator in field]
        if uses and all(re.fullmatch(AMBIGUOUS_THOUSANDS, field) for field in uses):
            raise InputError(
                f"{first_locations[uses[0]]}: {uses[0]} is ambiguous; remove {separator!r} if it "
                "is a thousands separator, or append a 0 if it is a decimal separator"
            )
    values: dict[str, Number] = {}
    for field in first_locations:
        fraction = Fraction(field.replace(",", "."))
        values[field] = int(fraction) if fraction.is_integer() else fraction
    return [[values[field] for field in row.fields] for row in rows]


# ---- Input: similarity ratings -------------------------------------------------------

COMMENT_LINE = r"(?m)^\ufeff?#[^\r\n]*"
MALFORMED_RATING = r"(?i)[-+#?\d].*|.* [\d.,]+|n/?a|nan|inf\w*|"  # 7..5, about 7, n/a or empty
PART_OF_SPEECH_TAG = r"(?i)[nvarj]|(nn|vb|jj|rb)\w?|noun|verb|adj(ective)?|adv(erb)?"
MAX_DISTINCT_TAGS = 20  # a column with more distinct values holds words, not tags
SECOND_WORD_LABEL = r"(?i)(?:w|word|term|concept)[\W_]*[2b]"  # Word 2
MEAN_NAMES = frozenset({"mean", "average", "avg"})
RATING_NAMES = frozenset({"human", "rating", "score", "sim", "similarity", "relatedness"})
EXPECTED_PAIR = "expected two words and a rating"
EXPECTED_DELIMITERS = "separated by tabs, commas, semicolons, bars or spaces"


def find_rating_column(fields: Sequence[str]) -> int | None:
    """Return the index of the first field with a digit after the two words, if it is a number."""
    for column, field in enumerate(fields[2:], 2):
        if re.search(r"\d", field):
            return column if is_number(field) else None
    return None


def is_rated_pair(fields: Sequence[str]) -> bool:
    """Return whether `fields` are two words, optional tags and a rating."""
    return find_rating_column(fields) is not None


def is_malformed_pair(fields: Sequence[str], column: int) -> bool:
    """Return whether `fields` are a word pair, not a header, with no valid rating in `column`."""
    if len(fields) < 2 or not all(fields[:2]) or re.search(r"\d", fields[0] + fields[1]):
        return False
    if len(fields) == 2:
        return all(word.isalpha() and word.islower() for word in fields)
    if len(fields) <= column or is_number(fields[column]):
        return False
    has_later_rating = any(is_number(field) and not field.isdecimal() for field in fields[column:])
    return has_later_rating or bool(re.fullmatch(MALFORMED_RATING, fields[column]))


def find_first_pair(rows: Sequence[TableRow], column: int) -> int:
    """Return the index of the first of `rows` below any title and header."""
    has_rating = [len(fields) > column and is_number(fields[column]) for _, fields in rows]
    index = has_rating.index(True)
    fields = rows[index].fields
    if any(has_rating[index + 1 :]) and fields[0][:1].isupper():
        # This row is a title that contains a number if a header follows it, or if it is too long.
        next_fields = rows[index + 1].fields
        precedes_header = not (has_rating[index + 1] or is_malformed_pair(next_fields, column))
        if precedes_header or (len(fields) > len(next_fields) and not is_number(fields[-1])):
            index = has_rating.index(True, index + 1)
    while index > 0 and is_malformed_pair(rows[index - 1].fields, column):
        index -= 1
    return index


def is_mean_label(label: str) -> bool:
    """Return whether the column `label` denotes the mean rating.

    >>> is_mean_label("Human (mean)"), is_mean_label("avg_score"), is_mean_label("mean_frequency")
    (True, True, False)
    """
    words = set(re.findall(r"[^\W_]+", label.lower()))
    return bool(words & MEAN_NAMES) and words <= MEAN_NAMES | RATING_NAMES


def find_mean_column(header: Sequence[str], rows: Sequence[TableRow]) -> int | None:
    """Return the index of the column of `rows` that `header` labels as the mean, if any."""
    column_count = max((len(row.fields) for row in rows), default=0)
    if column_count > len(header):  # the labels cannot be matched with the columns
        return None
    for column in range(2, column_count):
        values = (row.fields[column] for row in rows if len(row.fields) > column)
        if is_mean_label(header[column]) and any(map(is_number, values)):
            return column
    return None


def validate_pairs(rows: Sequence[TableRow], column: int) -> None:
    """Raise InputError for the first of `rows` that lacks a word, or a rating in `column`."""
    for location, fields in rows:
        if len(fields) <= column:
            expected = EXPECTED_PAIR
            if len(fields) == 1:
                expected += f", {EXPECTED_DELIMITERS}"
            raise InputError(f"{location}: nothing follows {fields[-1]!r}; {expected}")
        if not (fields[0] and fields[1]):
            raise InputError(f"{location}: a word is missing; {EXPECTED_PAIR}")
        if not is_number(fields[column]):
            raise InputError(f"{location}: {fields[column]!r} is not a number; {EXPECTED_PAIR}")


def validate_word_columns(rows: Sequence[TableRow], column: int, header: Sequence[str]) -> None:
    """Raise InputError unless only tags occur between the first two columns and `column`."""

    def is_tag_column(index: int) -> bool:
        return all(re.fullmatch(PART_OF_SPEECH_TAG, row.fields[index]) for row in rows)

    location, fields = rows[0]
    if column > 2 and all(is_number(row.fields[0]) for row in rows):
        raise InputError(f"{location}: {fields[0]!r} seems to be a row number; {EXPECTED_PAIR}")
    for index in range(2, column):
        has_many_values = len({row.fields[index] for row in rows}) > MAX_DISTINCT_TAGS
        has_word_label = len(header) > index and re.fullmatch(SECOND_WORD_LABEL, header[index])
        follows_tags = (is_tag_column(0) or is_tag_column(1)) and not is_tag_column(index)
        if has_many_values or has_word_label or follows_tags:
            problem = f"{fields[index]!r} is a third word"
            raise InputError(f"{location}: {problem}; {EXPECTED_PAIR}, with the words first")


def validate_decimal_commas(rows: Sequence[TableRow], column: int, header: Sequence[str]) -> None:
    """Raise InputError if a rating in comma-delimited `rows` could have a decimal comma."""
    has_decimal_points = any("." in row.fields[column] for row in rows)
    lengths = {len(row.fields) for row in rows}
    if len(lengths) == 1 and (has_decimal_points or len(header) in lengths):
        return
    for location, fields in rows:
        parts = fields[column : column + 2]
        if len(parts) == 2 and parts[0].lstrip("-").isdecimal() and parts[1].isdecimal():
            problem = f"{','.join(parts)} may be one number or two"
            raise InputError(f"{location}: {problem}; write decimals with a point, as 7.5 or 7.0")


def iterate_rating_warnings(
    header_rows: Sequence[TableRow], rows: Sequence[TableRow], column: int
) -> Iterator[str]:
    """Yield warnings about skipped `header_rows`, a possible title and the choice of `column`."""
    fields = rows[0].fields
    if header_rows:
        skipped = [repr(" ".join(row.fields)) for row in header_rows]
        yield f"skipped {format_truncated_list(skipped)} above the pairs"
    elif len(rows) > 1 and fields[column].isdecimal():
        capitalized_rows = [row for row in rows if row.fields[0][0].isupper()]
        if capitalized_rows == [rows[0]]:
            yield f"read {' '.join(fields)!r} as a pair; if it is a title, put # before it"
    if any(len(row.fields) > 3 for row in rows):
        description = f"column {column + 1}"
        reason = "the first numeric column"
        if header_rows and len(header_rows[-1].fields) >= len(fields):
            label = header_rows[-1].fields[column]
            description += f" ({label!r})"
            if is_mean_label(label):
                reason = "the mean"
        example = f"{fields[column]} for {fields[0]!r} and {fields[1]!r}"
        yield f"the rating is {description}, {reason}: {example}"


def parse_ratings(text: str, name: str, reporter: Reporter = NULL_REPORTER) -> list[RatedWordPair]:
    """Return the rated pairs in `text`, from the file `name`. Raise InputError if it is malformed.

    The rating is the column labelled as the mean, or else the first number after the words.

    >>> parse_ratings("Word 1;Word 2;POS;Mean;SD\\nCat;dog;N;7,5;1,2", "ratings.csv")
    [RatedWordPair(first='cat', second='dog', rating=7.5)]
    """
    rows, delimiter = split_table(re.sub(COMMENT_LINE, "", text), name, is_rated_pair)
    # In a tie the first column counted wins. Counting from the last row keeps a title from winning.
    column_counts = Counter(filter(None, (find_rating_column(row.fields) for row in rows[::-1])))
    if not column_counts:
        validate_pairs(rows[1:] or rows, column=2)  # names the invalid field, if there is one
        raise InputError(f"{name}: {EXPECTED_PAIR} on each line, {EXPECTED_DELIMITERS}")
    [(first_numeric_column, _)] = column_counts.most_common(1)

    start = find_first_pair(rows, first_numeric_column)
    if find_mean_column(rows[start].fields, rows[start + 1 :]):  # a header like w1,w2,1,2,mean
        start += 1
    header_rows = rows[:start]
    rows = rows[start:]
    header = header_rows[-1].fields if header_rows else []
    column = find_mean_column(header, rows) or first_numeric_column

    validate_pairs(rows, column)
    validate_word_columns(rows, min(column, first_numeric_column), header)
    if delimiter == ",":
        validate_decimal_commas(rows, column, header)
    rating_rows = [TableRow(location, [fields[column]]) for location, fields in rows]
    ratings = parse_numbers(rating_rows, thousands_separators=",")
    for warning in iterate_rating_warnings(header_rows, rows, column):
        reporter.warn(f"{name}: {warning}")
    return [
        RatedWordPair(normalize_label(row.fields[0]), normalize_label(row.fields[1]), float(rating))
        for row, [rating] in zip(rows, ratings, strict=True)
    ]


# ---- Input: count matrices -----------------------------------------------------------

MARGINAL_LABEL = r"""(?x)
      \W* (?: (?:row|col\w*|grand) \W* )? (?:sum|total)s? \W*  # (sum), Row totals
    | σ | ∑                                                   # σ is Σ in lower case
    | count\(.*                                               # count(w)
    |                                                         # an empty label
"""
EXPORTED_CSV_PREFIX = '\ufeff"",'  # the start of the output of format_csv
MIN_COUNT = 1e-50  # within these limits, no product of counts overflows or underflows a float
MAX_COUNT = 1e50
# A spreadsheet evaluates a field such as -ing or =1+1, but not a lone operator.
FORMULA_START = r"[-+=@－＋＝＠]."
# The prefix that keeps such a field as text. No word starts with it: normalisation makes it ASCII.
FORMULA_ESCAPE = "’"


def escape_formula(word: str) -> str:
    """Return `word` as a CSV field that a spreadsheet displays as text.

    >>> escape_formula("=1+1"), escape_formula("=")
    ('’=1+1', '=')
    """
    return FORMULA_ESCAPE + word if re.match(FORMULA_START, word) else word


def unescape_formula(field: str) -> str:
    """Return the word that `escape_formula` writes as `field`."""
    word = field.removeprefix(FORMULA_ESCAPE)
    return word if escape_formula(word) == field else field


def is_count_row(fields: Sequence[str]) -> bool:
    """Return whether `fields` are a word followed only by numbers."""
    return len(fields) > 1 and all(map(is_number, fields[1:]))


def has_word_and_count(row: TableRow) -> bool:
    """Return whether `row` has a word and at least one number, as even a malformed row does."""
    return bool(row.fields[0]) and any(map(is_number, row.fields[1:]))


def validate_count_row(row: TableRow, column_count: int) -> None:
    """Raise InputError unless `row` is a word followed by `column_count` valid counts."""
    word, *counts = row.fields
    expected = f"expected a word and {format_quantity(column_count, 'non-negative count')}"
    for field in counts:
        if not is_number(field) or field.startswith("-"):
            actual = repr(field) if field else "an empty field"
            raise InputError(f"{row.location}: {actual} is not a count; {expected}")
        value = float(field.replace(",", "."))
        if value and not MIN_COUNT <= value <= MAX_COUNT:
            limits = f"0, or from {MIN_COUNT} to {MAX_COUNT}"
            raise InputError(f"{row.location}: count {field} is out of range; expected {limits}")
    if len(counts) != column_count:
        actual = f"{word!r} has {format_quantity(len(counts), 'count')}"
        raise InputError(f"{row.location}: {actual}; {expected}")


def find_first_count_row(rows: Sequence[TableRow], name: str) -> int:
    """Return the index of the first valid row of the most common length, which "Table 1" lacks."""
    lengths = {index: len(row.fields) for index, row in enumerate(rows) if has_word_and_count(row)}
    if not lengths:
        if len(rows) > 1:  # name the invalid field
            validate_count_row(rows[1], max(1, len(rows[1].fields) - 1))
        raise InputError(f"{name}: expected a header, then a word and its counts on each line")
    length_counts = Counter(lengths.values())
    common_length = max(length_counts, key=lambda length: (length_counts[length], length))
    indices = [index for index, length in lengths.items() if length == common_length]
    valid_indices = [index for index in indices if is_count_row(rows[index].fields)]
    if not valid_indices:
        validate_count_row(rows[indices[0]], common_length - 1)  # raises
    return valid_indices[0]


def find_header(rows: Sequence[TableRow], start: int) -> tuple[int, list[str]]:
    """Return the index and the column labels of the header above the valid row at `start`."""
    row_length = len(rows[start].fields)
    column_count = row_length - 1
    # An empty top-left cell identifies the header.
    for index, (_, fields) in enumerate(rows[:start]):
        if not fields[0] and len(fields) >= row_length:
            return index, fields[1:]
        if not fields[0] and len(fields) == row_length - 1:  # the row sums have no label
            return index, [*fields[1:], ""]
    # Otherwise it is the nearest row above that is not a malformed row of counts.
    index = max(0, start - 1)
    while index > 0 and has_word_and_count(rows[index]):
        index -= 1
    location, fields = rows[index]
    if len(fields) < 2 or len(fields) not in (column_count, row_length) or is_count_row(fields):
        columns = format_quantity(column_count, "column")
        actual = textwrap.shorten(" ".join(fields), 40, placeholder=" ...")
        raise InputError(
            f"{location}: expected a header with a word above each of {columns} of counts, "
            f"not {actual!r}"
        )
    if len(fields) == row_length and all(is_number(row.fields[0]) for row in rows[start:]):
        raise InputError(
            f"{rows[start].location}: the row starts with the number {rows[start].fields[0]}; "
            "start each row with its word, or leave the header's first cell empty if the "
            "numbers are words"
        )
    return index, fields[-column_count:]


class AxisLabel(NamedTuple):
    """The label of a row or a column, and its location for diagnostics."""

    location: str
    text: str


class TableAxis(NamedTuple):
    """A table of counts, viewed either as its rows or as its columns."""

    kind: str  # "row" or "column"
    labels: Sequence[AxisLabel]
    counts: Sequence[Sequence[Number]]  # one sequence for each label


def ends_with_sums(axis: TableAxis) -> bool:
    """Return whether the last row or column of `axis` is the sum of at least two others."""
    if len(axis.counts) < 3:
        return False
    return all(last == sum(others) for *others, last in zip(*axis.counts, strict=True))


def check_unlabelled_marginals(axis: TableAxis, other_axis: TableAxis, reporter: Reporter) -> None:
    """Warn if `axis` ends with sums under an ordinary label. Raise InputError if both axes do."""
    if not ends_with_sums(axis):
        return
    location, label = axis.labels[-1]
    problem = f"{location}: {axis.kind} {label!r} equals the sum of the other {axis.kind}s"
    if ends_with_sums(other_axis):
        raise InputError(f"{problem}; label it 'sum'")
    reporter.warn(f"{problem}, but is counted as a word; label it 'sum' to exclude it")


def validate_marginals(axis: TableAxis, index: int, other_axis: TableAxis) -> None:
    """Raise InputError unless the row or column at `index` of `axis` is the sum of the others."""
    stated_sums = axis.counts[index]
    expected_sums = [sum(counts) - counts[index] for counts in other_axis.counts]
    comparisons = list(zip(other_axis.labels, stated_sums, expected_sums, strict=True))
    for other_label, stated_sum, expected_sum in comparisons:
        if stated_sum == expected_sum:
            continue
        label = axis.labels[index]
        location = label.location if axis.kind == "row" else other_label.location
        subject = f"the {other_axis.kind} of sums"
        if other_label.text:
            subject = f"{other_axis.kind} {other_label.text!r}"
        message = (
            f"{location}: {subject} sums to {format_count(expected_sum)}, but the table states "
            f"{format_count(stated_sum)}; correct the counts, or remove the sums"
        )
        # The marginals of a larger table would exceed these sums, so smaller ones suggest a word.
        are_all_smaller = all(stated < expected for _, stated, expected in comparisons)
        if are_all_smaller and len(comparisons) > 1 and label.text.isalpha():
            message += f"; if {label.text!r} is an ordinary word, rename it"
        raise InputError(message)


def index_words(
    axis: TableAxis, other_axis: TableAxis, reporter: Reporter, *, is_exported: bool
) -> dict[str, int]:
    """Return the index of each word of `axis`. Marginals are validated and excluded.

    A table that `is_exported` by format_csv has no marginals, and can have the word "total".
    """
    indices: dict[str, int] = {}
    for index, (location, label) in enumerate(axis.labels):
        word = normalize_label(unescape_formula(label))
        if re.fullmatch(MARGINAL_LABEL, word) and not (is_exported and word):
            validate_marginals(axis, index, other_axis)
            reporter.warn(f"{location}: excluded {axis.kind} {label!r}, which holds the marginals")
            continue
        if word in indices:
            raise InputError(f"{location}: duplicate {axis.kind} word {word!r}; merge or rename it")
        indices[word] = index
        if index == len(axis.labels) - 1 and not is_exported:
            check_unlabelled_marginals(axis, other_axis, reporter)
    return indices


def parse_counts(text: str, name: str, reporter: Reporter = NULL_REPORTER) -> ExplicitCountMatrix:
    """Return the matrix in `text`, from the file `name`. Raise InputError if it is malformed.

    The header holds the context words, and each row starts with its target word.
    """
    rows, _ = split_table(text, name, is_count_row)
    header_index, header_labels = find_header(rows, find_first_count_row(rows, name))
    header_location = rows[header_index].location
    rows = rows[header_index + 1 :]
    for row in rows:
        validate_count_row(row, len(header_labels))
    if header_index > 0:
        reporter.warn(f"{header_location}: the table starts here; skipped the lines above")

    is_exported = text.startswith(EXPORTED_CSV_PREFIX)
    thousands_separators = "," if is_exported else ",."  # format_csv writes a decimal point
    count_rows = [TableRow(location, fields[1:]) for location, fields in rows]
    counts = parse_numbers(count_rows, thousands_separators)

    row_labels = [AxisLabel(location, fields[0]) for location, fields in rows]
    column_labels = [AxisLabel(header_location, label) for label in header_labels]
    row_axis = TableAxis("row", row_labels, counts)
    column_axis = TableAxis("column", column_labels, list(zip(*counts, strict=True)))
    row_indices = index_words(row_axis, column_axis, reporter, is_exported=is_exported)
    column_indices = index_words(column_axis, row_axis, reporter, is_exported=is_exported)
    if not (row_indices and column_indices):
        raise InputError(f"{name}: the table holds only sums; expected counts")
    counts_by_word = {
        word: [counts[row_index][column_index] for column_index in column_indices.values()]
        for word, row_index in row_indices.items()
    }
    return ExplicitCountMatrix(list(column_indices), counts_by_word)


# ---- Formatting: text layout ---------------------------------------------------------

MAX_PARAGRAPH_WIDTH = 80
NON_BREAKING_SPACE = "\0"  # a placeholder that wrap_paragraph prints as a space
CONTROL_CHARACTER = r"[\0-\x08\n-\x1f\x7f-\x9f]"


def get_display_width(text: str) -> int:
    """Return the width of `text` in a terminal: 2 per wide character, 0 per combining mark."""
    if text.isascii():
        return len(text)
    spacing_chars = [char for char in text if unicodedata.category(char) not in ("Mn", "Me")]
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing_chars)


def pad_text(text: str, width: int, alignment: str) -> str:
    """Return `text` padded to `width`, with the `alignment` "<" (left) or ">" (right)."""
    padding = " " * (width - get_display_width(text))
    return text + padding if alignment == "<" else padding + text


def format_columns(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Return `rows` in indented columns, with one "<" or ">" in `alignments` for each column."""
    widths = [max(map(get_display_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        fields = [
            pad_text(field, width, alignment)
            for field, width, alignment in zip(row, widths, alignments, strict=True)
            if width
        ]
        lines.append(("  " + "  ".join(fields)).rstrip())
    return "\n".join(lines)


def escape_control_characters(text: str) -> str:
    """Return `text` with each control character except the tab as a \\uXXXX escape."""
    return re.sub(CONTROL_CHARACTER, lambda match: f"\\u{ord(match[0]):04x}", text)


def wrap_paragraph(text: str, width: int, indent: str = "") -> str:
    """Return `text` wrapped to `width` or MAX_PARAGRAPH_WIDTH. Later lines get `indent` twice."""
    wrapped = textwrap.fill(
        text,
        min(width, MAX_PARAGRAPH_WIDTH),
        initial_indent=indent,
        subsequent_indent=indent * 2,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return wrapped.replace(NON_BREAKING_SPACE, " ")


def split_columns(widths: Sequence[float], max_width: float) -> list[slice]:
    """Return the fewest blocks of columns that each fit `max_width`, with similar widths.

    A column that is wider than `max_width` forms a block by itself.

    >>> split_columns([1] * 10, max_width=9)
    [slice(0, 5, None), slice(5, None, None)]
    """
    offsets = [0, *accumulate(widths)]
    # Filling the blocks greedily from the right gives the earliest possible start of each.
    earliest_starts = []
    end = len(widths)
    while end > 0:
        end = min(end - 1, bisect_left(offsets, offsets[end] - max_width))
        earliest_starts.append(end)
    blocks = []
    start = 0
    for remaining_count in range(len(earliest_starts), 1, -1):
        target_width = (offsets[-1] - offsets[start]) / remaining_count
        end = max(start + 1, earliest_starts[remaining_count - 2])
        # Add columns while they fit and bring the block closer to the target width.
        while (
            offsets[end + 1] - offsets[start] <= max_width
            and offsets[end] - offsets[start] + widths[end] / 2 <= target_width
        ):
            end += 1
        blocks.append(slice(start, end))
        start = end
    return [*blocks, slice(start, None)]


# ---- Formatting: tables --------------------------------------------------------------

COALS_STEPS = (1, 2, 3)
STEP_TITLES: Mapping[Step, str] = frozendict({
    1: "Step 1: counts",
    2: "Step 2: correlations",
    3: "Step 3: COALS values",
    "ppmi": "Positive PMI (PPMI)",
})  # fmt: skip
SUM_LABEL = "(sum)"
MIN_DECIMALS = 3
MAX_DECIMALS = 8

# Indices into the 256-colour palette of ANSI terminals.
ANSI_WHITE = 231
ANSI_BLACK = 16
ANSI_REDS = (224, 217, 210, 203, 160)  # from light to dark
ANSI_BLUES = (189, 147, 105, 63, 20)


def is_word(token: str) -> bool:
    """Return whether `token` is a word rather than punctuation."""
    return token[0].isalnum()


def sort_alphabetically(tokens: Iterable[str]) -> list[str]:
    """Return the words among `tokens` in alphabetical order, followed by the punctuation.

    >>> sort_alphabetically(["?", "zoo", "été", "a"])
    ['a', 'été', 'zoo', '?']
    """
    return sorted(
        tokens, key=lambda token: (not is_word(token), unicodedata.normalize("NFD", token))
    )


def format_value(value: Number, decimals: int = MIN_DECIMALS) -> str:
    """Return `value` to `decimals` decimals, or with an exponent if that would round it to 0.

    >>> format_value(0.0964), format_value(0.0002), format_value(0.0)
    ('0.096', '2e-04', '0')
    """
    if not value:
        return "0"
    if fabs(value) < 0.001 and not round(value, decimals):  # the first test is much faster
        return f"{value:.0e}"
    return f"{value:.{decimals}f}"


def choose_decimals(values: Iterable[Number]) -> int:
    """Return the number of decimals that the smallest non-zero magnitude in `values` needs."""
    smallest = min(map(fabs, filter(None, values)), default=1)
    for decimals in range(MIN_DECIMALS, MAX_DECIMALS):
        if round(smallest, decimals):
            return decimals
    return MAX_DECIMALS


class FormattedTable:
    """The labels and cell strings of `table` after `step`, shared by text, LaTeX and SVG.

    For step 1, `cells` and the labels include the marginals, but `values` does not.
    """

    def __init__(self, table: Table, step: Step):
        self.title = STEP_TITLES[step]
        self.row_labels = table.rows
        self.column_labels = table.columns
        self.values = table.after(step)
        self.max_magnitude = max(max(map(fabs, row)) for row in self.values)
        self.format_number: Callable[[Number], str] = format_count
        if step != 1:
            decimals = choose_decimals(chain.from_iterable(self.values))
            self.format_number = lambda value: format_value(value, decimals)
        self.cells = [list(map(self.format_number, row)) for row in self.values]
        if step == 1:
            self.add_marginals(table)

    def add_marginals(self, table: Table) -> None:
        """Add a row of column sums, and a column of row sums that ends with the total."""
        self.row_labels = [*self.row_labels, SUM_LABEL]
        self.column_labels = [*self.column_labels, SUM_LABEL]
        self.cells.append(list(map(format_count, table.column_sums)))
        for row, row_sum in zip(self.cells, [*table.row_sums, table.total], strict=True):
            row.append(format_count(row_sum))

    def is_sum_row(self, row_index: int) -> bool:
        """Return whether the row at `row_index` holds the column sums."""
        return row_index == len(self.values)

    def get_label_width(self) -> int:
        """Return the width of the row labels, in characters."""
        return max(map(get_display_width, self.row_labels))

    def get_column_widths(self) -> list[int]:
        """Return the width of each column, in characters."""
        columns = zip(self.column_labels, *self.cells, strict=True)
        return [max(2, get_display_width(label), *map(len, cells)) for label, *cells in columns]


def colourize_cell(text: str, value: Number, max_magnitude: float) -> str:
    """Return `text` with an ANSI background: red for any positive `value`, blue for negative."""
    background = ANSI_WHITE
    foreground = ANSI_BLACK
    if value:
        palette = ANSI_REDS if value > 0 else ANSI_BLUES
        background = palette[ceil(fabs(value) / max_magnitude * len(palette)) - 1]
        if background == palette[-1]:
            foreground = ANSI_WHITE
    return f"\x1b[48;5;{background};38;5;{foreground}m{text}\x1b[0m"


def format_text_table(table: FormattedTable, width: int, *, use_colour: bool) -> str:
    """Return `table` as text, in as many blocks of columns as `width` requires."""
    column_widths = [1 + column_width for column_width in table.get_column_widths()]
    label_width = table.get_label_width()
    row_labels = [pad_text(label, label_width, "<") for label in table.row_labels]
    blocks = []
    for columns in split_columns(column_widths, width - label_width):
        widths = column_widths[columns]
        header = map(pad_text, table.column_labels[columns], widths, repeat(">"))
        lines = [" " * label_width + "".join(header)]
        for row_index, label in enumerate(row_labels):
            cells = list(map(str.rjust, table.cells[row_index][columns], widths, strict=True))
            if use_colour and not table.is_sum_row(row_index):
                for index, value in enumerate(table.values[row_index][columns]):
                    cells[index] = colourize_cell(cells[index], value, table.max_magnitude)
            lines.append(label + "".join(cells))
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


# ---- Formatting: explanations of the tables ------------------------------------------

# Limits of a text that is short enough to print with the results.
MAX_TOKENS_SHOWN = 80
MAX_SPANS_SHOWN = 10
MAX_CHARACTERS_SHOWN = 600


def describe_matrix(matrix: CooccurrenceMatrix) -> str:
    """Return one sentence with the size of `matrix`, or of its corpus with the window."""
    columns = format_quantity(len(matrix.columns), "column")
    corpus = matrix.corpus
    if corpus is None:
        return f"Counts in {format_quantity(len(matrix.words), 'row')} and {columns}."
    tokens = format_quantity(corpus.token_count, "token")
    if len(corpus.first_span_indices) > 1:
        tokens += f" in {len(corpus.first_span_indices):,} files"
    parts = [tokens, format_quantity(len(matrix.words), "word type")]
    if len(matrix.columns) < len(matrix.words):
        parts.append(format_quantity(len(matrix.columns), "context word"))
    window = f"flat window {corpus.window}" if corpus.flat else f"window {corpus.window}"
    parts.append(f"{window} within each line" if corpus.lines else window)
    return ", ".join(parts) + "."


def format_short_text(corpus: Corpus | None, width: int) -> str:
    """Return the tokens of `corpus`, one paragraph per span, or "" unless it is short."""
    if corpus is None or corpus.token_count > MAX_TOKENS_SHOWN:
        return ""
    span_texts = [" ".join(map(corpus.get_token, span)) for span in corpus.spans if span]
    if len(span_texts) > MAX_SPANS_SHOWN or sum(map(len, span_texts)) > MAX_CHARACTERS_SHOWN:
        return ""
    lines = ["Text, as tokens"]
    for span_text in span_texts:
        lines.append(wrap_paragraph(span_text, width, indent="  "))
    return "\n".join(lines)


def explain_window(corpus: Corpus) -> str:
    """Return an explanation of the weights in the window of `corpus`."""
    weights = list(map(str, corpus.weights))
    if corpus.window == 1:
        explanation = "The adjacent context word on either side adds 1."
    elif corpus.flat:
        explanation = f"Every context word within {corpus.window} tokens on either side adds 1."
    else:
        if len(weights) > 6:
            weights = [*weights[:2], "...", weights[-1]]
        explanation = f"The context words on either side add {', '.join(weights)}, nearest first."
    if corpus.lines:
        explanation += " No window crosses a line break."
    return explanation


def explain_counts(table: Table, corpus: Corpus | None) -> str:
    """Return the explanation of step 1 of `table`, which was counted from `corpus` if any."""
    largest_sum = max(table.row_sums)
    word = table.rows[table.row_sums.index(largest_sum)]
    total = f"T = {format_count(table.total)}".replace(" ", NON_BREAKING_SPACE)
    marginals = (
        "The entries labelled (sum) are the row and column sums (marginals) of the whole "
        f"co-occurrence matrix, whose total is {total}. The largest row sum here is "
        f"{format_count(largest_sum)}, for {word!r}. Marginals grow with word frequency, so a "
        "large count may just reflect frequent words."
    )
    layout = "Rows are target words and columns are context words."
    return f"{layout} {explain_window(corpus)} {marginals}" if corpus else f"{layout} {marginals}"


def find_cell(value: Number, rows: Sequence[Sequence[Number]]) -> tuple[int, int]:
    """Return the row and column indices of the first occurrence of `value` in `rows`."""
    row_index = next(index for index, row in enumerate(rows) if value in row)
    return row_index, rows[row_index].index(value)


def explain_correlations(table: Table, formatted: FormattedTable) -> str:
    """Return the explanation of step 2 of `table`, with its smallest and largest values."""

    def describe_cell(r: float) -> str:
        row, column = find_cell(r, table.correlations)
        return f"{formatted.format_number(r)} at ({table.rows[row]}, {table.columns[column]})"

    explanation = (
        "The correlation r normalises for word frequency: it compares each count with its expected "
        "count, row sum * column sum / T, and lies in [-1, 1]. If r is positive, the two words "
        "co-occur more often than expected; if it is negative, less often."
    )
    minimum = min(map(min, table.correlations))
    maximum = max(map(max, table.correlations))
    if minimum == maximum:
        return f"{explanation} Here every r is {formatted.format_number(minimum)}."
    return f"{explanation} Here r ranges from {describe_cell(minimum)} to {describe_cell(maximum)}."


def explain_coals_values(table: Table) -> str:
    """Return the explanation of step 3 of `table`, with examples."""
    correlations = list(chain.from_iterable(table.correlations))
    negative_count = sum(r < 0 for r in correlations)
    cells = format_quantity(len(correlations), "cell")
    explanation = (
        "COALS (Correlated Occurrence Analogue to Lexical Semantics) sets negative correlations "
        f"to 0: here {negative_count:,} of {cells}."
    )
    positive = [r for r in correlations if r > 0]
    if not positive:
        return f"{explanation} No correlation here is positive, so every value is 0."
    extremes = min(positive), max(positive)
    examples = dict.fromkeys(f"{r:.3g} becomes {compute_coals_value(r):.3g}" for r in extremes)
    return (
        f"{explanation} It takes the square root of the positive ones, which increases weak "
        f"correlations relative to strong ones: {' and '.join(examples)}."
    )


def explain_ppmi(table: Table, formatted: FormattedTable) -> str:
    """Return the definition of PPMI, with the calculation of the largest value in `table`."""
    explanation = (
        "PPMI (positive pointwise mutual information) is max(0, log2(count / expected count)), "
        "where the expected count is row sum * column sum / T. It is 0 for a count of 0."
    )
    maximum = formatted.max_magnitude
    if not maximum:
        return f"{explanation} Here no count exceeds its expected count."
    row, column = find_cell(maximum, formatted.values)
    count = format_count(table.counts[row][column])
    row_sum = format_count(table.row_sums[row])
    column_sum = format_count(table.column_sums[column])
    expected_count = f"{row_sum} * {column_sum} / {format_count(table.total)}"
    calculation = f"log2({count} / ({expected_count})) = {formatted.format_number(maximum)}"
    return (
        f"{explanation} The largest value here is at ({table.rows[row]}, {table.columns[column]}): "
        f"{calculation.replace(' ', NON_BREAKING_SPACE)}."
    )


def format_step(
    table: Table, step: Step, corpus: Corpus | None, width: int, *, use_colour: bool
) -> str:
    """Return the title, the values and the explanation of `table` after `step`."""
    formatted = FormattedTable(table, step)
    match step:
        case 1:
            explanation = explain_counts(table, corpus)
        case 2:
            explanation = explain_correlations(table, formatted)
        case 3:
            explanation = explain_coals_values(table)
        case _:
            explanation = explain_ppmi(table, formatted)
    grid = format_text_table(formatted, width, use_colour=use_colour)
    return f"{formatted.title}\n\n{grid}\n\n{wrap_paragraph(explanation, width)}"


# ---- Formatting: the calculation of one cell -----------------------------------------

MAX_COOCCURRENCES_SHOWN = 8
MAX_EXCERPT_TOKENS = 9


def format_excerpt(corpus: Corpus, span: range, positions: tuple[int, int]) -> str:
    """Return the text of `span` around two `positions`, whose tokens are in [brackets]."""
    tokens = []
    for position in range(min(positions) - 1, max(positions) + 2):
        if position in span:
            token = corpus.get_token(position)
            tokens.append(f"[{token}]" if position in positions else token)
    if len(tokens) > MAX_EXCERPT_TOKENS:
        tokens = [*tokens[:3], "...", *tokens[-3:]]
    return " ".join(tokens)


def format_cooccurrences(
    corpus: Corpus, word: str, context: str, count: Number, files: Sequence[str]
) -> str:
    """Return the first co-occurrences that contribute to `count`, then the sum of the others."""
    if not count:
        window = format_quantity(corpus.window, "token")
        scope = " on one line" if corpus.lines else ""
        return f"  {context!r} is never within {window} of {word!r}{scope}."
    rows = [("line:token" if corpus.lines else "token", "distance", "weight", "text")]
    remaining_count = count
    cooccurrences = corpus.iterate_cooccurrences(word, context)
    for position, context_position in islice(cooccurrences, MAX_COOCCURRENCES_SHOWN):
        text_index, line_number, span = corpus.locate_token(position)
        location = str(span.index(position) + 1)
        if corpus.lines:
            location = f"{line_number}:{location}"
        if len(files) > 1:
            file_name = escape_control_characters(os.path.basename(files[text_index]))
            location = f"{file_name} {location}"
        distance = abs(position - context_position)
        weight = corpus.weight_function(distance, corpus.window)
        excerpt = format_excerpt(corpus, span, (position, context_position))
        rows.append((location, str(distance), str(weight), excerpt))
        remaining_count -= weight
    if remaining_count:
        rows.append(("", "", str(remaining_count), "from all other co-occurrences"))
    return format_columns(rows, ">>><")


def format_result(value: float) -> str:
    """Return `value` to six significant figures, and also to three decimals if that differs."""
    if round(value, 3) in (0, value):
        return f"{value:.6g}"
    return f"{value:.6g} (about {value:.3f})"


def format_expected_count(expected_count: float, compared_count: float) -> str:
    """Return `expected_count` rounded, unless it would then reach or cross `compared_count`."""
    float_format = ".1f" if expected_count >= 1 else ".2g"
    lower, upper = sorted([expected_count, float(format(expected_count, float_format))])
    if lower <= compared_count <= upper and expected_count != compared_count:
        float_format = ".10g"
    return format(expected_count, float_format)


def explain_zero_denominator(cell: Cell) -> str:
    """Return which marginal makes the denominator of `cell` 0."""
    if cell.row_sum in (0, cell.total):
        cause = f"row sum is {'T' if cell.row_sum else '0'}"
    else:
        cause = f"column sum is {'T' if cell.column_sum else '0'}"
    return (
        f"The denominator is 0 because the {cause}. The correlation is then undefined, and r is "
        "set to 0."
    )


def explain_cell(cell: Cell, word: str, context: str, adjacent_weight: int | None) -> str:
    """Return how the count of `cell` compares with its expected count.

    `adjacent_weight` is the weight at distance 1, or None if the counts are not from a corpus.
    """
    if not cell.denominator:
        return explain_zero_denominator(cell)
    increment = adjacent_weight or 1
    if word == context:  # each of the two occurrences is a context word of the other
        increment *= 2
    expected_count = format_expected_count(float(cell.expected), float(cell.count or increment))
    if cell.numerator > 0:
        conclusion = "The words co-occur more often than expected, so step 3 keeps the cell."
    elif cell.numerator == 0:
        conclusion = "The two are equal, so r is 0."
    elif cell.count or not adjacent_weight:
        conclusion = "The words co-occur less often than expected, so step 3 sets the cell to 0."
    elif cell.expected >= increment:
        conclusion = (
            "Independent words would be expected to co-occur, so this zero indicates a negative "
            "association. Step 3 discards it and sets the cell to 0."
        )
    else:
        conclusion = (
            f"One adjacent co-occurrence would add {increment}, which exceeds the expected count, "
            "so this zero is weak evidence. Step 3 sets the cell to 0."
        )
    count = format_count(cell.count)
    return f"The expected count is {expected_count} and the observed count is {count}. {conclusion}"


def format_correlation_steps(cell: Cell) -> str:
    """Return the calculation of step 2 for `cell`."""
    count = format_count(cell.count)
    row_sum = format_count(cell.row_sum)
    column_sum = format_count(cell.column_sum)
    total = format_count(cell.total)
    other_rows = format_count(cell.total - cell.row_sum)
    other_columns = format_count(cell.total - cell.column_sum)
    numerator = format_count(cell.numerator)
    denominator = f"{cell.denominator:.10g}"
    expected_count = "0, because T is 0"
    if cell.total:
        expected_count = f"{row_sum} * {column_sum} / {total} = {float(cell.expected):.6g}"
    r = "0"
    if cell.denominator:
        r = f"{numerator} / {denominator} = {format_result(cell.correlation)}"
    rows = [
        ("row sum", f"row = {row_sum}"),
        ("column sum", f"col = {column_sum}"),
        ("grand total", f"T = {total}"),
        ("expected count", f"row * col / T = {expected_count}"),
        ("numerator", "T * w - row * col"),
        ("", f"= {total} * {count} - {row_sum} * {column_sum} = {numerator}"),
        ("denominator", "sqrt(row * (T - row) * col * (T - col))"),
        ("", f"= sqrt({row_sum} * {other_rows} * {column_sum} * {other_columns}) = {denominator}"),
        ("correlation", f"r = {r}"),
    ]
    return format_columns(rows, "<<")


def format_cell(
    matrix: CooccurrenceMatrix, word: str, context: str, files: Sequence[str], width: int
) -> str:
    """Return the calculation of the cell (`word`, `context`). `files` name the corpus's texts."""
    cell = matrix.cell(word, context)
    count = format_count(cell.count)
    counting = "  As given in the table."
    adjacent_weight = None
    if matrix.corpus:
        counting = format_cooccurrences(matrix.corpus, word, context, cell.count, files)
        adjacent_weight = matrix.corpus.weights[0]
    coals_value = "0, because r is not positive"
    if cell.correlation > 0:
        coals_value = f"sqrt({cell.correlation:.6g}) = {format_result(cell.coals)}"
    pmi = "is undefined, because w is 0"
    ppmi = compute_ppmi(cell.count, cell.row_sum, cell.column_sum, cell.total)
    ppmi_formula = "max(0, PMI) = " if cell.count else ""
    if cell.count:
        pmi = f"= log2({count} / {float(cell.expected):.6g}) = {cell.pmi:.3f}"
    sections = [
        wrap_paragraph(f"Row {word!r}, column {context!r}. {describe_matrix(matrix)}", width),
        format_short_text(matrix.corpus, width),
        f"Step 1: count\n{counting}\n  w = {count}",
        f"Step 2: correlation\n{format_correlation_steps(cell)}",
        f"Step 3: COALS value\n  {coals_value}",
        "For comparison: pointwise mutual information\n"
        f"  PMI = log2(w / expected count) {pmi}\n  PPMI = {ppmi_formula}{format_value(ppmi)}",
        wrap_paragraph(explain_cell(cell, word, context, adjacent_weight), width),
    ]
    return "\n\n".join(filter(None, sections))


# ---- Formatting: similarity, neighbours and evaluation -------------------------------

MAX_CONTEXTS_SHOWN = 8
MAX_PAIRS_SHOWN = 8
WEIGHTING_NAMES: Mapping[Step, str] = frozendict(
    {1: "raw counts", 3: "COALS values", "ppmi": "PPMI values"}
)
# In the column order of the summary table, whose last cell is the cosine of PPMI.
METRIC_NAMES = frozendict(
    euclidean="Euclidean distance", pearson="Pearson correlation", cosine="cosine similarity"
)


def format_metric_value(value: float | None, metric: str) -> str:
    """Return a `value` of `metric` to three decimals. A small distance is never rounded to 0."""
    if value is None:
        return "undefined"
    return format_value(value) if metric == "euclidean" else f"{value:.3f}"


def format_term(value: Number, step: Step, float_format: str = ".6g") -> str:
    """Return a number in a calculation on the vectors after `step`. Counts are shown in full."""
    return format_count(value) if step == 1 else format(value, float_format)


def format_context_terms(
    contexts: Sequence[ContextValues], terms: Sequence[Number], formula: str, step: Step
) -> str:
    """Return the first `contexts` with their `terms` of a sum, then the sum of the other terms."""
    rows = [("context", "x", "y", formula)]
    for (word, x, y), term in islice(zip(contexts, terms, strict=True), MAX_CONTEXTS_SHOWN):
        values = format_term(x, step, ".4f"), format_term(y, step, ".4f")
        rows.append((word, *values, format_term(term, step, ".6f")))
    if other_terms := terms[MAX_CONTEXTS_SHOWN:]:
        other_sum = format_term(sum(other_terms), step, ".6f")
        rows.append((f"({len(other_terms):,} more)", "", "", other_sum))
    return format_columns(rows, "<>>>")


def format_shared_contexts(
    matrix: CooccurrenceMatrix, comparison: WordComparison, step: Step, width: int
) -> str:
    """Return the terms of sum(x*y) for the vectors after `step`, or explain why there are none."""
    pair = comparison.vector_pairs[step]
    if contexts := find_shared_contexts(matrix, pair.x, pair.y):
        terms = format_context_terms(contexts, [x * y for _, x, y in contexts], "x*y", step)
        return f"Shared contexts, largest product first\n{terms}"
    counts = comparison.vector_pairs[1]
    explanation = "the words share no context"
    if shared_count := len(find_shared_contexts(matrix, counts.x, counts.y)):
        stage = "step 3" if step == 3 else "PPMI weighting"
        explanation = (
            f"no context is shared after {stage}, although the raw counts share "
            f"{format_quantity(shared_count, 'context')}"
        )
    return wrap_paragraph(f"No column is positive in both vectors: {explanation}.", width)


def format_pearson_steps(pair: VectorPair, step: Step) -> str:
    """Return the calculation of the Pearson correlation of `pair`, which must be defined."""
    n = pair.n
    sums = pair.sum_x, pair.sum_y, pair.sum_xx, pair.sum_yy, pair.sum_xy
    x, y, xx, yy, xy = (format_term(value, step) for value in sums)
    numerator, denominator = (format_term(part, step) for part in compute_pearson_fraction(pair))
    rows = [
        ("sums", f"sum(x) = {x}, sum(x*x) = {xx}"),
        ("", f"sum(y) = {y}, sum(y*y) = {yy}, sum(x*y) = {xy}"),
        ("numerator", "n * sum(x*y) - sum(x) * sum(y)"),
        ("", f"= {n} * {xy} - {x} * {y} = {numerator}"),
        ("denominator", "sqrt((n * sum(x*x) - sum(x)^2) * (n * sum(y*y) - sum(y)^2))"),
        ("", f"= sqrt(({n} * {xx} - {x}^2)"),
        ("", f"     * ({n} * {yy} - {y}^2)) = {denominator}"),
        ("similarity", f"{numerator} / {denominator} = {compute_pearson(pair):.3f}"),
    ]
    heading = f"Pearson correlation over all n = {n} columns, zeros included"
    return f"{heading}\n{format_columns(rows, '<<')}"


def format_cosine_steps(pair: VectorPair, step: Step) -> str:
    """Return the calculation of the cosine of `pair`, which must be defined."""
    xy, xx, yy = (format_term(value, step) for value in (pair.sum_xy, pair.sum_xx, pair.sum_yy))
    rows = [
        ("dot product", f"sum(x*y) = {xy}"),
        ("squared lengths", f"sum(x*x) = {xx}, sum(y*y) = {yy}"),
        ("cosine", "sum(x*y) / sqrt(sum(x*x) * sum(y*y))"),
        ("", f"= {xy} / sqrt({xx} * {yy}) = {compute_cosine(pair):.3f}"),
    ]
    return f"Cosine similarity\n{format_columns(rows, '<<')}"


def format_euclidean_steps(matrix: CooccurrenceMatrix, pair: VectorPair, step: Step) -> str:
    """Return the terms of sum((x-y)^2) for `pair`, and the calculation of its distance."""
    differences = "The vectors are equal in every column."
    if contexts := find_differing_contexts(matrix, pair.x, pair.y):
        squares = [(x - y) ** 2 for _, x, y in contexts]
        terms = format_context_terms(contexts, squares, "(x-y)^2", step)
        differences = f"Contexts that differ, largest difference first\n{terms}"
    squared_distance = format_term(compute_squared_distance(pair), step)
    distance = format_metric_value(compute_euclidean(pair), "euclidean")
    calculation = f"sqrt(sum((x-y)^2)) = sqrt({squared_distance}) = {distance}"
    return f"{differences}\n\nEuclidean distance\n  {calculation}"


def explain_undefined_metric(comparison: WordComparison, step: Step, metric: str) -> str:
    """Return which word's vector after `step` makes `metric` undefined, and why."""
    pair = comparison.vector_pairs[step]
    first, second = comparison.words
    if not (pair.sum_x and pair.sum_y):
        word = second if pair.sum_x else first
        cause = "is all zeros"
        if step != 1:
            cause += " (none of its counts exceeds the expected count)"
    else:
        word = second if compute_scaled_variance(pair.n, pair.sum_x, pair.sum_xx) else first
        cause = "has the same value in every column"
    return (
        f"The {METRIC_NAMES[metric]} is undefined: the vector of {word!r} {cause}, "
        "so the denominator is 0."
    )


def format_metric_steps(
    matrix: CooccurrenceMatrix, comparison: WordComparison, step: Step, metric: str, width: int
) -> str:
    """Return the step-by-step calculation of `metric` on the vectors after `step`."""
    pair = comparison.vector_pairs[step]
    if metric == "euclidean":
        return format_euclidean_steps(matrix, pair, step)
    if comparison.measure(step, metric) is None:
        return wrap_paragraph(explain_undefined_metric(comparison, step, metric), width)
    format_steps = format_cosine_steps if metric == "cosine" else format_pearson_steps
    shared_contexts = format_shared_contexts(matrix, comparison, step, width)
    return f"{shared_contexts}\n\n{format_steps(pair, step)}"


def format_metric_table(comparison: WordComparison) -> str:
    """Return a table of every metric under every weighting."""
    rows = [["", *METRIC_NAMES.values()]]
    for step, weighting in WEIGHTING_NAMES.items():
        cells = [format_metric_value(comparison.measure(step, name), name) for name in METRIC_NAMES]
        rows.append([weighting, *cells])
    return format_columns(rows, "<>>>")


def format_similarity(
    matrix: CooccurrenceMatrix, comparison: WordComparison, step: Step, metric: str, width: int
) -> str:
    """Return the calculation of `metric` after `step`, then the table of all the alternatives."""
    first, second = comparison.words
    introduction = (
        f"{describe_matrix(matrix)} Vector x holds the {WEIGHTING_NAMES[step]} of {first!r}, "
        f"and y those of {second!r}."
    )
    explanation = (
        "Frequent context words dominate raw counts; COALS and PPMI (positive pointwise mutual "
        "information) keep only the contexts whose count exceeds the expected count. Similar "
        "words have a small distance, and a large correlation and cosine."
    )
    sections = [
        wrap_paragraph(introduction, width),
        format_metric_steps(matrix, comparison, step, metric, width),
        wrap_paragraph(explanation, width),
        format_metric_table(comparison),
    ]
    return "\n\n".join(sections)


def format_strongest_contexts(matrix: CooccurrenceMatrix, word: str, step: Step, width: int) -> str:
    """Return the columns in which the vector of `word` after `step` is largest, with the values."""
    entries = []
    for context in find_strongest_contexts(matrix, word, step):
        value = format_count(context.x) if step == 1 else format_value(context.x)
        entries.append(f"{context.word!r}{NON_BREAKING_SPACE}{value}")
    weighting = WEIGHTING_NAMES[step].removesuffix("s")
    summary = f"The strongest contexts of {word!r} by {weighting}: {', '.join(entries) or 'none'}."
    return wrap_paragraph(f"{describe_matrix(matrix)} {summary}", width)


def get_value_key(metric: str) -> str:
    """Return the column label and JSON key for a value of `metric`."""
    return "distance" if metric == "euclidean" else "similarity"


def describe_undefined_vector(metric: str) -> str:
    """Return the property of a vector for which `metric` is undefined."""
    return "all zeros" if metric == "cosine" else "the same in every column"


def format_neighbours(
    matrix: CooccurrenceMatrix,
    word: str,
    nearest: Sequence[Neighbour],
    step: Step,
    metric: str,
    width: int,
) -> str:
    """Return the strongest contexts of `word`, then its `nearest` neighbours or why it has none."""
    introduction = format_strongest_contexts(matrix, word, step, width)
    if not nearest:
        reason = f"its vector, or every other, is {describe_undefined_vector(metric)}"
        if all(candidate == word for candidate in matrix.neighbour_candidates):
            reason = "there is no other word to compare it with"
        explanation = wrap_paragraph(f"{word!r} has no neighbours: {reason}.", width)
        return f"{introduction}\n\n{explanation}"
    heading = f"Nearest to {word!r}"
    if matrix.corpus:
        heading += f" (frequency {matrix.corpus.frequencies[word]:,})"
    heading += f", by {METRIC_NAMES[metric]} of {WEIGHTING_NAMES[step]}"
    frequency_label = "frequency" if matrix.corpus else ""
    rows = [("word", get_value_key(metric), frequency_label, "strongest shared contexts")]
    for neighbour in nearest:
        value = format_metric_value(neighbour.similarity, metric)
        frequency = f"{neighbour.frequency:,}" if neighbour.frequency else ""
        contexts = "  ".join(neighbour.contexts) or "(none)"
        rows.append((neighbour.word, value, frequency, contexts))
    return f"{introduction}\n\n{wrap_paragraph(heading, width)}\n{format_columns(rows, '<>><')}"


def describe_used_pairs(matrix: CooccurrenceMatrix, evaluation: SimilarityEvaluation) -> str:
    """Return how many pairs `evaluation` used, and why it skipped the others."""
    pair_count = len(evaluation.pairs)
    known_count = len(evaluation.known_pairs)
    used_count = len(evaluation.used_pairs)
    text = f"Used {used_count:,} of {format_quantity(pair_count, 'pair')}."
    if unknown_count := pair_count - known_count:
        text += f" Skipped {unknown_count:,} with a word that is not in {matrix.row_source}."
    if undefined_count := known_count - used_count:
        cause = describe_undefined_vector(evaluation.metric)
        text += f" Skipped {undefined_count:,} with a vector that is {cause}."
    return text


def format_spearman(evaluation: SimilarityEvaluation) -> str:
    """Return the Spearman correlation with the ratings under each weighting."""
    undefined = "undefined, because one of the rankings is constant"
    rows = [
        (WEIGHTING_NAMES[step], undefined if rho is None else f"{rho:6.3f}")
        for step, rho in evaluation.spearman.items()
    ]
    metric_name = METRIC_NAMES[evaluation.metric]
    if evaluation.metric == "euclidean":
        metric_name = f"negated {metric_name}"
    heading = f"Spearman correlation with the ratings (metric: {metric_name})"
    return f"{heading}\n{format_columns(rows, '<<')}"


def format_rank_differences(evaluation: SimilarityEvaluation) -> str:
    """Return the pairs that COALS and the ratings rank most differently, or "" if they agree."""
    metric = evaluation.metric
    scores = evaluation.scores[3]
    human_ranks = compute_ranks([pair.rating for pair in evaluation.used_pairs])
    model_ranks = compute_ranks(scores)
    differences = {
        index: abs(human_rank - model_rank)
        for index, (human_rank, model_rank) in enumerate(zip(human_ranks, model_ranks, strict=True))
        if human_rank != model_rank
    }
    if not differences:
        return ""
    rows = [["pair", "rating", "rank", "COALS", "rank"]]
    for index in heapq.nlargest(MAX_PAIRS_SHOWN, differences, key=differences.__getitem__):
        pair = evaluation.used_pairs[index]
        value = -scores[index] if metric == "euclidean" else scores[index]
        human_cells = [f"{pair.rating:g}", f"{human_ranks[index]:g}"]
        model_cells = [format_metric_value(value, metric), f"{model_ranks[index]:g}"]
        rows.append([f"{pair.first}  {pair.second}", *human_cells, *model_cells])
    return f"Largest rank differences (rank 1 is the most similar)\n{format_columns(rows, '<>>>>')}"


def format_evaluation(
    matrix: CooccurrenceMatrix, evaluation: SimilarityEvaluation, width: int
) -> str:
    """Return the number of pairs used, the three correlations and the largest rank differences."""
    introduction = wrap_paragraph(
        f"{describe_matrix(matrix)} {describe_used_pairs(matrix, evaluation)}", width
    )
    sections = [introduction, format_spearman(evaluation), format_rank_differences(evaluation)]
    return "\n\n".join(filter(None, sections))


# ---- Formatting: JSON and CSV --------------------------------------------------------

STEP_KEYS: Mapping[Step, str] = frozendict({**WEIGHTINGS, 2: "correlations"})


def format_json(data: Mapping[str, object]) -> str:
    """Return `data` as JSON at full precision. A Fraction becomes a float."""
    return json.dumps(data, ensure_ascii=False, default=float)


def serialize_table(table: Table, steps: Iterable[Step]) -> dict[str, object]:
    """Return the words and marginals of `table` for JSON, with its values after each of `steps`."""
    data = {key: value for key, value in table._asdict().items() if key not in STEP_KEYS.values()}
    return data | {STEP_KEYS[step]: table.after(step) for step in steps}


def serialize_comparison(
    matrix: CooccurrenceMatrix, comparison: WordComparison, step: Step, metric: str
) -> dict[str, object]:
    """Return `comparison` for JSON. Only "step", "metric" and "value" depend on those arguments."""
    coals_pair = comparison.vector_pairs[3]
    shared_contexts = find_shared_contexts(matrix, coals_pair.x, coals_pair.y)
    return {
        "words": comparison.words,
        "similarity": comparison.measure(3, "pearson"),
        "count_similarity": comparison.measure(1, "pearson"),
        "count_cosine": comparison.measure(1, "cosine"),
        "ppmi_cosine": comparison.measure("ppmi", "cosine"),
        "contexts": [context.word for context in shared_contexts[:MAX_CONTEXTS_SHOWN]],
        "step": step,
        "metric": metric,
        "value": comparison.measure(step, metric),
        "measures": {
            key: {name: comparison.measure(weighting, name) for name in METRICS}
            for weighting, key in WEIGHTINGS.items()
        },
    }


def serialize_neighbours(
    matrix: CooccurrenceMatrix, word: str, nearest: Sequence[Neighbour], step: Step, metric: str
) -> dict[str, object]:
    """Return the strongest contexts of `word` and its `nearest` neighbours for JSON."""
    keys = "word", get_value_key(metric), "frequency", "contexts"
    return {
        "word": word,
        "contexts": [context.word for context in find_strongest_contexts(matrix, word, step)],
        "neighbours": [dict(zip(keys, neighbour, strict=True)) for neighbour in nearest],
        "step": step,
        "metric": metric,
    }


def serialize_evaluation(evaluation: SimilarityEvaluation) -> dict[str, object]:
    """Return `evaluation` for JSON."""
    return {
        "pairs": len(evaluation.pairs),
        "used": len(evaluation.used_pairs),
        "spearman": {WEIGHTINGS[step]: rho for step, rho in evaluation.spearman.items()},
        "metric": evaluation.metric,
    }


def format_csv(table: Table, step: Step) -> str:
    """Return `table` after `step` as CSV, with a byte-order mark so that Excel reads UTF-8."""
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["", *map(escape_formula, table.columns)])
    for word, row in zip(table.rows, table.after(step), strict=True):
        values = [value if isinstance(value, int) else float(value) for value in row]
        writer.writerow([escape_formula(word), *values])
    return "\ufeff" + output.getvalue().rstrip("\n")


# ---- Formatting: LaTeX ---------------------------------------------------------------

LATEX_ESCAPES = str.maketrans({
    **{char: "\\" + char for char in "%&_$#{}"},
    **{char: "{" + char + "}" for char in "[*"},  # the previous row's \\ would consume these
    **{char: char + "{}" for char in "-,"},  # prevents ligatures
    "'": r"\textquotesingle{}", "`": r"\textasciigrave{}",
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
})  # fmt: skip
MAX_LATEX_ROWS = 28  # more rows are illegible on a slide
MIN_LATEX_SCALE = 0.7  # a table that needs a smaller scale factor is split instead

# Lengths in points.
LATEX_LINE_WIDTH = 342  # of the article class
LATEX_TARGET_WIDTH = 270  # narrower tables are padded to this, which almost fits a two-column page
LATEX_DIGIT_WIDTH = 4.3
LATEX_LETTER_WIDTH = 4.6
# The padding on each side of a column. Adjacent integers need the most, or 1 10 resembles 110.
MIN_LATEX_PADDINGS: Mapping[Step, float] = frozendict({1: 6, 2: 2.2, 3: 4, "ppmi": 4})
MAX_LATEX_PADDING = 6

# One box for a title and its table, scaled down to the line width and to the height of a slide
# below its title. Beamer breaks frames by box height alone, so the table is raised by its depth.
# Without graphicx, \resizebox is defined to output its content unscaled.
LATEX_BOX = r"""\noindent{\providecommand{\resizebox}[2]{}%
\resizebox{!}{\ifdim\height>.76\textheight.76\textheight\else\height\fi}{%
\parbox[b]{\linewidth}{\raggedright\strut\textbf{$title}\par\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\raisebox{\depth}{%
\footnotesize\setlength{\tabcolsep}{${padding}pt}%
$table}}}}}\par\medskip"""


def format_latex_number(number: str) -> str:
    r"""Return `number` in math mode, with any exponent as a power of ten.

    >>> print(format_latex_number("7e-09"))
    $7\times10^{-9}$
    """
    mantissa, _, exponent = number.partition("e")
    return rf"${mantissa}\times10^{{{int(exponent)}}}$" if exponent else f"${number}$"


def format_tabular(table: FormattedTable, rows: range, columns: slice) -> str:
    """Return the `rows` and `columns` of `table` as a tabular environment."""
    header = [label.translate(LATEX_ESCAPES) for label in table.column_labels[columns]]
    lines = [
        rf"\begin{{tabular}}{{l|*{{{len(header)}}}{{r}}}}",
        " & ".join(["", *header]) + r" \\ \hline",
    ]
    for row_index in rows:
        label = table.row_labels[row_index].translate(LATEX_ESCAPES)
        cells = map(format_latex_number, table.cells[row_index][columns])
        rule = r"\hline " if table.is_sum_row(row_index) else ""
        lines.append(rule + " & ".join([label, *cells]) + r" \\")
    return "\n".join([*lines, r"\end{tabular}"])


def split_latex_rows(row_count: int) -> list[range]:
    """Return blocks of rows that each fit a slide. Even sizes keep the sums with other rows."""
    block_count = ceil(row_count / MAX_LATEX_ROWS)
    boundaries = [row_count * index // block_count for index in range(block_count + 1)]
    return [range(start, end) for start, end in pairwise(boundaries)]


def split_latex_columns(label_width: float, widths: Sequence[float]) -> list[slice]:
    """Return one block if the columns fit at MIN_LATEX_SCALE, or else blocks that fit unscaled."""
    if MIN_LATEX_SCALE * (label_width + sum(widths)) <= LATEX_LINE_WIDTH:
        return [slice(None)]
    merged_widths = [*widths[:-2], sum(widths[-2:])]  # keeps the sums with another column
    return split_columns(merged_widths, LATEX_LINE_WIDTH - label_width)


def choose_latex_padding(widths: Sequence[float], min_padding: float) -> float:
    """Return the padding on each side of a column: `min_padding`, or more for small `widths`."""
    extra_padding = (LATEX_TARGET_WIDTH - sum(widths)) / (2 * len(widths))
    return round(min(MAX_LATEX_PADDING, min_padding + max(0, extra_padding)), 1)


def format_latex(table: Table, step: Step) -> str:
    """Return `table` after `step` as one or more LaTeX tabulars that each fit a page or a slide."""
    formatted = FormattedTable(table, step)
    min_padding = MIN_LATEX_PADDINGS[step]
    widths = [
        2 * min_padding + LATEX_DIGIT_WIDTH * width for width in formatted.get_column_widths()
    ]
    label_width = 2 * min_padding + LATEX_LETTER_WIDTH * formatted.get_label_width()
    padding = choose_latex_padding([label_width, *widths], min_padding)
    column_blocks = split_latex_columns(label_width, widths)
    parts = list(product(column_blocks, split_latex_rows(len(formatted.row_labels))))
    boxes = []
    for part_number, (columns, rows) in enumerate(parts, 1):
        title = formatted.title
        if len(parts) > 1:
            title += f" (part {part_number} of {len(parts)})"
        tabular = format_tabular(formatted, rows, columns)
        box = string.Template(LATEX_BOX).substitute(title=title, padding=padding, table=tabular)
        boxes.append(box)
    comment = r"% Scaling to fit requires \usepackage{graphicx}"
    if not "".join(formatted.column_labels + formatted.row_labels).isascii():
        comment += r". pdfLaTeX requires \usepackage[T1]{fontenc}"
    return comment + "\n" + "\n\n".join(boxes)


# ---- Formatting: SVG -----------------------------------------------------------------

type Colour = tuple[int, int, int]  # red, green and blue, from 0 to 255

WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
GREY = (238, 238, 238)
RED = (178, 24, 43)  # red and blue are distinguishable with the common kinds of colour blindness
BLUE = (33, 102, 172)
MAX_SVG_WORDS = 200
SWATCH_COUNT = 21  # in the legend; odd, so that one swatch is in the middle

# Lengths in pixels.
MARGIN = 16
LABEL_GAP = 8
CELL_HEIGHT = 26
CELL_BASELINE = 17
MIN_CELL_WIDTH = 58
CHARACTER_WIDTH = 8
SWATCH_WIDTH = 10
SWATCH_HEIGHT = 12
LEGEND_WIDTH = SWATCH_COUNT * SWATCH_WIDTH


class SvgFragment(NamedTuple):
    """SVG elements, and the coordinates of their right and bottom edges."""

    elements: list[str]
    right: int
    bottom: int


def get_cell_colours(value: Number, max_magnitude: float) -> tuple[Colour, Colour]:
    """Return the background and text colours of `value`: red if positive, blue if negative."""
    intensity = fabs(value) / max_magnitude if max_magnitude else 0.0
    full_colour = RED if value > 0 else BLUE
    red, green, blue = (round(255 + (channel - 255) * intensity) for channel in full_colour)
    luminance = 0.3 * red + 0.59 * green + 0.11 * blue
    return (red, green, blue), WHITE if luminance < 115 else BLACK


def format_colour(colour: Colour) -> str:
    """Return `colour` as #rrggbb."""
    return "#" + bytes(colour).hex()


def draw_text(text: str, x: int, y: int, anchor: str, attributes: str = "") -> str:
    """Return a text element whose `anchor`, "start", "middle" or "end", is at (`x`, `y`)."""
    content = html.escape(text, quote=False)
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{attributes}>{content}</text>'


def draw_rectangle(x: int, y: int, width: int, height: int, colour: Colour) -> str:
    """Return a rectangle filled with `colour`, with a light border."""
    geometry = f'x="{x}" y="{y}" width="{width}" height="{height}"'
    return f'<rect {geometry} fill="{format_colour(colour)}" stroke="#ddd"/>'


def draw_legend(table: FormattedTable, minimum: float, x: int, y: int) -> Iterator[str]:
    """Yield the elements of a colour bar from `minimum` to the largest magnitude in `table`."""
    maximum = table.max_magnitude
    for index in range(SWATCH_COUNT):
        value = minimum + (maximum - minimum) * index / (SWATCH_COUNT - 1)
        colour, _ = get_cell_colours(value, maximum)
        yield draw_rectangle(x + SWATCH_WIDTH * index, y, SWATCH_WIDTH, SWATCH_HEIGHT, colour)
    baseline = y + SWATCH_HEIGHT + 16
    yield draw_text(table.format_number(minimum), x, baseline, "start")
    if minimum:
        yield draw_text("0", x + LEGEND_WIDTH // 2, baseline, "middle")
    yield draw_text(table.format_number(maximum), x + LEGEND_WIDTH, baseline, "end")


def draw_cell(text: str, colours: tuple[Colour, Colour], x: int, y: int, width: int) -> str:
    """Return a rectangle with centred `text`, in the background and text `colours`."""
    background, foreground = colours
    fill = f' fill="{format_colour(foreground)}"'
    label = draw_text(text, x + width // 2, y + CELL_BASELINE, "middle", fill)
    return draw_rectangle(x, y, width, CELL_HEIGHT, background) + label


def draw_column_label(label: str, x: int, y: int) -> str:
    """Return `label` rotated by 45 degrees. Punctuation is upright, or , would resemble '."""
    if is_word(label) or len(label) > 1:
        return draw_text(label, x, y, "start", f' transform="rotate(-45 {x} {y})"')
    return draw_text(label, x, y, "middle")


def draw_heat_map(table: Table, step: Step, top: int) -> SvgFragment:
    """Return the title, grid and legend of `table` after `step`, from the y coordinate `top`."""
    formatted = FormattedTable(table, step)
    longest_cell = max(map(len, chain.from_iterable(formatted.cells)))
    cell_width = max(MIN_CELL_WIDTH, CHARACTER_WIDTH * (longest_cell + 1))
    left = MARGIN + CHARACTER_WIDTH * formatted.get_label_width() + LABEL_GAP
    longest_label = max(map(get_display_width, formatted.column_labels))
    label_extent = round(0.71 * CHARACTER_WIDTH * longest_label)  # 0.71 is sin(45 degrees)
    column_xs = [left + cell_width * index for index in range(len(formatted.column_labels))]
    y = top + 44 + label_extent

    title_style = ' font-size="16" font-weight="bold"'
    elements = [draw_text(formatted.title, MARGIN, top + 16, "start", title_style)]
    for label, x in zip(formatted.column_labels, column_xs, strict=True):
        elements.append(draw_column_label(label, x + cell_width // 2, y - LABEL_GAP))
    rows = zip_longest(formatted.row_labels, formatted.cells, formatted.values)
    for label, cells, values in rows:
        elements.append(draw_text(label, left - LABEL_GAP, y + CELL_BASELINE, "end"))
        for x, text, value in zip_longest(column_xs, cells, values or ()):
            colours = GREY, BLACK  # for a marginal, which has a cell but no value
            if value is not None:
                colours = get_cell_colours(value, formatted.max_magnitude)
            elements.append(draw_cell(text, colours, x, y, cell_width))
        y += CELL_HEIGHT
    elements += draw_legend(formatted, -formatted.max_magnitude if step == 2 else 0, left, y + 14)

    last_label_overhang = max(0, label_extent - cell_width // 2)
    width = max(len(column_xs) * cell_width + last_label_overhang, LEGEND_WIDTH)
    return SvgFragment(elements, right=left + width + MARGIN, bottom=y + 42 + MARGIN)


def format_svg(table: Table, steps: Sequence[Step]) -> str:
    """Return an SVG document with a heat map of `table` for each of `steps`, on white."""
    elements = []
    width = 0
    height = MARGIN
    for step in steps:
        heat_map = draw_heat_map(table, step, top=height)
        elements += heat_map.elements
        width = max(width, heat_map.right)
        height = heat_map.bottom
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="13" '
        'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace">',
        f"<title>{'; '.join(STEP_TITLES[step] for step in steps)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
        *elements,
        "</svg>",
    ])  # fmt: skip


# ---- Command line: options -----------------------------------------------------------

DEFAULT_TABLE_WORDS = 20
MAX_TABLE_WORDS = 2_000
HELP_WIDTH = 79  # that of the module docstring; without a width, argparse imports shutil
OUTPUT_FORMATS = ("text", "json", "csv", "latex", "svg")
# For each option that selects a command, the options that do not apply to it.
INAPPLICABLE_OPTIONS = frozendict(
    cell=("words", "top", "metric"),
    similarity=("words", "top"),
    neighbours=("words",),
    evaluate=("step", "words", "top"),
)
CORPUS_OPTIONS = ("window", "flat", "lines", "columns", "stopwords")
OPTION_NAMES = frozendict({parameter: f"--{parameter.name.lower()}" for parameter in Parameter})
OPTION_START = r"--?[^\W\d]"  # matches --step and -h, but not -1
LATEX_TEXT_SUGGESTION = (
    r'in LaTeX, include the text with \verbatiminput (see "Slides and answer keys" in the README)'
)


class Options(NamedTuple):
    """The validated command line. Each field is named after its option and holds its default."""

    help: bool = False
    version: bool = False
    cell: Sequence[str] = ()
    similarity: Sequence[str] = ()
    neighbours: str | None = None
    evaluate: str | None = None
    step: Step | None = None  # the default depends on the command
    metric: str = "pearson"
    top: int | None = None  # the default depends on the command
    words: Sequence[str] = ()
    format: str = "text"
    corpus: Sequence[str] = ()
    text: str | None = None
    counts: str | None = None
    encoding: str = "utf-8"
    window: int = DEFAULT_WINDOW
    flat: bool = False
    lines: bool = False
    columns: int = DEFAULT_COLUMN_COUNT
    stopwords: str | None = None


class RaisingArgumentParser(argparse.ArgumentParser):
    """An argument parser that raises InputError, instead of printing the usage and exiting."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


class StoreOnceAction(argparse.Action):
    """An action that stores an option's value, and rejects a repetition with another value."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: Any = None) -> None:
        if vars(namespace)[self.dest] not in (None, value):
            parser.error(f"{option} is given twice, with different values")
        setattr(namespace, self.dest, value)


def parse_positive_integer(text: str) -> int:
    """Return `text` as an integer. Raise ArgumentTypeError unless it is at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def parse_step(text: str) -> Step:
    """Return `text` as a step number or a lower-case step name."""
    return int(text) if text.isdecimal() else text.lower()


def add_command_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that select the command and its output to `parser`."""
    group = parser.add_argument_group("output (default: the tables of steps 1, 2 and 3)")
    commands = group.add_mutually_exclusive_group()
    commands.add_argument(
        "--cell",
        nargs=2,
        metavar=("A", "B"),
        help="calculate the cell in row A and column B step by step",
    )
    commands.add_argument(
        "--similarity",
        nargs=2,
        metavar=("A", "B"),
        help="calculate the similarity of words A and B step by step",
    )
    commands.add_argument(
        "--neighbours", "--neighbors", metavar="WORD", help="list the nearest neighbours of WORD"
    )
    commands.add_argument(
        "--evaluate",
        metavar="FILE",
        help="report the Spearman correlation with the human ratings of word pairs in FILE",
    )
    group.add_argument(
        "--step",
        type=parse_step,
        choices=list(STEP_TITLES),
        help="show one table: counts (1), correlations (2), COALS values (3) or PPMI "
        "(default: 1 to 3); or select the vectors for --similarity and --neighbours (default: 3)",
    )
    group.add_argument(
        "--metric",
        type=str.lower,
        choices=list(METRICS),
        help="compare vectors by Pearson correlation, cosine similarity or Euclidean distance, in "
        "--similarity, --neighbours and --evaluate (default: pearson)",
    )
    selection = group.add_mutually_exclusive_group()
    selection.add_argument(
        "--top",
        type=parse_positive_integer,
        metavar="N",
        help=f"show the N most frequent words in a table (default: {DEFAULT_TABLE_WORDS}), or N "
        f"neighbours (default: {DEFAULT_NEIGHBOUR_COUNT})",
    )
    selection.add_argument(
        "--words",
        nargs="+",
        action="extend",
        metavar="W",
        help="show these words in a table, in this order (default: the --top words)",
    )
    group.add_argument(
        "--format",
        choices=OUTPUT_FORMATS,
        help="set the output format; csv, latex and svg are for tables (default: text)",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that select the input and define the counts to `parser`."""
    group = parser.add_argument_group("input and counting (default: the woodchuck text)")
    sources = group.add_mutually_exclusive_group()
    sources.add_argument(
        "--corpus",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="count the text in these files, directories or patterns, or - for standard input",
    )
    sources.add_argument("--text", help="count this text")
    sources.add_argument(
        "--counts", metavar="FILE", help="read a matrix of co-occurrence counts instead of a text"
    )
    group.add_argument(
        "--encoding", metavar="NAME", help="decode input files with this encoding (default: utf-8)"
    )
    group.add_argument(
        "--window",
        type=parse_positive_integer,
        metavar="N",
        help=f"count context words up to N tokens away on each side (default: {DEFAULT_WINDOW})",
    )
    group.add_argument(
        "--flat",
        action="store_true",
        help="give every context word the weight 1 (default: window + 1 - distance)",
    )
    group.add_argument(
        "--lines",
        action="store_true",
        help="end each window at a line break (default: only at the end of a file)",
    )
    group.add_argument(
        "--columns",
        type=parse_positive_integer,
        metavar="N",
        help=f"use the N most frequent words as context words (default: {DEFAULT_COLUMN_COUNT:,})",
    )
    group.add_argument(
        "--stopwords",
        metavar="FILE",
        help="exclude the words in FILE from the context words (default: none)",
    )


def build_parser() -> RaisingArgumentParser:
    """Return the argument parser. Its description and examples come from the module docstring."""
    description, _, examples = (__doc__ or "").partition("examples:")
    parser = RaisingArgumentParser(
        usage="%(prog)s [options]",
        description=description,
        epilog="examples:" + examples.partition("sections of")[0],
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=HELP_WIDTH),
        allow_abbrev=False,
        add_help=False,  # argparse's own --help would ignore a write error
        suggest_on_error=False,  # every error about a choice already lists the valid ones
    )
    parser.register("action", None, StoreOnceAction)
    parser.add_argument("-h", "--help", action="store_true", help="show this help and exit")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    add_command_options(parser)
    add_model_options(parser)
    return parser


def explain_extra_arguments(extra: Sequence[str], namespace: argparse.Namespace) -> str:
    """Return the error message for the `extra` arguments that no option in `namespace` took."""
    if namespace.text and not extra[0].startswith("-"):
        return f'put the text in quotes: --text "{" ".join([namespace.text, *extra])}"'
    options = [argument.partition("=")[0] for argument in extra if re.match(OPTION_START, argument)]
    if not options:
        return f"unrecognized arguments: {' '.join(extra)} (see --help)"
    matches = get_close_matches(options[0].lstrip("-").lower(), vars(namespace), n=1)
    suggestion = f"did you mean --{matches[0]}?" if matches else "see --help"
    return f"unrecognized option {options[0]} ({suggestion})"


def validate_command_options(command: str, options: Options, specified: Collection[str]) -> None:
    """Raise InputError if one of the `specified` option names does not apply to `command`."""
    if command == "cell" and options.step:
        raise InputError("--cell already shows all three steps and the PMI; remove --step")
    for name in INAPPLICABLE_OPTIONS[command]:
        if name in specified:
            raise InputError(f"--{name} does not apply to --{command}; remove it")
    if options.format not in ("text", "json"):
        message = f"--format {options.format} does not apply to --{command}; use text or json"
        if options.format == "latex":
            message += f"; {LATEX_TEXT_SUGGESTION}"
        raise InputError(message)
    if options.step == 2:
        raise InputError(f"--{command} compares the vectors of --step 1, 3 or ppmi, not 2")


def validate_table_options(options: Options, specified: Collection[str]) -> None:
    """Raise InputError if `options` do not apply to tables, or request too many words."""
    if "metric" in specified:
        raise InputError("--metric requires --similarity, --neighbours or --evaluate")
    if options.format == "csv" and not options.step:
        raise InputError("--format csv holds one table; select it with --step")
    word_count = options.top or len(options.words)
    if word_count > MAX_TABLE_WORDS:
        raise InputError(f"the limit is {MAX_TABLE_WORDS:,} words in a table, not {word_count:,}")
    if word_count > MAX_SVG_WORDS and options.format == "svg":
        raise InputError(f"the limit is {MAX_SVG_WORDS} words in an SVG table, not {word_count:,}")


def validate_options(options: Options, specified: Collection[str]) -> None:
    """Raise InputError if the `specified` option names conflict, or `options` exceed a limit."""
    if command := next((name for name in INAPPLICABLE_OPTIONS if name in specified), None):
        validate_command_options(command, options, specified)
    else:
        validate_table_options(options, specified)
    for name in CORPUS_OPTIONS:
        if name in specified and "counts" in specified:
            raise InputError(f"--{name} requires a text; remove it or --counts")
    files = [*options.corpus, options.stopwords, options.counts, options.evaluate]
    if "encoding" in specified and not any(files):
        raise InputError("--encoding requires an input file; remove it, or add --corpus")
    if files.count("-") > 1:
        raise InputError(
            "standard input (-) can be read only once; name a file for the other input"
        )
    validate_window(options.window)  # before the corpus is read


def parse_options(argv: Sequence[str]) -> Options:
    """Return the options in `argv`. Raise InputError if they are invalid."""
    namespace, extra = build_parser().parse_known_args(argv)
    if namespace.help or namespace.version:
        return Options(help=namespace.help, version=namespace.version)
    if extra:
        raise InputError(explain_extra_arguments(extra, namespace))
    specified = {
        name: value for name, value in vars(namespace).items() if value not in (None, False)
    }
    options = Options(**specified)
    validate_options(options, specified)
    return options


# ---- Command line: standard streams --------------------------------------------------

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130  # 128 + SIGINT
EXIT_CLOSED_PIPE = 141  # 128 + SIGPIPE
DEFAULT_TERMINAL_WIDTH = 80
REDIRECTED_OUTPUT_WIDTH = 160
PROGRESS_DELAY = 0.5  # seconds before the first update
PROGRESS_INTERVAL = 0.1  # seconds between updates


def is_terminal(stream: TextIO) -> bool:
    """Return whether `stream` is a terminal that can redraw a line. IDLE's isatty() misreports."""
    is_tty = isinstance(stream, io.TextIOWrapper) and stream.isatty()
    return is_tty and os.getenv("TERM") != "dumb"


def enable_ansi_escapes() -> bool:
    """Enable ANSI escape sequences in a Windows console, and return whether they are supported."""
    if sys.platform != "win32":
        return True
    std_output_handle = -11
    enable_virtual_terminal_processing = 4
    kernel32 = ctypes.windll.kernel32
    handle = kernel32.GetStdHandle(std_output_handle)
    mode = ctypes.c_ulong()
    if not kernel32.GetConsoleMode(handle, ctypes.byref(mode)):
        return False
    return bool(kernel32.SetConsoleMode(handle, mode.value | enable_virtual_terminal_processing))


def should_use_colour() -> bool:
    """Return whether to colour standard output. NO_COLOR takes precedence over FORCE_COLOR."""
    if os.getenv("NO_COLOR"):
        return False
    supports_ansi = is_terminal(sys.stdout) and enable_ansi_escapes()
    return supports_ansi or bool(os.getenv("FORCE_COLOR"))


def get_output_width() -> int:
    """Return the width of standard output: $COLUMNS, the terminal's width, or a default.

    shutil.get_terminal_size does the same, but importing shutil adds 4% to the start-up time.
    """
    columns = os.getenv("COLUMNS", "")
    if columns.isdecimal() and int(columns) > 0:
        return int(columns)
    if not sys.stdout.isatty():
        return REDIRECTED_OUTPUT_WIDTH
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or DEFAULT_TERMINAL_WIDTH
    except OSError:  # IDLE has no file descriptor
        return DEFAULT_TERMINAL_WIDTH


def drop_pending_output(stream: TextIO) -> None:
    """Redirect `stream` to the null device, so that flushing it at exit cannot fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_stderr(text: str) -> None:
    """Write `text` to standard error, unless that is closed or full."""
    if sys.stderr is None:
        return
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except OSError:
        drop_pending_output(sys.stderr)


class ConsoleReporter(Reporter):
    """A reporter that writes diagnostics to standard error, and progress if that is a terminal."""

    def __init__(self) -> None:
        self.next_update_time = time.monotonic() + PROGRESS_DELAY
        self.progress_line = ""

    def warn(self, message: Message) -> None:
        self.write_diagnostic("warning", message)

    def warn_or_raise(self, message: Message) -> None:
        self.warn(message)

    def report_progress(self, task: str, fraction_complete: float) -> None:
        if time.monotonic() < self.next_update_time:
            return
        self.next_update_time = time.monotonic() + PROGRESS_INTERVAL
        if is_terminal(sys.stderr):
            self.progress_line = f"{task:8} {fraction_complete:4.0%}"
            write_stderr("\r" + self.progress_line)

    def clear_progress(self) -> None:
        """Erase the progress line, including the ^C that a terminal echoes after Ctrl-C."""
        if self.progress_line:
            write_stderr("\r" + " " * len(self.progress_line + "^C") + "\r")
            self.progress_line = ""

    def write_diagnostic(self, severity: str, message: Message) -> None:
        """Write `message` on one line, with options instead of Python parameters."""
        self.clear_progress()
        text = escape_control_characters(format_message(message, OPTION_NAMES))
        write_stderr(f"coals: {severity}: {text}\n")


def write_result(result: str, reporter: ConsoleReporter, *, is_text: bool) -> int:
    """Write `result` to standard output, and return the exit status.

    The encoding is UTF-8, except that text for a terminal has the terminal's encoding.
    """
    reporter.clear_progress()
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            encoding = None if is_text and sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        print(result, flush=True)
    except OSError as error:
        drop_pending_output(sys.stdout)
        if error.errno == errno.EPIPE or (error.errno == errno.EINVAL and sys.platform == "win32"):
            return EXIT_CLOSED_PIPE
        reporter.write_diagnostic("error", f"cannot write to standard output: {error.strerror}")
        return EXIT_ERROR
    return 0


# ---- Command line: loading the input -------------------------------------------------


def read_single_file(path: str, encoding: str) -> str:
    """Return the text at `path`. Raise InputError if that is a directory or several files."""
    if not os.path.isdir(path):
        texts = read_texts(path, encoding)
        if len(texts) == 1:
            return texts[0]
    raise InputError(f"{path}: expected one file, not a directory or several files")


def is_blank(text: str) -> bool:
    """Return whether `text` has only white space and byte-order marks."""
    return not re.search(r"[^\s\ufeff]", text)


def read_stopwords(path: str, encoding: str, reporter: Reporter) -> set[str]:
    """Return the stop words in the file or directory `path`. Raise InputError if it is blank."""
    text = "\n".join(read_texts(path, encoding))
    if is_blank(text):
        raise InputError(f"{get_display_name(path)}: the file has no words")
    return parse_stopwords(text, reporter)


def read_corpus(files: Sequence[str], encoding: str, reporter: Reporter) -> list[str]:
    """Return the texts of `files`. Warn about blank ones, or raise InputError if all are blank."""
    texts = read_texts(files, encoding)
    blank_files = [
        get_display_name(file) for file, text in zip(files, texts, strict=True) if is_blank(text)
    ]
    if len(blank_files) == len(files):
        raise InputError(f"{blank_files[0]}: the file has no words")
    for file in blank_files:
        reporter.warn(f"{file}: the file has no words")
    return texts


def load_matrix(options: Options, reporter: Reporter) -> tuple[CooccurrenceMatrix, list[str]]:
    """Return the matrix that `options` describe, and the files of its corpus."""
    if options.counts is not None:
        text = read_single_file(options.counts, options.encoding)
        return parse_counts(text, get_display_name(options.counts), reporter), []
    files = list(list_files(options.corpus, reporter))
    stopwords = set()
    if options.stopwords is not None:
        stopwords = read_stopwords(options.stopwords, options.encoding, reporter)
    if files:
        texts = read_corpus(files, options.encoding, reporter)
    else:
        texts = [WOODCHUCK if options.text is None else options.text]
    if options.text and os.path.exists(options.text):
        reporter.warn(f"--text counts the name {options.text!r}; use --corpus to read that path")
    model = Model(
        texts, options.window, options.columns, stopwords, reporter,
        flat=options.flat, lines=options.lines,
    )  # fmt: skip
    return model, files


# ---- Command line: commands ----------------------------------------------------------


def run_cell(options: Options, reporter: Reporter) -> str:
    """Return the output of --cell."""
    matrix, files = load_matrix(options, reporter)
    word = matrix.resolve_row_word(options.cell[0])
    context = matrix.resolve_column_word(options.cell[1])
    match options.format:
        case "json":
            cell = matrix.cell(word, context)
            return format_json({"row": word, "column": context, **cell._asdict()})
        case _:
            return format_cell(matrix, word, context, files, get_output_width())


def run_similarity(options: Options, reporter: Reporter) -> str:
    """Return the output of --similarity."""
    matrix, _ = load_matrix(options, reporter)
    first, second = options.similarity
    comparison = compare_words(matrix, first, second)
    step = options.step or 3
    match options.format:
        case "json":
            return format_json(serialize_comparison(matrix, comparison, step, options.metric))
        case _:
            return format_similarity(matrix, comparison, step, options.metric, get_output_width())


def run_neighbours(query: str, options: Options, reporter: Reporter) -> str:
    """Return the output of --neighbours for the word `query`."""
    matrix, _ = load_matrix(options, reporter)
    word = matrix.resolve_row_word(query)
    step = options.step or 3
    metric = options.metric
    nearest = neighbours(matrix, word, options.top or DEFAULT_NEIGHBOUR_COUNT, step, metric=metric)
    match options.format:
        case "json":
            return format_json(serialize_neighbours(matrix, word, nearest, step, metric))
        case _:
            return format_neighbours(matrix, word, nearest, step, metric, get_output_width())


def run_evaluation(path: str, options: Options, reporter: Reporter) -> str:
    """Return the output of --evaluate for the ratings in the file `path`."""
    # The ratings are read first, so that an error in them is reported before a long count.
    name = get_display_name(path)
    pairs = parse_ratings(read_single_file(path, options.encoding), name, reporter)
    matrix, _ = load_matrix(options, reporter)
    evaluation = evaluate_similarity(matrix, pairs, metric=options.metric)
    if not evaluation.known_pairs:
        first, second, _ = pairs[0]
        unknown_word = second if first in matrix.vocabulary else first
        example = explain_unknown_word(unknown_word, matrix.row_source, matrix.words)
        raise InputError(f"{name}: no pair has two known words; for example, {example}")
    match options.format:
        case "json":
            return format_json(serialize_evaluation(evaluation))
        case _:
            return format_evaluation(matrix, evaluation, get_output_width())


def resolve_requested_words(
    matrix: CooccurrenceMatrix, queries: Sequence[str], reporter: Reporter
) -> tuple[list[str], list[str]]:
    """Return the row words and the column words among `queries`, without duplicates.

    For a corpus, warn about each word without a column, or raise InputError if none has one.
    """
    words = dict.fromkeys(map(matrix.normalize_word, queries))
    columns = [word for word in words if word in matrix.column_indices]
    rows = [
        matrix.resolve_row_word(word)  # raises for a word that has neither a row nor a column
        for word in words
        if word in matrix.vocabulary or word not in matrix.column_indices
    ]
    if matrix.corpus:
        if not columns:
            reason = format_message(matrix.explain_missing_column(rows[0]), OPTION_NAMES)
            raise InputError(f"--words requires at least one context word; {reason}")
        for word in rows:
            if word not in matrix.column_indices:
                reporter.warn(matrix.explain_missing_column(word))
    return rows, columns


def select_table_words(
    matrix: CooccurrenceMatrix, options: Options, reporter: Reporter
) -> tuple[list[str], list[str]]:
    """Return the row words and the column words that --words or --top selects."""
    word_count = options.top or DEFAULT_TABLE_WORDS
    rows = matrix.words[:word_count]
    columns = matrix.columns[:word_count]
    if options.words:
        requested_rows, requested_columns = resolve_requested_words(matrix, options.words, reporter)
        return requested_rows or rows, requested_columns or columns
    if matrix.corpus:
        return sort_alphabetically(rows), sort_alphabetically(columns)
    return rows, columns


def is_self_contained(table: Table) -> bool:
    """Return whether `table` would have the same correlations if it were the whole matrix."""
    column_sums = [sum(column) for column in zip(*table.counts, strict=True)]
    total = sum(column_sums)
    for counts, correlations in zip(table.counts, table.correlations, strict=True):
        row_sum = sum(counts)
        for count, column_sum, r in zip(counts, column_sums, correlations, strict=True):
            if not isclose(compute_correlation(count, row_sum, column_sum, total), r):
                return False
    return True


def describe_selection(matrix: CooccurrenceMatrix, table: Table, options: Options) -> str:
    """Return which part of `matrix` is in `table`, or "" if all of it is."""
    if len(table.rows) == len(matrix.words) and len(table.columns) == len(matrix.columns):
        return ""
    selected = f"{len(table.rows):,}"
    if not options.words:
        selected = f"the {selected} most frequent" if matrix.corpus else f"the first {selected}"
    all_rows = format_quantity(len(matrix.words), "word" if matrix.corpus else "row")
    description = f"{selected} of {all_rows}"
    if table.columns != table.rows:
        all_columns = format_quantity(len(matrix.columns), "column")
        description += f" and {len(table.columns):,} of {all_columns}"
    return f"{description}; the values come from the whole {'text' if matrix.corpus else 'table'}"


def format_text_tables(
    matrix: CooccurrenceMatrix, table: Table, steps: Sequence[Step], selection: str
) -> str:
    """Return `table` after each of `steps` for standard output, below a description of `matrix`."""
    width = get_output_width()
    use_colour = should_use_colour()
    introduction = describe_matrix(matrix)
    if selection:
        introduction += f" Showing {selection}."
    sections = [wrap_paragraph(introduction, width), format_short_text(matrix.corpus, width)]
    for step in steps:
        sections.append(format_step(table, step, matrix.corpus, width, use_colour=use_colour))
    return "\n\n".join(filter(None, sections))


def run_tables(options: Options, reporter: Reporter) -> str:
    """Return the output of the default command: the table of --step, or those of steps 1 to 3."""
    matrix, _ = load_matrix(options, reporter)
    rows, columns = select_table_words(matrix, options, reporter)
    table = matrix.table(rows, columns)
    steps = [options.step] if options.step else COALS_STEPS
    selection = describe_selection(matrix, table, options)
    if selection and options.format != "text":  # text output includes this
        warning = f"showing {selection}"
        if options.format == "csv" and options.step == 1 and not is_self_contained(table):
            warning += (
                "; --counts will give other values for this submatrix, whose sums are smaller"
            )
        reporter.warn(warning)
    match options.format:
        case "json":
            return format_json(serialize_table(table, steps))
        case "csv":
            return format_csv(table, steps[0])
        case "latex":
            return "\n\n".join(format_latex(table, step) for step in steps)
        case "svg":
            return format_svg(table, steps)
        case _:
            return format_text_tables(matrix, table, steps, selection)


def run_command(options: Options, reporter: Reporter) -> str:
    """Return the output of the command that `options` select."""
    if options.help:
        return build_parser().format_help().rstrip()
    if options.version:
        return f"coals {__version__}"
    if options.cell:
        return run_cell(options, reporter)
    if options.similarity:
        return run_similarity(options, reporter)
    if options.neighbours is not None:
        return run_neighbours(options.neighbours, options, reporter)
    if options.evaluate is not None:
        return run_evaluation(options.evaluate, options, reporter)
    return run_tables(options, reporter)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: sys.argv), and return the exit status."""
    reporter = ConsoleReporter()
    message: Message
    try:
        options = parse_options(sys.argv[1:] if argv is None else argv)
        if sys.stdout is None:
            raise InputError("cannot write to standard output: it is closed")
        result = run_command(options, reporter)
        return write_result(result, reporter, is_text=options.format == "text")
    except KeyboardInterrupt:
        reporter.clear_progress()
        return EXIT_INTERRUPTED
    except ParameterError as error:
        message = error.message
    except InputError as error:
        message = str(error)
    except OSError as error:  # from listing a directory
        message = f"{error.filename}: {error.strerror}"
    except UnicodeEncodeError:
        message = "an argument is not valid text in this terminal's encoding"
    except MemoryError:
        message = "out of memory; use a smaller input"
    reporter.write_diagnostic("error", message)
    return EXIT_ERROR


if __name__ == "__main__":
    gc.freeze()  # the garbage collector then skips the objects of start-up, also at exit
    sys.exit(main())
