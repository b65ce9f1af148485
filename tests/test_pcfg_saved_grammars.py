"""pcfg.py: a saved grammar loads unchanged, and gives the same results as its treebank."""

import json
import random
from math import exp

import pcfg
from pcfg import Rule, Word
from tests.pcfg_examples import (
    HELD_OUT,
    TERNARY_TREE,
)
from tests.pcfg_reference import (
    TRANSFORM_COMBINATIONS,
    generate_random_tree,
    get_tree_words,
)
from tests.pcfg_support import get_batch_results
from tests.support import ROOT, PcfgTestCase


class SerializationTests(PcfgTestCase):
    def assert_round_trip(self, grammar):
        """Assert that saving and loading `grammar` preserves its start symbol and probabilities."""
        reloaded = pcfg.grammar_from_text(pcfg.format_grammar_file(grammar))
        self.assertEqual(
            (reloaded.start, reloaded.probability), (grammar.start, grammar.probability)
        )

    def test_version_1_file_loads_unchanged(self):
        """version1.json is the output of release 1 for the treebank of version1.pcfg."""
        saved = ROOT / "tests/saved/version1.pcfg"
        rules = json.loads(saved.with_suffix(".json").read_text(encoding="utf-8"))["rules"]
        self.assertEqual(
            self.get_json("--grammar", saved)["rules"], [{**rule, "count": None} for rule in rules]
        )
        resaved = self.assert_succeeds("--grammar", saved, "--format", "grammar")
        self.assertEqual((resaved.stdout, resaved.stderr), (saved.read_text(encoding="utf-8"), ""))

    def test_partial_version_1_file_loads_with_any_whitespace(self):
        text = (ROOT / "tests/saved/version1-partial.pcfg").read_text(encoding="utf-8")
        for variant in (text, text.replace("\n", " \r\n\r\n").replace(" ", "\xa0") + "# Week 3"):
            grammar = pcfg.grammar_from_text(variant, as_given=True)
            self.assertEqual(set(grammar.words), {"otters", "swim"})
            self.assertAlmostEqual(exp(pcfg.parse(grammar, "otters swim").log_probability), 0.0005)

    def test_partial_file_with_header_loads_after_editing(self):
        version_1_grammar = "--grammar", ROOT / "tests/saved/version1-partial.pcfg", "--as-given"
        edited = self.save_grammar(*version_1_grammar)[1].read_text().replace("[0.8]", "[.7]")
        self.assertEqual(self.get_probabilities(edited)["S -> N V Aux"], 0.7)

    def test_numeric_nonterminal_at_end_of_saved_rule_is_not_weight(self):
        rules = self.get_probabilities(
            "%start S ⏎ S -> 'a' 1 [0.5] ⏎ S -> 'b' 2 [0.5]", as_given=True
        )
        self.assertEqual(list(rules), ["S -> 'a' 1", "S -> 'b' 2"])

    def test_saved_rules_that_resemble_other_notations_round_trip(self):
        for rules in ("S -> S [1.0]", "S -> ' ' [1.0]", "S -> 'a | b' [1.0]", "S -> '\x9b' [1.0]"):
            text = f"%start S\n{rules}"
            self.assertEqual(pcfg.format_grammar_file(pcfg.grammar_from_text(text)), text)

    def test_penn_treebank_symbols_round_trip(self):
        tree = r"""(S (PRP$ a'b"c) (, 1\/2) ('' '') (# #) (ADVP|PRT |) (-LRB- [) (`` \))"""
        self.assert_round_trip(pcfg.estimate(pcfg.parse_treebank_text(tree)))

    def test_random_symbols_round_trip(self):
        rng = random.Random(1)
        fragments = [
            *"'\"\\|[]#%$‘’“”→->=1a",
            "->",
            "%start",
            "[1]",
            ";",
            "...",
            "0.5",
            "::=",
            ":",
            "(",
            "ε",
            "/",
            "*",
        ]
        for _ in range(1000):
            start, child, word, prefix = (
                "".join(rng.choices(fragments, k=rng.randint(1, 3))) for _ in range(4)
            )
            rules = [
                Rule(start, (child, Word(word), start)),
                Rule(start, ()),
                Rule(child, (Word(f"{prefix} {word}"),)),
            ]
            self.assert_round_trip(pcfg.Grammar(start, {rule: rng.random() for rule in rules}))

    def test_saved_grammar_uses_nltk_notation(self):
        saved = self.assert_succeeds(
            *self.write_grammar("S -> 'a' [0.99999] | \"b'\" [1e-05]"), "--format", "grammar"
        )
        self.assertEqual(saved.stdout, "%start S\nS -> 'a' [0.99999]\nS -> \"b'\" [0.00001]\n")


