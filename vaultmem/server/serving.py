"""One process: HTTP, and for each vault the watcher and timed sync."""

import logging
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack

import uvicorn

from vaultmem import Vault
from vaultmem.base.errors import InvalidInput
from vaultmem.base.proxies import LOOPBACK
from vaultmem.server.app import build_app
from vaultmem.server.tenants import Tenant, tenants_of
from vaultmem.watcher.service import named_log, start_logging
from vaultmem.watcher.watcher import Watcher

_log = logging.getLogger("vaultmem")


def serve(vaults: Sequence[Vault], host: str, port: int, *, sync: bool) -> None:
    """Serve vaults until a signal comes. Raises NotFound once all have gone away, so that a supervisor notices."""
    for vault in vaults:
        vault.check_initialised()
    tenants = tenants_of(vaults)
    listening = _listen(host, port)
    start_logging(None)
    config = uvicorn.Config(
        build_app(tenants, [host]), log_level="warning", ws="none", timeout_graceful_shutdown=20, proxy_headers=False
    )
    server = uvicorn.Server(config)

    def stop_with_the_watchers() -> None:
        for tenant in tenants:
            tenant.stopped.wait()
        server.should_exit = True

    # uvicorn raises a signal again once it has stopped. The last sync must still run then.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with listening, ExitStack() as running:
        for tenant in tenants:
            watcher = Watcher(tenant.vault, sync=sync, log=named_log(tenant.name) if len(tenants) > 1 else _log)
            tenant.stopped = watcher.stopping
            running.enter_context(watcher.running())
        threading.Thread(target=stop_with_the_watchers, daemon=True).start()
        _log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, listening.getsockname()[1])
        _warn(tenants, host)
        server.run([listening])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InvalidInput(
            f"cannot listen on {host}, port {port}: {error}.", "Choose another with --host or --port."
        ) from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def _warn(tenants: Sequence[Tenant], host: str) -> None:
    for tenant in tenants:
        if not tenant.tokens.list().tokens:
            _log.warning("there is no token yet. Run `vaultmem token add NAME --vault %s`.", tenant.vault.path)
    if host not in LOOPBACK:
        _log.warning("this is plain HTTP: put TLS in front of it, and list the names that callers use in server.hosts.")
