"""The benchmark's peer implementations, written with SciPy, NLTK and PyPI's pcfg.

    python3 tests/peers.py COMMAND [ARGUMENT...] PATH...

benchmark.py runs this file in a separate process, where `import pcfg` finds PyPI's package.
The imports are lazy, so each command loads only the libraries that it uses. It prints JSON.
"""

import json
import random
import re
import sys
import time
from collections import defaultdict
from pathlib import Path

lazy import numpy as np
lazy from nltk import Nonterminal, Tree, ViterbiParser, induce_pcfg
lazy from scipy import sparse

lazy from pcfg import PCFG

TOKEN = re.compile(r"[^\W_]+(?:'[^\W_]+)*|\S")


def read_text(path):
    return Path(path).read_text(encoding="utf-8-sig")


# ---- COALS with SciPy ----------------------------------------------------------------


def count_cooccurrences(paths, window=4, column_count=14_000):
    """Return the words in descending order of frequency, and their sparse count matrix."""
    token_ids = defaultdict()
    token_ids.default_factory = token_ids.__len__
    texts = [
        np.fromiter(map(token_ids.__getitem__, TOKEN.findall(read_text(path).lower())), np.int32)
        for path in paths
    ]
    words = list(token_ids)
    shape = len(words), len(words)
    order = np.lexsort((np.array(words), -np.bincount(np.concatenate(texts))))
    ranks = np.argsort(order).astype(np.int32)
    texts = [ranks[text] for text in texts]
    counts = sparse.csr_array(shape)
    for distance in range(1, window + 1):
        left = np.concatenate([text[:-distance] for text in texts])
        right = np.concatenate([text[distance:] for text in texts])
        weights = np.full(len(left), window + 1.0 - distance)
        counts = counts + sparse.csr_array((weights, (left, right)), shape=shape)
    return [words[index] for index in order], (counts + counts.T)[:, :column_count]


def compute_marginals(counts):
    """Return the row sum and column sum for each stored entry of `counts`, and the total."""
    total = counts.sum()  # first, because it may reorder the stored entries
    row_sums = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    return row_sums, counts.sum(axis=0)[counts.indices], total


def replace_values(matrix, values):
    """Return a sparse matrix with the stored entries of `matrix` set to `values`."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def compute_coals(counts):
    row_sums, column_sums, total = compute_marginals(counts)
    denominators = np.sqrt(row_sums * (total - row_sums) * column_sums * (total - column_sums))
    correlations = (total * counts.data - row_sums * column_sums) / denominators
    return replace_values(counts, np.sqrt(np.maximum(correlations, 0)))


def compute_ppmi(counts):
    row_sums, column_sums, total = compute_marginals(counts)
    expected_counts = row_sums * column_sums / total
    return replace_values(counts, np.maximum(np.log2(counts.data / expected_counts), 0))


def compare_rows(vectors, query, metric):
    """Return `metric` between each sparse row of `vectors` and the dense vector `query`."""
    products = vectors @ query
    squares = vectors.power(2).sum(axis=1)
    query_square = query @ query
    if metric == "euclidean":
        return np.sqrt(np.maximum(squares - 2 * products + query_square, 0))
    if metric == "pearson":  # the cosine of the centred vectors
        sums = vectors.sum(axis=1)
        products -= sums * query.mean()
        squares -= sums**2 / len(query)
        query_square -= query.sum() * query.mean()
    denominators = np.sqrt(squares * query_square)
    return products / np.where(denominators > 0, denominators, np.inf)


def compute_row_correlations(first, second):
    """Return Pearson's correlation of each row of `first` with the same row of `second`."""

    def compute_covariances(x, y):
        return x.shape[1] * x.multiply(y).sum(axis=1) - x.sum(axis=1) * y.sum(axis=1)

    variance_products = compute_covariances(first, first) * compute_covariances(second, second)
    return compute_covariances(first, second) / np.sqrt(variance_products)


def rank_values(values):
    """Return the rank of each of `values`. Tied values have their mean rank."""
    _, indices, tie_counts = np.unique(
        np.round(values, 12), return_inverse=True, return_counts=True
    )
    return (np.cumsum(tie_counts) - (tie_counts - 1) / 2)[indices]


