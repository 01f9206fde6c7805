"""`python -m asmcaps` is the command, with this interpreter's wheels in its search."""

import os
import signal
import sys

from ._command import environment, executable

if __name__ == "__main__":
    # Python ignores these, and a program that it becomes would go on ignoring them.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(executable(), ["asmcaps", *sys.argv[1:]], environment())
