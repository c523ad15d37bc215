"""Makes one call with boto3, and prints its answer: URL KEY-ID SECRET SERVICE METHOD JSON."""

import json
import sys

import boto3

url, key_id, secret, service, method, arguments = sys.argv[1:]
client = boto3.client(service, "eu-west-1", endpoint_url=url, aws_access_key_id=key_id, aws_secret_access_key=secret)
answer = getattr(client, method)(**json.loads(arguments))
print(json.dumps(answer, default=lambda value: value.read().decode() if hasattr(value, "read") else str(value)))
