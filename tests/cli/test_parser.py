import importlib
import pkgutil

import vaultmem.cli.commands
from vaultmem.cli.parser import MODULES


def test_the_table_names_every_module_with_its_commands():
    found = {}
    for module in pkgutil.iter_modules(vaultmem.cli.commands.__path__):
        commands = importlib.import_module(f"vaultmem.cli.commands.{module.name}").COMMANDS
        found[module.name] = {command.name.split()[0] for command in commands}
    assert found == {module: set(words) for module, words in MODULES.items()}
