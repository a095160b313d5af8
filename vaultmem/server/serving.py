"""One process: HTTP, and for each vault the watcher, timed sync and daily backups."""

import ipaddress
import logging
import signal
import socket
import threading
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from vaultmem.base.errors import InvalidInput, InvalidSettings
from vaultmem.base.proxies import LOOPBACK
from vaultmem.server.app import build_app
from vaultmem.server.served import OpenVault, ServedVaults
from vaultmem.server.tenants import server_settings
from vaultmem.watcher.service import start_logging

_log = logging.getLogger("vaultmem")


def serve(
    open_vault: OpenVault, paths: Sequence[Path | str], folder: Path | None, host: str, port: int, *, sync: bool
) -> None:
    """Serve these vaults, and whichever lie in `folder`, until a signal comes.

    With no folder, it raises NotFound once all have gone away, so that a supervisor notices.
    """
    proxies = _trusted_proxies()
    start_logging(None)
    with _listen(host, port) as listening, ServedVaults(open_vault, folder, sync=sync) as tenants:
        config = uvicorn.Config(
            build_app(tenants, [host]),
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=20,
            proxy_headers=True,
            forwarded_allow_ips=proxies,
        )
        server = uvicorn.Server(config)

        def stop_with_the_vaults() -> None:
            try:
                tenants.follow()
            finally:
                server.should_exit = True

        # uvicorn raises a signal again once it has stopped. The last sync must still run then.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        tenants.start(paths)
        threading.Thread(target=stop_with_the_vaults, daemon=True).start()
        _log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, listening.getsockname()[1])
        if host not in LOOPBACK:
            _log.warning(
                "this is plain HTTP: put TLS in front of it, and list the names that callers use in server.hosts."
            )
        server.run([listening])


def _trusted_proxies() -> list[str]:
    """Those who may state a caller's address and scheme. Limits by address and secure cookies rest on both."""
    try:
        elsewhere = [str(ipaddress.ip_network(proxy)) for proxy in server_settings().proxies]
    except ValueError as error:
        raise InvalidSettings(
            f"server.proxies: {error}.", "Give addresses or networks, such as 10.0.0.5 or 10.0.0.0/24."
        ) from None
    return ["127.0.0.1", "::1", *elsewhere]


def _listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InvalidInput(
            f"cannot listen on {host}, port {port}: {error}.", "Choose another with --host or --port."
        ) from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
