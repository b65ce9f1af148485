"""pcfg.py: rules, derivations, trees and the chart as LaTeX."""

import random
import re

from tests.output_parsing import find_tabular_bodies
from tests.pcfg_examples import (
    ASTRONOMERS_GRAMMAR,
    CHART_LEGEND,
    HELD_OUT,
    PIZZA_SENTENCE,
    STARS_SENTENCE,
)
from tests.support import PcfgTestCase, run_script

FONT_ENCODING_PACKAGE = "fontenc"
HORIZONTAL_RULE = r"\hline"
PRODUCT_LABEL = "product"
TIMES_COMMAND = r"\times"


class LatexTestCase(PcfgTestCase):
    def get_latex(self, *options):
        return self.assert_succeeds(*options, "--format", "latex").stdout

    def get_figures(self, sentence, *options):
        """Return the LaTeX figures for `sentence` under the astronomers grammar."""
        return self.get_latex(*ASTRONOMERS_GRAMMAR, *options, "--parse", sentence).split("\n\n")


class RuleTableTests(LatexTestCase):
    def test_default_grammar_is_split_into_four_similar_tabulars(self):
        tabulars = find_tabular_bodies(self.get_latex())
        # The rules of S, NP, Det; N, VP, Aux; Vi, Adv, Pro, Adj; and V, PP, P.
        expected_lengths = [2 + 8 + 3, 9 + 5 + 1, 6 + 2 + 1 + 3, 8 + 1 + 7]
        self.assertEqual(list(map(len, tabulars)), expected_lengths)
        self.assertTrue(all(" = & " in line for tabular in tabulars for line in tabular))
        self.assertTrue(any(line.startswith(HORIZONTAL_RULE) for line in tabulars[0]))
        self.assertFalse(any(tabular[0].startswith(HORIZONTAL_RULE) for tabular in tabulars))

    def get_left_hand_sides(self, rule_counts):
        """Return the lhs of each line of each tabular, given the rule count of each lhs."""
        rules = [f"{lhs} -> 'w{i}'" for lhs, count in rule_counts.items() for i in range(count)]
        tabulars = find_tabular_bodies(self.get_latex(*self.write_grammar("\n".join(rules))))
        return ["".join(re.search(r"(\w) &", line)[1] for line in lines) for lines in tabulars]

    def test_rules_of_nonterminal_stay_in_one_tabular(self):
        # Two equal parts would have 10 lines each, and would split the rules of B.
        self.assertEqual(
            self.get_left_hand_sides({"A": 9, "B": 4, "C": 7}), ["A" * 9, "B" * 4 + "C" * 7]
        )

    def test_only_nonterminal_with_over_18_rules_is_split(self):
        rng = random.Random(1)
        for _ in range(30):
            rule_counts = {lhs: rng.randint(1, 22) for lhs in "ABCDE"}
            tabulars = self.get_left_hand_sides(rule_counts)
            with self.subTest(rule_counts):
                expected = "".join(lhs * count for lhs, count in rule_counts.items())
                self.assertEqual("".join(tabulars), expected)
                self.assertLessEqual(max(map(len, tabulars)), 18)
                for lhs, count in rule_counts.items():
                    self.assertEqual(sum(lhs in tabular for tabular in tabulars) > 1, count > 18)

    def test_terminal_wider_than_column_stays_on_first_line(self):
        [[line]] = find_tabular_bodies(self.get_latex(*self.write_grammar("S -> " + "w" * 40)))
        self.assertIn("w" * 40, line)

    def test_table_is_split_above_18_lines(self):
        for rule_count, expected_lengths in ((18, [18]), (19, [10, 9])):
            grammar = self.write_grammar(
                "S -> " + " | ".join(f"w{index}" for index in range(rule_count))
            )
            self.assertEqual(
                list(map(len, find_tabular_bodies(self.get_latex(*grammar)))), expected_lengths
            )

    def test_rule_table_shows_epsilon_truncation_and_font_encoding(self):
        grammar = self.write_grammar("S -> ε | été" + " long" * 20 + " | b | c")
        latex = self.get_latex(*grammar, "--top", 3)
        for substring in (
            r"$\varepsilon$",
            r"\textit{long}",
            "(1 more)",
            f"{{{FONT_ENCODING_PACKAGE}}}",
        ):
            self.assertIn(substring, latex)
        latex = self.get_latex("--top", 1)
        self.assertIn(r"\hline NP &", latex)
        self.assertNotIn(FONT_ENCODING_PACKAGE, latex)

    def test_wrapped_rules_count_towards_tabular_length(self):
        rules = " | ".join(f"w{index}" + " long" * 20 + f" w{index}" for index in range(20))
        latex = self.get_latex(*self.write_grammar(f"S -> {rules}"))
        tabulars = find_tabular_bodies(latex)
        self.assertGreater(len(tabulars), 4)
        # No rule is split across tabulars.
        self.assertTrue(all("rightarrow" in tabular[0] for tabular in tabulars))
        self.assertEqual(latex.count("long"), 400)
        self.assertLessEqual(max(line.count("long") for line in latex.splitlines()), 5)


