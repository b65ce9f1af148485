"""coals.py: similarities, cosines and neighbours."""

from tests.coals_examples import RECTANGULAR_COUNTS
from tests.coals_reference import compute_pearson
from tests.support import CoalsTestCase


class SimilarityTests(CoalsTestCase):
    def test_woodchuck_similarity_and_neighbours_match_known_values(self):
        self.assertAlmostEqual(
            self.get_json("--similarity", "would", "could")["similarity"], -0.245, 3
        )
        nearest = self.get_json("--neighbors", "could")["neighbours"]
        self.assertEqual((len(nearest), nearest[0]["word"]), (10, "chuck"))
        self.assertAlmostEqual(nearest[0]["similarity"], 0.409, 3)

    def test_zero_vector_has_undefined_similarity(self):
        corpus = ["--corpus", self.write_file("p q r", "one"), self.write_file("alone", "two")]
        self.assertIsNone(self.get_json(*corpus, "--similarity", "p", "alone")["similarity"])
        self.assertIn("'alone' is all zeros", self.get_text(*corpus, "--similarity", "p", "alone"))
        self.assertEqual(self.get_json(*corpus, "--neighbours", "alone")["neighbours"], [])

    def test_count_cosine_matches_hand_calculation(self):
        options = "--counts", self.write_file(",x,y\np,3,1\nq,1,3\nr,0,0"), "--step", 1
        options += "--metric", "cosine", "--similarity", "p"
        self.assertEqual(self.get_json(*options, "q")["count_cosine"], 0.6)
        self.assertIn("= 6 / sqrt(10 * 10) = 0.600", self.get_text(*options, "q"))
        self.assertIsNone(self.get_json(*options, "r")["count_cosine"])
        self.assertIn("cosine similarity is undefined", self.get_text(*options, "r"))

    def test_summary_table_labels_each_weighting(self):
        # Both words exceed the expected count only in column x, so their vectors are parallel.
        text = self.get_text(*self.write_counts(RECTANGULAR_COUNTS), "--similarity", "p", "q")
        on_counts = f"{compute_pearson([4, 0, 1], [3, 1, 0]):.3f}"
        self.assertIn(f"raw counts {3**0.5:.3f} {on_counts} {12 / (17 * 10) ** 0.5:.3f}", text)
        self.assertRegex(text, r"COALS values \S+ 1.000 1.000 PPMI values \S+ 1.000 1.000$")
        zero_row = *self.write_counts(",x,y\np,3,1\nr,0,0"), "--similarity", "p", "r"
        self.assertEqual(self.get_text(*zero_row).count("undefined undefined"), 3)

    def test_neighbours_output_lists_contexts_of_query_word(self):
        self.assertIn("by COALS value: 'woodchuck' 0.310,", self.get_text("--neighbours", "a"))
        self.assertIn(
            "by raw count: 'woodchuck' 18,", self.get_text("--neighbours", "a", "--step", 1)
        )
        self.assert_fails(["--neighbours", "a", "--step", 2], "--step")

    def test_neighbours_on_raw_counts_match_reference(self):
        nearest = self.get_json(
            *self.write_counts(RECTANGULAR_COUNTS), "--neighbours", "p", "--step", 1
        )["neighbours"][0]
        self.assertAlmostEqual(nearest["similarity"], compute_pearson([4, 0, 1], [3, 1, 0]))
        on_counts = self.get_json(
            *self.write_counts(RECTANGULAR_COUNTS), "--neighbours", "s", "--step", 1
        )
        contexts = {
            neighbour["word"]: neighbour["contexts"] for neighbour in on_counts["neighbours"]
        }
        self.assertEqual(on_counts["contexts"], ["z", "x", "y"])
        self.assertEqual(contexts, {"p": ["z", "x"], "q": ["x", "y"], "r": ["z", "y"]})

    def test_constant_vectors_have_no_neighbours(self):
        constant_counts = self.write_counts(",x,y\np,2,2\nq,2,2")
        text = self.get_text(*constant_counts, "--neighbours", "p")
        self.assertIn("by COALS value: none. 'p' has no neighbours", text)
        disjoint_counts = self.write_counts(",x,y\np,3,1\nq,1,3")
        self.assertIn("q -1.000 (none)", self.get_text(*disjoint_counts, "--neighbours", "p"))
