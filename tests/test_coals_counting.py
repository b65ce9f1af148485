"""coals.py counts: the woodchuck text, and small texts with hand-calculated values."""

import pickle
from unittest import mock

import coals
from tests.support import ROOT, CoalsTestCase, run_script

WORDS = ["a", "as", "chuck", "could", "how", "if", "much", "wood", "woodchuck", "would", *",.?"]


class CountingTestCase(CoalsTestCase):
    def get_count(self, text, word, context, *options):
        return self.get_json("--text", text, "--cell", word, context, *options)["count"]


class WoodchuckTests(CountingTestCase):
    def test_default_tables_match_published_values(self):
        table = self.get_json()
        self.assertEqual((table["rows"], table["columns"], table["total"]), (WORDS, WORDS, 560))
        self.assertEqual(table["counts"][0], [0, 5, 9, 6, 1, 10, 4, 8, 18, 9, 10, 0, 0])
        self.assertEqual(
            [round(1000 * r) for r in table["correlations"][0]],
            [-167, -14, 14, 9, -17, 85, -18, -33, 96, 69, 85, -55, -79],
        )
        self.assertEqual(
            [round(1000 * value) for value in table["coals"][0]],
            [0, 0, 120, 93, 0, 291, 0, 0, 310, 262, 291, 0, 0],
        )

    def test_default_output_explains_each_step(self):
        text = self.get_text()
        for expected in ("30 tokens, 13 word types", "T = 560", "[-1, 1]", "98 of 169 cells"):
            self.assertIn(expected, text)

    def test_woodchuck_file_equals_default_text(self):
        self.assertEqual(self.get_json("--corpus", ROOT / "corpora/woodchuck.txt"), self.get_json())

    def test_cells_match_hand_calculation(self):
        for options, count, total, r in [
            (["--cell", "chuck", "if"], 5, 560, 0.021),
            (["--cell", "if", "chuck"], 5, 560, 0.021),
            (["--cell", "How", "."], 0, 560, -0.018),
            (["--window", 2, "--cell", "a", "woodchuck"], 8, 172, 0.225),
            (["--columns", 3, "--cell", "a", "woodchuck"], 18, 231, 0.259),
        ]:
            cell = self.get_json(*options)
            self.assertEqual((cell["count"], cell["total"]), (count, total))
            self.assertAlmostEqual(cell["correlation"], r, 3)

    def test_zero_count_is_negative_association_only_if_expected_count_is_large(self):
        large_expectation = self.get_text("--cell", "a", "a")
        small_expectation = self.get_text("--cell", "How", ".")
        self.assertIn("expected count is 11.4 and the observed count is 0.", large_expectation)
        self.assertIn("expected count is 0.18", small_expectation)
        conclusion = "negative association"
        self.assertIn(conclusion, large_expectation)
        self.assertNotIn(conclusion, small_expectation)

    def test_diagonal_cooccurrence_adds_twice_the_weight(self):
        for word in ("would", "chuck"):
            self.assertIn(
                "adjacent co-occurrence would add 8,", self.get_text("--cell", word, word)
            )

    def test_window_of_one_lists_single_weight(self):
        self.assertIn("either side adds 1. The", self.get_text("--window", 1))

    def test_correlation_is_clamped_to_valid_range(self):
        for number in range(10**9, 10**9 + 200):
            self.assertLessEqual(
                coals.compute_correlation(number, float(number), float(number), 3.7 * number), 1
            )
            self.assertGreaterEqual(
                coals.compute_correlation(0, float(number), 2.0 * number + 1, 3.0 * number + 1), -1
            )

    def test_expected_count_is_not_rounded_to_observed_count(self):
        # The expected count is 20 * 57 / 560, which would round to the count of 2.
        cell = coals.Cell(2, 20, 57, 560, 20 * 57 / 560, 560 * 2 - 20 * 57, 1.0, -0.001, 0.0, -0.03)
        self.assertIn("expected count is 2.035714286 and", coals.explain_cell(cell, "p", "q", 4))


