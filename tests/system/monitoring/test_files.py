"""What deploy/ gives Prometheus and Grafana, without a stack."""

import re
import subprocess

import pytest
import yaml

from ordergate_contracts.services import SERVICES
from tests.support.monitoring.prometheus import DEPLOY, alert_rules, panels
from tests.support.paths import CHECKOUT


def read(path):
    return yaml.safe_load((DEPLOY / path).read_text())


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(command):
    done = subprocess.run(
        ["promtool", *command.split()], cwd=DEPLOY / "prometheus", capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_seen_to_fire_and_says_what_to_do():
    healthy, *cases = read("prometheus/alerts.test.yml")["tests"]
    fired = {t["alertname"] for case in cases for t in case["alert_rule_test"] if t["exp_alerts"]}
    quiet = {each["series"].partition("{")[0] for each in healthy["input_series"]}

    for rule in alert_rules():
        assert rule["alert"] in fired
        assert set(re.findall(r"ordergate_\w+", rule["expr"])) <= quiet
        assert f"`{rule['alert']}`" in (CHECKOUT / "docs/how-to/monitoring.md").read_text()
        page, _, anchor = rule["annotations"]["runbook"].partition("#")
        headings = re.findall(r"^#+ (.+)", (CHECKOUT / page).read_text(), re.MULTILINE)
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_service_is_scraped_and_every_panel_has_a_source_and_a_description():
    (job,) = read("prometheus/prometheus.yml")["scrape_configs"]
    sources = read("grafana/provisioning/datasources/ordergate.yaml")["datasources"]

    assert set(job["dns_sd_configs"][0]["names"]) == set(SERVICES)
    for panel in panels():
        assert panel["datasource"] in [{"type": s["type"], "uid": s["uid"]} for s in sources]
        assert panel["description"]
    assert len({panel["title"] for panel in panels()}) == len(panels())
