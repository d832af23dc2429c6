"""Writes metrics in Prometheus's text format, with the process's own. The first scrape loads it."""

from collections.abc import Iterator
from dataclasses import dataclass

import psutil
from prometheus_client import Metric as Family
from prometheus_client import generate_latest

from ordergate_runtime.observability.metrics import Metric, Values, gauge


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> Iterator[Family]:
        for metric in self.metrics:
            family = Family(metric.name.removesuffix("_total"), metric.meaning, metric.kind)
            for key, value in metric.values.items():
                labels = dict(zip(metric.labels, key, strict=False))
                if metric.kind != "histogram":
                    family.add_sample(metric.name, labels, float(value))
                elif key[-1] == "sum":
                    family.add_sample(f"{metric.name}_sum", labels, float(value))
                else:
                    bucket = labels | {"le": key[-1]}
                    family.add_sample(f"{metric.name}_bucket", bucket, float(value))
                    if key[-1] == "+Inf":
                        family.add_sample(f"{metric.name}_count", labels, float(value))
            yield family


def write(metrics: list[Metric]) -> bytes:
    this = psutil.Process()
    cpu: Values = {(): this.cpu_times().user + this.cpu_times().system}
    own = [
        Metric("process_cpu_seconds_total", "CPU time, user and system.", (), cpu, "counter"),
        gauge("process_resident_memory_bytes", "Resident memory.", this.memory_info().rss),
        gauge("process_start_time_seconds", "When it started, in Unix time.", this.create_time()),
    ]
    return generate_latest(_Collected([*metrics, *own]))
