"""NATS servers on a configuration of the test's own."""

from ordergate.stack.binaries import find_nats
from ordergate.stack.process import Server
from tests.support.paths import CHECKOUT

DEPLOYED = CHECKOUT / "deploy/nats.conf"


def deployed_configuration():
    lines = DEPLOYED.read_text().splitlines(keepends=True)
    is_known = find_nats().version >= (2, 10)
    return "".join(line for line in lines if is_known or "sync_interval" not in line)


def nats_with(folder, port, configuration, variables=None, options=None):
    folder.mkdir(exist_ok=True)
    (folder / "nats.conf").write_text(configuration)
    command = ["env", *(f"{name}={value}" for name, value in (variables or {}).items())]
    command += [str(find_nats().path), "--addr", "127.0.0.1", "--port", str(port)]
    command += options or ["--config", "nats.conf", "--store_dir", "."]
    return Server("NATS", command, folder, folder / "log", "Server is ready")
