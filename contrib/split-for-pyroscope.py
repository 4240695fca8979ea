#!/usr/bin/env python3
"""usage: split-for-pyroscope.py FILE FOLDER

Rewrites a pprof file from unspool as profiles that Grafana Pyroscope accepts with its default limits, and saves
them in FOLDER. Each has one event, under a name that the server files correctly, and only the symbols that it
uses. Together they hold the whole weight of the file. push-to-pyroscope.sh runs this.
"""
from __future__ import annotations

import gzip
import re
import sys
import time
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterator, NamedTuple

MOST_SAMPLES = 16_000  # -validation.max-profile-stacktrace-samples
FULL_BYTES = 1 << 20  # Half of -distributor.ingestion-burst-size-mb, which leaves room for the last sample.
MOST_CHARACTERS = 16_000  # The server cuts a string at 65,535 bytes, even inside a character, and then refuses it.
MOST_PROCESSES = 500  # Each is a series, of which -ingester.max-global-series-per-tenant allows 5,000.
NS_PER_MS = 1_000_000

# The field numbers of protos/pprof.proto.
PROFILE_SAMPLE_TYPE, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION = 1, 2, 3, 4, 5
PROFILE_STRING, PROFILE_TIME, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD = 6, 9, 10, 11, 12
VALUE_TYPE_TYPE, VALUE_TYPE_UNIT = 1, 2
SAMPLE_LOCATIONS, SAMPLE_VALUES, SAMPLE_LABEL = 1, 2, 3
LABEL_KEY, LABEL_TEXT = 1, 2
ID = 1  # Of a mapping, a location and a function.
MAPPING_FILE, MAPPING_BUILD_ID = 5, 6
LOCATION_MAPPING, LOCATION_LINE = 2, 4
LINE_FUNCTION = 1
FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE = 2, 3, 4

WIRE_NUMBER, WIRE_BYTES = 0, 2
VARINT = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")


