"""coals.py against a naive dense matrix, on seeded random texts."""

import random
import unittest

import coals
from tests.coals_reference import build_dense_model, compute_cosine, compute_pearson


def generate_models(model_count):
    """Yield pairs of a coals.Model with random parameters and its DenseModel."""
    rng = random.Random(1)
    for _ in range(model_count):
        token_lists = [rng.choices("aabbcdefg,.", k=rng.choice([0, 1, 3, 9, 30])) for _ in range(3)]
        token_lists[0] += "zy"
        window = rng.randint(1, 6)
        max_columns = rng.choice([1, 2, 4, 100])
        stopwords = rng.sample("abc,", rng.randint(0, 2))
        flat = rng.random() < 0.5
        lines = rng.random() < 0.5
        texts = list(map(" ".join, token_lists))
        if lines:  # the first two become lines of one text
            texts[:2] = [rng.choice(["\n", "\r\n", "\r", "\n\n"]).join(texts[:2])]
        model = coals.Model(texts, window, max_columns, stopwords, flat=flat, lines=lines)
        yield model, build_dense_model(token_lists, window, max_columns, stopwords, flat=flat)


class DenseMatrixTests(unittest.TestCase):
    def assert_all_close(self, actual_values, expected_values):
        for actual, expected in zip(actual_values, expected_values, strict=True):
            self.assertAlmostEqual(actual, expected, 9)

    def test_tables_and_cells_match_reference(self):
        for model, (rows, columns, counts, correlations, values) in generate_models(150):
            self.assertEqual(model.columns, columns)
            table = model.table(rows, columns)
            self.assertEqual(table.counts, list(counts.values()))
            self.assertEqual(table.total, sum(map(sum, counts.values())))
            for index, word in enumerate(rows):
                self.assert_all_close(table.correlations[index], correlations[word])
                self.assert_all_close(table.coals[index], values[word])
                self.assertAlmostEqual(model.cell(word, columns[-1]).coals, values[word][-1])
                weights = [
                    1 if model.flat else model.window + 1 - abs(first - second)
                    for first, second in model.corpus.iterate_cooccurrences(word, columns[0])
                ]
                self.assertEqual(sum(weights), counts[word][0])

    def test_similarities_and_neighbours_match_reference(self):
        for model, (rows, columns, counts, _, values) in generate_models(150):
            word = rows[0]
            scores = {other: compute_pearson(values[word], values[other]) for other in rows}
            for other in rows:
                measure = coals.compare_words(model, word, other).measure
                count_vectors = counts[word], counts[other]
                self.assertAlmostEqual(measure(3, "pearson"), scores[other], 9)
                self.assertAlmostEqual(measure(1, "pearson"), compute_pearson(*count_vectors), 9)
                self.assertAlmostEqual(measure(1, "cosine"), compute_cosine(*count_vectors), 9)
            candidates = [other for other in columns if other != word and scores[other] is not None]
            best_scores = sorted((scores[other] for other in candidates), reverse=True)[:3]
            nearest = coals.neighbours(model, word, 3)
            similarities = [neighbour.similarity for neighbour in nearest]
            self.assert_all_close(similarities, best_scores)
            self.assert_all_close(similarities, [scores[neighbour.word] for neighbour in nearest])
