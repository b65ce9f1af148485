"""pcfg.py: tokenising an input sentence and normalising its tokens to the grammar's terminals."""

import json
from math import log
from unittest import mock

import pcfg
from pcfg import Rule, Word
from tests.support import PcfgTestCase, run_script


class TokenizationTests(PcfgTestCase):
    def tokenize_for_treebank(self, vocabulary, sentence):
        """Return the tokens of `sentence` for a treebank of the words in `vocabulary`."""
        tokenizer = pcfg.SentenceTokenizer(
            pcfg.estimate(pcfg.parse_treebank_text(f"(S {vocabulary})"))
        )
        return " ".join(tokenizer.tokenize(sentence).words)

    def tokenize_with_warnings(self, vocabulary, sentence):
        """Return the tokens of `sentence` and the warnings, for the terminals in `vocabulary`."""
        rules = {Rule("S", (Word(word),)): 1 for word in vocabulary.split()}
        reporter = mock.Mock()
        tokenized = pcfg.SentenceTokenizer(pcfg.Grammar("S", rules)).tokenize(sentence)
        pcfg.report_normalization([tokenized], reporter)
        warnings = " ".join(
            pcfg.format_message(call.args[0]) for call in reporter.warn.call_args_list
        )
        return " ".join(tokenized.words), warnings

    def test_unknown_words_stay_intact_and_adjacent_punctuation_is_split(self):
        vocabulary = "<unk> a run - down began . , we met otter otters today n't do U.S."
        for sentence, expected in {
            "a run-down began .": None,
            "a run-down began": None,
            "we met D.C.": None,
            "we met Otter Bros. today .": None,
            "Otters met Bros. , 3.5 !": None,
            "We met Otter Bros. today.": "we met Otter Bros. today .",
            "Otters, herons and coots swim.": "otters , herons and coots swim .",
            "we don't (say) U.S., 1,000": "we do n't ( say ) U.S. , 1,000",
        }.items():
            self.assertEqual(self.tokenize_for_treebank(vocabulary, sentence), expected or sentence)

    def test_exact_match_takes_precedence_over_case_change(self):
        for vocabulary in ("she said no . No.", "she said no . No. <unk>"):
            self.assertEqual(
                self.tokenize_for_treebank(vocabulary, "She said no."), "she said no ."
            )

    def test_quotes_and_slashes_are_mapped_to_penn_tokens(self):
        for vocabulary in (r"`` '' swim , she said . 1\/2", r"`` '' swim , she said . 1\/2 <unk>"):
            self.assertEqual(
                self.tokenize_for_treebank(vocabulary, '"Swim," she said.'),
                "`` swim , '' she said .",
            )
            self.assertEqual(
                self.tokenize_for_treebank(vocabulary, "she said “1/2.”"), r"she said `` 1\/2 . ''"
            )

    def test_currency_and_percent_signs_are_split_with_or_without_unk(self):
        vocabulary = "it cost $ # 5 3.50 1,000 , or 10 % ."
        for sentence, expected in {
            "It cost $5, or 10%.": "it cost $ 5 , or 10 % .",
            "it cost $5": "it cost $ 5",
            "it cost 10%": "it cost 10 %",
            "it cost $3.50 or $1,000.": "it cost $ 3.50 or $ 1,000 .",
            "it cost $ 5 , or 10 % .": "it cost $ 5 , or 10 % .",
        }.items():
            for unknown_token in ("", "<unk>"):
                with self.subTest(sentence, unknown_token=unknown_token):
                    tokens = self.tokenize_for_treebank(f"{vocabulary} {unknown_token}", sentence)
                    self.assertEqual(tokens, expected)

    def test_known_sign_is_split_from_unknown_number(self):
        tokens = self.tokenize_for_treebank("it cost $ , or % . <unk>", "It cost $7.25, or 12%.")
        self.assertEqual(tokens, "it cost $ 7.25 , or 12 % .")

    def test_token_with_sign_stays_intact_if_known_or_if_sign_is_unknown(self):
        for vocabulary, sentence in (
            ("$5 10% $ 5 10 % <unk>", "$5 10%"),
            ("5 10 <unk>", "$5 10%"),
            ("$ % <unk>", "Ke$ha"),
        ):
            with self.subTest(vocabulary):
                self.assertEqual(self.tokenize_for_treebank(vocabulary, sentence), sentence)

    def test_sentence_with_signs_is_parsed_with_unknown_option(self):
        tree = "(S (NP ($ $) (CD 5)) (CC or) (NP (CD 10) (NN %)))"
        treebank = self.write_treebank(2 * tree + tree.replace("5", "6"))
        [parse] = self.get_json(*treebank, "--unknown", "--parse", "$5 or 10%")["parses"]
        self.assertEqual(parse["tree"], tree)
        # Each NP rule has probability 1/2, CD -> 5 has 2/6 and CD -> 10 has 3/6.
        self.assertAlmostEqual(parse["log_probability"], log(1 / 4 * 2 / 6 * 3 / 6))

    def test_control_character_fails_only_its_line(self):
        options = *self.write_grammar("S -> a"), "--parse", "-", "--format", "json"
        result = run_script(pcfg, *options, stdin="a\na\x07\na\n")
        parse_counts = [len(json.loads(line)["parses"]) for line in result.stdout.splitlines()]
        self.assertEqual((result.status, parse_counts), (1, [1, 0, 1]))
        self.assertIn("standard input:2:", result.stderr)

    def test_punctuation_handling_depends_on_vocabulary(self):
        for vocabulary, sentence, expected in (
            ("go", '"go"', '" go "'),  # the vocabulary lacks Penn quotes
            ("go `` '' \"", '"go"', '" go "'),  # the ASCII quote takes precedence
            ("'s ’s dog", "dog's", "dog 's"),
            ("go , . <unk>", "go, go .", "go , go ."),  # partially tokenised input
            ("go .", "Go .", "go ."),
            ("go . <unk>", "go !", "go !"),  # "!" is an unknown word
            ("go <unk>", "go !", "go"),
            ("go .", "go !", "go"),
        ):
            with self.subTest(vocabulary=vocabulary, sentence=sentence):
                self.assertEqual(self.tokenize_with_warnings(vocabulary, sentence)[0], expected)

    def test_warning_names_only_replaced_tokens(self):
        self.assertEqual(
            self.tokenize_with_warnings("<unk>", "walrus <unk>")[1], "read 'walrus' as <unk>"
        )
        self.assertEqual(self.tokenize_with_warnings("go", "?"), ("", ""))

    def test_unknown_word_with_treebank_suggests_unknown_option(self):
        self.assert_fails(["--parse", "walrus"], "use --unknown", status=1)

    def test_blank_standard_input_is_rejected(self):
        self.assert_fails(["--parse", "-"], "standard input has no sentence", stdin=" \n")

    def test_capitals_clitics_and_punctuation_are_normalized(self):
        result = self.assert_succeeds("--parse", "The dog has barked loudly.")
        self.assertIn("Sentence     the dog has barked loudly\n", result.stdout)
        self.assertRegex(result.stderr, r"(?s)'The' as 'the'.*dropped the final '\.'")
        words = "I do n't -LRB- U.S. -RRB- 3.5 , dog 's ."
        treebank = "--treebank", self.write_file(f"(S {words})")
        self.assertEqual(
            self.get_json(*treebank, "--parse", "i don’t (U.S.) 3.5, Dog's.")["sentence"], words
        )

    def test_terminals_with_spaces_and_parentheses_are_matched(self):
        grammar = self.write_grammar("S -> '(' 'New York' ')'")
        [parse] = self.get_json(*grammar, "--parse", "(New York)")["parses"]
        self.assertEqual(self.get_json(*grammar, "--score", parse["tree"])["log_probability"], 0)

    def test_word_that_is_nonterminal_gets_suggestion_to_quote_it(self):
        text = "S -> dt n .9 | a n .1 ⏎ dt -> a 1 ⏎ a -> big 1 ⏎ n -> otter 1"
        result = run_script(pcfg, *self.write_grammar(text), "--parse", "a otter")
        self.assertEqual(result.status, 1)
        self.assertRegex(result.stderr, r"(?s)nonterminal.*quot")
        self.assertIn("'a'", result.stderr)
        quoted = self.write_grammar(text.replace("dt -> a", "dt -> 'a'"))
        self.assertAlmostEqual(self.get_probability(*quoted, "--parse", "a otter"), 0.9)


