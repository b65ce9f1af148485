"""pcfg.py: rule weights in grammar files: position, sums, normalisation and rule numbers."""

import pcfg
from tests.pcfg_examples import OTTERS_PROBABILITIES, UNIFORM_WARNING
from tests.pcfg_support import GrammarTestCase
from tests.support import run_script


class WeightTests(GrammarTestCase):
    def test_decimals_and_fractions_are_kept_unless_normalized(self):
        self.assertEqual(
            self.list_probabilities("S -> 'a' [0.99999] | 'b' [1e-05]"), [0.99999, 1e-05]
        )
        self.assertEqual(self.list_probabilities("S -> 'a' [3/4] | 'b' [ 1/4 ]"), [0.75, 0.25])
        self.assertEqual(
            self.list_probabilities("S -> 'a' [3] | 'b' [1]", "--normalize"), [0.75, 0.25]
        )
        rounded = "S -> 'a' [0.33] | 'b' [0.33] | 'c' [0.33]"
        self.assertEqual(self.list_probabilities(rounded), [0.33] * 3)
        for probability in self.list_probabilities(rounded, "--normalize"):
            self.assertAlmostEqual(probability, 1 / 3)

    def test_sum_tolerance_is_one_hundredth(self):
        for probability in (0.49, 0.51):
            self.assertEqual(
                sorted(self.list_probabilities(f"S -> a .5 | b {probability}")),
                sorted([0.5, probability]),
            )
        for probability in (0.489, 0.511):
            self.assert_fails(self.write_grammar(f"S -> a .5 | b {probability}"), "sum to")

    def test_normalize_ignores_ellipsis_alternative(self):
        self.assertEqual(
            self.list_probabilities("S -> a .375 | b .125 | ...", "--normalize"), [0.75, 0.25]
        )

    def test_unweighted_rules_are_uniform_with_warning(self):
        self.assertEqual(self.list_probabilities("S -> 'a' | 'b'"), [0.5, 0.5])
        self.assertIn("uniform", self.assert_succeeds(*self.write_grammar("S -> 'a' | 'b'")).stderr)

    def test_every_weight_position_gives_same_grammar(self):
        rows = [(1, "S", "N V"), (0.75, "N", "otters"), (0.25, "N", "herons"), (1, "V", "swim")]
        for template in (
            "{1} -> {2} [{0}]",
            "{1} → {2} {0}",
            "{1} -> {2} ({0})",
            "{1} -> {2}({0})",
            "{1} -> {2} ; {0}",
            "{1}->{2};{0}",
            "{1} ::= {2} : {0}",
            "{1} -> {2} # {0}",
            "{1} -> {2} {0} # a comment on 'this'",
            "{1} -> [{0}] {2}",
            "P({1} -> {2}) = {0}",
            "{1} {2} {0}",
            "{1}\t{2}\t{0}",
            "{0} {1} -> {2}",
            "[{0}] {1}->{2}",
            "({0}) {1} --> {2}",
            "{0} {1} {2}",
        ):
            with self.subTest(template):
                self.assertEqual(
                    self.get_probabilities("\n".join(template.format(*row) for row in rows)),
                    OTTERS_PROBABILITIES,
                )

    def test_duplicate_rules_sum_if_weighted_and_count_once_otherwise(self):
        text = "1 S otters ⏎ 1 S herons ⏎ 1 S otters"
        self.assertEqual(self.get_probabilities(text)["S -> 'otters'"], 2 / 3)
        self.assertEqual(
            self.get_warnings(text).splitlines(),
            [
                "rules.txt: duplicate rules have their weights summed: S -> 'otters'",
                "rules.txt: normalised the weights of S to sum to 1; use --as-given to keep them",
            ],
        )
        self.assertEqual(
            self.get_probabilities("S -> a | b | a"), {"S -> 'a'": 0.5, "S -> 'b'": 0.5}
        )

    def test_rounded_probabilities_are_multiplied_without_rescaling(self):
        inconsistency_marker = "terminates with"
        self.assertIn(
            inconsistency_marker, self.get_text(*self.write_grammar("S -> S S .6 | a .4"))
        )
        for text in (
            "S -> A A [1] ⏎ A -> 'a' [0.33] | 'b' [0.33] | 'c' [0.33]",
            "1 S A A ⏎ 0.33 A a ⏎ 0.33 A b ⏎ 0.33 A c",
        ):
            self.assertAlmostEqual(self.get_sentence_probability(text, "a b"), 0.1089)
            self.assertNotIn(inconsistency_marker, self.get_text(*self.write_grammar(text)))

    def test_unnormalized_grammar_needs_as_given_and_cannot_be_sampled(self):
        for text, sentence, probability in (
            ("S -> N V .8 ⏎ N -> otters .05 | ... ⏎ V -> swim .1", "otters swim", 0.004),
            ("N -> a [0.6] | b [0.5]", "a", 0.6),
            ("S -> 'a' [0.3] | Aux 'b' [0.7]", "a", 0.3),
            ("S -> A 2 | B .5 ⏎ B -> A 8 ⏎ A -> a 1", "a", 6),
        ):
            self.assert_fails(self.write_grammar(text), "--as-given")
            self.assertAlmostEqual(
                self.get_sentence_probability(text, sentence, "--as-given"), probability
            )
            for command in (
                [],
                ["--binarize"],
                ["--rule", text[0]],
                ["--parse", sentence, "--trace"],
            ):
                self.assert_succeeds(*self.write_grammar(text), "--as-given", *command)
            self.assert_fails(
                [*self.write_grammar(text), "--as-given", "--sample", 1], "--as-given"
            )
        error = run_script(pcfg, *self.write_grammar("N -> a [0.6] | b [0.5]")).stderr
        self.assertRegex(error, "sum to 1.1.*--as-given.*--normalize to rescale")

    def test_sum_error_suggests_normalize_only_for_nonzero_sum(self):
        self.assert_fails([*self.write_grammar("S -> a [0]"), "--normalize"], "sum to 0, not 1\n")
        saved = self.write_grammar("# pcfg grammar version 2, made with --as-given ⏎ S -> 'a' [0]")
        self.assert_fails([*saved, "--normalize"], "sum to 0, not 1\n")
        self.assert_fails(self.write_grammar("S -> a .5 | b .6"), "--normalize to rescale them\n")


