"""Runs a command on a terminal, and types an answer to each of its questions.

terminal.py 'QUESTION=ANSWER'... -- COMMAND...

It prints the screen, and fails on any other question and on any that was not asked.
"""

import os
import pty
import re
import sys
import termios

QUESTION = re.compile(r"([^\r\n]*\? \[[a-z/]+\]|Your answer[^\r\n]*:|press Enter[^\r\n]*) $")


def main() -> int:
    split = sys.argv.index("--")
    answers = [pair.rsplit("=", 1) for pair in sys.argv[1:split]]
    child, terminal = pty.fork()
    if child == 0:
        termios.tcsetwinsize(0, (50, 110))
        os.execvp(sys.argv[split + 1], sys.argv[split + 1 :])
    screen = b""
    while True:
        try:
            chunk = os.read(terminal, 65536)
        except OSError:
            chunk = b""
        if not chunk:
            break
        sys.stdout.buffer.write(chunk)
        sys.stdout.flush()
        screen += chunk
        if asked := QUESTION.search(screen[-500:].decode(errors="replace")):
            if not answers or answers[0][0] not in asked[0]:
                sys.exit(f"\nThis question was not expected: {asked[0]}")
            os.write(terminal, f"{answers.pop(0)[1]}\n".encode())
            screen = b""
    if answers:
        sys.exit(f"\nThis was never asked: {answers[0][0]}")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


sys.exit(main())