class TreebankEquivalenceTests(PcfgTestCase):
    def assert_same_scores(self, estimated, loaded, seen_trees, unseen_tree):
        """Assert equal --score results for the arguments `estimated` and `loaded`."""
        trees = [*seen_trees, unseen_tree]
        expected = get_batch_results(*estimated, "--score", "-", lines=trees)
        self.assertEqual(get_batch_results(*loaded, "--score", "-", lines=trees), expected)
        self.assertNotIn(None, [result["log_probability"] for result in expected[:-1]])
        transformed_trees = [result["tree"] for result in expected]
        self.assertEqual(
            get_batch_results(*loaded, "--score", "-", lines=transformed_trees), expected
        )

    def assert_same_parses(self, estimated, loaded, trees):
        """Assert equal --parse and --evaluate results for `estimated` and `loaded`."""
        yields = [get_tree_words(tree) for tree in trees]
        sentences = [sentence.upper() for sentence in yields] + yields
        expected_results = get_batch_results(*estimated, "--parse", "-", lines=sentences)
        actual_results = get_batch_results(*loaded, "--parse", "-", lines=sentences)
        untied_trees = []
        for tree, expected, actual in zip(trees * 2, expected_results, actual_results, strict=True):
            self.assertEqual(expected["parse_count"], actual["parse_count"])
            self.assertAlmostEqual(expected["log_probability"], actual["log_probability"])
            scores = [round(parse["log_probability"], 9) for parse in expected["parses"]]
            if scores and scores.count(scores[0]) == 1:
                self.assertEqual(expected["parses"][0]["tree"], actual["parses"][0]["tree"])
                if expected["sentence"] == get_tree_words(tree):
                    untied_trees.append(tree)
        gold = "--evaluate", self.write_file("\n".join(untied_trees), "gold.mrg")
        self.assertEqual(self.get_json(*loaded, *gold), self.get_json(*estimated, *gold))

    def test_saved_grammar_matches_treebank_under_every_transform(self):
        rng = random.Random(1)
        for options in TRANSFORM_COMBINATIONS:
            trees = [generate_random_tree(rng) for _ in range(25)]
            short_trees = sorted(trees, key=len)[:5]
            unseen_tree = short_trees[0].replace(
                get_tree_words(short_trees[0]).split()[-1] + ")", "yak)"
            )
            estimated = "--treebank", self.write_file("\n".join(trees)), *options
            saved = self.save_grammar(*estimated)
            for loaded in (saved, (*saved, *options)):
                with self.subTest(loaded[2:] or options):
                    self.assert_same_scores(estimated, loaded, short_trees, unseen_tree)
                    self.assert_same_parses(estimated, loaded, [*short_trees, unseen_tree])
                    self.assertEqual(
                        self.assert_succeeds(*loaded, "--format", "grammar").stdout,
                        saved[1].read_text(),
                    )

    def test_saved_transformed_grammar_has_same_held_out_f1(self):
        for option in ("--parent", "--binarize"):
            result = self.assert_succeeds(*self.save_grammar(option), *HELD_OUT)
            self.assertIn("2 * 36 / (38 + 41) = 91.1%", result.stdout)
            self.assertEqual(result.stderr, "")

    def test_case_normalization_is_independent_of_counts(self):
        treebank = "--treebank", self.write_file("(S (A us))" * 3 + "(S (A we))" * 9 + "(S (B US))")
        for grammar in (treebank, self.save_grammar(*treebank)):
            self.assertEqual(self.get_json(*grammar, "--parse", "Us")["sentence"], "us")

    def test_binarized_file_scores_original_tree_in_python_api(self):
        grammar = pcfg.read_grammar(self.save_grammar("--binarize")[1])
        untransformed = pcfg.estimate(pcfg.read_treebank())
        self.assertAlmostEqual(
            pcfg.score(grammar, TERNARY_TREE), pcfg.score(untransformed, TERNARY_TREE)
        )