class BatchSummaryTests(PcfgTestCase):
    def parse_batch(self, sentences, *options):
        """Return the RunResult of --parse - for `sentences`, with a grammar that has <unk>."""
        grammar = self.write_grammar("S -> N swim 1 ⏎ N -> otters .5 | <unk> .5")
        return run_script(pcfg, *grammar, "--parse", "-", *options, stdin="\n".join(sentences))

    def test_300_sentences_with_unknown_words_give_one_short_summary(self):
        sentences = [f"animal{index} swim" for index in range(300)]
        for output_format in ("text", "json", "trees"):
            with self.subTest(output_format):
                result = self.parse_batch(sentences, "--format", output_format)
                self.assertEqual(result.status, 0)
                [summary] = result.stderr.splitlines()
                self.assertIn("<unk>", summary)
                self.assertIn("animal0", summary)
                self.assertLess(len(summary), 400)
                self.assertIn("(S (N animal299) swim)", result.stdout.replace("<unk>", "animal299"))

    def test_summary_names_each_kind_of_normalization_once(self):
        result = self.parse_batch(
            ["Otters swim", "yaks swim", "otters swim!"] * 20, "--format", "trees"
        )
        self.assertEqual(result.status, 0)
        for token in ("'Otters'", "'yaks'", "'!'"):
            self.assertEqual(result.stderr.count(token), 1, result.stderr)

    def test_summary_follows_errors_for_single_lines(self):
        result = self.parse_batch(["yaks swim", "swim otters", "otters swim"], "--format", "trees")
        self.assertEqual(result.status, 1)
        self.assertEqual(
            result.stdout.splitlines(), ["(S (N yaks) swim)", "()", "(S (N otters) swim)"]
        )
        self.assertLess(result.stderr.index("swim otters"), result.stderr.index("yaks"))

    def test_batch_without_normalized_tokens_has_no_summary(self):
        result = self.parse_batch(["otters swim", "<unk> swim"])
        self.assertEqual((result.status, result.stderr), (0, ""))
