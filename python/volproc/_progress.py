"""Shows a long run's progress on standard error, in a terminal, a notebook or a log."""

import sys
import time

from ._native import BEGIN, END

BAR_CELLS = 20


class ProgressDisplay:
    """Draws a bar where it can be drawn over, and otherwise writes a line now and then."""

    def __init__(self) -> None:
        self.began = self.shown_at = self.first_share = 0.0
        self.width = 0

    def __call__(self, event: int, label: str, share: float) -> None:
        now = time.monotonic()
        if event == BEGIN:
            self.began, self.shown_at, self.first_share = now, now + 1, share
        elif event == END:
            if self.width:
                self.draw("")
        elif now > self.shown_at and sys.stderr:
            self.update(label, min(max(share, 0), 1), now)

    def update(self, label: str, share: float, now: float) -> None:
        elapsed, gained = now - self.began, share - self.first_share
        left = f", {elapsed * (1 - share) / gained:.0f} s left" if gained > 0 else ""
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            if now - self.shown_at > 0.2:
                bar = ("#" * int(share * BAR_CELLS)).ljust(BAR_CELLS, ".")
                self.draw(f"{label[-36:]} [{bar}] {share:4.0%}{left}")
                self.shown_at = now
        elif now - self.shown_at > min(max(10, elapsed / 5), 600):
            print(f"volproc: {label}: {share:.0%}{left}", file=sys.stderr, flush=True)
            self.shown_at = now

    def draw(self, line: str) -> None:
        end = "" if line else "\r"
        print("\r" + line.ljust(self.width), end=end, file=sys.stderr, flush=True)
        self.width = len(line)
