"""A service on loopback that `watch` notifies, through the real Apprise."""

from tests.support.processes import until
from tests.support.web import Web


class Chat(Web):
    """It keeps each message that it has taken. One that `fault` answers is lost."""

    def __init__(self):
        super().__init__()
        self.url = self.origin.replace("http", "json")
        self.messages = []

    def answer(self, request):
        self.messages.append(f"{request.body['title']}\n{request.body['message']}")
        return 200, {}

    def fails(self, times):
        """Answer 503 to the next requests."""
        answers = iter([(503, {})] * times)
        self.fault = lambda request: next(answers, None)

    def with_words(self, words):
        return [message for message in self.messages if words in message]

    def hears(self, words):
        """Wait for a message with these words, and return it."""
        return until(lambda: self.with_words(words), f"a notification with {words!r}")[0]