def run_tables(*paths):
    _, counts = count_cooccurrences(paths)
    return {"coals": compute_coals(counts)[:20, :20].toarray().tolist()}


def run_cell(row_word, column_word, *paths):
    words, counts = count_cooccurrences(paths)
    return {"coals": compute_coals(counts)[words.index(row_word), words.index(column_word)]}


def run_similarity(first_word, second_word, *paths):
    words, counts = count_cooccurrences(paths)
    vectors = compute_coals(counts)
    first, second = (vectors[[words.index(word)]] for word in (first_word, second_word))
    return {"similarity": compare_rows(second, first.toarray()[0], "pearson")[0]}


def run_neighbours(word, metric, *paths):
    words, counts = count_cooccurrences(paths)
    vectors = compute_coals(counts)
    query_index = words.index(word)
    column_vectors = vectors[: vectors.shape[1]]
    scores = compare_rows(column_vectors, vectors[[query_index]].toarray()[0], metric)
    key, sign = ("distance", 1) if metric == "euclidean" else ("similarity", -1)
    nearest = [index for index in (sign * scores).argsort()[:11] if index != query_index][:10]
    return {"neighbours": [{"word": words[index], key: scores[index]} for index in nearest]}


def run_evaluation(ratings_path, *paths):
    words, counts = count_cooccurrences(paths)
    row_indices = {word: index for index, word in enumerate(words)}
    rated_pairs = [
        (row_indices[first], row_indices[second], float(rating))
        for first, second, rating in map(str.split, read_text(ratings_path).lower().splitlines())
        if first in row_indices and second in row_indices
    ]
    first_rows, second_rows, ratings = map(list, zip(*rated_pairs, strict=True))
    matrices = {"counts": counts, "coals": compute_coals(counts), "ppmi": compute_ppmi(counts)}
    correlations = {}
    for name, matrix in matrices.items():
        similarities = compute_row_correlations(matrix[first_rows], matrix[second_rows])
        correlations[name] = np.corrcoef(rank_values(similarities), rank_values(ratings))[0, 1]
    return {"spearman": correlations}


# ---- PCFGs with NLTK and PyPI's pcfg -------------------------------------------------


def estimate_grammar(paths, *, strip_tags=False):
    def prune_tree(tree):
        """Remove the traces from `tree`, and return whether it still has a word."""
        if strip_tags and not tree.label().startswith("-"):
            tree.set_label(re.split("[-=]", tree.label())[0])
        tree[:] = [child for child in tree if isinstance(child, str) or prune_tree(child)]
        return tree.label() != "-NONE-" and len(tree) > 0

    productions = []
    for path in paths:
        for tree in Tree.fromstring(f"(FILE {read_text(path)})"):
            tree.set_label(tree.label() or "ROOT")
            if prune_tree(tree):
                productions += tree.productions()
    return induce_pcfg(Nonterminal(productions[0].lhs().symbol()), productions)


def run_estimation(*paths):
    return {"rule_count": len(estimate_grammar(paths).productions())}


def run_sampling(sentence_count, *paths):
    estimated = estimate_grammar(paths)
    grammar = PCFG(estimated.start(), estimated.productions())
    random.seed(1)
    start_time = time.perf_counter()
    sentences = list(grammar.generate(int(sentence_count)))
    seconds = time.perf_counter() - start_time
    return {"words_per_second": sum(len(sentence.split()) for sentence in sentences) / seconds}


def run_parsing(sentences_json, *paths):
    parser = ViterbiParser(estimate_grammar(paths, strip_tags=True), max_time=None)
    results = []
    for sentence in json.loads(sentences_json):
        start_time = time.perf_counter()
        tree = next(parser.parse(sentence.split(" ")))
        results.append({"seconds": time.perf_counter() - start_time, "probability": tree.prob()})
    return results


COMMANDS = {
    "tables": run_tables,
    "cell": run_cell,
    "similarity": run_similarity,
    "neighbours": run_neighbours,
    "evaluate": run_evaluation,
    "estimate": run_estimation,
    "sample": run_sampling,
    "parse": run_parsing,
}

if __name__ == "__main__":
    print(json.dumps(COMMANDS[sys.argv[1]](*sys.argv[2:])))
