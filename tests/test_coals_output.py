"""coals.py: tables as terminal text, CSV, LaTeX and SVG."""

import random
import re
from itertools import product

import coals
from tests.coals_examples import SPECIAL_CHARACTERS
from tests.output_parsing import find_svg_labels, find_tabular_bodies, parse_csv_rows
from tests.support import ROOT, CoalsTestCase

COLOURED_CELL = r"\x1b\[48;5;(\d+);38;5;\d+m *(\S+?)\x1b"  # captures background and text


def get_xterm_rgb(code):
    """Return the red, green and blue levels of `code` in xterm's colour cube."""
    levels = (0, 95, 135, 175, 215, 255)
    return [levels[(code - 16) // divisor % 6] for divisor in (36, 6, 1)]


class TableOutputTests(CoalsTestCase):
    def test_wide_table_is_split_without_losing_values(self):
        lines = self.assert_succeeds("--step", 2, env={"COLUMNS": "40"}).stdout.splitlines()
        self.assertLessEqual(max(map(len, lines)), 40)
        values = [
            value for line in lines if line[:10] == "woodchuck " for value in line.split()[1:]
        ]
        self.assertEqual((len(values), values[0]), (13, "0.096"))

    def test_wide_and_combining_characters_align(self):
        lines = self.assert_succeeds("--text", "猫猫 x\u0301x", "--step", 1).stdout.splitlines()
        start = lines.index("Step 1: counts") + 2
        self.assertEqual(
            lines[start : start + 3],
            ["      x\u0301x 猫猫 (sum)", "x\u0301x     0    4     4", "猫猫   4    0     4"],
        )

    def test_cp1252_terminal_gets_escapes(self):
        self.assertIn(
            "\\u732b",
            self.assert_succeeds("--text", "猫 a", encoding="cp1252", is_terminal=True).stdout,
        )

    def test_redirected_output_is_utf_8(self):
        self.assertIn("猫", self.assert_succeeds("--text", "猫 a", encoding="cp1252").stdout)
        self.assertEqual(self.get_json("--text", "猫", encoding="cp1252")["rows"], ["猫"])

    def test_csv_preserves_quotes_and_commas(self):
        rows = parse_csv_rows(
            self.assert_succeeds("--text", 'é,"', "--step", 1, "--format", "csv").stdout
        )
        self.assertEqual(rows[:2], [["", "é", '"', ","], ["é", "0", "3", "4"]])

    def test_json_for_one_step_omits_other_steps(self):
        keys = ["counts", "correlations", "coals"]
        for step, key in enumerate(keys, 1):
            self.assertEqual(self.get_json("--step", step).keys() & set(keys), {key})

    def test_svg_includes_marginals(self):
        svg = self.assert_succeeds("--text", "p q r", "--step", 1, "--format", "svg").stdout
        self.assertIn(
            "r 3 4 0 7 (sum) 7 8 7 22", " ".join(label.text for label in find_svg_labels(svg))
        )

    def test_small_values_get_more_decimals(self):
        # Each of 6,000 words has a row sum of 2 in T = 11,998, so r(w1, w3) = -2 / 11,996.
        text = (
            "--text",
            " ".join(f"w{index}" for index in range(6000)),
            "--window",
            1,
            "--words",
            "w1",
            "w3",
        )
        for output_format in ("text", "latex", "svg"):
            self.assertIn(
                "-0.0002",
                self.assert_succeeds(*text, "--step", 2, "--format", output_format).stdout,
            )

    def test_svg_has_every_word_for_each_step(self):
        svg = self.assert_succeeds("--text", " ".join(SPECIAL_CHARACTERS), "--format", "svg").stdout
        labels = [label.text for label in find_svg_labels(svg)]
        self.assertEqual(
            [labels.count(word) for word in SPECIAL_CHARACTERS], [6] * len(SPECIAL_CHARACTERS)
        )

    def test_word_wider_than_terminal_gives_no_empty_block(self):
        text = self.assert_succeeds("--text", "p" * 50, "--step", 2).stdout
        self.assertRegex(text, r"correlations\n\n +p{50}\np{50} +0\n")

    def test_marginals_are_distinguished_in_latex_and_svg(self):
        self.assertIn(
            r"\hline (sum) &", self.assert_succeeds("--step", 1, "--format", "latex").stdout
        )
        self.assertRegex(
            self.assert_succeeds("--step", 1, "--format", "svg").stdout, r"rotate[^>]*>\(sum\)<"
        )

    def test_long_warning_is_one_line_even_on_terminal(self):
        arguments = "--top", 2, "--step", 1, "--format", "csv"
        self.assertEqual(self.assert_succeeds(*arguments).stderr.count("\n"), 1)
        self.assertEqual(self.assert_succeeds(*arguments, is_terminal=True).stderr.count("\n"), 1)

    def test_json_is_utf_8_on_any_terminal(self):
        result = self.assert_succeeds(
            "--text", "αβ", "--format", "json", is_terminal=True, encoding="cp1252"
        )
        self.assertIn("αβ", result.stdout)


class ColumnBlockTests(CoalsTestCase):
    def test_woodchuck_correlations_split_evenly_at_width_100(self):
        lines = self.assert_succeeds("--step", 2, env={"COLUMNS": "100"}).stdout.splitlines()
        value_counts = [len(line.split()) - 1 for line in lines if line.startswith("how ")]
        self.assertEqual(value_counts, [7, 6])

    def test_equal_columns_give_blocks_that_differ_by_at_most_one(self):
        for column_count, max_width in product(range(1, 40), range(1, 12)):
            widths = [1] * column_count
            sizes = [len(widths[block]) for block in coals.split_columns(widths, max_width)]
            self.assertLessEqual(max(sizes) - min(sizes), 1)

    def test_random_columns_fit_in_as_few_blocks_as_greedy_filling(self):
        rng = random.Random(7)
        for _ in range(500):
            widths = rng.choices([1, 2, 3, 7, 20], k=rng.randint(1, 25))
            max_width = rng.randint(-2, 30)
            greedy_blocks = [[widths[0]]]
            for width in widths[1:]:
                if sum(greedy_blocks[-1]) + width > max_width:
                    greedy_blocks.append([])
                greedy_blocks[-1].append(width)
            blocks = [widths[block] for block in coals.split_columns(widths, max_width)]
            self.assertEqual([width for block in blocks for width in block], widths)
            self.assertEqual(len(blocks), len(greedy_blocks))
            for block in blocks:
                self.assertTrue(len(block) == 1 or 0 < sum(block) <= max_width)


class ShortTextTests(CoalsTestCase):
    HEADING = "Text, as tokens"

    def test_tables_and_cell_show_short_text(self):
        for command in ([], ["--step", 2], ["--cell", "a", "a"]):
            text = self.get_text(*command)
            self.assertIn(f"{self.HEADING} how much wood would a woodchuck chuck , if", text)

    def test_each_span_starts_a_line(self):
        options = "--text", "Otters swim.\n\nHerons wade."
        output = self.assert_succeeds(*options, "--lines").stdout
        self.assertIn("\n  otters swim .\n  herons wade .\n", output)
        self.assertIn("\n  otters swim . herons wade .\n", self.assert_succeeds(*options).stdout)

    def test_text_over_any_limit_is_not_shown(self):
        for unit, limit in (("p ", 80), ("p q\n", 10), ("p", 600)):
            self.assertIn(self.HEADING, self.get_text("--lines", "--text", unit * limit))
            self.assertNotIn(self.HEADING, self.get_text("--lines", "--text", unit * (limit + 1)))


class ColourTests(CoalsTestCase):
    def test_colour_is_used_only_on_terminals(self):
        uncoloured = self.assert_succeeds().stdout
        coloured = self.assert_succeeds(is_terminal=True).stdout
        self.assertNotEqual(coloured, uncoloured)
        self.assertEqual(re.sub(r"\x1b\[[\d;]*m", "", coloured), uncoloured)
        self.assertEqual(
            self.assert_succeeds(is_terminal=True, env={"NO_COLOR": "1"}).stdout, uncoloured
        )

    def test_hue_shows_sign_and_darkness_shows_magnitude(self):
        output = self.assert_succeeds("--step", 2, is_terminal=True).stdout
        cells = re.findall(COLOURED_CELL, output)
        self.assertEqual(len(cells), 169)
        for sign in (1, -1):
            scale = sorted((sign * float(text), get_xterm_rgb(int(code))) for code, text in cells)
            colours = [colour for magnitude, colour in scale if magnitude > 0]
            self.assertTrue(all(sign * (red - blue) > 0 for red, _, blue in colours))
            lightness = list(map(sum, colours))
            self.assertEqual(lightness, sorted(lightness, reverse=True))
            self.assertGreater(len(set(lightness)), 3)

    def test_force_color_colours_redirected_text_unless_no_color_is_set(self):
        coloured = self.assert_succeeds(is_terminal=True).stdout
        self.assertIn("\x1b[", coloured)
        self.assertEqual(self.assert_succeeds(env={"FORCE_COLOR": "1"}).stdout, coloured)
        both = {"FORCE_COLOR": "1", "NO_COLOR": "1"}
        self.assertEqual(self.assert_succeeds(env=both), self.assert_succeeds())
        self.assertEqual(self.get_json(env={"FORCE_COLOR": "1"}), self.get_json())

    def test_zero_has_white_background(self):
        self.assertRegex(
            self.assert_succeeds("--step", 3, is_terminal=True).stdout, r"48;5;231;38;5;16m +0\x1b"
        )


class LatexTests(CoalsTestCase):
    def get_latex(self, *options):
        return re.sub(r"(?<!\\)%.*", "", self.assert_succeeds(*options, "--format", "latex").stdout)

    def test_special_characters_are_escaped(self):
        latex = self.assert_succeeds("--text", "% [", "--step", 1, "--format", "latex").stdout
        self.assertIn("\\% & $0$ & $4$ & $4$ \\\\\n{[} & $4$ & $0$ & $4$ \\\\\n", latex)
        self.assertIn("(sum) & $4$ & $4$ & $8$", latex)
        self.assertNotIn("fontenc", latex)
        self.assertIn("fontenc", self.assert_succeeds("--text", "það", "--format", "latex").stdout)

    def test_large_table_is_split_to_fit_page(self):
        text = " ".join(f"w{index}" for index in range(60))
        latex = self.assert_succeeds(
            "--text", text, "--top", 60, "--step", 2, "--format", "latex"
        ).stdout
        self.assertEqual(latex.count("$"), 2 * 60 * 60)
        self.assertLessEqual(max(line.count("&") for line in latex.splitlines()), 11)
        self.assertEqual({len(lines) for lines in find_tabular_bodies(latex)}, {20})

    def get_tall_tabulars(self, rows):
        counts = ",x,y\n" + "".join(f"w{index},1,{index}\n" for index in range(rows))
        return find_tabular_bodies(
            self.get_latex(*self.write_counts(counts), "--top", rows, "--step", 1)
        )

    def get_wide_tabulars(self, word, columns):
        header = ",".join(f"c{index:03}" for index in range(columns))
        counts = f",{header}\n{word}{',1' * columns}\nq{',2' * columns}"
        return find_tabular_bodies(
            self.get_latex(*self.write_counts(counts), "--top", columns, "--step", 1)
        )

    def test_rows_split_above_28_and_sums_stay_with_other_cells(self):
        self.assertEqual(list(map(len, self.get_tall_tabulars(27))), [28])
        self.assertEqual(list(map(len, self.get_tall_tabulars(28))), [14, 15])
        for columns in range(20, 50):
            self.assertGreater(self.get_wide_tabulars("p", columns)[-1][0].count("&"), 1)

    def test_long_row_labels_count_towards_width(self):
        # 14 columns of 4 digits and the sums are 442 points wide. Up to 489 are scaled to fit.
        self.assertEqual(len(self.get_wide_tabulars("p" * 5, 14)), 1)
        parts = self.get_wide_tabulars("p" * 30, 14)  # a 150-point label leaves 6 columns per line
        self.assertEqual([part[0].count("&") for part in parts], [5, 5, 5])

    def test_small_table_has_more_column_padding(self):
        small = self.get_latex(*self.write_counts(",x,y\np,9,442\nq,1,60"), "--step", 1)
        self.assertIn(r"\tabcolsep}{6pt}", small)
        self.assertIn(r"\tabcolsep}{6pt}", self.get_latex("--top", 3, "--step", 2))
        self.assertIn(r"\tabcolsep}{2.2pt}", self.get_latex("--step", 2))

    def test_woodchuck_count_columns_are_widely_separated(self):
        self.assertIn(r"\tabcolsep}{6pt}", self.get_latex("--step", 1))
        self.assertIn(r"\tabcolsep}{4pt}", self.get_latex("--step", 3))

    def test_labels_form_no_ligatures(self):
        latex = self.get_latex(*self.write_counts(";a--b;x''y;!`;c,,d\np---q;1;2;3;4"), "--step", 1)
        self.assertIn("a-{}-{}b", latex)
        self.assertNotRegex(latex, "--|''|`|,,")

    def test_exponent_is_written_as_power_of_ten(self):
        # T = 4e9 + 1, and r(p, x) = 1e9 / (2e9 * (2e9 + 1)) = 2.5e-10, rounded.
        counts = self.write_counts(",1e5,y\np,1000000001,1000000000\nq,1000000000,1000000000")
        latex = self.get_latex(*counts, "--step", 2)
        self.assertIn(r"p & $2\times10^{-10}$ & $-2\times10^{-10}$", latex)
        self.assertIn("& 1e5 &", latex)

    def test_each_part_is_one_scalable_box(self):
        for part in self.get_latex("--corpus", ROOT / "corpora/village.txt").split("\n\n\\"):
            self.assertEqual(part.count("{"), part.count("}"))
            self.assertEqual(part.count(r"\ifdim\height>"), part.count(r"\raisebox{\depth}"))
            self.assertIn(r"\raisebox{\depth}", part)

    def test_latex_error_suggests_verbatiminput(self):
        for command in ("--cell", "--similarity"):
            options = command, "a", "wood", "--format"
            self.assert_fails([*options, "latex"], r"\verbatiminput", "Slides and answer keys")
            self.assert_fails([*options, "svg"], "use text or json\n")

    def test_default_tables_are_unsplit_and_titled(self):
        latex = self.get_latex()
        titles = ["Step 1: counts", "Step 2: correlations", "Step 3: COALS values"]
        self.assertEqual(re.findall(r"textbf\{(.*?)\}", latex), titles)
        self.assertEqual(latex.count(r"\begin{tabular}"), 3)
        self.assertEqual(latex.count(r"\linewidth\else"), 3)
        self.assertNotIn("#", latex)  # invalid in a beamer frame

    def test_table_below_minimum_scale_is_split(self):
        latex = self.get_latex("--corpus", ROOT / "corpora/village.txt", "--step", 2)
        self.assertEqual(re.findall(r"\(part (.*?)\)", latex), ["1 of 3", "2 of 3", "3 of 3"])

    def test_tabular_declares_its_columns(self):
        self.assertIn("{l|*{13}{r}}", self.get_text("--step", 1, "--top", 12, "--format", "latex"))
