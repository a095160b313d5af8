import importlib
import pkgutil
import subprocess
import sys

import vaultmem.cli.commands
from vaultmem.cli.parser import MODULES


def test_the_table_names_every_module_with_its_commands():
    found = {}
    for module in pkgutil.iter_modules(vaultmem.cli.commands.__path__):
        commands = importlib.import_module(f"vaultmem.cli.commands.{module.name}").COMMANDS
        found[module.name] = {command.name.split()[0] for command in commands}
    assert found == {module: set(words) for module, words in MODULES.items()}


def test_only_the_module_of_the_named_command_is_imported():
    script = "import sys; from vaultmem.cli.parser import parse; parse(['lesson', 'list']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith("vaultmem.cli.commands.")] == ["vaultmem.cli.commands.lesson"]


def test_the_list_of_commands_loads_no_vault():
    command = [sys.executable, "-X", "importtime", "-m", "vaultmem", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "vaultmem.cli.parser" in imports
    assert "vaultmem.vault.facade" not in imports
