"""pcfg.py: validation of command-line options, Python arguments and limits."""

import re
from math import exp

import pcfg
from tests.pcfg_examples import CAT, PIZZA_SENTENCE
from tests.support import PcfgTestCase


class OptionValidationTests(PcfgTestCase):
    def test_repeated_mistyped_or_out_of_range_option_is_rejected(self):
        for substring, *arguments in (
            ("given twice", "--top", 1, "--top", 2),
            ('in quotes: --parse "I eat pizza"', "--parse", "I", "eat", "pizza"),
            (
                "unrecognized option --tarce (did you mean --trace?)",
                "--parse",
                "I slept",
                "--tarce",
            ),
            ("expected an integer of at least 1, not 'few'", "--top", "few"),
            ("expected an integer of at least 1, not '0'", "--top", 0),
            ("only once", "--treebank", "-", "--evaluate", "-"),
            ("--encoding requires an input file", "--encoding", "cp1252"),
            ("require --grammar", "--as-given"),
            ("--max-steps 1000001 exceeds", "--sample", 1, "--max-steps", 1_000_001),
            ("--top 1001 exceeds", "--parse", PIZZA_SENTENCE, "--top", 1_001),
            ("a derivation (--trace)", "--sample", 1, "--trace", "--format", "svg"),
            (
                "one tree per sentence; remove --trace",
                "--sample",
                1,
                "--trace",
                "--format",
                "trees",
            ),
            (
                "one tree per sentence; remove --trees",
                "--sample",
                1,
                "--trees",
                "--format",
                "trees",
            ),
            (
                "per sentence; remove --top",
                "--parse",
                PIZZA_SENTENCE,
                "--top",
                2,
                "--format",
                "trees",
            ),
        ):
            with self.subTest(arguments):
                self.assert_fails(arguments, substring)

    def test_valid_top_and_encoding_combinations_are_accepted(self):
        self.assertIn("Start symbol", self.get_text("--top", 1_001))
        self.assertEqual(
            len(
                self.get_json("--parse", "-", "--encoding", "ascii", stdin=PIZZA_SENTENCE)["parses"]
            ),
            2,
        )
        self.assertEqual(len(self.get_json("--parse", PIZZA_SENTENCE, "--top", 1)["parses"]), 1)

    def test_sentence_of_41_words_is_accepted_for_json_chart_and_svg_tree(self):
        arguments = *self.write_grammar("S -> a S [.5] | a [.5]"), "--parse", "a " * 41
        self.assertAlmostEqual(
            exp(self.get_json(*arguments, "--trace")["log_probability"]) * 2**41, 1
        )
        self.assertIn("Parse 1", self.assert_succeeds(*arguments, "--format", "svg").stdout)

    def test_unknown_symbol_or_incompatible_option_is_rejected(self):
        for command_line, substring in {
            "--rule Np": "NP",
            "--rule N->dgo": "dog",
            "--start vp": "VP",
            "--seed 1": "--sample",
            "--sample 1 --top 2": "--top",
            "--sample 1 --parse a": "--sample",
            "--sample -1": "--sample",
            "--sample 1 --format csv": "text, json, svg, latex",
            "--format svg": "csv",
            "--format json --top 1": "--top",
            "--normalize": "--grammar",
            "--parse a --max-words 5": "--evaluate",
            "--grammar g --treebank t": "--grammar",
            "--treebank - --parse -": "once",
            "--treebank missing.mrg": "missing.mrg",
        }.items():
            with self.subTest(command_line):
                self.assert_fails(command_line.split(), substring)

    def test_sentence_with_0_or_151_words_is_rejected(self):
        self.assert_fails(["--parse", "dog " * 151], "150")
        self.assert_fails(["--parse", " "], "no words")

    def test_invalid_python_argument_raises_input_error(self):
        trees = pcfg.read_treebank()
        partial_grammar = pcfg.grammar_from_text("S -> a [0.5]", as_given=True)
        for substring, function, *arguments in (
            ("X has no rules", pcfg.estimate, trees, "X"),
            ("trees from read_treebank", pcfg.estimate, [CAT]),
            ("sum to 1", pcfg.sample, partial_grammar, 1),
            ("must be a str", pcfg.parse, partial_grammar, [1, 2]),
            ("no words", pcfg.parse, partial_grammar, []),
            ("paths is empty", pcfg.read_treebank, []),
        ):
            with self.subTest(substring), self.assertRaisesRegex(pcfg.InputError, substring):
                function(*arguments)

    def test_option_without_its_command_names_required_command(self):
        self.assert_fails(["--seed", 1], "--seed requires --sample\n")
        self.assert_fails(["--seed", 1, "--rule", "S"], "--seed applies to --sample, not to --rule")


class HelpTests(PcfgTestCase):
    def test_each_option_that_is_not_command_has_default_in_help(self):
        commands = {"--help", "--version", "--rule", "--sample", "--score", "--parse", "--evaluate"}
        help_text = pcfg.build_parser().format_help()
        entries = re.findall(r"(?m)^  (?:-h, )?(--[\w-]+)(.*(?:\n   .*)*)", help_text)
        descriptions = {option: " ".join(text.split()) for option, text in entries}
        fields = {"--" + name.replace("_", "-") for name in pcfg.Options._field_defaults}
        self.assertEqual(descriptions.keys(), fields | commands)
        for option in fields - commands:
            self.assertRegex(descriptions[option], r"\(default: [^)]+\)$", option)
        for option, default in {
            "--top": "3",
            "--max-steps": "10,000",
            "--format": "text",
            "--encoding": "utf-8",
        }.items():
            self.assertIn(f"(default: {default})", descriptions[option])
