"""pcfg.py: decimal commas in rule weights, and commas between a rule and its weight."""

import random
import re

import pcfg
from tests.pcfg_examples import OTTERS_PROBABILITIES
from tests.pcfg_support import GrammarTestCase
from tests.support import run_script

OTTERS_RULES = [
    ("S", "N V", "1.0"),
    ("N", "otters", "0.75"),
    ("N", "herons", "0.25"),
    ("V", "swim", "1.0"),
]
WEIGHT_TEMPLATES = (
    "{lhs} -> {rhs} {weight}",
    "{lhs} -> {rhs} [{weight}]",
    "{lhs} -> {rhs} ({weight})",
    "{lhs} -> {rhs} ; {weight}",
    "{lhs} ::= {rhs} : {weight}",
    "{lhs} -> {rhs} # {weight}",
    "{lhs} -> {rhs}, {weight}",
    "{lhs} -> [{weight}] {rhs}",
    "P({lhs} -> {rhs}) = {weight}",
    "{lhs} {rhs} {weight}",
    "{lhs}\t{rhs}\t{weight}",
    "{weight} {lhs} -> {rhs}",
    "[{weight}] {lhs}->{rhs}",
    "{weight} {lhs} {rhs}",
)


def format_rules(template, rules=OTTERS_RULES):
    return "\n".join(template.format(lhs=lhs, rhs=rhs, weight=weight) for lhs, rhs, weight in rules)


