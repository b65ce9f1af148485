"""coals.py: Pearson correlation, cosine and Euclidean distance, selected by --metric."""

import random
from fractions import Fraction
from itertools import combinations, product
from math import sqrt

import coals
from tests.coals_examples import SQUARE_COUNTS
from tests.coals_reference import (
    REFERENCE_METRICS,
    build_dense_model,
    compute_pearson,
    compute_ppmi,
    compute_ranks,
)
from tests.output_parsing import CalculationTestCase
from tests.support import CoalsTestCase

JSON_KEYS = {1: "counts", 3: "coals", "ppmi": "ppmi"}
STEPS_AND_METRICS = list(product(JSON_KEYS, REFERENCE_METRICS))
ZERO_ROW_COUNTS = ",x,y\np,3,4\nq,1,0\nzero,0,0"


def generate_cases(case_count):
    """Yield the arguments for a random text, its columns, and its reference vectors by step."""
    rng = random.Random(3)
    for _ in range(case_count):
        tokens = rng.choices("aaabbcdefg", k=rng.randint(12, 40))
        window = rng.randint(1, 4)
        column_count = rng.choice([2, 5, 9])
        flat = rng.random() < 0.5
        _, columns, counts, _, values = build_dense_model([tokens], window, column_count, flat=flat)
        arguments = ["--text", " ".join(tokens), "--window", window, "--columns", column_count]
        if flat:
            arguments.append("--flat")
        yield arguments, columns, {1: counts, 3: values, "ppmi": compute_ppmi(counts)}


def compute_reference_score(vectors, metric, first, second):
    """Return the reference value of `metric`, negated for a distance, or None if undefined."""
    value = REFERENCE_METRICS[metric](vectors[first], vectors[second])
    if value is None:
        return None
    return round(-value if metric == "euclidean" else value, 10)


class DenseReferenceTests(CoalsTestCase, CalculationTestCase):
    def test_similarity_json_matches_reference_for_each_step_and_metric(self):
        for arguments, _, vectors in generate_cases(12):
            first, second = list(vectors[1])[-2:]
            arguments += ["--similarity", first, second]
            default = self.get_json(*arguments)
            for step, metric in STEPS_AND_METRICS:
                expected = REFERENCE_METRICS[metric](vectors[step][first], vectors[step][second])
                result = self.get_json(*arguments, "--step", step, "--metric", metric)
                self.assertAlmostEqual(result["value"], expected, 9)
                self.assertEqual(result["measures"][JSON_KEYS[step]][metric], result["value"])
                selection = {"step": step, "metric": metric, "value": result["value"]}
                self.assertEqual(result, default | selection)

    def test_similarity_text_has_true_equations_and_reference_values(self):
        for arguments, _, vectors in generate_cases(12):
            first, second = list(vectors[1])[:2]
            for step, metric in STEPS_AND_METRICS:
                expected = REFERENCE_METRICS[metric](vectors[step][first], vectors[step][second])
                options = "--similarity", first, second, "--step", step, "--metric", metric
                text = self.get_text(*arguments, *options)
                if expected is None:
                    self.assertIn("is undefined: the vector of", text)
                else:
                    self.assertGreaterEqual(self.assert_equations_hold(text, decimals=3), 1)
                    self.assert_prints(text, "= # Frequent context words", expected)

    def test_neighbours_match_reference_ranking(self):
        for arguments, columns, vectors in generate_cases(12):
            word = list(vectors[1])[-1]
            for step, metric in STEPS_AND_METRICS:
                scores = {
                    other: compute_reference_score(vectors[step], metric, word, other)
                    for other in columns
                }
                candidates = [other for other in columns if scores[other] is not None]
                expected = sorted(set(candidates) - {word}, key=lambda w, s=scores: (-s[w], w))
                options = "--neighbours", word, "--step", step, "--metric", metric
                nearest = self.get_json(*arguments, *options)["neighbours"]
                self.assertEqual([neighbour["word"] for neighbour in nearest], expected)
                for neighbour in nearest:
                    is_distance = metric == "euclidean"
                    score = -neighbour["distance"] if is_distance else neighbour["similarity"]
                    self.assertAlmostEqual(score, scores[neighbour["word"]], 9)

    def test_evaluate_matches_reference_spearman(self):
        rng = random.Random(4)
        for (arguments, _, vectors), metric in product(generate_cases(12), REFERENCE_METRICS):
            ratings = {pair: rng.randint(0, 9) for pair in combinations(vectors[1], 2)}
            path = self.write_file("".join(f"{a} {b} {r}\n" for (a, b), r in ratings.items()))
            scores = {
                pair: {key: compute_reference_score(vectors[key], metric, *pair) for key in vectors}
                for pair in ratings
            }
            used = [pair for pair in ratings if None not in scores[pair].values()]
            result = self.get_json(*arguments, "--evaluate", path, "--metric", metric)
            self.assertEqual((result["used"], result["metric"]), (len(used), metric))
            human_ranks = compute_ranks([ratings[pair] for pair in used])
            for step, key in JSON_KEYS.items():
                model_ranks = compute_ranks([scores[pair][step] for pair in used])
                expected = compute_pearson(human_ranks, model_ranks) if used else None
                self.assertAlmostEqual(result["spearman"][key], expected, 9)


