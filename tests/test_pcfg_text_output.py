"""pcfg.py: layout of trees, tables and diagnostics as terminal text."""

import re
from unittest import mock

from tests.support import PcfgTestCase


class TreeDrawingTests(PcfgTestCase):
    def sample_single_tree(self, tree, *options, **settings):
        """Return the output of one sample from the treebank that contains only `tree`."""
        return self.assert_succeeds(
            *self.write_treebank(tree), "--sample", 1, *options, **settings
        ).stdout

    def test_tree_with_double_width_characters_is_aligned(self):
        expected_lines = [
            "       S",
            "  ┌────┼────┐",
            "  A    │    C",
            "  │    │    │",
            "猫猫  is  here",
        ]
        self.assertIn(
            "\n".join(expected_lines),
            self.sample_single_tree("(S (A 猫猫) is (C here))", "--trees"),
        )

    def test_cp1252_terminal_gets_ascii_edges(self):
        arguments = "(S a b)", "--trees"
        self.assertIn(
            "++-+", self.sample_single_tree(*arguments, encoding="cp1252", is_terminal=True)
        )
        self.assertIn("┌┴─┐", self.sample_single_tree(*arguments, encoding="cp1252"))

    def test_tree_wider_than_output_is_printed_as_outline(self):
        words = [f"word{index}" for index in range(30)]
        tree = f"(S (A {' '.join(words)}) and (B (C it)))"
        outline = self.sample_single_tree(tree, "--trees").splitlines()[2:-2]
        self.assertLessEqual(max(map(len, outline)), 80)
        self.assertEqual(re.findall(r"word\d*", "\n".join(outline)), words)
        self.assertEqual(outline[-3:], ["  'and'", "  B", "    C 'it'"])

    def test_deep_tree_and_trace_fit_output_width(self):
        tree = f"(S {'x ' * 60}" + "(S a " * 400 + ")" * 401
        *lines, _ = self.sample_single_tree(tree, "--trace", "--trees", "--seed", 1).splitlines()
        self.assertLessEqual(max(map(len, lines)), 80)
        *lines, _ = (
            self.assert_succeeds("--score", tree, "--trees").stdout.split("\n\n(S")[0].splitlines()
        )
        self.assertLessEqual(max(map(len, lines)), 80)

    def test_middle_child_has_vertical_edge(self):
        tree = self.assert_succeeds(
            *self.write_grammar("S -> a b ccccc"), "--sample", 1, "--trees"
        ).stdout
        self.assertIn("┌──┼────┐", tree)
        tree = self.assert_succeeds(
            *self.write_grammar("S -> a b c d e"), "--sample", 1, "--trees"
        ).stdout
        self.assertIn("┌──┬──┼──┬──┐", tree)

    def test_terminal_of_unknown_size_defaults_to_80_columns(self):
        arguments = *self.write_grammar("S ->" + " word" * 20), "--sample", 1, "--trees"
        with mock.patch("os.get_terminal_size", side_effect=OSError):
            self.assertIn("┌", self.assert_succeeds(*arguments, env={"COLUMNS": ""}).stdout)
            self.assertNotIn(
                "┌", self.assert_succeeds(*arguments, env={"COLUMNS": ""}, is_terminal=True).stdout
            )


class TextLayoutTests(PcfgTestCase):
    def test_control_character_is_escaped_on_terminal(self):
        result = self.assert_succeeds(
            "--grammar", self.write_file("S -> 'a\x9b'"), is_terminal=True
        )
        self.assertIn("'a\\u009b'", result.stdout)

    def test_empty_yield_keeps_its_label(self):
        self.assertIn(
            "\nYield\n",
            self.assert_succeeds(*self.write_grammar("S -> ε"), "--sample", 1, "--trace").stdout,
        )

    def test_empty_column_has_zero_width(self):
        self.assertIn(
            "  S -> 'a'  1\n", self.assert_succeeds(*self.write_grammar("S -> a [1]")).stdout
        )

    def test_long_sentential_form_is_truncated_on_the_right(self):
        text = self.assert_succeeds(
            *self.write_grammar("S -> A" + " word" * 30 + " ⏎ A -> a"), "--sample", 1, "--trace"
        ).stdout
        self.assertRegex(text, r"\[A\]( word)+ \.\.\.\n")

    def test_warning_longer_than_terminal_is_not_wrapped(self):
        grammar = self.write_grammar("S -> a | b")
        for is_terminal in (False, True):
            [line] = self.assert_succeeds(*grammar, is_terminal=is_terminal).stderr.splitlines()
            self.assertGreater(len(line), 80)

    def test_fast_command_shows_no_progress(self):
        with mock.patch("time.monotonic", return_value=0):
            self.assertEqual(self.assert_succeeds(is_terminal=True).stderr, "")
