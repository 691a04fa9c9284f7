"""The words and number forms that inputs use. The patterns suit both `re` and polars."""

from ctstore.events import DELETE, INSERT

OPS = {
    **dict.fromkeys(["insert", "i", "+", "add", "upsert", "update", "u", "c", "r"], INSERT),
    **dict.fromkeys(["delete", "d", "-", "del", "remove", "-d", "-u"], DELETE),
    "+i": INSERT,
    "+u": INSERT,
}
# In lower case. Runs of one mark, such as *** and --, count too.
MISSING = (
    r"^(?:|n\.?/?a\.?|[-+]?nan|null|none|nil|nat|<na>|missing|\\n|n\.d\.|\.|\?+|\*+|[-–—]+"
    r"|#n/a|#na|#div/0!|#value!|#ref!|#num!|#name\?|#null!|#error!)$"
)
TOTALS = ["total", "totals", "sum", "grand total", "total:"]

GROUPERS = " '’"  # these can only separate thousands


def grouped(marks: str, decimal: str) -> str:
    """A number whose thousands are set off by one of these marks."""
    return rf"^[-+]?[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+(?:[{decimal}][0-9]*)?$"


EITHER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,234 is a fraction or a thousand
# What was meant as a number, whether or not it can be read as one.
NUMBER_LIKE = (
    r"^[-+−(]?[$€£]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+|[0-9]{1,3}(?:[., '’][0-9]{3})+(?:[.,][0-9]*)?)"
    r"(?:e[-+]?[0-9]+)? ?[-)%€]?$|^[-+]?inf(?:inity)?$"
)
ADDRESS = r"^[0-9]{1,3}(?:\.[0-9]{1,3}){3}$"  # looks like billions, and is text
DATE_LIKE = r"^[0-9]{1,4}[-/.: ](?:[0-9]{1,2}|[a-z]{3,9})(?:$|[-/.:, ])"
