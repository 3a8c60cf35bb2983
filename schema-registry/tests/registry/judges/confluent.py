"""Writes and reads records with Confluent's serializers, for the tests beside this file.

Standard input has one JSON object with `bootstrap`, `registry`, `topic` and a list of `steps`. A
step writes or reads its `values` under its `schema`. A value is a Python expression, or for
Protobuf the text format. `None` is a tombstone. A value that is read must equal the given one.
"""

import datetime
import decimal
import json
import pathlib
import sys
import tempfile
import uuid
from collections.abc import Callable
from typing import Any

import confluent_kafka.schema_registry as sr
import grpc_tools.protoc
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import avro, json_schema, protobuf
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

Step = dict[str, Any]
NAMES = {**vars(datetime), "Decimal": decimal.Decimal, "UUID": uuid.UUID}


def message_class(step: Step) -> type:
    with tempfile.TemporaryDirectory() as name:
        directory = pathlib.Path(name)
        for path, text in {**step["references"], "main.proto": step["schema"]}.items():
            (directory / path).write_text(text)
        known = pathlib.Path(grpc_tools.protoc.__file__).parent / "_proto"
        flags = [f"-I{directory}", f"-I{known}", "--include_imports", f"-o{directory}/set"]
        assert grpc_tools.protoc.main(["protoc", *flags, "main.proto"]) == 0
        files = descriptor_pb2.FileDescriptorSet.FromString((directory / "set").read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(step["message"]))


def schema_of(step: Step, client: sr.SchemaRegistryClient) -> sr.Schema:
    references = []
    for name, text in step["references"].items():
        client.register_schema(name, sr.Schema(text, step["format"]))
        version = client.lookup_schema(name, sr.Schema(text, step["format"])).version
        references.append(sr.SchemaReference(name, name, version))
    return sr.Schema(step["schema"], step["format"], references)


def tools(step: Step, client: sr.SchemaRegistryClient) -> tuple[Callable, Callable, Callable]:
    """Gives what makes a value of its text, a serializer and a deserializer."""
    conf = {"schema.id.serializer": sr.header_schema_id_serializer} if step["in_header"] else {}
    if step["format"] == "PROTOBUF":
        message = message_class(step)
        return (
            lambda text: None if text == "None" else text_format.Parse(text, message()),
            protobuf.ProtobufSerializer(message, client, conf),
            protobuf.ProtobufDeserializer(message, None, client),
        )
    schema = schema_of(step, client)
    if step["format"] == "AVRO":
        pair = avro.AvroSerializer(client, schema, conf=conf), avro.AvroDeserializer(client, schema)
    else:
        pair = (
            json_schema.JSONSerializer(schema, client, conf=conf),
            json_schema.JSONDeserializer(schema, schema_registry_client=client),
        )
    return (lambda text: eval(text, NAMES), *pair)


def main() -> None:
    request = json.load(sys.stdin)
    topic, brokers = request["topic"], {"bootstrap.servers": request["bootstrap"]}
    client = sr.SchemaRegistryClient({"url": request["registry"]})
    key_writer, key_reader = avro.AvroSerializer(client, '"long"'), avro.AvroDeserializer(client)
    of_keys = SerializationContext(topic, MessageField.KEY)
    producer = Producer({**brokers, "enable.idempotence": True})
    consumer = Consumer({**brokers, "group.id": topic, "fetch.wait.max.ms": 20})
    for step in request["steps"]:
        parse, serialize, deserialize = tools(step, client)
        if not step["writes"]:
            consumer.assign([TopicPartition(topic, 0, step["offset"])])
        for offset, value in enumerate(map(parse, step["values"]), step["offset"]):
            if step["writes"]:
                context = SerializationContext(topic, MessageField.VALUE, [])
                data = serialize(value, context)
                producer.produce(topic, data, key_writer(offset, of_keys), headers=context.headers)
                assert producer.flush(30) == 0
            else:
                record = consumer.poll(30)
                context = SerializationContext(topic, MessageField.VALUE, record.headers())
                found = key_reader(record.key(), of_keys), deserialize(record.value(), context)
                if hasattr(found[1], "DiscardUnknownFields"):
                    found[1].DiscardUnknownFields()
                assert found == (offset, value), f"read {found}, expected {offset, value}"
    consumer.close()


main()
