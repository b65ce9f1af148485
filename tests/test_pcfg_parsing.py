"""pcfg.py: CKY parsing, against published values and values calculated by hand."""

import json
import random
import re
from math import comb, exp, log
from unittest import mock

import pcfg
from tests.pcfg_examples import (
    ASTRONOMERS_GRAMMAR,
    STARS_SENTENCE,
)
from tests.support import PcfgTestCase, load_grammar, run_script


class AstronomersGrammarTests(PcfgTestCase):
    def test_parse_probabilities_match_textbook(self):
        result = self.get_json(*ASTRONOMERS_GRAMMAR, "--parse", STARS_SENTENCE)
        self.assertAlmostEqual(exp(result["log_probability"]), 0.0015876, 12)
        noun_attachment, verb_attachment = result["parses"]
        self.assertIn("(NP (NP stars) (PP", noun_attachment["tree"])
        for parse, probability, posterior in (
            (noun_attachment, 0.0009072, 4 / 7),
            (verb_attachment, 0.0006804, 3 / 7),
        ):
            self.assertAlmostEqual(exp(parse["log_probability"]), probability, 12)
            self.assertAlmostEqual(parse["share"], posterior)
            scored = self.get_json(*ASTRONOMERS_GRAMMAR, "--score", parse["tree"])
            self.assertAlmostEqual(exp(scored["log_probability"]), probability, 12)

    def test_parse_count_is_catalan_number(self):
        for phrase_count, expected_count in ((10, 58_786), (40, comb(82, 41) // 42)):
            sentence = "astronomers saw stars" + " with ears" * phrase_count
            self.assertEqual(
                self.get_json(*ASTRONOMERS_GRAMMAR, "--parse", sentence)["parse_count"],
                expected_count,
            )

    def test_chart_has_textbook_viterbi_and_inside_probabilities(self):
        text = self.get_text(*ASTRONOMERS_GRAMMAR, "--parse", STARS_SENTENCE, "--trace")
        for cell in (
            "1-2 saw V: Viterbi 1, inside 1 max V -> 'saw': 1 NP: Viterbi 0.04, inside 0.04",
            "1-5 saw stars with ears VP: Viterbi 0.009072, inside 0.015876 "
            "max VP -> V NP, split at 2: 0.7 * 1 * 0.01296 = 0.009072 "
            "lower VP -> VP PP, split at 3: 0.3 * 0.126 * 0.18 = 0.006804 "
            "inside 0.009072 + 0.006804 = 0.015876",
            "inside 1 * 0.1 * 0.015876 = 0.0015876",
        ):
            self.assertIn(cell, text)
        cell = self.get_json(*ASTRONOMERS_GRAMMAR, "--parse", STARS_SENTENCE, "--trace")["chart"][
            -2
        ]
        self.assertAlmostEqual(exp(cell["best"]["VP"]), 0.009072, 12)
        self.assertAlmostEqual(exp(cell["inside"]["VP"]), 0.015876, 12)

    def test_unknown_word_or_ungrammatical_sentence_exits_with_status_1(self):
        self.assert_fails(
            [*ASTRONOMERS_GRAMMAR, "--parse", "astronomers saw comets"], "'comets'", status=1
        )
        self.assert_fails(
            [*ASTRONOMERS_GRAMMAR, "--parse", "stars with ears with"],
            "'stars with ears' (NP)",
            status=1,
        )

    def test_batch_continues_after_failed_line(self):
        for command, stdin in {
            "--parse": f"astronomers saw comets\n\n{'saw ' * 151}\n{STARS_SENTENCE}\n",
            "--score": "(NP comets)\n(NP stars\n\n(PP (P with)\n    (NP ears))\n",
        }.items():
            result = run_script(
                pcfg, *ASTRONOMERS_GRAMMAR, command, "-", "--format", "json", stdin=stdin
            )
            log_probabilities = [
                json.loads(line)["log_probability"] for line in result.stdout.splitlines()
            ]
            self.assertEqual(
                (result.status, [value is None for value in log_probabilities]),
                (1, [True, True, False]),
            )


class UnaryCycleTests(PcfgTestCase):
    def test_unary_cycle_sums_to_1_over_infinitely_many_parses(self):
        grammar = self.write_grammar("S -> A [0.5] | 'a' [0.5] ⏎ A -> S [1]")
        result = self.get_json(*grammar, "--parse", "a")
        self.assertAlmostEqual(result["log_probability"], 0)
        self.assertEqual(
            [round(parse["share"], 9) for parse in result["parses"]], [0.5, 0.25, 0.125]
        )
        self.assertIn("infinitely many", self.get_text(*grammar, "--parse", "a"))

    def test_cycle_outside_top_parses_makes_parse_count_infinite(self):
        grammar = self.write_grammar(
            "S -> 'a' [.5] | A [.4] | B [.1] ⏎ A -> 'a' [1] ⏎ B -> B [.5] | 'a' [.5]"
        )
        self.assertEqual(
            self.get_json(*grammar, "--parse", "a", "--top", 1)["parse_count"], "infinite"
        )

    def test_cycle_probability_too_close_to_1_is_rejected(self):
        """1 - 0.999999999999 has only four significant digits in floating point."""
        grammar = self.write_grammar("S -> S [0.999999999999] | 'a' [0.000000000001]")
        self.assert_fails([*grammar, "--parse", "a"], "cycle at S")


class NumericRangeTests(PcfgTestCase):
    def test_tiny_probability_beside_large_one_does_not_underflow(self):
        grammar = self.write_grammar(
            "S -> 'a' S [0.000001] | 'b' [0.999999] ⏎ X -> 'a' X [0.9] | 'b' [0.1]"
        )
        text = self.get_text(*grammar, "--parse", "a " * 60 + "b")
        self.assertIn("P(sentence) 9.99999e-361, the sum", text)
        self.assertIn("P(tree) = 9.99999e-361, P(tree | sentence) = 1 ", text)

    def test_scaled_floats_avoid_decimal_fallback(self):
        grammar = pcfg.grammar_from_text("S -> S S [0.5] | a [0.000001] | b [0.499999]")
        with mock.patch.object(pcfg, "to_decimal_weight", side_effect=AssertionError):
            log_probability = pcfg.parse(grammar, ["a"] * 70).log_probability
        self.assertAlmostEqual(
            log_probability, log(comb(138, 69) // 70) + 69 * log(0.5) + 70 * log(1e-6)
        )

    def test_parses_with_incompatible_scales_are_summed_correctly(self):
        improbable_rules = "A -> a A [1e-20] | a [1] ⏎ B -> b B [1e-20] | b [1]"
        probable_rules = "X -> a X [.5] | a [.5] ⏎ Y -> b Y [.5] | b [.5]"
        grammar = self.write_grammar(
            f"S -> A Y [.5] | X B [.5] ⏎ {improbable_rules} ⏎ {probable_rules}"
        )
        result = self.get_json(*grammar, "--parse", "a " * 30 + "b " * 30)
        self.assertAlmostEqual(result["log_probability"], 29 * log(1e-20) + 30 * log(0.5))

    def test_inside_probability_above_float_range_does_not_overflow(self):
        grammar = pcfg.grammar_from_text("S -> S S [1e99] | a [1]", as_given=True)
        log_sum = pcfg.parse(grammar, "a a a a a").log_probability
        self.assertEqual(pcfg.format_log(log_sum), "1.4e+397")  # 14 parses of weight (1e99)^4

    def test_probability_is_rounded_identically_throughout_output(self):
        grammar = self.write_grammar("S -> A A [.75] | b [.25] ⏎ A -> a [.125] | b [.875]")
        text = self.get_text(*grammar, "--parse", "a a", "--trace")
        self.assertEqual(set(re.findall(r"0\.0117\d*", text)), {"0.0117188"})


class ChartTests(PcfgTestCase):
    def test_rule_with_2000_symbols_does_not_affect_parsing(self):
        """An unbracketed paragraph in a treebank produces such a rule."""
        treebank = "--treebank", self.write_file(f"(S a) (S {'a ' * 2000})")
        self.assertAlmostEqual(
            self.get_json(*treebank, "--parse", "a")["log_probability"], log(0.5)
        )

    def test_large_cell_reports_number_of_omitted_entries(self):
        text = self.get_text(
            *self.write_grammar("S -> A A A ⏎ A -> A A | a"), "--parse", "a " * 8, "--trace"
        )
        # 2 split points among 7 positions give 21 rule applications, of which 12 are shown.
        self.assertIn("... 9 more terms", text)
        ambiguous_grammar = self.write_grammar(
            "S -> C0 ⏎ " + " ⏎ ".join(f"C{index} -> a" for index in range(20))
        )
        # S and 12 of the 20 other nonterminals are shown.
        self.assertIn(
            "... and 8 more,", self.get_text(*ambiguous_grammar, "--parse", "a", "--trace")
        )

    def test_lecture_sentences_have_one_parse_each(self):
        for sentence in ("I eat anchovies", "I slept", "the cat slept under the table"):
            self.assertEqual(self.get_json("--parse", sentence)["parse_count"], 1)

    def test_failed_parse_is_reported_in_json_and_svg(self):
        result = run_script(pcfg, "--parse", "cat the", "--format", "json")
        self.assertIn("no S spans the sentence", json.loads(result.stdout)["error"])
        self.assert_fails(["--parse", "cat the", "--format", "svg"], "no parse", status=1)


class TieBreakingTests(PcfgTestCase):
    def test_tied_nonterminals_in_cell_are_sorted_by_name(self):
        grammar = self.write_grammar("S -> A [1] ⏎ A -> C [.1] ⏎ C -> x [.3] ⏎ B -> x [.03]")
        [cell] = self.get_json(*grammar, "--as-given", "--parse", "x", "--trace")["chart"]
        self.assertEqual(list(cell["best"]), ["C", "A", "B", "S"])

    def test_tie_selects_earlier_split_for_any_weights(self):
        rng = random.Random(2)
        for _ in range(30):
            text = "S -> S and S {} | a {} | b {}".format(*(rng.random() for _ in range(3)))
            for extra_options in ([], ["--binarize"]):
                options = (
                    *self.write_grammar(text),
                    "--normalize",
                    *extra_options,
                    "--format",
                    "trees",
                )
                tree = self.get_text(*options, "--parse", "a and b and b and a")
                self.assertEqual(tree, "(S (S a) and (S (S b) and (S (S b) and (S a))))")

    def test_tie_at_same_split_is_ordered_by_nonterminal_name(self):
        names = "HCAFJBEGID"
        rules = f"S -> {' | '.join(names)} ⏎ " + " ⏎ ".join(f"{name} -> 'a'" for name in names)
        parses = pcfg.parse(load_grammar(rules), "a", top=10).parses
        self.assertEqual([tree.derivation[1].lhs for tree in parses], sorted(names))

    def test_tie_selects_same_parse_in_every_format(self):
        text = (
            "S -> A Y .6 | X C .4 ⏎ Y -> B C .6 | yes .4 ⏎ X -> A B .9 | no .1"
            " ⏎ A -> a 1.0 ⏎ B -> b 1.0 ⏎ C -> c 1.0"
        )
        options = *self.write_grammar(text), "--parse", "a b c"
        expected_tree = "(S (A a) (Y (B b) (C c)))"  # both parses have 0.36; this splits earlier
        self.assertIn("max S -> A Y", self.get_text(*options, "--trace"))
        self.assertEqual(
            re.findall(r"(?m)^\(.*", self.assert_succeeds(*options).stdout)[0], expected_tree
        )
        self.assertEqual(self.get_json(*options)["parses"][0]["tree"], expected_tree)
        self.assertEqual(self.get_text(*options, "--format", "trees"), expected_tree)
