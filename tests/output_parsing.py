"""Parsers for printed output: equations, SVG labels, CSV rows and LaTeX tabulars."""

import csv
import math
import re
import unittest
from xml.etree import ElementTree

from tests.support import run_script

NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
FLOAT_LITERAL = r"\d+\.\d+(?:e[-+]\d+)?|\d+e[-+]\d+"
EXPRESSION = r"(?<![\w.])(?:(?:sqrt|log2)?\(+)*-?\d(?:[-+*/^()\s\d.e]|sqrt)*?"
EQUATION = rf"({EXPRESSION}) = ({NUMBER})(?![\d.]*\s*[*/+]\s*[\d(])"
SVG_TEXT_TAG = "{http://www.w3.org/2000/svg}text"
TABULAR_BODY = r"(?s)\\begin\{tabular\}.*?\\hline\n(.*?)\n\\end\{tabular\}"


def get_unwrapped_output(script, *arguments, **options):
    """Return the standard output of a run, with white space collapsed."""
    return " ".join(run_script(script, *arguments, **options).stdout.split())


def evaluate_expression(expression):
    return eval(expression.replace("^", "**"), {"sqrt": math.sqrt, "log2": math.log2})


def compute_rounding_error(number):
    """Return half a unit in the sixth significant figure of the string `number`."""
    return 5 * 10 ** (math.floor(math.log10(abs(float(number)))) - 6) if float(number) else 0


def find_svg_labels(svg):
    return list(ElementTree.fromstring(svg).iter(SVG_TEXT_TAG))


def parse_csv_rows(text):
    return list(csv.reader(text.removeprefix("\ufeff").splitlines()))


def find_tabular_bodies(latex):
    """Return the lines below the header of each tabular in `latex`."""
    return [body.split("\n") for body in re.findall(TABULAR_BODY, latex)]


class CalculationTestCase(unittest.TestCase):
    """Assertions on the numbers in step-by-step output."""

    def assert_prints(self, text, pattern, *expected_values):
        """Assert that `text` contains `pattern`, with `expected_values`, rounded, at each #."""
        match = re.search(re.escape(pattern).replace(r"\#", f"({NUMBER})"), text)
        self.assertTrue(match, f"{pattern} not in {text}")
        for printed, expected in zip(match.groups(), expected_values, strict=True):
            mantissa, _, exponent = printed.partition("e")
            decimals = len(mantissa.partition(".")[2]) - int(exponent or 0)
            tolerance = 0.51 * 10**-decimals if decimals else 5e-6 * abs(expected) + 1e-9
            self.assertAlmostEqual(float(printed), expected, delta=tolerance, msg=pattern)

    def assert_equations_hold(self, text, decimals=None):
        """Assert each equation in `text`, and return how many there are.

        Numbers have six significant figures, except a result with exactly `decimals` decimals.
        """
        equations = [pair for pair in re.findall(EQUATION, text) if re.search(r"[*/+(]", pair[0])]
        for expression, printed in equations:
            result = evaluate_expression(expression)
            is_fixed_point = len(printed.partition(".")[2]) == decimals
            tolerance = 0.5 * 10**-decimals if is_fixed_point else compute_rounding_error(printed)
            for operand in re.finditer(FLOAT_LITERAL, expression):
                upper_bound = repr(float(operand[0]) + compute_rounding_error(operand[0]))
                perturbed = (
                    expression[: operand.start()] + upper_bound + expression[operand.end() :]
                )
                tolerance += abs(evaluate_expression(perturbed) - result)
            message = f"{expression} = {printed}"
            self.assertAlmostEqual(result, float(printed), delta=1.01 * tolerance, msg=message)
        return len(equations)
