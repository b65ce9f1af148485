"""coals.py: count matrices from --counts, and their export as CSV."""

import random
from math import log2, sqrt

import coals
from tests.coals_examples import RECTANGULAR_COUNTS, SQUARE_COUNTS
from tests.output_parsing import parse_csv_rows
from tests.support import CoalsTestCase, run_script


class CountFileTests(CoalsTestCase):
    def test_cell_matches_hand_calculation(self):
        # r = (8 * 3 - 4 * 4) / sqrt(4 * 4 * 4 * 4), and the expected count is 4 * 4 / 8.
        cell = self.get_json(*self.write_counts(SQUARE_COUNTS), "--cell", "P", "x")
        self.assertEqual((cell["correlation"], cell["coals"]), (0.5, sqrt(0.5)))
        self.assertAlmostEqual(cell["pmi"], log2(3 / 2))

    def test_file_format_variants_give_same_matrix(self):
        expected = self.get_json(*self.write_counts(SQUARE_COUNTS))
        for text in (
            "x y\np 3 1\nq 1 3",
            "word\tX\tY\r\n\r\nP\t3\t1\r\nQ\t1\t3\r\n",
            "Homework 2\n;x;y;\np;3,0;1\n;;\nq;1;3,00",
            ',,"x","y"\n,"p", 3, 1\n,"q", 1, 3',
            "```csv\n,x,y\np,3,1\nq,1,3\n```",
            "Title\n,,x,,y\n,p,3,,1\n,q,1,,3",
            ",x,y,Total\np,3,1,4\nq,1,3,4\nTotal,4,4,8",
            ",x,y,\np,3,1,4\nq,1,3,4\n,4,4,8",
            "Table 1\n\tx\ty\np\t3\t1\nq\t1\t3",
            "Table 1\t\t\n\tx\ty\np\t3\t1\nq\t1\t3",
            "Homework\ntable 1\nx y\np 3 1\nq 1 3",
            "Table 1,,\nword,x,y\nP,3,1\nQ,1,3",
            "| | x | y |\n|---|---:|---:|\n| p | 3 | 1 |\n| q | 1 | 3 |",
            "   x  y (sum)\np  3  1  4\nq  1  3  4\n(sum) 4 4 8",
        ):
            with self.subTest(text):
                self.assertEqual(self.get_json(*self.write_counts(text)), expected)

    def test_marginals_with_textbook_labels_are_excluded(self):
        for name in ("Σ", "∑", "count(w)", "Row totals", "Grand Total", "column sum"):
            table = f",x,y,{name}\np,3,1,4\nq,1,3,4"
            self.assertEqual(self.get_json(*self.write_counts(table))["total"], 8, name)

    def test_exported_csv_loads_as_same_matrix(self):
        for text in (coals.WOODCHUCK, '1 2 , " ; total sum 1 # -', "go"):
            saved = self.assert_succeeds("--text", text, "--step", 1, "--format", "csv").stdout
            self.assertEqual(
                self.get_json(*self.write_counts(saved)), self.get_json("--text", text)
            )

    def test_decimal_counts_are_exact(self):
        # Each count equals its expected count.
        table = self.write_counts(";x;y\np;0,1;0,2\nq;0,2;0,4")
        self.assertEqual(self.get_json(*table)["correlations"], [[0, 0], [0, 0]])
        self.assertIsNone(self.get_json(*table, "--similarity", "p", "q")["similarity"])
        self.assertIn("0.9 * 0.1 - 0.3 * 0.3 = 0", self.get_text(*table, "--cell", "p", "x"))

    def test_every_command_accepts_counts(self):
        for table in (RECTANGULAR_COUNTS, RECTANGULAR_COUNTS.replace("4", "4.5")):
            for command in ("--cell p y", "--similarity p q", "--neighbours p --step 1", "--top 2"):
                self.assertIn(
                    "4 rows and 3 columns",
                    self.get_text(*self.write_counts(table), *command.split()),
                )
                self.get_json(*self.write_counts(table), *command.split())
            for output_format in ("csv", "latex", "svg"):
                self.assert_succeeds(
                    *self.write_counts(table), "--step", 1, "--format", output_format
                )
        self.assertEqual(
            self.get_json(*self.write_counts(RECTANGULAR_COUNTS), "--neighbours", "p")[
                "neighbours"
            ][0]["word"],
            "q",
        )
        self.assertEqual(
            self.get_json(*self.write_counts(RECTANGULAR_COUNTS), "--words", "r", "y")["counts"],
            [[5]],
        )

    def test_malformed_row_is_rejected_with_its_line(self):
        for text, line in {
            "p,3,1\nq,1,3": 1,
            "x,y,z\n3,1,2\n1,3,2": 2,
            ",x,y\np,3\nq,1,3": 2,
            ",x,y\np,3,1\nq,1": 3,
            ",x,y\np,3,o\nq,1,3": 2,
            "w x y\np 3 l\nq 1 3": 2,
            ",x,y\np,,1\nq,1,3": 2,
            ",x,y\np,3,-1\nq,1,3": 2,
            ",x,y\np,3,1\nP,1,3": 3,
            ";x;y\np;3;1\nq;1,200;3": 3,
            ",x,y\np,3,1\nq,1,3\nsum,4,5": 4,
            ",x,y,All\np,3,1,4\nq,1,3,4\nAll,4,4,8": 4,
        }.items():
            with self.subTest(text):
                self.assert_fails(self.write_counts(text), f"counts.csv:{line}:")

    def test_error_names_first_invalid_line_and_field(self):
        for text, expected in {
            ",x,y\np,.,2\nq,2,.": ":2: '.' is not a count",
            "Table 1\nw x y\np . 2\nq 2 -\nr 1 1": ":3: '.' is not a count",
            "word,context,count\notter,swim,3\notter,dive,1": ":2: 'swim' is not a count",
            ",,x,y\n1,p,3,1\n2,q,1,3": ":2: 'p' is not a count",
            "x y\n1 p 3 1\n2 q 1 3": ":2: 'p' is not a count",
            ",x,y\np,,1\nq,1,3": ":2: an empty field",
            ",x,y\np,3,1\nq,1,3,5\nr,1,1": ":3: 'q' has 3 counts",
            ",x,y\np,a,b": ":2: 'a' is not a count",
            "Table 1\np 3 1\nq 1 3": ":1: expected a header",
        }.items():
            with self.subTest(text):
                self.assert_fails(self.write_counts(text), expected)

    def test_exported_submatrix_warns_about_different_values(self):
        options = "--format", "csv", "--step"
        self.assertIn(
            "--counts will give other", self.assert_succeeds("--top", 3, *options, 1).stderr
        )
        self.assertNotIn("--counts", self.assert_succeeds("--top", 3, *options, 2).stderr)
        self.assertEqual(self.assert_succeeds(*options, 1).stderr, "")
        only_zeros_excluded = "--text", "p q\nr", "--lines", "--words", "p", "q"
        self.assertNotIn("--counts", self.assert_succeeds(*only_zeros_excluded, *options, 1).stderr)

    def test_corpus_options_are_rejected_with_counts(self):
        for option in ("--window", "--columns", "--stopwords", "--text", "--corpus"):
            self.assert_fails([*self.write_counts(SQUARE_COUNTS), option, 2], option)
        self.assert_fails([*self.write_counts(SQUARE_COUNTS), "--cell", "p", "q"], "columns")
        self.assert_fails(self.write_counts(""), "counts.csv")

    def test_columns_of_only_sums_are_rejected(self):
        result = run_script(coals, *self.write_counts(",sum,total\np,1,1\nq,2,2"))
        self.assertEqual(result.status, 2)
        self.assertIn("only sums", result.stderr)

    def test_directory_or_several_files_are_rejected(self):
        self.write_file(",x\np,1", "a.csv")
        self.assert_fails(["--counts", self.directory], "expected one file")
        self.write_file(",x\np,2", "b.csv")
        self.assert_fails(["--counts", self.directory / "*.csv"], "expected one file")


