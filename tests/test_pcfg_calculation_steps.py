"""pcfg.py: printed calculations are arithmetically true and match the reference implementation."""

import random
import re
from itertools import combinations

import pcfg
from tests.output_parsing import NUMBER, CalculationTestCase, get_unwrapped_output
from tests.pcfg_reference import (
    compute_sorted_probabilities,
    enumerate_derivations,
    generate_random_grammar,
)
from tests.support import PcfgTestCase, run_script

# P(S -> N V) = 2/3, P(N -> a) = 2/3 and P(V -> c) = 1.
THREE_TREES = "(S (N a) (V c)) (S (N b) (V c)) (S (N a) (V c) (V c))"


class EquationToleranceTests(CalculationTestCase):
    def test_equation_tolerance_follows_printed_precision(self):
        for true_equation in ("1 / 3 = 0.333333", "0.333333 * 3 = 1", "0.5 * 1e-05 = 5e-06"):
            self.assertEqual(self.assert_equations_hold(true_equation), 1)
        for false_equation in ("0.5 * 1e-05 = 0.0019", "1 / 3 = 0.333", "3 * 1 - 2 * 1 = 1.001"):
            self.assertRaises(AssertionError, self.assert_equations_hold, false_equation)


class EquationTests(CalculationTestCase):
    def test_chart_values_and_parse_ratio_match_enumeration(self):
        rng = random.Random(5)
        equation_count = ratio_count = 0
        for _ in range(120):
            grammar = generate_random_grammar(rng, allow_unary_cycles=False)
            words = rng.choices("ab", k=4)
            options = "--grammar", "-", "--parse", " ".join(words), "--trace"
            output = run_script(pcfg, *options, stdin=pcfg.format_grammar_file(grammar)).stdout
            equation_count += self.assert_equations_hold(" ".join(output.split()))
            for start, end in combinations(range(5), 2):
                cell = re.search(rf"(?ms)^{start}-{end} .*?(?:\n\n|\Z)", output)
                for nonterminal in "SAB":
                    expected = compute_sorted_probabilities(
                        grammar, enumerate_derivations(grammar, (nonterminal,), words[start:end])
                    )
                    self.assertEqual(
                        bool(cell) and f"\n  {nonterminal}: " in cell[0], bool(expected)
                    )
                    if expected:
                        self.assert_prints(
                            cell[0],
                            f"\n  {nonterminal}: Viterbi #, inside #",
                            expected[0],
                            sum(expected),
                        )
            expected = compute_sorted_probabilities(
                grammar, enumerate_derivations(grammar, ("S",), words)
            )
            if match := re.search(rf"ratio is \S+ / \S+ = ({NUMBER})", " ".join(output.split())):
                self.assertAlmostEqual(float(match[1]) * expected[1] / expected[0], 1, 4)
                ratio_count += 1
        self.assertGreater(equation_count, 500)
        self.assertGreater(ratio_count, 5)

    def test_equations_in_estimates_and_derivations_hold(self):
        for arguments in (["--rule", "NP -> NP PP"], ["--sample", 9, "--seed", 1, "--trace"], []):
            for extra_options in ([], ["--binarize"]):
                text = get_unwrapped_output(pcfg, *arguments, *extra_options)
                self.assertGreater(self.assert_equations_hold(text), 5)

    def test_omitted_trees_and_rules_are_summed(self):
        trees = "(S (N a) (N a))" * 40 + "(S (N b) (N b))" * 3 + "(S (N c))"
        text = get_unwrapped_output(pcfg, "--treebank", "-", "--rule", "N", "--top", 1, stdin=trees)
        self.assertIn("34 more 67", text)
        self.assertIn("80 + 7 for the other rules = 87", text)

    def test_trace_shows_ties_and_score_shows_sentential_forms(self):
        settings = {"stdin": "S -> S S .3 | a .7"}
        text = get_unwrapped_output(
            pcfg, "--grammar", "-", "--parse", "a a a", "--trace", **settings
        )
        self.assertIn("tied S -> S S, split at", text)
        text = get_unwrapped_output(
            pcfg, "--grammar", "-", "--score", "(S (S a) (S a))", **settings
        )
        self.assertIn("1 S -> S S 0.3 [S] 2 S -> 'a' 0.7 [S] S 3 S -> 'a' 0.7 a [S]", text)

    def test_artificial_nonterminal_counts_sum_over_shared_prefixes(self):
        trees = "(S (A a) (B b) (C c))" * 3 + "(S (A a) (B b) (A a) (C c))" * 2
        text = get_unwrapped_output(pcfg, "--treebank", "-", "--binarize", stdin=trees)
        for line in ("S -> A_B C 3 / 5", "A_B -> A B 5 / 5", "A_B_A -> A_B A 2 / 2"):
            self.assertIn(line, text)


class SmallTreebankTests(PcfgTestCase):
    def setUp(self):
        super().setUp()
        self.treebank = self.write_treebank(THREE_TREES)

    def test_summary_counts_symbols_arity_and_rules(self):
        sizes = "Nonterminals 3: S N V Terminals 3: c a b Arity 3 (the longest right-hand side)"
        self.assertIn(f"{sizes} Rules 5, from 3 trees", self.get_text(*self.treebank))

    def test_rule_query_shows_nonterminal_count(self):
        text = self.get_text(*self.treebank, "--rule", "V")
        self.assertIn("count(V) = 4 Each probability is its rule's count divided by 4.", text)

    def test_trace_shows_word_positions_and_parse_count(self):
        text = self.get_text(*self.treebank, "--parse", "a c", "--trace")
        self.assertIn("(0) a (1) c (2)", text)
        self.assertIn("Parses 1 Parse 1", text)

    def test_svg_and_latex_charts_have_one_cell_per_span(self):
        options = *self.treebank, "--parse", "a c", "--trace", "--format"
        self.assertEqual(
            re.findall(r">(\d+-\d+)<", self.get_text(*options, "svg")), ["0-1", "0-2", "1-2"]
        )
        latex = self.get_text(*options, "latex")
        self.assertIn("{*{2}{l}}", latex)
        self.assertEqual(re.findall(r"cline\{(.*?)\}", latex), ["1-2", "2-2"])

    def test_latex_score_shows_tree_and_rule_probabilities(self):
        options = *self.treebank, "--score", "(S (N a) (V c))", "--format", "latex"
        self.assertIn("Probability 0.444444", self.get_text(*options))  # 2/3 * 2/3 * 1
        grammar = "--grammar", self.write_file("S -> a [.25] | b [.75]", "rules.txt")
        self.assertIn(
            "& 0.25 & {[}S{]}",
            self.get_text(*grammar, "--score", "(S a)", "--trace", "--format", "latex"),
        )
