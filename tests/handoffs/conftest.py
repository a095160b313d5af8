from tests.answers.conftest import bikes, plain_bikes
from tests.chatting import chat

__all__ = ["bikes", "chat", "plain_bikes"]
