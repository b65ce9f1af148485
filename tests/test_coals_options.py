"""coals.py: invalid options and limits."""

from unittest import mock

import coals
from tests.support import CoalsTestCase, run_script

DIAGNOSTIC_LINES = r"\A(coals: (error|warning): (?![A-Z][a-z]).*[^.\n]\n)+\Z"


class OptionTests(CoalsTestCase):
    def test_values_over_limits_are_rejected(self):
        self.assert_fails(["--window", 101], "100")
        self.assert_fails(["--top", 2001], "2,000")
        self.assert_fails(["--top", 201, "--format", "svg"], "200")
        with mock.patch.object(coals, "MAX_BYTES", 3):
            self.assert_fails(["--corpus", self.write_file("p q r")], "limit")
            self.assert_fails(["--corpus", "-"], "limit", stdin="p q r")

    def test_invalid_options_are_rejected_with_cause(self):
        for arguments, expected in {
            "--window 0": "--window",
            "--window 2 --window 3": "twice",
            "--cell a woodchuk": "'woodchuck'",
            "--cell a wood-chuck": "3 tokens",
            "--cell a a --step 1": "--step",
            "--cell a a --step ppmi": "the PMI; remove --step",
            "--cell a a --format svg": "text or json",
            "--similarity a a --top 3": "--top",
            "--top 3 --words a": "--top",
            "--text a --corpus b": "--text",
            "--format csv": "--step",
            "--encoding cp1252": "--corpus",
            "--corpus - --stopwords -": "once",
        }.items():
            with self.subTest(arguments):
                self.assert_fails(arguments.split(), expected)

    def test_text_equal_to_file_name_warns(self):
        path = self.write_file("p q")
        self.assertIn("use --corpus", self.assert_succeeds("--text", path).stderr)
        self.assertEqual(self.get_json("--corpus", path)["rows"], ["p", "q"])
        self.assertEqual(self.assert_succeeds("--text", "p q").stderr, "")

    def test_unquoted_text_suggests_quotes(self):
        self.assert_fails(["--text", "p", "q"], 'in quotes: --text "p q"')
        self.assert_fails(["--text", "p", "--windw", 2], "unrecognized option --windw")

    def test_mistyped_option_suggests_closest_option(self):
        for arguments, expected in {
            "--steps 2": "--steps (did you mean --step?)",
            "--steps=2": "--steps (did you mean --step?)",
            "-step 2": "-step (did you mean --step?)",
            "--neighbor a": "--neighbor (did you mean --neighbours?)",
            "--zzz": "--zzz (see --help)",
        }.items():
            self.assert_fails(arguments.split(), f"unrecognized option {expected}")
        self.assert_fails(["novel.txt"], "unrecognized arguments: novel.txt")

    def test_help_uses_textbook_terms_and_gives_defaults(self):
        text = self.get_text("--help")
        for expected in (
            "COALS (Correlated Occurrence Analogue to Lexical Semantics)",
            "PPMI (positive pointwise mutual information)",
            "cosine similarity",
            *(f"(default: {value})" for value in ("pearson", "text", "utf-8", 4, "14,000", 20, 10)),
        ):
            self.assertIn(expected, text)

    def test_diagnostics_are_single_lines_without_capital_or_full_stop(self):
        marginals = self.write_file("Title\n,x,y\np,3,1\nq,1,3\nsum,4,4", "counts.csv")
        ratings = self.write_file("w1,w2,r1,mean\na,if,1,2.5", "ratings.csv")
        for arguments in (
            ["--lines"],
            ["--top", 2, "--step", 1, "--format", "csv"],
            ["--columns", 1, "--words", "a", "how"],
            ["--stopwords", self.write_file("river-side")],
            ["--counts", marginals],
            ["--evaluate", ratings],
            ["--text", "p\nq", "--lines"],
            ["--window", 101],
            ["--cell", "a", "woodchuk"],
        ):
            stderr = run_script(coals, *arguments).stderr
            self.assertRegex(stderr, DIAGNOSTIC_LINES)

    def test_unknown_word_suggests_similar_word(self):
        self.assert_fails(
            ["--neighbours", "woodchuk"], "'woodchuk' is not in the text", "'woodchuck'"
        )

    def test_invalid_python_arguments_raise_input_error(self):
        for expected, texts, parameters in (
            ("window", "p q", {"window": 2.0}),
            ("columns", "p q", {"columns": -1}),
            ("string", ["p q", b"r s"], {}),
        ):
            with self.subTest(expected), self.assertRaisesRegex(coals.InputError, expected):
                coals.Model(texts, **parameters)

    def test_invalid_word_selection_is_rejected(self):
        self.assert_fails(["--words", "a", "walrus"], "'walrus' is not in the text")
        self.assert_fails(
            ["--columns", 1, "--words", "how"], "--words requires at least one context word"
        )
        self.assert_fails(
            ["--words", *(f"w{index}" for index in range(2001))], "2,000 words in a table"
        )
        self.assert_fails(["--top", "few"], "expected a positive integer, not 'few'")

    def test_svg_word_limit_does_not_apply_to_json(self):
        self.assertEqual(len(self.get_json("--top", 201)["rows"]), 13)
