"""pcfg.py --against: seeded random parser output, compared with a naive scorer."""

import json
import random
import re
from collections import Counter
from itertools import pairwise
from math import inf

import pcfg
from tests.parseval_reference import format_tree, list_words, read_tree, score_parses
from tests.parseval_support import ParsevalTestCase
from tests.pcfg_reference import generate_random_tree, get_tree_words
from tests.support import run_script

PHRASE_LABELS = "S", "NP", "VP"
PRETERMINALS = "N", "V"
TRACE_TREE = "(S (-NONE- *))"
EMPTY_TREES = "()", "(())", "(ROOT)", "( (None))", "(S (UNK ))"
TEXT_MARKERS = "None", "0", "-", "-inf"
TITLES = "# title", "Output:", "Parses of the test set"
COMMENTS = "# sentence 7", "% no beam", "// checked", "/* two\nlines */"


def generate_tree(rng, words, *, is_tagged):
    """Return a random tree over `words`."""
    if len(words) == 1:
        has_preterminal = is_tagged and (words[0].isalpha() or rng.random() < 0.5)
        node = [rng.choice(PRETERMINALS), words[0]] if has_preterminal else words[0]
        return [rng.choice(PHRASE_LABELS), node] if rng.random() < 0.3 else node
    splits = rng.sample(range(1, len(words)), rng.randint(1, min(2, len(words) - 1)))
    children = [
        generate_tree(rng, words[start:end], is_tagged=is_tagged)
        for start, end in pairwise([0, *sorted(splits), len(words)])
    ]
    node = [rng.choice(PHRASE_LABELS), *children]
    return [rng.choice(PHRASE_LABELS), node] if rng.random() < 0.1 else node


def generate_tree_set(rng, sentences):
    """Return a tree for each of `sentences`: all tagged, all untagged, or a mixture."""
    tagged_rate = rng.choice([1, 1, 0, 0, 0.5])
    return [generate_tree(rng, words, is_tagged=rng.random() < tagged_rate) for words in sentences]


def generate_sentences(rng):
    """Return sentences with repeats. The shortest has 2 words."""
    lengths = [2, *rng.choices(range(2, 7), k=5)]
    distinct = [[rng.choice("abc"), *rng.choices("abcd.", k=length - 1)] for length in lengths]
    sentences = [distinct[0], *rng.choices(distinct, k=rng.randint(1, 7))]
    rng.shuffle(sentences)
    return sentences


def format_entry(rng, tree):
    """Return `tree` on one line or several, with or without an outer root."""
    text = format_tree(tree)
    if rng.random() < 0.3:
        text = text.replace(" (", "\n  (")
    return rng.choice(["{}", "{}", "( {})", "(ROOT {})", "(TOP {})"]).format(text)


def format_failure(rng, words, failure_style):
    """Return the lines that mark a failed parse of `words`."""
    markers = {
        "empty trees": EMPTY_TREES,
        "text": [*TEXT_MARKERS, " ".join(words)],
        "blank lines": [""],
        "mixed": [*EMPTY_TREES, *TEXT_MARKERS, " ".join(words), ""],
    }
    return [] if failure_style == "omitted" else [rng.choice(markers[failure_style])]


def format_files(rng, pairs, failure_style, max_words):
    """Return the lines of a gold file and a candidate file for the (gold, candidate) `pairs`."""
    gold_lines = []
    candidate_lines = [rng.choice(TITLES)] if rng.random() < 0.4 else []
    omits_long_sentences = rng.random() < 0.5
    # A blank separator cannot be distinguished from a failure, unless failures have markers.
    is_double_spaced = failure_style in ("empty trees", "text") and rng.random() < 0.2
    for gold, candidate in pairs:
        if rng.random() < 0.08:
            gold_lines.append(TRACE_TREE)
            candidate_lines.append(rng.choice([TRACE_TREE, "()"]))
        gold_lines.append(format_entry(rng, gold))
        if omits_long_sentences and len(list_words(gold)) > max_words:
            continue
        if rng.random() < 0.1:
            candidate_lines.append(rng.choice(COMMENTS))
        if candidate:
            candidate_lines.append(format_entry(rng, candidate))
        else:
            candidate_lines += format_failure(rng, list_words(gold), failure_style)
        if is_double_spaced:
            candidate_lines.append("")
    return gold_lines, [*candidate_lines, ""]