class HeaderAndMarginalTests(CoalsTestCase):
    def test_title_is_skipped_with_warning(self):
        result = self.assert_succeeds(*self.write_counts("Week one,\nTable,A\n,x,y\np,3,1\nq,1,3"))
        self.assertIn(":3: the table starts here", result.stderr)

    def test_numbers_can_be_column_words(self):
        self.assertEqual(
            self.get_json(*self.write_counts(",1,2\np,3,1\nq,1,3"))["columns"], ["1", "2"]
        )

    def test_numbers_can_be_row_words_if_header_has_no_corner_cell(self):
        self.assertEqual(self.get_json(*self.write_counts("x y\n1 3 1\n2 1 3"))["rows"], ["1", "2"])

    def test_rows_without_words_are_rejected_with_working_suggestions(self):
        counts = self.write_counts("otters,fish,swim\n0,1,2\n3,3,1")
        self.assert_fails(counts, "counts.csv:2: ", "start each row with its word", "cell empty")
        for corrected, total in (
            ("otters,fish,swim\np,0,1,2\nq,3,3,1", 10),
            (",fish,swim\n0,1,2\n3,3,1", 7),
        ):
            self.assertEqual(self.get_json(*self.write_counts(corrected))["total"], total)

    def test_ambiguous_thousands_separator_has_working_suggestions(self):
        self.assert_fails(self.write_counts("\tx\np\t1,200"), "remove ','", "append a 0")
        self.assertEqual(self.get_json(*self.write_counts("\tx\np\t1200"))["total"], 1200)
        self.assertEqual(self.get_json(*self.write_counts("\tx\np\t1,2000"))["total"], 1.2)

    def test_unlabelled_marginals_are_excluded_once_labelled_as_sums(self):
        table = ",x,y,All\np,3,1,4\nq,1,3,4\nAll,4,4,8"
        self.assert_fails(self.write_counts(table), "row 'All'", "label it 'sum'")
        self.assertEqual(self.get_json(*self.write_counts(table.replace("All", "sum")))["total"], 8)

    def test_single_field_is_not_accepted_as_header(self):
        self.assert_fails(self.write_counts("x\np,3\nq,1"), "expected a header")

    def test_trailing_prose_does_not_affect_delimiter_detection(self):
        notes = "\nsee the notes" * 25
        self.assert_fails(
            self.write_counts(f",x,y\np,3,1{notes}"), ":3: 'see the notes' has 0 counts"
        )

    def test_invalid_row_below_empty_corner_cell_is_not_header(self):
        self.assert_fails(
            self.write_counts(",x,y\np,some,none\nq,1,3"), ":2: 'some' is not a count"
        )

    def test_dashes_outside_markdown_are_rejected(self):
        self.assert_fails(self.write_counts(",x,y\np,3,1\n---\nq,1,3"), ":3: '---' has 0 counts")

    def test_header_of_wrong_length_is_rejected(self):
        for header in ("x,y", ",x", "a,b,c,d,e"):
            with self.subTest(header):
                self.assert_fails(
                    self.write_counts(f"{header}\np,3,1,1\nq,1,3,1"), "each of 3 columns"
                )

    def test_large_integer_counts_are_printed_in_full(self):
        table = self.write_counts(",x,y\np,3000000000001,1\nq,1,3")
        self.assertIn("T = 3000000000006", self.get_text(*table, "--cell", "p", "x"))

    def test_last_row_equal_to_sum_of_others_warns(self):
        self.assertEqual(self.assert_succeeds(*self.write_counts(",x,y\np,3,1\nq,3,1")).stderr, "")
        for text in (",x,y\np,1,1\nq,2,2\nr,3,3", ",x,y,z\np,1,1,1\nq,2,2,1\nr,3,3,2"):
            with self.subTest(text):
                self.assertIn(
                    "row 'r' equals the sum of the other rows",
                    self.assert_succeeds(*self.write_counts(text)).stderr,
                )

    def test_exported_csv_has_marginals_only_if_unlabelled(self):
        exported = '\ufeff"","x","y"\n"p",1,2\n"q",2,2\n'
        self.assertEqual(self.assert_succeeds(*self.write_counts(exported + '"r",3,4')).stderr, "")
        self.assertEqual(self.get_json(*self.write_counts(exported + ",3,4"))["total"], 7)

    def test_rows_of_only_sums_are_rejected(self):
        with self.assertRaisesRegex(coals.InputError, "only sums"):
            coals.parse_counts(",x,y\nsum,1,2\ntotal,1,2", "f")

    def test_incorrect_marginal_error_gives_both_sums(self):
        valid = ",x,y,sum\np,3,1,4\nq,1,3,4\nsum,4,4,8"
        for old, new, expected in (
            ("sum,4,4", "sum,4,5", ":4: column 'y' sums to 4, but the table states 5"),
            ("4,4,8", "4,4,7", ":4: column 'sum' sums to 8, but the table states 7"),
            ("q,1,3,4\nsum,4,4,8", "q,1,3,5", ":3: row 'q' sums to 4, but the table states"),
        ):
            self.assert_fails(
                self.write_counts(valid.replace(old, new)), expected, "or remove the sums\n"
            )
        for corrected in (valid, SQUARE_COUNTS):
            self.assertEqual(self.get_json(*self.write_counts(corrected))["total"], 8)

    def test_word_named_total_suggests_renaming(self):
        table = SQUARE_COUNTS + "total,2,1"
        self.assert_fails(self.write_counts(table), "if 'total' is an ordinary word, rename it")
        self.assertEqual(
            self.get_json(*self.write_counts(table.replace("total", "total1")))["total"], 11
        )
        for sums in (
            SQUARE_COUNTS + "total,20,10",
            ",x\np,3\nq,1\ntotal,3",
        ):  # marginals of a larger table; a typo
            self.assert_fails(self.write_counts(sums), "remove the sums\n")

    def test_non_word_marginal_label_does_not_suggest_renaming(self):
        for label in ("", "(sum)"):
            self.assert_fails(self.write_counts(f"{SQUARE_COUNTS}{label},2,1"), "remove the sums\n")
        table = ",x,y,\np,3,1,4\nq,1,3,4\n,4,4,9"
        self.assert_fails(self.write_counts(table), "the column of sums sums to 8")


