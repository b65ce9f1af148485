"""Both scripts: standard input that is typed at a terminal."""

import os
import subprocess
import sys
import unittest

from tests.support import ROOT

CTRL_D = b"\x04"
TIMEOUT_SECONDS = 30


@unittest.skipUnless(hasattr(os, "openpty"), "requires a pseudo-terminal")
class TerminalInputTests(unittest.TestCase):
    def test_one_ctrl_d_ends_input(self):
        for arguments, expected in {
            ("coals.py", "--corpus", "-"): b"3 tokens",
            ("pcfg.py", "--parse", "-"): b"(N cat)",
        }.items():
            with self.subTest(arguments):
                controller, terminal = os.openpty()
                self.addCleanup(os.close, controller)
                self.addCleanup(os.close, terminal)
                os.write(controller, b"the cat slept\n" + CTRL_D)
                output = subprocess.check_output(
                    [sys.executable, *arguments], cwd=ROOT, stdin=terminal, timeout=TIMEOUT_SECONDS
                )
                self.assertIn(expected, output)