def mutate_labels(rng, tree):
    return re.sub(r"(?<=\()\w+", lambda label: rng.choice([label[0], label[0], "X"]), tree)


def mask_words(rng, tree):
    """Return `tree` with some words in upper case or replaced by placeholders."""

    def mask_word(word):
        return rng.choice([word[0], word[0], word[0].upper(), "<unk>", "UNK-LC"])

    return re.sub(r"(?<= )[^\s()]+", mask_word, tree)


class ParsevalPropertyTests(ParsevalTestCase):
    def assert_scores_equal(self, actual, expected):
        for key, value in expected.items():
            if isinstance(value, dict):
                self.assert_scores_equal(actual[key], value)
            elif value is None or actual[key] is None:
                self.assertEqual(actual[key], value, key)
            else:
                self.assertAlmostEqual(actual[key], value, msg=key)

    def run_random_case(self, seed, failure_style):
        """Assert the naive score or an alignment error, and return the exit status."""
        rng = random.Random(seed)
        sentences = generate_sentences(rng)
        gold = generate_tree_set(rng, sentences)
        candidates = [
            None if rng.random() < 0.3 else tree for tree in generate_tree_set(rng, sentences)
        ]
        max_words = rng.choice([inf, inf, 3, 4])
        pairs = zip(gold, candidates, strict=True)
        gold_lines, candidate_lines = format_files(rng, pairs, failure_style, max_words)
        arguments = [*self.write_trees(gold_lines, candidate_lines), "--format", "json"]
        if max_words < inf:
            arguments += ["--max-words", max_words]
        result = run_script(pcfg, *arguments)
        with self.subTest(seed=seed, gold=gold_lines, candidates=candidate_lines, limit=max_words):
            if result.status == 0:
                expected = score_parses(gold, candidates, max_words)
                self.assert_scores_equal(json.loads(result.stdout), expected)
            else:
                self.assertEqual((result.status, result.stdout), (2, ""))
                self.assertRegex(result.stderr.splitlines()[-1], r"candidates\.mrg.*\(\)")
        return result.status

    def test_empty_tree_for_each_failure_gives_naive_score(self):
        statuses = {self.run_random_case(seed, "empty trees") for seed in range(100)}
        self.assertEqual(statuses, {0})

    def test_other_failure_markers_give_naive_score_or_error(self):
        for failure_style, min_success_count in (
            ("text", 85),
            ("blank lines", 70),
            ("mixed", 85),
            ("omitted", 55),
        ):
            with self.subTest(failure_style):
                statuses = Counter(self.run_random_case(seed, failure_style) for seed in range(100))
                self.assertGreaterEqual(statuses[0], min_success_count)

    def test_text_markers_and_masked_words_do_not_change_scores(self):
        rng = random.Random(1)
        for _ in range(30):
            gold = [generate_random_tree(rng, depth=rng.choice([0, 2])) for _ in range(20)]
            candidates = [mutate_labels(rng, tree) for tree in gold]
            masked_candidates = [mask_words(rng, tree) for tree in candidates]
            for index in rng.sample(range(20), rng.randrange(10)):
                candidates[index] = "()"
                masked_candidates[index] = rng.choice(["", "None", get_tree_words(gold[index])])
            arguments = "--trace", *rng.choice([[], ["--max-words", 6], ["--strip-tags"]])
            self.assertEqual(
                self.get_scores(gold, [*masked_candidates, ""], *arguments),
                self.get_scores(gold, candidates, *arguments),
            )

    def test_omitted_parses_of_distinct_sentences_give_naive_score(self):
        rng = random.Random(2)
        for is_tagged in (True, False) * 10:
            gold = [f"(S (N s{index}) {generate_random_tree(rng)})" for index in range(12)]
            if not is_tagged:
                gold = [re.sub(r"\((?:N|V|-X-) (\w+)\)", r"\1", tree) for tree in gold]
            indices = sorted(rng.sample(range(12), 8))
            candidates = {index: mutate_labels(rng, gold[index]) for index in indices}
            expected = score_parses(
                [read_tree(tree) for tree in gold],
                [read_tree(candidates[index]) if index in indices else None for index in range(12)],
            )
            self.assert_scores_equal(self.get_scores(gold, candidates.values()), expected)
