"""The exceptions that users are meant to see."""


class FireNetError(Exception):
    """Bad input. The message names the file, the cause and the mend; the command line shows it without a traceback."""


class ExtrapolationError(FireNetError):
    """A prediction was asked for that the weights cannot know."""
