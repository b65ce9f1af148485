"""Fixtures for the tests of pcfg.py --evaluate."""

import re

from tests.support import PcfgTestCase, run_script


def find_fractions(text):
    """Return each "numerator / denominator" in `text`, in order."""
    return re.findall(r"\b\d+ / \d+\b", text)


def find_locations(diagnostics):
    """Return each location in `diagnostics` as "NAME.mrg:LINE", in order."""
    matches = re.findall(r"(\w+\.mrg):(\d+)", diagnostics)
    return [f"{name}:{line_number}" for name, line_number in matches]


class ParsevalTestCase(PcfgTestCase):
    """Runs --evaluate on the lines in `gold`, with --against on the lines in `candidates`."""

    def write_trees(self, gold, candidates):
        """Write gold.mrg and candidates.mrg, and return the arguments that select them."""
        gold_path = self.write_file("\n".join(gold), "gold.mrg")
        candidate_path = self.write_file("\n".join(candidates), "candidates.mrg")
        return "--evaluate", gold_path, "--against", candidate_path

    def get_scores(self, gold, candidates, *arguments):
        return self.get_json(*self.write_trees(gold, candidates), *arguments)

    def get_diagnostics(self, gold, candidates, *arguments):
        """Return the standard error of a successful run, without the temporary directory."""
        result = self.assert_succeeds(*self.write_trees(gold, candidates), *arguments)
        return result.stderr.replace(str(self.directory), "")

    def get_error(self, gold, candidates, *arguments):
        """Assert that the run fails, and return the last line of its standard error."""
        result = run_script(self.script, *self.write_trees(gold, candidates), *arguments)
        self.assertEqual((result.status, result.stdout), (2, ""), result.stderr)
        self.assertIn(len(result.stderr.splitlines()), (1, 2), result.stderr)
        return result.stderr.splitlines()[-1].replace(str(self.directory), "")

    def assert_fractions(self, gold, candidates, precision, recall, *arguments):
        """Assert that labelled precision and recall are printed as these fractions."""
        text = self.get_text(*self.write_trees(gold, candidates), *arguments)
        self.assertEqual(find_fractions(text)[:2], [precision, recall], text)
