import threading

from bmem import progress


def test_the_line_says_what_is_being_done(monkeypatch):
    shown, lines = threading.Event(), []

    class Terminal:
        def write(self, text):
            lines.append(text)
            if "counting" in text:
                shown.set()

        def flush(self):
            pass

    monkeypatch.setattr("sys.stderr", Terminal())
    with progress.progress_line(False):
        assert not lines
    with progress.progress_line(True), progress.progress_line(True):
        progress.report("counting")
        assert shown.wait(60)
