"""Every limit of the rule language. docs/rules.md states them for editors."""

MAX_FILE_SIZE = 1_000_000  # characters
MAX_RULES = 5_000
MAX_YAML_DEPTH = 12
MAX_NAME_LENGTH = 200
MAX_PRIORITY = 1_000_000
MAX_PROBLEMS = 200

MAX_DEPTH = 40
MAX_PARTS = 300_000  # terms and operators in a file, with each $name written out
MAX_PHRASE_WORDS = 50
MAX_DISTANCE = 1_000
MAX_REGEXES = 500
MAX_REGEX_SIZE = 5_000  # RE2 instructions

MAX_SECONDS = 10.0  # processor time for one document
MAX_OCCURRENCES = 1_000_000  # of one distance in one document
