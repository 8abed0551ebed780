"""The deployment files, checked by the programs that read them. None of it needs Docker's engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import islice
from urllib.parse import quote

import pytest
import yaml

from deploy.local_kafka import free_port
from tests.streams.chat import chat
from tests.streams.workers import ROOT, http_get, running, tool, wait_until

pytestmark = pytest.mark.server

PROMETHEUS = ROOT / "deploy" / "prometheus"


def test_compose_reads_the_file_and_it_opens_nothing_beyond_loopback():
    has_plugin = (
        shutil.which("docker")
        and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    compose = ["docker", "compose"] if has_plugin else [tool("docker-compose")]
    command = [*compose, "--profile", "gpu", "--profile", "demo", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]

    assert services.keys() == {"kafka", "worker", "worker-gpu", "demo-feed", "prometheus", "grafana"}
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert not any("PASSWORD" in name for name in service.get("environment", ()))
        assert all(
            (ROOT / each["source"]).exists() for each in service.get("volumes", ()) if each["type"] == "bind"
        )
    assert (ROOT / services["worker"]["build"]["dockerfile"]).exists()


def test_promtool_accepts_the_configuration_and_the_alerts_fire_when_they_should():
    subprocess.run([tool("promtool"), "check", "config", PROMETHEUS / "prometheus.yml"], check=True)
    subprocess.run([tool("promtool"), "test", "rules", PROMETHEUS / "alerts.test.yml"], check=True)


def test_every_dashboard_query_has_an_answer_from_a_real_worker(rig, tmp_path):
    prometheus = tool("prometheus")
    worker = rig.start().wait_ready()
    target = worker.url.removeprefix("http://")
    [job] = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    config = {
        "global": {"scrape_interval": "2s"},
        "scrape_configs": [{"job_name": job["job_name"], "static_configs": [{"targets": [target]}]}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [
        prometheus,
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/unsnarl.json").read_text())
    waiting = {target["expr"] for panel in dashboard["panels"] for target in panel["targets"]}
    rules = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]
    waiting |= {
        name for rule in rules for name in re.findall(r"(?:unsnarl|process)_\w+(?:{.*?})?", rule["expr"])
    }
    if sys.platform != "linux":
        waiting = {query for query in waiting if not query.startswith("process_")}
    messages = chat(100_000, n_groups=2, changes=False)

    def answered(query):
        status, body = http_get(f"http://{address}/api/v1/query?query={quote(query)}")
        assert status == 200, body
        return any(result["value"][1] != "NaN" for result in json.loads(body)["data"]["result"])

    def all_answered():
        rig.publish(islice(messages, 30))
        waiting.difference_update([query for query in waiting if answered(query)])
        return not waiting

    log = tmp_path / "prometheus.log"
    with log.open("wb") as file, running(command, cwd=tmp_path, stderr=file):
        wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus")
        wait_until(all_answered, waiting, 1)


def test_the_demo_feed_gets_events(rig):
    rig.start()
    settings = {"UNSNARL_BROKER": rig.connection.broker, "UNSNARL_PREFIX": rig.connection.prefix}
    with running([sys.executable, ROOT / "deploy" / "demo_feed.py"], env=os.environ | settings):
        assert any(event.parent for event in rig.events(20))
