"""The example vault's shop as a small web site, with its chat box and the staff's inbox, all on this machine.

It works on a copy of the vault, with settings of its own. A second run goes on where the first stopped.
"""

import argparse
import html
import os
import shutil
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import frontmatter
import pyromark

import vaultmem
from vaultmem.base.places import cache_dir
from vaultmem.server.tokens import Tokens

EXAMPLE = Path(__file__).parent.parent / "vault"
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
  body {{ max-width: 40rem; margin: 3rem auto; padding: 0 1rem; background: #fbf7ef; font: 1.15rem/1.6 Georgia, serif }}
  nav a {{ margin-right: 1rem; color: #7a3e12 }}
</style>
<nav>{menu}</nav>
<main>{body}</main>
{tag}
</html>
"""
WELCOME = "<h1>Tin Owl Books</h1><p>Welcome to our bookshop.</p>"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def write_shop(folder: Path, tag: str) -> None:
    notes = {file.stem: frontmatter.load(file) for file in sorted(EXAMPLE.glob("sites/shop/*.md"))}
    pages = {"index": ("Tin Owl Books", WELCOME)}
    pages |= {name: (html.escape(note["title"]), pyromark.html(note.content)) for name, note in notes.items()}
    menu = " ".join(f'<a href="/{name}.html">{title}</a>' for name, (title, _) in pages.items())
    for name, (title, body) in pages.items():
        (folder / f"{name}.html").write_text(PAGE.format(title=title, menu=menu, body=body, tag=tag), encoding="utf-8")


def set_up(folder: Path, shop: str, server: str) -> str:
    """Gives the staff's token."""
    root, token_file = folder / "vault", folder / "token"
    if not root.exists():
        shutil.copytree(EXAMPLE, root)
        vaultmem.init_vault(root, "demo")
    with vaultmem.open_vault(root) as vault:
        site = vault.site("shop")
        write_shop(folder / "shop", site.widget([shop], url=server).tag or "")
        if [each.sources for each in vault.sites.list().sites] != [(shop,)]:
            print("Reading the shop's pages. The first time, this also fetches the models.", flush=True)
            for page in root.glob("sites/shop/*"):
                page.unlink()
            site.ingest(
                [f"{shop}/{page.name}" for page in folder.glob("shop/*.html") if page.stem != "index"], max_pages=1
            )
        for warning in vault.index().warnings:
            print(f"warning: {warning}", file=sys.stderr)
    if not token_file.exists():
        token_file.write_text(Tokens(root).add("staff", None, ["staff:shop"], False).token)
    return token_file.read_text()


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--port", type=int, default=8765, help="the server's. The shop takes the next one")
    parser.add_argument("--folder", type=Path, default=cache_dir() / "demo", help="where the copy is kept")
    arguments = parser.parse_args()
    folder, port = arguments.folder.resolve(), arguments.port
    server, shop = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port + 1}"
    (folder / "shop").mkdir(parents=True, exist_ok=True)
    os.environ["VAULTMEM_CONFIG_DIR"] = str(folder / "settings")
    try:
        pages = ThreadingHTTPServer(("127.0.0.1", port + 1), partial(Quiet, directory=str(folder / "shop")))
    except (OSError, OverflowError) as error:
        sys.exit(f"error: the shop cannot have port {port + 1}: {error}. Choose another with --port.")
    threading.Thread(target=pages.serve_forever, daemon=True).start()
    token = set_up(folder, shop, server)
    print(f"\nAs a visitor, open {shop}/ and ask “Do you ship to the EU?”, and then for a person.")
    print(f"As staff, open {server}/inbox and sign in with {token}")
    print(f"Ctrl-C stops it. All is kept in {folder}\n", flush=True)
    command = [sys.executable, "-m", "vaultmem", "serve", str(folder / "vault"), "--port", str(port), "--no-sync"]
    with subprocess.Popen(command) as serving:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: serving.terminate())
        return serving.wait()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except vaultmem.VaultError as error:
        sys.exit(f"error: {error}")
