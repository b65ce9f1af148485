"""pcfg.py: --score gives sampled and parsed trees the same derivation and probability."""

import random
import re

import pcfg
from tests.pcfg_reference import (
    TRANSFORM_COMBINATIONS,
    generate_random_tree,
    get_tree_words,
)
from tests.pcfg_support import get_batch_output, get_batch_results
from tests.support import PcfgTestCase, run_script


class TransformRoundTripTests(PcfgTestCase):
    def assert_scores_match(self, options, trees, expected_results):
        """Assert that --score gives `trees` the derivations and scores in `expected_results`."""
        results = get_batch_results(*options, "--score", "-", lines=trees)
        self.assertEqual(
            [result["derivation"] for result in results],
            [expected["derivation"] for expected in expected_results],
        )
        for result, expected in zip(results, expected_results, strict=True):
            self.assertAlmostEqual(result["log_probability"], expected["log_probability"])

    def assert_formats_agree(self, options, sentences):
        """Assert one Viterbi parse in every format, and return the number of parsed `sentences`."""
        results = get_batch_results(*options, "--parse", "-", lines=sentences)
        parsed_sentences = [
            sentence
            for sentence, result in zip(sentences, results, strict=True)
            if result["parses"]
        ]
        viterbi_parses = [result["parses"][0] for result in results if result["parses"]]
        if not viterbi_parses:
            return 0
        output = get_batch_output(
            *options, "--parse", "-", "--format", "trees", lines=parsed_sentences
        )
        json_trees = [parse["tree"] for parse in viterbi_parses]
        self.assert_scores_match(options, output.splitlines() + json_trees, 2 * viterbi_parses)
        self.assert_trace_selects(options, parsed_sentences[0], viterbi_parses[0])
        return len(viterbi_parses)

    def assert_trace_selects(self, options, sentence, parse):
        """Assert that --trace ranks `parse` first, and selects its rule and splits in each cell."""
        text = run_script(pcfg, *options, "--parse", sentence, "--trace").stdout
        self.assertEqual(re.search(r"(?ms)^Parse 1:.*?^(\([^\n]*)", text)[1], parse["tree"])
        [entry] = pcfg.parse_treebank_text(parse["tree"])
        nodes = [node for node in pcfg.build_tree(entry.derivation) if node.rule]
        for node, rule in zip(nodes, parse["derivation"], strict=True):
            cell = re.search(rf"(?ms)^{node.start}-{node.end} .*?\n\n", text)[0]
            splits = ", ".join(str(child.start) for child in node.children[1:])
            expected = f"max {rule}, split at {splits}:" if splits else f"max {rule}:"
            self.assertIn(expected, " ".join(cell.split()))

    def generate_grammar_options(self, rng):
        """Yield arguments for each transform combination: estimated, with --start, and saved."""
        for transforms in TRANSFORM_COMBINATIONS:
            trees = [generate_random_tree(rng) for _ in range(12)]
            estimated = *self.write_treebank("\n".join(trees)), *transforms
            saved = self.save_grammar(*estimated)
            phrase_labels = {
                rule["lhs"]
                for rule in self.get_json(*estimated)["rules"]
                if any(isinstance(symbol, str) for symbol in rule["rhs"])
            }
            start = rng.choice(sorted(label for label in phrase_labels - {"S"} if "_" not in label))
            yield estimated
            yield *estimated, "--start", start
            yield *saved, "--start", start

    def test_samples_and_parses_keep_their_scores_under_every_transform(self):
        rng = random.Random(3)
        sentence_variants = str, str.upper, str.capitalize, "{}.".format, "Yak {} .".format
        parsed_count = 0
        for options in self.generate_grammar_options(rng):
            sample_options = *options, "--sample", 5, "--seed", 1, "--max-steps", 14
            samples = self.get_json(*sample_options)["samples"]
            trees = self.assert_succeeds(*sample_options, "--format", "trees").stdout.splitlines()
            json_trees = [sample["tree"] for sample in samples]
            self.assert_scores_match(options, trees + json_trees, 2 * samples)
            sentences = [rng.choice(sentence_variants)(get_tree_words(tree)) for tree in trees]
            parsed_count += self.assert_formats_agree(options, sentences)
        self.assertGreater(parsed_count, 150)

    def test_rule_in_both_binarized_and_original_form_keeps_its_scores(self):
        saved = self.assert_succeeds("--binarize", "--format", "grammar").stdout
        grammar = self.write_grammar(saved + "NP -> Det Adj N [0.005]")
        query = "--rule", "NP -> Det_Adj N"
        binarized_probability = self.get_json(*grammar, *query)["probability"]
        merged_probability = self.get_json(*grammar, "--binarize", *query)["probability"]
        self.assertAlmostEqual(merged_probability, binarized_probability + 0.005)
        sentence = "--parse", "the hungry cat slept"
        before = self.get_json(*grammar, *sentence)
        after = self.get_json(*grammar, "--binarize", *sentence)
        self.assertAlmostEqual(after["log_probability"], before["log_probability"])
        self.assertEqual(len(before["parses"]), 2)
        for parse in before["parses"]:
            scored = self.get_json(*grammar, "--score", parse["tree"])
            self.assertEqual(scored["log_probability"], parse["log_probability"])


class TokenRoundTripTests(PcfgTestCase):
    def assert_tree_round_trip(self, sentence, *options):
        """Assert that --score gives the parse of `sentence` its probability; return the tree."""
        [parse] = self.get_json(*options, "--parse", sentence)["parses"]
        tree = self.assert_succeeds(*options, "--parse", sentence, "--format", "trees").stdout
        scored = self.get_json(*options, "--score", "-", stdin=tree)
        self.assertEqual(scored["log_probability"], parse["log_probability"])
        return tree.strip()

    def test_scored_tree_has_its_tokens_normalized_with_warning(self):
        tree = self.assert_tree_round_trip("The cat slept")
        self.assertEqual(
            self.assert_succeeds("--score", tree).stderr, "pcfg: warning: read 'The' as 'the'\n"
        )
        tree = self.assert_tree_round_trip("Pizza slept", "--unknown")
        self.assertIn("= 0.002499", self.get_text("--unknown", "--score", tree))
        warning = self.assert_succeeds("--unknown", "--score", "(NP yak)").stderr
        self.assertEqual(warning, "pcfg: warning: read 'yak' as <unk>\n")

    def test_tree_keeps_input_case_unless_score_would_normalize_it_differently(self):
        grammar = self.write_grammar("S -> N . 1 ⏎ N -> otters .75 | <unk> .25")
        self.assertEqual(self.assert_tree_round_trip("Otters .", *grammar), "(S (N Otters) .)")
        self.assertEqual(self.assert_tree_round_trip("Otters.", *grammar), "(S (N otters) .)")
        grammar_without_full_stop = self.write_grammar("S -> otters .75 | <unk> .25")
        self.assertEqual(
            self.assert_tree_round_trip("Otters .", *grammar_without_full_stop), "(S Otters)"
        )

    def test_terminal_with_space_or_parenthesis_is_escaped_in_tree(self):
        tree = self.assert_tree_round_trip("new york (", *self.write_grammar("S -> 'New York' '('"))
        self.assertEqual(tree, "(S new\xa0york -LRB-)")