class RuleNumberTests(GrammarTestCase):
    def test_four_consecutive_integers_before_arrow_rules_are_rule_numbers(self):
        numbered = "1 S -> a ⏎ 2 S -> b ⏎ 3 S -> c ⏎ 4 S -> d"
        self.assertEqual(self.get_probabilities(numbered)["S -> 'a'"], 1 / 4)
        self.assertIn("rule numbers are ignored", self.get_warnings(numbered))
        for weighted, probability in {
            "1 S -> a ⏎ 2 S -> b": 1 / 3,  # too few for a numbering
            "1 S -> a ⏎ 2 S -> b ⏎ 3 S -> c ⏎ 5 S -> d": 1 / 11,
            "1 S a ⏎ 2 S b ⏎ 3 S c ⏎ 4 S d": 1 / 10,
        }.items():
            with self.subTest(weighted):
                self.assertEqual(
                    self.get_probabilities(weighted, normalize=True)["S -> 'a'"], probability
                )

    def test_numbered_rules_with_repeated_number_are_uniform(self):
        for arrow in ("", "-> "):
            for number_format in ("{}.", "({})", "{})"):
                rules = zip("1233", "SNNV", ["N V", "otters", "herons", "swim"], strict=True)
                text = "\n".join(
                    f"{number_format.format(number)} {lhs} {arrow}{rhs}"
                    for number, lhs, rhs in rules
                )
                self.assertEqual(list(self.get_probabilities(text).values()), [1, 0.5, 0.5, 1])
        ten_rules = "\n".join(f"{number} S w{number}" for number in range(1, 11))
        self.assertEqual(set(self.get_probabilities(ten_rules).values()), {0.1})
        self.assertEqual(self.get_probabilities("(3) S a ⏎ (1) S b")["S -> 'a'"], 0.75)
        self.assertEqual(
            self.get_probabilities("(2) S -> a ⏎ (3) S -> b", normalize=True)["S -> 'a'"], 0.4
        )
        self.assertEqual(
            self.get_probabilities("(1) S a ⏎ (2) S b ⏎ (3) S c ⏎ (2) S d")["S -> 'a'"], 1 / 8
        )

    def test_number_with_full_stop_or_parenthesis_is_not_weight(self):
        for numbers in ("1212", "1357", "1111"):
            for template in ("{}. {} {}", "{}) {} -> {}"):
                rules = zip(
                    numbers,
                    ["S", "VP", "NP", "NP"],
                    ["NP VP", "swim", "otters", "herons"],
                    strict=True,
                )
                text = "\n".join(template.format(*rule) for rule in rules)
                self.assertAlmostEqual(self.get_sentence_probability(text, "otters swim"), 0.5)
                self.assertIn("rule numbers are ignored", self.get_warnings(text))
                self.assertEqual(self.get_warnings(text).partition("\n")[2], UNIFORM_WARNING)
        # If one full stop is missing, only consecutive numbers are rule numbers.
        self.assertEqual(self.get_probabilities("7. S a ⏎ 8 S b")["S -> 'a'"], 1 / 2)
        self.assertEqual(self.get_probabilities("3. S a ⏎ 1 S b")["S -> 'a'"], 3 / 4)

    def test_count_column_beside_probability_column_is_rejected(self):
        rows = [
            ("S", "N V", 4, 1.0),
            ("N", "otters", 3, 0.75),
            ("N", "herons", 1, 0.25),
            ("V", "swim", 4, 1.0),
        ]

        def format_rows(template, terminal_format="{}"):
            return "\n".join(
                template.format(
                    lhs, terminal_format.format(rhs) if rhs.islower() else rhs, *weights
                )
                for lhs, rhs, *weights in rows
            )

        for template in ("{0} {1} {2} {3}", "{0} -> {1} {2} [{3}]", "{0}\t{1}\t{3}\t{2}"):
            for terminal_format in ("{}", "'{}'"):
                grammar = self.write_grammar(format_rows(template, terminal_format))
                for options in ([], ["--as-given"], ["--normalize"]):
                    self.assert_fails(
                        [*grammar, *options],
                        "rules.txt:1: every rule ends in a number",
                        "keep one number",
                    )
        self.assertEqual(self.get_probabilities(format_rows("{0} {1} {3}")), OTTERS_PROBABILITIES)
        self.assertEqual(
            self.get_probabilities(format_rows("{0} {1} {2}"), normalize=True), OTTERS_PROBABILITIES
        )
        self.assertIn("N -> 'otters' '3'", self.get_probabilities(format_rows("{0} {1} '{2}' {3}")))

    def test_numeric_terminals_are_not_read_as_count_column(self):
        for text, rule in {
            "S -> 0 S 1 [0.5] | 0 1 [0.5]": "S -> '0' '1'",
            "D -> 4 0.5 | 7 0.25 | route 66 0.25": "D -> '4'",
            "S -> route 66 [0.5] | main street [0.5]": "S -> 'route' '66'",
            "S -> route 66 [1.0]": "S -> 'route' '66'",
            "3 S route 66 ⏎ 1 S gate 9": "S -> 'gate' '9'",
        }.items():
            with self.subTest(text):
                self.assertIn(rule, self.get_probabilities(text))
