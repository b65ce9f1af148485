"""Naive dense reference implementations, which give the expected values for coals.py."""

from collections import namedtuple
from math import dist, hypot, log2, sqrt
from statistics import fmean

# The three matrices are dictionaries from a row word to its list of values.
DenseModel = namedtuple("DenseModel", "rows columns counts correlations coals")


def compute_column_sums(counts):
    return [sum(column) for column in zip(*counts.values(), strict=True)]


def build_dense_model(texts, window, max_columns, stopwords=(), *, flat=False):
    """Return the DenseModel of `texts`, which are lists of tokens."""
    tokens = [token for text in texts for token in text]
    rows = sorted(set(tokens), key=lambda word: (-tokens.count(word), word))
    columns = [word for word in rows if word not in stopwords][:max_columns]
    counts = {word: [0] * len(columns) for word in rows}
    for text in texts:
        for position, word in enumerate(text):
            for context_position, context in enumerate(text):
                distance = abs(position - context_position)
                if 0 < distance <= window and context in columns:
                    counts[word][columns.index(context)] += 1 if flat else window + 1 - distance
    column_sums = compute_column_sums(counts)
    total = sum(column_sums)

    def compute_correlation(word, index):
        row_sum = sum(counts[word])
        column_sum = column_sums[index]
        numerator = total * counts[word][index] - row_sum * column_sum
        denominator = sqrt(row_sum * (total - row_sum) * column_sum * (total - column_sum))
        return numerator / denominator if denominator else 0

    indices = range(len(columns))
    correlations = {word: [compute_correlation(word, index) for index in indices] for word in rows}
    values = {word: [sqrt(max(r, 0)) for r in correlations[word]] for word in rows}
    return DenseModel(rows, columns, counts, correlations, values)


def compute_ppmi(counts):
    """Return the PPMI matrix of `counts`, in the same form."""
    column_sums = compute_column_sums(counts)
    total = sum(column_sums)
    return {
        word: [
            max(0, log2(count * total / sum(row) / column_sum)) if count else 0
            for count, column_sum in zip(row, column_sums, strict=True)
        ]
        for word, row in counts.items()
    }


def compute_dot_product(xs, ys):
    return sum(x * y for x, y in zip(xs, ys, strict=True))


def compute_pearson(xs, ys):
    xs = [x - fmean(xs) for x in xs]
    ys = [y - fmean(ys) for y in ys]
    denominator = hypot(*xs) * hypot(*ys)
    return compute_dot_product(xs, ys) / denominator if denominator > 1e-12 else None


def compute_cosine(xs, ys):
    denominator = hypot(*xs) * hypot(*ys)
    return compute_dot_product(xs, ys) / denominator if denominator else None


def compute_ranks(values):
    """Return the descending ranks of `values`, with the mean rank for ties."""
    return [
        sum(other > value for other in values) + (values.count(value) + 1) / 2 for value in values
    ]


REFERENCE_METRICS = {"pearson": compute_pearson, "cosine": compute_cosine, "euclidean": dist}
