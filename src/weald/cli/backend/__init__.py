"""The work behind the commands, with nothing about the terminal."""
