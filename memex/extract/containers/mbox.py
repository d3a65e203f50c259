import re

SEPARATOR = re.compile(rb"From ")
