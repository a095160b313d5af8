"""Which turns of a Claude Code session were rewound. Nothing is deleted: the next prompt names an earlier parent."""

from dataclasses import dataclass, field, replace
from typing import Any

from vaultmem.clients.events import object_in, text_in
from vaultmem.memory.turns import Turn


@dataclass(eq=False)
class _Node:
    """A turn, or else a place from which turns go on, such as a compaction."""

    parent: "_Node | None"
    turn: Turn | None = None
    children: list["_Node"] = field(default_factory=list)

    def grow(self, turn: Turn | None = None) -> "_Node":
        self.children.append(child := _Node(self, turn))
        return child


class Tree:
    """The turns, each under the one that it followed. Parallel tool calls branch only within a turn."""

    def __init__(self) -> None:
        self.rewound: dict[str, Turn] = {}
        """By uuid, and without text. One that was taken up again is here too, as not rewound."""
        self.missing_parents: set[str] = set()
        self._root = self._latest = _Node(None)
        self._nodes: dict[str, _Node] = {}
        """Where each record belongs."""
        self._is_chained = False

    def add(self, record: dict[str, Any]) -> None:
        uuid, parent = text_in(record, "uuid"), text_in(record, "parentUuid")
        if not uuid or uuid in self._nodes:
            return
        if parent in self._nodes:
            node, self._is_chained = self._nodes[parent], True
        elif record.get("parentUuid", "") is None and record.get("type") == "user" and self._is_chained:
            node = self._root  # The very first prompt was rewound.
        else:
            node = self._latest
        if parent not in self._nodes and (parent or (record.get("type") == "user" and "parentUuid" in record)):
            self.missing_parents.add(parent)
        if record.get("isCompactSummary"):
            node = self._latest.grow()
        elif parent and object_in(record, "attachment").get("hookEvent") == "SessionStart":
            node = node.grow()  # A session that is resumed at an earlier turn has undone nothing.
        self._nodes[uuid] = node

    def begin(self, turn: Turn) -> None:
        """A record that was added is the prompt of this turn, which takes the place of any that followed its parent."""
        parent = self._nodes.get(turn.uuid, self._latest)
        if parent.turn and parent.turn.uuid == turn.uuid:  # It was written twice.
            return
        self._take_back([child for child in parent.children if child.turn])
        self._take_up(parent)
        self._nodes[turn.uuid] = self._latest = parent.grow(turn.without_text())

    def _take_back(self, nodes: list[_Node]) -> None:
        while nodes:
            node = nodes.pop()
            if not (node.turn and self._is_rewound(node.turn)):
                nodes += node.children
            if node.turn:
                self.rewound[node.turn.uuid] = replace(node.turn, is_rewound=True)

    def _take_up(self, node: _Node | None) -> None:
        """A branch that goes on was not rewound after all: the session is open in two terminals."""
        while node and (not node.turn or self._is_rewound(node.turn)):
            if node.turn:
                self.rewound[node.turn.uuid] = node.turn
            node = node.parent

    def _is_rewound(self, turn: Turn) -> bool:
        return self.rewound.get(turn.uuid, turn).is_rewound
