"""One vault's figures for Prometheus. Each vault has its own registry, so no tenant learns of another's traffic."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from vaultmem import Vault

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)

WITHOUT_TOKEN = Counter(
    "vaultmem_anonymous_requests", "Requests to this server with no valid token.", ["status"], registry=None
)


class Metrics:
    """Counts a vault's requests, and measures its state when it is asked for."""

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        registry.register(WITHOUT_TOKEN)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"vaultmem_{name}", meaning, registry=registry)

        self._requests = Counter("vaultmem_requests", "Requests.", ["operation", "status"], registry=registry)
        self._seconds = Histogram(
            "vaultmem_request_duration_seconds", "Latency.", ["operation"], buckets=_SECONDS, registry=registry
        )
        self._modes = Counter("vaultmem_searches", "Searches, by the mode that ran.", ["mode"], registry=registry)
        self._calls = Gauge("vaultmem_open_calls", "Calls that run or wait.", ["queue"], registry=registry)
        self._backlog = gauge("embedding_backlog_passages", "Passages that have no vector yet.")
        self._sync_age = gauge("last_sync_age_seconds", "Since the remote was last reached. NaN if it never was.")
        self._sync_failed = gauge("last_sync_failed", "1 if the last sync failed.")
        self._unsynced = gauge("unsynced_changes", "Uncommitted files and unpushed commits.")
        self._handoffs = gauge("waiting_handoffs", "Hand-offs that wait for staff.")
        self._events = gauge("undelivered_webhook_events", "Events that no webhook has accepted yet.")
        self._backup_age = gauge("last_backup_age_seconds", "Since the last daily backup. NaN if there is none.")

    def count(self, operation: str, status: int, seconds: float, mode: str | None) -> None:
        self._requests.labels(operation, status).inc()
        self._seconds.labels(operation).observe(seconds)
        if mode:
            self._modes.labels(mode).inc()

    def text(self, vault: Vault, open_calls: Mapping[str, int]) -> bytes:
        """All figures, in Prometheus's text format."""
        for queue, calls in open_calls.items():
            self._calls.labels(queue).set(calls)
        backlog = vault.backlog()
        self._backlog.set(vault.upkeep.missing_vectors())
        self._sync_age.set(_seconds_since(backlog.pulled))
        self._sync_failed.set(bool(backlog.problem))
        self._unsynced.set(backlog.uncommitted + backlog.unpushed)
        self._handoffs.set(vault.waiting_handoffs())
        self._events.set(vault.undelivered_events())
        self._backup_age.set(_seconds_since(vault.daily_backups.last_made()))
        return generate_latest(self._registry)


def _seconds_since(moment: datetime | None) -> float:
    return (datetime.now(UTC) - moment).total_seconds() if moment else math.nan
