"""pcfg.py: applying and inverting the transforms --binarize, --parent and --unknown."""

from math import exp, log

import pcfg
from tests.pcfg_examples import TERNARY_TREE, TRAINING
from tests.pcfg_reference import get_tree_words
from tests.support import PcfgTestCase


class BinarizationTests(PcfgTestCase):
    def test_binarization_preserves_probabilities(self):
        grammar = self.write_grammar("S -> A A A [0.4] | A A [0.6] ⏎ A -> 'a' [1]")
        for command in (["--parse", "a a a"], ["--score", "(S (A a) (A a) (A a))"]):
            for options in ([], ["--binarize"]):
                self.assertAlmostEqual(
                    exp(self.get_json(*grammar, *command, *options)["log_probability"]), 0.4
                )

    def test_binarized_grammar_has_arity_2(self):
        self.assertEqual(max(len(rule["rhs"]) for rule in self.get_json("--binarize")["rules"]), 2)

    def test_artificial_nonterminal_avoids_existing_name(self):
        grammar = self.write_grammar("S -> A A A | A_A ⏎ A -> 'a' ⏎ A_A -> 'b'")
        samples = self.assert_succeeds(*grammar, "--binarize", "--sample", 50, "--seed", 1).stdout
        self.assertEqual(set(samples.splitlines()), {"a a a", "b"})

    def test_tree_rooted_at_artificial_nonterminal_is_scored(self):
        grammar = pcfg.Binarizer(pcfg.grammar_from_text("S -> a b c")).binarize()
        self.assertEqual(pcfg.score(grammar, "(a_b a b)"), 0)

    def test_artificial_nonterminal_as_right_child_is_reported_as_missing_rule(self):
        grammar = self.write_grammar("S -> a b c")
        result = self.get_json(*grammar, "--binarize", "--score", "(S c (a_b a b))")
        self.assertEqual(result["missing_rules"], ["S -> 'c' a_b"])


class ParentAnnotationTests(PcfgTestCase):
    def test_rule_probabilities_are_conditioned_on_parent(self):
        treebank = "--treebank", self.write_file(TRAINING), "--parent"
        self.assertEqual(self.get_json(*treebank, "--rule", "NP^VP -> N")["probability"], 1 / 2)
        self.assertEqual(self.get_json(*treebank, "--rule", "NP^S -> N")["probability"], 1)
        # VP 1/2, NP^VP 1/2, and the nouns "we" 1/5 and "hats" 2/5.
        unannotated_tree = "(S (NP (N we)) (VP (V see) (NP (N hats)) (. .)))"
        scored = self.get_json(*treebank, "--score", unannotated_tree)
        self.assertAlmostEqual(scored["log_probability"], log(1 / 50))
        self.assertEqual(self.get_json(*treebank, "--score", scored["tree"]), scored)

    def test_parent_annotation_combines_with_rare_word_replacement(self):
        treebank = "--treebank", self.write_file(TRAINING), "--parent", "--unknown"
        # "we" is the only one of the 5 noun tokens with frequency 1.
        self.assertEqual(self.get_json(*treebank, "--rule", "N -> <unk>")["probability"], 1 / 5)

    def test_caret_in_grammar_file_is_not_parent_annotation(self):
        grammar = self.write_grammar("S -> NP^S ⏎ NP^S -> N ⏎ N -> otters")
        self.assert_fails([*grammar, "--rule", "NP"], "unknown nonterminal 'NP'")

    def test_prefix_of_artificial_nonterminal_is_not_annotated_label(self):
        treebank = self.write_treebank("(S (NP (N otters)) (NP (N herons)) (V chase))")
        self.assert_fails(
            [*treebank, "--parent", "--binarize", "--rule", "NP^S_NP"], "unknown nonterminal"
        )

    def test_rule_query_prefers_exact_match_to_annotated_match(self):
        treebank = self.write_treebank(
            "(S (NP (N a)) (V b)) (S (NP (N a)) (V b) (V b)) (S (NP c) (V b))"
        )
        for query, expected_rhs in {
            "S -> NP V": ["NP", "V"],  # exact, although NP^S V also matches
            "S -> NP^S V V": ["NP^S", "V", "V"],
            "S -> NP V V": ["NP^S", "V", "V"],
        }.items():
            with self.subTest(query):
                self.assertEqual(
                    self.get_json(*treebank, "--parent", "--rule", query)["rhs"], expected_rhs
                )
        rule = self.get_json(*treebank, "--parent", "--rule", "S -> NP^S V V V")
        self.assertEqual(rule["count"], 0)

    def test_partially_annotated_rule_query_is_completed(self):
        rule = self.get_json("--parent", "--rule", "S -> NP^S VP")
        self.assertEqual((rule["rhs"], rule["count"]), (["NP^S", "VP^S"], 29))

    def test_lexical_rule_query_for_annotated_nonterminal_is_rejected(self):
        self.assert_fails(["--parent", "--rule", "VP -> slept"], "VP is split by parent")

    def test_annotated_start_symbol_scores_tree_with_any_partial_annotation(self):
        phrase = "(NP (NP (Det the) (N cat)) (PP (P with) (NP (Det a) (N fork))))"
        for tree in (phrase, phrase.replace("NP", "NP^S", 1), phrase.replace("(PP", "(PP^NP")):
            text = self.get_text("--parent", "--start", "NP^S", "--score", tree)
            self.assertTrue(text.endswith("= 2.74664e-05"), text)


