"""pcfg.py: machine-readable output with --format csv, json and trees."""

import json
import sys
from itertools import product
from unittest import mock

import pcfg
from tests.output_parsing import parse_csv_rows
from tests.support import PcfgTestCase, run_script


class CsvTests(PcfgTestCase):
    def test_top_limits_csv_rows(self):
        rows = parse_csv_rows(
            self.assert_succeeds("--rule", "VP", "--top", 2, "--format", "csv").stdout
        )
        self.assertEqual([row[1:3] for row in rows[1:]], [["V NP", "17"], ["Vi", "8"]])

    def test_special_characters_are_escaped_in_csv_and_latex_rule_tables(self):
        treebank = "--treebank", self.write_file("(-X- =1+1) (-X- =1+1) (-X- 5%) (-X- 5%)")
        rows = parse_csv_rows(self.assert_succeeds(*treebank, "--format", "csv").stdout)
        self.assertEqual(rows[1], ["\\-X-", "'=1+1'", "2", "4", "0.5"])
        self.assertIn(
            r"\textit{5\%} & 2 / 4 = & 0.5 \\",
            self.assert_succeeds(*treebank, "--format", "latex").stdout,
        )


class JsonTests(PcfgTestCase):
    def test_json_samples_are_streamed(self):
        samples = [pcfg.Sampler(pcfg.grammar_from_text("S -> a")).sample_derivation()] * 2
        with mock.patch.object(
            pcfg.Sampler, "sample_derivation", side_effect=[*samples, KeyboardInterrupt]
        ):
            self.assertEqual(
                run_script(pcfg, "--sample", 9, "--format", "json").stdout.count("(S a)"), 2
            )
        self.assertEqual(self.get_json("--sample", 0), {"samples": []})

    def test_control_character_in_json_is_escaped_only_on_terminal(self):
        grammar = self.write_grammar("S -> 'α\x9b'")
        self.assertIn("α\x9b", self.assert_succeeds(*grammar, "--format", "json").stdout)
        terminal_output = self.assert_succeeds(
            *grammar, "--format", "json", is_terminal=True, encoding="cp1252"
        ).stdout
        self.assertIn("α\\u009b", terminal_output)
        self.assertNotIn("\x9b", self.assert_succeeds(*grammar).stdout)


class LargeParseCountTests(PcfgTestCase):
    def setUp(self):
        """Write a grammar with 10^50 derivations of each word: 50 layers of 10 unary paths."""
        super().setUp()
        # An earlier call of main() in this process can have removed the limit.
        sys.set_int_max_str_digits(sys.int_info.default_max_str_digits)
        rules = ["S -> L0 S | L0", "L50 -> 'a'"]
        for layer, path in product(range(50), range(10)):
            rules += [f"L{layer} -> P{layer}x{path}", f"P{layer}x{path} -> L{layer + 1}"]
        self.options = *self.write_grammar("\n".join(rules)), "--top", 1

    def test_json_parse_count_is_exact_below_and_above_4300_digits(self):
        for word_count in (85, 86):
            with self.subTest(word_count):
                result = self.assert_succeeds(
                    *self.options, "--parse", "a " * word_count, "--format", "json"
                )
                # Python's own int() rejects more than 4,300 digits.
                parse_count = json.loads(result.stdout, parse_int=str)["parse_count"]
                self.assertEqual(parse_count, "1" + "0" * (50 * word_count))

    def test_text_parse_count_is_exact_above_4300_digits(self):
        self.assertIn(
            " 10" + ",000" * 1433 + ";", self.get_text(*self.options, "--parse", "a " * 86)
        )


class BracketedTreeTests(PcfgTestCase):
    def test_empty_rule_is_printed_as_node_without_children(self):
        grammar = self.write_grammar("S -> A b ⏎ A -> ε")
        self.assertEqual(
            self.assert_succeeds(*grammar, "--sample", 1, "--format", "trees").stdout, "(S (A) b)\n"
        )

    def test_batch_prints_one_line_per_sentence_including_failures(self):
        result = run_script(
            pcfg, "--parse", "-", "--format", "trees", stdin="I slept\nyak\n\x07\nslept"
        )
        expected_lines = ["(S (NP (Pro I)) (VP (Vi slept)))", "()", "()", "(S (VP (Vi slept)))"]
        self.assertEqual((result.status, result.stdout.splitlines()), (1, expected_lines))