class CsvRoundTripTests(CoalsTestCase):
    def save_csv(self, counts):
        options = *self.write_counts(counts), "--step", 1, "--format", "csv"
        return self.assert_succeeds(*options).stdout

    def test_formula_like_words_are_escaped_and_restored(self):
        saved = self.save_csv(",+x,@y,-\n-ing,3,1,0\n=1+1,1,3,0\n=,1,1,1")
        header, *rows = parse_csv_rows(saved)
        self.assertEqual(header, ["", "’+x", "’@y", "-"])
        self.assertEqual([row[0] for row in rows], ["’-ing", "’=1+1", "="])
        unquoted = saved.replace('"', "")  # as a spreadsheet saves it again
        for text in (saved, unquoted):
            table = self.get_json(*self.write_counts(text))
            self.assertEqual(table["rows"], ["-ing", "=1+1", "="])
            self.assertEqual(table["columns"], ["+x", "@y", "-"])

    def test_csv_from_version_5_keeps_its_words(self):
        words = ["-ing", "'-ing", "=1+1", "'=1+1", "\\=x", "'tis", "'", "-"]
        saved = '\ufeff"","x"\n' + "".join(f'"{word}",1\n' for word in words)
        self.assertEqual(self.get_json(*self.write_counts(saved))["rows"], words)

    def test_random_words_and_counts_survive_round_trip(self):
        rng = random.Random(6)
        for _ in range(150):
            words = sorted({"".join(rng.choices("=+-@'\\\",;|a1", k=3)) for _ in range(4)})
            counts = {word: [rng.choice([0, 2, 1.125]) for _ in words] for word in words}
            table = coals.ExplicitCountMatrix(words, counts).table(words, words)
            loaded = self.get_json(*self.write_counts(coals.format_csv(table, 1)))
            self.assertEqual((loaded["rows"], loaded["columns"]), (words, words))
            self.assertEqual(loaded["counts"], list(counts.values()))


class CountRangeTests(CoalsTestCase):
    def test_count_out_of_range_is_rejected(self):
        for count in ("1e99", "1e-99", "2e50"):
            counts = self.write_counts(f",x,y\np,{count},1\nq,1,3")
            self.assert_fails(counts, f"count {count} is out of range")

    def test_counts_at_range_limits_do_not_overflow(self):
        for count in ("1e50", "1e-50"):
            counts = self.write_counts(f",x,y\np,{count},0\nq,0,{count}")
            for command in ("", "--cell p x", "--similarity p q --step 1", "--neighbours p"):
                self.assert_succeeds(*counts, *command.split())
            self.assertAlmostEqual(self.get_json(*counts, "--cell", "p", "x")["correlation"], 1)