def read_varint(data: bytes, at: int = 0) -> tuple[int, int]:
    """Returns the number and the place after it."""
    number = shift = 0
    while data[at] > 0x7f:
        number |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def varint(number: int) -> bytes:
    out = bytearray()
    while number > 0x7f:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def field(key: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(key << 3 | WIRE_NUMBER) + varint(value)
    return varint(key << 3 | WIRE_BYTES) + varint(len(value)) + value


class Message:
    """The fields of a protobuf message by their numbers. Those that hold messages or text stay encoded."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = defaultdict(int)
        self.lists: dict[int, list[bytes]] = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = read_varint(data, at)
            number, at = read_varint(data, at)
            if tag & 7 == WIRE_NUMBER:
                self.numbers[tag >> 3] = number
            elif tag & 7 == WIRE_BYTES and at + number <= len(data):
                self.lists[tag >> 3].append(data[at:at + number])
                at += number
            else:
                raise ValueError("it is not a pprof file")


class Stack(NamedTuple):
    locations: bytes  # Packed ids.
    process: str


class Event(NamedTuple):
    name: str
    unit: str
    period: int  # 0 if it is not known.
    weights: Counter[Stack]


def process_series(name: str) -> str:
    """Joins the names that multiply with the CPUs, as kworker/7:1 does, or with time, as :TID does."""
    return re.sub(r"^:-?\d+$", "[unknown]", re.sub(r"/(u?\d|R-).*", "", name))


class Source:
    """The file that unspool wrote."""

    def __init__(self, data: bytes) -> None:
        self.profile = Message(data)
        self.strings = [text.decode(errors="replace") for text in self.profile.lists[PROFILE_STRING]]
        self.mappings = self.by_id(PROFILE_MAPPING)
        self.functions = self.by_id(PROFILE_FUNCTION)
        self.locations = self.by_id(PROFILE_LOCATION)
        self.process_of_label: dict[bytes, str] = {}

    def by_id(self, key: int) -> dict[int, bytes]:
        return {Message(data).numbers[ID]: data for data in self.profile.lists[key]}

    def value_type(self, data: bytes) -> tuple[str, str]:
        numbers = Message(data).numbers
        return self.strings[numbers[VALUE_TYPE_TYPE]], self.strings[numbers[VALUE_TYPE_UNIT]]

    def process(self, labels: list[bytes]) -> str:
        for label in labels:
            if label not in self.process_of_label:
                numbers = Message(label).numbers
                is_process = self.strings[numbers[LABEL_KEY]] == "process"
                self.process_of_label[label] = process_series(self.strings[numbers[LABEL_TEXT]]) if is_process else ""
            if self.process_of_label[label]:
                return self.process_of_label[label]
        return "[unknown]"

    def events(self) -> Iterator[Event]:
        types = [self.value_type(data) for data in self.profile.lists[PROFILE_SAMPLE_TYPE]]
        columns: list[Counter[Stack]] = [Counter() for _ in types]
        for data in self.profile.lists[PROFILE_SAMPLE]:
            sample = Message(data).lists
            stack = Stack(b"".join(sample[SAMPLE_LOCATIONS]), self.process(sample[SAMPLE_LABEL]))
            for weights, value in zip(columns, VARINT.findall(b"".join(sample[SAMPLE_VALUES]))):
                weights[stack] += read_varint(value)[0]
        period_type = self.value_type(b"".join(self.profile.lists[PROFILE_PERIOD_TYPE]))
        for (name, unit), weights in zip(types, columns):
            period = self.profile.numbers[PROFILE_PERIOD] if name == period_type[0] else 0
            if period and (unit, period_type[1]) == ("count", "nanoseconds"):  # A clock, counted in samples.
                unit, weights = "nanoseconds", Counter({stack: count * period for stack, count in weights.items()})
            yield Event(name, unit, period, +weights)


def sample_type(event: Event, taken: list[str]) -> str:
    """The server refuses "-" in a type, splits it at ":", and files any that contains "cpu" under process_cpu."""
    if event.unit == "nanoseconds" and re.match(r"(cpu|cpu-clock|task-clock)(:|$)", event.name) and "cpu" not in taken:
        return "cpu"
    return re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", event.name).replace("cpu", "CPU")


def heaviest_processes(event: Event) -> set[str]:
    weights: Counter[str] = Counter()
    for stack, weight in event.weights.items():
        weights[stack.process] += weight
    return {process for process, _ in weights.most_common(MOST_PROCESSES)}


class Part:
    """A profile being written. Locations, functions and mappings keep the ids that they have in the source."""

    def __init__(self, source: Source, event: Event) -> None:
        self.source = source
        self.data = bytearray()
        self.sample_count = 0
        self.strings: dict[str, int] = {}
        self.locations: set[bytes] = set()  # Their ids as varints, which saves decoding each frame of each stack.
        self.functions: set[int] = set()
        self.mappings = {0}
        self.string("")
        value_type = field(VALUE_TYPE_TYPE, self.string(event.name)) + field(VALUE_TYPE_UNIT, self.string(event.unit))
        self.put(PROFILE_SAMPLE_TYPE, value_type)
        self.put(PROFILE_PERIOD_TYPE, value_type)
        self.put(PROFILE_PERIOD, event.period)
        self.put(PROFILE_DURATION, source.profile.numbers[PROFILE_DURATION])

    def put(self, key: int, value: int | bytes) -> None:
        self.data += field(key, value)

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.put(PROFILE_STRING, text[:MOST_CHARACTERS].encode())
        return self.strings[text]

    def copy(self, key: int, data: bytes, string_fields: tuple[int, ...]) -> None:
        """Copies a message that holds only numbers, of which some are places in the string table."""
        numbers = Message(data).numbers
        for inner in string_fields:
            numbers[inner] = self.string(self.source.strings[numbers[inner]])
        self.put(key, b"".join(field(*entry) for entry in numbers.items()))

    def add_location(self, data: bytes) -> None:
        self.put(PROFILE_LOCATION, data)
        location = Message(data)
        mapping = location.numbers[LOCATION_MAPPING]
        if mapping not in self.mappings:
            self.mappings.add(mapping)
            self.copy(PROFILE_MAPPING, self.source.mappings[mapping], (MAPPING_FILE, MAPPING_BUILD_ID))
        for line in location.lists[LOCATION_LINE]:
            function = Message(line).numbers[LINE_FUNCTION]
            if function not in self.functions:
                self.functions.add(function)
                self.copy(PROFILE_FUNCTION, self.source.functions[function],
                          (FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE))

    def add_sample(self, stack: Stack, weight: int) -> None:
        for location in sorted(set(VARINT.findall(stack.locations)) - self.locations):
            self.locations.add(location)
            self.add_location(self.source.locations[read_varint(location)[0]])
        label = field(LABEL_KEY, self.string("process")) + field(LABEL_TEXT, self.string(stack.process))
        self.put(PROFILE_SAMPLE, field(SAMPLE_LOCATIONS, stack.locations) + field(SAMPLE_VALUES, varint(weight)) +
                 field(SAMPLE_LABEL, label))
        self.sample_count += 1


def split(source: Source) -> Iterator[Part]:
    taken: list[str] = []
    for event in source.events():
        event = event._replace(name=sample_type(event, taken))
        taken.append(event.name)
        processes = heaviest_processes(event)
        part = Part(source, event)
        # The stacks of one process share their symbols, so they go together.
        for stack in sorted(event.weights, key=lambda stack: stack.process):
            if part.sample_count == MOST_SAMPLES or len(part.data) >= FULL_BYTES:
                yield part
                part = Part(source, event)
            part.add_sample(stack if stack.process in processes else stack._replace(process="[other]"),
                            event.weights[stack])
        if part.sample_count:
            yield part


def save_parts(file: Path, folder: Path) -> None:
    source = Source(gzip.decompress(file.read_bytes()))
    start = source.profile.numbers[PROFILE_TIME] or time.time_ns()
    for number, part in enumerate(split(source)):
        # The server takes profiles with the same labels and millisecond for replicas, and counts only one.
        part.put(PROFILE_TIME, start + number * NS_PER_MS)
        (folder / f"{number:06}.pb.gz").write_bytes(gzip.compress(part.data, compresslevel=1))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        save_parts(Path(sys.argv[1]), Path(sys.argv[2]))
    except LookupError:
        sys.exit(f"split-for-pyroscope: cannot split {sys.argv[1]}: it is not a whole pprof file")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        sys.exit(f"split-for-pyroscope: cannot split {sys.argv[1]}: {error}")


if __name__ == "__main__":
    main()
