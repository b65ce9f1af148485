"""pcfg.py: maximum likelihood estimates from a treebank, as --rule and the rule table show them."""

import json
import os
import unittest

from tests.process_support import build_command, run_process
from tests.support import ROOT, PcfgTestCase


class EstimationTests(PcfgTestCase):
    def test_json_has_start_symbol_and_rule_counts(self):
        grammar = self.get_json("--treebank", "-", stdin="(VP eat (NP it)) (VP go)")
        self.assertEqual(grammar["start"], "VP")
        rule = {"lhs": "VP", "rhs": [{"word": "eat"}, "NP"], "count": 1, "probability": 0.5}
        self.assertIn(rule, grammar["rules"])

    def test_rule_counts_match_occurrences_in_treebank_file(self):
        text = (ROOT / "corpora/treebank.mrg").read_text()
        dog_count = text.count("(N dog)")
        noun_count = text.count("(N ")
        for query in ("N -> 'dog'", "N→dog"):
            self.assertIn(
                f"/ count(N) = {dog_count} / {noun_count} =", self.get_text("--rule", query)
            )
        self.assertEqual(
            sum(tree["uses"] for tree in self.get_json("--rule", "N")["trees"]), noun_count
        )

    def test_unseen_rule_has_probability_0(self):
        self.assertEqual(self.get_json("--rule", "NP -> N Det")["probability"], 0)

    def test_large_grammar_is_truncated_in_text_but_not_in_json(self):
        treebank = [
            "--treebank",
            self.write_file("".join(f"(S (N w{index}))" for index in range(300))),
        ]
        self.assertIn("295 more for N", self.get_text(*treebank))
        self.assertIn("298 more for N", self.get_text(*treebank, "--top", 2))
        self.assertEqual(len(self.get_json(*treebank)["rules"]), 301)


class RuleQueryTests(PcfgTestCase):
    def test_full_stop_resolves_to_terminal_or_nonterminal(self):
        treebank = self.write_treebank("(S (. .)) (S (. .)) (S .)")
        self.assertEqual(self.get_json(*treebank, "--rule", ". -> .")["rhs"], [{"word": "."}])
        self.assertEqual(self.get_json(*treebank, "--rule", "S -> .")["rhs"], ["."])

    def test_symbols_with_arrow_quotes_or_function_tag_are_found(self):
        treebank = self.write_treebank("(S (A->B ''))")
        self.assertEqual(self.get_json(*treebank, "--rule", "A->B")["total"], 1)
        self.assertEqual(self.get_json(*treebank, "--rule", "A->B -> ''")["count"], 1)
        self.assertEqual(self.get_json("--strip-tags", "--rule", "NP-SBJ")["total"], 70)

    def test_rule_query_lists_trees_and_truncates_above_30(self):
        self.assertIn("N -> 'slept' occurs in no tree.", self.get_text("--rule", "N -> slept"))
        self.assertIn("VP occurs 34 times", self.get_text("--rule", "VP"))
        truncation_marker = "more"
        self.assertNotIn(truncation_marker, self.get_text("--rule", "S"))
        self.assertIn(
            f"21 {truncation_marker} 21",
            self.get_text(*self.write_treebank("(S a)" * 31), "--rule", "S"),
        )
        self.assertIn("from 30 trees", self.get_text())

    def test_probability_from_grammar_file_is_shown_without_division(self):
        text = self.get_text(*self.write_grammar("S -> a [.25] | b [.75]"), "--rule", "S -> a")
        self.assertIn(
            "P(S -> 'a') = 0.25. The probabilities are as given in the grammar file.", text
        )

    def test_leading_hyphen_needs_equals_sign_and_escaped_symbols_are_found(self):
        treebank = "--treebank", self.write_file("""(-LRB- a'b"c)""")
        self.assert_fails([*treebank, "--rule", "-LRB-"], "--rule=-LRB-")
        self.assertEqual(self.get_json(*treebank, r"""--rule=\-LRB- -> $"a'b\"c" """)["count"], 1)

    def test_nonterminal_that_ends_in_hyphen_is_not_taken_for_shell_redirection(self):
        treebank = self.write_treebank("(S (NP- otters) (NP- herons))")
        self.assertEqual(self.get_json(*treebank, "--rule", "NP-")["total"], 2)
        self.assert_fails([*treebank, "--rule", "S-"], "shell")

    def test_rule_truncated_by_shell_redirection_suggests_quotes(self):
        # A shell removes "> Det" from --rule NP -> Det N, and "> Pro" from --rule NP -> Pro.
        for arguments in (["NP", "-", "N"], ["NP", "-"]):
            with self.subTest(arguments):
                self.assert_fails(["--rule", *arguments], "shell", ">", '--rule "')
        self.assertEqual(self.get_json("--rule", "NP -> Det N")["probability"], 46 / 70)

    @unittest.skipUnless(os.name == "posix", "requires a POSIX shell")
    def test_quoted_rule_from_redirection_error_succeeds_in_shell(self):
        def run_in_shell(arguments):
            shell = ["sh", "-c", f'exec "$@" --format json {arguments}', "sh"]
            return run_process([*shell, *build_command(self.script)], cwd=self.directory)

        for rule in ("NP -> Det N", "NP -> Pro", "NP->Det N", "NP->Pro"):
            with self.subTest(rule):
                result = run_in_shell(f"--rule {rule}")
                self.assertEqual(result.status, 2)
                _, _, suggestion = result.stderr.partition("redirection; put the rule in quotes: ")
                self.assertEqual(
                    json.loads(run_in_shell(suggestion).stdout)["probability"], 46 / 70
                )