class WindowTests(CountingTestCase):
    def test_first_and_last_tokens_are_counted(self):
        self.assertEqual(
            self.get_json("--text", "p q r")["counts"], [[0, 4, 3], [4, 0, 4], [3, 4, 0]]
        )

    def test_tokens_beyond_window_are_not_counted(self):
        self.assertEqual(self.get_json("--text", "p q r s t u")["counts"][0], [0, 4, 3, 2, 1, 0])

    def test_repeated_word_is_its_own_context(self):
        self.assertEqual(self.get_count("go go", "go", "go"), 8)
        self.assertIn("denominator is 0", self.get_text("--text", "go go", "--cell", "go", "go"))

    def test_windows_cross_lines_but_not_files(self):
        files = self.write_file("p q", "one"), self.write_file("r s", "two")
        self.assertEqual(self.get_json("--corpus", *files, "--cell", "q", "r")["count"], 0)
        self.assertEqual(
            self.get_json("--corpus", "-", "--cell", "q", "r", stdin="p q\nr s")["count"], 4
        )

    def test_long_text_is_counted_across_blocks(self):
        # Each of the 30,000 qq is between two ppp, except the last.
        self.assertEqual(self.get_count("ppp qq " * 30_000, "qq", "ppp", "--window", 1), 59_999)

    def test_cooccurrences_beyond_display_limit_are_summed(self):
        text = self.get_text("--text", "p q " * 10, "--window", 1, "--cell", "p", "q")
        self.assertIn("11 from all other co-occurrences w = 19", text)

    def test_stop_word_keeps_its_row_and_position(self):
        stopword_arguments = ["--stopwords", self.write_file("# articles\nThe, a\n")]
        self.assertEqual(self.get_count("cat the dog", "cat", "dog", *stopword_arguments), 3)
        self.assertEqual(self.get_count("cat the dog", "the", "dog", *stopword_arguments), 4)
        text = self.get_text("--text", "cat the dog", *stopword_arguments, "--cell", "cat", "dog")
        self.assertIn("1 2 3 [cat] the [dog] w = 3", text)
        self.assert_fails(
            ["--text", "cat the dog", *stopword_arguments, "--cell", "cat", "the"], "stop word"
        )
        self.assert_fails(["--text", "the", *stopword_arguments], "only stop words")

    def test_word_beyond_column_limit_has_no_column(self):
        self.assertEqual(self.get_json("--columns", 2)["columns"], ["a", "wood"])
        self.assert_fails(["--columns", 3, "--cell", "a", "how"], "increase --columns")
        self.assertEqual(self.get_json("--columns", 13, "--cell", "a", "how")["count"], 1)
        with self.assertRaisesRegex(coals.InputError, "increase columns="):
            coals.Model(coals.WOODCHUCK, columns=3).cell("a", "how")
        self.assert_fails(
            ["--columns", 2, "--cell", "a", "woodchuck"], "ties in frequency", "'wood'"
        )
        self.assertIn(
            "no column", self.assert_succeeds("--columns", 3, "--words", "a", "how").stderr
        )

    def test_single_word_gives_zero_tables(self):
        table = self.get_json("--text", "go")
        self.assertEqual([table[key] for key in ("counts", "correlations", "coals")], [[[0]]] * 3)
        for command in ([], ["--cell", "go", "go"], ["--neighbours", "go"], ["--format", "svg"]):
            self.assert_succeeds("--text", "go", *command)

    def test_requested_words_keep_their_order(self):
        table = self.get_json("--words", "wood", ",", "a")
        self.assertEqual((table["rows"], table["columns"]), (["wood", ",", "a"],) * 2)
        self.assertEqual(table["counts"][2], [8, 10, 0])
        self.assertEqual(self.get_json("--words", *WORDS), self.get_json())

    def test_word_selection_does_not_change_values(self):
        text = ["--text", " ".join(f"w{number % 25} w{number % 7}" for number in range(100))]
        full_table = self.get_json(*text, "--top", 25)
        submatrix = self.get_json(*text, "--words", "w3", "W0")
        self.assertEqual(
            submatrix["coals"][0][1], full_table["coals"][0][full_table["columns"].index("w3")]
        )
        self.assertIn("the 20 most frequent of 25 words", self.get_text(*text))

    def test_model_survives_pickling(self):
        model = pickle.loads(pickle.dumps(coals.Model("p q r")))
        self.assertEqual(model.cell("p", "r").count, 3)

    def test_position_index_is_built_at_most_twice(self):
        model = coals.Model("p q r s")
        with mock.patch.object(
            model.corpus, "build_position_index", wraps=model.corpus.build_position_index
        ) as build_index:
            self.assertEqual([model.cell(word, "p").count for word in "pqrs"], [0, 4, 3, 2])
        self.assertEqual(build_index.call_count, 2)


