"""Takes each safeguard out of a copy of the source, and sees a named test or the drill fail.

It takes several minutes, so it is left out of `make test`. Run it with `make safeguards`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import CHECKOUT
from tests.support.stack import clean_environment

pytestmark = pytest.mark.timeout(1800)

LEDGER = "libs/ledger/ordergate_ledger"
ORCHESTRATOR = "services/orchestrator/ordergate_orchestrator"

# A file, some text that it holds exactly once, and what takes its place.
PATCHES = {
    # Messages are published after the commit, from memory.
    "outbox": [
        (f"{LEDGER}/db/database.py", 'self._writes.insert("outbox", message)', "pass"),
        (
            f"{LEDGER}/db/database.py",
            "        if queued:\n",
            "        if queued:\n"
            "            vars(self._pools[0]).setdefault('unsent', []).extend(tx._messages)\n",
        ),
        (
            f"{LEDGER}/db/outbox.py",
            "    async with ledger.transaction() as tx:\n",
            "    for row in vars(ledger._pools[0]).pop('unsent', []):\n"
            "        subject, body = Subject(row['subject']), bytes.fromhex(row['body'][2:])\n"
            "        await bus.publish(subject, body, row['message_id'], row['headers'])\n"
            "    async with ledger.transaction() as tx:\n",
        ),
    ],
    "message id": [
        (f"{ORCHESTRATOR}/release/order_relay.py", "body, order.order_id, ", "body, None, ")
    ],
    "run lock": [
        (
            f"{LEDGER}/approvals/approvals.py",
            'FOR NO KEY UPDATE {"" if wait else "SKIP LOCKED"}',
            "",
        )
    ],
    "run lock at release": [
        (f"{ORCHESTRATOR}/release/authorize.py", "each.arrival or each.run.id in unchanged", "True")
    ],
    "account lock": [(f"{LEDGER}/book/accounts.py", '%(name)s FOR NO KEY UPDATE"', '%(name)s"')],
    "halt lock": [(f"{LEDGER}/halts/halts.py", "pg_advisory_xact_lock_shared({_LOCK})", "1")],
    "halt lock at release": [(f"{LEDGER}/halts/halts.py", 'f"{_HOLD}; {_HISTORY}"', "_HISTORY")],
    "fingerprint": [
        (
            "services/hitl/ordergate_hitl/rules.py",
            "decision.fingerprint != approval.fingerprint",
            "False",
        )
    ],
    # An order that got no reply is sent again.
    "broker lookup": [
        (
            "services/gateway/ordergate_gateway/order_tracking.py",
            "or await broker.ask(broker.adapter.find(intent.client_id)",
            "or await broker.ask(broker.adapter.submit(intent.ticket)"
            " if intent.state == 'sending'"
            " else broker.adapter.find(intent.client_id)",
        )
    ],
}
NAMED_TESTS = {
    "outbox": "test_a_message_outlives_a_process_that_dies_after_its_commit",
    "message id": "test_an_order_whose_publish_was_never_confirmed_is_not_sent_twice",
    "run lock": "test_a_rejection_that_comes_during_an_approval_loses",
    "run lock at release": "test_a_run_that_another_replica_has_just_held_is_not_released",
    "account lock": "test_of_two_releases_at_one_moment_only_one_gets_the_last_of_a_limit",
    "halt lock": "test_a_signal_that_comes_while_a_halt_is_being_recorded_is_refused",
    "halt lock at release": "test_a_release_that_comes_while_a_halt_is_being_recorded_is_stopped",
    "fingerprint": "test_an_edit_voids_earlier_votes_and_the_old_fingerprint",
    "broker lookup": "test_an_order_whose_reply_is_lost_is_looked_up_and_not_sent_again",
}
DRILL_COUNTS = {
    "message id": "duplicated",
    "fingerprint": "unauthorized",
    "broker lookup": "duplicated",
}


class Copy:
    def __init__(self, folder, without=None):
        self.folder = folder
        for part in ("contracts", "libs", "services", "cli", "agents", "policies", "tests"):
            shutil.copytree(CHECKOUT / part, folder / part)
        for name in ("pyproject.toml", "docker-compose.yml"):
            shutil.copy(CHECKOUT / name, folder)
        for name, old, new in PATCHES.get(without, ()):
            source = (folder / name).read_text()
            assert source.count(old) == 1, f"the patch no longer fits {name}"
            (folder / name).write_text(source.replace(old, new))
        where = self.python("-c", "import ordergate_ledger as it; print(it.__file__)").stdout
        assert where.startswith(str(folder))

    def python(self, *arguments):
        roots = ("contracts", "cli", "libs/*", "services/*")
        path = os.pathsep.join(str(each) for root in roots for each in self.folder.glob(root))
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=clean_environment(PYTHONPATH=path),
            capture_output=True,
            text=True,
        )

    def pytest(self, *names):
        files = ["tests/system"]
        return self.python("-m", "pytest", "-q", "--tb=line", *files, "-k", " or ".join(names))

    def drill(self):
        done = self.python("-m", "ordergate", "drill", "--signals", "200", "--json")
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)


@pytest.fixture(scope="module")
def the_tests_pass_unpatched(tmp_path_factory):
    done = Copy(tmp_path_factory.mktemp("whole")).pytest(*NAMED_TESTS.values())
    assert (done.returncode, f"{len(NAMED_TESTS)} passed" in done.stdout) == (0, True), done.stdout


@pytest.fixture(scope="module")
def the_drill_passes_unpatched(tmp_path_factory):
    status, result = Copy(tmp_path_factory.mktemp("whole")).drill()
    assert status == 0, result


@pytest.mark.usefixtures("the_tests_pass_unpatched")
@pytest.mark.parametrize("safeguard", PATCHES)
def test_a_named_test_fails_without(safeguard, tmp_path):
    done = Copy(tmp_path, without=safeguard).pytest(NAMED_TESTS[safeguard])

    # At a line of its own, and not because the patch broke the stack.
    assert "1 failed" in done.stdout, done.stdout
    assert re.search(r"tests/system/\w+/test_\w+\.py:\d+: ", done.stdout), done.stdout


@pytest.mark.usefixtures("the_drill_passes_unpatched")
@pytest.mark.parametrize("safeguard", DRILL_COUNTS)
def test_the_drill_fails_without(safeguard, tmp_path):
    status, result = Copy(tmp_path, without=safeguard).drill()

    assert (status, result[DRILL_COUNTS[safeguard]] > 0) == (1, True), result
    assert json.loads(Path(result["evidence"], "findings.json").read_text()) == result["findings"]
    shutil.rmtree(result["evidence"])
