"""coals.py: PPMI tables, and similarities of PPMI vectors."""

import random
from math import log2

import coals
from tests.coals_reference import build_dense_model, compute_cosine, compute_pearson, compute_ppmi
from tests.support import CoalsTestCase

CHASE_TEXT = "--text", "otters chase fish and herons chase frogs", "--window", 1


class PpmiTests(CoalsTestCase):
    def test_cell_shows_pmi_unless_count_is_zero(self):
        self.assertIn("log2(10 / 5.71429) = 0.807", self.get_text("--cell", "a", "if"))
        self.assertIsNone(self.get_json("--cell", "a", "a")["pmi"])

    def test_cell_shows_ppmi_for_positive_negative_and_undefined_pmi(self):
        # log2(10 * 560 / (80 * 40)) = 0.807, and the count 8 is below 80 * 71 / 560.
        expected_lines = {"if": "max(0, PMI) = 0.807", "wood": "max(0, PMI) = 0", "a": "0"}
        for context, expected in expected_lines.items():
            output = self.assert_succeeds("--cell", "a", context).stdout
            self.assertIn(f"  PPMI = {expected}\n", output)

    def test_ppmi_table_matches_hand_calculation(self):
        # T = 12 and the column sum of chase is 4, so PPMI(otters, chase) = log2(1 / (1 * 4 / 12)).
        # For fish the ratio is half of that.
        table = self.get_json(*CHASE_TEXT, "--step", "ppmi", "--words", "otters", "fish", "chase")
        self.assertEqual([round(row[2], 3) for row in table["ppmi"]], [1.585, 0.585, 0])
        self.assertEqual(table.keys() & {"counts", "correlations", "coals"}, set())
        self.assertNotIn("ppmi", self.get_json(*CHASE_TEXT))
        self.assertIn("PMI", self.get_text(*CHASE_TEXT, "--step", "ppmi"))
        self.assertNotIn("PMI", self.get_text(*CHASE_TEXT))

    def test_ppmi_cosine_matches_hand_calculation(self):
        # Otters is (1.585, 0) and herons (0.585, 1.585), in the columns chase and "and".
        options = *CHASE_TEXT, "--similarity", "otters", "herons"
        self.assertAlmostEqual(self.get_json(*options)["ppmi_cosine"], 0.346, 3)
        options += "--metric", "cosine", "--step"
        expected = "= 0.927144 / sqrt(2.51211 * 2.85429) = 0.346"
        self.assertIn(expected, self.get_text(*options, "ppmi"))
        self.assertIn("= 1 / sqrt(1 * 2) = 0.707", self.get_text(*options, 1))

    def test_every_format_supports_ppmi(self):
        options = *CHASE_TEXT, "--step", "ppmi", "--format"
        for output_format in ("text", "latex", "svg"):
            self.assertRegex(
                self.assert_succeeds(*options, output_format).stdout, r"(?s)Positive PMI.*1\.585"
            )
        self.assertIn(f",{log2(3)}", self.assert_succeeds(*options, "csv").stdout)
        self.assert_fails([*CHASE_TEXT, "--step", "pmi"], "ppmi")

    def test_largest_value_is_calculated_step_by_step(self):
        text = self.get_text(*self.write_counts(",x,y\np,1,5\nq,3,1"), "--step", "ppmi")
        self.assertIn("at (q, x): log2(3 / (4 * 4 / 10)) = 0.907.", text)

    def test_counts_equal_to_expected_counts_have_zero_ppmi(self):
        table = self.write_counts(";x;y\np;0,1;0,2\nq;0,2;0,4")
        self.assertEqual(self.get_json(*table, "--step", "ppmi")["ppmi"], [[0, 0], [0, 0]])
        self.assertIn(
            "no count exceeds its expected count.", self.get_text(*table, "--step", "ppmi")
        )
        self.assertIsNone(self.get_json(*table, "--similarity", "p", "q")["ppmi_cosine"])
        text = self.get_text(*table, "--similarity", "p", "q")
        self.assertEndsWith(text, "PPMI values 0 undefined undefined")

    def test_neighbours_heading_names_weighting(self):
        for step, weighting in ((1, "raw counts"), (3, "COALS values"), ("ppmi", "PPMI values")):
            text = self.get_text("--neighbours", "a", "--step", step)
            self.assertIn(f"by Pearson correlation of {weighting} word", text)
        with self.assertRaisesRegex(coals.InputError, "step must be 1, 3 or"):
            coals.neighbours(coals.Model("p q"), "p", step=2)

    def test_ppmi_of_text_and_exported_counts_matches_reference(self):
        rng = random.Random(1)
        for _ in range(25):
            tokens = rng.choices("aaabbcdefg", k=rng.randint(12, 40))
            window = rng.randint(1, 4)
            rows, _, counts, _, _ = build_dense_model([tokens], window, 99)
            expected = compute_ppmi(counts)
            first, second = rng.sample(rows, 2)
            text_source = "--text", " ".join(tokens), "--window", window
            exported = self.assert_succeeds(*text_source, "--step", 1, "--format", "csv").stdout
            for source in (text_source, self.write_counts(exported)):
                table = self.get_json(*source, "--step", "ppmi", "--words", *rows)
                for word, row in zip(rows, table["ppmi"], strict=True):
                    for value, expected_value in zip(row, expected[word], strict=True):
                        self.assertAlmostEqual(value, expected_value, 9)
                cosine = self.get_json(*source, "--similarity", first, second)["ppmi_cosine"]
                self.assertAlmostEqual(cosine, compute_cosine(expected[first], expected[second]))
                result = self.get_json(*source, "--neighbours", first, "--step", "ppmi")
                for neighbour in result["neighbours"]:
                    r = compute_pearson(expected[first], expected[neighbour["word"]])
                    self.assertAlmostEqual(neighbour["similarity"], r)
