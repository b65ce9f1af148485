"""coals.py: step-by-step output. Each equation must hold, with the reference's numbers."""

import math
import random
import re
from collections import Counter

import coals
from tests.coals_reference import build_dense_model, compute_pearson
from tests.output_parsing import CalculationTestCase, get_unwrapped_output
from tests.support import CoalsTestCase, run_script

WEIGHT_COLUMN = r"(?m)^ +(?:\d+ +\d+ +)?(\d+)  "  # in the co-occurrences that --cell lists


def generate_cases(case_count):
    """Yield a generator, arguments for a random text with 5 columns, its window and DenseModel."""
    rng = random.Random(2)
    for _ in range(case_count):
        tokens = rng.choices("aaabbcdefg", k=rng.randint(12, 40))
        window = rng.randint(1, 5)
        options = "--text", " ".join(tokens), "--window", window, "--columns", 5
        yield rng, options, window, build_dense_model([tokens], window, 5)


class ReferenceCalculationTests(CalculationTestCase):
    def test_cell_calculation_matches_reference(self):
        conclusion_counts = Counter()
        for rng, options, window, (rows, columns, counts, correlations, values) in generate_cases(
            120
        ):
            word = rng.choice(rows)
            index = rng.randrange(len(columns))
            r = correlations[word][index]
            if not r:
                continue
            count = counts[word][index]
            row_sum = sum(counts[word])
            column_sum = sum(row[index] for row in counts.values())
            total = sum(map(sum, counts.values()))
            expected_count = row_sum * column_sum / total
            text = get_unwrapped_output(coals, *options, "--cell", word, columns[index])
            numerator = total * count - row_sum * column_sum
            factors = row_sum, total - row_sum, column_sum, total - column_sum
            self.assertGreaterEqual(self.assert_equations_hold(text, decimals=3), 4)
            self.assert_prints(
                text, "row = # column sum col = # grand total T = #", row_sum, column_sum, total
            )
            self.assert_prints(
                text, "/ T = # * # / # = #", row_sum, column_sum, total, expected_count
            )
            self.assert_prints(
                text, "= # * # - # * # = #", total, count, row_sum, column_sum, numerator
            )
            self.assert_prints(text, "= sqrt(# * # * # * #) = #", *factors, numerator / r)
            self.assert_prints(text, "r = # / # = #", numerator, numerator / r, r)
            self.assert_prints(text, "expected count is # and", expected_count)
            if r > 0:
                self.assert_prints(text, "value sqrt(#) = #", r, values[word][index])
            if count:
                self.assert_prints(
                    text,
                    "log2(# / #) = #",
                    count,
                    expected_count,
                    math.log2(count / expected_count),
                )
                weights = re.findall(
                    WEIGHT_COLUMN,
                    run_script(coals, *options, "--cell", word, columns[index]).stdout,
                )
                self.assertEqual(sum(map(int, weights)), count)
            increment = 2 * window if word == columns[index] else window
            if r > 0:
                conclusion = "more often than expected"
            elif count:
                conclusion = "less often than expected"
            elif expected_count >= increment:
                conclusion = "negative association"
            else:
                conclusion = f"would add {increment},"
            self.assertIn(conclusion, text)
            conclusion_counts[conclusion.split()[0]] += 1
        self.assertEqual(len(conclusion_counts), 4)

    def test_similarity_calculation_matches_reference(self):
        for rng, options, _, (rows, columns, counts, _, values) in generate_cases(60):
            word, other_word = rng.sample(rows, 2)
            xs = values[word]
            ys = values[other_word]
            text = get_unwrapped_output(coals, *options, "--similarity", word, other_word)
            score = compute_pearson(xs, ys)
            count_score = compute_pearson(counts[word], counts[other_word])
            if score is None or count_score is None:
                continue
            self.assertGreaterEqual(self.assert_equations_hold(text, decimals=3), 3)
            self.assert_prints(text, "sum(x) = #, sum(x*x) = #", sum(xs), sum(x * x for x in xs))
            self.assert_prints(text, "sum(y) = #, sum(y*y) = #", sum(ys), sum(y * y for y in ys))
            self.assert_prints(
                text, "sum(x*y) = #", sum(x * y for x, y in zip(xs, ys, strict=True))
            )
            self.assert_prints(
                text, "raw counts # #", math.dist(counts[word], counts[other_word]), count_score
            )
            self.assert_prints(text, "COALS values # #", math.dist(xs, ys), score)
            shared = [(name, x, y) for name, x, y in zip(columns, xs, ys, strict=True) if x * y]
            shared.sort(key=lambda context: (-round(context[1] * context[2], 12), context[0]))
            pattern = "no context"
            if shared:
                pattern = "x*y " + " ".join(f"{name} # # #" for name, _, _ in shared)
            terms = [term for _, x, y in shared for term in (x, y, x * y)]
            self.assert_prints(text, pattern, *terms)

    def test_contexts_beyond_display_limit_are_summed(self):
        counts = ",".join(map(str, range(1, 13)))
        zeros = ",".join("0" * 12)
        table = f",{','.join('abcdefghijklm')}\np,{counts},0\nq,{counts},0\nr,{zeros},99"
        total = 2 * 78 + 99  # x = y, so each product equals r
        correlations = [
            (total * count - 78 * 2 * count) / math.sqrt(78 * 177 * 2 * count * (total - 2 * count))
            for count in (1, 2, 3, 4)
        ]
        text = get_unwrapped_output(coals, "--counts", "-", "--similarity", "p", "q", stdin=table)
        self.assert_prints(text, "(4 more) #", sum(correlations))

    def test_neighbour_values_match_reference(self):
        for _, options, _, (rows, columns, _, _, values) in generate_cases(20):
            text = get_unwrapped_output(coals, *options, "--neighbours", rows[0])
            for other in columns[1:]:
                score = compute_pearson(values[rows[0]], values[other])
                if score is not None:
                    self.assert_prints(text, f" {other} # #", score, options[1].count(other))

    def test_explanations_name_extreme_cells(self):
        text = get_unwrapped_output(coals, "--words", "how", "much")
        self.assertIn("is 34, for 'much'", text)
        self.assertIn("-0.065 at (much, much) to 0.192 at (how, much)", text)

    def test_shared_contexts_are_ordered_by_product(self):
        table = coals.ExplicitCountMatrix(["lopsided", "even"], {"p": [1, 1]})
        shared = coals.find_shared_contexts(table, {0: 0.9, 1: 0.4}, {0: 0.1, 1: 0.4})
        self.assertEqual([context.word for context in shared], ["even", "lopsided"])

    def test_submatrix_tables_match_reference(self):
        for rng, options, _, (_, columns, counts, correlations, values) in generate_cases(30):
            first, second = words = sorted(rng.sample(columns, 2))
            text = get_unwrapped_output(coals, *options, "--words", *words)
            indices = [columns.index(word) for word in words]
            row_sums = [sum(counts[word]) for word in words]
            column_sums = [sum(row[index] for row in counts.values()) for index in indices]
            total = sum(map(sum, counts.values()))
            for word, row_sum in zip(words, row_sums, strict=True):
                cells = [counts[word][index] for index in indices]
                self.assert_prints(text, f" {word} # # # ", *cells, row_sum)
            self.assert_prints(text, "(sum) # # #", *column_sums, total)
            self.assert_prints(text, "row sum here is #,", max(row_sums))
            for title, matrix in (("correlations", correlations), ("COALS values", values)):
                cells = [matrix[word][index] for word in words for index in indices]
                pattern = f"{title} {first} {second} {first} # # {second} # #"
                self.assert_prints(text, pattern, *cells)
            shown = [correlations[word][index] for word in words for index in indices]
            self.assert_prints(text, "here # of 4 cells", sum(r < 0 for r in shown))
            if max(shown) > min(shown):
                self.assert_prints(text, "ranges from # at", min(shown))
                self.assert_prints(text, ") to # at", max(shown))
            if max(shown) > 0:
                last = " ".join(text.split()[-3:])
                self.assert_prints(last, "# becomes #", max(shown), math.sqrt(max(shown)))


