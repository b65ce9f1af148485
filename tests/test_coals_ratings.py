"""coals.py: parsing rated word pairs, and evaluating similarities against them."""

import json
import random
import string
from math import sqrt
from unittest import mock

import coals
from tests.coals_examples import RECTANGULAR_COUNTS
from tests.coals_reference import compute_pearson, compute_ppmi, compute_ranks
from tests.support import ROOT, CoalsTestCase

ANIMAL_TEXT = "--text", "otter heron reed coot otter reed heron coot coot otter"
MORE_PAIRS = "\notter\treed\t2\nreed\tcoot\t1"


class EvaluationTests(CoalsTestCase):
    def write_inputs(self, pairs, table=RECTANGULAR_COUNTS):
        return *self.write_counts(table), "--evaluate", self.write_file(pairs, "pairs.txt")

    def test_spearman_matches_hand_calculation(self):
        # On counts the pairs rank 1, 3, 2, and the ratings 1, 2.5, 2.5: 1.5 / sqrt(2 * 1.5).
        options = self.write_inputs(
            "p q 9\np r 2\np s 2\np yak 5\np flat 1", RECTANGULAR_COUNTS + "flat,2,2,2"
        )
        result = self.get_json(*options)
        self.assertEqual((result["pairs"], result["used"]), (5, 3))
        self.assertAlmostEqual(result["spearman"]["counts"], 1.5 / sqrt(3))
        self.assertRegex(self.get_text(*options), "Used 3 of 5.*1 with a word.*1 with a vector")

    def test_spearman_matches_dense_reference(self):
        path = ROOT / "corpora/village-pairs.txt"
        pairs = [line.split() for line in path.read_text().splitlines()[1:]]
        human_ranks = compute_ranks([float(rating) for _, _, rating in pairs])
        for window in random.Random(1).sample(range(1, 9), 3):
            corpus = "--corpus", ROOT / "corpora/village.txt", "--window", window
            table = self.get_json(*corpus, "--top", 100)
            matrices = {
                key: dict(zip(table["rows"], table[key], strict=True))
                for key in ("counts", "coals")
            }
            matrices["ppmi"] = compute_ppmi(matrices["counts"])
            actual = self.get_json(*corpus, "--evaluate", path)["spearman"]
            for key, rows in matrices.items():
                scores = [
                    round(compute_pearson(rows[first], rows[second]), 10)
                    for first, second, _ in pairs
                ]
                expected = compute_pearson(human_ranks, compute_ranks(scores))
                self.assertAlmostEqual(actual[key], expected)

    def test_largest_rank_difference_is_listed_first(self):
        text = self.get_text(*self.write_inputs("p q 1\np r 5\np s 6\nq r 7"))
        self.assertRegex(text, r"COALS rank p q 1 4 1\.000 1 ")

    def test_file_format_variants_give_same_result(self):
        expected = self.assert_succeeds(*self.write_inputs("p\tq\t7.5\np\tr\t2\nq\ts\t3"))
        for text in (
            "\ufeffWord 1,Word 2,Human (mean)\r\nP,Q,7.5\r\n\r\np,r,2\r\nq,s,3",
            "My ratings\np;q;7,5\np;r;2\n;;\nq;s;3,0",
            "Week ratings 4\np\tq\t7.5\np\tr\t2\nq\ts\t3",
            "Week ratings 4\t\t\nP\tq\t7.5\nP\tr\t2\nQ\ts\t3",
            "Week ratings 4\nfirst second rating\np q 7.5\np r 2\nq s 3",
            "Homework week 4 ratings\np q 7.5\np r 2\nq s 3",
            "Week ratings 4\np,q,7.5\np,r,2\nq,s,3",
            "word1\tword2\tPOS\tscore\tconc\np\tq\tN\t7.5\t1\np\tr\tV\t2\t4.2\nq\ts\tA\t3\t9",
            "p\tq\tsynonyms\t7.5\np\tr\tnone\t2\nq\ts\tnone\t3",
            "p\tq\tV\t7.5\tSYNONYMS\np\tr\tV\t2\tNONE\nq\ts\tV\t3\tNONE",
            "Word 1,Word 2,Human (mean),1,2\np,q,7.5,7,8\np,r,2,1,3\nq,s,3.00,3,3",
            "Word 1\tWord 2\tHuman (mean)\t1\t2\np\tq\t7.5\t7\t8\np\tr\t2\t1\t3\nq\ts\t3\t3\t3",
            "p\tq\t7.5\t7\t8\np\tr\t2\t2\nq\ts\t3\t1\t4\t4",
            "# scale 0 10\np q 7,5\np  r 2\nq s\t3",
            '"p","q","7,5"\np, r, 2\nq,s,3,',
        ):
            with self.subTest(text):
                self.assertEqual(
                    self.assert_succeeds(*self.write_inputs(text)).stdout, expected.stdout
                )

    def test_parser_assumptions_are_reported(self):
        for text, warning in {
            "word1\tword2\tPOS\tscore\tconc\np\tq\tN\t7.5\t4.2": "column 4 ('score')",
            "p,q,7.5,7,8": "column 3, the first numeric column: 7.5 for 'p' and 'q'",
            "a,b,mean,raters\np,q,7,12": "column 3 ('mean')",
            "Week ratings 4\np q 1": "'Week ratings 4' as a pair; if it is a title",
        }.items():
            self.assertIn(warning, self.assert_succeeds(*self.write_inputs(text)).stderr)
        self.assertEqual(self.assert_succeeds(*self.write_inputs("p q 1\np r 2")).stderr, "")

    def test_malformed_ratings_are_rejected_with_cause(self):
        for text, expected in {
            "p q 1\np r\nq r 2": ":2: ",
            "a,b,score\np,q,\np,r,1": ":2: ",
            "p q n/a\np r 1": ":1: ",
            "p q 7..5\np r 1": ":1: ",
            "p,q,7,5\np,r,2": ":1: ",
            "p,q,7,5\np,r,2,25": ":1: 7,5 may be one number or two",
            "a,b,score\np,q,7.5\np,r,2,5": ":3: 2,5",
            "p q ?\np s ?\np r 1": ":1: '?' is not a number",
            "a b score\np q high": ":2: 'high'",
            "p\tq\tN\t\t4\np\tr\tN\t1\t4\nq\tr\tN\t1\t4": ":1: '' is not",
            "p q N about 7.5\np r N 1\nq r N 1": ":1: 'about' is not",
            ",q,1\np,r,2": ":1: a word is missing",
            "p;q;1,000\np;r;2": ":1: 1,000 is ambiguous",
            "1,p,q,7.5\n2,p,r,2.0": ":1: '1' seems to be a row number",
            "".join(f"i p {letter} 1\n" for letter in string.ascii_lowercase): "third word",
            "POS\tword1\tword2\tscore\nN\tp\tqq\t7": ":2: 'qq' is a third word",
            "kind\tword1\tword2\tscore\nsame\tp\tq\t7": ":2: 'q' is a third word",
            "N\totter\theron\t7\nV\tswim\tdive\t6": "'heron' is a third word",
            "otter\tN\theron\tN\t7": "'heron' is a third word",
            "p:q:3.5": "separated by tabs, commas, semicolons, bars or spaces",
            "p q 1\np r 2\np:s:3.5 ": "separated by tabs",
            "p q-n 7": "'q-n' is not in",
            "yak gnu 1": "no pair",
            "": "two words and a rating",
        }.items():
            self.assert_fails(self.write_inputs(text), expected)

    def test_single_pair_has_undefined_spearman(self):
        result = self.assert_succeeds(*self.write_inputs("p q 1"), "--format", "json")
        self.assertEqual(set(json.loads(result.stdout)["spearman"].values()), {None})
        self.assertIn("undefined", self.get_text(*self.write_inputs("p q 1")))

    def test_pair_with_either_word_unknown_is_skipped(self):
        pairs = self.write_file("otter heron 7\nwalrus reed 2\nreed walrus 1")
        self.assertIn("Skipped 2 with a word", self.get_text(*ANIMAL_TEXT, "--evaluate", pairs))

    def test_equal_rankings_list_no_rank_differences(self):
        heading = "Largest rank differences"
        self.assertIn(heading, self.get_text(*self.write_inputs("p q 1\np r 5")))
        self.assertNotIn(heading, self.get_text(*self.write_inputs("p q 5\np r 1")))
        self.assertNotIn(heading, self.get_text(*self.write_inputs("p q 5")))


