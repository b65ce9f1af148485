"""pcfg.py against naive reference implementations, on seeded random grammars."""

import random
import unittest
from itertools import product
from math import exp, inf, prod

import pcfg
from tests.pcfg_reference import (
    NONTERMINALS,
    compute_inside_by_iteration,
    compute_sorted_probabilities,
    enumerate_derivations,
    generate_random_grammar,
)


class ReferenceComparisonTests(unittest.TestCase):
    def test_k_best_parses_count_and_inside_probability_match_enumeration(self):
        rng = random.Random(1)
        ambiguous_count = 0
        for _ in range(600):
            grammar = generate_random_grammar(rng, allow_unary_cycles=False)
            words = rng.choices("ab", k=rng.randint(1, 6))
            derivations = enumerate_derivations(grammar, ("S",), words)
            expected = compute_sorted_probabilities(grammar, derivations)
            ambiguous_count += len(derivations) > 5
            for variant in (pcfg.Binarizer(grammar).binarize(), grammar):
                result = pcfg.parse(variant, " ".join(words), top=5)
                self.assertEqual(result.parse_count, len(derivations))
                self.assertAlmostEqual(exp(result.log_probability), sum(expected), 12)
                self.assertEqual(
                    len({tuple(parse.derivation) for parse in result.parses}), len(expected[:5])
                )
                for parse, probability in zip(result.parses, expected[:5], strict=True):
                    self.assertAlmostEqual(exp(parse.log_probability), probability, 12)
            for parse in result.parses:
                self.assertIn(parse.derivation, derivations)
        self.assertGreater(ambiguous_count, 20)

    def test_grammar_with_unary_cycles_matches_fixed_point_iteration(self):
        rng = random.Random(2)
        cyclic_count = 0
        for _ in range(80):
            grammar = generate_random_grammar(rng, allow_unary_cycles=True)
            words = "".join(rng.choices("ab", k=2))
            result = pcfg.parse(grammar, " ".join(words), top=3)
            self.assertAlmostEqual(
                exp(result.log_probability), compute_inside_by_iteration(grammar, words), 7
            )
            # Without a cycle two words take at most 9 steps, and a cycle adds at most 3.
            derivations = enumerate_derivations(grammar, ("S",), words, max_steps=12)
            has_cycle = any(len(derivation) > 9 for derivation in derivations)
            cyclic_count += has_cycle
            self.assertEqual(result.parse_count, inf if has_cycle else len(derivations))
            expected = compute_sorted_probabilities(grammar, derivations)[:3]
            for parse, probability in zip(result.parses, expected, strict=True):
                self.assertAlmostEqual(exp(parse.log_probability), probability, 12)
        self.assertGreater(cyclic_count, 5)

    def test_sampled_tree_is_scored_identically_and_found_by_parser(self):
        rng = random.Random(3)
        for seed in range(100):
            grammar = generate_random_grammar(rng, allow_unary_cycles=False)
            derivation, words = pcfg.Sampler(grammar, seed, max_steps=4).sample_derivation()
            sampled_tree = pcfg.score_derivation(grammar, derivation, words)
            self.assertEqual(pcfg.get_yield(derivation), words)
            self.assertEqual(
                pcfg.score_tree_text(grammar, pcfg.format_bracketed(sampled_tree)), [sampled_tree]
            )
            self.assertIn(sampled_tree, pcfg.parse(grammar, " ".join(words), top=10_000).parses)

    def test_termination_probability_matches_fixed_point_iteration(self):
        rng = random.Random(4)
        for _ in range(20):
            grammar = generate_random_grammar(rng, allow_unary_cycles=True)
            termination = dict.fromkeys(NONTERMINALS, 0)
            for _, lhs in product(range(500), NONTERMINALS):
                termination[lhs] = sum(
                    grammar.probability[rule]
                    * prod(termination.get(symbol, 1) for symbol in rule.rhs)
                    for rule in grammar.rules[lhs]
                )
            self.assertAlmostEqual(
                1 - pcfg.compute_nontermination_probability(grammar), termination["S"], delta=0.005
            )