class HandCalculationTests(CoalsTestCase):
    def test_cell_results_match_hand_calculation(self):
        text = self.get_text("--counts", self.write_file(",x,y\np,3,1\nq,1,3"), "--cell", "p", "x")
        self.assertIn("sqrt(0.5) = 0.707107 (about 0.707)", text)
        text = self.get_text("--counts", self.write_file(",x,y\np,0,0\nq,1,3"), "--cell", "p", "x")
        self.assertIn("correlation r = 0 Step 3", text)
        text = self.get_text("--counts", self.write_file(",x,y\np,4,0\nq,0,4"), "--cell", "p", "x")
        self.assertIn("sqrt(1) = 1 For", text)

    def test_pearson_denominator_matches_hand_calculation(self):
        text = self.get_text(
            "--counts", self.write_file(",x,y\np,4,0\nq,0,4"), "--similarity", "p", "q"
        )
        self.assertIn("= sqrt((2 * 1 - 1^2) * (2 * 1 - 1^2)) = 1 similarity", text)
        self.assertIn("over all n = 2 columns", text)

    def test_introduction_gives_number_of_words_shown(self):
        self.assertIn("Showing the 3 most frequent of 13 words", self.get_text("--top", 3))
        self.assertIn("Showing 2 of 13 words", self.get_text("--words", "a", "if"))