class RatingParserTests(CoalsTestCase):
    def parse_with_warnings(self, text):
        """Return the pairs in `text`, and the concatenated warnings."""
        reporter = mock.Mock()
        pairs = coals.parse_ratings(text, "f", reporter)
        return pairs, " ".join(call.args[0] for call in reporter.warn.call_args_list)

    def test_title_and_header_are_skipped_with_warning(self):
        for header in (
            "Word\tPairs",  # two words, but with capitals
            "simlex.txt\tverbs",  # not alphabetic
            "word1\tword2\t#",
            "\tpairs\t#",
            "first\tsecond\tmean\t1\t2",  # numbered raters
            "Ratings\tweek\t3\tof\tterm",  # a title, longer than a pair
        ):
            with self.subTest(header):
                pairs, warnings = self.parse_with_warnings(header + MORE_PAIRS)
                self.assertEqual(pairs, [("otter", "reed", 2), ("reed", "coot", 1)])
                self.assertRegex(warnings, f"skipped ' ?{' '.join(header.split())}'")

    def test_longer_first_pair_is_not_read_as_title(self):
        for first_row in (
            "otter\theron\t7\tunsure",  # longer than the rest, but with no capital
            "Otter\theron\t7\t6",  # or with a number at its end
        ):
            with self.subTest(first_row):
                self.assertEqual(
                    self.parse_with_warnings(first_row + MORE_PAIRS)[0][0], ("otter", "heron", 7)
                )
        pairs, _ = self.parse_with_warnings("Otter\theron\t7\tsure\nreed\tcoot\t1\tsure")
        self.assertEqual(len(pairs), 2)

    def test_malformed_pair_is_not_read_as_header(self):
        for text, error in {
            "Otter\theron\t7\notter\tcoot\tn/a" + MORE_PAIRS: ":2: 'n/a' is not a number",
            "otter\theron\t7" + MORE_PAIRS + "\ncoot\totter": ":4: nothing follows 'otter'",
            "Otter\theron\t7\notter\tcoot\tn/a\nMore\tPairs" + MORE_PAIRS: ":2: 'n/a'",
            "otter\theron\t7\notter\tcoot\tn/a\ncoot\totter": ":2: 'n/a'",
            "otter,heron,7\nreed,coot,1\nreed\totter\t2": ":3: nothing follows",
            "otter\theron\tmany": ":1: 'many' is not a number",
            "otter\theron\t7\notter\t\t3" + MORE_PAIRS: ":2: a word is missing",
        }.items():
            with self.subTest(error), self.assertRaisesRegex(coals.InputError, error):
                self.parse_with_warnings(text)

    def test_short_header_above_tagged_pairs_is_skipped(self):
        pairs, warnings = self.parse_with_warnings(
            "first\tsecond\ttag\notter\theron\tN\t7\nreed\tcoot\tN\t1"
        )
        self.assertEqual(len(pairs), 2)
        self.assertIn("the rating is column 4, the first numeric column", warnings)

    def test_upper_case_words_are_not_tags(self):
        pairs, _ = self.parse_with_warnings("USA\tUK\tcountries\t7\nEU\tUN\tbodies\t3")
        self.assertEqual(pairs, [("usa", "uk", 7), ("eu", "un", 3)])

    def test_numbers_can_be_words(self):
        self.assertEqual(
            self.parse_with_warnings("1\tone\t9\n2\tone\t4")[0], [("1", "one", 9), ("2", "one", 4)]
        )

    def test_unambiguous_commas_are_delimiters(self):
        for text in (
            "otter,heron,7,8\nreed,coot,1.5,2",  # another rating has a point
            "otter,heron,7,sure\nreed,coot,2,unsure",
            "otter,heron,7.0,8,6\nreed,coot,1.5,2",
        ):
            with self.subTest(text):
                self.assertEqual(self.parse_with_warnings(text)[0][0], ("otter", "heron", 7))

    def test_title_warning_requires_title_like_first_row(self):
        self.assertIn("title", self.parse_with_warnings("Otter heron 7\nreed coot 1")[1])
        for text in (
            "Otter heron 7",
            "Otter heron 7.5\nreed coot 1",
            "A B C\nOtter heron 7\nreed coot 1",
        ):
            with self.subTest(text):
                self.assertNotIn("title", self.parse_with_warnings(text)[1])

    def test_column_named_mean_is_the_rating(self):
        for header, first_row, second_row in (
            ("word1,word2,rater1,rater2,mean", "7,8,7.5", "1,3,2"),
            ("word1,word2,rater1,rater2,Average", "7,8,7.5", "NA,2,2"),
            ("w1,w2,1,2,mean", "7,8,7.5", "1,3,2"),
            ("a,b,POS,rater1,avg_score,sd", "N,7,7.5,0.5", "N,1,2,1"),
            ("a,b,score,mean_frequency", "7.5,100", "2,50"),
        ):
            for delimiter in ",\t; ":
                text = f"{header}\notter,heron,{first_row}\nreed,coot,{second_row}"
                with self.subTest(header=header, delimiter=delimiter):
                    pairs, _ = self.parse_with_warnings(text.replace(",", delimiter))
                    self.assertEqual(pairs, [("otter", "heron", 7.5), ("reed", "coot", 2)])

    def test_mean_column_is_named_in_warning(self):
        _, warnings = self.parse_with_warnings(
            "word1,word2,rater1,rater2,mean\notter,heron,7,8,7.5"
        )
        self.assertIn("column 5 ('mean'), the mean: 7.5", warnings)

    def test_header_split_at_spaces_does_not_shift_mean_column(self):
        pairs, _ = self.parse_with_warnings(
            "Word 1 Word 2 Human (mean)\notter heron 7.5\nreed coot 2"
        )
        self.assertEqual([pair.rating for pair in pairs], [7.5, 2])

    def test_invalid_mean_is_rejected(self):
        for rows, expected in {
            "p,q,7,8,7.5\np,r,1,3,": "nothing follows '3'",
            "p,q,7,8,7.5\np,r,1,3,n/a": "'n/a' is not a number",
            "p,q,7,8,7,5\np,r,1,3,2": "may be one number or two",
        }.items():
            with self.subTest(rows), self.assertRaisesRegex(coals.InputError, expected):
                self.parse_with_warnings(f"word1,word2,rater1,rater2,mean\n{rows}")

    def test_quoted_phrase_is_one_field(self):
        self.assertEqual(
            self.parse_with_warnings('"sea otter" heron 7')[0], [("sea otter", "heron", 7)]
        )