class UnknownWordTests(PcfgTestCase):
    def test_mistyped_nonterminal_read_as_unknown_word_gets_suggestion(self):
        result = self.assert_succeeds("--unknown", "--rule", "NP -> Por")
        self.assertRegex(
            result.stderr, r"(?s)as the transformed rule NP -> '<unk>'.*'Por' \(did you mean Pro"
        )
        self.assertEqual(self.assert_succeeds("--unknown", "--rule", "NP -> Pro").stderr, "")

    def test_unseen_word_gets_probability_of_rare_words(self):
        treebank = (
            "--treebank",
            self.write_file("(S (N cats) go) (S (N cats) go) (S (N dogs) go)"),
            "--unknown",
        )
        [parse] = self.get_json(*treebank, "--parse", "yaks go")["parses"]
        self.assertEqual(parse["tree"], "(S (N yaks) go)")
        self.assertAlmostEqual(parse["log_probability"], log(1 / 3))
        saved = self.write_grammar(self.assert_succeeds(*treebank, "--format", "grammar").stdout)
        self.assertAlmostEqual(
            self.get_json(*saved, "--score", parse["tree"])["log_probability"], log(1 / 3)
        )

    def test_known_penn_bracket_token_is_not_replaced(self):
        self.assertEqual(pcfg.map_to_vocabulary("-LRB-", {"-LRB-", "("}), "-LRB-")

    def test_treebank_without_rare_words_warns(self):
        treebank = self.write_treebank("(S otters) (S otters)")
        self.assertIn(
            "--unknown has no effect", self.assert_succeeds(*treebank, "--unknown").stderr
        )
        self.assertEqual(self.assert_succeeds("--unknown").stderr, "")
        warnings = self.assert_succeeds(
            *treebank, "--unknown", "--evaluate", self.write_file("(S herons)")
        ).stderr
        self.assertIn("no parse for 1 sentence with unknown words\n", warnings)


class TransformedQueryTests(PcfgTestCase):
    def test_long_rule_query_is_binarized(self):
        rule = "--rule", "VP -> Aux Vi Adv"
        result = self.assert_succeeds("--binarize", *rule)
        self.assertIn("count(VP) = 2 / 34", result.stdout)
        self.assertIn("as the transformed rule VP -> Aux_Vi Adv", result.stderr)
        self.assertEqual(
            self.get_json(*self.save_grammar("--binarize"), *rule)["probability"], 2 / 34
        )
        self.assertEqual(self.get_json("--binarize", "--rule", "VP -> Aux Vi Vi")["count"], 0)

    def test_ambiguous_unannotated_nonterminal_lists_annotated_labels(self):
        for grammar in (["--parent"], self.save_grammar("--parent", "--binarize")):
            for command in (
                ["--rule", "NP -> Det N"],
                ["--rule", "NP -> Det Adj N"],
                ["--rule", "NP -> N Det"],
                ["--score", "(NP (Det the) (N cat))"],
                ["--start", "NP"],
            ):
                self.assert_fails(
                    [*grammar, *command], "NP is split by parent", "NP^S", "NP^VP", "NP^PP"
                )
            self.assert_fails([*grammar, "--rule", "VP"], "VP is split by parent", "VP^S")
            self.assertIn("split by parent", self.assert_succeeds(*grammar, "--rule", "NP").stderr)
            self.assert_succeeds(*grammar, "--score", "(NP pizza)")

    def test_unannotated_rule_query_needs_unique_annotated_match(self):
        trees = "(S (NP (N a)) (VP (V b)))" * 3 + "(S (VP (V b)))"
        options = "--treebank", self.write_file(trees), "--parent", "--rule", "S -> NP VP"
        self.assertEqual(self.get_json(*options)["probability"], 3 / 4)
        self.write_file(trees + "(S (NP a) (VP (V b)))")
        self.assert_fails(options, "S -> NP^S VP^S; S -> NP VP^S")

    def test_rule_query_has_function_tags_stripped_and_rare_word_replaced(self):
        treebank = "--treebank", self.write_file("(S (NP-SBJ a)) (S (NP a)) (S (NP b))")
        self.assertEqual(
            self.get_json(*treebank, "--strip-tags", "--rule", "S -> NP-SBJ")["count"], 3
        )
        rare_word_rule = self.get_json(*treebank, "--unknown", "--rule", "NP -> b")
        self.assertEqual(
            (rare_word_rule["rhs"], rare_word_rule["probability"]), ([{"word": "<unk>"}], 1 / 2)
        )
        self.assert_fails([*treebank, "--unknown", "--rule", "S -> Np"], "did you mean NP")


class InverseTransformTests(PcfgTestCase):
    def test_parses_and_samples_have_original_labels(self):
        original_labels = {rule.lhs for rule in pcfg.estimate(pcfg.read_treebank()).weights}
        for grammar in (["--parent", "--binarize"], self.save_grammar("--parent", "--binarize")):
            parsed = self.get_text(
                *grammar, "--parse", get_tree_words(TERNARY_TREE), "--format", "trees"
            )
            self.assertEqual(parsed, TERNARY_TREE)
            samples = self.get_text(*grammar, "--sample", 99, "--seed", 1, "--format", "trees")
            self.assertLessEqual(
                {token[1:] for token in samples.split() if "(" in token}, original_labels
            )

    def test_annotated_start_symbol_is_printed_without_annotation(self):
        options = "--parent", "--start", "PP^VP", "--parse", "under the table", "--format", "trees"
        self.assertEqual(self.get_text(*options), "(PP (P under) (NP (Det the) (N table)))")

    def test_parse_tree_preserves_input_case(self):
        tree = self.get_text("--parse", "The DOG barked", "--format", "trees")
        self.assertEqual(tree, "(S (NP (Det The) (N DOG)) (VP (Vi barked)))")
        grammar = "--grammar", self.write_file("S -> 'New York' ',' 'go'")
        tree = self.assert_succeeds(*grammar, "--parse", "new york, Go", "--format", "trees").stdout
        self.assertEqual(tree, "(S new\xa0york , Go)\n")
