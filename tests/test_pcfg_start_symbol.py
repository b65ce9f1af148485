"""pcfg.py: selection of the start symbol of a grammar file."""

import random

import pcfg
from tests.pcfg_examples import UNIFORM_WARNING
from tests.pcfg_support import GrammarTestCase
from tests.support import load_grammar, run_script


class StartSymbolTests(GrammarTestCase):
    def test_option_overrides_directive_which_overrides_conventional_name(self):
        rules = "N -> 'n' ⏎ S -> 's' ⏎ ROOT -> 'r'"
        self.assertEqual(
            self.get_json(*self.write_grammar(f"%start N ⏎ {rules}"), "--start", "S")["start"], "S"
        )
        expected_starts = {
            f"%start N ⏎ {rules}": "N",
            rules: "ROOT",
            "N -> 'n' ⏎ S -> N": "S",
            "N -> 'n'": "N",
        }
        for text, start in expected_starts.items():
            self.assertEqual(load_grammar(text).start, start)

    def test_header_line_or_conventional_name_selects_start(self):
        for text, start in {
            "TOP ⏎ S -> a ⏎ TOP -> b": "TOP",
            "X ; 1.0 ⏎ S a 1 ⏎ X b 1": "X",
            "Grammar with 2 productions (start state = X) ⏎ S -> 'a' ⏎ X -> 'b'": "X",
            "1 START S . ⏎ 1 S otters swim": "START",
            "Top -> S S ⏎ S -> a": "Top",
            "VP -> S ⏎ S -> VP | a": "S",
        }.items():
            self.assertEqual(self.get_json(*self.write_grammar(text))["start"], start)
        top_grammar = "TOP -> S [0.5] | N [0.5] ⏎ S -> N 'swim' [1] ⏎ N -> 'otters' [1]"
        self.assertAlmostEqual(self.get_sentence_probability(top_grammar, "otters swim"), 0.5)
        warning = self.get_only_warning("N -> 'otters' [1] ⏎ S -> N 'swim' [1]")
        self.assertEqual(warning, "rules.txt:2: the start symbol is S, not the first rule's N")

    def test_start_directive_changes_only_the_start_symbol(self):
        text = "S -> N swim .8 ⏎ N -> otters .5 | 'USA' .1"
        probability = self.get_sentence_probability(
            f"%start S ⏎ {text}", "otters swim", "--as-given"
        )
        self.assertAlmostEqual(probability, 0.4)
        for rules in (
            text,
            "S -> N swim [0.8] ⏎ N -> otters [0.5] | 'USA' [0.1]",
            "S -> N swim [.8] ⏎ N -> otters [.5] ⏎ N -> 'USA' [.1]",
            "S -> 's | dogs' | 'a'",
            "S -> S",
            "S -> otters swim [0.8]",
        ):
            with self.subTest(rules):
                declared = self.get_probabilities(f"%start S ⏎ {rules}", as_given=True)
                self.assertEqual(declared, self.get_probabilities(rules, as_given=True))
        resembles_saved_grammar = "%start N ⏎ N -> otters [0.5] ⏎ N -> 'USA' [0.5]"
        self.assertEqual(set(load_grammar(resembles_saved_grammar).words), {"otters", "USA"})

    def test_default_start_reaches_most_nonterminals_and_failed_parse_suggests_start(self):
        text = "NP -> D N ⏎ IP -> NP V ⏎ D -> the ⏎ N -> otters ⏎ V -> swim"
        self.assertEqual(
            self.get_warnings(text),
            "rules.txt:2: the start symbol is IP, not the first rule's NP\n" + UNIFORM_WARNING,
        )
        suggestion = "--start"
        self.assert_fails(
            [*self.write_grammar("S -> 'a' N 1 ⏎ N -> 'b' 1"), "--parse", "b"], suggestion, status=1
        )
        self.assertNotIn(suggestion, run_script(pcfg, "--parse", "the the").stderr)

    def test_default_start_matches_naive_transitive_closure(self):
        rng = random.Random(1)
        for _ in range(200):
            successors = {name: rng.sample("ABCDEF", rng.choice([0, 1, 1, 2])) for name in "ABCDEF"}
            reachable = {name: {name} for name in successors}
            for name in list(successors) * 6:
                reachable[name] = reachable[name].union(
                    *(reachable[child] for child in successors[name])
                )
            text = "\n".join(f"{name} -> 'w' {' '.join(successors[name])}" for name in successors)
            expected = max(successors, key=lambda name: len(reachable[name]))
            self.assertEqual(pcfg.grammar_from_text(text).start, expected)

    def test_unreachable_nonterminals_are_listed(self):
        self.assertIn(
            "Unreachable from S: X", self.get_text(*self.write_grammar("S -> 'a' ⏎ X -> S"))
        )

    def test_sentence_is_parsed_from_s_when_lexicon_comes_first(self):
        text = "N -> 'dogs' [1] ⏎ S -> N 'bark' [1]"
        self.assertEqual(self.get_sentence_probability(text, "dogs bark"), 1)

    def test_suggested_start_option_parses_phrase(self):
        text = "S -> 'a' N 1 ⏎ N -> 'b' .25 | 'c' .75"
        self.assert_fails([*self.write_grammar(text), "--parse", "b"], "--start", status=1)
        self.assertAlmostEqual(self.get_sentence_probability(text, "b", "--start", "N"), 0.25)
