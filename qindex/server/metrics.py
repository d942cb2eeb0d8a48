"""What /metrics tells Prometheus."""

from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "qindex_requests", "Requests answered", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "qindex_request_seconds", "Time to answer", ["route"], registry=registry
        )
        self.under_way = Gauge(
            "qindex_under_way", "Requests waiting or running", ["kind"], registry=registry
        )
        self.batch_size = Histogram(
            "qindex_batch_size", "Searches a batch", buckets=(1, 2, 4, 8, 16, 32), registry=registry
        )

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def counted(scope: Scope, receive: Receive, send: Send) -> None:
            start = perf_counter()

            async def record(message: Message) -> None:
                if message["type"] == "http.response.start":
                    # The route's own pattern: the paths that clients ask for have no end.
                    route = getattr(scope.get("route"), "path", "other")
                    self.requests.labels(route, message["status"]).inc()
                    self.seconds.labels(route).observe(perf_counter() - start)
                await send(message)

            await app(scope, receive, record)

        return counted
