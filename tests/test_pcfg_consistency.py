"""pcfg.py: the probability that a derivation terminates, which is 1 for a consistent PCFG."""

import random

import pcfg
from tests.support import PcfgTestCase, load_grammar


class TerminationProbabilityTests(PcfgTestCase):
    def test_termination_probability_matches_closed_form(self):
        # For S -> S S [p] | 'a', the least root of x = p x^2 + 1 - p is min(1, (1 - p) / p).
        for p in (0.1, 0.5, 0.5001, 0.6, 0.99):
            grammar = load_grammar(f"S -> S S [{p}] | 'a' [{1 - p}]")
            self.assertAlmostEqual(
                1 - pcfg.compute_nontermination_probability(grammar), min(1, (1 - p) / p), 9
            )
        self.assertEqual(
            1
            - pcfg.compute_nontermination_probability(
                load_grammar("S -> S S | A ⏎ A -> A A | 'a'")
            ),
            1,
        )
        self.assertAlmostEqual(
            1 - pcfg.compute_nontermination_probability(load_grammar("S -> 'a' | X ⏎ X -> X")), 0.5
        )
        inconsistency_label = "Inconsistent"
        text = self.get_text(*self.write_grammar("S -> S S"))
        self.assertIn("terminates with probability 0 S -> S S", text)
        self.assertIn(inconsistency_label, text)
        self.assertNotIn(inconsistency_label, self.get_text(*self.write_grammar("S -> S S | 'a'")))

    def test_nested_critical_components_accumulate_no_error(self):
        components = " ⏎ ".join(
            f"C{index} -> C{index} C{index} [0.5] | C{index + 1} [0.5]" for index in range(40)
        )
        # Critical too: the expected number of C40 descendants after two steps is 1/2 * 2 = 1.
        cycle = "C40 -> D D [.25] | 'c' [.75] ⏎ D -> C40 C40 [1]"
        text = self.get_text(
            *self.write_grammar(f"S -> S S [0.6] | C0 [0.4] ⏎ {components} ⏎ {cycle}")
        )
        self.assertIn("terminates with probability 0.666667 (2/3)", text)

    def test_component_of_600_nonterminals_matches_closed_form(self):
        rng = random.Random(1)
        # Every nonterminal has the same equation.
        for p, expected in ((0.25, 1), (0.26, 0.48 / 0.52)):
            binary_rhs = [f"C{rng.randrange(600)} C{rng.randrange(600)} [{p}]" for _ in range(1200)]
            rules = [
                f"C{index} -> {binary_rhs[index]} | {binary_rhs[~index]} | a [{1 - 2 * p}]"
                for index in range(600)
            ]
            self.assertAlmostEqual(
                1 - pcfg.compute_nontermination_probability(load_grammar(" ⏎ ".join(rules))),
                expected,
            )

    def test_rule_with_nonterminating_child_never_terminates(self):
        grammar = self.write_grammar("S -> A B ⏎ A -> a ⏎ B -> B b")
        self.assert_fails([*grammar, "--sample", 1], "no derivation terminates")

    def test_zero_probability_rule_does_not_affect_termination(self):
        grammar = pcfg.grammar_from_text("S -> S S [0.5] | a [0.5] | X [0]\nX -> X X [1]")
        self.assertEqual(pcfg.compute_nontermination_probability(grammar), 0)

    def test_newton_step_doubles_estimate_when_slope_exceeds_1(self):
        nontermination = {"S": 0.01}  # the slope for S -> S S [0.9] is about 1.8
        pcfg.apply_newton_step(["S"], 1, {"S": [(0.9, ["S", "S"])]}, nontermination)
        self.assertEqual(nontermination, {"S": 0.02})

    def test_probability_near_0_or_1_is_not_rounded_to_it(self):
        almost_always = "S -> S a [0.5] | X [1e-12] | a [0.5] ⏎ X -> X X [1]"  # 1e-12 / 0.5
        self.assertIn(
            "probability 1 - 2e-12 S ->", self.get_text(*self.write_grammar(almost_always))
        )
        almost_never = "S -> X [1] | a [1e-20] ⏎ X -> X X [1]"
        self.assertIn(
            "probability below 1e-09 S ->", self.get_text(*self.write_grammar(almost_never))
        )
