import sys

import pytest

from firenet.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    """Gives the exit status, output and errors of a command."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["firenet", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return command
