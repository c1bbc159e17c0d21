"""Helpers for the tests of read_baskets and to_baskets."""

import ast
import re


def convert_to_lists(table):
    """Return the sorted items of each basket of the frame `table`."""
    return [sorted(table.columns[row].tolist()) for row in table.to_numpy(bool)]


def parse_listed_options(message):
    """Return the keyword arguments of each reading that the error `message` lists."""
    calls = re.findall(r"^- (layout=.*?): \d+ baskets", message, re.MULTILINE)
    keywords = [ast.parse(f"f({call})").body[0].value.keywords for call in calls]
    return [{each.arg: ast.literal_eval(each.value) for each in call} for call in keywords]
