"""Runs a module of CPython's test suite, and notes each case's outcome as soon as it is known.

Usage: unittest_cases.py MODULE FOLDER

Each line of FOLDER/results is an outcome, a case's id and a cause, with tabs between. A case gets the outcome `started`
first, so one that hangs or ends the process can be told. Cases that the file has already are left out, so a second run
goes on after such a case. If FOLDER/wanted exists, only the cases that it lists are run.
"""

import os
import sys
import unittest

from test import support

# These would leave the network namespace, to talk to a virtual machine's host.
NEVER = ("VSOCK",)


class Recorder(unittest.TestResult):
    def __init__(self, path):
        super().__init__()
        self.path = path
        self.process = os.getpid()

    def note(self, outcome, case, cause=""):
        # A case's forked child may come here by mistake. The file is not kept open, since cases close descriptors.
        if os.getpid() == self.process:
            with open(self.path, "a", errors="backslashreplace") as file:
                file.write(f"{outcome}\t{case}\t{' '.join(cause.split())[:300]}\n")

    def startTest(self, case):
        self.note("started", case.id())
        self.before = [len(outcomes) for outcomes in (self.errors, self.failures, self.skipped)]

    def stopTest(self, case):
        errors, failures, skipped = self.before
        problems = self.errors[errors:] + self.failures[failures:]
        if problems:
            trace = problems[0][1]
            print(case.id(), trace, sep="\n", file=sys.__stderr__, flush=True)
            self.note("failed", case.id(), trace.strip().splitlines()[-1])
        elif self.skipped[skipped:]:
            self.note("skipped", case.id(), str(self.skipped[skipped][1]))
        else:
            self.note("passed", case.id())


def cases_in(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases_in(item)
        else:
            yield item


def lines_of(path):
    if not os.path.exists(path):
        return None
    with open(path) as file:
        return file.read().splitlines()


def main(module, folder):
    # This leaves out the cases that need the Internet, a display, or a great deal of time or memory.
    support.use_resources = []
    support.verbose = 0
    results = os.path.join(folder, "results")
    tried = {line.split("\t")[1] for line in lines_of(results) or []}
    wanted = lines_of(os.path.join(folder, "wanted"))
    suite = unittest.TestSuite()
    for case in cases_in(unittest.defaultTestLoader.loadTestsFromName(f"test.{module}")):
        name = case.id()
        if name not in tried and (wanted is None or name in wanted) and not any(word in name for word in NEVER):
            suite.addTest(case)
    recorder = Recorder(results)
    suite.run(recorder)
    for fixture, trace in recorder.errors:
        if not isinstance(fixture, unittest.TestCase):
            print(fixture, trace, sep="\n", file=sys.__stderr__, flush=True)
    recorder.note("finished", module)


if __name__ == "__main__":
    main(*sys.argv[1:])
