"""Fixtures that several test modules of pcfg.py share."""

import json

import pcfg
from tests.support import PcfgTestCase, run_script


def get_batch_output(*arguments, lines):
    """Return the standard output of a run with `lines` on standard input, whatever its status."""
    return run_script(pcfg, *arguments, stdin="\n".join(lines)).stdout


def get_batch_results(*arguments, lines):
    """Return the JSON object that a run prints for each of `lines` on standard input."""
    output = get_batch_output(*arguments, "--format", "json", lines=lines)
    return [json.loads(line) for line in output.splitlines()]


class GrammarTestCase(PcfgTestCase):
    """Base class for tests of the grammar reader."""

    def get_only_warning(self, text, *options):
        """Return the single line of standard error for the grammar in `text`."""
        [line] = self.get_warnings(text, *options).splitlines()
        return line

    def get_sentence_probability(self, text, sentence, *options):
        """Return the probability of `sentence` under the grammar in `text`."""
        return self.get_probability(*self.write_grammar(text), "--parse", sentence, *options)

    def list_probabilities(self, text, *options):
        """Return the rule probabilities of the grammar in `text`, in output order."""
        rules = self.get_json(*self.write_grammar(text), *options)["rules"]
        return [rule["probability"] for rule in rules]


class TreebankTestCase(PcfgTestCase):
    """Base class for tests of the treebank reader."""

    def estimate_probabilities(self, text, *options):
        """Return the rule probabilities of the treebank `text`, keyed by rule string."""
        arguments = "--treebank", self.write_file(text), *options, "--format", "grammar"
        return self.get_probabilities(self.assert_succeeds(*arguments).stdout)

    def get_treebank_warnings(self, text):
        return self.assert_succeeds("--treebank", self.write_file(text)).stderr

    def format_derivations(self, text, *, strip_tags=False):
        """Return the rules of each tree in `text`, joined by semicolons."""
        trees = pcfg.parse_treebank_text(text, strip_tags=strip_tags)
        return ["; ".join(map(str, tree.derivation)) for tree in trees]

    def get_yields(self, text):
        """Return the words of each tree in `text`, joined by spaces."""
        return [
            " ".join(pcfg.get_yield(tree.derivation)) for tree in pcfg.parse_treebank_text(text)
        ]
