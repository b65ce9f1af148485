"""The Python API of both scripts: argument types, errors, reprs and notebook display."""

import unittest
from math import exp, log
from unittest import mock

import coals
import pcfg
from tests.pcfg_examples import ASTRONOMERS_GRAMMAR, STARS_SENTENCE
from tests.support import ROOT, run_script


class ArgumentTests(unittest.TestCase):
    def test_readers_accept_string_path_or_list_of_either(self):
        text_path = ROOT / "corpora/woodchuck.txt"
        treebank_path = ROOT / "corpora/treebank.mrg"
        for convert in (str, lambda path: path, lambda path: [path], lambda path: [str(path)]):
            expected_texts = [text_path.read_bytes().decode()]
            self.assertEqual(coals.read_texts(convert(text_path)), expected_texts)
            self.assertEqual(len(pcfg.read_treebank(convert(treebank_path))), 30)

    def test_stopwords_string_is_split_into_words(self):
        columns = coals.Model("a wood w o d", stopwords="wood a").columns
        self.assertEqual(columns, ["d", "o", "w"])

    def test_token_list_is_parsed_without_normalization(self):
        grammar = pcfg.grammar_from_text("S -> otters swim")
        self.assertEqual(pcfg.parse(grammar, ["otters", "swim"]).parse_count, 1)
        self.assertEqual(pcfg.parse(grammar, ["Otters", "swim"]).parse_count, 0)

    def test_score_accepts_parse_from_any_grammar(self):
        grammar = pcfg.read_grammar(ASTRONOMERS_GRAMMAR[1])
        viterbi_parse = pcfg.parse(grammar, STARS_SENTENCE).parses[0]
        self.assertAlmostEqual(exp(pcfg.score(grammar, viterbi_parse)), 0.0009072, 12)
        [unknown_word_parse] = pcfg.parse(pcfg.grammar_from_text("S -> <unk>"), "yak").parses
        other_grammar = pcfg.grammar_from_text("S -> yak .25 | gnu .75")
        self.assertAlmostEqual(exp(pcfg.score(other_grammar, unknown_word_parse)), 0.25)

    def test_invalid_step_raises_input_error(self):
        model = coals.Model("p q")
        for step in (0, -1, 4, "pmi"):
            self.assertRaises(coals.InputError, model.table(["p"], ["q"]).after, step)
        for step in (0, 2, "pmi"):
            self.assertRaises(coals.InputError, model.vector, {0: 4}, step)

    def test_invalid_argument_raises_input_error(self):
        grammar = pcfg.grammar_from_text("S -> a")
        partial_grammar = pcfg.grammar_from_text("S -> 'a' X", as_given=True)
        for script, function_name, *arguments in [
            (coals, "Model", ["the", "cat", "sat"]),
            (coals, "Model", [["the", "cat"]]),
            (coals, "Model", ROOT / "corpora/woodchuck.txt"),
            (coals, "Model", "p q", 0),
            (coals, "read_texts", "missing.txt"),
            (coals, "neighbours", coals.Model("p q"), "p", 0),
            (coals, "neighbours", coals.Model("p q"), "p", 1, 2),
            (pcfg, "read_treebank", "missing.mrg"),
            (pcfg, "read_treebank", []),
            (pcfg, "read_grammar", "missing.pcfg"),
            (pcfg, "estimate", []),
            (pcfg, "parse", grammar, "a", 0),
            (pcfg, "parse", grammar, []),
            (pcfg, "score", grammar, "(S a) (S a)"),
            (pcfg, "score", grammar, pcfg.parse(grammar, "a")),
            (pcfg, "sample", partial_grammar, 1),
        ]:
            with self.subTest(function_name), self.assertRaises(script.InputError):
                getattr(script, function_name)(*arguments)


class NotebookTests(unittest.TestCase):
    def setUp(self):
        self.grammar = pcfg.read_grammar(ASTRONOMERS_GRAMMAR[1])

    def test_grammar_repr_shows_sizes(self):
        self.assertEqual(repr(self.grammar), "<Grammar start='S' categories=6 rules=12 words=6>")

    def test_parse_result_repr_shows_parse_count_or_lower_bound(self):
        for top, parse_count in ((3, "parses=2"), (1, "parses>1")):
            result = pcfg.parse(self.grammar, STARS_SENTENCE, top=top)
            fields = f"'{STARS_SENTENCE}' {parse_count} log_probability={log(0.0015876):.6g}"
            self.assertEqual(repr(result), f"<{type(result).__name__} {fields}>")

    def test_model_repr_shows_sizes_and_settings(self):
        self.assertEqual(
            repr(coals.Model("p q p r", window=2, columns=2, flat=True)),
            "<Model tokens=4 words=3 columns=2 window=2 flat=True lines=False>",
        )

    def test_table_repr_shows_shape_and_total(self):
        table = coals.Model("p q r").table("pq", "pqr")
        self.assertEqual(repr(table), "<Table rows=2 columns=3 total=22>")

    def test_svg_repr_equals_command_line_output(self):
        expected = run_script(coals, "--text", "p q r", "--format", "svg").stdout
        self.assertEqual(coals.Model("p q r").table("pqr", "pqr")._repr_svg_() + "\n", expected)
        expected = run_script(
            pcfg, *ASTRONOMERS_GRAMMAR, "--format", "svg", "--parse", STARS_SENTENCE
        ).stdout
        self.assertEqual(pcfg.parse(self.grammar, STARS_SENTENCE)._repr_svg_() + "\n", expected)

    def test_svg_repr_of_empty_or_oversized_result_is_none(self):
        model = coals.Model(" ".join(f"w{index}" for index in range(201)))
        self.assertIsNone(model.table(model.words, ["w1"])._repr_svg_())
        self.assertIsNone(model.table([], [])._repr_svg_())
        self.assertIsNone(pcfg.parse(self.grammar, "with")._repr_svg_())
        for limit_name in ("MAX_SVG_TREES", "MAX_SVG_NODES"):
            with mock.patch.object(pcfg, limit_name, 1):
                self.assertIsNone(pcfg.parse(self.grammar, STARS_SENTENCE)._repr_svg_())
