"""pcfg.py: sampling sentences and trees from a grammar."""

import os
import re
import subprocess
import sys
from collections import Counter
from math import exp, log

import pcfg
from tests.support import ROOT, PcfgTestCase


class SamplingTests(PcfgTestCase):
    def test_sample_prints_one_line_per_sentence(self):
        self.assertEqual(len(self.assert_succeeds("--sample", 7).stdout.splitlines()), 7)

    def test_seed_gives_same_samples_under_any_hash_seed(self):
        command = [sys.executable, ROOT / "pcfg.py", "--sample", "20", "--seed", "5"]
        for hash_seed in "12":
            env = {**os.environ, "PYTHONHASHSEED": hash_seed}
            output = subprocess.check_output(command, env=env, text=True)
            self.assertEqual(output, self.assert_succeeds(*command[2:]).stdout)

    def test_most_default_samples_are_grammatical(self):
        ungrammatical_patterns = (
            r"^\(S \(VP (?!(\(VP )*\(V (cut|eat))",  # an imperative in the past tense
            r"(?<!^\(S )\(NP \(Pro I",  # "I" other than as the entire subject
            r"^\(S (\(NP )+(\(Det|pizza|pasta|cheese).*\(V eat",
            r"^\(S (\(NP )+(\(Pro|anchovies).*\(Aux has",
        )
        trees = self.assert_succeeds(
            "--sample", 1000, "--seed", 1, "--format", "trees"
        ).stdout.splitlines()
        self.assertLess(
            sum(bool(re.search("|".join(ungrammatical_patterns), tree)) for tree in trees), 200
        )

    def test_seed_gives_same_sample_as_version_1(self):
        grammar = pcfg.estimate(pcfg.read_treebank(ROOT / "corpora/agreement.mrg"))
        self.assertEqual(pcfg.sample(grammar, 1, seed=2), ["we eat pizza"])

    def test_json_sample_has_sentence_tree_derivation_and_log_probability(self):
        grammar = self.write_grammar("S -> NP 'eat' [1]\nNP -> 'I' [1] | 'we' [0]")
        expected = {
            "sentence": "I eat",
            "tree": "(S (NP I) eat)",
            "derivation": ["S -> NP 'eat'", "NP -> 'I'"],
            "log_probability": 0,
        }
        self.assertEqual(self.get_json(*grammar, "--sample", 20)["samples"], [expected] * 20)

    def test_sample_frequencies_match_probabilities(self):
        grammar = pcfg.grammar_from_text("S -> S 'b' [0.1] | 'a' [0.9]")
        frequencies = Counter(pcfg.sample(grammar, 10_000, seed=1))
        self.assertAlmostEqual(frequencies["a"], 9000, delta=120)
        self.assertAlmostEqual(frequencies["a b"], 900, delta=120)

    def test_inconsistent_grammar_reports_rejected_samples_or_fails(self):
        result = self.assert_succeeds(
            *self.write_grammar("S -> S S [0.6] | 'a' [0.4]"), "--sample", 30, "--seed", 1
        )
        self.assertEqual(len(result.stdout.splitlines()), 30)
        self.assertRegex(result.stderr, r"(?s)\(2/3\).*resampled \d+ derivations")
        self.assert_fails(
            [*self.write_grammar("S -> S S [1]"), "--sample", 1], "no derivation terminates"
        )

    def test_max_steps_is_inclusive_limit(self):
        grammar = self.write_grammar("S -> A\nA -> 'a'")
        self.assertEqual(self.get_text(*grammar, "--sample", 1, "--max-steps", 2), "a")
        self.assert_fails([*grammar, "--sample", 1, "--max-steps", 1], "--max-steps")

    def test_empty_rule_is_sampled_and_scored_but_not_parsed(self):
        grammar = self.write_grammar("S -> 'a' B [1]\nB -> 'b' [0.5] | [0.5]")
        samples = self.assert_succeeds(*grammar, "--sample", 30, "--seed", 1).stdout
        self.assertEqual(set(samples.splitlines()), {"a", "a b"})
        self.assertAlmostEqual(
            exp(self.get_json(*grammar, "--score", "(S a (B))")["log_probability"]), 0.5
        )
        self.assert_fails([*grammar, "--parse", "a"], "empty rule", "B ->")

    def test_deep_derivation_causes_no_stack_overflow_or_underflow(self):
        chain_rules = [
            f"C{index} -> C{index + 1} [0.5] | C{index + 1} 'b' [0.5]" for index in range(1500)
        ]
        grammar = self.write_grammar("\n".join([*chain_rules, "C1500 -> 'a' [1]"]))
        [sample] = self.get_json(*grammar, "--sample", 1)["samples"]
        self.assertAlmostEqual(sample["log_probability"], 1500 * log(0.5))
        self.assertIn(
            "2.85106e-452", self.assert_succeeds(*grammar, "--sample", 1, "--format", "svg").stdout
        )

    def test_rounded_weights_are_sampled_proportionally(self):
        rounded, exact = (
            pcfg.grammar_from_text(f"S -> a {probability} | b {probability}")
            for probability in (0.495, 0.5)
        )
        self.assertEqual(pcfg.sample(rounded, 2000, seed=1), pcfg.sample(exact, 2000, seed=1))

    def test_estimate_from_samples_recovers_probabilities(self):
        samples = self.assert_succeeds("--sample", 2000, "--seed", 1, "--format", "trees").stdout
        reestimated = pcfg.estimate(pcfg.parse_treebank_text(samples))
        for rule, probability in pcfg.estimate(pcfg.read_treebank()).probability.items():
            standard_error = (probability * (1 - probability) / reestimated.totals[rule.lhs]) ** 0.5
            self.assertAlmostEqual(
                reestimated.probability[rule], probability, delta=4 * standard_error
            )
