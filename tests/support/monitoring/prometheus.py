"""A real Prometheus with the shipped rules, and what the shipped files ask of it."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from ordergate.stack.process import claim_port
from tests.support.paths import CHECKOUT
from tests.support.stack import until
from tests.support.timeouts import WAIT_SECONDS

DEPLOY = CHECKOUT / "deploy"


def alert_rules():
    groups = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


def panels():
    boards = [json.loads(path.read_text()) for path in DEPLOY.glob("grafana/dashboards/*.json")]
    return [panel for board in boards for panel in board["panels"] if panel["type"] != "row"]


async def get(port, path, method="GET"):
    async with httpx.AsyncClient(trust_env=False, timeout=WAIT_SECONDS) as http:
        return await http.request(method, f"http://127.0.0.1:{port}{path}")


def samples(text):
    """By (name, *its labels' values, in the order of the labels' names)."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def scrape(port):
    response = await get(port, "/metrics")
    assert response.status_code == 200
    return samples(response.text)


class Prometheus:
    def __init__(self, http):
        self.http = http

    async def query(self, expression, at=None):
        asked = {"query": expression, "time": at or time.time()}
        answer = (await self.http.post("/api/v1/query", data=asked)).json()
        assert answer["status"] == "success", (expression, answer)
        return [(each["metric"], float(each["value"][1])) for each in answer["data"]["result"]]

    async def scraped(self, targets):
        """A time, after this call, just before and after which every target was scraped."""
        while True:
            at = await self._fresh(targets, time.time())
            await self._fresh(targets, at)
            # A scrape that was under way at that time may have timed out since.
            if len(await self.query("up == 1", at)) == targets:
                return at

    async def _fresh(self, targets, since):
        async def check():
            now = time.time()
            fresh = await self.query(f"timestamp(up) > {since} and up == 1", now)
            return len(fresh) == targets and now

        return await until(check)


@asynccontextmanager
async def scraping(folder, ports):
    """The shipped configuration, but quicker, and with these ports in place of Compose's DNS."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [
        {"targets": [f"127.0.0.1:{port}"], "labels": {"__meta_dns_name": name}}
        for name, port in ports.items()
    ]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{claim_port(0)}"
    server = await asyncio.create_subprocess_exec(
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'prometheus'}",
        f"--web.listen-address={address}",
        "--log.level=warn",
    )
    try:
        async with httpx.AsyncClient(
            base_url=f"http://{address}", trust_env=False, timeout=WAIT_SECONDS
        ) as http:

            async def ready():
                assert server.returncode is None, "Prometheus stopped"
                try:
                    return (await http.get("/-/ready")).is_success
                except httpx.TransportError:
                    return False

            await until(ready)
            yield Prometheus(http)
    finally:
        if server.returncode is None:
            server.kill()
        await server.wait()