def replace_decimal_points(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


class DecimalCommaTests(GrammarTestCase):
    def test_decimal_commas_are_read_in_every_weight_position(self):
        for template in WEIGHT_TEMPLATES:
            text = replace_decimal_points(format_rules(template))
            for variant in (text, text.replace("1,0", "1")):
                with self.subTest(variant):
                    self.assertEqual(self.get_probabilities(variant), OTTERS_PROBABILITIES)

    def test_decimal_commas_are_read_in_alternatives(self):
        for text in (
            "N -> otters 0,7 | herons 0,3",
            "N -> 'otters' 0,7 | 'herons' 0,3",
            "N -> 'otters' [0,7] | 'herons' [0,3]",
            "N -> otters 0,7 ⏎ | herons 0,3",
        ):
            with self.subTest(text):
                self.assertEqual(
                    self.get_probabilities(text), {"N -> 'otters'": 0.7, "N -> 'herons'": 0.3}
                )

    def test_decimal_comma_with_exponent_is_read_as_weight(self):
        self.assertEqual(self.list_probabilities("N -> otters 7,0e-1 | herons 3,0E-1"), [0.7, 0.3])

    def test_three_decimals_after_zero_are_not_thousands(self):
        for text in ("N -> otters 0,125 | herons 0,875", "0,125 N otters ⏎ 0,875 N herons"):
            with self.subTest(text):
                self.assertEqual(self.list_probabilities(text), [0.875, 0.125])

    def test_random_weights_give_same_grammar_with_commas_as_with_points(self):
        rng = random.Random(1)
        for _ in range(100):
            percent = rng.randint(1, 99)
            rules = [("N", "otters", percent / 100), ("N", "herons", (100 - percent) / 100)]
            text = replace_decimal_points(format_rules(rng.choice(WEIGHT_TEMPLATES), rules))
            with self.subTest(text):
                expected = {f"N -> '{word}'": weight for _, word, weight in rules}
                self.assertEqual(self.get_probabilities(text), expected)

    def test_grammar_with_decimal_commas_is_saved_with_points(self):
        _, path = self.save_grammar(*self.write_grammar("N -> otters 0,7 | herons 0,3"))
        self.assertEqual(path.read_text(), "%start N\nN -> 'otters' [0.7]\nN -> 'herons' [0.3]\n")

    def test_missing_weight_gives_same_error_as_with_decimal_points(self):
        for lexicon in (
            "N -> otters 0.7 | herons 0.3",
            "N -> otters 0.7 ⏎ N -> herons 0.3",
            "N -> otters # 0.7 ⏎ N -> herons # 0.3",
            "N -> otters ; 0.7 ⏎ N -> herons ; 0.3",
            "N -> otters (0.7) | herons (0.3)",
            "N -> otters [0.7] | herons [0.3]",
        ):
            with self.subTest(lexicon):
                text = f"S -> N swim ⏎ {lexicon}"
                expected = run_script(pcfg, *self.write_grammar(text)).stderr
                grammar = self.write_grammar(replace_decimal_points(text))
                self.assert_fails(grammar, "S -> N ")
                self.assertEqual(
                    replace_decimal_points(run_script(pcfg, *grammar).stderr),
                    replace_decimal_points(expected),
                )

    def test_adding_missing_weight_gives_expected_sentence_probability(self):
        for text in (
            "S -> N swim 1 ⏎ N -> otters 0,7 | herons 0,3",
            "S -> N swim # 1,0 ⏎ N -> otters # 0,7 ⏎ N -> herons # 0,3",
        ):
            with self.subTest(text):
                self.assertAlmostEqual(self.get_sentence_probability(text, "otters swim"), 0.7)

    def test_wrong_sum_with_decimal_commas_needs_as_given_or_normalize(self):
        text = "N -> otters 1,5 | herons 0,5"
        self.assert_fails(self.write_grammar(text), "--as-given", "--normalize")
        self.assertEqual(self.list_probabilities(text, "--as-given"), [1.5, 0.5])
        self.assertEqual(self.list_probabilities(text, "--normalize"), [0.75, 0.25])

    def test_comma_that_could_separate_thousands_is_rejected(self):
        for text, weight in {
            "1,000 N otters": "1,000",
            "1,500 N otters ⏎ 500 N herons": "1,500",
            "N otters 12,500 ⏎ N herons 3": "12,500",
            "N -> otters [1,500] | herons [500]": "1,500",
            "N -> otters 1,500 | herons 500": "1,500",
        }.items():
            for options in ([], ["--normalize"], ["--as-given"]):
                with self.subTest(text, options=options):
                    self.assert_fails([*self.write_grammar(text), *options], weight, "thousands")

    def test_ambiguous_comma_can_be_removed_or_replaced_by_point(self):
        self.assertEqual(self.list_probabilities("1500 N otters ⏎ 500 N herons"), [0.75, 0.25])
        self.assertEqual(self.list_probabilities("1.500 N otters ⏎ 0.5 N herons"), [0.75, 0.25])

    def test_number_with_comma_is_terminal_if_it_is_not_weight(self):
        for text, expected in {
            "CD -> 1,5 0.5 | 1,000 0.5": {"CD -> '1,5'": 0.5, "CD -> '1,000'": 0.5},
            "CD -> 1,5 0,5 | 1,000 0,5": {"CD -> '1,5'": 0.5, "CD -> '1,000'": 0.5},
            "CD -> 1,5 [0.5] | 1,000 [0.5]": {"CD -> '1,5'": 0.5, "CD -> '1,000'": 0.5},
            "CD -> '1,5' | '1,000'": {"CD -> '1,5'": 0.5, "CD -> '1,000'": 0.5},
            "3 CD 1,5 ⏎ 1 CD 1,000": {"CD -> '1,5'": 0.75, "CD -> '1,000'": 0.25},
            "NP -> about '0,7' | none": {"NP -> 'about' '0,7'": 0.5, "NP -> 'none'": 0.5},
            "S -> a # see 1,2 and 3 ⏎ S -> b": {"S -> 'a'": 0.5, "S -> 'b'": 0.5},
        }.items():
            with self.subTest(text):
                self.assertEqual(self.get_probabilities(text), expected)


class CommaBeforeWeightTests(GrammarTestCase):
    def test_comma_before_weight_on_every_rule_is_separator(self):
        quoted_rules = [
            (lhs, f"'{rhs}'" if rhs.islower() else rhs, weight) for lhs, rhs, weight in OTTERS_RULES
        ]
        for template in (
            "{lhs} -> {rhs}, {weight}",
            "{lhs} → {rhs},\t{weight}",
            "{lhs}->{rhs}, {weight}  # comment",
        ):
            for rules in (OTTERS_RULES, quoted_rules):
                text = format_rules(template, rules)
                with self.subTest(text):
                    self.assertEqual(self.get_probabilities(text), OTTERS_PROBABILITIES)

    def test_comma_before_weight_is_read_in_alternatives(self):
        text = "S -> N V, 1 ⏎ N -> otters, 3/4 | herons, .25 ⏎ V -> swim, 1.0"
        self.assertEqual(self.get_probabilities(text), OTTERS_PROBABILITIES)
        self.assertAlmostEqual(self.get_sentence_probability(text, "otters swim"), 0.75)

    def test_comma_symbol_is_kept_before_separating_comma(self):
        text = "S -> N , N, 1.0 ⏎ N -> otters, 1.0 ⏎ , -> ,, 1.0"
        self.assertEqual(
            self.get_probabilities(text), {"S -> N , N": 1, "N -> 'otters'": 1, ", -> ','": 1}
        )

    def test_comma_on_only_some_rules_is_part_of_terminal(self):
        for text, expected in {
            "CD -> 1, 0.5 | 2 0.5": {"CD -> '1,'": 0.5, "CD -> '2'": 0.5},
            "P -> , 0.5 | ! 0.5": {"P -> ','": 0.5, "P -> '!'": 0.5},
            "P -> , 1.0": {"P -> ','": 1},
            "S -> 'well,' 0.5 | 'so,' 0.5": {"S -> 'well,'": 0.5, "S -> 'so,'": 0.5},
        }.items():
            with self.subTest(text):
                self.assertEqual(self.get_probabilities(text), expected)

    def test_comma_after_nonterminal_on_only_some_rules_is_rejected(self):
        text = "S -> N V, 1.0 ⏎ N -> otters 0.75 | herons 0.25 ⏎ V -> swim 1.0"
        self.assert_fails(self.write_grammar(text), "V,")
        self.assertEqual(self.get_probabilities(text.replace(",", "")), OTTERS_PROBABILITIES)

    def test_comma_before_bracketed_weight_on_every_rule_is_separator(self):
        probabilities = self.get_probabilities("N -> otters, [0.7] | herons, [0.3]")
        self.assertEqual(probabilities, {"N -> 'otters'": 0.7, "N -> 'herons'": 0.3})

    def test_comma_inside_probability_parentheses_is_part_of_terminal(self):
        probabilities = self.get_probabilities("P(S -> well,) = 0.5 ⏎ P(S -> so,) = 0.5")
        self.assertEqual(probabilities, {"S -> 'well,'": 0.5, "S -> 'so,'": 0.5})

    def test_comma_in_only_rule_is_part_of_terminal(self):
        for text in ("CD -> 1, 0.5", "CD -> 1, [0.5]"):
            self.assertEqual(self.get_probabilities(text, as_given=True), {"CD -> '1,'": 0.5})
