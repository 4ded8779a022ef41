"""The errors that are the user's to mend, as opposed to bugs."""


class InputError(ValueError):
    """A bad file, argument or set-up. The message names it and the cause."""