class ExplanationTests(CoalsTestCase):
    def test_zero_denominator_names_its_marginal(self):
        for table, expected in {
            ",x,y\np,0,0\nq,1,3": "row sum is 0",
            ",x,y\np,3,1\nq,0,0": "row sum is T",
            ",x,y\np,0,1\nq,0,3": "column sum is 0",
            ",x,y\np,1,0\nq,3,0": "column sum is T",
        }.items():
            with self.subTest(expected):
                self.assertIn(
                    expected, self.get_text(*self.write_counts(table), "--cell", "p", "x")
                )

    def test_count_equal_to_expected_count_gives_zero(self):
        table = self.write_counts(",x,y\np,2,2\nq,2,2")
        text = self.get_text(*table, "--cell", "p", "x")
        self.assertIn("r = 0 / 16 = 0 Step 3", text)  # sqrt(4 * 4 * 4 * 4)
        self.assertIn("is 2.0 and the observed count is 2. The two are equal", text)
        self.assertIn("q 0 0 The correlation", self.get_text(*table, "--step", 2))
        self.assertIn("Here every r is 0.", self.get_text(*table))

    def test_expected_count_is_not_rounded_up_to_adjacent_weight(self):
        cell = coals.ExplicitCountMatrix(["x", "y"], {"p": [0, 18], "q": [22, 60]}).cell("p", "x")
        conclusion = coals.explain_cell(cell, "p", "x", adjacent_weight=4)
        self.assertIn("is 3.96 and the observed count is 0.", conclusion)  # 18 * 22 / 100

    def test_zero_in_count_file_is_explained_without_window(self):
        text = self.get_text(*self.write_counts(",x,y\np,0,2\nq,2,0"), "--cell", "p", "x")
        self.assertIn("count is 0. The words co-occur less often", text)

    def test_wide_window_is_abbreviated(self):
        self.assertIn("add 4, 3, 2, 1, nearest first", self.get_text())
        self.assertIn("add 9, 8, ..., 1, nearest first", self.get_text("--window", 9))
        distant_pair = "--text", "p a b c d e f g h q", "--window", 9, "--cell", "p", "q"
        self.assertIn("[p] a b ... g h [q]", self.get_text(*distant_pair))

    def test_singular_quantities_have_singular_nouns(self):
        self.assertIn("1 token, 1 word type,", self.get_text("--text", "p"))

    def test_introduction_describes_selected_submatrix(self):
        self.assertIn("13 word types, 3 context words", self.get_text("--columns", 3))
        self.assertIn(
            "4 most frequent of 13 words and 3 of 3 columns",
            self.get_text("--columns", 3, "--top", 4),
        )
        table = self.write_counts(",x,y\np,3,1\nq,1,3")
        self.assertIn("1 of 2 rows and 2 of 2 columns", self.get_text(*table, "--words", "p"))
        self.assertIn("2 of 2 rows and 1 of 2 columns", self.get_text(*table, "--words", "x"))
        self.assertIn("come from the whole text", self.get_text("--top", 2))
        submatrix = "--top", 2, "--step", 1
        self.assertIn("--counts", self.assert_succeeds(*submatrix, "--format", "csv").stderr)
        self.assertNotIn("--counts", self.get_text(*submatrix))
