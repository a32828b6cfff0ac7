import pickle

import pytest

from nvvm_lsp.ir.records import Record, field, replace


class Point(Record):
    x: int
    y: int = 0
    note: str = field(default="", compare=False)


class Pixel(Point):
    colour: str = "red"


class Twin(Point):
    pass


class Bag(Record, frozen=False):
    items: list = field(default_factory=list)


def test_records_are_equal_where_class_and_compared_fields_are():
    assert len({Point(1), Point(1, 0, "noted"), Point(x=1, y=0)}) == 1
    assert Point(1) not in (Point(1, 2), Twin(1), (1, 0), None)


def test_a_subclass_adds_fields_after_its_base_has_been_used():
    assert repr(Point(1)) == "Point(x=1, y=0, note='')"
    assert repr(Pixel(1, 2, colour="blue")) == "Pixel(x=1, y=2, note='', colour='blue')"


def test_a_mutable_record_has_its_own_defaults_and_identity():
    one, other = Bag(), Bag()
    assert one.items is not other.items
    assert len({one, other}) == 2


def test_a_missing_or_unknown_field_is_an_error():
    with pytest.raises(TypeError, match="'x'"):
        Point()
    with pytest.raises(TypeError, match="'z'"):
        replace(Point(1), z=2)


def test_a_record_can_be_replaced_matched_and_sent_to_another_process():
    match pickle.loads(pickle.dumps(replace(Point(1, 2, "kept"), y=3))):
        case Point(x, y, note):
            found = (x, y, note)
    assert found == (1, 3, "kept")