class EuclideanDistanceTests(CoalsTestCase):
    def get_distances(self, counts, word, step=1):
        options = "--neighbours", word, "--step", step, "--metric", "euclidean"
        nearest = self.get_json(*self.write_counts(counts), *options)["neighbours"]
        return [(neighbour["word"], neighbour["distance"]) for neighbour in nearest]

    def test_identical_vectors_have_distance_exactly_zero(self):
        counts = ",w,x,y,z\np,0.7,13,5,0\nq,0.7,13,5,0\nr,3,1,1,17"
        for step in JSON_KEYS:
            self.assertEqual(self.get_distances(counts, "p", step)[0], ("q", 0))
        options = "--similarity", "a", "a", "--metric", "euclidean"
        self.assertIn("equal in every column", self.get_text(*options))

    def test_proportional_counts_have_ppmi_distance_exactly_zero(self):
        for factor in range(2, 30):
            counts = f",x,y,z\np,7,3,1\nq,{7 * factor},{3 * factor},{factor}\nr,1,2,97"
            self.assertEqual(self.get_distances(counts, "p", "ppmi")[0], ("q", 0))

    def test_large_shared_count_does_not_cancel_small_differences(self):
        large = 10**15
        counts = f",x,y\np,{large},0\nfar,{large},3\nnear,{large},2"
        self.assertEqual(self.get_distances(counts, "p"), [("near", 2), ("far", 3)])

    def test_tiny_counts_are_ranked_by_distance(self):
        nearest = self.get_distances(",x\np,1e-20\nfar,9e-20\nnear,2e-20", "p")
        self.assertEqual([word for word, _ in nearest], ["near", "far"])

    def test_nearly_equal_float_vectors_keep_twelve_digits(self):
        rng = random.Random(5)
        for exponent in range(15):
            x = {column: rng.random() for column in range(20)}
            y = {column: value + rng.random() / 10**exponent for column, value in x.items()}
            expected = sqrt(sum((Fraction(x[column]) - Fraction(y[column])) ** 2 for column in x))
            distance = coals.compute_euclidean(coals.pair_vectors(x, y, 20))
            self.assertAlmostEqual(distance / expected, 1, 12)

    def test_zero_vector_has_distance_but_no_cosine(self):
        self.assertEqual(self.get_distances(ZERO_ROW_COUNTS, "zero"), [("q", 1), ("p", 5)])
        options = *self.write_counts(ZERO_ROW_COUNTS), "--neighbours", "zero", "--metric", "cosine"
        self.assertIn("its vector, or every other, is all zeros", self.get_text(*options))

    def test_neighbours_are_labelled_as_distances(self):
        options = "--neighbours", "a", "--metric", "euclidean"
        self.assertIn("Euclidean distance of COALS values word distance", self.get_text(*options))
        neighbour = self.get_json(*options)["neighbours"][0]
        self.assertEqual(list(neighbour), ["word", "distance", "frequency", "contexts"])

    def test_evaluate_negates_distances_and_prints_them_positive(self):
        # The distances of the counts are 1, sqrt(20) and 5, so they fall as the ratings rise.
        pairs = self.write_file("q zero 9\np q 5\np zero 1")
        options = *self.write_counts(ZERO_ROW_COUNTS), "--evaluate", pairs, "--metric", "euclidean"
        text = self.get_text(*options)
        self.assertIn("(metric: negated Euclidean distance) raw counts 1.000", text)
        # r(q, x) = (8 * 1 - 1 * 4) / sqrt(1 * 7 * 4 * 4), and r(p, y) is the same.
        self.assertIn(f"p q 5 2 {sqrt(2 * 4 / sqrt(112)):.3f} 3", text)


