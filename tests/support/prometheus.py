"""A real Prometheus on loopback. It refuses to start on a rule that it cannot read."""

from tests.support.asking import ask
from tests.support.processes import Servers, free_port
from tests.support.repos import to_yaml


class Prometheus(Servers):
    def __init__(self, folder, target_port, rules):
        super().__init__(folder)
        self.address = f"127.0.0.1:{free_port()}"
        self.target = f"127.0.0.1:{target_port}"
        self.rules = rules

    def boot(self):
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(self.rules)],
            "scrape_configs": [{"job_name": "gitgen", "static_configs": [{"targets": [self.target]}]}],
        }
        file = self.folder / "settings.yaml"
        file.write_text(to_yaml(settings))
        flags = [
            f"--config.file={file}",
            f"--web.listen-address={self.address}",
            f"--storage.tsdb.path={self.folder}/data",
        ]
        self.start("prometheus", "prometheus", *flags)

    def query(self, expression):
        url = f"http://{self.address}/api/v1/query"
        return ask("GET", url, fields={"query": expression}, retries=False).json()["data"]["result"]

    def alerts(self):
        found = ask("GET", f"http://{self.address}/api/v1/alerts", retries=False).json()
        return [alert["labels"]["alertname"] for alert in found["data"]["alerts"]]
