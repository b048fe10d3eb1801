"""Messages as the page words them."""

import re

from rankone._core.messages import Flags, Message


class OnThePage(Flags):
    calls = {  # noqa: RUF012
        **{name: re.sub("`(.*?)`", r"“\1”", call) for name, call in Flags.calls.items()},
        "sample_call": "the button under Progress",
        "check_call": "the button under Progress",
        "cancel_sample_call": "the button under Progress",
        "review_call": "Review",
    }

    def sentence(self, message: Message) -> str:
        """Say a message, with a capital unless it starts with a file's name."""
        words = self.say(message)
        starts_with_file = getattr(message, "source", None) or message.template.startswith("{path")
        return words if starts_with_file else words[:1].upper() + words[1:]