class DerivationTests(LatexTestCase):
    def test_derivation_row_has_rule_probability_and_sentential_form(self):
        latex = self.get_latex(*self.write_treebank("(S (N það) go)"), "--sample", 1, "--trace")
        self.assertIn(r"2 & N & $\rightarrow$ & \textit{það} & 1/1 & {[}N{]}\ go \\", latex)
        self.assertIn(FONT_ENCODING_PACKAGE, latex)

    def test_derivation_ends_with_product_row(self):
        latex = self.get_latex(
            *ASTRONOMERS_GRAMMAR, "--trace", "--score", "(VP (V saw) (NP stars))"
        )
        # 0.7 * 0.18 = 0.126
        self.assertRegex(latex, r"hline[ &]*product\S* & 0.126 & .textit{saw}. .textit{stars}")

    def test_split_derivation_keeps_every_step_and_product_follows_last_step(self):
        rng = random.Random(1)
        for _ in range(30):
            step_count = rng.randint(1, 50)
            word = "w" * rng.randint(1, 12)
            tree = f"(S {word} " * step_count + ")" * step_count
            tabulars = find_tabular_bodies(
                self.get_latex(*self.write_treebank(tree), "--score", tree, "--trace")
            )
            text = "\n".join(line for tabular in tabulars for line in tabular)
            self.assertEqual(
                re.findall(r"(?m)^\d+", text), [str(index + 1) for index in range(step_count)]
            )
            self.assertEqual(text.partition(PRODUCT_LABEL)[2].count(f"{{{word}}}"), step_count)
            self.assertLess(max(map(len, tabulars)), 24)
            [last_tabular] = [tabular for tabular in tabulars if PRODUCT_LABEL in "".join(tabular)]
            self.assertNotIn(PRODUCT_LABEL, last_tabular[0])


class FigureTests(LatexTestCase):
    def test_every_figure_is_one_scaled_box_valid_in_beamer_frame(self):
        for command in (
            [],
            ["--sample", 2, "--trace", "--trees"],
            ["--parse", PIZZA_SENTENCE, "--trace"],
        ):
            for figure in self.get_latex(*command).split("\n\n"):
                for macro in (r"\ifdim\height>", r"\ifdim\width>", r"\raisebox{\depth}"):
                    self.assertEqual(figure.count(macro), 1)
                self.assertEqual(figure.count("{"), figure.count("}"))
                # The fallback definition makes graphicx optional.
                self.assertIn(r"\providecommand{\resizebox}", figure)
                self.assertNotIn("#", figure)  # a macro parameter is an error in a frame

    def test_exponents_are_typeset_as_powers_of_ten(self):
        grammar = self.write_grammar("S -> S S [1e-9] | 'a' [7.40341e-08] | 'b' [0.9999999]")
        tree = "--score", "(S a)"
        for command in ([], tree, [*tree, "--trace"], ["--parse", "a a a", "--trace", "--trees"]):
            latex = self.get_latex(*grammar, *command)
            self.assertIn(f"7.40341${TIMES_COMMAND}$10$^{{-8}}$", latex)
            self.assertNotRegex(latex, r"\de[-+]")

    def test_symbol_that_resembles_exponent_is_unchanged(self):
        grammar = self.write_grammar("X1e5 -> '1e5' [1]")
        for command in ([], ["--sample", 1, "--trace"], ["--parse", "1e5", "--trace", "--trees"]):
            latex = self.get_latex(*grammar, *command)
            self.assertIn("X1e5", latex)
            self.assertNotIn(TIMES_COMMAND, latex)

    def test_special_characters_are_escaped_in_forest_tree(self):
        latex = self.get_latex(*self.write_treebank("(S (A% =,) ])"), "--sample", 1)
        tree = r"[{S\textsubscript{1}} [{A\%\textsubscript{1}} [{\textit{=,{}}}, tier=word]] "
        self.assertIn(f"\n{tree}[{{\\textit{{{{]}}}}}}, tier=word]]\n", latex)

    def test_tree_caption_is_typeset_and_not_commented_out(self):
        latex = self.get_latex(*ASTRONOMERS_GRAMMAR, "--parse", STARS_SENTENCE)
        typeset_text = re.sub(r"(?<!\\)%.*|\{\}", "", latex)
        self.assertIn(
            r"Parse 2: P(tree) = 0.0006804 \\ P(tree $|$ sentence) = 0.4286 (3/7)", typeset_text
        )

    def test_two_parses_share_one_figure_with_sentence_probability(self):
        [figure] = self.get_figures("astronomers saw stars with ears")
        self.assertIn(r"with ears}\par P(sentence) = 0.0015876, the sum over all parses", figure)
        self.assertEqual(figure.count(r"\begin{forest}"), 2)

    def test_five_parses_are_split_into_two_figures(self):
        figures = self.get_figures("astronomers saw stars with ears with telescopes", "--top", 5)
        self.assertEqual([figure.count(r"\begin{forest}") for figure in figures], [3, 2])

    def test_long_sentence_has_one_figure_per_parse(self):
        figures = self.get_figures("astronomers saw stars" + " with ears" * 14)
        self.assertEqual([figure.count(r"\begin{forest}") for figure in figures], [1, 1, 1])

    def test_chart_figure_has_typeset_title(self):
        [figure] = self.get_figures("astronomers saw stars", "--trace")
        self.assertRegex(figure, r"(?m)^[^%]*CKY chart")

    def test_chart_legend_mentions_best_parse_only_if_there_is_one(self):
        [figure] = self.get_figures(STARS_SENTENCE, "--trace")
        self.assertIn(f" {CHART_LEGEND}; best parse in bold}}", figure)
        self.assertIn(r"\bfseries", figure)
        arguments = *ASTRONOMERS_GRAMMAR, "--parse", "saw stars", "--trace", "--format", "latex"
        result = run_script(self.script, *arguments)
        self.assertEqual(result.status, 1)
        self.assertIn(f" {CHART_LEGEND}}}", result.stdout)
        self.assertNotIn("best parse", result.stdout)
        self.assertNotIn(r"\bfseries", result.stdout)

    def test_evaluate_in_latex_is_rejected_and_suggests_verbatiminput(self):
        self.assert_fails(
            [*HELD_OUT, "--format", "latex"], r"\verbatiminput", "Slides and answer keys"
        )