class MetricOptionTests(CoalsTestCase):
    def test_summary_table_ends_with_cosine_of_ppmi(self):
        # The COALS vectors are (sqrt(0.5), 0) and its mirror image; PPMI has log2(1.5) = 0.585.
        for step, metric in STEPS_AND_METRICS:
            options = "--similarity", "p", "q", "--step", step, "--metric", metric
            self.assertEndsWith(
                self.get_text(*self.write_counts(SQUARE_COUNTS), *options),
                "Euclidean distance Pearson correlation cosine similarity "
                "raw counts 2.828 -1.000 0.600 "
                "COALS values 1.000 -1.000 0.000 "
                "PPMI values 0.827 -1.000 0.000",
            )

    def test_overlap_of_counts_alone_is_not_called_no_shared_context(self):
        options = *self.write_counts(SQUARE_COUNTS), "--similarity", "p", "q"
        overlap = "although the raw counts share 2 contexts"
        self.assertIn(f"no context is shared after step 3, {overlap}", self.get_text(*options))
        self.assertIn(f"after PPMI weighting, {overlap}", self.get_text(*options, "--step", "ppmi"))
        disjoint = *self.write_counts(",x,y\np,1,0\nq,0,1"), "--similarity", "p", "q"
        self.assertIn("the words share no context", self.get_text(*disjoint))

    def test_constant_counts_have_cosine_but_no_pearson_correlation(self):
        counts = self.write_counts(",x,y\np,3,4\nq,2,2")
        for words in ("pq", "qp"):
            options = *counts, "--similarity", *words, "--step", 1
            self.assertIn("'q' has the same value in every column", self.get_text(*options))
            cosine = self.get_json(*options, "--metric", "cosine")["value"]
            self.assertAlmostEqual(cosine, 14 / sqrt(25 * 8))

    def test_nearly_constant_counts_have_pearson_correlation(self):
        counts = self.write_counts(",x,y\np,1000000001,1000000000\nq,1,2")
        self.assertEqual(self.get_json(*counts, "--similarity", "p", "q")["count_similarity"], -1)

    def test_only_word_has_no_neighbours(self):
        options = "--text", "go", "--neighbours", "go", "--metric", "euclidean"
        self.assertIn("no other word to compare", self.get_text(*options))

    def test_invalid_metric_usage_is_rejected(self):
        self.assert_fails(["--metric", "cosine"], "--metric requires --similarity")
        self.assert_fails(["--cell", "a", "a", "--metric", "cosine"], "--metric", "--cell")
        self.assert_fails(["--neighbours", "a", "--metric", "cos"], "'cos'", "cosine")
        self.assert_fails(["--similarity", "a", "if", "--step", 2], "--similarity", "1, 3 or ppmi")

    def test_python_functions_take_metric(self):
        # With window 1, p is (q: 1) and r is (q: 1, s: 1).
        model = coals.Model("p q r s", window=1)
        self.assertAlmostEqual(coals.similarity(model, "p", "r", 1, metric="cosine"), sqrt(0.5))
        [nearest] = coals.neighbours(model, "p", 1, 1, metric="euclidean")
        self.assertEqual((nearest.word, nearest.similarity), ("r", 1))
        with self.assertRaisesRegex(coals.InputError, "metric must be .* not 'dice'"):
            coals.similarity(model, "p", "r", metric="dice")
