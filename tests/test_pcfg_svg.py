"""pcfg.py: trees and the chart as SVG."""

import json
import re
from itertools import combinations
from unittest import mock

import pcfg
from tests.output_parsing import find_svg_labels
from tests.pcfg_examples import (
    ASTRONOMERS_GRAMMAR,
    CHART_LEGEND,
    PIZZA_SENTENCE,
    SPECIAL_CHARACTERS,
)
from tests.support import PcfgTestCase, run_script

# The ends of each range that the Char production of XML 1.0 excludes, and ESC.
XML_FORBIDDEN_CODE_POINTS = 0x0, 0x8, 0xB, 0xC, 0xE, 0x1B, 0x1F, 0xD800, 0xDFFF, 0xFFFE, 0xFFFF


class SvgTests(PcfgTestCase):
    def test_chart_is_triangular_with_viterbi_items_in_bold(self):
        options = *ASTRONOMERS_GRAMMAR, "--trace", "--parse"
        svg = self.assert_succeeds(
            *options, "astronomers saw stars with ears", "--format", "svg"
        ).stdout
        labels = {label.text: label for label in find_svg_labels(svg)}
        self.assertEqual(sum(bool(re.fullmatch(r"\d-\d", text)) for text in labels), 15)
        for text in ("VP 0.009072", "(inside 0.015876)", "ears"):
            self.assertEqual(labels[text].get("x"), labels["1-5"].get("x"))
        self.assertEqual(
            [labels[text].get("font-weight") for text in ("V 1", "NP 0.04")], ["bold", None]
        )
        latex = self.assert_succeeds(*options, "astronomers saw stars", "--format", "latex").stdout
        self.assertIn(r"1--3 \\ \bfseries VP 0.126", latex)
        self.assert_fails([*options, "saw " * 41, "--format", "svg"], "41 words", "chart is 40")

    def test_chart_legend_is_last_line_and_mentions_best_parse_only_if_there_is_one(self):
        for sentence, status, expected_legend in (
            ("astronomers saw stars", 0, f"{CHART_LEGEND}; best parse in bold"),
            ("saw stars", 1, CHART_LEGEND),
        ):
            arguments = *ASTRONOMERS_GRAMMAR, "--parse", sentence, "--trace", "--format", "svg"
            result = run_script(pcfg, *arguments)
            legend = max(find_svg_labels(result.stdout), key=lambda label: int(label.get("y")))
            self.assertEqual((result.status, legend.text), (status, expected_legend))

    def test_too_many_trees_or_nodes_are_rejected(self):
        self.assert_fails(["--sample", 1001, "--format", "svg"], "1,000")
        self.assert_fails(["--parse", "-", "--format", "svg"], "1,000", stdin="I slept\n" * 334)
        with mock.patch.object(pcfg, "MAX_SVG_NODES", 20):
            self.assert_fails(["--sample", 21, "--format", "svg"], "20 nonterminals")

    def test_special_characters_are_preserved_and_labels_do_not_overlap(self):
        terminals = " ".join(SPECIAL_CHARACTERS)
        tree = f"(S (LONG-LABEL (WIDER-LABEL {terminals})) (LONG-LABEL (B j)) (C (D j)))"
        labels = find_svg_labels(self.assert_succeeds("--score", tree, "--format", "svg").stdout)
        words = [label.text for label in labels if label.get("font-style")]
        self.assertEqual(words, [*SPECIAL_CHARACTERS, "j", "j"])
        for first, second in combinations(labels, 2):
            if first.get("y") == second.get("y"):
                distance = abs(int(first.get("x")) - int(second.get("x")))
                self.assertGreater(distance, 5 * (len(first.text) + len(second.text)))

    def test_chart_highlights_viterbi_cells_and_truncates_large_cells(self):
        options = "--parse", PIZZA_SENTENCE, "--trace", "--trees", "--format"
        self.assertEqual(self.assert_succeeds(*options, "latex").stdout.count("{|l|}"), 5)
        svg = self.assert_succeeds(*options, "svg").stdout
        self.assertEqual(svg.count("#e8f1fa"), 9)  # 5 words and 4 binary rules
        self.assertIn("Parse 1", svg)
        ambiguous_grammar = self.write_grammar(
            "S -> x ⏎ " + " ⏎ ".join(f"Cat{index} -> x" for index in range(14))
        )
        self.assertIn(
            "and 2 more",
            self.assert_succeeds(
                *ambiguous_grammar, "--parse", "x", "--trace", "--format", "svg"
            ).stdout,
        )

    def test_wide_characters_have_greater_pixel_width(self):
        for wide_text in ("中中中", "+++"):
            self.assertGreater(pcfg.estimate_text_width(wide_text), pcfg.estimate_text_width("aaa"))