class FlatAndLinesTests(CountingTestCase):
    TWO_LINE_TEXT = "--text", "otters swim fast\notters dive", "--window", 2

    def test_flat_and_lines_match_hand_counts(self):
        for options, count, total in (
            (["--flat"], 2, 14),
            (["--flat", "--lines"], 1, 8),
            (["--lines"], 1, 14),  # three adjacent pairs, and one at distance 2: 2 * (3 * 2 + 1)
        ):
            cell = self.get_json(*self.TWO_LINE_TEXT, *options, "--cell", "otters", "fast")
            self.assertEqual((cell["count"], cell["total"]), (count, total))

    def test_output_states_flat_and_lines_settings(self):
        options = *self.TWO_LINE_TEXT, "--flat", "--lines"
        for command in ("", "--cell otters fast", "--similarity swim dive", "--neighbours swim"):
            self.assertIn(
                "flat window 2 within each line.", self.get_text(*options, *command.split())
            )
        self.assertIn("2 tokens on either side adds 1. No window crosses", self.get_text(*options))
        zero_cell = self.get_text(*options, "--cell", "fast", "dive")
        self.assertIn("never within 2 tokens of 'fast' on one line", zero_cell)
        self.assertIn("adjacent co-occurrence would add 1,", zero_cell)

    def test_cooccurrence_shows_file_and_line(self):
        files = self.write_file("p r", "one"), self.write_file("p\r\n\r\nr q p s\r\nt", "two")
        text = self.get_text("--corpus", *files, "--lines", "--flat", "--cell", "p", "q")
        self.assertIn("8 tokens in 2 files", text)
        self.assertIn("line:token distance weight text two 3:3 1 1 r [q] [p] s w = 1", text)

    def test_long_line_is_counted_across_blocks(self):
        text = "ppp qq " * 20_000 + "\n" + "ppp qq\n" * 20_000
        self.assertEqual(self.get_count(text, "qq", "ppp", "--window", 1, "--lines"), 59_999)

    def test_one_token_per_line_warns(self):
        self.assertIn(
            "each line is a single token",
            self.assert_succeeds("--text", "p\n\nq", "--lines").stderr,
        )

    def test_flat_and_lines_are_rejected_with_counts(self):
        for option in ("--flat", "--lines"):
            self.assert_fails(["--counts", "-", option], option, "requires a text")

    def test_lines_option_warns_if_it_has_no_effect(self):
        cell = "--lines", "--cell", "swim", "dive"
        files = self.write_file("\nI swim.\n\n", "a.txt"), self.write_file("I dive.", "b.txt")
        for source in (["--text", "I swim. I dive."], ["--corpus", *files]):
            self.assertIn("--lines has no effect", self.assert_succeeds(*source, *cell).stderr)
            self.assertEqual(self.assert_succeeds(*source, *cell[1:]).stderr, "")
        multiline_corpus = "--corpus", files[0], self.write_file("I swim.\nI dive.")
        self.assertEqual(self.assert_succeeds(*multiline_corpus, *cell).stderr, "")
        self.assertEqual(self.get_json(*multiline_corpus, *cell)["count"], 0)
        self.assert_fails(["--text", " ", "--lines"], "no words")
        result = run_script(coals, "--text", " ", "--lines")
        self.assertEqual(result.stderr, "coals: error: the text has no words\n")
