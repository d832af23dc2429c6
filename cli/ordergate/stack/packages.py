"""Installs the servers with the machine's own package manager."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from ordergate.views.terminal import err
from ordergate_contracts.errors import BadInput


@dataclass(frozen=True)
class Package:
    program: str
    oldest: tuple[int, ...]
    apt: str
    brew: str
    site: str

    def __str__(self) -> str:
        return f"{self.program} {'.'.join(map(str, self.oldest))} or newer"


NATS = Package("nats-server", (2, 9), "nats-server", "nats-server", "https://nats.io/download")
POSTGRES = Package(
    "postgres", (15,), "postgresql", "postgresql@17", "https://www.postgresql.org/download"
)

_APT_INSTALL = "apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=120"

# Debian would make a cluster on port 5432 and start it. The setting lasts for this install only.
_APT_POSTGRES = f"""
{_APT_INSTALL} postgresql-common
setting=/etc/postgresql-common/createcluster.d/ordergate.conf
trap 'rm -f $setting' EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "$(dirname $setting)"
echo 'create_main_cluster = false' > $setting
{_APT_INSTALL} {POSTGRES.apt}
"""

# Debian starts a system-wide server on our default port. One that was there before is left alone.
_APT_NATS = f"""
was_there=$(command -v nats-server || true)
{_APT_INSTALL} {NATS.apt}
if [ -z "$was_there" ] && [ -d /run/systemd/system ]; then
    systemctl disable --now nats-server
fi
"""


def install_command(packages: list[Package]) -> str | None:
    """What a person would type, or None on a machine with neither apt nor Homebrew."""
    if shutil.which("apt-get"):
        apt = "apt-get" if os.geteuid() == 0 else "sudo apt-get"
        return f"{apt} update && {apt} install {' '.join(package.apt for package in packages)}"
    if shutil.which("brew"):
        return f"brew install {' '.join(package.brew for package in packages)}"
    return None


def install_packages(packages: list[Package]) -> None:
    if shutil.which("apt-get"):
        shell = _root_shell(packages)
        # One unreachable source fails the update, though the others may have what we need.
        _run("Updating the package lists", [*shell, "apt-get update || true"])
        for package in packages:
            script = _APT_NATS if package == NATS else _APT_POSTGRES
            _run(f"Installing {package.apt} with apt", [*shell, script])
    elif shutil.which("brew"):
        for package in packages:
            _run(f"Installing {package.brew} with Homebrew", ["brew", "install", package.brew])
    else:
        wanted = " and ".join(f"{package} ({package.site})" for package in packages)
        raise BadInput(f"found neither apt nor Homebrew; put {wanted} on the PATH")


def _root_shell(packages: list[Package]) -> list[str]:
    path = "/usr/sbin:/sbin"  # dpkg needs these, and `su` leaves them out
    shell = ["env", "DEBIAN_FRONTEND=noninteractive", f"PATH={os.environ['PATH']}:{path}"]
    if os.geteuid() == 0:
        return [*shell, "sh", "-ec"]
    # Any password is asked for here, before a spinner can draw over the prompt.
    if not shutil.which("sudo") or subprocess.run(["sudo", "true"]).returncode != 0:
        names = shlex.join(package.apt for package in packages)
        raise BadInput(f"installing needs root; as root, run: apt-get install {names}")
    return ["sudo", *shell[:2], "sh", "-ec"]


def _run(doing: str, command: list[str]) -> None:
    print(f"{doing}...", file=sys.stderr, flush=True)
    with err.status(""):
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    if result.returncode != 0:
        tail = "".join(f"\n  {line}" for line in result.stdout.splitlines()[-12:])
        raise BadInput(f"{doing} failed:{tail}")