class XmlCharacterTests(PcfgTestCase):
    SVG_COMMANDS = (
        ["--sample", 1],
        ["--score", "(S {})"],
        ["--parse", "{}"],
        ["--parse", "{}", "--trace"],
    )

    def assert_well_formed_or_rejected(self, *arguments):
        """Assert that --format svg prints well-formed XML, or an error and no ill-formed XML."""
        result = run_script(pcfg, *arguments, "--format", "svg")
        if result.status == 0 or result.stdout:
            self.assertTrue(find_svg_labels(result.stdout))
        if result.status != 0:
            self.assertIn(result.status, (1, 2))
            self.assertIn("pcfg: error: ", result.stderr)

    def test_escaped_forbidden_character_in_grammar_never_gives_ill_formed_svg(self):
        for code_point in XML_FORBIDDEN_CODE_POINTS:
            grammar = self.write_grammar(f'S -> $"a\\u{code_point:04x}b" [1]')
            for command in self.SVG_COMMANDS:
                with self.subTest(hex(code_point), command=command):
                    arguments = [
                        str(argument).format(f"a{chr(code_point)}b") for argument in command
                    ]
                    self.assert_well_formed_or_rejected(*grammar, *arguments)

    def test_noncharacter_in_terminal_is_escaped_in_svg_and_saved_grammar(self):
        for escape, character in ((r"\ufffe", "\ufffe"), (r"\uffff", "\uffff")):
            grammar = self.write_grammar(f'S -> $"a{escape}" [1]')
            svg = self.assert_succeeds(*grammar, "--sample", 1, "--format", "svg").stdout
            self.assertIn(f"a{escape}", [label.text for label in find_svg_labels(svg)])
            [rule] = self.get_json(*self.save_grammar(*grammar))["rules"]
            self.assertEqual(rule["rhs"], [{"word": f"a{character}"}])

    def test_forbidden_character_in_argument_never_gives_ill_formed_svg(self):
        grammar = self.write_grammar("S -> <unk> [1]")
        for code_point in XML_FORBIDDEN_CODE_POINTS:
            character = chr(code_point)
            for arguments in (
                ["--parse", f"a{character}b"],
                ["--parse", f"a{character}b", "--trace"],
                ["--score", f"(S a{character}b)"],
                ["--score", f"(S{character}X a)"],
            ):
                with self.subTest(ascii(arguments)):
                    self.assert_well_formed_or_rejected(*grammar, *arguments)

    def test_literal_noncharacter_in_file_is_rejected(self):
        for character in "\ufffe\uffff":
            for arguments in (
                self.write_grammar(f"S -> 'a{character}'"),
                self.write_treebank(f"(S a{character})"),
            ):
                with self.subTest(ascii(character), option=arguments[0]):
                    self.assert_fails(
                        [*arguments, "--sample", 1, "--format", "svg"], repr(character)
                    )

    def test_characters_adjacent_to_forbidden_ranges_are_preserved(self):
        for word in ("a\ud7ff", "a\ue000", "a\ufffd", "a\U00010000", "a\U0001f9a6", "]]>", "&amp;"):
            with self.subTest(ascii(word)):
                grammar = self.write_grammar(f"S -> ${json.dumps(word)} [1]")
                svg = self.assert_succeeds(*grammar, "--sample", 1, "--format", "svg").stdout
                self.assertIn(word, [label.text for label in find_svg_labels(svg)])
