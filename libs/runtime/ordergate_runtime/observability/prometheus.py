"""Writes figures in Prometheus's text format, with the process's own. The first scrape loads it."""

from collections.abc import Iterator
from dataclasses import dataclass

import psutil
from prometheus_client import Metric as Family
from prometheus_client import generate_latest

from ordergate_runtime.observability.metrics import Metric, Values, gauge


@dataclass
class _Collected:
    figures: list[Metric]

    def collect(self) -> Iterator[Family]:
        for figure in self.figures:
            family = Family(figure.name.removesuffix("_total"), figure.meaning, figure.kind)
            for key, value in figure.values.items():
                labels = dict(zip(figure.labels, key, strict=False))
                if figure.kind != "histogram":
                    family.add_sample(figure.name, labels, float(value))
                elif key[-1] == "sum":
                    family.add_sample(f"{figure.name}_sum", labels, float(value))
                else:
                    bucket = labels | {"le": key[-1]}
                    family.add_sample(f"{figure.name}_bucket", bucket, float(value))
                    if key[-1] == "+Inf":
                        family.add_sample(f"{figure.name}_count", labels, float(value))
            yield family


def write(figures: list[Metric]) -> bytes:
    this = psutil.Process()
    cpu: Values = {(): this.cpu_times().user + this.cpu_times().system}
    own = [
        Metric("process_cpu_seconds_total", "CPU time, user and system.", (), cpu, "counter"),
        gauge("process_resident_memory_bytes", "Resident memory.", this.memory_info().rss),
        gauge("process_start_time_seconds", "When it started, in Unix time.", this.create_time()),
    ]
    return generate_latest(_Collected([*figures, *own]))
