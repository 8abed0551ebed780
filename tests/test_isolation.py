import pytest

from unsnarl.errors import StateError
from unsnarl.isolation import isolate_failures


def invert(numbers):
    return [1 / number for number in numbers]


def test_only_the_failing_items_are_set_aside_and_order_is_kept():
    results = isolate_failures([1, 0, 2, 4, 0], invert, lambda _, error: [type(error)])
    assert results == [1, ZeroDivisionError, 0.5, 0.25, ZeroDivisionError]


def test_an_error_of_our_own_is_not_blamed_on_an_item():
    def damaged(_):
        raise StateError("damaged")

    with pytest.raises(StateError):
        isolate_failures([1, 2], damaged, lambda *_: [])
