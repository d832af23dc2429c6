import shlex

import pytest

from ordergate.main import main


@pytest.fixture
def ordergate(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, checks its exit status and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ORDERGATE_CONFIG", raising=False)

    def run(command, status=0):
        monkeypatch.setattr("sys.argv", ["ordergate", *shlex.split(command)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    return run
