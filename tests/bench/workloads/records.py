"""Encodes records as JSON, decodes them and searches the text."""
import json
import re

records = [{"id": i, "name": f"user{i * 7919 % 10007}", "tags": [i % 7, i % 11]} for i in range(40000)]
text = json.dumps(records)
print(len(json.loads(text)), len(re.findall(r"user\d*7\b", text)))
