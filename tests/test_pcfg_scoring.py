"""pcfg.py: the probability of a tree given with --score."""

import json
from math import exp, log

import pcfg
from tests.pcfg_examples import (
    ASTRONOMERS_GRAMMAR,
    CAT,
)
from tests.support import PcfgTestCase


class ScoringTests(PcfgTestCase):
    def test_tree_with_missing_rule_names_it_and_has_null_score(self):
        tree = "(S (NP stars) (VP (V saw)))"
        self.assertIn(
            "is 0 because the grammar lacks the rule VP -> V.",
            self.get_text(*ASTRONOMERS_GRAMMAR, "--score", tree),
        )
        scored = self.get_json(*ASTRONOMERS_GRAMMAR, "--score", tree)
        self.assertEqual((scored["log_probability"], scored["missing_rules"]), (None, ["VP -> V"]))

    def test_subtree_probability_is_reported_as_conditional_on_its_root(self):
        self.assertIn("P(tree | NP)", self.get_text(*ASTRONOMERS_GRAMMAR, "--score", "(NP stars)"))

    def test_root_node_is_added_as_in_treebank(self):
        treebank = "--treebank", self.write_file("(S a) (NP b)")
        for tree in ("(S a)", "( (S a))", "[ROOT [S a]]"):
            self.assertAlmostEqual(
                self.get_json(*treebank, "--score", tree)["log_probability"], log(0.5)
            )

    def test_unlabelled_outer_bracket_does_not_affect_later_tree(self):
        trees = "( (NP stars)) (VP (V saw))"
        result = self.assert_succeeds(*ASTRONOMERS_GRAMMAR, "--score", trees, "--format", "json")
        scored = [json.loads(line)["tree"] for line in result.stdout.splitlines()]
        self.assertEqual(scored, ["(NP stars)", "(VP (V saw))"])
        root_warning = "as ROOT"
        self.assertNotIn(root_warning, result.stderr)
        self.assertIn(root_warning, self.assert_succeeds(*self.write_treebank(trees)).stderr)

    def test_trees_concatenated_without_newline_are_scored_separately(self):
        result = self.assert_succeeds(
            *ASTRONOMERS_GRAMMAR, "--score", "-", stdin="(NP\n stars)(NP\n ears)"
        )
        self.assertEqual(result.stdout.count("Probability  0.18"), 2)

    def test_unbalanced_tree_or_plain_sentence_is_rejected(self):
        self.assert_fails(["--score", "(S (NP a)"], "closing bracket")
        self.assert_fails(["--score", "the dog barked"], "expected a tree")

    def test_score_after_tree_is_ignored(self):
        for tree in ("(S a) (p=0.25)", "(S a) # 2.5E-4"):
            scored = self.get_json(*self.write_grammar("S -> a | b"), "--score", tree)
            self.assertAlmostEqual(exp(scored["log_probability"]), 0.5)

    def test_unknown_nonterminal_and_terminal_get_suggestions(self):
        text = self.get_text("--score", "(Nn catt)")
        self.assertIn("the nonterminal Nn (did you mean N", text)
        terminal_marker = "the terminal"
        self.assertIn(f"and {terminal_marker} 'catt' (did you mean cat", text)
        self.assertIn("Probability 0 Note: the probability is 0", text)
        self.assertNotIn(terminal_marker, self.get_text("--score", "(N slept)"))

    def test_single_rule_probability_is_shown_without_product(self):
        self.assertTrue(
            self.get_text(*self.write_grammar("S -> a [1]"), "--score", "(S a)").endswith(
                "Probability 1"
            )
        )

    def test_tree_with_empty_rule_is_scored(self):
        self.assertEqual(pcfg.score(pcfg.grammar_from_text("S -> ε"), "(S)"), 0)

    def test_root_node_is_not_added_with_other_start_symbol(self):
        result = self.get_json(*self.write_treebank(f"({CAT})"), "--start", "S", "--score", CAT)
        self.assertEqual(result["tree"], CAT)
