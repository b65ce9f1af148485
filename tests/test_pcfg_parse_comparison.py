"""pcfg.py: the explanation of the probability ratio between the two best parses."""

from tests.pcfg_examples import ASTRONOMERS_GRAMMAR, STARS_SENTENCE
from tests.support import ROOT, PcfgTestCase

LEXICAL_RULES_CANCEL = "All the lexical rules cancel"


class ParseComparisonTests(PcfgTestCase):
    def test_attachment_ratio_is_explained_by_differing_rules(self):
        text = self.get_text(*ASTRONOMERS_GRAMMAR, "--parse", STARS_SENTENCE)
        for substring in ("(4/7)", "NP -> NP PP 0.4", "0.4 / 0.3 = 1.33333", LEXICAL_RULES_CANCEL):
            self.assertIn(substring, text)

    def test_differing_lexical_rules_are_not_reported_as_cancelling(self):
        grammar = self.write_grammar(
            "S -> A [.5] | B [.5] ⏎ A -> 'a' [1] ⏎ B -> 'a' [.1] | 'b' [.9]"
        )
        self.assertNotIn(LEXICAL_RULES_CANCEL, self.get_text(*grammar, "--parse", "a"))

    def test_nearly_equal_parses_get_enough_digits_in_ratio(self):
        rules = "A -> a [1] ⏎ B -> a [1]"
        text = self.get_text(
            *self.write_grammar(f"S -> A [.5000001] | B [.4999999] ⏎ {rules}"), "--parse", "a"
        )
        self.assertIn("They have no rule in common", text)
        self.assertIn("0.5000001 / 0.4999999 = 1.0000004, in favour", text)

    def test_parses_with_same_rules_are_reported_as_tied(self):
        grammar = self.write_grammar("S -> S S [0.3] | 'a' [0.7]")
        self.assertIn("Parses 1 and 2 tie", self.get_text(*grammar, "--parse", "a a a"))

    def test_parses_with_different_rules_and_equal_probability_are_reported_as_tied(self):
        text = self.get_text(*self.write_grammar("S -> A | B ⏎ A -> x ⏎ B -> x"), "--parse", "x")
        for substring in ("tied with parse 2", "tied with parse 1", "Why parses 1 and 2 tie."):
            self.assertIn(substring, text)

    def test_attachment_ratio_is_independent_of_prepositional_object(self):
        text = (ROOT / "corpora/treebank.mrg").read_text()
        np_attachment_probability = text.count("(NP (NP") / text.count("(NP ")
        vp_attachment_probability = text.count("(VP (VP") / text.count("(VP ")
        for pp_object in ("anchovies", "a fork"):
            noun_attachment, verb_attachment = self.get_json(
                "--parse", f"I eat pizza with {pp_object}"
            )["parses"]
            self.assertIn("(NP (NP pizza) (PP", noun_attachment["tree"])
            self.assertAlmostEqual(
                noun_attachment["share"] / verb_attachment["share"],
                np_attachment_probability / vp_attachment_probability,
            )

    def test_parse_whose_rules_are_subset_of_other_has_empty_difference(self):
        text = self.get_text(
            *self.write_grammar("S -> S [.5] | x [.5]"), "--parse", "x", "--top", 2
        )
        truncation_marker = "showing"
        self.assertIn(f"{truncation_marker} the top 2", text)
        self.assertIn("parse 1 (no rules) 1 parse 2 S -> S 0.5", text)
        grammar = self.write_grammar("S -> a [.25] | b [.25] | S S [.5]")
        self.assertNotIn(truncation_marker, self.get_text(*grammar, "--parse", "a b"))

    def test_two_differing_rules_are_shown_with_their_product(self):
        text = self.get_text(
            *self.write_grammar("S -> A [.4] | x [.6] ⏎ A -> x [1]"), "--parse", "x"
        )
        self.assertIn("product 0.4", text)
